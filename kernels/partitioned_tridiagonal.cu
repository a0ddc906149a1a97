// The small system that joins the slabs' tridiagonal solves. src/dynamics/columns.rs gives the
// method, and src/cpu/partitioned_tridiagonal.rs is the Rust twin.
//
// In a message, a column has its rising value and then its falling one.

// The columns that each rank chains.
constexpr Index SHARE = (COLUMNS + RANKS - 1) / RANKS;

struct Sweep {
  real rising, falling = 0, transmission = 1;

  void add_level(real value, Levels levels, int k, real reciprocal_pivot) {
    rising = (value + levels.coupling(k) * rising) * reciprocal_pivot;
    // The level at the lid passes on what it is given.
    if (k == NZ - 1) return;
    falling += transmission * rising;
    transmission *= levels.coupling(k + 1) * reciprocal_pivot;
  }
};

// Runs once. For each slab and each column of the share, the sweep of a 1 that comes from below.
extern "C" __global__ void link_responses(In<real> level_table, Out<real> responses) {
  const Index n = thread_number(), column = RANK * SHARE + n;
  if (n >= SHARE || column >= COLUMNS) return;
  Pivots pivots(pivot_of(column));
  for (int rank = 0, k = 0; rank < RANKS; ++rank) {
    Sweep sweep{1};
    for (; k < Index(rank + 1) * NZ / RANKS; ++k)
      sweep.add_level(0, {level_table}, k, pivots.next({level_table}, k));
    const Index at = 3 * (rank * SHARE + n);
    responses[at] = sweep.rising, responses[at + 1] = sweep.falling,
    responses[at + 2] = sweep.transmission;
  }
}

// What would come out of this slab if nothing went in.
extern "C" __global__ void link_ends(In<real> level_table, In<real> reciprocal_pivots,
                                     In<real> scratch, Out<real> outgoing) {
  const Index column = thread_number();
  if (column >= COLUMNS) return;
  const Index pivot = pivot_of(column);
  Sweep sweep{0};
#pragma unroll 4
  for (int k = OWN.first; k < OWN.end; ++k) {
    sweep.add_level(scratch[in_spectrum(k, column)], {level_table}, k,
                    reciprocal_pivots[(k - OWN.first) * DISTINCT_MODES * PARTS + pivot]);
  }
  outgoing[2 * column] = sweep.rising, outgoing[2 * column + 1] = sweep.falling;
}

// From what would come out of each slab, what goes into it.
extern "C" __global__ void link_chain(In<real> responses, In<real> incoming, Out<real> outgoing) {
  const Index n = thread_number();
  if (n >= SHARE || RANK * SHARE + n >= COLUMNS) return;
  real carried = 0;
  for (Index at = n; at < RANKS * SHARE; at += SHARE) {
    outgoing[2 * at] = carried;
    carried = incoming[2 * at] + responses[3 * at] * carried;
  }
  for (Index at = n + (RANKS - 1) * SHARE; at >= 0; at -= SHARE) {
    outgoing[2 * at + 1] = carried;
    carried = incoming[2 * at + 1] + responses[3 * at + 1] * outgoing[2 * at] +
              responses[3 * at + 2] * carried;
  }
}
