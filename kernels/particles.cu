// Steps a set of particles, one to a thread. src/cpu/particles.rs is the Rust twin.
//
// The generated `Motion` gives the rate of each variable, each deposit, and the terms of a random
// walk. `RELEASE` and `COUNTER` are the variables that hold a particle's time of release and its
// count of random steps. Each is 0 in a set that has none.

// Particles on their way between ranks: their count, and then each one's slot, number, variables
// and rates.
constexpr int RECORD = 2 + 2 * VARIABLES;

inline void depart(Index slot, Out<double> values, const double* rates, Out<double> travellers) {
  const Index start = 1 + RECORD * Index(atomicAdd(&travellers[0], 1.0));
  travellers[start] = slot, travellers[start + 1] = values[VARIABLES * slots_of(values) + slot];
  for_each<0, VARIABLES>([&](auto n) {
    travellers[start + 2 + n.value] = values[n.value * slots_of(values) + slot];
    travellers[start + 2 + VARIABLES + n.value] = rates[n.value];
  });
}

inline void arrive(In<double> travellers, int count, Out<double> values, Out<double> last_rates) {
  if (thread_number() >= count) return;
  const Index start = 1 + RECORD * thread_number(), slot = travellers[start];
  values[VARIABLES * slots_of(values) + slot] = travellers[start + 1];
  for_each<0, VARIABLES>([&](auto n) {
    values[n.value * slots_of(values) + slot] = travellers[start + 2 + n.value];
    last_rates[n.value * slots_of(values) + slot] = travellers[start + 2 + VARIABLES + n.value];
  });
}

// The share of the step that comes after a particle's release.
inline double share_after(double release, In<double> clock) {
  return release <= clock[1] ? 1 : fmax((clock[4] - release) / clock[0], 0.0);
}

// src/discretisation/random_walk.rs gives the scheme.
__forceinline__ void walk(Walls walls, unsigned number, const double* terms, double dt,
                          double (&values)[VARIABLES]) {
  const unsigned long long steps = values[COUNTER];
  values[COUNTER] += 1;
  if (dt == 0 || walls.holds(values)) return;
  const double from[3] = {values[X], values[Y], values[Z]};
  for_each<X, 3>([&](auto n) {
    const double spread = terms[2 * n.value], drift = terms[2 * n.value + 1];
    if (spread == 0 && drift == 0) return;
    const double noise = normal_number(number, unsigned(steps), unsigned(steps >> 32), n.value,
                                       FIRST_KEY, SECOND_KEY);
    values[n.value] += spread * sqrt(dt) * noise + 0.5 * drift * dt * (noise * noise + 1);
  });
  bool is_mirrored[3] = {};
  walls.stops = 0;
  walls.confine(from, values, is_mirrored);
}

inline void advance(Inputs<> inputs, Walls walls, In<double> clock, int stage, Out<double> values,
                    Out<double> last_rates, Out<double> travellers, Ledger ledger) {
  const Index slot = thread_number();
  if (slot >= slots_of(values)) return;
  const double gamma = stage == 0 ? GAMMA_0 : stage == 1 ? GAMMA_1 : GAMMA_2;
  const double zeta = stage == 1 ? ZETA_1 : ZETA_2;
  const Particle particle(inputs, walls.z_faces, values, slot);
  if (!particle.is_own) {
    if (DEPOSITS > 0) ledger.cell(slot) = -1;
    return;
  }
  double rates[Motion::RESULTS];
  Motion::evaluate(particle, {}, rates);
  const double share = RELEASE > 0 ? share_after(particle.values[RELEASE], clock) : 1;
  const double dt = share * clock[0];
  const bool has_settled = walls.holds(particle.values);
  double stepped[VARIABLES];
  for_each<0, VARIABLES>([&](auto n) {
    const double earlier = stage > 0 ? zeta * last_rates[n.value * slots_of(values) + slot] : 0;
    const bool is_held = share == 0 || (has_settled && n.value <= Z);
    stepped[n.value] = is_held ? particle.values[n.value]
                               : particle.values[n.value] + dt * (gamma * rates[n.value] + earlier);
  });
  bool is_mirrored[3] = {};
  walls.confine(particle.values, stepped, is_mirrored);
  if constexpr (COUNTER > 0) {
    if (stage == 2)
      walk(walls, unsigned(values[VARIABLES * slots_of(values) + slot]),
           rates + VARIABLES + DEPOSITS, dt, stepped);
  }
  for_each<0, VARIABLES>([&](auto n) {
    double& rate = rates[n.value];
    if constexpr (n.value <= Z) rate = is_mirrored[n.value] ? -rate : rate;
    values[n.value * slots_of(values) + slot] = stepped[n.value];
    if (stage < 2) last_rates[n.value * slots_of(values) + slot] = rate;
  });
  if (!is_in_slab(walls.z_faces, stepped[Z])) depart(slot, values, rates, travellers);
  if (DEPOSITS > 0) {
    for_each<0, DEPOSITS>([&](auto n) { rates[VARIABLES + n.value] *= share; });
    const bool deposits = particle.is_located && share > 0;
    ledger.enter(slot, deposits ? particle.cell().dense() : -1, rates + VARIABLES, stage);
  }
}

// Between steps no cell has an owner, so those places count its particles, and are then cleared.
inline void count_crowds(In<double> z_faces, In<double> values, bool clears, Ledger ledger) {
  if (thread_number() >= slots_of(values)) return;
  const Particle particle({}, z_faces, values, thread_number());
  if (!particle.is_located) return;
  unsigned& crowd = ledger.owner(particle.cell().dense());
  if (clears) {
    crowd = 0;
  } else {
    atomicAdd(&crowd, 1u);
  }
}

// For each block, the largest stiffness, and how far from the end the first particle is that is
// not finite.
inline void reductions(Inputs<> inputs, In<double> z_faces, In<double> values, Ledger ledger,
                       Out<double> blocks) {
  const Index slot = thread_number();
  double stiffness[1] = {}, poison = 0;
  if (slot < slots_of(values)) {
    Particle particle(inputs, z_faces, values, slot);
    if (COUNTS_CROWDS && particle.is_located)
      particle.crowd = ledger.owner(particle.cell().dense());
    if (particle.is_own) Stiffness::evaluate(particle, {}, stiffness);
    for_each<0, VARIABLES>([&](auto n) { poison += 0 * particle.values[n.value]; });
  }
  const double max_rates[2] = {
      stiffness[0], isnan(poison) ? COUNT - values[VARIABLES * slots_of(values) + slot] : 0};
#pragma unroll
  for (int n = 0; n < 2; ++n) {
    const double largest = over_block(max_rates[n], [](double a, double b) { return fmax(a, b); });
    if (is_first_thread()) blocks[Index(n) * gridDim.x + blockIdx.x] = largest;
  }
}

#define PARTICLE_KERNELS(NAME)                                                                     \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS, 2)                                    \
      NAME(In<real> state, In<real> auxiliary, In<double> lookup_table, In<double> z_faces,        \
           In<double> fluid_bits, In<double> clock, int stage, Out<double> values,                 \
           Out<double> last_rates, Out<double> travellers, Out<double> books, Out<float> owners) { \
    advance({state, auxiliary, lookup_table}, {z_faces, fluid_bits, STOPS}, clock, stage, values,  \
            last_rates, travellers, {books, owners});                                              \
  }                                                                                                \
  extern "C" __global__ void NAME##_arrive(In<double> travellers, int count, Out<double> values,   \
                                           Out<double> last_rates) {                               \
    arrive(travellers, count, values, last_rates);                                                 \
  }                                                                                                \
  extern "C" __global__ void __launch_bounds__(PASS_THREADS) NAME##_survey(                        \
      In<real> state, In<real> auxiliary, In<double> lookup_table, In<double> z_faces,             \
      In<double> values, Out<float> owners, Out<double> blocks) {                                  \
    reductions({state, auxiliary, lookup_table}, z_faces, values, {{}, owners}, blocks);           \
  }                                                                                                \
  extern "C" __global__ void NAME##_crowds(In<double> z_faces, In<double> values, int clears,      \
                                           Out<float> owners) {                                    \
    count_crowds(z_faces, values, clears, {{}, owners});                                           \
  }                                                                                                \
  extern "C" __global__ void NAME##_survey_finish(In<double> blocks, Out<double> max_rates) {      \
    const double largest = over_parts(blocks, [](double a, double b) { return fmax(a, b); });      \
    if (is_first_thread()) max_rates[blockIdx.x] = largest;                                        \
  }
