//! The advection schemes: which stencil applies where, and what each stencil computes.
//!
//! `kernels/reconstruction.cuh` is the CUDA twin of this file.

use super::weno::{self, Weno5Candidates, WenoEpsilon};
use crate::real::{Fma, Real};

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

/// How many points a stencil is given: half of them on each side.
pub(crate) const TAPS: usize = 6;

/// Like `array::from_fn`, but sure to be unrolled.
#[inline(always)]
pub(crate) fn each_tap<T>(tap: impl Fn(usize) -> T) -> [T; TAPS] {
    [tap(0), tap(1), tap(2), tap(3), tap(4), tap(5)]
}

/// The `N` differences around the upstream value, in the order that the flow passes them. Each is
/// taken from low to high. Differences keep their digits when the field has a large offset.
#[inline(always)]
pub(crate) fn along_flow<T: Real, const N: usize>(q: [T; TAPS], from_low_side: bool) -> [T; N] {
    let mut differences = [T::zero(); N];
    for (m, difference) in differences.iter_mut().enumerate() {
        let tap = (TAPS - N) / 2 + m;
        let (forward, backward) = (q[tap] - q[tap - 1], q[TAPS - tap] - q[TAPS - tap - 1]);
        *difference = if from_low_side { forward } else { backward };
    }
    differences
}

/// The value in the middle of `q`, given its `rise` from low to high over the upstream half cell.
#[inline(always)]
pub(crate) fn from_upstream<T: Real>(q: [T; TAPS], from_low_side: bool, rise: T) -> T {
    let (from_low, from_high) = (q[TAPS / 2 - 1] + rise, q[TAPS / 2] - rise);
    if from_low_side { from_low } else { from_high }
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

    /// The offset of a tap around the midpoint between points −1 and 0. The taps that this stencil
    /// does not use repeat its outermost ones, so that all can be read.
    #[inline(always)]
    pub fn offset(self, tap: usize) -> isize {
        let reach = self.reach() as isize;
        (tap as isize - TAPS as isize / 2).max(-reach).min(reach - 1)
    }

    /// The value in the middle of `q`, for a flow that comes from the low side or not.
    #[inline(always)]
    pub fn apply<T: Real>(
        self,
        q: [T; TAPS],
        from_low_side: bool,
        epsilon: WenoEpsilon<T>,
        fma: Fma,
    ) -> T {
        let n = T::of;
        let inner = q[TAPS / 2 - 1] + q[TAPS / 2];
        let outer = q[TAPS / 2 - 2] + q[TAPS / 2 + 1];
        let [behind, ahead] = along_flow(q, from_low_side);
        let rise = match self {
            Self::Centered2 => return n(0.5) * inner,
            Self::Centered4 => return fma.of(n(1.0 / 12.0), inner - outer, n(0.5) * inner),
            Self::Upwind1 => T::zero(),
            Self::Upwind3 => n(1.0 / 6.0) * fma.of(n(2.0), ahead, behind),
            Self::Upwind5 => {
                let [d1, d2, d3, d4] = along_flow(q, from_low_side);
                n(1.0 / 60.0) * (n(11.0) * d2 - n(2.0) * d1 + n(24.0) * d3 - n(3.0) * d4)
            }
            Self::Weno3 => weno::third_order(behind, ahead, epsilon, fma),
            Self::Weno5 => {
                Weno5Candidates::new(along_flow(q, from_low_side), fma).blend(epsilon, fma)
            }
        };
        from_upstream(q, from_low_side, rise)
    }
}
