// The fused solve along y and z, on one slab of several. partitioned_tridiagonal.cu joins the slabs
// between the two sweeps.

// Runs once. The excess of the pivots that the slabs below hand on, for each part of each mode.
extern "C" __global__ void factorise_below(In<real> level_table, Out<real> excesses) {
  const Index own = thread_number();
  if (own >= MODES) return;
  for (int part = 0; part < PARTS; ++part) {
    Pivots pivots(own / NY, mode_at<NY>(own % NY), part);
    for (int k = 0; k < OWN.first; ++k) pivots.next({level_table}, k);
    excesses[part * MODES + own] = pivots.inherited;
  }
}

// Where a message has the rising and the falling value of a mode's real part, and then those of its
// imaginary part.
inline Index in_message(int place) {
  return 4 * (Index(mode_at<NY>(place)) * FAST_MODES + blockIdx.x);
}

// Finds what would come out of this slab if nothing went in.
extern "C" __global__ void __launch_bounds__(THREADS, YZ_BATCH.blocks)
    solve_columns_up(In<real> level_table, In<real> roots, In<real> excesses, Out<real> outgoing,
                     Out<real> scratch) {
  const auto begin = [&](Column& column, int place) {
    for (int part = 0; part < PARTS; ++part)
      column.pivots[part].inherited = excesses[part * MODES + Index(blockIdx.x) * NY + place];
  };
  const auto end = [&](Column& column, int place) {
    const Index at = in_message(place);
    outgoing[at] = column.below.x, outgoing[at + 1] = column.falling.x;
    outgoing[at + 2] = column.below.y, outgoing[at + 3] = column.falling.y;
  };
  sweep_batches<Sweeps::Up>({level_table}, roots, scratch, false, begin, end);
}

extern "C" __global__ void __launch_bounds__(THREADS, YZ_BATCH.blocks)
    solve_columns_down(In<real> level_table, In<real> roots, In<real> entering, Out<real> scratch) {
  const auto begin = [&](Column& column, int place) {
    const Index at = in_message(place);
    column.entering = {entering[at], entering[at + 2]};
    column.above = {entering[at + 1], entering[at + 3]};
  };
  sweep_batches<Sweeps::Down>({level_table}, roots, scratch, false, begin, [](Column&, int) {});
}
