// The batched tridiagonal solve in z, one system for each horizontal mode. src/cpu/tridiagonal.rs
// is the Rust twin.
//
// Each sweep of the Thomas algorithm is a recurrence x[k] = value[k] + factor[k] x[k - 1]. A thread
// holds a segment of one column in registers and reduces it to a single such step. The steps are
// chained through shared memory, and each thread then finishes its segment. A column that fits one
// block is thus read and written once.

// Tabulates the reciprocal pivots, once for the run.
extern "C" __global__ void factorise(In<real> level_table, Out<real> reciprocal_pivots) {
  const Index part = thread_number();
  if (part >= DISTINCT_MODES * PARTS) return;
  Pivots pivots(part);
  for (int k = 0; k < OWN.end; ++k) {
    const real reciprocal = pivots.next({level_table}, k);
    if (k >= OWN.first)
      reciprocal_pivots[(k - OWN.first) * DISTINCT_MODES * PARTS + part] = reciprocal;
  }
}

// The tile is modes by segments by the levels of a segment.
constexpr int SEGMENTS = SOLVE_TILE.y, SEGMENT_LEVELS = SOLVE_TILE.z;
constexpr int SPAN = SEGMENTS * SEGMENT_LEVELS, SPANS = pieces(OWN.count(), SPAN);

// What multiplies the parts of a value.
struct Factor {
  real parts[PARTS];
  Factor operator*(Factor other) const {
    for (int n = 0; n < PARTS; ++n) other.parts[n] *= parts[n];
    return other;
  }
  complex operator*(complex value) const {
    return {parts[0] * value.x, parts[PARTS - 1] * value.y};
  }
};

inline Factor uniform(real value) {
  Factor factor;
  for (real& part : factor.parts) part = value;
  return factor;
}

inline complex multiply_add(Factor factor, complex x, complex value) {
  return {fma(factor.parts[0], x.x, value.x), fma(factor.parts[PARTS - 1], x.y, value.y)};
}

// Solves the recurrence over one span, in place, RISING or downward. `carry` is the solution just
// before the span, and becomes the one at its end.
template <bool RISING, typename Factors>
__forceinline__ void sweep(complex (&values)[SEGMENT_LEVELS], Factors factor, complex& carry) {
  __shared__ complex segment_values[SEGMENTS][SOLVE_TILE.x];
  __shared__ Factor segment_factors[SEGMENTS][SOLVE_TILE.x];
  const int lane = threadIdx.x, place = RISING ? threadIdx.y : SEGMENTS - 1 - threadIdx.y;
  const auto level = [](int step) { return RISING ? step : SEGMENT_LEVELS - 1 - step; };

  complex x{0, 0};
  Factor product = uniform(1);
#pragma unroll
  for (int step = 0; step < SEGMENT_LEVELS; ++step) {
    x = multiply_add(factor(level(step)), x, values[level(step)]);
    product = product * factor(level(step));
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

// The fewer registers a segment's factors take, the more threads fit a multiprocessor.
constexpr int FACTOR_BYTES = SEGMENT_LEVELS * sizeof(Factor);
constexpr int SOLVE_THREADS = SOLVE_TILE.x * SEGMENTS;
constexpr int SOLVE_BLOCKS =
    FACTOR_BYTES > 64 ? 1 : (FACTOR_BYTES > 32 ? 16 : 32) / pieces(SOLVE_THREADS, 32);

// `entering` is what the other slabs put into each column: see partitioned_tridiagonal.cu.
extern "C" __global__ void __launch_bounds__(SOLVE_THREADS, SOLVE_BLOCKS)
    solve_columns(In<real> level_table, In<real> reciprocal_pivots, In<real> entering,
                  Out<real> scratch) {
  const Levels levels{level_table};
  const Column column(Index(blockIdx.x) * SOLVE_TILE.x + threadIdx.x);
  const Index mode = column.mode, distinct = distinct_mode(mode);

  complex values[SEGMENT_LEVELS];
  Factor pivots[SEGMENT_LEVELS];
  int first = 0;
  const auto exists = [&](int n) { return column.exists && first + n < OWN.count(); };
  const auto load = [&](int span) {
    first = span * SPAN + threadIdx.y * SEGMENT_LEVELS;
#pragma unroll
    for (int n = 0; n < SEGMENT_LEVELS; ++n) {
      values[n] = exists(n) ? column.at(scratch, first + n) : complex{0, 0};
      const Index pivot = ((first + n) * DISTINCT_MODES + distinct) * PARTS;
      for (int part = 0; part < PARTS; ++part)
        pivots[n].parts[part] = exists(n) ? reciprocal_pivots[pivot + part] : real(0);
    }
#pragma unroll
    for (complex& value : values) value = column.unpack(value);
  };
  const auto store = [&] {
#pragma unroll
    for (int n = 0; n < SEGMENT_LEVELS; ++n) {
      const complex packed = column.pack(values[n]);
      if (exists(n)) column.at(scratch, first + n) = packed;
    }
  };
  const auto entering_from = [&](bool above) {
    if (RANKS == 1 || !column.exists) return complex{0, 0};
    return complex{entering[4 * mode + above], entering[4 * mode + 2 + above]};
  };

  complex carry = entering_from(false);
  for (int span = 0; span < SPANS; ++span) {
    load(span);
#pragma unroll
    for (int n = 0; n < SEGMENT_LEVELS; ++n) values[n] = pivots[n] * (Column::SCALE * values[n]);
    sweep<true>(
        values, [&](int n) { return uniform(levels.coupling(OWN.first + first + n)) * pivots[n]; },
        carry);
    if (span < SPANS - 1) store();
  }
  carry = entering_from(true);
  // Nothing is carried into the level at the lid, or into those that pad the span.
#pragma unroll
  for (int n = 0; n < SEGMENT_LEVELS; ++n) {
    if (RANKS > 1 && OWN.first + first + n >= min(OWN.end, NZ - 1)) values[n] = carry;
  }
  for (int span = SPANS - 1; span >= 0; --span) {
    if (span < SPANS - 1) load(span);
    sweep<false>(
        values,
        [&](int n) { return uniform(levels.coupling(OWN.first + first + n + 1)) * pivots[n]; },
        carry);
    store();
  }
}
