// Keeps particles in the box, and out of the solid. src/cpu/reflection.rs is the Rust twin, and
// describes the method.
//
// A set has a generated `SETTLES`, and `STOPS`, with a bit for each axis along which a wall stops
// it.

constexpr int MOST_CROSSINGS = 64;
constexpr double FACE_MARGIN = 1e-9;

template <int AXIS>
constexpr bool IS_ABSENT = CELLS<AXIS> == 1 && !HAS_WALLS<AXIS>;

struct Walls {
  In<double> z_faces;
  // A bit for each cell of the whole grid, since a path may leave the slab. Each number holds 32.
  In<double> fluid_bits;
  int stops;

  __forceinline__ bool holds(const double* position) const {
    if (!SETTLES) return false;
    const Cell cell = cell_holding(position);
    return position[Z] <= z_faces[cell.k] && !is_fluid({cell.i, cell.j, cell.k - 1});
  }

  __forceinline__ void confine(const double* from, double* to, bool (&is_mirrored)[3]) const {
    const bool has_moved = (to[X] != from[X] || to[Y] != from[Y] || to[Z] != from[Z]) &&
                           isfinite(to[X] + to[Y] + to[Z]);
    if constexpr (HAS_SOLID) {
      if (has_moved) follow(from, to, is_mirrored);
    } else if (SETTLES && has_moved && to[Z] < z_faces[0]) {
      const double share = (z_faces[0] - from[Z]) / (to[Z] - from[Z]);
      to[X] = from[X] + share * (to[X] - from[X]), to[Y] = from[Y] + share * (to[Y] - from[Y]);
      to[Z] = z_faces[0];
    }
    is_mirrored[X] ^= fold<X>(to[X]), is_mirrored[Y] ^= fold<Y>(to[Y]);
    is_mirrored[Z] ^= fold<Z>(to[Z]);
  }

 private:
  // The coordinate of the low face of a cell, which may lie past a side.
  template <int AXIS>
  __forceinline__ double face_of(int index) const {
    constexpr double START = LOW_EDGES[AXIS], WIDTH = (HIGH_EDGES[AXIS] - START) / CELLS<AXIS>;
    return AXIS == Z ? z_faces[index] : START + index * WIDTH;
  }

  template <int AXIS>
  __forceinline__ int index_of(double position) const {
    constexpr double START = LOW_EDGES[AXIS], WIDTH = (HIGH_EDGES[AXIS] - START) / CELLS<AXIS>;
    return fmin(fmax((position - START) / WIDTH, 0.0), CELLS<AXIS> - 1.0);
  }

  __forceinline__ Cell cell_holding(const double* position) const {
    const int k = interval_of(z_faces, 0, NZ + 1, position[Z]);
    return {index_of<X>(position[X]), index_of<Y>(position[Y]), k};
  }

  __forceinline__ bool is_fluid(Cell cell) const {
    if (cell.k < 0 || cell.k >= NZ) return false;
    if (!HAS_SOLID) return true;
    int sign = 1;
    const Index dense = Cell{image<X>(cell.i % (2 * NX) + 2 * NX, false, sign),
                             image<Y>(cell.j % (2 * NY) + 2 * NY, false, sign), cell.k}
                            .dense();
    return unsigned(fluid_bits[dense / 32]) >> (dense % 32) & 1;
  }

  // Brings a coordinate back into the box, from however far. Gives whether it is now a mirror
  // image.
  template <int AXIS>
  __forceinline__ bool fold(double& position) const {
    constexpr double LOW = LOW_EDGES[AXIS], HIGH = HIGH_EDGES[AXIS], LENGTH = HIGH - LOW;
    constexpr double PERIOD = HAS_WALLS<AXIS> ? 2 * LENGTH : LENGTH;
    if (!(position < LOW || position > HIGH) || isinf(position)) return false;
    if (HAS_WALLS<AXIS> && (stops >> AXIS & 1)) {
      position = fmin(fmax(position, LOW), HIGH);
      return false;
    }
    double offset = fmod(position - LOW, PERIOD);
    if (offset < 0) offset += PERIOD;
    const bool is_mirrored = offset > LENGTH;
    position = fmin(fmax(LOW + (is_mirrored ? PERIOD - offset : offset), LOW), HIGH);
    return is_mirrored;
  }

  // Follows the path cell by cell, to each face of the solid or a lid.
  __forceinline__ void follow(const double* start, double* to, bool (&is_mirrored)[3]) const {
    double from[3] = {start[X], start[Y], start[Z]};
    Cell cell = cell_holding(start);
    bool has_landed = false;
    for (int crossing = 0; crossing < MOST_CROSSINGS + NZ && !has_landed; ++crossing) {
      double share = 2, face = 0;
      int axis = -1, side = 0;
      bool is_wall = false;
      for_each<X, 3>([&](auto n) {
        constexpr int AXIS = n.value;
        const int index = cell.along(AXIS);
        const double low = face_of<AXIS>(index), high = face_of<AXIS>(index + 1);
        if (IS_ABSENT<AXIS> || (to[AXIS] >= low && to[AXIS] <= high)) return;
        const double crossed = to[AXIS] > high ? high : low;
        const double own = fmin(fmax((crossed - from[AXIS]) / (to[AXIS] - from[AXIS]), 0.0), 1.0);
        if (own >= share) return;
        share = own, face = crossed, axis = AXIS, side = to[AXIS] > high ? 1 : -1;
        is_wall = HAS_WALLS<AXIS> && (index + side < 0 || index + side >= CELLS<AXIS>);
      });
      if (axis < 0) break;
      const Cell next{cell.i + side * (axis == X), cell.j + side * (axis == Y),
                      cell.k + side * (axis == Z)};
      const bool is_stopped = stops >> axis & 1;
      const bool passes = !(is_wall && is_stopped) && is_fluid(next);
      if (passes) cell = next;
      has_landed = SETTLES && !passes && axis == Z && side < 0;
      for_each<X, 3>([&](auto n) {
        from[n.value] += share * (to[n.value] - from[n.value]);
        if (has_landed) {
          to[n.value] = from[n.value];
        } else if (!passes && axis == n.value) {
          to[n.value] = is_stopped ? face : 2 * face - to[n.value];
          is_mirrored[n.value] ^= !is_stopped;
        }
      });
    }
    for_each<X, 3>([&](auto n) {
      constexpr int AXIS = n.value;
      const int index = cell.along(AXIS);
      const double low = face_of<AXIS>(index), high = face_of<AXIS>(index + 1);
      const double margin = FACE_MARGIN * (high - low);
      const double below = HAS_WALLS<AXIS> && index == 0 ? -margin : margin,
                   above = HAS_WALLS<AXIS> && index == CELLS<AXIS> - 1 ? -margin : margin;
      if (!IS_ABSENT<AXIS>) to[AXIS] = fmin(fmax(to[AXIS], low + below), high - above);
    });
    if (has_landed) to[Z] = z_faces[cell.k];
  }
};
