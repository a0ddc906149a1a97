// Reductions over the state. src/cpu/reductions.rs is the Rust twin.
//
// Each tile leaves its part of each result, and one block for each result then merges those.
// Nothing is atomic, so sums are added in the same order every time.

constexpr Index POINTS = Index(NX) * NY * NZ;

// src/gpu/reductions.rs reads these as `Reductions`. FASTEST has one place for each velocity.
// NON_FINITE is how far the first such value is from the end of all fields, or 0 if there is none.
// The results of the generated `StabilityRates` come last.
enum {
  ADVECTION_RATE,
  BUOYANCY_GRADIENT,
  HORIZONTAL_GRADIENT,
  KINETIC_ENERGY,
  NON_FINITE,
  FASTEST,
  STABILITY_RATES = FASTEST + 3
};

// How the parts of a result combine.
inline auto merging(int result) {
  return [=](double a, double b) { return result == KINETIC_ENERGY ? a + b : fmax(a, b); };
}

template <int AXIS>
Cell next_along(Cell cell) {
  return {cell.i + (AXIS == X), cell.j + (AXIS == Y), cell.k + (AXIS == Z)};
}

template <int AXIS>
real fastest_face(In<real> state, In<real> backgrounds, Cell cell) {
  const auto speed = [&](int side) {
    const Cell face = side == 0 ? cell : next_along<AXIS>(cell);
    constexpr Table BACKGROUND = BACKGROUND_FLOW[AXIS];
    const real departure = around(cell, state, AXIS)[side * STRIDE<AXIS>];
    if constexpr (BACKGROUND.exists())
      return fabs(departure + look_up(backgrounds, BACKGROUND, face));
    return fabs(departure);
  };
  return fmax(speed(0), speed(1));
}

inline real buoyancy_difference(In<real> state, In<real> backgrounds, Cell low, Cell high) {
  real sum = 0;
  for_each<0, FIELDS>([&](auto tracer) {
    constexpr real COEFFICIENT = BUOYANCY[tracer.value];
    constexpr Table BACKGROUND = BACKGROUNDS[tracer.value];
    // Beside topography a formula finds the gradient, within the fluid.
    if constexpr (COEFFICIENT != 0 && !HAS_SOLID) {
      const auto q = around(low, state, tracer.value);
      real difference = q[high.offset() - low.offset()] - q[0];
      if constexpr (BACKGROUND.exists()) {
        difference +=
            look_up(backgrounds, BACKGROUND, high) - look_up(backgrounds, BACKGROUND, low);
      }
      sum += COEFFICIENT * difference;
    }
  });
  return sum;
}

// Sums over a short column, for which the working precision is enough.
struct ColumnReductions {
  real advection_rate = 0, buoyancy_gradient = 0, horizontal_gradient = 0, kinetic_energy = 0;
  real fastest[3] = {};
  // Zero times every value, and so NaN if any is not finite.
  real poison = 0;

  void add(In<real> state, Levels levels, In<real> backgrounds, Cell cell) {
    real rate = 0, gradient = 0;
    for_each<X, 3>([&](auto axis) {
      constexpr int AXIS = axis.value;
      const real per_width = AXIS == Z ? levels.per_thickness(cell.k) : PER_SPACING<AXIS>;
      if constexpr ((CELLS<AXIS>) > 1) {
        rate += fastest_face<AXIS>(state, backgrounds, cell) * per_width;
      }
      Cell high = next_along<AXIS>(cell);
      high.k = level_near(high.k, 0, NZ - 1);
      const real per_distance = AXIS == Z ? levels.per_face_thickness(cell.k + 1) : per_width;
      gradient += fabs(buoyancy_difference(state, backgrounds, cell, high)) * per_distance;
      if constexpr (AXIS == Y) horizontal_gradient = fmax(horizontal_gradient, gradient);
      const real speed = around(cell, state, AXIS)[0];
      fastest[AXIS] = fmax(fastest[AXIS], fabs(speed));
      const real below = levels.thickness(max(cell.k - (AXIS == Z), 0));
      kinetic_energy += (below + levels.thickness(cell.k)) / 4 * speed * speed;
    });
    advection_rate = fmax(advection_rate, rate);
    buoyancy_gradient = fmax(buoyancy_gradient, gradient);
    for_each<0, FIELDS>([&](auto field) { poison += 0 * around(cell, state, field.value)[0]; });
  }
};

inline double first_non_finite(In<real> state) {
  const Cell base = column_base(SWEEP_TILE);
  const int end = min(base.k + SWEEP_TILE.z, OWN.end);
#pragma unroll 1
  for (int field = 0; field < FIELDS; ++field) {
#pragma unroll 1
    for (Cell cell = base; cell.k < end; ++cell.k) {
      if (!isfinite(around(cell, state, field)[0])) return (FIELDS - field) * POINTS - cell.dense();
    }
  }
  return 0;
}

// A Jacobian divides many times by few denominators. A limit on the step need not be rounded
// exactly, so each of those is inverted once.
struct RateInputs : Inputs<> {
  static real divide(real a, real b) { return quick_quotient(a, b); }
  static real root(real a) { return quick_root(a); }
};

// The largest value of each stability rate in a column. C++ has no empty arrays, hence the spare.
template <typename Formula>
struct ColumnRates {
  real largest[Formula::RESULTS + 1] = {};

  __forceinline__ void add(RateInputs inputs, Cell cell) {
    if constexpr (Formula::RESULTS > 0) {
      real rates[Formula::RESULTS];
      Formula::evaluate(inputs, cell, rates);
#pragma unroll
      for (int n = 0; n < Formula::RESULTS; ++n) largest[n] = fmax(largest[n], rates[n]);
    }
  }
};

// More blocks hide the wait for memory, but the rates in f64 need the registers.
constexpr int SURVEY_BLOCKS = StabilityRates::RESULTS > 0 && sizeof(real) == 8 ? 2 : 3;

extern "C" __global__ void __launch_bounds__(PASS_THREADS, SURVEY_BLOCKS)
    survey_tiles(In<real> state, In<real> auxiliary, In<double> lookup_table, In<real> levels,
                 In<real> backgrounds, Out<double> parts) {
  ColumnRates<StabilityRates> rates;
  ColumnReductions column;
  over_column([&](Cell cell) {
    rates.add({{state, auxiliary, lookup_table}}, cell);
    column.add(state, {levels}, backgrounds, cell);
  });
  const auto leave = [&](int result, double own) {
    const double part = over_block(own, merging(result));
    if (is_first_thread()) parts[Index(result) * gridDim.x + blockIdx.x] = part;
  };
  leave(NON_FINITE, isnan(column.poison) ? first_non_finite(state) : 0);
  leave(ADVECTION_RATE, column.advection_rate);
  leave(BUOYANCY_GRADIENT, column.buoyancy_gradient);
  leave(HORIZONTAL_GRADIENT, column.horizontal_gradient);
  leave(KINETIC_ENERGY, column.kinetic_energy);
  for_each<U, 3>([&](auto n) { leave(FASTEST + n.value, column.fastest[n.value]); });
#pragma unroll
  for (int n = 0; n < StabilityRates::RESULTS; ++n) leave(STABILITY_RATES + n, rates.largest[n]);
}

extern "C" __global__ void merge_surveys(In<double> parts, Out<double> results) {
  const double whole = over_parts(parts, merging(blockIdx.x));
  if (is_first_thread()) results[blockIdx.x] = whole;
}
