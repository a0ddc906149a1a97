// The flux through the seam of a periodic z, for one column of the spectrum.
// src/dynamics/columns.rs gives the method, and src/cpu/seam.rs is the Rust twin.

struct SeamFlux {
  double ratio, power, rising = 0, falling = 0, mean = 0;

  SeamFlux() = default;
  explicit SeamFlux(Pivots pivots) {
    const double half = 0.5 * pivots.horizontal * DZ * DZ;
    ratio = 1 / (1 + half + sqrt(half * (2 + half)));
    power = pow(ratio, double(OWN.first));
  }

  // Takes the right-hand side of each of the slab's levels, from the bottom up.
  void add(int k, double side) {
    rising += power * side, power *= ratio;
    falling = falling * ratio + side;
    mean += (NZ - 1.0 - 2.0 * k) * side;
  }

  // This slab's part of the flux.
  double total() const {
    if (ratio == 1) return mean / (2.0 * NZ);
    return ratio * (falling * pow(ratio, double(NZ - OWN.end)) - rising) /
           ((1 + ratio) * expm1(NZ * log(ratio)));
  }
};

// `fluxes` is laid out like a level of the spectrum.
extern "C" __global__ void add_seam_flux(In<double> fluxes, Out<real> scratch) {
  const Index column = thread_number();
  if (column >= COLUMNS) return;
  if (OWN.first == 0) scratch[in_spectrum(0, column)] -= fluxes[column];
  if (OWN.end == NZ) scratch[in_spectrum(NZ - 1, column)] += fluxes[column];
}
