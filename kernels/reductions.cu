// Reductions over the state. src/cpu/reductions.rs is the Rust twin.
//
// Each block leaves one summary, and one block then merges those. Nothing is atomic, so sums are
// added in the same order every time.

constexpr Index POINTS = Index(NX) * NY * NZ;
constexpr int REDUCTION_THREADS = SWEEP_TILE.x * SWEEP_TILE.y;

// src/gpu/solver/operations.rs reads these as `Reductions`. FASTEST has one place for each
// velocity. NON_FINITE is how far the first such value is from the end of all fields, or 0 if there
// is none.
enum {
  ADVECTION_RATE,
  BUOYANCY_GRADIENT,
  HORIZONTAL_GRADIENT,
  KINETIC_ENERGY,
  NON_FINITE,
  FASTEST
};
constexpr int SUMMARY_LENGTH = FASTEST + 3;

struct Summary {
  double values[SUMMARY_LENGTH];

  template <typename Values>
  void merge(Values other, Index start = 0) {
#pragma unroll
    for (int n = 0; n < SUMMARY_LENGTH; ++n) {
      const double value = other[start + n];
      values[n] = n == KINETIC_ENERGY ? values[n] + value : fmax(values[n], value);
    }
  }
};

inline void write_block_summary(Summary own, Out<double> summaries) {
  // Rows of an odd length fall in different banks.
  __shared__ double shared[REDUCTION_THREADS][SUMMARY_LENGTH | 1];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int half = REDUCTION_THREADS / 2; half > 0; half /= 2) {
    if (thread / half == 1) {
      for (int n = 0; n < SUMMARY_LENGTH; ++n) shared[thread][n] = own.values[n];
    }
    __syncwarp();
    __syncthreads();
    if (thread < half) own.merge(shared[thread + half]);
  }
  if (thread > 0) return;
  for (int n = 0; n < SUMMARY_LENGTH; ++n) {
    summaries[SUMMARY_LENGTH * Index(blockIdx.x) + n] = own.values[n];
  }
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

inline double first_non_finite(In<real> state, Cell base, int end) {
#pragma unroll 1
  for (int field = 0; field < FIELDS; ++field) {
#pragma unroll 1
    for (Cell cell = base; cell.k < end; ++cell.k) {
      if (!isfinite(around(cell, state, field)[0])) return (FIELDS - field) * POINTS - cell.dense();
    }
  }
  return 0;
}

extern "C" __global__ void __launch_bounds__(REDUCTION_THREADS, 2)
    survey_tiles(In<real> state, In<real> levels, In<real> backgrounds, Out<double> summaries) {
  ColumnReductions column;
  const Cell base = column_base(SWEEP_TILE);
  const int end = min(base.k + SWEEP_TILE.z, OWN.end);
  if (base.i < NX && base.j < NY) {
#pragma unroll 4
    for (Cell cell = base; cell.k < end; ++cell.k) column.add(state, {levels}, backgrounds, cell);
  }
  const double non_finite = isnan(column.poison) ? first_non_finite(state, base, end) : 0;
  write_block_summary(
      {column.advection_rate, column.buoyancy_gradient, column.horizontal_gradient,
       column.kinetic_energy, non_finite, column.fastest[U], column.fastest[V], column.fastest[W]},
      summaries);
}

extern "C" __global__ void merge_surveys(In<double> summaries, Out<double> whole) {
  Summary own{};
  for (Index start = SUMMARY_LENGTH * threadIdx.x; start < summaries.array.length;
       start += SUMMARY_LENGTH * REDUCTION_THREADS) {
    own.merge(summaries, start);
  }
  write_block_summary(own, whole);
}
