// The transform along x of rows of right-hand sides.
//
// Two real rows a and b make one complex line z = a + i b. Their modes are then
// A(m) = (Z(m) + conj Z(-m)) / 2 and B(m) = (Z(m) - conj Z(-m)) / 2i. The spectrum lies in
// [z][x mode][y] order.

// Transforms `lines`, which hold level k from `first_row` on. Hands `take` each mode, and its place
// in the spectrum.
template <int LINES, int THREADS, typename Take>
__forceinline__ void transform_rows(Lines<NX, LINES, THREADS, 0>& lines, In<real> roots,
                                    Out<real> scratch, int first_row, int k, Take take) {
  barrier();
  lines.forward(roots);
  share_out<FAST_MODES * 2 * LINES, THREADS>([&](unsigned task, int) {
    const unsigned row = task % (2 * LINES), mode = task / (2 * LINES);
    const complex z = lines.mode(row / 2, mode),
                  mirror = conjugate(lines.mode(row / 2, (NX - mode) % NX));
    if (first_row + row < NY)
      take(real(0.5) * (row % 2 ? times_i(mirror - z) : z + mirror),
           spectrum(scratch, k - OWN.first, Index(mode) * NY + first_row + row));
  });
}
