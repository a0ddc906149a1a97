//! The WENO-Z reconstructions. `kernels/reconstruction.cuh` is the CUDA twin.
//!
//! Each takes differences in the direction of the flow, and gives the rise over the half cell
//! between the upstream value and the face.

use crate::real::{Fma, Precision, Real};

/// WENO's ε is `absolute + relative · Σβ`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WenoEpsilon<T> {
    pub absolute: T,
    pub relative: T,
}

impl<T: Real> WenoEpsilon<T> {
    /// Without a `chosen` absolute ε it is relative, so the weights do not depend on units. The
    /// floors keep the products of indicators from underflowing.
    pub fn new(chosen: Option<f64>) -> Self {
        let (least_absolute, least_relative) = match T::PRECISION {
            Precision::F64 => (1e-45, 0.0),
            Precision::F32 => (1e-36, 1e-9),
        };
        Self {
            absolute: T::of(chosen.unwrap_or(0.0).max(least_absolute)),
            relative: T::of(if chosen.is_some() { least_relative } else { 1e-6 }),
        }
    }

    /// The WENO-Z factors 1 + (τ / (βᵣ + ε))², multiplied through so that nothing is divided. The
    /// indicators are given in multiples of `unit`.
    #[inline(always)]
    fn factors<const N: usize>(self, beta: [T; N], unit: f64, fma: Fma) -> [T; N] {
        let sum = beta[1..].iter().fold(beta[0], |sum, next| sum + *next);
        let epsilon = fma.of(self.relative, sum, self.absolute * T::of(1.0 / unit));
        let scale = (sum + epsilon).normaliser();
        let tau = (beta[0] - beta[N - 1]) * scale;
        let mut squares = beta;
        for value in &mut squares {
            *value = square((*value + epsilon) * scale);
        }
        let mut factors = squares;
        for (r, factor) in factors.iter_mut().enumerate() {
            let mut others = T::one();
            for other in 1..N {
                others = others * squares[(r + other) % N];
            }
            *factor = fma.of(tau, tau, squares[r]) * others;
        }
        factors
    }
}

#[inline(always)]
fn square<T: Real>(value: T) -> T {
    value * value
}

/// From the differences `behind` the upstream value and `ahead` of it.
#[inline(always)]
pub(super) fn third_order<T: Real>(behind: T, ahead: T, epsilon: WenoEpsilon<T>, fma: Fma) -> T {
    let [z0, z1] = epsilon.factors([square(ahead), square(behind)], 1.0, fma);
    let (a0, a1) = (T::of(2.0) * z0, z1);
    fma.of(a0, ahead, a1 * behind) / (T::of(2.0) * (a0 + a1))
}

/// Fifth-order WENO halfway through: the middle candidate's rise, the other two's weighted
/// departures from it, and the three indicators.
#[derive(Clone, Copy)]
pub(crate) struct Weno5Candidates<T>(pub [T; WENO5_PARTS]);

pub(crate) const WENO5_PARTS: usize = 6;

impl<T: Real> Weno5Candidates<T> {
    #[inline(always)]
    pub fn new([d1, d2, d3, d4]: [T; 4], fma: Fma) -> Self {
        let n = T::of;
        let (c0, c1, c2) = (d4 - d3, d3 - d2, d2 - d1);
        let beta = |curve, slope| fma.of(n(13.0 / 3.0) * curve, curve, square(slope));
        // The rises are in sixths. The departures are c₁ − c₀ with the ideal weight 3, and
        // 2(c₂ − c₁) with the ideal weight 1. The middle candidate's is 6.
        Self([
            fma.of(n(2.0), d3, d2),
            n(3.0) * (c1 - c0),
            n(2.0) * (c2 - c1),
            beta(c0, fma.of(n(-2.0), d3, c0)),
            beta(c1, d2 + d3),
            beta(c2, fma.of(n(2.0), d2, c2)),
        ])
    }

    #[inline(always)]
    pub fn blend(self, epsilon: WenoEpsilon<T>, fma: Fma) -> T {
        let n = T::of;
        let [middle, first, last, betas @ ..] = self.0;
        let [z0, z1, z2] = epsilon.factors(betas, 0.75, fma);
        let weights = fma.of(n(6.0), z1, fma.of(n(3.0), z0, z2));
        n(1.0 / 6.0) * (middle + fma.of(z0, first, z2 * last) / weights)
    }
}
