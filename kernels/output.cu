// The variables of outputs. src/cpu/output.rs is the Rust twin.
//
// A generated `Variable` is a formula, weighted so that a mean is a sum, with the `FIRST` index and
// the `COUNT` of its points along each axis, and whether that axis is `REDUCED`: to a sum, or
// to its largest value if the variable `IS_MAX`.

// Numbered like `Sampling` in src/dynamics/solver.rs.
enum Sampling { SNAPSHOT, ACCUMULATE, CLOSE };

// The results go straight to pinned host memory, so they take none on the device.
template <typename Result>
struct Destination {
  Out<double> sums;
  Out<Result> results;
  int sampling;
  double weight, duration;

  void put(Index index, double value) const {
    if (sampling != SNAPSHOT) {
      value = sums[index] + weight * value;
      sums[index] = sampling == ACCUMULATE ? value : 0;
      value /= duration;
    }
    if (sampling != ACCUMULATE) results[index] = value;
  }
};

// The inputs of a variable, which may count the rounding errors of tracers at their own cells.
template <typename Variable>
struct VariableInputs : Inputs<> {
  In<real> increments;

  template <int FIELD, int EAST, int NORTH, int UP>
  __forceinline__ double field_at(Cell cell, int level) const {
    const double value = Inputs<>::field_at<FIELD, EAST, NORTH, UP>(cell, level);
    return Variable::COUNTS_ROUNDING_ERRORS
               ? value + around(cell, increments, increments_of(FIELD))[0]
               : value;
  }
};

template <typename Variable>
struct Points {
  // Along one axis, how many values there are, and how many points go into each.
  template <int AXIS>
  static constexpr int VALUES = Variable::REDUCED[AXIS] ? 1 : Variable::COUNT[AXIS];
  template <int AXIS>
  static constexpr int TERMS = Variable::COUNT[AXIS] / VALUES<AXIS>;

  static void evaluate(VariableInputs<Variable> inputs, int i, int j, int k,
                       double (&results)[Variable::RESULTS]) {
    constexpr Cell FIRST{Variable::FIRST[X], Variable::FIRST[Y], Variable::FIRST[Z]};
    Variable::evaluate(inputs, {FIRST.i + i, FIRST.j + j, FIRST.k + k}, results);
  }
};

// A maximum passes over NaN, which stands for the solid and for no value yet.
template <typename Variable>
struct Reduction {
  double value = Variable::IS_MAX ? __longlong_as_double(0x7ff8000000000000LL) : 0;

  void take(double term) { value = Variable::IS_MAX ? fmax(value, term) : value + term; }

  // Joins the lanes of a warp in a fixed order. The first lane gets the result.
  void over_warp() {
    for (int half = 16; half > 0; half /= 2) take(__shfl_down_sync(~0u, value, half));
  }
};

// Where x is summed, one warp first sums each row. The terms of a budget share most of their work,
// so one formula gives them all, and their rows follow each other from `FIRST_ROW` on.
template <typename Variable>
__forceinline__ void sum_along_x(VariableInputs<Variable> inputs, Out<double> rows) {
  constexpr Index COLUMNS = Variable::COUNT[X], ROWS = Variable::COUNT[Y],
                  LEVELS = Variable::COUNT[Z];
  const Index row = thread_number() / 32;
  if (row >= ROWS * LEVELS) return;
  Reduction<Variable> sums[Variable::RESULTS];
  for (int i = threadIdx.x % 32; i < COLUMNS; i += 32) {
    double terms[Variable::RESULTS];
    Points<Variable>::evaluate(inputs, i, row % ROWS, row / ROWS, terms);
    for_each<0, Variable::RESULTS>([&](auto n) { sums[n.value].take(terms[n.value]); });
  }
  for_each<0, Variable::RESULTS>([&](auto n) {
    sums[n.value].over_warp();
    if (threadIdx.x % 32 == 0)
      rows[Variable::FIRST_ROW + n.value * ROWS * LEVELS + row] = sums[n.value].value;
  });
}

// One warp for each value where x is summed, and otherwise one thread.
template <typename Variable, typename Result>
void deliver(VariableInputs<Variable> inputs, In<double> rows, Destination<Result> destination) {
  using Own = Points<Variable>;
  constexpr bool BY_WARPS = Variable::REDUCED[X];
  constexpr Index COLUMNS = Own::template VALUES<X>, ROWS = Own::template VALUES<Y>;
  constexpr Index TERMS_Y = Own::template TERMS<Y>, TERMS = TERMS_Y * Own::template TERMS<Z>;
  const Index index = thread_number() / (BY_WARPS ? 32 : 1);
  if (index >= destination.results.array.length) return;
  const int i = index % COLUMNS, j = index / COLUMNS % ROWS, k = index / COLUMNS / ROWS;
  Reduction<Variable> all;
  if constexpr (BY_WARPS) {
    for (Index n = threadIdx.x % 32; n < TERMS; n += 32)
      all.take(rows[Variable::FIRST_ROW + (k + n / TERMS_Y) * ROWS * TERMS_Y + j + n % TERMS_Y]);
    all.over_warp();
    if (threadIdx.x % 32 > 0) return;
  } else {
#pragma unroll 4
    for (Index n = 0; n < TERMS; ++n) {
      double term[1];
      Own::evaluate(inputs, i, j + n % TERMS_Y, k + n / TERMS_Y, term);
      all.take(term[0]);
    }
  }
  destination.put(index, all.value);
}

#define ROW_KERNEL(NAME, VARIABLE)                                                             \
  extern "C" __global__ void NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, \
                                  In<real> increments, Out<double> rows) {                     \
    sum_along_x<VARIABLE>({{state, auxiliary, lookup_table}, increments}, rows);               \
  }

#define VARIABLE_KERNEL(NAME, VARIABLE, RESULT)                                                \
  extern "C" __global__ void NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, \
                                  In<real> increments, In<double> rows, Out<double> sums,      \
                                  Out<RESULT> results, int sampling, double weight,            \
                                  double duration) {                                           \
    deliver<VARIABLE, RESULT>({{state, auxiliary, lookup_table}, increments}, rows,            \
                              {sums, results, sampling, weight, duration});                    \
  }
