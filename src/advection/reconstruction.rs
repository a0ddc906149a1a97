//! A scheme's value between two points, for formulas.

use super::{Scheme, TAPS, WenoEpsilon, each_tap};
use crate::real::{Fma, Precision};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reconstruction {
    pub scheme: Scheme,
    /// The bits of WENO's ε, if the case chooses one.
    epsilon: Option<u64>,
    has_f32_weights: bool,
}

impl Reconstruction {
    pub fn new(scheme: Scheme, epsilon: Option<f64>, weights: Precision) -> Self {
        let has_f32_weights = weights == Precision::F32;
        Self { scheme, epsilon: epsilon.map(f64::to_bits), has_f32_weights }
    }

    /// The value in the middle of `q`, which has `distance` usable points on its shorter side.
    pub fn apply(self, q: [f64; TAPS], speed: f64, distance: f64) -> f64 {
        let stencil = self.scheme.value_stencil(distance as usize);
        let q = each_tap(|tap| q[(TAPS / 2).wrapping_add_signed(stencil.offset(tap))]);
        let (from_low_side, epsilon) = (speed > 0.0, self.epsilon.map(f64::from_bits));
        match self.has_f32_weights {
            true => stencil.apply(q, from_low_side, WenoEpsilon::<f32>::new(epsilon), Fma(false)),
            false => stencil.apply(q, from_low_side, WenoEpsilon::<f64>::new(epsilon), Fma(false)),
        }
    }
}
