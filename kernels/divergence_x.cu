// The divergence, and its transform along x. solve_yz.cu and gradient_x.cu complete the projection.

constexpr int LINES = DIVERGENCE_BATCH.lines / 2, THREADS = DIVERGENCE_BATCH.threads;
using RowPairs = Lines<NX, LINES, THREADS, 0>;

extern "C" __global__ void __launch_bounds__(THREADS, DIVERGENCE_BATCH.blocks)
    divergence_x(In<real> state, In<real> level_table, In<real> roots, Out<real> scratch) {
  RowPairs& lines = shared_memory<RowPairs, DIVERGENCE_BATCH.shared_bytes>();
  constexpr int TILES = pieces(NY, 2 * LINES);
  const int first_row = blockIdx.x % TILES * 2 * LINES, k = OWN.first + blockIdx.x / TILES;
  share_out<NX, THREADS>([&](int i, int) {
    for_each<0, LINES>([&](auto line) {
      const auto side = [&](int row) {
        const int j = first_row + 2 * line.value + row;
        return right_hand_side(state, {level_table}, {i, NY % (2 * LINES) ? min(j, NY - 1) : j, k});
      };
      lines.at(line.value, transform_order<X>(i)) = {side(0), side(1)};
    });
  });
  transform_rows(lines, roots, scratch, first_row, k,
                 [](complex mode, complex& place) { place = mode; });
}
