// The fluid cells that touch the solid, and the vectors that have a value for each.
// src/discretisation/mask.rs describes the lists, and src/dynamics/vectors.rs the vectors.

// `table` holds whole numbers. The generated constants say where each of its lists starts.
struct Boundary {
  In<double> table;

  Cell cell(Index place) const {
    const Index dense = Index(table[place]) >> 6;
    return {int(dense % NX), int(dense / NX % NY), int(dense / NX / NY)};
  }
  bool is_closed(Index place, int axis, int side) const {
    return Index(table[place]) >> (2 * axis + side) & 1;
  }

  // The cells in [z][y][x] order: how many come before row j of level k, and where the nth lies.
  Index before_row(int j, int k) const { return table[ROW_STARTS + Index(k - OWN.first) * NY + j]; }
  Index place_of_nth(Index n) const { return table[PLACES + n]; }

  Index chunk_start(int chunk) const { return table[CHUNK_STARTS + chunk]; }
  Index basin(int chunk) const { return table[CHUNK_BASINS + chunk]; }
};

inline Index in_vector(int vector, Index place) { return vector * BOUNDARY_CELLS + place; }

// A source, over the factor that the two transforms will multiply by.
inline real as_side(double source) { return source * (1.0 / (double(NX) * NY)); }
