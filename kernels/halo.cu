// Periodic halos. src/cpu/halo.rs is the Rust twin.

constexpr int PADDED_NX = NX + 2 * HALO;
// A level's halo is the rows to its south and north, then the ends of its own rows.
constexpr Index ROW_HALO_POINTS = Index(2 * HALO) * PADDED_NX;
constexpr Index HALO_POINTS = ROW_HALO_POINTS + Index(2 * HALO) * NY;

// The nth of the 2 HALO indices that lie outside 0 .. length - 1.
inline int outside(int n, int length) { return n < HALO ? n - HALO : length + n - HALO; }

inline int wrapped(int index, int length) { return (index + HALO * length) % length; }

// One thread for each halo point of each level, and of the top lid.
extern "C" __global__ void fill_halos(Out<real> state) {
  const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread >= HALO_POINTS * (NZ + 1)) return;
  const int k = thread / HALO_POINTS, point = thread % HALO_POINTS, end = point - ROW_HALO_POINTS;
  const Cell to = end < 0 ? Cell{point % PADDED_NX - HALO, outside(point / PADDED_NX, NY), k}
                          : Cell{outside(end % (2 * HALO), NX), end / (2 * HALO), k};
  const Cell from{wrapped(to.i, NX), wrapped(to.j, NY), k};
#pragma unroll 4
  for (int n = 0; n < FIELDS; ++n) {
    if (k < NZ || n == W) around(to, state, n)[0] = around(from, state, n)[0];
  }
}
