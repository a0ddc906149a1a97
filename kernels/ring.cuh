// A few levels of a tile in shared memory, whose slots are reused as a block marches up.

// A row is one warp.
constexpr int COLUMNS = 32, ROWS = TENDENCY_ROWS;
constexpr int WARPS = ROWS / ROWS_A_THREAD, THREADS = COLUMNS * WARPS;

// The nearest level to k that this rank holds of a field. Only w has one on the top lid.
inline int held_level(int field, int k) {
  if (!WALLS_IN_Z) return max(OWN.first - HALO_LEVELS, min(k, OWN.end + HALO_LEVELS - 1));
  return max(HELD.first, min(k, HELD.end - !(field == W && HELD.end == NZ)));
}

// The values along a row that one copy moves.
constexpr int PER_COPY = 16 / sizeof(real);
struct alignas(16) Run {
  real values[PER_COPY];
};

// Levels k - BEHIND to k + LEAD of some fields, with BORDER cells around the tile, and room for one
// more level to arrive.
template <int FIRST, int COUNT, int BORDER, int LEAD, int BEHIND>
struct alignas(16) Ring {
  static constexpr int MARGIN = pieces(BORDER, PER_COPY) * PER_COPY;
  static constexpr int PITCH = COLUMNS + 2 * MARGIN, PLANE = PITCH * (ROWS + 2 * BORDER);
  static constexpr unsigned SLOTS = LEAD + BEHIND + 2;
  real values[SLOTS][COUNT][PLANE];

  // Whether it has a field so many cells from any cell of the tile.
  static constexpr bool holds(int field, int columns, int rows, int up) {
    return field >= FIRST && field < FIRST + COUNT && up >= -BEHIND && up <= LEAD &&
           columns >= -BORDER && columns <= BORDER && rows >= -BORDER && rows <= BORDER;
  }

  const real& at(int field, int column, int row, int k) const {
    return values[(k + BEHIND) % SLOTS][field - FIRST][(row + BORDER) * PITCH + column + MARGIN];
  }

  Run& run(int field, int column, int row, int k) { return (Run&)at(field, column, row, k); }

  // Starts to copy the levels that level k is the first to need: all of them, or only the highest.
  __forceinline__ void fetch(In<real> state, Cell corner, int k, bool all) {
    for_own_runs(corner, k, all, [&](Cell cell, int column, int row) {
      for_each<FIRST, COUNT>([&](auto field) {
        const auto from =
            around({cell.i, cell.j, held_level(field.value, cell.k)}, state, field.value);
        start_copy<sizeof(Run)>(&run(field.value, column, row, cell.k), from.address(0));
      });
    });
  }

  // Visits the first cell of each run that this thread copies, with its column and row in the tile.
  template <typename Visit>
  static __forceinline__ void for_own_runs(Cell corner, int k, bool all, Visit visit) {
    for (corner.k = all ? k - BEHIND : k + LEAD; corner.k <= k + LEAD; ++corner.k) {
#pragma unroll
      for (int first = 0; first < PLANE; first += THREADS * PER_COPY) {
        const int place = first + hidden<THREADS>(threadIdx.y * COLUMNS + threadIdx.x) * PER_COPY;
        const int column = place % PITCH - MARGIN, row = place / PITCH - BORDER;
        const Cell cell = corner.moved(column, row);
        if (place < PLANE && cell.i < NX + HALO && cell.j < NY + HALO) visit(cell, column, row);
      }
    }
  }
};

// A ring that takes no room unless it IS_NEEDED.
template <bool IS_NEEDED, typename Ring>
struct Optional : Ring {};

template <typename Ring>
struct alignas(16) Optional<false, Ring> {
  static constexpr bool holds(int, int, int, int) { return false; }
};
