// Sweeps that evaluate a formula over the grid. src/cpu/formulas.rs is the Rust twin.
//
// Each unit has one generated `Formula`, and makes the kernels for it with one of the macros.

constexpr int PASS_THREADS = SURVEY_TILE.x * SURVEY_TILE.y;

// Combines one value from each thread, in a fixed order. Only the first thread gets the result.
template <typename Combine>
double over_block(double own, Combine combine) {
  __shared__ double shared[PASS_THREADS];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  __syncthreads();
  shared[thread] = own;
  for (int half = PASS_THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) shared[thread] = combine(shared[thread], shared[thread + half]);
  }
  return shared[0];
}

inline bool is_first_thread() { return threadIdx.x == 0 && threadIdx.y == 0; }

// Visits each cell of this thread's column of its tile.
template <typename Visit>
__forceinline__ void over_column(Visit visit) {
  Cell cell = column_base(SURVEY_TILE);
  if (cell.i >= NX || cell.j >= NY) return;
#pragma unroll 1
  for (const int end = min(cell.k + SURVEY_TILE.z, NZ); cell.k < end; ++cell.k) visit(cell);
}

// The same, with a formula's results there.
template <typename Formula, typename Inputs, typename Take>
__forceinline__ void down_column(Inputs inputs, Take take) {
  over_column([&](Cell cell) {
    typename Formula::Number results[Formula::RESULTS];
    Formula::evaluate(inputs, cell, results);
    take(cell, results);
  });
}

#define STORE_KERNELS(NAME, FIRST)                                                           \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS, 2)                              \
      NAME(In<real> state, Out<real> stored, In<double> profiles) {                          \
    down_column<Formula>(                                                                    \
        Inputs<Out<real>>{state, stored, profiles}, [&](Cell cell, const auto& results) {    \
          for_each<0, Formula::RESULTS>(                                                     \
              [&](auto n) { around(cell, stored, FIRST + n.value)[0] = results[n.value]; }); \
        });                                                                                  \
  }                                                                                          \
  extern "C" __global__ void NAME##_halos(Out<real> stored) {                                \
    fill_halos_of<FIRST, Formula::RESULTS, false>(stored);                                   \
  }

// A block sums MEAN_ROWS rows of one level, and then one thread a mean adds those sums.
constexpr int MEAN_PARTS = pieces(NY, MEAN_ROWS);

template <typename Formula>
void sum_rows(Inputs<> inputs, Out<double> sums) {
  const int k = blockIdx.x / MEAN_PARTS, first = blockIdx.x % MEAN_PARTS * MEAN_ROWS;
  double sum = 0;
  for (int point = threadIdx.x; point < min(MEAN_ROWS, NY - first) * NX; point += PASS_THREADS) {
    typename Formula::Number result[1];
    Formula::evaluate(inputs, {point % NX, first + point / NX, k}, result);
    sum += result[0];
  }
  sum = over_block(sum, [](double a, double b) { return a + b; });
  if (is_first_thread()) sums[blockIdx.x] = sum;
}

inline void finish_means(In<double> sums, Index start, int means, Out<double> profiles,
                         Index parts) {
  const Index k = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (k >= means) return;
  double sum = 0;
  for (Index part = 0; part < parts; ++part) sum += sums[k * parts + part];
  profiles[start + k] = sum / (double(NX) * NY);
}

#define MEAN_KERNELS(NAME, START, MEANS, PARTS)                                      \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS)                         \
      NAME(In<real> state, In<real> stored, In<double> profiles, Out<double> sums) { \
    sum_rows<Formula>({state, stored, profiles}, sums);                              \
  }                                                                                  \
  extern "C" __global__ void NAME##_finish(In<double> sums, Out<double> profiles) {  \
    finish_means(sums, START, MEANS, profiles, PARTS);                               \
  }

// The largest value of each gauge: first in each tile, and then over the tiles.
template <typename Formula>
void read_gauges(Inputs<> inputs, Out<double> tiles) {
  typename Formula::Number largest[Formula::RESULTS] = {};
  down_column<Formula>(inputs, [&](Cell, const auto& results) {
#pragma unroll
    for (int n = 0; n < Formula::RESULTS; ++n) largest[n] = fmax(largest[n], results[n]);
  });
#pragma unroll
  for (int n = 0; n < Formula::RESULTS; ++n) {
    const double in_tile = over_block(largest[n], [](double a, double b) { return fmax(a, b); });
    if (is_first_thread()) tiles[Index(n) * gridDim.x + blockIdx.x] = in_tile;
  }
}

// One block for each gauge.
inline void merge_gauges(In<double> tiles, Index count, Out<double> readings) {
  double largest = 0;
  for (Index tile = threadIdx.x; tile < count; tile += PASS_THREADS) {
    largest = fmax(largest, tiles[blockIdx.x * count + tile]);
  }
  largest = over_block(largest, [](double a, double b) { return fmax(a, b); });
  if (is_first_thread()) readings[blockIdx.x] = largest;
}

#define GAUGE_KERNELS(NAME, TILES)                                                    \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS)                          \
      NAME(In<real> state, In<real> stored, In<double> profiles, Out<double> tiles) { \
    read_gauges<Formula>({state, stored, profiles}, tiles);                           \
  }                                                                                   \
  extern "C" __global__ void NAME##_finish(In<double> tiles, Out<double> readings) {  \
    merge_gauges(tiles, TILES, readings);                                             \
  }

// Around the solve for the pressure: the force that the stage left out of w, and then the result.
#define PRESSURE_KERNELS(NAME, ARRAY, STAGE)                                                    \
  extern "C" __global__ void NAME##_force(In<real> state, In<real> stored, In<double> profiles, \
                                          Out<real> next) {                                     \
    over_column([&](Cell cell) {                                                                \
      if (cell.k == 0) return;                                                                  \
      Formula::Number force[1];                                                                 \
      Formula::evaluate(Inputs<>{state, stored, profiles}, cell, force);                        \
      around(cell, next, W)[0] += STAGE * force[0];                                             \
    });                                                                                         \
  }                                                                                             \
  extern "C" __global__ void NAME(In<real> scratch, Out<real> stored) {                         \
    over_column([&](Cell cell) {                                                                \
      around(cell, stored, ARRAY)[0] =                                                          \
          scratch[in_scratch(cell.i, cell.j, cell.k)] * real(1 / STAGE);                        \
    });                                                                                         \
  }                                                                                             \
  extern "C" __global__ void NAME##_halos(Out<real> stored) {                                   \
    fill_halos_of<ARRAY, 1, false>(stored);                                                     \
  }

// One thread for each cell beside a wall, of which the first is `corner`.
template <typename Formula>
void add_to_tally(Inputs<In<real>, Out<double>> inputs, Index start, Cell corner, Cell count,
                  double seconds) {
  const Index n = Index(blockIdx.x) * blockDim.x + threadIdx.x, row = n / count.i;
  if (row >= Index(count.j) * count.k) return;
  double flux[1];
  Formula::evaluate(
      inputs,
      {corner.i + int(n % count.i), corner.j + int(row % count.j), corner.k + int(row / count.j)},
      flux);
  inputs.profiles[start + n] += seconds * flux[0];
}

#define TALLY_KERNEL(NAME, ...)                                                          \
  extern "C" __global__ void NAME(In<real> state, In<real> stored, Out<double> profiles, \
                                  In<double> clock, double weight) {                     \
    add_to_tally<Formula>({state, stored, profiles}, __VA_ARGS__, weight * clock[0]);    \
  }

// One thread for each index along the longest profile.
template <int NUMBER>
void update_profile(double time, Out<double> profiles) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= Profile<NUMBER>::LENGTH) return;
  double result[1];
  const Inputs<In<real>, Out<double>> inputs{{}, {}, profiles, time};
  Profile<NUMBER>::evaluate(inputs, {index, index, index}, result);
  profiles[Profile<NUMBER>::START + index] = result[0];
}

#define PROFILE_KERNEL(NAME, COUNT)                                                           \
  extern "C" __global__ void NAME(In<double> clock, int stage, Out<double> profiles) {        \
    for_each<0, COUNT>([&](auto n) { update_profile<n.value>(clock[1 + stage], profiles); }); \
  }
