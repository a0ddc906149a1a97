// Keeps particles out of the solid. src/cpu/reflection.rs is the Rust twin, and describes the
// method.

constexpr int MOST_CROSSINGS = 64;
constexpr double FACE_MARGIN = 1e-9;

// The coordinate of the low face of a cell, which may lie past a side.
template <int AXIS>
double face_of(In<double> z_faces, int index) {
  constexpr double START = LOW_EDGES[AXIS], WIDTH = (HIGH_EDGES[AXIS] - START) / CELLS<AXIS>;
  return AXIS == Z ? z_faces[index] : START + index * WIDTH;
}

template <int AXIS>
constexpr bool IS_ABSENT = CELLS<AXIS> == 1 && !HAS_WALLS<AXIS>;

// Mirrors the path from where a `particle` is `to` a new position in each face of the solid.
inline void reflect(const Particle& particle, In<double> z_faces, double (&to)[VARIABLES],
                    bool (&is_mirrored)[3]) {
  if (!particle.is_located || !isfinite(to[X] + to[Y] + to[Z])) return;
  double from[3] = {particle.values[X], particle.values[Y], particle.values[Z]};
  Cell cell = particle.cell();
  for (int crossing = 0; crossing < MOST_CROSSINGS; ++crossing) {
    double share = 2, face = 0;
    int axis = -1, side = 0;
    for_each<X, 3>([&](auto n) {
      constexpr int AXIS = n.value;
      const double low = face_of<AXIS>(z_faces, cell.along(AXIS)),
                   high = face_of<AXIS>(z_faces, cell.along(AXIS) + 1);
      if (IS_ABSENT<AXIS> || (to[AXIS] >= low && to[AXIS] <= high)) return;
      const double crossed = to[AXIS] > high ? high : low;
      const double own = fmin(fmax((crossed - from[AXIS]) / (to[AXIS] - from[AXIS]), 0.0), 1.0);
      if (own < share) share = own, face = crossed, axis = AXIS, side = to[AXIS] > high ? 1 : -1;
    });
    if (axis < 0) break;
    const Cell next{cell.i + side * (axis == X), cell.j + side * (axis == Y),
                    cell.k + side * (axis == Z)};
    int sign = 1;
    const Cell within{image<X>(next.i % (2 * NX) + 2 * NX, false, sign),
                      image<Y>(next.j % (2 * NY) + 2 * NY, false, sign), next.k};
    const bool passes = HELD.holds(next.k) && code_of(particle.auxiliary, within).bits > 0;
    if (passes) cell = next;
    for_each<X, 3>([&](auto n) {
      from[n.value] += share * (to[n.value] - from[n.value]);
      if (!passes && axis == n.value)
        to[n.value] = 2 * face - to[n.value], is_mirrored[n.value] ^= true;
    });
  }
  for_each<X, 3>([&](auto n) {
    constexpr int AXIS = n.value;
    const double low = face_of<AXIS>(z_faces, cell.along(AXIS)),
                 high = face_of<AXIS>(z_faces, cell.along(AXIS) + 1);
    const double margin = FACE_MARGIN * (high - low);
    const double below = HAS_WALLS<AXIS> && cell.along(AXIS) == 0 ? -margin : margin,
                 above = HAS_WALLS<AXIS> && cell.along(AXIS) == CELLS<AXIS> - 1 ? -margin : margin;
    if (!IS_ABSENT<AXIS>) to[AXIS] = fmin(fmax(to[AXIS], low + below), high - above);
  });
}
