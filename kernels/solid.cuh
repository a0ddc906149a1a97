// The topography. `MaskCode` in src/discretisation/mask.rs is the Rust twin, and explains the bits.

// The auxiliary array that holds the codes, if the grid HAS_SOLID.
constexpr int MASK = 0;

struct MaskCode {
  unsigned bits;

  int distance(int axis) const { return bits >> (1 + 3 * axis) & 7; }
  // Whether a field is stepped at its point of this cell.
  bool is_open(int field) const { return field <= W ? distance(field) > 0 : bits > 0; }
};

// The code of a cell that no stencil reaches the solid from.
constexpr MaskCode OPEN_CODE{1 + (0b001001001 << 1) * REACH};

// The code of a cell, or of the nearest within the lids.
template <typename Auxiliary>
MaskCode code_of(Auxiliary auxiliary, Cell cell) {
  if (!HAS_SOLID) return OPEN_CODE;
  return {unsigned(around({cell.i, cell.j, level_near(cell.k, 0, NZ - 1)}, auxiliary, MASK)[0])};
}
