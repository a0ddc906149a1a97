//! How far RK3's region of stability reaches, and the CFL numbers that follow for each scheme.
//!
//! A step multiplies a mode of eigenvalue λ by 1 + z + z²/2 + z³/6, where z = λ Δt.
//! `src/simulation/step_limit/tests.rs` derives each limit from that and the schemes' stencils.

use crate::advection::Scheme;

/// The reach along the imaginary axis, √3. In no direction of decay is it less.
pub(crate) const STABLE_PHASE: f64 = 1.732;
/// The reach along the negative real axis.
pub(crate) const STABLE_DECAY: f64 = 2.512;

impl Scheme {
    /// The CFL number above which some wave grows in a uniform flow. WENO has that of its ideal
    /// weights, which it takes where a field is smooth.
    pub fn stable_cfl(self) -> f64 {
        match self {
            Self::Centered2 => 1.73,
            Self::Centered4 => 1.26,
            Self::Upwind1 => 1.25,
            Self::Upwind3 => 1.62,
            Self::Upwind5 | Self::Weno5 => 1.43,
            Self::Weno9 => 1.12,
        }
    }

    /// The CFL number that is accurate even where the whole flow moves at it.
    pub fn default_cfl(self) -> f64 {
        match self {
            // Their error in space is the larger, so they only keep a margin of stability.
            Self::Centered2 | Self::Upwind3 => 1.2,
            Self::Centered4 => 1.0,
            // Beyond this it makes new extremes.
            Self::Upwind1 => 1.0,
            // Beyond these RK3's damping is most of the error, and WENO overshoots a jump by 1%.
            Self::Upwind5 | Self::Weno5 => 0.8,
            Self::Weno9 => 0.6,
        }
    }
}
