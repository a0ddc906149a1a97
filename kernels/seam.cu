// The flux through the seam of a periodic z. src/dynamics/columns.rs gives the method, and
// src/cpu/seam.rs is the Rust twin.

// This slab's part of it.
extern "C" __global__ void seam_flux(In<real> scratch, Out<double> fluxes) {
  const Index column = thread_number();
  if (column >= COLUMNS) return;
  const double half = 0.5 * Pivots(pivot_of(column)).horizontal * DZ * DZ;
  const double ratio = 1 / (1 + half + sqrt(half * (2 + half)));
  double power = pow(ratio, double(OWN.first)), rising = 0, falling = 0, mean = 0;
#pragma unroll 8
  for (int k = OWN.first; k < OWN.end; ++k) {
    const double side = scratch[in_spectrum(k, column)];
    rising += power * side, power *= ratio;
    falling = falling * ratio + side;
    mean += (NZ - 1.0 - 2.0 * k) * side;
  }
  falling *= pow(ratio, double(NZ - OWN.end));
  fluxes[column] = ratio == 1 ? mean / (2.0 * NZ)
                              : ratio * (falling - rising) / ((1 + ratio) * expm1(NZ * log(ratio)));
}

extern "C" __global__ void add_seam_flux(In<double> fluxes, Out<real> scratch) {
  const Index column = thread_number();
  if (column >= COLUMNS) return;
  if (OWN.first == 0) scratch[in_spectrum(0, column)] -= fluxes[column];
  if (OWN.end == NZ) scratch[in_spectrum(NZ - 1, column)] += fluxes[column];
}
