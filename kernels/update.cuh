// The Runge-Kutta update of one value: q* = q + dt (gamma G + zeta G-), where G- is the tendency of
// the stage before. What is touched only once is marked as streaming, to spare the caches.
//
// Each stage leaves the increment dt zeta G for the next. A field that KEEPS_OLD_VALUE spares the
// first stage that store: its old value is still in `next`, and q - q_old is dt gamma G.
//
// The FIELDS_IN_STRIPS then hold increments only from the second stage to the third, and keep most
// of them in the `spent` state that the first stage left. The second stage is launched a strip of
// rows at a time, from north to south, and each strip's increments go STRIP_SHIFT rows to the
// north, where that state has been read for the last time. The third stage goes from south to
// north, so it has used them before it writes there. Only the northern strip needs room of its own.

class Update {
 public:
  Update(double dt, int stage, bool is_northern, Out<real> next, Out<real> increments,
         Out<real> spent, Out<float> negatives)
      : stage(stage),
        is_northern(is_northern),
        gamma(dt * (stage == FIRST_STAGE    ? GAMMA_0
                    : stage == SECOND_STAGE ? GAMMA_1
                    : stage == THIRD_STAGE  ? GAMMA_2
                                            : 1)),
        next_zeta(dt * (stage == FIRST_STAGE    ? ZETA_1
                        : stage == SECOND_STAGE ? ZETA_2
                                                : 0)),
        next(next),
        increments(increments),
        spent(spent),
        negatives(negatives) {}

  // What lies in global memory for an update. `earlier` is what the stages before have left: an
  // increment, or the old value. A source that has been gathered lies where the next state will.
  struct Waiting {
    real earlier, gathered;
  };

  template <int FIELD>
  __forceinline__ Waiting load(Cell cell) const {
    constexpr bool IS_GATHERED = GATHERED[FIELD];
    const bool has_earlier = has_old_value<FIELD>() || has_increment<FIELD>();
    return {has_earlier ? __ldcs(has_old_value<FIELD>() ? &around(cell, next, FIELD)[0]
                                                        : &increment(cell, FIELD)[0])
                        : 0,
            IS_GATHERED ? __ldcs(&around(cell, next, FIELD)[0]) : real(-0.0)};
  }

  // Prefetches what `load` will read of a field, if that is one of the COUNT from FIRST.
  template <int FIRST, int COUNT>
  __forceinline__ void prefetch(Cell cell, int field) const {
    bool reads_next = false, reads_increments = false;
    for_each<FIRST, COUNT>([&](auto n) {
      constexpr bool IS_GATHERED = GATHERED[n.value];
      reads_next |= field == n.value && (IS_GATHERED || has_old_value<n.value>());
      reads_increments |= field == n.value && has_increment<n.value>();
    });
    if (reads_next) around(cell, next, field).prefetch(0);
    if (reads_increments) increment(cell, field).prefetch(0);
  }

  template <int FIELD>
  __forceinline__ void apply(Cell cell, bool is_open, real now, real tendency,
                             Waiting waiting) const {
    constexpr bool IS_COMPENSATED = COMPENSATED[FIELD], KEEPS_IT = KEEPS_OLD_VALUE[FIELD];
    const real earlier = waiting.earlier;
    tendency += waiting.gathered;
    const real inherited =
        has_old_value<FIELD>() ? real(ZETA_1 / GAMMA_0) * (now - earlier) : earlier;
    const real change = inherited + gamma * tendency, stepped = is_open ? now + change : 0;
    // A velocity stays zero on its walls.
    constexpr bool HAS_OWN_WALLS = FIELD <= W && HAS_WALLS<FIELD>;
    __stcs(&around(cell, next, FIELD)[0], HAS_OWN_WALLS && cell.along(FIELD) == 0 ? 0 : stepped);
    if (FIELD == W && cell.k == NZ - 1) around(cell, next, W)[STRIDE<Z>] = 0;
    constexpr bool IS_CLIPPED = IS_KEPT_POSITIVE[FIELD];
    if (IS_CLIPPED && stepped < 0) negatives[block_of(cell, SWEEP_TILE)] = 1;

    real* const left = &increment(cell, FIELD)[0];
    if constexpr (IS_COMPENSATED) {
      // Kahan's sum: the rounding error joins the next increment, from step to step too.
      if (stage != TRIAL_STAGE)
        __stcs(left, is_open ? (change - (stepped - now)) + next_zeta * tendency : 0);
    } else if (stage == SECOND_STAGE || (stage == FIRST_STAGE && !KEEPS_IT)) {
      __stcs(left, next_zeta * tendency);
    }
  }

 private:
  int stage;
  bool is_northern;
  real gamma, next_zeta;
  Out<real> next, increments, spent;
  Out<float> negatives;

  __forceinline__ Part<Out<real>> increment(Cell cell, int field) const {
    if (field >= FIELDS_IN_STRIPS) return around(cell, increments, increments_of(field));
    // The northern strips of these fields lie side by side, in one array.
    const int rows =
        is_northern ? field * (CELLS<ACROSS> - NORTHERN_STRIP) - NORTHERN_STRIP : STRIP_SHIFT;
    return around(cell.moved(0, rows), is_northern ? increments : spent, is_northern ? 0 : field);
  }

  template <int FIELD>
  bool has_old_value() const {
    constexpr bool KEEPS_IT = KEEPS_OLD_VALUE[FIELD];
    return KEEPS_IT && stage == SECOND_STAGE;
  }

  template <int FIELD>
  bool has_increment() const {
    constexpr bool IS_COMPENSATED = COMPENSATED[FIELD];
    return IS_COMPENSATED || stage == THIRD_STAGE ||
           (stage == SECOND_STAGE && !has_old_value<FIELD>());
  }
};
