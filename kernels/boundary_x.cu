// The fused solve's transforms along x for the iteration over topography. They pass over the rows
// that are far from the solid.

constexpr int LINES = POTENTIAL_BATCH.lines / 2, THREADS = POTENTIAL_BATCH.threads,
              TILES = pieces(NY, 2 * LINES);
using RowPairs = Lines<NX, LINES, THREADS, 0>;

// Transforms the sources, and either `adds` them to the spectrum or replaces it.
extern "C" __global__ void __launch_bounds__(THREADS, POTENTIAL_BATCH.blocks)
    sources_x(In<double> table, In<double> vectors, int sources, int adds, In<real> roots,
              Out<real> scratch) {
  RowPairs& lines = shared_memory<RowPairs, POTENTIAL_BATCH.shared_bytes>();
  const Boundary boundary{table};
  const int first_row = blockIdx.x % TILES * 2 * LINES, end_row = min(first_row + 2 * LINES, NY),
            k = OWN.first + blockIdx.x / TILES;
  const Index first = boundary.before_row(first_row, k), end = boundary.before_row(end_row, k);
  if (first == end) {
    if (adds || k >= SOURCE_LEVELS) return;
    share_out<FAST_MODES * 2 * LINES, THREADS>([&](unsigned task, int) {
      const int j = first_row + task % (2 * LINES);
      if (j < NY) spectrum(scratch, k - OWN.first, Index(task / (2 * LINES)) * NY + j) = {0, 0};
    });
    return;
  }
  share_out<LINES * NX, THREADS>(
      [&](unsigned task, int) { lines.at(task / NX, task % NX) = {0, 0}; });
  barrier();
  for (Index n = first + threadIdx.x; n < end; n += THREADS) {
    const Index place = boundary.place_of_nth(n);
    const Cell cell = boundary.cell(place);
    complex& pair = lines.at((cell.j - first_row) / 2, transform_order<X>(cell.i));
    (cell.j % 2 ? pair.y : pair.x) = as_side(vectors[in_vector(sources, place)]);
  }
  transform_rows(lines, roots, scratch, first_row, k,
                 [&](complex mode, complex& place) { place = adds ? place + mode : mode; });
}

// On one rank, leaves phi on the rows that hold a boundary cell or a neighbour of one.
extern "C" __global__ void __launch_bounds__(THREADS, POTENTIAL_BATCH.blocks)
    boundary_potential_x(In<double> table, In<real> roots, Out<real> scratch) {
  const int first_row = blockIdx.x % TILES * 2 * LINES, end_row = min(first_row + 2 * LINES, NY),
            k = blockIdx.x / TILES;
  const auto count = [&](int first, int end, int k) {
    return Boundary{table}.before_row(end, k) - Boundary{table}.before_row(first, k);
  };
  const int south = previous<Y>(first_row), north = end_row % NY;
  Index near = count(south, south + 1, k) + count(north, north + 1, k);
  for (int up = -1; up <= 1; ++up) near += count(first_row, end_row, level_near(k, up, NZ - 1));
  if (near > 0)
    leave_potential(shared_memory<RowPairs, POTENTIAL_BATCH.shared_bytes>(), roots, scratch,
                    first_row, k);
}
