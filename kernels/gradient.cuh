// The gradient that the projection of the stage before has left for the tendency kernel to
// subtract.
//
// That spares the velocity a read and a write. Each tile corrects its own copy, halos included.

struct PendingGradient {
  bool is_pending;
  In<real> scratch;
  Levels levels;

  // u = u* - grad(phi), for a field at any cell that a stencil reaches.
  template <int FIELD>
  __forceinline__ real corrected(real value, Cell cell) const {
    if (FIELD > W || !is_pending) return value;
    const Cell low{cell.i - (FIELD == U), cell.j - (FIELD == V), cell.k - (FIELD == W)};
    return subtract<FIELD>(value, scratch[place(cell)], scratch[place(low)], cell.k);
  }

  // Corrects each component at COUNT cells of a row, from an even one on.
  template <int COUNT>
  __forceinline__ void correct(real (&velocity)[3][COUNT], Cell first) const {
    real own[COUNT], beside[COUNT], below[COUNT];
    read(own, first), read(beside, first.moved(0, -1)),
        read(below, {first.i, first.j, first.k - 1});
    const real before = scratch[place(first.moved(-1, 0))];
#pragma unroll
    for (int n = 0; n < COUNT; ++n) {
      velocity[ALONG][n] =
          subtract<ALONG>(velocity[ALONG][n], own[n], n > 0 ? own[n - 1] : before, first.k);
      velocity[ACROSS][n] = subtract<ACROSS>(velocity[ACROSS][n], own[n], beside[n], first.k);
      velocity[W][n] = subtract<W>(velocity[W][n], own[n], below[n], first.k);
    }
  }

  void prefetch(Cell cell) const { scratch.prefetch(place(cell)); }

 private:
  // phi has halos only toward other ranks. Mirrored in a wall, it has no gradient there.
  static Index place(Cell cell) {
    int sign = 1;
    const int held = max(OWN.first - HALO_LEVELS - 1, min(cell.k, OWN.end + HALO_LEVELS - 1));
    return in_scratch(image<X>(cell.i, false, sign), image<Y>(cell.j, false, sign),
                      IS_SPLIT ? level_near(held, 0, NZ - 1) : level_within(cell.k, NZ - 1));
  }

  template <int COUNT>
  __forceinline__ void read(real (&values)[COUNT], Cell first) const {
#pragma unroll
    for (int n = 0; n < COUNT; n += 2) {
      const Index own = place(first.moved(n, 0));
      const complex pair = !HAS_WALLS<ALONG> && CELLS<ALONG> % 2 == 0
                               ? scratch.pair(own >> 1)
                               : complex{scratch[own], scratch[place(first.moved(n + 1, 0))]};
      values[n] = pair.x, values[n + 1] = pair.y;
    }
  }

  // Tiles that share a face must round alike, or their fluxes through it would differ.
  template <int AXIS>
  __forceinline__ real subtract(real value, real own, real low, int k) const {
    return fma(low - own, AXIS == Z ? levels.per_gap(k) : PER_SPACING<AXIS>, value);
  }
};
