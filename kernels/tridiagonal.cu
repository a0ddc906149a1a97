// The batched tridiagonal solve in z, one system for each horizontal mode. src/cpu/tridiagonal.rs
// is the Rust twin.
//
// Each sweep of the Thomas algorithm is a recurrence x[k] = value[k] + factor[k] x[k - 1]. A thread
// holds a segment of one column in registers and reduces it to a single such step. The steps are
// chained through shared memory, and each thread then finishes its segment. A column that fits one
// block is thus read and written once.

constexpr int FAST_MODES = FAST_POINTS / 2 + 1;
constexpr Index MODES = Index(FAST_MODES) * SLOW_POINTS;
// Modes m and n - m share an eigenvalue, and so their pivots.
constexpr Index DISTINCT_MODES = Index(FAST_MODES) * (SLOW_POINTS / 2 + 1);

inline double eigenvalue(int mode, int points, double per_spacing) {
  const double root = 2 * sinpi(double(mode) / points) * per_spacing;
  return root * root;
}

// Runs once. A pivot is its upper coupling plus an excess, whose recurrence never subtracts.
extern "C" __global__ void factorise(In<real> level_table, Out<real> reciprocal_pivots) {
  const Levels levels{level_table};
  const Index mode = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (mode >= DISTINCT_MODES) return;
  const double horizontal = eigenvalue(mode % FAST_MODES, FAST_POINTS, NX > 1 ? PER_DX : PER_DY) +
                            eigenvalue(mode / FAST_MODES, SLOW_POINTS, PER_DY);
  double inherited = 0;
  for (int k = 0; k < NZ; ++k) {
    const double upper = levels.coupling(k + 1),
                 excess = horizontal * levels.thickness(k) + inherited;
    // The mean mode's last pivot is 0: its potential is free, and is pinned to 0 there.
    const double reciprocal = upper + excess > 0 ? 1 / (upper + excess) : 0;
    inherited = upper * excess * reciprocal;
    reciprocal_pivots[k * DISTINCT_MODES + mode] = reciprocal;
  }
}

// The tile is modes by segments by the levels of a segment.
constexpr int SEGMENTS = SOLVE_TILE.y, SEGMENT_LEVELS = SOLVE_TILE.z;
constexpr int SPAN = SEGMENTS * SEGMENT_LEVELS, SPANS = pieces(NZ, SPAN);

inline complex multiply_add(real factor, complex x, complex value) {
  return {fma(factor, x.x, value.x), fma(factor, x.y, value.y)};
}

// Solves the recurrence over one span, in place, UPWARD or downward. `carry` is the solution just
// before the span, and becomes the one at its end.
template <bool UPWARD, typename Factors>
__forceinline__ void sweep(complex (&values)[SEGMENT_LEVELS], Factors factor, complex& carry) {
  __shared__ complex segment_values[SEGMENTS][SOLVE_TILE.x];
  __shared__ real segment_factors[SEGMENTS][SOLVE_TILE.x];
  const int lane = threadIdx.x, place = UPWARD ? threadIdx.y : SEGMENTS - 1 - threadIdx.y;
  const auto level = [](int step) { return UPWARD ? step : SEGMENT_LEVELS - 1 - step; };

  complex x{0, 0};
  real product = 1;
#pragma unroll
  for (int step = 0; step < SEGMENT_LEVELS; ++step) {
    x = multiply_add(factor(level(step)), x, values[level(step)]);
    product *= factor(level(step));
  }
  if (SPANS > 1) __syncthreads();
  segment_values[place][lane] = x;
  segment_factors[place][lane] = product;
  __syncthreads();

  for (int before = 0; before < (SPANS > 1 ? SEGMENTS : place + 1); ++before) {
    if (before == place) x = carry;
    carry = multiply_add(segment_factors[before][lane], carry, segment_values[before][lane]);
  }
#pragma unroll
  for (int step = 0; step < SEGMENT_LEVELS; ++step) {
    x = values[level(step)] = multiply_add(factor(level(step)), x, values[level(step)]);
  }
}

// Two blocks fit a multiprocessor only if a segment takes few registers.
constexpr int SOLVE_BLOCKS = SEGMENT_LEVELS * sizeof(real) <= 32 ? 2 : 1;

extern "C" __global__ void __launch_bounds__(SOLVE_TILE.x* SEGMENTS, SOLVE_BLOCKS)
    solve_columns(In<real> level_table, In<real> reciprocal_pivots, Out<real> scratch) {
  const Levels levels{level_table};
  const Index mode = Index(blockIdx.x) * SOLVE_TILE.x + threadIdx.x;
  const int slow = mode / FAST_MODES, fast = mode % FAST_MODES;
  const Index distinct = Index(min(slow, SLOW_POINTS - slow)) * FAST_MODES + fast;
  const auto spectrum = [&](int k) -> complex& {
    return reinterpret_cast<complex&>(scratch[SPECTRUM_START + 2 * (k * MODES + mode)]);
  };

  complex values[SEGMENT_LEVELS];
  real pivots[SEGMENT_LEVELS];
  int first = 0;
  const auto exists = [&](int n) { return mode < MODES && first + n < NZ; };
  const auto load = [&](int span) {
    first = span * SPAN + threadIdx.y * SEGMENT_LEVELS;
#pragma unroll
    for (int n = 0; n < SEGMENT_LEVELS; ++n) {
      values[n] = exists(n) ? spectrum(first + n) : complex{0, 0};
      pivots[n] = exists(n) ? reciprocal_pivots[(first + n) * DISTINCT_MODES + distinct] : real(0);
    }
  };
  const auto store = [&] {
#pragma unroll
    for (int n = 0; n < SEGMENT_LEVELS; ++n) {
      if (exists(n)) spectrum(first + n) = values[n];
    }
  };

  complex carry{0, 0};
  for (int span = 0; span < SPANS; ++span) {
    load(span);
#pragma unroll
    for (int n = 0; n < SEGMENT_LEVELS; ++n)
      values[n] = {values[n].x * pivots[n], values[n].y * pivots[n]};
    sweep<true>(values, [&](int n) { return levels.coupling(first + n) * pivots[n]; }, carry);
    if (span < SPANS - 1) store();
  }
  carry = {0, 0};
  for (int span = SPANS - 1; span >= 0; --span) {
    if (span < SPANS - 1) load(span);
    sweep<false>(values, [&](int n) { return levels.coupling(first + n + 1) * pivots[n]; }, carry);
    store();
  }
}
