// Clips negative values, and keeps each group's sum. src/cpu/positive.rs is the Rust twin.
//
// The generated constants give, for every field, whether it `IS_KEPT_POSITIVE`, its `WEIGHTS`
// in each of the `GROUPS`, and its `COEFFICIENTS` in each of the `TOTALS`, which lie in `ARRAYS`.

// Calls `body` with each field of a group, and its weight.
template <int GROUP, typename Body>
__forceinline__ void over_group(Body body) {
  for_each<0, FIELDS>([&](auto field) {
    constexpr double WEIGHT = WEIGHTS[GROUP][field.value];
    if constexpr (WEIGHT > 0) body(field.value, WEIGHT);
  });
}

template <typename Body>
__forceinline__ void over_members(Body body) {
  for_each<0, FIELDS>([&](auto field) {
    constexpr bool IS = IS_KEPT_POSITIVE[field.value];
    if constexpr (IS) body(field);
  });
}

// q = q+ sum(w q)+ / sum(w q+), where q+ = max(q, 0). Gives sum(w (-q)+), the amount clipped.
template <int GROUP>
__forceinline__ double rescale(double (&values)[FIELDS]) {
  double surplus = 0, deficit = 0;
  over_group<GROUP>([&](int field, double weight) {
    surplus += weight * fmax(values[field], 0.0);
    deficit += weight * fmax(-values[field], 0.0);
  });
  if (deficit > 0) {
    const double factor = surplus > deficit ? (surplus - deficit) / surplus : 0;
    // A product leaves a NaN or an infinity for the health check to find.
    over_group<GROUP>([&](int field, double) {
      values[field] = fabs(values[field]) * (values[field] < 0 ? 0 : factor);
    });
  }
  return deficit;
}

// `clipped_amounts` has a sum for each group and each tile. The neighbours' levels are clipped but
// not counted. Unless it is told to look `everywhere`, it visits only the tiles in which the
// tendency kernels have marked `negatives`.
extern "C" __global__ void __launch_bounds__(PASS_THREADS)
    clip(Out<real> state, Out<real> auxiliary, In<real> levels, int everywhere,
         Out<float> negatives, Out<double> clipped_amounts) {
  if (!__syncthreads_or(everywhere || negatives[blockIdx.x] != 0)) return;
  if (is_first_thread()) negatives[blockIdx.x] = 0;
  double deficits[GROUPS] = {};
  bool has_clipped = false;
  over_column(
      [&](Cell cell) {
        real before[FIELDS];
        bool is_negative = false;
        over_members([&](auto field) {
          before[field.value] = around(cell, state, field.value)[0];
          is_negative |= before[field.value] < 0;
        });
        if (!is_negative) return;
        has_clipped = true;
        double values[FIELDS];
        over_members([&](auto field) { values[field.value] = before[field.value]; });
        for_each<0, GROUPS>([&](auto group) {
          const double deficit = rescale<group.value>(values) * Levels{levels}.thickness(cell.k);
          if (!IS_SPLIT || OWN.holds(cell.k)) deficits[group.value] += deficit;
        });
        over_members(
            [&](auto field) { around(cell, state, field.value)[0] = values[field.value]; });
        for_each<0, TOTALS>([&](auto total) {
          constexpr int TOTAL = total.value, ARRAY = ARRAYS[TOTAL];
          double change = 0;
          over_members([&](auto field) {
            constexpr double COEFFICIENT = COEFFICIENTS[TOTAL][field.value];
            change += COEFFICIENT * (double(real(values[field.value])) - before[field.value]);
          });
          around(cell, auxiliary, ARRAY)[0] += real(change);
        });
      },
      HELD);
  if (!__syncthreads_or(has_clipped)) return;
  for_each<0, GROUPS>([&](auto group) {
    const double sum = over_block(deficits[group.value], [](double a, double b) { return a + b; });
    if (is_first_thread()) clipped_amounts[Index(group.value) * gridDim.x + blockIdx.x] += sum;
  });
}
