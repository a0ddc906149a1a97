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

    /// The WENO-Z factors 1 + (τ / (βᵣ + ε))², multiplied through so that nothing is divided. The
    /// indicators are given in multiples of `unit`.
    #[inline(always)]
    fn factors<const N: usize>(self, beta: [T; N], unit: f64) -> [T; N] {
        let sum = beta[1..].iter().fold(beta[0], |sum, next| sum + *next);
        let epsilon = self.absolute * T::of(1.0 / unit) + self.relative * sum;
        let scale = (sum + epsilon).normaliser();
        let tau_squared = square((beta[0] - beta[N - 1]) * scale);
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
            *factor = (squares[r] + tau_squared) * others;
        }
        factors
    }
}

#[inline(always)]
fn square<T: Real>(value: T) -> T {
    value * value
}

impl Stencil {
    /// Whether the value is the same for a flow from either side.
    #[inline(always)]
    pub fn is_centered(self) -> bool {
        matches!(self, Self::Centered2 | Self::Centered4)
    }

    #[inline(always)]
    pub fn reach(self) -> usize {
        match self {
            Self::Centered2 | Self::Upwind1 => 1,
            Self::Centered4 | Self::Upwind3 | Self::Weno3 => 2,
            Self::Upwind5 | Self::Weno5 => 3,
        }
    }

    /// The offsets of the six points around the midpoint between points −1 and 0. Those that this
    /// stencil does not use repeat its outermost ones, so that all six can be read.
    #[inline(always)]
    pub fn offsets(self) -> [isize; 6] {
        let reach = self.reach() as isize;
        let middle = reach.min(2);
        [-reach, -middle, -1, 0, middle - 1, reach - 1]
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
                let [z0, z1] = epsilon.factors([square(d3), square(d2)], 1.0);
                let (a0, a1) = (n(2.0) * z0, z1);
                upstream + (a0 * d3 + a1 * d2) / (n(2.0) * (a0 + a1))
            }
            Self::Weno5 => {
                let (c0, c1, c2) = (d4 - d3, d3 - d2, d2 - d1);
                let beta = |curve, slope| n(13.0 / 3.0) * square(curve) + square(slope);
                let betas =
                    [beta(c0, c0 - n(2.0) * d3), beta(c1, d2 + d3), beta(c2, c2 + n(2.0) * d2)];
                let [z0, z1, z2] = epsilon.factors(betas, 0.75);
                // The middle candidate, plus the other two's departures from it: (c₁ − c₀)/6 with
                // weight 3z₀, and (c₂ − c₁)/3 with weight z₂. Its own weight is 6z₁.
                let middle = n(1.0 / 6.0) * (d2 + n(2.0) * d3);
                let departures = z0 * (n(0.5) * (c1 - c0)) + z2 * (n(1.0 / 3.0) * (c2 - c1));
                upstream + (middle + departures / (n(3.0) * z0 + z2 + n(6.0) * z1))
            }
        }
    }
}
