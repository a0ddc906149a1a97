// What a block of the tendency kernel holds of the fields as it marches up a tile of columns.
//
// Shared memory has the present level and a few around it, with their halos. Each thread's
// registers have the levels below, in its own columns. Anything else is read from global memory.
// A tile's east side is at the end of its rows, whichever axis those run along.

// A row is one warp.
constexpr int COLUMNS = 32, ROWS = TENDENCY_ROWS;
constexpr int WARPS = ROWS / ROWS_A_THREAD, THREADS = COLUMNS * WARPS;

// The nearest level to k that this rank holds of a field. Only w has one on the top lid.
inline int held_level(int field, int k) {
  if (!WALLS_IN_Z) return max(OWN.first - HALO_LEVELS, min(k, OWN.end + HALO_LEVELS - 1));
  return max(HELD.first, min(k, HELD.end - !(field == W && HELD.end == NZ)));
}

// Levels k - BEHIND to k + LEAD of some fields, with BORDER cells around the tile, and room for one
// more level to arrive.
template <int FIRST, int COUNT, int BORDER, int LEAD, int BEHIND>
struct Ring {
  static constexpr int PER_COPY = 16 / sizeof(real), MARGIN = pieces(BORDER, PER_COPY) * PER_COPY;
  static constexpr int PITCH = COLUMNS + 2 * MARGIN, PLANE = PITCH * (ROWS + 2 * BORDER);
  static constexpr unsigned SLOTS = LEAD + BEHIND + 2;
  real values[SLOTS][COUNT][PLANE];

  // Whether it has a field so many cells from any cell of the tile.
  static constexpr bool holds(int field, int columns, int rows, int up) {
    return field >= FIRST && field < FIRST + COUNT && up >= -BEHIND && up <= LEAD &&
           columns >= -BORDER && columns <= BORDER && rows >= -BORDER && rows <= BORDER;
  }

  real at(int field, int column, int row, int k) const {
    return values[(k + BEHIND) % SLOTS][field - FIRST][(row + BORDER) * PITCH + column + MARGIN];
  }

  // Starts to copy the levels that level k is the first to need: all of them, or only the highest.
  __forceinline__ void fetch(In<real> state, Cell corner, int k, bool all) {
    for_own_copies(corner, k, all, [&](Cell cell, real(&level)[COUNT][PLANE], int place) {
      for_each<FIRST, COUNT>([&](auto field) {
        const auto from =
            around({cell.i, cell.j, held_level(field.value, cell.k)}, state, field.value);
        start_copy<16>(&level[field.value - FIRST][place], from.address(0));
      });
    });
  }

  // Subtracts the gradient from what this thread has fetched of the velocity, once it has arrived.
  __forceinline__ void correct(PendingGradient gradient, Cell corner, int k, bool all) {
    if constexpr (FIRST == U) {
      struct alignas(16) Run {
        real values[PER_COPY];
      };
      for_own_copies(corner, k, all, [&](Cell cell, real(&level)[COUNT][PLANE], int place) {
        alignas(16) real velocity[3][PER_COPY];
        const auto run = [](real& first) -> Run& { return reinterpret_cast<Run&>(first); };
        for_each<U, 3>([&](auto n) { run(velocity[n.value][0]) = run(level[n.value][place]); });
        gradient.correct(velocity, cell);
        for_each<U, 3>([&](auto n) { run(level[n.value][place]) = run(velocity[n.value][0]); });
        gradient.prefetch({cell.i, cell.j, cell.k + 1});
      });
    }
  }

 private:
  // Visits the first cell of each of this thread's copies, with its place in shared memory.
  template <typename Visit>
  __forceinline__ void for_own_copies(Cell corner, int k, bool all, Visit visit) {
    for (corner.k = all ? k - BEHIND : k + LEAD; corner.k <= k + LEAD; ++corner.k) {
#pragma unroll
      for (int first = 0; first < PLANE; first += THREADS * PER_COPY) {
        const int place = first + hidden<THREADS>(threadIdx.y * COLUMNS + threadIdx.x) * PER_COPY;
        const Cell cell = corner.moved(place % PITCH - MARGIN, place / PITCH - BORDER);
        if (place < PLANE && cell.i < NX + HALO && cell.j < NY + HALO)
          visit(cell, values[(corner.k + BEHIND) % SLOTS], place);
      }
    }
  }
};

// A group of tracers needs the velocity on its own faces alone. The first group has it already.
template <bool IS_NEEDED>
struct VelocityRing : Ring<U, 3, 1, 0, 0> {};

template <>
struct VelocityRing<false> {
  static constexpr bool holds(int, int, int, int) { return false; }
  void fetch(In<real>, Cell, int, bool) {}
  void correct(PendingGradient, Cell, int, bool) {}
};

// The shared memory of a block that steps the fields FIRST to FIRST + COUNT - 1.
template <int FIRST_FIELD, int FIELD_COUNT>
struct TileMemory {
  static constexpr int FIRST = FIRST_FIELD, COUNT = FIELD_COUNT;
  Ring<FIRST, COUNT, REACH, LEVELS_AHEAD, LEVELS_BEHIND> fields;
  alignas(16) VelocityRing<(FIRST > W)> velocity;
  // The fluxes through the north side of each warp's rows, and through the tile's east side. There
  // are two copies, so that one barrier a level is enough.
  real north[2][COUNT][WARPS][COLUMNS], east[2][COUNT][ROWS];
  // The velocity through those sides on the two levels below, which carries w through them.
  real north_below[COLUMNS][2], east_below[ROWS][2];

  __forceinline__ void fetch(In<real> state, Cell corner, int k, bool all) {
    fields.fetch(state, corner, k, all);
    velocity.fetch(state, corner, k, all);
  }

  // A barrier, after which the block has what was fetched for level k.
  __forceinline__ void await(PendingGradient gradient, Cell corner, int k, bool all) {
    await_own_copies();
    if (gradient.is_pending) {
      fields.correct(gradient, corner, k, all);
      velocity.correct(gradient, corner, k, all);
    }
    barrier();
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
