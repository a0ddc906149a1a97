// Adds what particles give off to their cells, with the same bits every time.
//
// Floating-point sums depend on their order, and integer ones do not. So each amount is scaled by
// the largest, and split into two integers that together have more digits than a double. The last
// particle in a cell owns it and holds its sums, so no sweep over the grid is needed.
//
// A set has so many generated `DEPOSITS`, into the tracers `RECEIVERS`. `BITS` leaves each integer
// room for a sum over every particle.

using Bits = unsigned long long;

inline Cell cell_at(Index dense) {
  return {int(dense % NX), int(dense / NX % NY), int(dense / NX / NY)};
}

struct Ledger {
  // Every amount, both sums of each, each particle's cell, and the largest amounts of each stage.
  Out<double> books;
  // For each cell of the slab, 1 more than its owner's slot, or 0.
  Out<float> owners;

  Index slots() const {
    return IS_SPLIT ? (books.array.length - 3 * DEPOSITS) / (3 * DEPOSITS + 1) : COUNT;
  }
  double& amount(int deposit, Index particle) const { return books[deposit * slots() + particle]; }
  Bits& sum(int deposit, int part, Index particle) const {
    return reinterpret_cast<Bits&>(books[(DEPOSITS + 2 * deposit + part) * slots() + particle]);
  }
  // Negative for a particle that is nowhere.
  Index& cell(Index particle) const {
    return reinterpret_cast<Index&>(books[3 * DEPOSITS * slots() + particle]);
  }
  // The bits of magnitudes are in the same order as their values.
  Bits& largest(int deposit, int stage) const {
    return reinterpret_cast<Bits&>(
        books[(3 * DEPOSITS + 1) * slots() + stage * DEPOSITS + deposit]);
  }
  unsigned& owner(Index cell) const {
    return reinterpret_cast<unsigned&>(owners[cell - Cell{0, 0, OWN.first}.dense()]);
  }

  // The power of two that brings the largest amount just under 2^BITS.
  int shift(int deposit, int stage) const {
    return BITS + 1022 - int(largest(deposit, stage) >> 52);
  }

  void enter(Index particle, Index at, const double* amounts, int stage) const {
    cell(particle) = at;
    if (at >= 0) atomicMax(&owner(at), unsigned(particle) + 1);
#pragma unroll
    for (int deposit = 0; deposit < DEPOSITS; ++deposit) {
      amount(deposit, particle) = amounts[deposit];
      const bool counts = at >= 0 && isfinite(amounts[deposit]);
      const Bits magnitude = counts ? __double_as_longlong(fabs(amounts[deposit])) : 0;
      // Few particles set a record, and a stale look at it only costs an atomic.
      Bits& record = largest(deposit, stage);
      if (magnitude > __ldcg(&record)) atomicMax(&record, magnitude);
    }
  }

  void add_up(Index particle, int stage, Out<real> rates) const {
    if (particle == 0) {
      for (int deposit = 0; deposit < DEPOSITS; ++deposit) largest(deposit, (stage + 1) % 3) = 0;
    }
    if (cell(particle) < 0) return;
    const Index holder = owner(cell(particle)) - 1;
    for_each<0, DEPOSITS>([&](auto n) {
      constexpr int DEPOSIT = n.value, RECEIVER = RECEIVERS[DEPOSIT];
      const double scaled = ldexp(amount(DEPOSIT, particle), shift(DEPOSIT, stage));
      // No integer holds it, so it goes straight to its cell, for the health check to find.
      if (!isfinite(scaled)) {
        around(cell_at(cell(particle)), rates, RECEIVER)[0] = scaled;
        return;
      }
      const double whole = rint(scaled);
      atomicAdd(&sum(DEPOSIT, 0, holder), Bits(llrint(whole)));
      atomicAdd(&sum(DEPOSIT, 1, holder), Bits(llrint(ldexp(scaled - whole, BITS))));
    });
  }

  // Leaves the sums and the owners at 0. The other particles of a cell are no owner, whether they
  // look before that or after.
  void pay_out(Index particle, int stage, In<double> z_faces, Out<real> rates) const {
    const Index at = cell(particle);
    if (at < 0 || owner(at) != particle + 1) return;
    owner(at) = 0;
    const Cell own = cell_at(at);
    constexpr double AREA =
        (HIGH_EDGES[X] - LOW_EDGES[X]) / NX * (HIGH_EDGES[Y] - LOW_EDGES[Y]) / NY;
    const double volume = AREA * (z_faces[own.k + 1] - z_faces[own.k]);
    for_each<0, DEPOSITS>([&](auto n) {
      constexpr int DEPOSIT = n.value, RECEIVER = RECEIVERS[DEPOSIT];
      Bits &whole = sum(DEPOSIT, 0, particle), &rest = sum(DEPOSIT, 1, particle);
      const double scaled = double(Index(whole)) + ldexp(double(Index(rest)), -BITS);
      around(own, rates, RECEIVER)[0] += real(ldexp(scaled, -shift(DEPOSIT, stage)) / volume);
      whole = rest = 0;
    });
  }
};

#define DEPOSIT_KERNELS(NAME)                                                                     \
  extern "C" __global__ void NAME##_add_up(int stage, Out<double> books, Out<float> owners,       \
                                           Out<real> rates) {                                     \
    const Ledger ledger{books, owners};                                                           \
    if (thread_number() < ledger.slots()) ledger.add_up(thread_number(), stage, rates);           \
  }                                                                                               \
  extern "C" __global__ void NAME##_deposit(int stage, Out<double> books, Out<float> owners,      \
                                            In<double> z_faces, Out<real> rates) {                \
    const Ledger ledger{books, owners};                                                           \
    if (thread_number() < ledger.slots()) ledger.pay_out(thread_number(), stage, z_faces, rates); \
  }
