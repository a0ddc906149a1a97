// What the generated formulas stand on. src/gpu/emit.rs writes each as a type with a `Number`, a
// count of `RESULTS`, and `evaluate(inputs, cell, results)`.

// A pass reads the buffer that it writes, though other parts of it.
template <typename Auxiliary = In<real>, typename LookupTable = In<double>,
          typename State = In<real>>
struct Inputs {
  State state;
  Auxiliary auxiliary;
  LookupTable lookup_table;
  double time;

  // A field so many cells east, north and up from `cell`. Within the lids, that is on `level`.
  template <int FIELD, int EAST, int NORTH, int UP>
  __forceinline__ real field_at(Cell cell, int level) const {
    return around(cell, state, FIELD)[Cell{EAST, NORTH, level - cell.k}.offset()];
  }

  // Not 0 if a cell is fluid.
  __forceinline__ real mask_at(Cell cell) const { return around(cell, auxiliary, MASK)[0]; }

  // The first fluid cell of level k.
  __forceinline__ Cell level_reference(int k) const {
    if (!HAS_SOLID) return {0, 0, k};
    return {int(lookup_table[REFERENCES + 2 * k]), int(lookup_table[REFERENCES + 2 * k + 1]), k};
  }

  template <typename Number>
  static Number divide(Number a, Number b) {
    return a / b;
  }
  template <typename Number>
  static Number root(Number a) {
    return sqrt(a);
  }
};

struct NoFormula {
  static constexpr int RESULTS = 0;
};

// The power of a base to a constant that is no whole number. Powers of one base share its
// logarithm.
template <typename Number>
Number fractional_power(Number base, Number exponent) {
  return exp(exponent * log(base));
}

template <typename Number>
Number sign(Number value) {
  return value > 0 ? Number(1) : value < 0 ? Number(-1) : value;
}

// src/formula/exponential_integral.rs is the Rust twin.
inline double exponential_integral(double x) {
  double rest = 0;
  if (x > 1) {
    for (double n = 100; n > 0; --n) rest = n * n / (x + 2 * n + 1 - rest);
    return exp(-x) / (x + 1 - rest);
  }
  for (double n = 20; n > 0; --n) rest = x / n * (1 / n - rest);
  return rest - 0.57721566490153286 - log(x);
}

// The advection scheme's value in the middle of ten taps, of which `distance` on each side count.
template <typename Number>
__forceinline__ real scheme_midpoint(const Number (&taps)[10], Number speed, Number distance) {
  return advected_midpoint<1>(int(distance), [&](int n) { return real(taps[5 + n]); }, speed > 0);
}

// The low end of the interval that holds `point`, among `count` ascending values from `start` on.
// No point, not even a NaN, can take the search outside them.
template <typename Values>
int interval_of(Values values, Index start, int count, double point) {
  int low = 0;
  for (int high = count - 1; high - low > 1;) {
    const int middle = (low + high) / 2;
    (values[start + middle] <= point ? low : high) = middle;
  }
  return low;
}

// A table's value, or its slope. Its `count` values follow its points, which start at `start`.
// src/formula/table.rs is the Rust twin.
template <typename LookupTable>
double interpolate(LookupTable lookup_table, Index start, int count, double point,
                   bool wants_slope) {
  const int low = interval_of(lookup_table, start, count, point);
  const double from = lookup_table[start + low], to = lookup_table[start + low + 1];
  const double value = lookup_table[start + count + low];
  const double slope = (lookup_table[start + count + low + 1] - value) / (to - from);
  return wants_slope ? slope : value + slope * (fmin(fmax(point, from), to) - from);
}

// What adds to the flux of FIELD along AXIS.
template <int FIELD, int AXIS>
struct ExtraFlux : NoFormula {};

// A part of the lookup table that changes with time. Each also has a `START` and a `LENGTH`.
template <int NUMBER>
struct Profile;
