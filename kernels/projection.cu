// The two ends of the projection, around cuFFT. src/cpu/projection.rs is the Rust twin.
//
// The divergence, and then the potential, lie without halos in `scratch`. The neighbours' levels
// are corrected too, which saves sending them again.

// Whether the nth level of the tile that starts at level k is within the `extent`.
inline bool is_level(Extent extent, int k, int n) {
  return extent.count() % PROJECTION_TILE.z == 0 || k + n < extent.end;
}

extern "C" __global__ void divergence(In<real> state, In<real> level_table, Out<real> scratch) {
  const Cell base = column_base(PROJECTION_TILE);
  if (base.i >= NX || base.j >= NY) return;
  // Every load comes before any store, so that they are all in flight together.
  real sides[PROJECTION_TILE.z];
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    if (is_level(OWN, base.k, n))
      sides[n] = right_hand_side(state, {level_table}, {base.i, base.j, base.k + n});
  }
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    if (is_level(OWN, base.k, n)) scratch[in_scratch(base.i, base.j, base.k + n)] = sides[n];
  }
}

extern "C" __global__ void subtract_gradient(In<real> scratch, In<real> level_table,
                                             In<real> auxiliary, Out<real> state) {
  const Levels levels{level_table};
  const Cell base = column_base(PROJECTION_TILE, HELD);
  if (base.i >= NX || base.j >= NY) return;
  const Index own = in_scratch(base.i, base.j, base.k), level = Index(NX) * NY;
  const Index west = transform_order<X>(previous<X>(base.i)) - transform_order<X>(base.i);
  const Index south =
      Index(transform_order<Y>(previous<Y>(base.j)) - transform_order<Y>(base.j)) * NX;

  real velocity[PROJECTION_TILE.z][3];
  real below = scratch[base.k > 0 || !WALLS_IN_Z ? own - level : own];
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    if (!is_level(HELD, base.k, n)) break;
    const Index up = n * STRIDE<Z>, d = own + n * level;
    const real here = scratch[d];
    velocity[n][U] = around(base, state, U)[up] - (here - scratch[d + west]) * PER_DX;
    velocity[n][V] = around(base, state, V)[up] - (here - scratch[d + south]) * PER_DY;
    velocity[n][W] = around(base, state, W)[up] - (here - below) * levels.per_gap(base.k + n);
    below = here;
    const MaskCode code = code_of(auxiliary, {base.i, base.j, base.k + n});
    for (int axis = X; axis <= Z; ++axis)
      velocity[n][axis] = code.is_open(axis) ? velocity[n][axis] : 0;
  }
#pragma unroll
  for (int n = 0; n < PROJECTION_TILE.z; ++n) {
    if (!is_level(HELD, base.k, n)) break;
    for (int axis = X; axis <= Z; ++axis)
      around(base, state, axis)[n * STRIDE<Z>] = velocity[n][axis];
  }
}
