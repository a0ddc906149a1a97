// The value midway between two points. src/model/advection.rs is the Rust twin.

inline real square(real value) { return value * value; }

// A power of two that brings a positive value into the range where its sixth power is safe.
inline double normaliser(double) { return 1.0; }
inline float normaliser(float value) {
  return __int_as_float(0x7f000000 - (__float_as_int(value) & 0x7f800000));
}

// Division to round-off, without the slow path for subnormals: WENO's floors rule them out.
inline double divide(double numerator, double denominator) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(denominator));
  const double error = fma(-denominator, guess, 1.0);
  return numerator * fma(guess, fma(error, error, error), guess);
}
inline float divide(float numerator, float denominator) {
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(denominator));
  return numerator * reciprocal;
}

// Below, d1 to d4 are the differences between five values in the direction of the flow, and the
// result is the step from the middle one. The WENO-Z weights c [1 + (tau / (beta + epsilon))^2] are
// multiplied through, which leaves one division.

inline real weno3_step(real d2, real d3) {
  const real beta0 = square(d3), beta1 = square(d2), sum = beta0 + beta1;
  const real epsilon = WENO_ABSOLUTE_EPSILON + WENO_RELATIVE_EPSILON * sum;
  const real scale = normaliser(sum + epsilon);
  const real tau_squared = square((beta0 - beta1) * scale);
  const real s0 = square((beta0 + epsilon) * scale), s1 = square((beta1 + epsilon) * scale);
  const real a0 = 2 * (s0 + tau_squared) * s1, a1 = (s1 + tau_squared) * s0;
  return divide(a0 * d3 + a1 * d2, 2 * (a0 + a1));
}

inline real weno5_step(real d1, real d2, real d3, real d4) {
  // The indicators, and so epsilon, are 4/3 of the reference's, which saves a product in each.
  const auto beta = [](real curve, real slope) {
    return real(13.0 / 3.0) * square(curve) + square(slope);
  };
  const real beta0 = beta(d4 - d3, d4 - 3 * d3);
  const real beta1 = beta(d3 - d2, d2 + d3);
  const real beta2 = beta(d2 - d1, 3 * d2 - d1);
  const real sum = beta0 + beta1 + beta2;
  const real epsilon = real(4.0 / 3.0) * WENO_ABSOLUTE_EPSILON + WENO_RELATIVE_EPSILON * sum;
  const real scale = normaliser(sum + epsilon);
  const real tau_squared = square((beta0 - beta2) * scale);
  const real s0 = square((beta0 + epsilon) * scale);
  const real s1 = square((beta1 + epsilon) * scale);
  const real s2 = square((beta2 + epsilon) * scale);
  // The ideal weights are as 3 : 6 : 1.
  const real a0 = (s0 + tau_squared) * (s1 * s2);
  const real a1 = (s1 + tau_squared) * (s0 * s2);
  const real a2 = (s2 + tau_squared) * (s0 * s1);
  const real blend = a0 * (12 * d3 - 3 * d4) + a1 * (6 * d2 + 12 * d3) + a2 * (5 * d2 - 2 * d1);
  return divide(blend, 18 * a0 + 36 * a1 + 6 * a2);
}

// The value midway between q(-1) and q(0), for a flow that comes from the low side or not.
template <Stencil STENCIL, typename Values>
__forceinline__ real midpoint(Values q, bool from_low_side) {
  if constexpr (STENCIL == Stencil::Centered2) {
    return real(0.5) * (q(-1) + q(0));
  } else if constexpr (STENCIL == Stencil::Centered4) {
    return real(7.0 / 12.0) * (q(-1) + q(0)) - real(1.0 / 12.0) * (q(-2) + q(1));
  } else {
    // Both candidates are loaded, so that addresses stay constant and loads can be shared.
    const auto along_flow = [&](int m) {
      const real low = q(m - 1), high = q(-m);
      return from_low_side ? low : high;
    };
    const real upstream = along_flow(0);
    if constexpr (STENCIL == Stencil::Upwind1) {
      return upstream;
    } else {
      const real d2 = upstream - along_flow(-1), d3 = along_flow(1) - upstream;
      if constexpr (STENCIL == Stencil::Upwind3) {
        return upstream + real(1.0 / 6.0) * (d2 + 2 * d3);
      } else if constexpr (STENCIL == Stencil::Weno3) {
        return upstream + weno3_step(d2, d3);
      } else {
        const real d1 = along_flow(-1) - along_flow(-2), d4 = along_flow(2) - along_flow(1);
        if constexpr (STENCIL == Stencil::Upwind5) {
          return upstream + real(1.0 / 60.0) * (11 * d2 - 2 * d1 + 24 * d3 - 3 * d4);
        } else {
          return upstream + weno5_step(d1, d2, d3, d4);
        }
      }
    }
  }
}

// The same, with the stencil for 1, 2, or 3 and more points on the shorter side.
template <Stencil NEAREST, Stencil NEAR, Stencil FAR, typename Values>
__forceinline__ real midpoint(int wall_distance, Values q, bool from_low_side) {
  if (NEAREST != FAR && wall_distance == 1) return midpoint<NEAREST>(q, from_low_side);
  if (NEAR != FAR && wall_distance == 2) return midpoint<NEAR>(q, from_low_side);
  return midpoint<FAR>(q, from_low_side);
}

// The same for centred stencils, without a branch that would hold up the loads after it. With its
// outer points moved inward, the fourth-order stencil is the second-order one.
template <Stencil NEAREST, Stencil NEAR, Stencil FAR, typename Values>
__forceinline__ real centered_midpoint(int wall_distance, Values q) {
  static_assert(NEAREST == Stencil::Centered2, "only two points fit next to a wall");
  const bool wide = wall_distance >= (NEAR == FAR ? 2 : 3);
  const auto narrowed = [&](int m) { return q(wide ? m : m < 0 ? -1 : 0); };
  return midpoint<FAR>(narrowed, true);
}
