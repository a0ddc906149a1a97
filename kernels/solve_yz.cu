// The fused solve along y and z, on one rank. divergence_x.cu comes before it.
//
// For sources beside the solid alone, phi is needed only there, so it stops at SOURCE_LEVELS.

extern "C" __global__ void __launch_bounds__(THREADS, YZ_BATCH.blocks)
    solve_columns_y(In<real> level_table, In<real> roots, int is_for_sources, Out<real> scratch) {
  const bool stops_short = SOURCE_LEVELS < NZ && is_for_sources;
  const int top = (stops_short ? SOURCE_LEVELS / LEVELS : BATCHES) - 1;
  const auto nothing = [](Column&, int) {};
  sweep_batches<Sweeps::Both>({level_table}, roots, scratch, top, stops_short, nothing, nothing);
}
