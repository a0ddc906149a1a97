// The two ends of the projection. src/cpu/pressure.rs is the Rust twin.
//
// Both run before the halos are filled, so they wrap their own indices. The divergence, and then
// the potential, lie without halos at the start of `scratch`.

// Whether the nth level of the tile that starts at level k is within the grid.
inline bool is_level(int k, int n) { return NZ % PROJECTION_TILE.z == 0 || k + n < NZ; }

// The right-hand side is -dz div(u), over the factor that the two transforms will multiply by.
extern "C" __global__ void divergence(In<real> state, In<real> level_table, Out<real> scratch) {
  const Levels levels{level_table};
  const Cell base = column_base(PROJECTION_TILE);
  if (base.i >= NX || base.j >= NY) return;
  const Index east = base.i + 1 < NX ? 1 : 1 - NX;
  const Index north = (base.j + 1 < NY ? 1 : 1 - NY) * STRIDE<Y>;
  const auto u = around(base, state, U), v = around(base, state, V), w = around(base, state, W);

  // Every load comes before any store, so that they are all in flight together.
  real inflow[PROJECTION_TILE.z];
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    if (!is_level(base.k, n)) break;
    const Index up = n * STRIDE<Z>;
    const real horizontal = (u[up] - u[up + east]) * PER_DX + (v[up] - v[up + north]) * PER_DY;
    inflow[n] = horizontal * levels.thickness(base.k + n) + (w[up] - w[up + STRIDE<Z>]);
  }
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    const Cell cell{base.i, base.j, base.k + n};
    if (is_level(base.k, n)) scratch[cell.dense()] = inflow[n] * real(1.0 / (double(NX) * NY));
  }
}

extern "C" __global__ void subtract_gradient(In<real> scratch, In<real> level_table,
                                             Out<real> state) {
  const Levels levels{level_table};
  const Cell base = column_base(PROJECTION_TILE);
  if (base.i >= NX || base.j >= NY) return;
  const Index west = base.i > 0 ? -1 : NX - 1;
  const Index south = Index(base.j > 0 ? -1 : NY - 1) * NX;

  real velocity[PROJECTION_TILE.z][3];
  real below = scratch[Cell{base.i, base.j, max(base.k - 1, 0)}.dense()];
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    if (!is_level(base.k, n)) break;
    const Index up = n * STRIDE<Z>, d = base.dense() + n * Index(NX) * NY;
    const real here = scratch[d];
    velocity[n][U] = around(base, state, U)[up] - (here - scratch[d + west]) * PER_DX;
    velocity[n][V] = around(base, state, V)[up] - (here - scratch[d + south]) * PER_DY;
    velocity[n][W] = around(base, state, W)[up] - (here - below) * levels.coupling(base.k + n);
    below = here;
  }
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    if (!is_level(base.k, n)) break;
    for (int axis = X; axis <= Z; ++axis)
      around(base, state, axis)[n * STRIDE<Z>] = velocity[n][axis];
  }
}
