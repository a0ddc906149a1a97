// Solves for the mixing of one FIELD along z. src/dynamics/implicit.rs has the method, and the Rust
// twin. The generated `Formula` gives below, above, damping, source and floor.
//
// A column is cut into SEGMENTS, and a thread holds one in its registers. The segments are then
// joined in shared memory, as the slabs of ranks are, so each value is read and written only once.

// q = value + below x + above y, for some x below it and some y above. The weights add up to
// 1 - rest.
struct Response {
  double value, rest, below, above;
  double at(double x, double y) const { return value + below * x + above * y; }
};

struct Segment {
  Response lowest, highest;

  static Segment empty() { return {{0, 0, 0, 1}, {0, 0, 1, 0}}; }

  __forceinline__ void extend(Inputs<> inputs, Cell cell, double start, double tau) {
    double rates[Formula::RESULTS];
    Formula::evaluate(inputs, cell, rates);
    const double below = tau * rates[0], above = tau * rates[1], floor = rates[4];
    const double side = (start < floor ? floor : start) + tau * rates[3];
    const double kept = 1 + tau * rates[2] + below * highest.rest, passed = below * highest.below;
    const double inverse = reciprocal(kept + passed + above);
    highest = {(side + below * highest.value) * inverse, kept * inverse, passed * inverse,
               above * inverse};
    lowest = {lowest.value + lowest.above * highest.value,
              lowest.rest + lowest.above * highest.rest,
              lowest.below + lowest.above * highest.below, lowest.above * highest.above};
  }
};

constexpr Index COLUMNS = Index(NX) * NY;
// Longer segments do not fit in registers.
constexpr int UNROLLED = SEGMENT_LEVELS <= 16 ? SEGMENT_LEVELS : 1;

inline double stage_length(int stage) {
  return stage == FIRST_STAGE    ? GAMMA_0
         : stage == SECOND_STAGE ? GAMMA_1 + ZETA_1
                                 : GAMMA_2 + ZETA_2;
}

// Given the values x below a column and y above it, leaves those below and above each segment in
// the `value` and `above` of its `highest`.
inline void join(Segment (*segments)[SHEET_COLUMNS], double x, double y) {
  Response inflow{x, 1, 0, 0};
  for (int n = 0; n < SEGMENTS; ++n) {
    Segment& own = segments[n][threadIdx.x];
    const Response lowest = own.lowest, highest = own.highest;
    const double inverse = reciprocal(inflow.rest + inflow.above * (lowest.rest + lowest.above));
    const Response under{(inflow.value + inflow.above * lowest.value) * inverse,
                         (inflow.rest + inflow.above * lowest.rest) * inverse, 0,
                         inflow.above * lowest.above * inverse};
    inflow = {highest.value + highest.below * under.value,
              highest.rest + highest.below * under.rest, 0,
              highest.above + highest.below * under.above};
    own.highest = under;
  }
  for (int n = SEGMENTS - 1; n >= 0; --n) {
    Segment& own = segments[n][threadIdx.x];
    own.highest = {own.highest.at(0, y), 0, 0, y};
    y = own.lowest.at(own.highest.value, y);
  }
}

// Stands in for a buffer, and starts what a formula reads at its own cell on the way to the L2
// cache.
struct Prefetcher {
  In<real> buffer;
  real at(Index origin, Index shift, bool) const {
    if (shift == 0) buffer.prefetch(origin);
    return 0;
  }
};

// The lowest cell of this thread's segment in a block. Threads past the last column repeat it.
inline Cell segment_base(Index block) {
  const Index column = min(block * SHEET_COLUMNS + threadIdx.x, COLUMNS - 1);
  return {int(column % NX), int(column / NX), OWN.first + int(threadIdx.y) * SEGMENT_LEVELS};
}

inline bool is_own(Cell cell) { return OWN.count() % SEGMENT_LEVELS == 0 || cell.k < OWN.end; }

// Few blocks run at once, and each waits while it is joined. So each fetches for a later one.
__forceinline__ void prefetch_segment(Inputs<> inputs, Out<real> next) {
  const Inputs<Prefetcher, In<double>, Prefetcher> fetching{
      {inputs.state}, {inputs.auxiliary}, inputs.lookup_table};
  Cell cell = segment_base(Index(blockIdx.x) + RESIDENT_BLOCKS);
#pragma unroll 1
  for (int n = 0; n < SEGMENT_LEVELS && is_own(cell); ++n, ++cell.k) {
    double unused[Formula::RESULTS];
    Formula::evaluate(fetching, cell, unused);
    around(cell, next, FIELD).prefetch(0);
  }
}

inline void mix(Inputs<> inputs, double tau, In<double> beyond, Out<real> next,
                Out<real> increments, Out<float> negatives) {
  __shared__ Segment segments[SEGMENTS][SHEET_COLUMNS];
  const Index column = Index(blockIdx.x) * SHEET_COLUMNS + threadIdx.x,
              nearest = min(column, COLUMNS - 1);
  const Cell base = segment_base(blockIdx.x);
  Response responses[SEGMENT_LEVELS];
  // Every value is loaded before any is used, so that they are all in flight together.
#pragma unroll UNROLLED
  for (int n = 0; n < SEGMENT_LEVELS; ++n) {
    const Cell cell{base.i, base.j, base.k + n};
    responses[n].value = is_own(cell) ? around(cell, next, FIELD)[0] : 0;
  }
  prefetch_segment(inputs, next);
  Segment segment = Segment::empty();
#pragma unroll UNROLLED
  for (int n = 0; n < SEGMENT_LEVELS; ++n) {
    const Cell cell{base.i, base.j, base.k + n};
    if (is_own(cell)) segment.extend(inputs, cell, responses[n].value, tau);
    responses[n] = segment.highest;
  }
  segments[threadIdx.y][threadIdx.x] = segment;
  __syncwarp();
  __syncthreads();
  if (threadIdx.y == 0)
    join(segments, IS_SPLIT ? beyond[2 * nearest] : 0, IS_SPLIT ? beyond[2 * nearest + 1] : 0);
  __syncwarp();
  __syncthreads();
  if (column >= COLUMNS) return;
  const Response ends = segments[threadIdx.y][threadIdx.x].highest;
  double q = ends.above;
#pragma unroll UNROLLED
  for (int n = SEGMENT_LEVELS - 1; n >= 0; --n) {
    const Cell cell{base.i, base.j, base.k + n};
    if (!is_own(cell)) continue;
    q = responses[n].at(ends.value, q);
    around(cell, next, FIELD)[0] = q;
    constexpr bool IS_COMPENSATED = COMPENSATED[FIELD], IS_CLIPPED = IS_KEPT_POSITIVE[FIELD];
    if (IS_COMPENSATED) around(cell, increments, increments_of(FIELD))[0] += real(q - real(q));
    if (IS_CLIPPED && q < 0) negatives[block_of(cell, SWEEP_TILE)] = 1;
  }
}

// The whole slab as one segment, with a thread for each column.
inline void reduce(Inputs<> inputs, double tau, In<real> next, Out<double> segments) {
  if (thread_number() >= COLUMNS) return;
  Segment segment = Segment::empty();
  for (Cell cell = whole_column(OWN.first); cell.k < OWN.end; ++cell.k) {
    segment.extend(inputs, cell, around(cell, next, FIELD)[0], tau);
  }
  double numbers[sizeof(Segment) / sizeof(double)];
  memcpy(numbers, &segment, sizeof(Segment));
  Index place = thread_number() * (sizeof(Segment) / sizeof(double));
  for (const double number : numbers) segments[place++] = number;
}

inline void add_explicitly(Inputs<> inputs, Out<real> next) {
  over_column([&](Cell cell) {
    double rates[Formula::RESULTS];
    Formula::evaluate(inputs, cell, rates);
    const auto at = [&](int up) {
      return double(
          inputs.field_at<FIELD, 0, 0, 0>(cell, level_near(cell.k, up, NZ - (FIELD != W))));
    };
    const double rate =
        rates[0] * (at(-1) - at(0)) + rates[1] * (at(1) - at(0)) - rates[2] * at(0) + rates[3];
    around(cell, next, FIELD)[0] += TRIAL_SECONDS * rate;
  });
}

#define MIXING_KERNEL(NAME)                                                                     \
  extern "C" __global__ void __launch_bounds__(SEGMENTS* SHEET_COLUMNS, SHEET_BLOCKS) NAME(     \
      In<real> state, In<real> auxiliary, In<double> lookup_table, In<double> clock, int stage, \
      In<double> beyond, Out<real> next, Out<real> increments, Out<float> negatives) {          \
    mix({state, auxiliary, lookup_table}, stage_length(stage) * clock[0], beyond, next,         \
        increments, negatives);                                                                 \
  }

#define REDUCING_KERNEL(NAME)                                                                  \
  extern "C" __global__ void NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, \
                                  In<double> clock, int stage, In<real> next,                  \
                                  Out<double> segments) {                                      \
    reduce({state, auxiliary, lookup_table}, stage_length(stage) * clock[0], next, segments);  \
  }

#define TRIAL_KERNEL(NAME)                                                                     \
  extern "C" __global__ void NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, \
                                  Out<real> next) {                                            \
    add_explicitly({state, auxiliary, lookup_table}, next);                                    \
  }
