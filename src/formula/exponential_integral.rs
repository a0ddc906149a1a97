//! E₁(x), the integral of exp(−t)/t from x to infinity. `kernels/formula.cuh` has the CUDA twin.

use std::f64::consts::EULER_GAMMA;

/// The power series up to 1, and then the continued fraction (Abramowitz and Stegun, 5.1.11 and 5.1.22).
pub(super) fn exponential_integral(x: f64) -> f64 {
    if x > 1.0 {
        let tail =
            (1..=100).rev().map(f64::from).fold(0.0, |tail, n| n * n / (x + 2.0 * n + 1.0 - tail));
        return libm::exp(-x) / (x + 1.0 - tail);
    }
    let sum = (1..=20).rev().map(f64::from).fold(0.0, |rest, n| x / n * (1.0 / n - rest));
    sum - EULER_GAMMA - libm::log(x)
}
