// The transforms along y, fused with the tridiagonal solve. solve_yz.cu has the kernel for a whole
// grid, and slab_yz.cu those for one slab of several.
//
// A block has one mode in x, and takes its levels a batch at a time. On the way up it transforms
// them and eliminates, but keeps only where each batch starts from. On the way down it does both
// again, substitutes and transforms back. That costs less than storing the eliminated values.

constexpr int THREADS = YZ_BATCH.threads, LEVELS = YZ_BATCH.lines,
              BATCHES = pieces(OWN.count(), LEVELS);
constexpr int MODES_A_THREAD = pieces(NY, THREADS);
using LevelBatch = Lines<NY, LEVELS, THREADS, NX>;

// Calls `visit` with each value of a batch in the spectrum, and its place in shared memory.
template <typename Visit>
__forceinline__ void pair_up(Out<real> scratch, int batch, LevelBatch& lines, Visit visit) {
  share_out<LEVELS * NY, THREADS>([&](unsigned task, int) {
    const int level = task / NY, j = task % NY, k = batch * LEVELS + level;
    if (OWN.count() % LEVELS == 0 || k < OWN.count())
      visit(spectrum(scratch, k, Index(blockIdx.x) * NY + j),
            lines.at(level, transform_order<Y>(j)));
  });
}

__forceinline__ void start_fetching(Out<real> scratch, int batch, LevelBatch& lines) {
  pair_up(scratch, batch, lines,
          [](complex& global, complex& shared) { start_copy<sizeof(complex)>(&shared, &global); });
}

// Between Fourier modes and cosine modes, if there are side walls.
__forceinline__ void mix_modes(LevelBatch& lines, In<real> roots, bool is_forward) {
  if (!WALLS_IN_X && !WALLS_IN_Y) return;
  const complex along_x = roots.pair(NX + NY + blockIdx.x);
  share_out<SLOW_PAIRS * LEVELS, THREADS>([&](unsigned task, int) {
    const unsigned level = task % LEVELS, mode = task / LEVELS;
    const CosinePair pair(mode, along_x, roots.pair(2 * NX + NY + mode));
    pair.mix(lines.mode(level, mode), lines.mode(level, (NY - mode) % NY), is_forward);
  });
  barrier();
}

inline complex by_parts(complex a, complex b) { return {a.x * b.x, a.y * b.y}; }

// The two sweeps of the Thomas algorithm, for the real and the imaginary part of one mode.
struct Column {
  Pivots pivots[PARTS];
  // The eliminated value of the level below, and the solution on the level above.
  complex below{0, 0}, above{0, 0};
  // On a slab: what enters from below, what would fall out of it if nothing entered, and the share
  // of the next level's value that would reach its bottom.
  complex entering{0, 0}, falling{0, 0}, transmission{1, 1};

  __forceinline__ void start(int mode) {
    for (int part = 0; part < PARTS; ++part) pivots[part] = Pivots(blockIdx.x, mode, part);
  }

  // Saves what the upward sweep has brought to a batch, or else takes that up again.
  __forceinline__ void restart(Out<real> scratch, Levels levels, int batch, int place,
                               bool is_saving) {
    constexpr Index RESTARTS = BATCHES * MODES;
    const Index own = batch * MODES + Index(blockIdx.x) * NY + place;
    complex& saved = reinterpret_cast<complex&>(scratch[RESTARTS_START + 2 * own]);
    if (is_saving)
      saved = below;
    else
      below = saved;
    for (int part = 0; part < PARTS; ++part) {
      real& inherited = scratch[RESTARTS_START + (2 + part) * RESTARTS + own];
      // Both sweeps go on from the rounded value, so that they have the same pivots.
      const real rounded = is_saving ? real(pivots[part].inherited) : inherited;
      if (is_saving) inherited = rounded;
      pivots[part].inherited = rounded;
    }
    if (!IS_SPLIT) return;
    // The share of what enters that has risen so far. It is the transmission with other couplings.
    complex& gain = reinterpret_cast<complex&>(scratch[RESTARTS_START + 4 * RESTARTS + 2 * own]);
    if (!is_saving)
      below = below + by_parts(gain, entering);
    else if (batch == 0)
      gain = transmission;
    else
      gain =
          levels.coupling(OWN.first) / levels.coupling(OWN.first + batch * LEVELS) * transmission;
  }

  // The solution on level SOURCE_LEVELS, with no right-hand side from there up. Eliminating those
  // levels from the lid down leaves (its excess + that from below) phi = coupling * below.
  __forceinline__ complex over_sources(Levels levels) const {
    real gains[PARTS];
    for (int part = 0; part < PARTS; ++part) {
      const double excess =
          pivots[part].excess_from_lid(levels, SOURCE_LEVELS) + pivots[part].inherited;
      gains[part] = excess > 0 ? levels.coupling(SOURCE_LEVELS) * reciprocal(excess) : 0;
    }
    return {gains[0] * below.x, gains[PARTS - 1] * below.y};
  }

  __forceinline__ void sweep(LevelBatch& lines, int place, Levels levels, int first,
                             bool is_descending, bool stops_short) {
    complex values[LEVELS], reciprocals[LEVELS];
    const int count = OWN.count() % LEVELS == 0 ? LEVELS : OWN.end - first;
    for_each<0, LEVELS>([&](auto n) {
      constexpr int N = n.value;
      if (N >= count) return;
      reciprocals[N].x = pivots[0].next(levels, first + N);
      reciprocals[N].y = PARTS == 1 ? reciprocals[N].x : pivots[PARTS - 1].next(levels, first + N);
      values[N] = below =
          by_parts(reciprocals[N], lines.at(N, place) + levels.coupling(first + N) * below);
      // The level at the lid passes on what it is given, as in partitioned_tridiagonal.cu.
      if (!IS_SPLIT || is_descending || first + N == NZ - 1) return;
      falling = falling + by_parts(transmission, below);
      transmission = by_parts(transmission, levels.coupling(first + N + 1) * reciprocals[N]);
    });
    if (!is_descending) return;
    if (stops_short) above = over_sources(levels);
    for_each<0, LEVELS>([&](auto n) {
      constexpr int N = LEVELS - 1 - n.value;
      if (N >= count) return;
      if (!IS_SPLIT || first + N < NZ - 1)
        above = values[N] + by_parts(levels.coupling(first + N + 1) * reciprocals[N], above);
      lines.at(N, place) = above;
    });
  }
};

enum class Sweeps { Both, Up, Down };

// `begin` and `end` are called with each column and its place. For sources beside the solid alone,
// phi is needed only there, so the sweeps stop at SOURCE_LEVELS.
template <Sweeps SWEEPS, typename Begin, typename End>
__forceinline__ void sweep_batches(Levels levels, In<real> roots, Out<real> scratch,
                                   bool is_for_sources, Begin begin, End end) {
  const bool stops_short = SOURCE_LEVELS < NZ && is_for_sources;
  const int top = (stops_short ? SOURCE_LEVELS / LEVELS : BATCHES) - 1;
  auto& buffers = shared_memory<LevelBatch[2], YZ_BATCH.shared_bytes>();
  // In both sweeps together, the top batch is visited once, and the others twice.
  const int first = SWEEPS == Sweeps::Down ? top : 0,
            visits = SWEEPS == Sweeps::Up ? top + 1 : 2 * top + 1;
  const auto batch_of = [=](int visit) { return min(visit, 2 * top - visit); };
  const auto fetch = [&](int visit) {
    start_fetching(scratch, batch_of(visit), buffers[visit % 2]);
  };
  fetch(first);
  Column columns[MODES_A_THREAD];
  share_out<NY, THREADS>([&](unsigned place, int nth) {
    columns[nth].start(mode_at<NY>(place));
    begin(columns[nth], place);
  });

#pragma unroll 1
  for (int visit = first; visit < visits; ++visit) {
    const int batch = batch_of(visit);
    const bool is_descending = SWEEPS == Sweeps::Both ? visit >= top : SWEEPS == Sweeps::Down;
    LevelBatch& lines = buffers[visit % 2];
    await_copies();
    if (visit + 1 < visits) fetch(visit + 1);
    share_out<NY, THREADS>([&](unsigned place, int nth) {
      if (IS_SPLIT || visit != top)
        columns[nth].restart(scratch, levels, batch, place, !is_descending);
    });
    lines.forward(roots);
    mix_modes(lines, roots, true);
    share_out<NY, THREADS>([&](unsigned place, int nth) {
      columns[nth].sweep(lines, place, levels, OWN.first + batch * LEVELS, is_descending,
                         stops_short && visit == top);
    });
    barrier();
    if (!is_descending) continue;
    mix_modes(lines, roots, false);
    lines.inverse(roots);
    pair_up(scratch, batch, lines, [](complex& global, complex& shared) { global = shared; });
  }
  share_out<NY, THREADS>([&](unsigned place, int nth) { end(columns[nth], place); });
}
