// Transforms phi back along x, and subtracts its gradient from the velocity.

constexpr int LINES = GRADIENT_BATCH.lines / 2, THREADS = GRADIENT_BATCH.threads;
using RowPairs = Lines<NX, LINES, THREADS, 0>;

// A block has one row more than it corrects, to the south.
constexpr int CORRECTED_ROWS = 2 * LINES - 1, ROW_TILES = pieces(NY, CORRECTED_ROWS);

// phi at one x, on each of the block's rows.
struct Potentials {
  real rows[2 * LINES];

  __forceinline__ void read(RowPairs& lines, int i) {
    for_each<0, LINES>([&](auto line) {
      const complex pair = lines.at(line.value, transform_order<X>(i));
      rows[2 * line.value] = pair.x, rows[2 * line.value + 1] = pair.y;
    });
  }
};

// u = u* - grad(phi). A block marches up some levels, so that it still has phi on the one below.
extern "C" __global__ void __launch_bounds__(THREADS, GRADIENT_BATCH.blocks)
    subtract_gradient_x(In<real> level_table, In<real> roots, In<real> auxiliary, Out<real> scratch,
                        Out<real> state) {
  RowPairs& lines = shared_memory<RowPairs, GRADIENT_BATCH.shared_bytes>();
  const int first_row = blockIdx.x % ROW_TILES * CORRECTED_ROWS,
            first = blockIdx.x / ROW_TILES * GRADIENT_LEVELS;
  Potentials below[pieces(NX, THREADS)] = {};
#pragma unroll 1
  for (int k = max(first - 1, 0); k < min(first + GRADIENT_LEVELS, NZ); ++k) {
    transform_back(lines, roots, scratch, first_row - 1, k);
    const real per_dz = Levels{level_table}.coupling(k);
    share_out<NX, THREADS>([&](int i, int nth) {
      const auto for_each_row = [&](auto visit) {
        for_each<0, CORRECTED_ROWS>([&](auto row) {
          if (k >= first && first_row + row.value < NY)
            visit(row.value, Cell{i, first_row + row.value, k});
        });
      };
      real velocity[CORRECTED_ROWS][3];
      MaskCode codes[CORRECTED_ROWS];
      for_each_row([&](int row, Cell cell) {
        for (int axis = X; axis <= Z; ++axis) velocity[row][axis] = around(cell, state, axis)[0];
        codes[row] = code_of(auxiliary, cell);
      });
      Potentials here, west;
      here.read(lines, i), west.read(lines, previous<X>(i));
      for_each_row([&](int row, Cell cell) {
        const real phi = here.rows[row + 1];
        // On a wall the row to the south is this one, but for the round-off of another line.
        const real south = WALLS_IN_Y && cell.j == 0 ? phi : here.rows[row];
        const real gradient[] = {(phi - west.rows[row + 1]) * PER_DX, (phi - south) * PER_DY,
                                 (phi - below[nth].rows[row + 1]) * per_dz};
        for (int axis = X; axis <= Z; ++axis)
          around(cell, state, axis)[0] =
              codes[row].is_open(axis) ? velocity[row][axis] - gradient[axis] : 0;
      });
      below[nth] = here;
    });
  }
}
