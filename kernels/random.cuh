// Normal random numbers from a counter. src/formula/random.rs is the Rust twin.

// Philox 4x32 with ten rounds (Salmon et al. 2011), and then the Box-Muller transform.
inline double normal_number(unsigned a, unsigned b, unsigned c, unsigned d, unsigned first_key,
                            unsigned second_key) {
  using Wide = unsigned long long;
#pragma unroll
  for (int round = 0; round < 10; ++round) {
    const Wide first = 0xD2511F53ULL * a, second = 0xCD9E8D57ULL * c;
    a = unsigned(second >> 32) ^ b ^ first_key, b = unsigned(second);
    c = unsigned(first >> 32) ^ d ^ second_key, d = unsigned(first);
    first_key += 0x9E3779B9u, second_key += 0xBB67AE85u;
  }
  const auto open_unit_interval = [](Wide high, Wide low) {
    return (double((high << 32 | low) >> 12) + 0.5) / double(1ULL << 52);
  };
  return sqrt(-2 * log(open_unit_interval(a, b))) * cospi(2 * open_unit_interval(c, d));
}
