// A counting sort of a set of particles, after which neighbours in memory read neighbouring cells.
//
// The order within a bin, and of the bins, varies from run to run. No result depends on it.

// A bin is a run of BIN_CELLS cells. `bins` has the count of each of the BINS, then the next free
// place of each, and then the places that have been handed out.
struct Bins {
  Out<float> bins;

  unsigned& count(Index bin) const { return reinterpret_cast<unsigned&>(bins[bin]); }
  unsigned& next_place(Index bin) const { return count(BINS + bin); }
  unsigned& taken() const { return count(2 * BINS); }

  static Index of(In<double> z_faces, In<double> values, Index particle) {
    return Particle({}, z_faces, values, particle).cell().dense() / BIN_CELLS;
  }
};

inline void move_particle(In<double> values, Index from, Out<double> moved, Index to) {
  for_each<0, VARIABLES + 1>(
      [&](auto n) { moved[n.value * COUNT + to] = values[n.value * COUNT + from]; });
}

extern "C" __global__ void count_particles(In<double> z_faces, In<double> values, Out<float> bins) {
  if (thread_number() == 0) Bins{bins}.taken() = 0;
  if (thread_number() < COUNT)
    atomicAdd(&Bins{bins}.count(Bins::of(z_faces, values, thread_number())), 1u);
}

// Blocks start roughly in order, so the bins are too.
extern "C" __global__ void place_bins(Out<float> table) {
  const Bins bins{table};
  const Index bin = thread_number();
  if (bin >= BINS) return;
  bins.next_place(bin) = atomicAdd(&bins.taken(), bins.count(bin));
  bins.count(bin) = 0;
}

extern "C" __global__ void sort_particles(In<double> z_faces, In<double> values, Out<float> bins,
                                          Out<double> sorted) {
  const Index own = thread_number();
  if (own >= COUNT) return;
  move_particle(values, own, sorted,
                atomicAdd(&Bins{bins}.next_place(Bins::of(z_faces, values, own)), 1u));
}

extern "C" __global__ void unsort_particles(In<double> values, Out<double> unsorted) {
  const Index own = thread_number();
  if (own < COUNT) move_particle(values, own, unsorted, values[NUMBERS + own]);
}
