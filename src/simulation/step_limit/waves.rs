//! How fast the internal waves that a grid holds can be.
//!
//! A wave of horizontal wavenumber k and vertical wavenumber m moves water along a slope whose sine
//! is s = k / √(k² + m²). Between the lids m is at least π/H, so wide cells hold only flat waves.
//! Buoyancy acts on the share s of their motion, and the motion crosses s of the vertical gradient
//! and all of the horizontal one:
//!
//! ```text
//! |ω² − f²| ≤ s (s |∂b/∂z| + |∇ₕb|)
//! ```

use std::f64::consts::PI;

use crate::grid::{X, Y, Z};
use crate::model::Model;

/// A single column holds no waves, but may have no other time scale than 1/N. This sine keeps its
/// steps within 1.5/N.
const SINE_IN_A_COLUMN: f64 = 1.0 / 3.0;

/// The largest values in any cell of the buoyancy gradient's magnitude, summed over axes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gradient {
    pub whole: f64,
    pub horizontal: f64,
}

/// The waves up to some wavenumber.
#[derive(Clone, Copy, Debug)]
pub(super) struct Waves {
    /// The sine of the steepest slope along which they move water.
    sine: f64,
    /// The largest share of that motion that lies along gravity, which may be tilted.
    along_gravity: f64,
}

impl Waves {
    /// Waves of any slope, as if the cells had no width.
    pub const STEEPEST: Self = Self { sine: 1.0, along_gravity: 1.0 };

    /// All that the grid holds. The fastest is two cells long in both x and y.
    pub fn on_grid(model: &Model) -> Self {
        let [x, y] = cells_per_metre(model);
        Self::up_to(2.0 * x.hypot(y), model)
    }

    /// Those of six cells or more. The grid has the frequency of a shorter one wrong by over 4%.
    pub fn resolved(model: &Model) -> Self {
        let [x, y] = cells_per_metre(model);
        Self::up_to(x.max(y), model)
    }

    /// On the grid, a wave n cells long has the `wavenumber` 2 sin(π/n) / Δx.
    fn up_to(wavenumber: f64, model: &Model) -> Self {
        let sine = if wavenumber == 0.0 {
            SINE_IN_A_COLUMN
        } else if !model.grid.bounded[Z] {
            1.0
        } else {
            wavenumber / wavenumber.hypot(PI / model.grid.length(Z))
        };
        let [x, y, z] = model.physics.upward;
        Self { sine, along_gravity: (sine * z.abs() + x.hypot(y)).min(1.0) }
    }

    /// The most that buoyancy adds to ω², or to the square of an overturning's rate of growth.
    pub fn frequency_squared(self, Gradient { whole, horizontal }: Gradient) -> f64 {
        self.along_gravity * (self.sine * whole + (1.0 - self.sine) * horizontal)
    }
}

/// Along x and y, or 0 for an axis with one cell.
pub(super) fn cells_per_metre(Model { grid, .. }: &Model) -> [f64; 2] {
    [X, Y].map(|axis| if grid.is_flat(axis) { 0.0 } else { 1.0 / grid.spacing(axis) })
}
