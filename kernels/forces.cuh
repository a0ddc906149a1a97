// Rotation and buoyancy. src/cpu/forces.rs is the Rust twin.

// f <v> for u, and -f <u> for v.
template <int FIELD, typename Neighbours>
__forceinline__ real coriolis_force(const Neighbours& q) {
  constexpr int OTHER = FIELD == U ? V : U, EAST = FIELD == U ? -1 : 1;
  const real sum = (q.template at<OTHER>() + q.template at<OTHER, EAST>()) +
                   (q.template at<OTHER, 0, -EAST>() + q.template at<OTHER, EAST, -EAST>());
  return (FIELD == U ? CORIOLIS : -CORIOLIS) / 4 * sum;
}

// <b> for w. Between lids, the projection cancels any force that is uniform across a level, but
// only to round-off. Taking out each level's first value in the fluid beforehand leaves a
// stratified fluid exactly at rest.
template <typename Neighbours>
__forceinline__ real buoyancy_force(const Neighbours& q) {
  real force = 0;
  for_each<0, FIELDS>([&](auto tracer) {
    constexpr real COEFFICIENT = UPWARD * BUOYANCY[tracer.value];
    if constexpr (COEFFICIENT != 0) {
      const Taps<1> values = q.template along<tracer.value, Z, 1>();
      const auto departure = [&](int up) {
        if (!WALLS_IN_Z) return values(up);
        return values(up) -
               around(q.level_reference(max(q.cell.k + up, 0)), q.state, tracer.value)[0];
      };
      force += COEFFICIENT / 2 * (departure(-1) + departure(0));
    }
  });
  return force;
}

// Adding minus zero takes no instruction.
template <int FIELD, typename Neighbours>
__forceinline__ real body_force(const Neighbours& q) {
  if constexpr (FIELD < W && CORIOLIS != 0) return coriolis_force<FIELD>(q);
  if constexpr (FIELD == W) return buoyancy_force(q);
  return real(-0.0);
}
