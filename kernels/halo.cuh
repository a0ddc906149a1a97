// Halos: periodic, or mirrored in a wall. src/cpu/halo.rs is the Rust twin.

constexpr int PADDED_ROW = CELLS<ALONG> + 2 * HALO;
// Memory must read a sector before it can write a part of it. So the ends of a row are filled to
// whole sectors, if its padding has the room.
constexpr int SECTOR = SECTOR_BYTES / sizeof(real), IN_SECTORS = pieces(HALO, SECTOR) * SECTOR;
constexpr int END_HALO =
    CELLS<ALONG> % SECTOR == 0 && CELLS<ALONG> + 2 * IN_SECTORS <= ROW_STRIDE ? IN_SECTORS : HALO;
// A level's halo is the rows on either side of it, then the ends of its own rows.
constexpr Index ROW_HALO_POINTS = Index(2 * HALO) * PADDED_ROW;
constexpr Index HALO_POINTS = ROW_HALO_POINTS + Index(2 * END_HALO) * CELLS<ACROSS>;

// The nth of the indices that lie within `width` of 0 .. length - 1, on either side.
inline int outside(int n, int width, int length) {
  return n < width ? n - width : length + n - width;
}

// One thread for each halo point of each level, and of the top lid. The state has its neighbours'
// levels by now, but an auxiliary array is yet to be sent.
template <int FIRST, int COUNT, bool HAS_VELOCITY>
void fill_halos_of(Out<real> arrays) {
  const Index thread = thread_number();
  constexpr Extent FILLED = HAS_VELOCITY ? HELD : OWN;
  if (thread >= HALO_POINTS * (FILLED.count() + (FILLED.end == NZ))) return;
  const int k = FILLED.first + thread / HALO_POINTS, point = thread % HALO_POINTS,
            end = point - ROW_HALO_POINTS;
  const Cell origin{0, 0, k};
  const Cell to = end < 0 ? origin.moved(point % PADDED_ROW - HALO,
                                         outside(point / PADDED_ROW, HALO, CELLS<ACROSS>))
                          : origin.moved(outside(end % (2 * END_HALO), END_HALO, CELLS<ALONG>),
                                         end / (2 * END_HALO));
#pragma unroll 4
  for (int n = FIRST; n < FIRST + COUNT; ++n) {
    if (k == NZ && !(HAS_VELOCITY && n == W)) continue;
    int sign = 1;
    const int i = image<X>(to.i, HAS_VELOCITY && n == U, sign);
    const int j = image<Y>(to.j, HAS_VELOCITY && n == V, sign);
    const real value = around({i, j, k}, arrays, n)[0];
    // Subtracting from zero leaves a wall's zero without a sign.
    around(to, arrays, n)[0] = sign > 0 ? value : 0 - value;
  }
}
