// Tendencies and the Runge-Kutta update, fused. src/cpu/tendency.rs is the Rust twin.
//
// A block marches up a tile of columns, a level at a time, and finds each flux once. Each warp has
// a few whole rows. On reaching a level, a thread finds the fluxes through the bottom of its cells,
// which lets it finish the cells below. It then finds their west and south fluxes. By the next
// level, its neighbours have supplied the east and the north ones.

// The low corner of this block's tile, and the level that it marches up to.
struct Share {
  Cell corner;
  int end;
};

// A launch covers some `rows`, in layers of tiles. The levels that other ranks wait for have a
// launch of their own, of two layers, so that they can travel while the rest are stepped.
inline Share share_of_block(Extent rows, bool is_edge) {
  constexpr int LOW = OWN.first + EDGE_LEVELS;
  constexpr int HIGH = OWN.end - EDGE_LEVELS > LOW ? OWN.end - EDGE_LEVELS : LOW;
  const unsigned along = pieces(CELLS<ALONG>, COLUMNS), tiles = along * pieces(rows.count(), ROWS);
  const int tile = blockIdx.x % tiles, layer = blockIdx.x / tiles;
  const int march = pieces(HIGH - LOW, gridDim.x / tiles);
  Extent levels{LOW + layer * march, min(LOW + (layer + 1) * march, HIGH)};
  if (IS_SPLIT && is_edge) levels = layer == 0 ? Extent{OWN.first, LOW} : Extent{HIGH, OWN.end};
  return {Cell{0, 0, levels.first}.moved(tile % along * COLUMNS, rows.first + tile / along * ROWS),
          levels.end};
}

constexpr bool IS_TILED_EXACTLY = CELLS<ALONG> % COLUMNS == 0 && CELLS<ACROSS> % ROWS == 0;

// A thread past the grid's edge reads the last cell, and writes nothing.
inline Cell inside(Cell cell) {
  return IS_TILED_EXACTLY ? cell : Cell{min(cell.i, NX - 1), min(cell.j, NY - 1), cell.k};
}
inline bool is_inside(Cell cell) { return IS_TILED_EXACTLY || (cell.i < NX && cell.j < NY); }

// One field of a cell whose update waits for the fluxes through its east, north and top sides.
struct Unfinished {
  // `rest` is the tendency from the forces and from the flux through the bottom.
  real west, south, rest, source;
};

// One thread's march, which steps the fields of `Memory` in ROWS_A_THREAD columns.
template <typename Memory, bool NEAR_SIDE>
struct March {
  static constexpr int FIRST = Memory::FIRST, COUNT = Memory::COUNT;
  Inputs<> inputs;
  Levels levels;
  In<real> backgrounds;
  PendingGradient gradient;
  Update update;
  Memory& memory;
  Cell corner;
  real below[ROWS_A_THREAD][COUNT][REACH], bottom[ROWS_A_THREAD][COUNT];
  Unfinished cells[ROWS_A_THREAD][COUNT];

  __forceinline__ Cell cell_at(int column, int row, int k) const {
    const Cell cell = Cell{corner.i, corner.j, k}.moved(column, row);
    return IS_TILED_EXACTLY ? cell : Cell{min(cell.i, NX), min(cell.j, NY), k};
  }

  // Around this thread's cell in the rth of its rows.
  __forceinline__ Neighbours<Memory, NEAR_SIDE, false, FIRST, COUNT, REACH> own(int r,
                                                                                int k) const {
    const int column = threadIdx.x, row = threadIdx.y * ROWS_A_THREAD + r;
    return {inputs, memory, gradient, cell_at(column, row, k), column, row, below[r]};
  }

  template <typename Visit>
  static __forceinline__ void for_each_value(Visit visit) {
    for_each<0, COUNT>([&](auto n) { for_each<0, ROWS_A_THREAD>([&](auto r) { visit(r, n); }); });
  }

  __forceinline__ void run(Extent extent) {
    memory.fetch(inputs.state, gradient, corner, extent.first, true);
    for_each_value([&](auto r, auto n) {
      constexpr int FIELD = FIRST + n.value;
      const auto q = own(r.value, extent.first);
#pragma unroll
      for (int down = 0; down < REACH; ++down)
        below[r.value][n.value][down] = q.template from_global_memory<FIELD>(0, 0, -1 - down);
    });
    // WENO is bound by arithmetic, which half of the warps do while the rest work out addresses.
    constexpr bool IS_WENO = VALUE_STENCILS[REACH - 1] >= Stencil::Weno3;
    const bool fetches_late = IS_WENO && threadIdx.y / 4 % 2 == 1;
#pragma unroll 1
    for (int k = extent.first;; ++k) {
      memory.await(gradient, corner, k, k == extent.first);
      if (k < extent.end && !fetches_late) fetch(k);
      if (k < extent.end) find_side_fluxes(k, k == extent.first);
      // The fluxes hide the wait for these loads.
      Update::Waiting waiting[ROWS_A_THREAD][COUNT];
      for_each_value([&](auto r, auto n) {
        const Cell cell = own(r.value, max(k - 1, extent.first)).cell;
        waiting[r.value][n.value] = update.load<FIRST + n.value>(inside(cell));
      });
      if (!WALLS_IN_Z || (k >= REACH && k <= NZ - REACH)) {
        find_bottom_fluxes<false>(k);
      } else {
        find_bottom_fluxes<true>(k);
      }
      if (k > extent.first) finish_level(k - 1, waiting);
      if (k == extent.end) return;
      if (fetches_late) fetch(k);
      start_level(k);
    }
  }

  // Starts the next level on its way to shared memory, and what else will be read on its way to the
  // cache. For that, each quarter of a warp takes a row of one array.
  __forceinline__ void fetch(int k) {
    memory.fetch(inputs.state, gradient, corner, k + 1, false);
    const int quarter = threadIdx.x / 8;
    for_each<0, ROWS_A_THREAD>([&](auto r) {
      Cell cell = inside(cell_at(threadIdx.x % 8 * 4, threadIdx.y * ROWS_A_THREAD + r.value, k));
      update.prefetch<FIRST, COUNT>(cell, FIRST + quarter);
      cell.k = held_level(U, k + 2);
      if (HAS_SOLID && NEAR_SIDE && quarter == 3) around(cell, inputs.auxiliary, MASK).prefetch(0);
      const int array = MIXING_ARRAYS.first + quarter;
      if (MIXING_ARRAYS.count() > 0 && MIXING_ARRAYS.holds(array))
        around(cell, inputs.auxiliary, array).prefetch(0);
    });
  }

  template <bool NEAR_LID>
  __forceinline__ void find_bottom_fluxes(int k) {
    const Fluxes<NEAR_LID, NEAR_SIDE> fluxes{levels, backgrounds};
    for_each_value([&](auto r, auto n) {
      bottom[r.value][n.value] = fluxes.template flux<FIRST + n.value, Z>(own(r.value, k));
    });
  }

  real per_height(int field, int k) const {
    return field == W ? levels.per_face_thickness(k) : levels.per_thickness(k);
  }

  // The warps share out the fluxes through the tile's own north and east sides.
  __forceinline__ void find_side_fluxes(int k, bool is_first) {
    const int lane = threadIdx.x, warp = threadIdx.y;
    for_each<0, COUNT>([&](auto n) {
      constexpr int N = n.value;
      if (warp == N % WARPS)
        memory.north[k & 1][N][WARPS - 1][lane] =
            side_flux<FIRST + N, ACROSS>(lane, ROWS, k, is_first, memory.north_below[lane]);
      if (warp == (COUNT + N) % WARPS && lane < ROWS)
        memory.east[k & 1][N][lane] =
            side_flux<FIRST + N, ALONG>(COLUMNS, lane, k, is_first, memory.east_below[lane]);
    });
  }

  // The whole block waits for this flux, so the velocity that carries w is `kept` from level to
  // level, rather than read from global memory.
  template <int FIELD, int AXIS>
  __forceinline__ real side_flux(int column, int row, int k, bool is_first, real (&kept)[2]) const {
    constexpr bool KEEPS = FIELD == W && REACH > 1;
    const Neighbours<Memory, NEAR_SIDE, true, AXIS, KEEPS, 2> q{
        inputs, memory, gradient, cell_at(column, row, k), column, row, &kept};
    if (KEEPS && is_first) {
      for (int down = 0; down < 2; ++down)
        kept[down] = q.template from_global_memory<AXIS>(0, 0, -1 - down);
    }
    const real flux = Fluxes<true, NEAR_SIDE>{levels, backgrounds}.template flux<FIELD, AXIS>(q);
    if (KEEPS) kept[1] = kept[0], kept[0] = q.template at<AXIS>();
    return flux;
  }

  __forceinline__ void start_level(int k) {
    const Fluxes<true, NEAR_SIDE> fluxes{levels, backgrounds};
    const int lane = threadIdx.x, warp = threadIdx.y;
    for_each<0, ROWS_A_THREAD>(
        [&](auto r) { find_sources<Sources>(own(r.value, k), cells[r.value]); });
    for_each_value([&](auto r, auto n) {
      constexpr int FIELD = FIRST + n.value;
      const auto q = own(r.value, k);
      Unfinished& cell = cells[r.value][n.value];
      cell.west = fluxes.template flux<FIELD, ALONG>(q);
      cell.south = fluxes.template flux<FIELD, ACROSS>(q);
      cell.rest = bottom[r.value][n.value] * per_height(FIELD, k) + body_force<FIELD>(q);
      // A small source joins a compensated field only once the fluxes of its large value have
      // cancelled.
      constexpr bool IS_COMPENSATED = COMPENSATED[FIELD];
      if (!IS_COMPENSATED) cell.rest += cell.source, cell.source = real(-0.0);
    });
    for_each<0, COUNT>([&](auto n) {
      if (warp > 0) memory.north[k & 1][n.value][warp - 1][lane] = cells[0][n.value].south;
    });
    for_each_value([&](auto r, auto n) {
      real(&column)[REACH] = below[r.value][n.value];
      for_each<1, REACH - 1>(
          [&](auto m) { column[REACH - m.value] = column[REACH - m.value - 1]; });
      column[0] = own(r.value, k).template at<FIRST + n.value>();
    });
  }

  template <typename Formula, typename Neighbours>
  __forceinline__ void find_sources(const Neighbours& q, Unfinished (&fields)[COUNT]) const {
    real all[FIELDS] = {};
    if constexpr (Formula::RESULTS > 0) {
      if (is_inside(q.cell)) Formula::evaluate(q, q.cell, all);
    }
    for_each<0, COUNT>([&](auto n) {
      constexpr bool HAS_OWN = Formula::RESULTS > 0 && !GATHERED[FIRST + n.value];
      fields[n.value].source = HAS_OWN ? all[FIRST + n.value] : real(-0.0);
    });
  }

  __forceinline__ void finish_level(int k, const Update::Waiting (&waiting)[ROWS_A_THREAD][COUNT]) {
    const int lane = threadIdx.x, warp = threadIdx.y;
    for_each_value([&](auto r, auto n) {
      constexpr int FIELD = FIRST + n.value, R = r.value, N = n.value;
      const Unfinished& cell = cells[R][N];
      real east = __shfl_down_sync(~0u, cell.west, 1);
      if (lane == COLUMNS - 1) east = memory.east[k & 1][N][warp * ROWS_A_THREAD + R];
      const real north = R + 1 < ROWS_A_THREAD ? cells[(R + 1) % ROWS_A_THREAD][N].south
                                               : memory.north[k & 1][N][warp][lane];
      const real tendency = cell.rest - bottom[R][N] * per_height(FIELD, k) +
                            (cell.west - east) * PER_SPACING<ALONG> +
                            (cell.south - north) * PER_SPACING<ACROSS>;
      const Cell at = own(R, k).cell;
      if (is_inside(at))
        update.apply<FIELD>(at, !NEAR_SIDE || code_of(inputs.auxiliary, at).is_open(FIELD),
                            below[R][N][0], tendency + cell.source, waiting[R][N]);
    });
  }
};

template <int AXIS>
bool is_near_wall(Cell corner, int width) {
  const int first = corner.along(AXIS);
  return HAS_WALLS<AXIS> && (first < REACH || first + width > CELLS<AXIS> - REACH);
}

// Only the levels of a tile that are beside a side wall or the solid take the code that tests for
// one.
template <typename Memory>
__forceinline__ void step_tile(Memory& memory, Inputs<> inputs, In<real> backgrounds,
                               PendingGradient gradient, Update update, Share share) {
  const Cell corner = share.corner;
  const Levels levels = gradient.levels;
  const auto march = [&](auto is_near, Extent extent) {
    March<Memory, is_near.value>{inputs, levels, backgrounds, gradient, update, memory, corner}.run(
        extent);
  };
  const bool is_beside_wall =
      is_near_wall<ALONG>(corner, COLUMNS) || is_near_wall<ACROSS>(corner, ROWS);
  if constexpr (HAS_SOLID) {
    const Index tile =
        NEAR_SOLID_START + 2 * block_of({corner.i, corner.j, OWN.first}, {COLUMNS, ROWS, 1});
    const Extent near = is_beside_wall
                            ? Extent{0, NZ}
                            : Extent{int(levels.table[tile]), int(levels.table[tile + 1])};
    for (int first = corner.k, end; first < share.end; first = end) {
      end = min(share.end, first < near.first ? near.first : first < near.end ? near.end : NZ);
      near.holds(first) ? march(Constant<true>{}, {first, end})
                        : march(Constant<false>{}, {first, end});
      barrier();
    }
    return;
  } else if constexpr (WALLS_IN_X || WALLS_IN_Y) {
    if (is_beside_wall) return march(Constant<true>{}, {corner.k, share.end});
  }
  march(Constant<false>{}, {corner.k, share.end});
}

// On a large grid each stage has a kernel of its own, without the others' branches. That of the
// first stage takes trial steps too.
inline int known(int stage) {
  if (OWN_STAGE < 0) return stage;
  return OWN_STAGE == FIRST_STAGE && stage == TRIAL_STAGE ? TRIAL_STAGE : OWN_STAGE;
}

// Many fields would not fit one kernel's registers, so each group of them has its own.
#define TENDENCY_KERNEL(NAME, FIRST, COUNT, SHARED_BYTES)                                          \
  extern "C" __global__ void __launch_bounds__(THREADS, TENDENCY_BLOCKS)                           \
      NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, In<real> levels,           \
           In<real> backgrounds, In<double> clock, In<real> scratch, int stage, int is_edge,       \
           int first_row, int end_row, Out<real> next, Out<real> increments, Out<real> spent,      \
           Out<float> negatives) {                                                                 \
    stage = known(stage);                                                                          \
    const bool is_pending = DEFERS_GRADIENT && (stage == SECOND_STAGE || stage == THIRD_STAGE);    \
    step_tile(                                                                                     \
        shared_memory<TileMemory<FIRST, COUNT>, SHARED_BYTES>(), {state, auxiliary, lookup_table}, \
        backgrounds, {is_pending, scratch, {levels}},                                              \
        Update(clock[0], stage, first_row == NORTHERN_STRIP, next, increments, spent, negatives),  \
        share_of_block({first_row, end_row}, is_edge != 0));                                       \
  }
