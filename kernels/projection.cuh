// The differences at the two ends of the projection.
//
// They are taken before the halos are filled, so they wrap their own indices. That serves walls
// too, since the velocity is zero on both.

// The index of the cell before. At a wall it is the cell itself, which leaves no gradient.
template <int AXIS>
int previous(int index) {
  return index > 0 ? index - 1 : HAS_WALLS<AXIS> ? 0 : CELLS<AXIS> - 1;
}

// -dz div(u), over the factor that the two transforms will multiply by.
__forceinline__ real right_hand_side(In<real> state, Levels levels, Cell cell) {
  const Index east = (cell.i + 1 < NX ? 1 : 1 - NX) * STRIDE<X>;
  const Index north = (cell.j + 1 < NY ? 1 : 1 - NY) * STRIDE<Y>;
  const auto u = around(cell, state, U), v = around(cell, state, V), w = around(cell, state, W);
  const real horizontal = (u[0] - u[east]) * PER_DX + (v[0] - v[north]) * PER_DY;
  const real inflow = horizontal * levels.thickness(cell.k) + (w[0] - w[STRIDE<Z>]);
  return inflow * real(1.0 / (double(NX) * NY));
}
