// Tendencies and the Runge-Kutta update, fused. src/cpu/tendency.rs is the Rust twin.
//
// A block marches up a tile of columns, one warp to a row, and computes each flux once. A thread
// finds the fluxes through its cell's west, south and top sides. The east one comes from the next
// lane, the north one through shared memory, and the bottom one from the level before. One more
// warp finds the fluxes through the tile's own east and north edges.

constexpr int COLUMNS = TENDENCY_TILE.x, ROWS = TENDENCY_TILE.y;
static_assert(COLUMNS == 32 && ROWS <= COLUMNS, "a row is one warp");

// dt is in device memory, so that the launches of a step are the same every time.
extern "C" __global__ void set_step(Out<double> clock, double dt) { clock[0] = dt; }

template <int COUNT>
struct Exchange {
  real south[COUNT][ROWS + 1][COLUMNS];
  real east_edge[COUNT][ROWS];
};

// Past the grid's edge a thread takes the first halo point, whose low flux the last cell needs.
inline Cell clamped(Cell corner, int column, int row, int k) {
  return {min(corner.i + column, NX), min(corner.j + row, NY), k};
}

template <int FIRST, int COUNT, typename Flow>
__forceinline__ void edge_fluxes(Flow flow, Cell corner, int k, Exchange<COUNT>& exchange) {
  const int lane = threadIdx.x;
  const Cell north = clamped(corner, lane, ROWS, k);
  const Cell east = clamped(corner, COLUMNS, min(lane, ROWS - 1), k);
  for_each<0, COUNT>([&](auto n) {
    exchange.south[n.value][ROWS][lane] = flow.template flux<FIRST + n.value, Y>(north);
    const real through_east = flow.template flux<FIRST + n.value, X>(east);
    if (lane < ROWS) exchange.east_edge[n.value][lane] = through_east;
  });
}

// What a thread knows of one field before its neighbours' fluxes arrive.
struct Pending {
  real west, bottom;
  // The tendency from forces and vertical fluxes.
  real tendency;
  // The value, plus the last stage's share of the update.
  real base;
};

template <int FIELD, typename Flow>
__forceinline__ void own_fluxes(Flow flow, Cell cell, bool inside, Pending& pending, real& south) {
  pending.west = flow.template flux<FIELD, X>(cell);
  south = flow.template flux<FIELD, Y>(cell);
  const real top = flow.template flux<FIELD, Z>({cell.i, cell.j, cell.k + 1});
  const Levels levels = flow.levels;
  const real per_dz = FIELD == W ? levels.per_face_thickness(cell.k) : levels.per_thickness(cell.k);
  pending.tendency = (pending.bottom - top) * per_dz;
  pending.bottom = top;
  if (inside) pending.tendency += body_force<FIELD>(flow.state, cell);
}

// Steps the fields FIRST to FIRST + COUNT - 1.
template <int FIRST, int COUNT>
__forceinline__ void advance(In<real> state, Levels levels, In<real> backgrounds, double dt, int stage,
                             Out<real> next, Out<real> tendencies) {
  // Two copies, so that one barrier a level is enough.
  __shared__ Exchange<COUNT> exchanges[2];
  const real gamma = dt * (stage == 0 ? GAMMA_0 : stage == 1 ? GAMMA_1 : GAMMA_2);
  const real zeta = dt * (stage == 0 ? ZETA_0 : stage == 1 ? ZETA_1 : ZETA_2);
  const Flow<true> near_lid{state, levels, backgrounds};
  const Flow<false> interior{state, levels, backgrounds};
  const Cell corner = block_corner(TENDENCY_TILE);
  const int column = threadIdx.x, row = threadIdx.y, end = min(corner.k + TENDENCY_TILE.z, NZ);
  const bool on_edge = row == ROWS;
  const bool inside = !on_edge && corner.i + column < NX && corner.j + row < NY;

  Pending pending[COUNT];
  Cell cell = clamped(corner, column, row, corner.k);
  if (!on_edge) {
    for_each<0, COUNT>([&](auto n) {
      pending[n.value].bottom = near_lid.flux<FIRST + n.value, Z>(cell);
    });
  }

  for (; cell.k < end; ++cell.k) {
    Exchange<COUNT>& exchange = exchanges[cell.k & 1];
    const Index p = cell.offset();
    const auto find_fluxes = [&](auto flow) {
      if (on_edge) return edge_fluxes<FIRST>(flow, corner, cell.k, exchange);
      real last[COUNT];
      for_each<0, COUNT>([&](auto n) {
        last[n.value] = inside && stage > 0 ? field(tendencies, FIRST + n.value)[p] : real(0);
      });
      for_each<0, COUNT>([&](auto n) {
        own_fluxes<FIRST + n.value>(flow, cell, inside, pending[n.value], exchange.south[n.value][row][column]);
      });
      for_each<0, COUNT>([&](auto n) {
        pending[n.value].base = field(state, FIRST + n.value)[p] + zeta * last[n.value];
      });
    };
    if (cell.k >= HALO && cell.k < NZ - HALO) {
      find_fluxes(interior);
    } else {
      find_fluxes(near_lid);
    }
    __syncthreads();
    if (on_edge) continue;

    for_each<0, COUNT>([&](auto n) {
      constexpr int FIELD = FIRST + n.value;
      const Pending own = pending[n.value];
      real east = __shfl_down_sync(~0u, own.west, 1);
      if (column == COLUMNS - 1) east = exchange.east_edge[n.value][row];
      const real south = exchange.south[n.value][row][column];
      const real north = exchange.south[n.value][row + 1][column];
      const real tendency = own.tendency + (own.west - east) * PER_DX + (south - north) * PER_DY;
      if (!inside) return;
      // w stays zero on the lids.
      field(next, FIELD)[p] = FIELD == W && cell.k == 0 ? real(0) : own.base + gamma * tendency;
      if (FIELD == W && cell.k == NZ - 1) field(next, W)[p + STRIDE<Z>] = 0;
      if (stage < 2) field(tendencies, FIELD)[p] = tendency;
    });
  }
}

// Many fields would not fit one kernel's registers, so each group of them has its own.
#define TENDENCY_KERNEL(NAME, FIRST, COUNT)                                                        \
  extern "C" __global__ void __launch_bounds__(COLUMNS*(ROWS + 1), TENDENCY_BLOCKS)                \
      NAME(In<real> state, In<real> levels, In<real> backgrounds, In<double> clock, int stage,     \
           Out<real> next, Out<real> tendencies) {                                                 \
    advance<FIRST, COUNT>(state, {levels}, backgrounds, clock[0], stage, next, tendencies);        \
  }
FIELD_GROUPS(TENDENCY_KERNEL)
