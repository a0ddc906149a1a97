//! The advection schemes: which stencil applies where, and what each stencil computes.
//!
//! `kernels/reconstruction.cuh` is the CUDA twin of this file.

mod reconstruction;
mod weno;

use std::hint::select_unpredictable;

pub(crate) use reconstruction::Reconstruction;
pub(crate) use weno::{WENO5_PARTS, Weno5Candidates, WenoEpsilon};

use crate::real::{Fma, Real};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scheme {
    Centered2,
    Centered4,
    Upwind1,
    Upwind3,
    Upwind5,
    Weno5,
    Weno9,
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
    Weno7,
    Weno9,
}

impl Scheme {
    pub const NAMES: [(&str, Self); 7] = [
        ("centered2", Self::Centered2),
        ("centered4", Self::Centered4),
        ("upwind1", Self::Upwind1),
        ("upwind3", Self::Upwind3),
        ("upwind5", Self::Upwind5),
        ("weno5", Self::Weno5),
        ("weno9", Self::Weno9),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    pub fn is_weno(self) -> bool {
        matches!(self, Self::Weno5 | Self::Weno9)
    }

    /// How many points the widest stencil reads on each side.
    pub fn reach(self) -> usize {
        self.value_stencil(usize::MAX).reach()
    }

    /// The stencil for the advected value, with `wall_distance` points on its shorter side.
    pub fn value_stencil(self, wall_distance: usize) -> Stencil {
        match (self, wall_distance) {
            (Self::Centered2, _) | (Self::Centered4 | Self::Weno5 | Self::Weno9, ..=1) => {
                Stencil::Centered2
            }
            (Self::Centered4, _) => Stencil::Centered4,
            (Self::Upwind1, _) | (Self::Upwind3 | Self::Upwind5, ..=1) => Stencil::Upwind1,
            (Self::Upwind3, _) | (Self::Upwind5, 2) => Stencil::Upwind3,
            (Self::Upwind5, _) => Stencil::Upwind5,
            (Self::Weno5 | Self::Weno9, 2) => Stencil::Weno3,
            (Self::Weno5, _) | (Self::Weno9, 3) => Stencil::Weno5,
            (Self::Weno9, 4) => Stencil::Weno7,
            (Self::Weno9, _) => Stencil::Weno9,
        }
    }

    /// The stencil for the velocity that advects momentum.
    pub fn velocity_stencil(self, wall_distance: usize) -> Stencil {
        match (self, wall_distance) {
            (Self::Centered4, 2..) | (Self::Upwind5 | Self::Weno5 | Self::Weno9, 3..) => {
                Stencil::Centered4
            }
            _ => Stencil::Centered2,
        }
    }
}

/// How many points a stencil is given: half of them on each side.
pub(crate) const TAPS: usize = 10;

/// Like `array::from_fn`, but sure to be unrolled.
#[inline(always)]
pub(crate) fn each_tap<T>(tap: impl Fn(usize) -> T) -> [T; TAPS] {
    [tap(0), tap(1), tap(2), tap(3), tap(4), tap(5), tap(6), tap(7), tap(8), tap(9)]
}

/// The `N` differences around the upstream value, in the order that the flow passes them. Each is
/// taken from low to high. Differences keep their digits when the field has a large offset.
#[inline(always)]
pub(crate) fn along_flow<T: Real, const N: usize>(q: [T; TAPS], from_low_side: bool) -> [T; N] {
    // A loop or an `if` here would compile to branches, and those to slow masked loads.
    let all = each_tap(
        #[inline(always)]
        |tap| {
            let tap = tap.max(1);
            let (forward, backward) = (q[tap] - q[tap - 1], q[TAPS - tap] - q[TAPS - tap - 1]);
            select_unpredictable(from_low_side, forward, backward)
        },
    );
    let mut differences = [T::zero(); N];
    differences.copy_from_slice(&all[(TAPS - N) / 2..][..N]);
    differences
}

#[inline(always)]
pub(crate) fn converted<T: Real, S: Real, const N: usize>(values: [T; N]) -> [S; N] {
    let mut results = [S::zero(); N];
    for (result, value) in results.iter_mut().zip(values) {
        *result = S::of(value.into());
    }
    results
}

/// The value in the middle of `q`, given its `rise` from low to high over the upstream half cell.
#[inline(always)]
pub(crate) fn from_upstream<T: Real>(q: [T; TAPS], from_low_side: bool, rise: T) -> T {
    select_unpredictable(from_low_side, q[TAPS / 2 - 1] + rise, q[TAPS / 2] - rise)
}

impl Stencil {
    pub const ALL: [Self; 9] = [
        Self::Centered2,
        Self::Centered4,
        Self::Upwind1,
        Self::Upwind3,
        Self::Upwind5,
        Self::Weno3,
        Self::Weno5,
        Self::Weno7,
        Self::Weno9,
    ];

    /// Whether the value is the same for a flow from either side.
    pub fn is_centered(self) -> bool {
        matches!(self, Self::Centered2 | Self::Centered4)
    }

    #[inline(always)]
    pub fn reach(self) -> usize {
        match self {
            Self::Centered2 | Self::Upwind1 => 1,
            Self::Centered4 | Self::Upwind3 | Self::Weno3 => 2,
            Self::Upwind5 | Self::Weno5 => 3,
            Self::Weno7 => 4,
            Self::Weno9 => 5,
        }
    }

    /// The offset of a tap around the midpoint between points −1 and 0. The taps that this stencil
    /// does not use repeat its outermost ones, so that all can be read.
    #[inline(always)]
    pub fn offset(self, tap: usize) -> isize {
        let reach = self.reach() as isize;
        (tap as isize - TAPS as isize / 2).max(-reach).min(reach - 1)
    }

    /// The value in the middle of `q`, for a flow that comes from the low side or not. WENO finds
    /// its rise over the upstream value in the precision of `epsilon`.
    #[inline(always)]
    pub fn apply<T: Real, S: Real>(
        self,
        q: [T; TAPS],
        from_low_side: bool,
        epsilon: WenoEpsilon<S>,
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
            Self::Weno3 => {
                let [behind, ahead] = converted([behind, ahead]);
                n(weno::third_order(behind, ahead, epsilon, fma).into())
            }
            Self::Weno5 => {
                let candidates = Weno5Candidates::new(converted(along_flow(q, from_low_side)), fma);
                n(candidates.rise(candidates.correction(epsilon, fma)).into())
            }
            Self::Weno7 => {
                n(weno::seventh_order(converted(along_flow(q, from_low_side)), epsilon, fma).into())
            }
            Self::Weno9 => {
                n(weno::ninth_order(converted(along_flow(q, from_low_side)), epsilon, fma).into())
            }
        };
        from_upstream(q, from_low_side, rise)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The error at x = 0 of the value rebuilt from the cell means of exp(x).
    fn error(stencil: Stencil, width: f64, from_low_side: bool) -> f64 {
        let mean = |tap| (stencil.offset(tap) as f64 * width).exp() * width.exp_m1() / width;
        stencil.apply(each_tap(mean), from_low_side, WenoEpsilon::<f64>::new(None), Fma(false))
            - 1.0
    }

    #[test]
    fn weno_stencils_converge_at_their_order() {
        for (stencil, order) in
            [(Stencil::Weno5, 5.0), (Stencil::Weno7, 7.0), (Stencil::Weno9, 9.0)]
        {
            for from_low_side in [true, false] {
                let [coarse, fine] = [0.2, 0.1].map(|width| error(stencil, width, from_low_side));
                let found = (coarse / fine).log2();
                assert!((found - order).abs() < 0.2, "{stencil:?} has order {found}");
            }
        }
    }

    #[test]
    fn weno_stencils_do_not_reach_across_a_jump() {
        for stencil in [Stencil::Weno5, Stencil::Weno7, Stencil::Weno9] {
            for jump in 1..TAPS {
                let q = each_tap(|tap| f64::from(tap >= jump));
                for (from_low_side, upstream) in [(true, q[TAPS / 2 - 1]), (false, q[TAPS / 2])] {
                    let value =
                        stencil.apply(q, from_low_side, WenoEpsilon::<f64>::new(None), Fma(false));
                    assert!((value - upstream).abs() < 1e-6, "{stencil:?} gives {value} for {q:?}");
                }
            }
        }
    }
}
