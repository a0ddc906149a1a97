// Transforms phi back along x, and leaves it where cuFFT would: for the next tendency kernel, or
// for the pressure in output.

constexpr int LINES = POTENTIAL_BATCH.lines / 2, THREADS = POTENTIAL_BATCH.threads;

extern "C" __global__ void __launch_bounds__(THREADS, POTENTIAL_BATCH.blocks)
    potential_x(In<real> roots, Out<real> scratch) {
  auto& lines = shared_memory<Lines<NX, LINES, THREADS, 0>, POTENTIAL_BATCH.shared_bytes>();
  constexpr int TILES = pieces(NY, 2 * LINES);
  const int first_row = blockIdx.x % TILES * 2 * LINES, k = OWN.first + blockIdx.x / TILES;
  leave_potential(lines, roots, scratch, first_row, k);
}
