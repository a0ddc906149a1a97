// Undoes the transform of divergence_x.cu.
//
// The modes A and B of two real rows make one complex line: Z(m) = A(m) + i B(m), and
// Z(-m) = conj A(m) + i conj B(m).

// Leaves phi on level k in `lines`, for two rows a line, from `first_row` on. Row -1 is the one
// before row 0.
template <int LINES, int THREADS>
__forceinline__ void transform_back(Lines<NX, LINES, THREADS, 0>& lines, In<real> roots,
                                    Out<real> scratch, int first_row, int k) {
  constexpr int TASKS = FAST_MODES * LINES;
  // Every load comes before any store, so that they are all in flight together.
  complex rows[pieces(TASKS, THREADS)][2];
  share_out<TASKS, THREADS>([&](unsigned task, int nth) {
    const int j = first_row + 2 * (task % LINES) + 1;
    const Index start = Index(task / LINES) * NY;
    rows[nth][0] = spectrum(scratch, k - OWN.first, start + previous<Y>(min(j, NY)));
    rows[nth][1] = spectrum(scratch, k - OWN.first, start + min(j, NY - 1));
  });
  barrier();
  share_out<TASKS, THREADS>([&](unsigned task, int nth) {
    const unsigned line = task % LINES, mode = task / LINES, mirror = (NX - mode) % NX;
    const auto [a, b] = rows[nth];
    lines.mode(line, mirror) = conjugate(a) + times_i(conjugate(b));
    // A mode that is its own mirror image is real.
    lines.mode(line, mode) = mode == mirror ? complex{a.x, b.x} : a + times_i(b);
  });
  barrier();
  lines.inverse(roots);
}

// Leaves phi on level k where cuFFT would, from `first_row` on.
template <int LINES, int THREADS>
__forceinline__ void leave_potential(Lines<NX, LINES, THREADS, 0>& lines, In<real> roots,
                                     Out<real> scratch, int first_row, int k) {
  transform_back(lines, roots, scratch, first_row, k);
  share_out<NX, THREADS>([&](int i, int) {
    for_each<0, LINES>([&](auto line) {
      const complex pair = lines.at(line.value, i);
      // The line is in the order of the transform, as phi is.
      const int j = first_row + 2 * line.value;
      if (j < NY) scratch[in_scratch(0, j, k) + i] = pair.x;
      if (j + 1 < NY) scratch[in_scratch(0, j + 1, k) + i] = pair.y;
    });
  });
}
