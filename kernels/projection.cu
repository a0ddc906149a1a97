// The two ends of the projection. src/cpu/pressure.rs is the Rust twin.
//
// Both run before the halos are filled, so they wrap their own indices. The divergence, and then
// the potential, lie without halos at the start of `scratch`.

// The right-hand side is -dz div(u), over the factor that the two transforms will multiply by.
extern "C" __global__ void divergence(In<real> state, In<real> level_table, Out<real> scratch) {
  const Levels levels{level_table};
  const Cell base = column_base(PROJECTION_TILE);
  if (base.i >= NX || base.j >= NY) return;
  const Index east = base.i + 1 < NX ? 1 : 1 - NX;
  const Index north = (base.j + 1 < NY ? 1 : 1 - NY) * STRIDE<Y>;
  const auto u = field(state, U), v = field(state, V), w = field(state, W);

  // Every load comes before any store, so that they are all in flight together.
  real inflow[PROJECTION_TILE.z];
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    const Cell cell{base.i, base.j, min(base.k + n, NZ - 1)};
    const Index p = cell.offset();
    const real horizontal = (u[p] - u[p + east]) * PER_DX + (v[p] - v[p + north]) * PER_DY;
    inflow[n] = horizontal * levels.thickness(cell.k) + (w[p] - w[p + STRIDE<Z>]);
  }
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    const Cell cell{base.i, base.j, base.k + n};
    if (cell.k < NZ) scratch[cell.dense()] = inflow[n] * real(1.0 / (double(NX) * NY));
  }
}

extern "C" __global__ void subtract_gradient(In<real> scratch, In<real> level_table, Out<real> state) {
  const Levels levels{level_table};
  const Cell base = column_base(PROJECTION_TILE);
  if (base.i >= NX || base.j >= NY) return;
  const Index west = base.i > 0 ? -1 : NX - 1;
  const Index south = Index(base.j > 0 ? -1 : NY - 1) * NX;

  real velocity[PROJECTION_TILE.z][3];
  real below = scratch[Cell{base.i, base.j, max(base.k - 1, 0)}.dense()];
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    const Cell cell{base.i, base.j, min(base.k + n, NZ - 1)};
    const Index p = cell.offset(), d = cell.dense();
    const real here = scratch[d];
    velocity[n][U] = field(state, U)[p] - (here - scratch[d + west]) * PER_DX;
    velocity[n][V] = field(state, V)[p] - (here - scratch[d + south]) * PER_DY;
    velocity[n][W] = field(state, W)[p] - (here - below) * levels.coupling(cell.k);
    below = here;
  }
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    const Cell cell{base.i, base.j, base.k + n};
    if (cell.k >= NZ) return;
    for (int axis = X; axis <= Z; ++axis) field(state, axis)[cell.offset()] = velocity[n][axis];
  }
}
