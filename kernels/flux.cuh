// Advective and diffusive fluxes. src/cpu/flux.rs is the Rust twin.
//
// The flux of a field at a cell, along an axis, is the one through the low side of that point's
// control volume, midway to its lower neighbour.

// Where every stencil has its full width, `NEAR_LID` and `NEAR_SIDE` are false, which removes all
// branches. A tile near the solid counts as near a side.
template <bool NEAR_LID, bool NEAR_SIDE>
struct Fluxes {
  Levels levels;
  In<real> backgrounds;

  template <int AXIS>
  static constexpr bool MAY_BE_NEAR_WALL = HAS_WALLS<AXIS> && (AXIS == Z ? NEAR_LID : NEAR_SIDE);

  // How many values of FIELD lie on the shorter side of the low midpoint along AXIS.
  template <int FIELD, int AXIS>
  int wall_distance(Cell cell) const {
    if (!MAY_BE_NEAR_WALL<AXIS>) return REACH;
    return min(cell.along(AXIS), CELLS<AXIS> + (FIELD == AXIS) - cell.along(AXIS));
  }

  static constexpr bool MAY_BE_NEAR_SOLID = HAS_SOLID && NEAR_SIDE;

  // How many usable values of FIELD lie on the shorter side of the low midpoint along AXIS. It is 0
  // on a closed face, or on an edge that touches the solid.
  template <int FIELD, int AXIS, typename Neighbours>
  __forceinline__ int solid_distance(const Neighbours& q) const {
    if constexpr (!MAY_BE_NEAR_SOLID) return REACH;
    const Cell cell = q.cell,
               low{cell.i - (FIELD == U), cell.j - (FIELD == V), cell.k - (FIELD == W)};
    return min(code_of(q.auxiliary, cell).distance(AXIS),
               code_of(q.auxiliary, low).distance(AXIS)) +
           (FIELD == AXIS);
  }

  // The distance that chooses the stencil for FIELD along AXIS.
  template <int FIELD, int AXIS, typename Neighbours>
  __forceinline__ int distance(const Neighbours& q) const {
    const int from_wall = wall_distance<FIELD, AXIS>(q.cell);
    return MAY_BE_NEAR_SOLID ? max(1, min(min(from_wall, REACH), solid_distance<FIELD, AXIS>(q)))
                             : from_wall;
  }

  template <int FIELD, int AXIS>
  real per_distance_to_previous(int k) const {
    if constexpr (AXIS != Z) return PER_SPACING<AXIS>;
    return FIELD == W ? levels.per_thickness(k - 1) : levels.per_face_thickness(k);
  }

  // The departure velocity along AXIS where the fluxes of FIELD lie.
  template <int FIELD, int AXIS, typename Neighbours>
  __forceinline__ real advecting_velocity(const Neighbours& q) const {
    if constexpr (FIELD > W) {
      return q.template at<AXIS>();
    } else {
      // Weighting by thickness keeps the control volume of w free of divergence.
      constexpr bool WEIGHTED = STRETCHED && FIELD == W && AXIS != Z;
      constexpr int WIDTH = VELOCITY_STENCIL == Stencil::Centered2 ? 1 : 2;
      Taps<WIDTH> taps = q.template along<AXIS, FIELD, WIDTH>();
      for_each<0, WEIGHTED ? 2 * WIDTH : 0>([&](auto n) {
        taps.values[n.value] *= levels.thickness(level_near(q.cell.k, n.value - WIDTH, NZ));
      });
      const real mean = velocity_midpoint(distance<AXIS, FIELD>(q), taps);
      return WEIGHTED ? mean * levels.per_face_thickness(q.cell.k) : mean;
    }
  }

  // With departures u and q from the backgrounds U and Q, it is (u + U) q - kappa dq/dx + u Q.
  template <int FIELD, int AXIS, typename Neighbours>
  __forceinline__ real flux(const Neighbours& q) const {
    if (FIELD == W && NZ == 1) return 0;
    const Cell cell = q.cell;
    // Nothing crosses a wall or the solid: a condition there is among the sources.
    if (wall_distance<FIELD, AXIS>(cell) == 0) return 0;
    const bool is_touching = solid_distance<FIELD, AXIS>(q) == 0;
    if (FIELD > W && is_touching) return 0;
    const int distance = this->distance<FIELD, AXIS>(q);

    const real departure = HAS_ADVECTION ? advecting_velocity<FIELD, AXIS>(q) : 0;
    real total = departure;
    constexpr Table STEADY = BACKGROUND_VELOCITY[FIELD][AXIS];
    if constexpr (STEADY.exists()) total += look_up(backgrounds, STEADY, cell);

    const Taps<REACH> values = q.template along<FIELD, AXIS, REACH>();
    constexpr int LEAST_DISTANCE = (MAY_BE_NEAR_WALL<AXIS>) || MAY_BE_NEAR_SOLID ? 1 : REACH;
    real flux = total * advected_midpoint<LEAST_DISTANCE>(distance, values, !signbit(total));

    constexpr real DIFFUSIVITY = DIFFUSIVITIES[FIELD][AXIS];
    if constexpr (DIFFUSIVITY != 0) {
      if (!is_touching)
        flux -=
            DIFFUSIVITY * per_distance_to_previous<FIELD, AXIS>(cell.k) * (values(0) - values(-1));
    }
    // Elsewhere the stress leaves out -nu du_j/dx_i, which has no divergence. To have no stress
    // here, this edge must take its share of that back.
    if constexpr (MAY_BE_NEAR_SOLID && FIELD <= W && FIELD != AXIS && ISOTROPIC_VISCOSITY != 0) {
      const Taps<1> across = q.template along<AXIS, FIELD, 1>();
      if (is_touching)
        flux += ISOTROPIC_VISCOSITY * per_distance_to_previous<AXIS, FIELD>(cell.k) *
                (across(0) - across(-1));
    }

    constexpr Table FROM_LOW = ADVECTED[FIELD][AXIS][0], FROM_HIGH = ADVECTED[FIELD][AXIS][1];
    if constexpr (FROM_LOW.exists()) {
      // The tables for narrower stencils come before these.
      constexpr Index SPACING = ADVECTED_SPACINGS[FIELD][AXIS];
      const Index before = MAY_BE_NEAR_SOLID ? (REACH - distance) * SPACING : 0;
      const real low = look_up(backgrounds, FROM_LOW, cell, -before);
      const real high = CENTERED ? low : look_up(backgrounds, FROM_HIGH, cell, -before);
      flux += departure * (signbit(departure) ? high : low);
    }

    if constexpr (ExtraFlux<FIELD, AXIS>::RESULTS > 0) {
      // The w on the bottom lid is never stepped, so any level that can be read will do.
      real extra[1];
      ExtraFlux<FIELD, AXIS>::evaluate(
          q, {cell.i, cell.j, FIELD == W && WALLS_IN_Z ? max(cell.k, 1) : cell.k}, extra);
      flux += extra[0];
    }
    return flux;
  }
};
