// Turns the Fourier transform into a cosine transform along each axis that has walls, after Makhoul
// (1980). src/cpu/cosine.rs is the Rust twin.
//
// The cells were put in `transform_order` first. Along the fast axis, mode m is turned by a quarter
// of its own angle; its real part is then cosine mode m, and its imaginary part cosine mode n - m.
// Along the slow axis, modes l and n - l are mixed, into two cosine modes, or without walls into a
// cosine and a sine, so that the two parts stay apart.

constexpr int SLOW_PAIRS = SLOW_POINTS / 2 + 1;

inline complex times(complex a, complex b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
inline complex conjugate(complex a) { return {a.x, -a.y}; }

inline complex quarter_turn(bool has_walls, int mode, int points) {
  double sine = 0, cosine = 1;
  if (has_walls) sincospi(-0.5 * mode / points, &sine, &cosine);
  return {real(cosine), real(sine)};
}

// One thread for each pair of modes, on COSINE_LEVELS levels.
template <bool FORWARD>
void mix_modes(Out<real> scratch) {
  const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  const int fast = thread % FAST_MODES, slow = thread / FAST_MODES % SLOW_PAIRS;
  const Index first = thread / FAST_MODES / SLOW_PAIRS * COSINE_LEVELS;
  const int partner = (SLOW_POINTS - slow) % SLOW_POINTS;
  const complex along_fast = quarter_turn(FAST_WALLS, fast, FAST_POINTS);
  const complex along_slow = quarter_turn(SLOW_WALLS && partner != slow, slow, SLOW_POINTS);
  const complex own_turn = times(along_fast, along_slow);
  const complex partner_turn = times(along_fast, conjugate(along_slow));
  const auto mode = [&](int row, int n) -> complex& {
    return spectrum(scratch, first + n, Index(row) * FAST_MODES + fast);
  };

  // Every load comes before any store, so that they are all in flight together.
  complex own[COSINE_LEVELS], other[COSINE_LEVELS];
#pragma unroll
  for (int n = 0; n < COSINE_LEVELS; ++n) {
    if (first + n < OWN.count()) own[n] = mode(slow, n), other[n] = mode(partner, n);
  }
#pragma unroll
  for (int n = 0; n < COSINE_LEVELS; ++n) {
    if (first + n >= OWN.count()) break;
    if (partner == slow) {
      mode(slow, n) = times(own[n], FORWARD ? own_turn : conjugate(own_turn));
    } else if (FORWARD) {
      const complex a = times(own[n], own_turn), b = times(other[n], partner_turn);
      mode(slow, n) = {a.x + b.x, a.y + b.y};
      mode(partner, n) = {b.y - a.y, a.x - b.x};
    } else {
      const complex a = own[n], b = other[n];
      mode(slow, n) = times({(a.x + b.y) / 2, (a.y - b.x) / 2}, conjugate(own_turn));
      mode(partner, n) = times({(a.x - b.y) / 2, (a.y + b.x) / 2}, conjugate(partner_turn));
    }
  }
}

extern "C" __global__ void to_cosines(Out<real> scratch) { mix_modes<true>(scratch); }

extern "C" __global__ void from_cosines(Out<real> scratch) { mix_modes<false>(scratch); }
