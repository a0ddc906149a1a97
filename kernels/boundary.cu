// The operations on the vectors of the iteration over topography. src/cpu/boundary.rs is the Rust
// twin.

// Adds sources to the right-hand sides that cuFFT will transform.
extern "C" __global__ void add_sources(In<double> table, In<double> vectors, int sources,
                                       Out<real> scratch) {
  const Index place = thread_number();
  if (place >= BOUNDARY_CELLS) return;
  const Cell cell = Boundary{table}.cell(place);
  scratch[in_scratch(cell.i, cell.j, cell.k)] += as_side(vectors[in_vector(sources, place)]);
}

extern "C" __global__ void clear_sides(Out<real> scratch) {
  const Index first = SCRATCH_ORIGIN + Cell{0, 0, OWN.first}.dense();
  if (thread_number() < Index(NX) * NY * OWN.count()) scratch[first + thread_number()] = 0;
}

extern "C" __global__ void gather_potential(In<double> table, In<real> level_table,
                                            In<real> scratch, int values, int leak,
                                            Out<double> vectors) {
  const Index place = thread_number();
  if (place >= BOUNDARY_CELLS) return;
  const Boundary boundary{table};
  const Levels levels{level_table};
  const Cell cell = boundary.cell(place);
  const auto potential = [&](int axis, int steps) -> double {
    int sign = 1;
    return scratch[in_scratch(image<X>(cell.i + steps * (axis == X), false, sign),
                              image<Y>(cell.j + steps * (axis == Y), false, sign),
                              cell.k + steps * (axis == Z))];
  };
  const double own = potential(X, 0);
  double outflow = 0;
  for (int axis = X; axis <= Z; ++axis) {
    for (int side = 0; side < 2; ++side) {
      if (!boundary.is_closed(place, axis, side)) continue;
      const double per_width = axis == X ? PER_DX : PER_DY;
      const double coupling = axis == Z ? levels.coupling(cell.k + side)
                                        : levels.thickness(cell.k) * per_width * per_width;
      outflow += coupling * (own - potential(axis, 2 * side - 1));
    }
  }
  vectors[in_vector(values, place)] = own;
  vectors[in_vector(leak, place)] = outflow;
}

extern "C" __global__ void add_multiple(int target, double keep, int source, double factor,
                                        Out<double> vectors) {
  const Index place = thread_number();
  if (place >= BOUNDARY_CELLS) return;
  double& own = vectors[in_vector(target, place)];
  own = factor * vectors[in_vector(source, place)] + (keep == 0 ? 0 : keep * own);
}

// Visits this thread's share of its block's chunk.
template <typename Visit>
__forceinline__ void over_chunk(Boundary boundary, Visit visit) {
  const Index end = boundary.chunk_start(blockIdx.x + 1);
  for (Index place = boundary.chunk_start(blockIdx.x) + threadIdx.x; place < end;
       place += PASS_THREADS)
    visit(place);
}

extern "C" __global__ void subtract_from_basins(In<double> table, In<double> amounts, int vector,
                                                Out<double> vectors) {
  const double amount = amounts[Boundary{table}.basin(blockIdx.x)];
  over_chunk({table}, [&](Index place) { vectors[in_vector(vector, place)] -= amount; });
}

// `others` has the numbers of `count` vectors, five bits each.
extern "C" __global__ void __launch_bounds__(PASS_THREADS)
    chunk_products(In<double> table, In<real> level_table, In<double> vectors, int vector,
                   double others, int count, Out<double> results) {
  const Boundary boundary{table};
  double parts[2 + REMEMBERED] = {};
  over_chunk(boundary, [&](Index place) {
    const double value = vectors[in_vector(vector, place)];
    parts[0] += value;
    parts[1] =
        fmax(parts[1], fabs(value) * Levels{level_table}.per_thickness(boundary.cell(place).k));
#pragma unroll
    for (int n = 0; n < REMEMBERED; ++n) {
      if (n < count) parts[2 + n] += value * vectors[in_vector(Index(others) >> 5 * n & 31, place)];
    }
  });
#pragma unroll
  for (int n = 0; n < 2 + REMEMBERED; ++n) {
    if (n >= 2 + count) break;
    const double whole =
        over_block(parts[n], [=](double a, double b) { return n == 1 ? fmax(a, b) : a + b; });
    if (is_first_thread()) results[Index(blockIdx.x) * (2 + count) + n] = whole;
  }
}
