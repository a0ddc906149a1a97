// Cells, fields and spacings. src/grid/layout.rs explains the layout.
//
// A rank steps its `OWN` levels, and has those `HELD`, with its neighbours' nearest. Levels are
// numbered as in the whole grid. If z is periodic, HALO_LEVELS more lie past each end of it.

constexpr bool IS_SPLIT = RANKS > 1;

// Rows of cells, and so warps, run along x, or along y where the grid has no x.
constexpr int ALONG = ROWS_RUN_ALONG_Y ? Y : X, ACROSS = ROWS_RUN_ALONG_Y ? X : Y;

template <int AXIS>
constexpr Index STRIDE = AXIS == ALONG    ? 1
                         : AXIS == ACROSS ? ROW_STRIDE
                                          : LEVEL_STRIDE;

template <int AXIS>
constexpr real PER_SPACING = AXIS == X ? PER_DX : PER_DY;

template <int AXIS>
constexpr int CELLS = AXIS == X   ? NX
                      : AXIS == Y ? NY
                                  : NZ;

template <int AXIS>
constexpr bool HAS_WALLS = AXIS == X   ? WALLS_IN_X
                           : AXIS == Y ? WALLS_IN_Y
                                       : WALLS_IN_Z;

constexpr int pieces(int length, int piece) { return (length + piece - 1) / piece; }

static_assert(LEVEL_STRIDE < 1LL << 31, "offsets within a level have 32 bits");

struct Cell {
  int i, j, k;
  int along(int axis) const { return axis == X ? i : axis == Y ? j : k; }
  // The cell so many `columns` along a row, and so many `rows` across them.
  Cell moved(int columns, int rows) const {
    return ALONG == X ? Cell{i + columns, j + rows, k} : Cell{i + rows, j + columns, k};
  }
  // The offset within a field.
  Index offset() const { return i * int(STRIDE<X>) + j * int(STRIDE<Y>) + k * STRIDE<Z>; }
  // The offset within an array that has no halos.
  Index dense() const { return k * (Index(NX) * NY) + unsigned(j * NX + i); }
};

// The index within the grid whose value belongs at `index`, which may lie some cells outside. A
// velocity normal to walls changes `sign` in each.
template <int AXIS>
int image(int index, bool is_normal, int& sign) {
  constexpr int LENGTH = CELLS<AXIS>, PERIOD = HAS_WALLS<AXIS> ? 2 * LENGTH : LENGTH;
  const int wrapped = unsigned(index + pieces(HALO + 4, PERIOD) * PERIOD) % PERIOD;
  if (!HAS_WALLS<AXIS> || wrapped < LENGTH) return wrapped;
  if (!is_normal) return PERIOD - 1 - wrapped;
  sign = -sign;
  // The far wall has the same zero as the near one.
  return wrapped == LENGTH ? 0 : PERIOD - wrapped;
}

// Between walls, the even cells come first and the odd ones follow in reverse: see cosine.cuh.
template <int AXIS>
int transform_order(int index) {
  return !HAS_WALLS<AXIS> ? index : index % 2 == 0 ? index / 2 : CELLS<AXIS> - 1 - index / 2;
}

// Where the projection keeps a cell's divergence, and then its potential.
inline Index in_scratch(int i, int j, int k) {
  return SCRATCH_ORIGIN + Cell{transform_order<X>(i), transform_order<Y>(j), k}.dense();
}

// The low corner of this block's tile. Grids of blocks are one-dimensional, since only that
// dimension is long enough for every grid.
inline Cell block_corner(Tile tile, Extent extent = OWN) {
  const unsigned along = pieces(CELLS<ALONG>, tile.x), across = pieces(CELLS<ACROSS>, tile.y);
  const Cell origin{0, 0, extent.first + int(blockIdx.x / along / across) * tile.z};
  return origin.moved(blockIdx.x % along * tile.x, blockIdx.x / along % across * tile.y);
}

// The block whose tile holds a cell.
inline int block_of(Cell cell, Tile tile) {
  const int along = pieces(CELLS<ALONG>, tile.x), across = pieces(CELLS<ACROSS>, tile.y);
  return ((cell.k - OWN.first) / tile.z * across + cell.along(ACROSS) / tile.y) * along +
         cell.along(ALONG) / tile.x;
}

// The lowest cell of this thread's column of its block's tile.
inline Cell column_base(Tile tile, Extent extent = OWN) {
  return block_corner(tile, extent).moved(threadIdx.x, threadIdx.y);
}

// This thread's number, in a launch of plain rows of threads.
inline Index thread_number() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }

// Level k of this thread's column, where each has a whole one.
inline Cell whole_column(int k) {
  return {int(thread_number() % NX), int(thread_number() / NX), k};
}

// One field of a buffer that holds them all, indexed from `cell`.
template <typename Buffer>
Part<Buffer> around(Cell cell, Buffer fields, int field) {
  const Index first = field * FIELD_LENGTH;
  return {fields, first + FIELD_ORIGIN + cell.offset(), first, first + FIELD_LENGTH - 1};
}

// Which array holds a field's increments. The FIELDS_IN_STRIPS share the first: see update.cuh.
constexpr int increments_of(int field) {
  return FIELDS_IN_STRIPS > 0 ? field + 1 - FIELDS_IN_STRIPS : field;
}

template <int VALUE>
struct Constant {
  static constexpr int value = VALUE;
};

// Calls `body` with each of `COUNT` numbers from `FIRST`, as compile-time constants.
template <int FIRST, int COUNT, typename Body>
__forceinline__ void for_each(Body body) {
  if constexpr (COUNT > 0) {
    body(Constant<FIRST>{});
    for_each<FIRST + 1, COUNT - 1>(body);
  }
}

// The vertical spacings: three runs of NZ + 1 values. With topography, the levels of each tendency
// tile that are near it follow.
struct Levels {
  In<real> table;
  real thickness(int k) const { return STRETCHED ? table[k] : DZ; }
  real per_thickness(int k) const { return STRETCHED ? table[NZ + 1 + k] : PER_DZ; }
  // One over the distance between the centres on either side of face k.
  real per_face_thickness(int k) const { return STRETCHED ? table[2 * (NZ + 1) + k] : PER_DZ; }
  // The coupling of the levels on either side of face k in the Poisson equation: 0 on the lids.
  real coupling(int k) const { return k > 0 && k < NZ ? per_face_thickness(k) : real(0); }
  // What the difference of the potential across face k is multiplied by, for its gradient.
  real per_gap(int k) const { return WALLS_IN_Z ? coupling(k) : PER_DZ; }
};

// The level that is `up` from level k. Past a lid, it is the nearest of the levels 0 to `last`.
inline int level_near(int k, int up, int last) {
  return WALLS_IN_Z ? max(0, min(k + up, last)) : k + up;
}

// The same for an array that has no halos in z.
inline int level_within(int k, int last) {
  return WALLS_IN_Z ? level_near(k, 0, last) : unsigned(k + 8 * (last + 1)) % (last + 1);
}

// Tables of one shape share their address, but for a constant.
inline real look_up(In<real> backgrounds, Table table, Cell cell, Index shift = 0) {
  const Index within =
      cell.i * int(table.x) + cell.j * int(table.y) + (cell.k - OWN.first) * table.z;
  return backgrounds.at(within + shift, table.offset, true);
}
