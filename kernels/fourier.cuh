// Fourier transforms of lines in shared memory, for lengths whose prime factors are at most 7.
//
// They work in place, by decimation in frequency. So the forward transform leaves the modes in
// digit-reversed order, and the inverse takes them so. Neither divides by the length.

// sin(2 pi m / n) for m from 0 on, for the compiler to evaluate. The angle is reduced in integers.
constexpr double sine_of(int m, int n) {
  if (m >= n) return sine_of(m - n, n);
  if (2 * m > n) return -sine_of(n - m, n);
  if (4 * m > n) return sine_of(n - 2 * m, 2 * n);
  const double angle = 6.283185307179586 * m / n;
  double series = 1;
  for (int term = 24; term > 0; term -= 2)
    series = 1 - angle * angle / (term * (term + 1)) * series;
  return angle * series;
}

// exp(2 pi i M / N).
template <int M, int N>
struct Root {
  static constexpr real SINE = sine_of(M, N), COSINE = sine_of(4 * M + N, 4 * N);
};

// The transform of a few values in registers. SIGN is that of the exponent.
template <int SIGN, int N>
__forceinline__ void butterfly(complex (&a)[N]) {
  if constexpr (N % 2 == 0) {
    complex even[N / 2], odd[N / 2];
    for_each<0, N / 2>(
        [&](auto m) { even[m.value] = a[2 * m.value], odd[m.value] = a[2 * m.value + 1]; });
    butterfly<SIGN>(even), butterfly<SIGN>(odd);
    for_each<0, N / 2>([&](auto m) {
      constexpr int M = m.value;
      const complex turned = M == 0 ? odd[M]
                             : 4 * M == N
                                 ? real(SIGN) * times_i(odd[M])
                                 : odd[M] * complex{Root<M, N>::COSINE, SIGN * Root<M, N>::SINE};
      a[M] = even[M] + turned, a[M + N / 2] = even[M] - turned;
    });
  } else if constexpr (N > 1) {
    // Points n and N - n have the same cosines, and opposite sines.
    complex sums[N / 2 + 1], differences[N / 2 + 1];
    const complex first = a[0];
    for_each<1, N / 2>([&](auto n) {
      sums[n.value] = a[n.value] + a[N - n.value],
      differences[n.value] = a[n.value] - a[N - n.value];
      a[0] = a[0] + sums[n.value];
    });
    for_each<1, N / 2>([&](auto m) {
      constexpr int M = m.value;
      complex cosines = first, sines{-0.0, -0.0};
      for_each<1, N / 2>([&](auto n) {
        using Turn = Root<M * n.value, N>;
        cosines = cosines + Turn::COSINE * sums[n.value];
        sines = sines + SIGN * Turn::SINE * differences[n.value];
      });
      a[M] = cosines + times_i(sines), a[N - M] = cosines - times_i(sines);
    });
  }
}

// How many points each butterfly takes, in the pass that splits a span of this length.
constexpr int radix(int span) {
  if (span % 8 == 0 && span % 32 != 16) return 8;
  return span % 4 == 0 ? 4 : span % 2 == 0 ? 2 : span % 3 == 0 ? 3 : span % 5 == 0 ? 5 : 7;
}

// Where a mode lies in a transformed span.
template <int SPAN>
__forceinline__ unsigned place_of(unsigned mode) {
  if constexpr (SPAN == 1) {
    return 0;
  } else {
    constexpr unsigned RADIX = radix(SPAN);
    return mode % RADIX * (SPAN / RADIX) + place_of<SPAN / RADIX>(mode / RADIX);
  }
}

// The mode that lies at a place in a transformed span.
template <int SPAN>
__forceinline__ unsigned mode_at(unsigned place) {
  if constexpr (SPAN == 1) {
    return 0;
  } else {
    constexpr unsigned RADIX = radix(SPAN), STRIDE = SPAN / RADIX;
    return place / STRIDE + RADIX * mode_at<STRIDE>(place % STRIDE);
  }
}

// Shares the numbers below COUNT out among a block of THREADS. `visit` gets each of this thread's,
// and how many it has had before.
template <int COUNT, int THREADS, typename Visit>
__forceinline__ void share_out(Visit visit) {
  const unsigned thread = hidden<THREADS>(threadIdx.x);
#pragma unroll
  for (int nth = 0; nth < pieces(COUNT, THREADS); ++nth) {
    const int number = nth * THREADS + thread;
    if ((nth + 1) * THREADS <= COUNT || number < COUNT) visit(number, nth);
  }
}

// LINES lines of N points. `roots` has exp(-2 pi i n / N) from FIRST_ROOT on.
template <int N, int LINES, int THREADS, int FIRST_ROOT>
struct Lines {
  // Neighbouring threads take the same butterfly of different lines, which start in different banks
  // of shared memory. Where the lines are too few for that, gaps keep the butterflies apart.
  static constexpr int BANKS = 128 / sizeof(complex);
  static constexpr bool HAS_GAPS = LINES < BANKS && (N & (N - 1)) == 0;
  static constexpr unsigned padded(unsigned place) { return HAS_GAPS ? place + place / 8 : place; }
  static constexpr int PITCH = pieces(padded(N), BANKS) * BANKS + pieces(BANKS, LINES);
  complex values[LINES][PITCH];

  complex& at(unsigned line, unsigned place) { return values[line][padded(place)]; }
  complex& mode(unsigned line, unsigned mode) { return at(line, place_of<N>(mode)); }

  // A barrier must come before either transform. Each ends with one.
  template <int SPAN = N>
  __forceinline__ void forward(In<real> roots) {
    if constexpr (SPAN > 1) pass<-1, SPAN>(roots), forward<SPAN / radix(SPAN)>(roots);
  }
  template <int SPAN = N>
  __forceinline__ void inverse(In<real> roots) {
    if constexpr (SPAN > 1) inverse<SPAN / radix(SPAN)>(roots), pass<1, SPAN>(roots);
  }

 private:
  template <int SIGN, int SPAN>
  __forceinline__ void pass(In<real> roots) {
    constexpr int RADIX = radix(SPAN), STRIDE = SPAN / RADIX;
    share_out<LINES * N / RADIX, THREADS>([&](unsigned task, int) {
      const unsigned line = task % LINES, offset = task / LINES % STRIDE;
      const unsigned first = task / LINES / STRIDE * SPAN + offset;
      complex a[RADIX], *const points = &at(line, first);
      for_each<0, RADIX>([&](auto m) { a[m.value] = points[padded(m.value * STRIDE)]; });
      if constexpr (SIGN < 0) butterfly<SIGN>(a);
      if constexpr (STRIDE > 1) twiddle<SIGN>(a, roots, offset * (N / SPAN));
      if constexpr (SIGN > 0) butterfly<SIGN>(a);
      for_each<0, RADIX>([&](auto m) { points[padded(m.value * STRIDE)] = a[m.value]; });
    });
    barrier();
  }

  // Multiplies a[m] by the mth power of a root. Looking up each power of two keeps the rest
  // accurate.
  template <int SIGN, int RADIX>
  static __forceinline__ void twiddle(complex (&a)[RADIX], In<real> roots, unsigned root) {
    complex powers[RADIX];
    for_each<1, RADIX - 1>([&](auto m) {
      constexpr int M = m.value, LOWEST_BIT = M & -M;
      if constexpr (M == LOWEST_BIT) {
        powers[M] = roots.pair(FIRST_ROOT + M * root);
      } else {
        powers[M] = powers[LOWEST_BIT] * powers[M - LOWEST_BIT];
      }
      a[M] = a[M] * (SIGN < 0 ? powers[M] : conjugate(powers[M]));
    });
  }
};
