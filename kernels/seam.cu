// The flux through the seam, from cuFFT's spectrum.

extern "C" __global__ void seam_flux(In<real> scratch, Out<double> fluxes) {
  const Index column = thread_number();
  if (column >= COLUMNS) return;
  SeamFlux flux{Pivots(pivot_of(column))};
#pragma unroll 8
  for (int k = OWN.first; k < OWN.end; ++k) flux.add(k, scratch[in_spectrum(k, column)]);
  fluxes[column] = flux.total();
}
