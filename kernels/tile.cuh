// What a block of the tendency kernel holds of the fields as it marches up a tile of columns.
//
// Shared memory has the present level and a few around it, with their halos. Each thread's
// registers have the levels below, in its own columns. Anything else is read from global memory.
// A tile's east side is at the end of its rows, whichever axis those run along.

// The shared memory of a block that steps the fields FIRST to FIRST + COUNT - 1.
template <int FIRST_FIELD, int FIELD_COUNT>
struct TileMemory {
  static constexpr int FIRST = FIRST_FIELD, COUNT = FIELD_COUNT;
  static constexpr bool HAS_ONLY_TRACERS = FIRST > W;
  Ring<FIRST, COUNT, REACH, LEVELS_AHEAD, LEVELS_BEHIND> fields;
  // Tracers need the velocity on their own faces alone.
  Optional<HAS_ONLY_TRACERS, Ring<U, 3, 1, 0, 0>> velocity;
  // phi, from the level below the velocity's highest. Read from global memory, it would stall a
  // block.
  Optional<DEFERS_GRADIENT, Ring<0, 1, (HAS_ONLY_TRACERS ? 1 : REACH) + 1, POTENTIAL_AHEAD, 0>>
      potential;
  // The fluxes through the north side of each warp's rows, and through the tile's east side. There
  // are two copies, so that no barrier need lie between reading one level's and writing the next's.
  real north[2][COUNT][WARPS][COLUMNS], east[2][COUNT][ROWS];
  // The velocity through those sides on the two levels below, which carries w through them.
  real north_below[COLUMNS][2], east_below[ROWS][2];

  __forceinline__ void fetch(In<real> state, PendingGradient gradient, Cell corner, int k,
                             bool all) {
    if constexpr (DEFERS_GRADIENT) {
      const int highest = k + (HAS_ONLY_TRACERS ? 0 : LEVELS_AHEAD);
      if (gradient.is_pending)
        potential.for_own_runs(corner, highest, all, [&](Cell cell, int column, int row) {
          gradient.fetch(potential.run(0, column, row, cell.k), cell);
        });
    }
    fields.fetch(state, corner, k, all);
    if constexpr (HAS_ONLY_TRACERS) velocity.fetch(state, corner, k, all);
  }

  // A barrier, after which the block has what was fetched for level k.
  __forceinline__ void await(PendingGradient gradient, Cell corner, int k, bool all) {
    await_own_copies();
    if constexpr (DEFERS_GRADIENT) {
      if (gradient.is_pending) correct(with_velocity(), gradient, corner, k, all);
    }
    barrier();
  }

 private:
  auto& with_velocity() {
    if constexpr (HAS_ONLY_TRACERS) {
      return velocity;
    } else {
      return fields;
    }
  }

  // Subtracts the gradient from what this thread has fetched of the velocity. The first levels of a
  // march are more than the ring of phi holds.
  template <typename Ring>
  __forceinline__ void correct(Ring& ring, PendingGradient gradient, Cell corner, int k, bool all) {
    // Each thread reads what others have fetched of phi.
    if (POTENTIAL_AHEAD == 0 && !all) barrier();
    ring.for_own_runs(corner, k, all, [&](Cell cell, int column, int row) {
      Run runs[3];
      for_each<U, 3>([&](auto n) { runs[n.value] = ring.run(n.value, column, row, cell.k); });
      if (all) {
        gradient.correct(runs, cell.k, gradient.potential_around(cell));
      } else {
        gradient.correct(
            runs, cell.k,
            {potential.run(0, column, row, cell.k), potential.run(0, column, row - 1, cell.k),
             potential.run(0, column, row, cell.k + potential.SLOTS - 1),
             potential.at(0, column - 1, row, cell.k)});
      }
      for_each<U, 3>([&](auto n) { ring.run(n.value, column, row, cell.k) = runs[n.value]; });
    });
  }
};

// The values around a midpoint, which lies between q(-1) and q(0).
template <int WIDTH>
struct Taps {
  real values[2 * WIDTH];
  __forceinline__ real operator()(int m) const { return values[WIDTH + m]; }
};

// The fields around one cell, for the fluxes and for formulas. A cell ON_SIDE lies just past the
// tile's east or north side, and no thread has its column. `below` has DEPTH levels under the cell,
// of each of the KEPT fields from FIRST_KEPT on.
template <typename Memory, bool NEAR_SIDE, bool ON_SIDE, int FIRST_KEPT, int KEPT, int DEPTH>
struct Neighbours : Inputs<> {
  const Memory& memory;
  PendingGradient gradient;
  // Past the grid's edge, `cell` is the first halo point, whose low flux the last cell needs.
  Cell cell;
  int column, row;
  const real (*below)[DEPTH];

  // A field so many cells away. Past a lid, it takes the nearest level.
  template <int FIELD, int EAST = 0, int NORTH = 0, int UP = 0>
  __forceinline__ real at() const {
    constexpr bool IS_KEPT =
        FIELD >= FIRST_KEPT && FIELD < FIRST_KEPT + KEPT && EAST == 0 && NORTH == 0;
    constexpr int COLUMN = ALONG == X ? EAST : NORTH, ROW = ALONG == X ? NORTH : EAST;
    // A cell on a side is one further out than any of the tile's.
    constexpr int FAR_COLUMN = COLUMN + (ON_SIDE && COLUMN > 0),
                  FAR_ROW = ROW + (ON_SIDE && ROW > 0);
    if constexpr (decltype(memory.fields)::holds(FIELD, FAR_COLUMN, FAR_ROW, UP)) {
      return memory.fields.at(FIELD, column + COLUMN, row + ROW, cell.k + UP);
    } else if constexpr (IS_KEPT && UP < 0 && UP >= -DEPTH) {
      return below[FIELD - FIRST_KEPT][-1 - UP];
    } else if constexpr (decltype(memory.velocity)::holds(FIELD, FAR_COLUMN, FAR_ROW, UP)) {
      return memory.velocity.at(FIELD, column + COLUMN, row + ROW, cell.k);
    } else {
      return from_global_memory<FIELD>(EAST, NORTH, UP);
    }
  }

  template <int FIELD>
  __forceinline__ real from_global_memory(int east, int north, int up) const {
    const Cell other{cell.i + east, cell.j + north, held_level(FIELD, cell.k + up)};
    return gradient.corrected<FIELD>(around(other, state, FIELD)[0], other);
  }

  // So many values of a field on each side of the cell's low midpoint along AXIS.
  template <int FIELD, int AXIS, int WIDTH>
  __forceinline__ Taps<WIDTH> along() const {
    Taps<WIDTH> taps;
    for_each<-WIDTH, 2 * WIDTH>([&](auto m) {
      constexpr int M = m.value;
      taps.values[WIDTH + M] = at<FIELD, AXIS == X ? M : 0, AXIS == Y ? M : 0, AXIS == Z ? M : 0>();
    });
    return taps;
  }

  // These two take the place of those of `Inputs` in formulas. Far from the solid, its masks fold
  // away.
  __forceinline__ real mask_at(Cell other) const {
    return NEAR_SIDE ? Inputs<>::mask_at(other) : 1;
  }

  template <int FIELD, int EAST, int NORTH, int UP>
  __forceinline__ real field_at(Cell, int) const {
    return at<FIELD, EAST, NORTH, UP>();
  }
};
