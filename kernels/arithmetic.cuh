// Reciprocals, roots and complex numbers.

inline double rough_reciprocal(double value) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
  return guess;
}

// 1/x to round-off, for an x that is neither zero, subnormal nor infinite.
inline double reciprocal(double value) {
  const double guess = rough_reciprocal(value), error = fma(-value, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
}
inline float reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

// Quotients and roots to round-off, but not rounded exactly. In f64, subnormals count as zero.
inline double quick_quotient(double a, double b) {
  const double inverse = reciprocal(b);
  return a * (isnan(inverse) ? rough_reciprocal(b) : inverse);
}
inline float quick_quotient(float a, float b) {
  float result;
  asm("div.full.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}
inline double quick_root(double value) {
  double guess;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
  const double root = value * guess, error = fma(-root, guess, 1.0);
  return isinf(guess) ? 0 : fma(root, error * fma(error, 0.375, 0.5), root);
}
inline float quick_root(float value) {
  float result;
  asm("sqrt.approx.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

inline complex operator+(complex a, complex b) { return {a.x + b.x, a.y + b.y}; }
inline complex operator-(complex a, complex b) { return {a.x - b.x, a.y - b.y}; }
inline complex operator*(real a, complex b) { return {a * b.x, a * b.y}; }
inline complex operator*(complex a, complex b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
inline complex conjugate(complex a) { return {a.x, -a.y}; }
inline complex times_i(complex a) { return {-a.y, a.x}; }
