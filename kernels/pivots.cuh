// The pivots of the tridiagonal system of each horizontal mode.

// Without walls, slow modes m and n - m share an eigenvalue, and so their pivots.
constexpr Index DISTINCT_MODES =
    Index(FAST_MODES) * (SLOW_WALLS ? SLOW_POINTS : SLOW_POINTS / 2 + 1);
// With walls along the fast axis, the two parts of a value are different modes: see cosine.cuh.
constexpr int PARTS = FAST_WALLS ? 2 : 1;

inline Index distinct_mode(Index mode) {
  const int slow = mode / FAST_MODES, fast = mode % FAST_MODES;
  return Index(SLOW_WALLS ? slow : min(slow, SLOW_POINTS - slow)) * FAST_MODES + fast;
}

inline double eigenvalue(int mode, int points, bool has_walls, double per_spacing) {
  const double root = 2 * sinpi(double(mode) / points / (has_walls ? 2 : 1)) * per_spacing;
  return root * root;
}

// The pivots of one part of a mode, from the bottom up. A pivot is its upper coupling plus an
// excess, whose recurrence never subtracts.
struct Pivots {
  // The mode's eigenvalue, and the excess that the level below has handed on.
  double horizontal, inherited = 0;

  Pivots() = default;
  Pivots(int fast, int slow, int part)
      : horizontal(eigenvalue(part == 0 ? fast : FAST_POINTS - fast, FAST_POINTS, FAST_WALLS,
                              NX > 1 ? PER_DX : PER_DY) +
                   eigenvalue(slow, SLOW_POINTS, SLOW_WALLS, PER_DY)) {}
  // The pivots of the nth part of all the distinct modes.
  explicit Pivots(Index n) : Pivots(n / PARTS % FAST_MODES, n / PARTS / FAST_MODES, n % PARTS) {}

  // The reciprocal of the pivot of level k.
  real next(Levels levels, int k) {
    const double upper = levels.coupling(k + 1);
    const double excess = horizontal * levels.thickness(k) + inherited;
    // The mean mode's last pivot is 0: its potential is free, and is pinned to 0 there.
    const double result = upper + excess > 0 ? reciprocal(upper + excess) : 0;
    inherited = upper * excess * result;
    return result;
  }

  // The excess of level k, if the elimination runs from the lid down.
  double excess_from_lid(Levels levels, int k) const {
    double excess = horizontal * levels.thickness(NZ - 1);
    for (int level = NZ - 2; level >= k; --level) {
      const double upper = levels.coupling(level + 1);
      excess = horizontal * levels.thickness(level) + upper * excess * reciprocal(upper + excess);
    }
    return excess;
  }
};
