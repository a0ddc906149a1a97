// Which mode a thread of the tridiagonal solve takes, and how it gets that mode's values.
//
// A real transform of n points is a complex one of n/2, of the even points plus i times the odd
// ones, and then a pass that separates the modes. If IS_PACKED, cuFFT leaves that pass to the
// solve, which has the values in its registers anyway. From the complex transform Z, mode (m, l) is
//
//   F = (Z + Z') / 2 - i exp(-2 pi i m / n) (Z - Z') / 2,   with Z' = conj Z(n/2 - m, -l).
//
// The conjugate of the weight gives Z back from F and F'. Neighbouring threads take the two
// partners.

struct Column {
  // The inverse complex transform sums half as many terms as the real one.
  static constexpr real SCALE = IS_PACKED ? 2 : 1;
  Index mode;
  bool exists;

  explicit Column(Index thread) : mode(thread), exists(thread < MODES), place(thread) {
    if (!IS_PACKED) return;
    int fast = thread / 2 % HALF, slow = thread / 2 / HALF;
    // Two of the rows hold their own partners.
    exists = 2 * slow <= SLOW_POINTS && (2 * slow % SLOW_POINTS > 0 || 2 * fast <= HALF);
    if (thread % 2 == 1) fast = HALF - fast, slow = (SLOW_POINTS - slow) % SLOW_POINTS;
    mode = Index(slow) * FAST_MODES + fast, place = Index(slow) * HALF + fast % HALF;
    double sine, cosine;
    sincospi(double(fast) / HALF, &sine, &cosine);
    weight = {real(-sine), real(-cosine)};
  }

  complex& at(Out<real> scratch, Index k) const {
    return spectrum(scratch, 0, k * (IS_PACKED ? HALF : FAST_MODES) * SLOW_POINTS + place);
  }

  // Every thread of a warp must call these together.
  complex unpack(complex value) const { return mix(value, weight); }
  complex pack(complex value) const { return mix(value, conjugate(weight)); }

 private:
  static constexpr int HALF = IS_PACKED ? FAST_POINTS / 2 : 1;
  Index place;
  complex weight{};

  static complex mix(complex own, complex weight) {
    if (!IS_PACKED) return own;
    const complex other{__shfl_xor_sync(~0u, own.x, 1), -__shfl_xor_sync(~0u, own.y, 1)};
    return real(0.5) * (own + other + weight * (own - other));
  }
};
