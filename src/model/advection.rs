//! The advection schemes: which stencil applies where, and what each stencil computes.
//!
//! `kernels/reconstruction.cuh` is the CUDA twin of this file.

use crate::real::{Precision, Real};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Centered2,
    Centered4,
    Upwind3,
    Upwind5,
    Weno5,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stencil {
    Centered2,
    Centered4,
    Upwind1,
    Upwind3,
    Upwind5,
    Weno3,
    Weno5,
}

impl Scheme {
    pub const NAMES: [(&str, Self); 5] = [
        ("centered2", Self::Centered2),
        ("centered4", Self::Centered4),
        ("upwind3", Self::Upwind3),
        ("upwind5", Self::Upwind5),
        ("weno5", Self::Weno5),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// How many points the widest stencil reads on each side.
    pub fn reach(self) -> usize {
        self.value_stencil(usize::MAX).reach()
    }

    /// For the advected value, with `wall_distance` points on its shorter side.
    pub fn value_stencil(self, wall_distance: usize) -> Stencil {
        match (self, wall_distance) {
            (Self::Centered2, _) | (Self::Centered4 | Self::Weno5, ..=1) => Stencil::Centered2,
            (Self::Centered4, _) => Stencil::Centered4,
            (Self::Upwind3 | Self::Upwind5, ..=1) => Stencil::Upwind1,
            (Self::Upwind3, _) | (Self::Upwind5, 2) => Stencil::Upwind3,
            (Self::Upwind5, _) => Stencil::Upwind5,
            (Self::Weno5, 2) => Stencil::Weno3,
            (Self::Weno5, _) => Stencil::Weno5,
        }
    }

    /// For the velocity that carries momentum.
    pub fn velocity_stencil(self, wall_distance: usize) -> Stencil {
        match (self, wall_distance) {
            (Self::Centered4, 2..) | (Self::Upwind5 | Self::Weno5, 3..) => Stencil::Centered4,
            _ => Stencil::Centered2,
        }
    }
}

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

    /// The WENO-Z weights cᵣ [1 + (τ / (βᵣ + ε))²], multiplied through so that nothing is divided.
    #[inline(always)]
    fn weights<const N: usize>(self, ideal: [f64; N], beta: [T; N]) -> [T; N] {
        let sum = beta[1..].iter().fold(beta[0], |sum, next| sum + *next);
        let epsilon = self.absolute + self.relative * sum;
        let scale = (sum + epsilon).normaliser();
        let tau_squared = square((beta[0] - beta[N - 1]) * scale);
        let mut squares = beta;
        for value in &mut squares {
            *value = square((*value + epsilon) * scale);
        }
        let mut weights = squares;
        for (r, weight) in weights.iter_mut().enumerate() {
            *weight = T::of(ideal[r]) * (squares[r] + tau_squared);
            for other in 1..N {
                *weight = *weight * squares[(r + other) % N];
            }
        }
        weights
    }
}

#[inline(always)]
fn square<T: Real>(value: T) -> T {
    value * value
}

impl Stencil {
    pub fn reach(self) -> usize {
        match self {
            Self::Centered2 | Self::Upwind1 => 1,
            Self::Centered4 | Self::Upwind3 | Self::Weno3 => 2,
            Self::Upwind5 | Self::Weno5 => 3,
        }
    }

    /// The offsets of the six points around the midpoint between points −1 and 0. Those that this
    /// stencil does not use repeat its outermost ones, so that all six can be read.
    pub fn offsets(self) -> [isize; 6] {
        let reach = self.reach() as isize;
        [-3, -2, -1, 0, 1, 2].map(|offset| offset.clamp(-reach, reach - 1))
    }

    /// The value midway between `q[2]` and `q[3]`, for a flow that comes from the low side or not.
    #[inline(always)]
    pub fn apply<T: Real>(self, q: [T; 6], from_low_side: bool, epsilon: WenoEpsilon<T>) -> T {
        let n = T::of;
        let along_flow = |m: usize| if from_low_side { q[m] } else { q[5 - m] };
        let upstream = along_flow(2);
        // Differences keep their digits when the field has a large offset.
        let (d1, d2) = (along_flow(1) - along_flow(0), upstream - along_flow(1));
        let (d3, d4) = (along_flow(3) - upstream, along_flow(4) - along_flow(3));
        match self {
            Self::Centered2 => n(0.5) * (q[2] + q[3]),
            Self::Centered4 => {
                let inner = q[2] + q[3];
                n(0.5) * inner + n(1.0 / 12.0) * (inner - (q[1] + q[4]))
            }
            Self::Upwind1 => upstream,
            Self::Upwind3 => upstream + n(1.0 / 6.0) * (d2 + n(2.0) * d3),
            Self::Upwind5 => {
                upstream + n(1.0 / 60.0) * (n(11.0) * d2 - n(2.0) * d1 + n(24.0) * d3 - n(3.0) * d4)
            }
            Self::Weno3 => {
                let [a0, a1] = epsilon.weights([2.0, 1.0], [square(d3), square(d2)]);
                upstream + (a0 * d3 + a1 * d2) / (n(2.0) * (a0 + a1))
            }
            Self::Weno5 => {
                let beta = |curve, slope| n(3.25) * square(curve) + n(0.75) * square(slope);
                let [a0, a1, a2] = epsilon.weights(
                    [3.0, 6.0, 1.0],
                    [
                        beta(d4 - d3, d4 - n(3.0) * d3),
                        beta(d3 - d2, d2 + d3),
                        beta(d2 - d1, n(3.0) * d2 - d1),
                    ],
                );
                let blend = a0 * (n(4.0) * d3 - d4)
                    + a1 * (d2 + n(2.0) * d3)
                    + a2 * (n(5.0) * d2 - n(2.0) * d1);
                upstream + blend / (n(6.0) * (a0 + a1 + a2))
            }
        }
    }
}
