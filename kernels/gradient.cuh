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

  // phi along a run, along those beside it and below it, and in the cell before it.
  struct Potential {
    Run own, beside, below;
    real before;
  };

  __forceinline__ Potential potential_around(Cell first) const {
    return {read(first), read(first.moved(0, -1)), read({first.i, first.j, first.k - 1}),
            scratch[place(first.moved(-1, 0))]};
  }

  // Corrects each component along a run on level k.
  __forceinline__ void correct(Run (&velocity)[3], int k, const Potential& phi) const {
#pragma unroll
    for (int n = 0; n < PER_COPY; ++n) {
      const auto at = [&](int axis) -> real& { return velocity[axis].values[n]; };
      const real own = phi.own.values[n], before = n > 0 ? phi.own.values[n - 1] : phi.before;
      at(ALONG) = subtract<ALONG>(at(ALONG), own, before, k);
      at(ACROSS) = subtract<ACROSS>(at(ACROSS), own, phi.beside.values[n], k);
      at(W) = subtract<W>(at(W), own, phi.below.values[n], k);
    }
  }

  // Starts to copy a run of phi to shared memory.
  __forceinline__ void fetch(Run& to, Cell first) const {
    constexpr bool IS_CONTIGUOUS = !HAS_WALLS<ALONG> && CELLS<ALONG> % PER_COPY == 0;
    constexpr int AT_ONCE = IS_CONTIGUOUS ? PER_COPY : 1;
#pragma unroll
    for (int n = 0; n < PER_COPY; n += AT_ONCE)
      start_copy<AT_ONCE * sizeof(real)>(&to.values[n], scratch.address(place(first.moved(n, 0))));
  }

 private:
  // phi has halos only toward other ranks. Mirrored in a wall, it has no gradient there.
  static Index place(Cell cell) {
    int sign = 1;
    const int held = max(OWN.first - HALO_LEVELS - 1, min(cell.k, OWN.end + HALO_LEVELS - 1));
    return in_scratch(image<X>(cell.i, false, sign), image<Y>(cell.j, false, sign),
                      IS_SPLIT ? level_near(held, 0, NZ - 1) : level_within(cell.k, NZ - 1));
  }

  __forceinline__ Run read(Cell first) const {
    Run run;
#pragma unroll
    for (int n = 0; n < PER_COPY; ++n) run.values[n] = scratch[place(first.moved(n, 0))];
    return run;
  }

  // Tiles that share a face must round alike, or their fluxes through it would differ.
  template <int AXIS>
  __forceinline__ real subtract(real value, real own, real low, int k) const {
    return fma(low - own, AXIS == Z ? levels.per_gap(k) : PER_SPACING<AXIS>, value);
  }
};
