//! The physics that a case describes with formulas.

use std::ops::Range;

use crate::formula::{Expression, Formula};

#[derive(Debug)]
pub(crate) struct Physics {
    /// The rotation vector, less the constant vertical part that is `Model::coriolis`.
    pub rotation: [Expression; 3],
    /// The largest magnitude of the whole vector.
    pub fastest_rotation: f64,
    /// The unit vector against gravity.
    pub upward: [f64; 3],
    /// Set if buoyancy is not linear. If it is, each field has its coefficient instead.
    pub nonlinear_buoyancy: Option<Formula>,
    pub stokes_drift: [Expression; 2],
    pub closures: Vec<Closure>,
    /// For each closure, whether it mixes the backgrounds too.
    pub acts_on_total: Vec<bool>,
    /// The closures' formulas that can change in the course of a run.
    pub coefficients: Vec<Coefficient>,
}

/// A viscosity or a diffusivity, as the case gives it.
#[derive(Debug)]
pub(crate) struct Coefficient {
    pub formula: Formula,
    /// The axes of its fluxes.
    pub axes: Range<usize>,
    pub is_biharmonic: bool,
}

impl Default for Physics {
    fn default() -> Self {
        Self {
            rotation: [0.0; 3].map(Expression::from),
            fastest_rotation: 0.0,
            upward: [0.0, 0.0, 1.0],
            nonlinear_buoyancy: None,
            stokes_drift: [0.0; 2].map(Expression::from),
            closures: Vec::new(),
            acts_on_total: Vec::new(),
            coefficients: Vec::new(),
        }
    }
}

/// When the iteration for the pressure over topography ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PressureSolve {
    /// The largest Δt |∇·u| that it may leave in any cell.
    pub tolerance: f64,
    pub max_iterations: u64,
}

impl Default for PressureSolve {
    fn default() -> Self {
        Self { tolerance: 1e-7, max_iterations: 1000 }
    }
}

/// A turbulence closure. Each of its lists has a value for every field.
#[derive(Debug)]
pub(crate) enum Closure {
    /// A coefficient is 0 if it is among the `constants`, which count in `Field::diffusivity`.
    Laplacian {
        axes: Range<usize>,
        constants: Vec<f64>,
        coefficients: Vec<Expression>,
    },
    Biharmonic {
        coefficients: Vec<Expression>,
    },
    Smagorinsky {
        constant: f64,
        stratification: f64,
        prandtl: Vec<f64>,
    },
    MinimumDissipation {
        constants: Vec<f64>,
    },
}

impl Closure {
    /// The axes along which it mixes a field down its gradient.
    pub fn axes(&self) -> Range<usize> {
        match self {
            Self::Laplacian { axes, .. } => axes.clone(),
            Self::Biharmonic { .. } => 0..0,
            Self::Smagorinsky { .. } | Self::MinimumDissipation { .. } => 0..3,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Sinking {
    /// The speed along gravity.
    pub speed: Formula,
    /// Whether the tracer leaves through the walls that gravity points into.
    pub open_bottom: bool,
    /// The largest magnitude of the speed.
    pub fastest: f64,
}

/// Tracers whose negative values are clipped, such that their weighted sum is kept.
#[derive(Debug)]
pub(crate) struct PositiveGroup {
    /// The weight of every field, which is 0 for those outside the group.
    pub weights: Vec<f64>,
}

#[derive(Debug)]
pub(crate) struct WallCondition {
    pub kind: ConditionKind,
    /// At a wall of the box, the coordinate across it has been replaced by the wall's own.
    pub formula: Formula,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConditionKind {
    Flux,
    Value,
    Gradient,
}

impl ConditionKind {
    pub const NAMES: [(&str, Self); 3] =
        [("flux", Self::Flux), ("value", Self::Value), ("gradient", Self::Gradient)];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}
