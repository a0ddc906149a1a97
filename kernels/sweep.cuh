// Sweeps over tiles, and reductions in a fixed order.

constexpr int PASS_THREADS = SWEEP_TILE.x * SWEEP_TILE.y;

// Combines one value from each thread, in a fixed order. Only the first thread gets the result.
template <typename Combine>
double over_block(double own, Combine combine) {
  constexpr int WARP = SWEEP_TILE.x, WARPS = SWEEP_TILE.y;
  const auto over_lanes = [&](double value, int lanes) {
#pragma unroll
    for (int half = lanes / 2; half > 0; half /= 2)
      value = combine(value, __shfl_down_sync(~0u, value, half));
    return value;
  };
  __shared__ double of_warps[WARPS];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  own = over_lanes(own, WARP);
  __syncthreads();
  if (thread % WARP == 0) of_warps[thread / WARP] = own;
  __syncthreads();
  return thread < WARP ? over_lanes(of_warps[thread % WARPS], WARPS) : 0;
}

inline bool is_first_thread() { return threadIdx.x == 0 && threadIdx.y == 0; }

// Visits each cell of this thread's column of its tile.
template <typename Visit>
__forceinline__ void over_column(Visit visit, Extent extent = OWN) {
  Cell cell = column_base(SWEEP_TILE, extent);
  if (cell.i >= NX || cell.j >= NY) return;
#pragma unroll 1
  for (const int end = min(cell.k + SWEEP_TILE.z, extent.end); cell.k < end; ++cell.k) visit(cell);
}

// Combines the `parts` of one result, none of them negative. A launch has a block for each result.
template <typename Combine>
double over_parts(In<double> parts, Combine combine) {
  const Index count = parts.array.length / gridDim.x;
  double own = 0;
#pragma unroll 8
  for (Index part = threadIdx.x; part < count; part += PASS_THREADS)
    own = combine(own, parts[blockIdx.x * count + part]);
  return over_block(own, combine);
}
