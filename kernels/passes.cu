// Sweeps that evaluate a formula over the grid. src/cpu/passes.rs is the Rust twin.
//
// Each unit has one generated `Formula`, and makes the kernels for it with one of the macros.

// Keeps a formula's results in the auxiliary arrays from FIRST on.
template <typename Formula, int FIRST>
__forceinline__ void store_results(In<real> state, Out<real> auxiliary, In<double> lookup_table) {
  over_column([&](Cell cell) {
    typename Formula::Number results[Formula::RESULTS];
    Formula::evaluate(Inputs<Out<real>>{state, auxiliary, lookup_table}, cell, results);
    for_each<0, Formula::RESULTS>(
        [&](auto n) { around(cell, auxiliary, FIRST + n.value)[0] = results[n.value]; });
  });
}

// It takes three blocks on a multiprocessor to hide the wait for memory.
#define STORE_KERNELS(NAME, FIRST)                                         \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS, 3)            \
      NAME(In<real> state, Out<real> auxiliary, In<double> lookup_table) { \
    store_results<Formula, FIRST>(state, auxiliary, lookup_table);         \
  }                                                                        \
  extern "C" __global__ void NAME##_halos(Out<real> auxiliary) {           \
    fill_halos_of<FIRST, Formula::RESULTS, false>(auxiliary);              \
  }

// One thread for each whole column. The formula gives each cell's part of the integrals. The slab's
// totals go in the level past those that are held, where the host replaces them by the sums over
// the other slabs that count. If the integral `IS_WHOLE`, each level gets the total.
template <typename Formula, int FIRST, bool IS_WHOLE>
void integrate_from_top(In<real> state, Out<real> auxiliary, In<double> lookup_table) {
  if (thread_number() >= Index(NX) * NY) return;
  real above[Formula::RESULTS] = {};
#pragma unroll 2
  for (Cell cell = whole_column(OWN.end - 1); cell.k >= OWN.first; --cell.k) {
    real parts[Formula::RESULTS];
    Formula::evaluate(Inputs<Out<real>>{state, auxiliary, lookup_table}, cell, parts);
    for_each<0, Formula::RESULTS>([&](auto n) {
      if (!IS_WHOLE)
        around(cell, auxiliary, FIRST + n.value)[0] = above[n.value] + real(0.5) * parts[n.value];
      above[n.value] += parts[n.value];
    });
  }
  for (Cell cell = whole_column(OWN.first); IS_WHOLE && cell.k < OWN.end; ++cell.k) {
    for_each<0, Formula::RESULTS>(
        [&](auto n) { around(cell, auxiliary, FIRST + n.value)[0] = above[n.value]; });
  }
  if (!IS_SPLIT) return;
  for_each<0, Formula::RESULTS>([&](auto n) {
    around(whole_column(HELD.end), auxiliary, FIRST + n.value)[0] = above[n.value];
  });
}

template <int FIRST, int COUNT>
void add_other_slabs(Out<real> auxiliary) {
  over_column([&](Cell cell) {
    for_each<FIRST, COUNT>([&](auto array) {
      around(cell, auxiliary, array.value)[0] +=
          around({cell.i, cell.j, HELD.end}, auxiliary, array.value)[0];
    });
  });
}

#define INTEGRAL_KERNELS(NAME, FIRST) VERTICAL_KERNELS(NAME, FIRST, false)
#define COLUMN_KERNELS(NAME, FIRST) VERTICAL_KERNELS(NAME, FIRST, true)
#define VERTICAL_KERNELS(NAME, FIRST, IS_WHOLE)                                                   \
  extern "C" __global__ void NAME(In<real> state, Out<real> auxiliary, In<double> lookup_table) { \
    integrate_from_top<Formula, FIRST, IS_WHOLE>(state, auxiliary, lookup_table);                 \
  }                                                                                               \
  extern "C" __global__ void NAME##_above(Out<real> auxiliary) {                                  \
    add_other_slabs<FIRST, Formula::RESULTS>(auxiliary);                                          \
  }                                                                                               \
  extern "C" __global__ void NAME##_halos(Out<real> auxiliary) {                                  \
    fill_halos_of<FIRST, Formula::RESULTS, false>(auxiliary);                                     \
  }

// Computes sources once, for tendency kernels that would each repeat what they share. They wait in
// the place of the next state, where hooks and particles add to them.
template <typename Formula>
void gather_sources(Inputs<> inputs, Out<real> next) {
  over_column([&](Cell cell) {
    real sources[FIELDS] = {};
    if constexpr (Formula::RESULTS > 0) Formula::evaluate(inputs, cell, sources);
    for_each<0, FIELDS>([&](auto field) {
      constexpr bool IS_GATHERED = GATHERED[field.value];
      if constexpr (IS_GATHERED) __stcs(&around(cell, next, field.value)[0], sources[field.value]);
    });
  });
}

#define SOURCE_KERNEL(NAME)                                                               \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS, 2)                           \
      NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, Out<real> next) { \
    gather_sources<Sources>({state, auxiliary, lookup_table}, next);                      \
  }

// A block sums MEAN_ROWS rows of one level, and then one thread a mean adds those sums.
constexpr int MEAN_PARTS = pieces(NY, MEAN_ROWS);

template <typename Formula>
void sum_rows(Inputs<> inputs, Out<double> sums) {
  const int k = OWN.first + blockIdx.x / MEAN_PARTS, first = blockIdx.x % MEAN_PARTS * MEAN_ROWS;
  double sum = 0;
  for (int point = threadIdx.x; point < min(MEAN_ROWS, NY - first) * NX; point += PASS_THREADS) {
    typename Formula::Number result[1];
    Formula::evaluate(inputs, {point % NX, first + point / NX, k}, result);
    sum += result[0];
  }
  sum = over_block(sum, [](double a, double b) { return a + b; });
  if (is_first_thread()) sums[blockIdx.x] = sum;
}

inline void finish_means(In<double> sums, Index start, int means, Out<double> lookup_table,
                         Index parts) {
  const Index k = thread_number();
  if (k >= means) return;
  double sum = 0;
  for (Index part = 0; part < parts; ++part) sum += sums[k * parts + part];
  lookup_table[start + k] = sum / (double(NX) * NY);
}

#define MEAN_KERNELS(NAME, START, MEANS, PARTS)                                             \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS)                                \
      NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, Out<double> sums) { \
    sum_rows<Formula>({state, auxiliary, lookup_table}, sums);                              \
  }                                                                                         \
  extern "C" __global__ void NAME##_finish(In<double> sums, Out<double> lookup_table) {     \
    finish_means(sums, START, MEANS, lookup_table, PARTS);                                  \
  }

// Around the solve for the pressure: the force that the stage left out of w, and then the result.
#define PRESSURE_KERNELS(NAME, ARRAY)                                                \
  extern "C" __global__ void NAME##_force(In<real> state, In<real> auxiliary,        \
                                          In<double> lookup_table, Out<real> next) { \
    over_column([&](Cell cell) {                                                     \
      if (cell.k == 0) return;                                                       \
      Formula::Number force[1];                                                      \
      Formula::evaluate(Inputs<>{state, auxiliary, lookup_table}, cell, force);      \
      around(cell, next, W)[0] += TRIAL_SECONDS * force[0];                          \
    });                                                                              \
  }                                                                                  \
  extern "C" __global__ void NAME(In<real> scratch, Out<real> auxiliary) {           \
    over_column([&](Cell cell) {                                                     \
      around(cell, auxiliary, ARRAY)[0] =                                            \
          scratch[in_scratch(cell.i, cell.j, cell.k)] * real(1 / TRIAL_SECONDS);     \
    });                                                                              \
  }                                                                                  \
  extern "C" __global__ void NAME##_halos(Out<real> auxiliary) {                     \
    fill_halos_of<ARRAY, 1, false>(auxiliary);                                       \
  }

// One thread for each cell beside a wall, of which the first is `corner`.
template <typename Formula>
void integrate_flux(Inputs<In<real>, Out<double>> inputs, Index start, Cell corner, Cell count,
                    double seconds) {
  const Index n = thread_number(), row = n / count.i;
  if (row >= Index(count.j) * count.k) return;
  double flux[1];
  Formula::evaluate(
      inputs,
      {corner.i + int(n % count.i), corner.j + int(row % count.j), corner.k + int(row / count.j)},
      flux);
  inputs.lookup_table[start + n] += seconds * flux[0];
}

#define FLUX_INTEGRAL_KERNEL(NAME, ...)                                                         \
  extern "C" __global__ void NAME(In<real> state, In<real> auxiliary, Out<double> lookup_table, \
                                  In<double> clock, double weight) {                            \
    integrate_flux<Formula>({state, auxiliary, lookup_table}, __VA_ARGS__, weight * clock[0]);  \
  }

// One thread for each index along the longest profile.
template <int NUMBER>
void update_profile(double time, Out<double> lookup_table) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= Profile<NUMBER>::LENGTH) return;
  double result[1];
  const Inputs<In<real>, Out<double>> inputs{{}, {}, lookup_table, time};
  Profile<NUMBER>::evaluate(inputs, {index, index, index}, result);
  lookup_table[Profile<NUMBER>::START + index] = result[0];
}

#define PROFILE_KERNEL(NAME, COUNT)                                                               \
  extern "C" __global__ void NAME(In<double> clock, int stage, Out<double> lookup_table) {        \
    for_each<0, COUNT>([&](auto n) { update_profile<n.value>(clock[2 + stage], lookup_table); }); \
  }
