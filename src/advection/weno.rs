//! The WENO-Z reconstructions. `kernels/weno.cuh` is the CUDA twin.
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
        let mut padded = beta;
        for value in &mut padded {
            *value = (*value + epsilon) * scale;
        }
        let others =
            |r: usize| (2..N).fold(padded[(r + 1) % N], |all, n| all * padded[(r + n) % N]);
        let (one, mut factors) = (square(padded[0] * others(0)), padded);
        for (r, factor) in factors.iter_mut().enumerate() {
            let ratio = tau * others(r);
            *factor = fma.of(ratio, ratio, one);
        }
        factors
    }
}

#[inline(always)]
fn square<T: Real>(value: T) -> T {
    value * value
}

/// Third-order WENO-Z, from the differences `behind` the upstream value and `ahead` of it.
#[inline(always)]
pub(super) fn third_order<T: Real>(behind: T, ahead: T, epsilon: WenoEpsilon<T>, fma: Fma) -> T {
    let [z0, z1] = epsilon.factors([square(ahead), square(behind)], 1.0, fma);
    let (a0, a1) = (T::of(2.0) * z0, z1);
    fma.of(a0, ahead, a1 * behind) / (T::of(2.0) * (a0 + a1))
}

/// Fifth-order WENO partway through: the middle candidate's rise in sixths, how far the first
/// falls short of it in sixths, how far the last does in thirds, and the three indicators.
#[derive(Clone, Copy)]
pub(crate) struct Weno5Candidates<T>(pub [T; WENO5_PARTS]);

pub(crate) const WENO5_PARTS: usize = 6;

impl<T: Real> Weno5Candidates<T> {
    #[inline(always)]
    pub fn new([d1, d2, d3, d4]: [T; 4], fma: Fma) -> Self {
        let n = T::of;
        // With its square completed, each indicator is t² + 39/64 d², which is 3/4 of Jiang and Shu's.
        let (t0, t1, t2) =
            (fma.of(n(-1.375), d3, d4), fma.of(n(-0.625), d3, d2), fma.of(n(-1.375), d2, d1));
        let beta = |t: T, d: T| fma.of(t, t, n(39.0 / 64.0) * d * d);
        Self([
            fma.of(n(2.0), d3, d2),
            t0 + t1,
            fma.of(n(-2.0), d2, d1 + d3),
            beta(t0, d3),
            beta(t1, d3),
            beta(t2, d2),
        ])
    }

    /// What the weights take from the middle candidate, in sixths. The ideal ones are 3/2 : 3 : 1/2.
    #[inline(always)]
    pub fn correction(self, epsilon: WenoEpsilon<T>, fma: Fma) -> T {
        let [_, first, last, betas @ ..] = self.0;
        let [z0, z1, z2] = epsilon.factors(betas, 4.0, fma);
        let first_weight = T::of(1.5) * z0;
        let weights = fma.of(T::of(3.0), z1, fma.of(T::of(0.5), z2, first_weight));
        fma.of(first_weight, first, z2 * last) / weights
    }

    #[inline(always)]
    pub fn rise(self, correction: T) -> T {
        T::of(1.0 / 6.0) * (self.0[0] - correction)
    }
}

#[inline(always)]
pub(super) fn seventh_order<T: Real>(d: [T; 6], epsilon: WenoEpsilon<T>, fma: Fma) -> T {
    let candidates = [
        Candidate::new::<0>(&d[3..6], fma),
        Candidate::new::<1>(&d[2..5], fma),
        Candidate::new::<2>(&d[1..4], fma),
        Candidate::new::<3>(&d[0..3], fma),
    ];
    let [a, b, c, d] = &candidates;
    let tau = fma.of(T::of(3.0), b.beta - c.beta, a.beta - d.beta);
    blend(candidates, [4.0, 18.0, 12.0, 1.0], tau, epsilon, fma)
}

#[inline(always)]
pub(super) fn ninth_order<T: Real>(d: [T; 8], epsilon: WenoEpsilon<T>, fma: Fma) -> T {
    let candidates = [
        Candidate::new::<0>(&d[4..8], fma),
        Candidate::new::<1>(&d[3..7], fma),
        Candidate::new::<2>(&d[2..6], fma),
        Candidate::new::<3>(&d[1..5], fma),
        Candidate::new::<4>(&d[0..4], fma),
    ];
    let [a, b, c, d, e] = &candidates;
    let tau = fma.of(T::of(-6.0), c.beta, fma.of(T::of(2.0), b.beta + d.beta, a.beta + e.beta));
    blend(candidates, [5.0, 40.0, 60.0, 20.0, 1.0], tau, epsilon, fma)
}

/// The polynomial that has the means of four or five cells.
#[derive(Clone, Copy)]
struct Candidate<T> {
    rise: T,
    /// Three times the Jiang–Shu indicator.
    beta: T,
}

impl<T: Real> Candidate<T> {
    /// Fits the differences `d` between its cells, of which the upstream cell is number `S`.
    #[inline(always)]
    fn new<const S: usize>(d: &[T], fma: Fma) -> Self {
        let (n, s) = (T::of, S as f64);
        // Forward differences at the first cell. Written so, neighbouring candidates share them.
        let (e1, e2, next_e2) = (d[0], d[1] - d[0], d[2] - d[1]);
        let e3 = next_e2 - e2;
        let e4 = if d.len() == 4 { ((d[3] - d[2]) - next_e2) - e3 } else { T::zero() };
        // The means of the polynomial's derivatives over the upstream cell.
        let d4 = e4;
        let d3 = fma.of(n(s - 1.5), e4, e3);
        let d2 = fma.of(n(s - 1.0), e3, e2);
        let d2 = fma.of(n((6.0 * s * s - 18.0 * s + 11.0) / 12.0), e4, d2);
        let d1 = fma.of(n(s - 0.5), e2, e1);
        let d1 = fma.of(n((3.0 * s * s - 6.0 * s + 2.0) / 6.0), e3, d1);
        let d1 = fma.of(n((2.0 * s * s * s - 9.0 * s * s + 11.0 * s - 3.0) / 12.0), e4, d1);

        let rise = fma.of(n(-1.0 / 720.0), d4, fma.of(n(1.0 / 12.0), d2, n(0.5) * d1));
        let sum = fma.of(n(13.0 / 12.0), square(fma.of(n(-1.0 / 780.0), d4, d2)), square(d1));
        let sum = fma.of(n(781.0 / 720.0), square(d3), sum);
        let sum = fma.of(n(1_421_461.0 / 1_310_400.0), square(d4), sum);
        Self { rise, beta: n(3.0) * sum }
    }
}

/// The mean of the rises, with the weights `ideal` · (1 + (τ / (β + ε))²).
#[inline(always)]
fn blend<T: Real, const N: usize>(
    candidates: [Candidate<T>; N],
    ideal: [f64; N],
    tau: T,
    epsilon: WenoEpsilon<T>,
    fma: Fma,
) -> T {
    let mut betas = T::zero();
    for candidate in &candidates {
        betas += candidate.beta;
    }
    let epsilon = fma.of(epsilon.relative, betas, epsilon.absolute);
    let (mut rises, mut weights) = (T::zero(), T::zero());
    for (candidate, ideal) in candidates.iter().zip(&ideal) {
        let ratio = tau / (candidate.beta + epsilon);
        let weight = T::of(*ideal) * fma.of(ratio, ratio, T::one());
        rises = fma.of(weight, candidate.rise, rises);
        weights += weight;
    }
    rises / weights
}
