// The spectrum as columns along z: the real and the imaginary part of a mode are each one.

constexpr Index COLUMNS = 2 * MODES;

inline Index pivot_of(Index column) { return distinct_mode(column / 2) * PARTS + column % PARTS; }

inline Index in_spectrum(int k, Index column) {
  return SPECTRUM_START + (k - OWN.first) * COLUMNS + column;
}
