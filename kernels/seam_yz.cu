// The flux through the seam, in the fused solve. Its spectrum has yet to be transformed along y, so
// a block transforms its levels as it sums them, and then transforms the flux back.

extern "C" __global__ void __launch_bounds__(THREADS, YZ_BATCH.blocks)
    seam_flux_y(In<real> roots, Out<real> scratch, Out<double> fluxes) {
  auto& buffers = shared_memory<LevelBatch[2], YZ_BATCH.shared_bytes>();
  start_fetching(scratch, 0, buffers[0]);
  SeamFlux parts[MODES_A_THREAD][2];
  share_out<NY, THREADS>([&](unsigned place, int nth) {
    for (int part = 0; part < 2; ++part)
      parts[nth][part] = SeamFlux(Pivots(blockIdx.x, mode_at<NY>(place), part % PARTS));
  });

#pragma unroll 1
  for (int batch = 0; batch < BATCHES; ++batch) {
    LevelBatch& lines = buffers[batch % 2];
    await_copies();
    if (batch + 1 < BATCHES) start_fetching(scratch, batch + 1, buffers[(batch + 1) % 2]);
    lines.forward(roots);
    mix_modes(lines, roots, true);
    share_out<NY, THREADS>([&](unsigned place, int nth) {
      for_each<0, LEVELS>([&](auto n) {
        const int k = OWN.first + batch * LEVELS + n.value;
        if (OWN.count() % LEVELS != 0 && k >= OWN.end) return;
        const complex side = lines.at(n.value, place);
        parts[nth][0].add(k, side.x), parts[nth][1].add(k, side.y);
      });
    });
  }

  // The two transforms multiply by NY.
  LevelBatch& lines = buffers[(BATCHES - 1) % 2];
  share_out<NY, THREADS>([&](unsigned place, int nth) {
    lines.at(0, place) = {real(parts[nth][0].total() / NY), real(parts[nth][1].total() / NY)};
  });
  barrier();
  mix_modes(lines, roots, false);
  lines.inverse(roots);
  share_out<NY, THREADS>([&](int j, int) {
    const Index column = 2 * (Index(blockIdx.x) * NY + j);
    const complex flux = lines.at(0, transform_order<Y>(j));
    fluxes[column] = flux.x, fluxes[column + 1] = flux.y;
  });
}
