// Finds a particle on the grid, and interpolates to it. src/cpu/probe.rs is the Rust twin.
//
// A set has a generated `COUNT` of particles with so many `VARIABLES`, of which x, y and z come
// first. Its buffers hold one variable after another.

// After them comes each particle's own number, which differs from its place while the set is
// sorted.
constexpr Index NUMBERS = VARIABLES * COUNT;

// Among several ranks, the buffers have slots only for a slab's own particles and a few more.
template <typename Buffer>
Index slots_of(Buffer values) {
  return IS_SPLIT ? values.array.length / (VARIABLES + 1) : COUNT;
}

// The two points around a particle along one axis, and the weight of the higher.
struct Bracket {
  int low, high;
  // The slope is how much the weight rises in a metre.
  double weight, slope;

  template <bool IS_DERIVATIVE, typename Value>
  __forceinline__ double blend(Value value) const {
    if (IS_DERIVATIVE) return slope * (value(high) - value(low));
    return (1 - weight) * value(low) + weight * value(high);
  }
};

// The twin of `Slab::owner_of_height`. A vacant slot holds a particle outside the slab.
inline bool is_in_slab(In<double> z_faces, double z) {
  return !(OWN.first > 0 && z < z_faces[OWN.first]) && !(OWN.end < NZ && z >= z_faces[OWN.end]);
}

// What the formulas at a particle read.
struct Particle : Inputs<> {
  double values[VARIABLES];
  Bracket centers[3], faces[3];
  // A particle of another slab, or whose position is not finite, reads nothing.
  bool is_own, is_located;
  // How many particles share its cell. Only the stiffness reads this.
  double crowd = 0;

  template <typename Buffer>
  __forceinline__ Particle(Inputs<> inputs, In<double> z_faces, Buffer all, Index number)
      : Inputs<>(inputs) {
    for_each<0, VARIABLES>(
        [&](auto n) { values[n.value] = all[n.value * slots_of(all) + number]; });
    is_own = is_in_slab(z_faces, values[Z]);
    is_located = is_own && isfinite(values[X]) && isfinite(values[Y]) && isfinite(values[Z]);
    locate_sideways<X>();
    locate_sideways<Y>();
    locate_upward(z_faces);
  }

  Cell cell() const { return {faces[X].low, faces[Y].low, faces[Z].low}; }

  __forceinline__ double in_cell(In<real> arrays, int array) const {
    if (!is_located) return __longlong_as_double(0x7ff8000000000000LL);
    return around(cell(), arrays, array)[0];
  }

  // The interpolated value, or its derivative `ALONG` an axis.
  template <bool X_FACE, bool Y_FACE, bool Z_FACE, int ALONG = -1>
  __forceinline__ double probe(In<real> arrays, int array) const {
    return interpolate<X_FACE, Y_FACE, Z_FACE, ALONG>(
        [&](Cell point) { return around(point, arrays, array)[0]; });
  }

  // The weight of the points that touch the fluid. A face does if either of its cells is fluid.
  template <bool X_FACE, bool Y_FACE, bool Z_FACE, int ALONG = -1>
  __forceinline__ double fluid_weight() const {
    return interpolate<X_FACE, Y_FACE, Z_FACE, ALONG>([&](Cell point) {
      const Cell low{point.i - X_FACE, point.j - Y_FACE, point.k - Z_FACE};
      return code_of(auxiliary, point).bits + code_of(auxiliary, low).bits > 0;
    });
  }

 private:
  template <bool X_FACE, bool Y_FACE, bool Z_FACE, int ALONG, typename Value>
  __forceinline__ double interpolate(Value value) const {
    if (!is_located) return __longlong_as_double(0x7ff8000000000000LL);
    const Bracket x = X_FACE ? faces[X] : centers[X], y = Y_FACE ? faces[Y] : centers[Y];
    const Bracket z = Z_FACE ? faces[Z] : centers[Z];
    return z.template blend<ALONG == Z>([&](int k) {
      return y.template blend<ALONG == Y>([&](int j) {
        return x.template blend<ALONG == X>([&](int i) { return double(value(Cell{i, j, k})); });
      });
    });
  }

  // No position can give an index outside the grid and its halo.
  template <int AXIS>
  __forceinline__ void locate_sideways() {
    constexpr double START = LOW_EDGES[AXIS], WIDTH = (HIGH_EDGES[AXIS] - START) / CELLS<AXIS>;
    const double cells = (values[AXIS] - START) / WIDTH;
    const int cell = fmin(fmax(cells, 0.0), CELLS<AXIS> - 1.0), low = cell - (cells - cell < 0.5);
    centers[AXIS] = {low, low + 1, cells - low - 0.5, 1 / WIDTH};
    faces[AXIS] = {cell, cell + 1, cells - cell, 1 / WIDTH};
  }

  __forceinline__ void locate_upward(In<double> z_faces) {
    const double z = values[Z];
    const int k = interval_of(z_faces, 0, NZ + 1, z);
    const auto center = [&](int k) { return 0.5 * (z_faces[k] + z_faces[k + 1]); };
    const auto between = [&](int low, int high, double from, double to) {
      return Bracket{low, high, to > from ? (z - from) / (to - from) : 0,
                     to > from ? 1 / (to - from) : 0};
    };
    const bool is_low = z < center(k);
    const int low = is_low ? max(k - 1, 0) : k, high = is_low ? k : min(k + 1, NZ - 1);
    centers[Z] = between(low, high, center(low), center(high));
    faces[Z] = between(k, k + 1, z_faces[k], z_faces[k + 1]);
    if (!WALLS_IN_Z)
      centers[Z] = {k - is_low, k - is_low + 1, faces[Z].weight + is_low - 0.5, faces[Z].slope};
  }
};

#define SAMPLE_KERNEL(NAME, FORMULA)                                                           \
  extern "C" __global__ void NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, \
                                  In<double> z_faces, In<double> values, Out<real> results) {  \
    const Index number = thread_number();                                                      \
    if (number >= slots_of(values)) return;                                                    \
    const Particle particle({state, auxiliary, lookup_table}, z_faces, values, number);        \
    double result[1] = {};                                                                     \
    if (particle.is_own) FORMULA::evaluate(particle, {}, result);                              \
    results[number] = result[0];                                                               \
  }
