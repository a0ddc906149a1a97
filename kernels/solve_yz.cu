// The fused solve along y and z, on one rank. divergence_x.cu comes before it.

extern "C" __global__ void __launch_bounds__(THREADS, YZ_BATCH.blocks)
    solve_columns_y(In<real> level_table, In<real> roots, int is_for_sources, Out<real> scratch) {
  const auto nothing = [](Column&, int) {};
  sweep_batches<Sweeps::Both>({level_table}, roots, scratch, is_for_sources, nothing, nothing);
}
