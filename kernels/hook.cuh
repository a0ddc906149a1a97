// All that a program's hook can reach. src/model/hook.rs is the Rust twin, and describes the
// methods.
//
// The generated constants give the `HOOK`'s number and, for every field, the hash of its name and
// whether the hook `READS` and `WRITES` it. Among several ranks the state `IS_GATHERED`: it has
// every level of the fields that are read, and then the fluid's mask, at their `GATHERED_ORIGINS`.

// A name in quotes, which the compiler turns into a field.
class FieldName {
 public:
  template <int LENGTH>
  __forceinline__ constexpr FieldName(const char (&text)[LENGTH]) : hash(0xcbf29ce484222325ULL) {
#pragma unroll
    for (int n = 0; n < LENGTH - 1; ++n) hash = (hash ^ (unsigned char)text[n]) * 0x100000001b3ULL;
  }

 private:
  friend class Column;
  unsigned long long hash;
};

class Column {
 public:
  Column(In<real> state, In<real> auxiliary, In<double> z_faces, double time, Out<real> rates,
         Out<double> refusal)
      : state(state),
        auxiliary(auxiliary),
        z_faces(z_faces),
        now(time),
        rates(rates),
        refusal(refusal),
        own(whole_column(0)) {}

  int levels() const { return NZ; }
  double time() const { return now; }
  double x() const { return center<X>(); }
  double y() const { return center<Y>(); }
  double z(Index k) const { return 0.5 * (z_faces[level(k)] + z_faces[level(k) + 1]); }
  double dz(Index k) const { return z_faces[level(k) + 1] - z_faces[level(k)]; }
  bool is_fluid(Index k) const {
    const Cell cell{own.i, own.j, int(level(k))};
    return IS_GATHERED && HAS_SOLID ? gathered(cell, FIELDS) > 0
                                    : code_of(auxiliary, cell).bits > 0;
  }

  __forceinline__ double get(FieldName name, Index k) const { return neighbour(name, 0, 0, k); }

  __forceinline__ double neighbour(FieldName name, Index east, Index north, Index k) const {
    const Index i = shifted<X>(east), j = shifted<Y>(north);
    const int field = check<false>(name, i, j, k);
    const Cell cell{int(i), int(j), int(k)};
    return field < 0 ? 0 : IS_GATHERED ? gathered(cell, field) : around(cell, state, field)[0];
  }

  __forceinline__ void add(FieldName name, Index k, double rate) const {
    const int field = check<true>(name, own.i, own.j, k);
    if (field < 0 || !OWN.holds(int(k))) return;
    around({own.i, own.j, int(k)}, rates, field)[0] += real(rate);
  }

 private:
  In<real> state, auxiliary;
  In<double> z_faces;
  double now;
  Out<real> rates;
  Out<double> refusal;
  Cell own;

  __forceinline__ real gathered(Cell cell, int array) const {
    Index origin = 0;
    for_each<0, FIELDS + 1>([&](auto known) {
      constexpr Index ORIGIN = GATHERED_ORIGINS[known.value];
      if (array == known.value) origin = ORIGIN;
    });
    return state[origin + cell.offset()];
  }

  static Index level(Index k) { return k < 0 || k >= NZ ? NZ - 1 : k; }

  template <int AXIS>
  double center() const {
    constexpr double LOW = LOW_EDGES[AXIS], WIDTH = (HIGH_EDGES[AXIS] - LOW) / CELLS<AXIS>;
    return LOW + (own.along(AXIS) + 0.5) * WIDTH;
  }

  template <int AXIS>
  Index shifted(Index by) const {
    const Index index = own.along(AXIS) + by;
    return by == 0 || HAS_WALLS<AXIS> ? index : (index % CELLS<AXIS> + CELLS<AXIS>) % CELLS<AXIS>;
  }

  template <int FIELD, int AXIS>
  static bool holds(Index index) {
    return index >= 0 && index < CELLS<AXIS> + (FIELD == AXIS && HAS_WALLS<AXIS>);
  }

  // The field, or -1 if the access is refused.
  template <bool IS_WRITE>
  __forceinline__ int check(FieldName name, Index i, Index j, Index k) const {
    int field = -1;
    bool is_allowed = false;
    for_each<0, FIELDS>([&](auto known) {
      constexpr int FIELD = known.value;
      constexpr unsigned long long HASH = NAME_HASHES[FIELD];
      constexpr bool IS_DECLARED = IS_WRITE ? WRITES[FIELD] : READS[FIELD];
      if (name.hash != HASH) return;
      field = FIELD;
      is_allowed = IS_DECLARED && holds<FIELD, X>(i) && holds<FIELD, Y>(j) && holds<FIELD, Z>(k);
    });
    if (is_allowed) return field;
    refuse(refusal, IS_WRITE, field, i, j, k);
    return -1;
  }

  // The first to claim the record fills it in, as src/gpu/hooks.rs reads it.
  static __noinline__ void refuse(Out<double> record, bool is_write, int field, Index i, Index j,
                                  Index k) {
    auto* claim = reinterpret_cast<unsigned long long*>(&record[0]);
    if (__ldcg(claim) != 0 || atomicCAS(claim, 0, __double_as_longlong(HOOK + 1.0)) != 0) return;
    record[1] = is_write, record[2] = field, record[3] = i, record[4] = j, record[5] = k;
  }
};

#define HOOK_KERNEL(NAME)                                                                       \
  extern "C" __global__ void __launch_bounds__(256)                                             \
      NAME(In<real> state, In<real> auxiliary, In<double> z_faces, In<double> clock, int stage, \
           Out<real> rates, Out<double> refusal) {                                              \
    if (thread_number() >= Index(NX) * NY) return;                                              \
    Column column(state, auxiliary, z_faces, clock[1 + stage], rates, refusal);                 \
    hook::tendency(column);                                                                     \
  }
