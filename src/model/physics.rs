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

/// A turbulence closure.
#[derive(Debug)]
pub(crate) struct Closure {
    pub kind: ClosureKind,
    /// Whether it mixes the backgrounds too.
    pub acts_on_total: bool,
    /// Whether its mixing along z is solved for.
    pub is_implicit: bool,
}

/// Each list has a value for every field.
#[derive(Debug)]
pub(crate) enum ClosureKind {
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
    KEpsilon(KEpsilon),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct KEpsilon {
    /// The fields of the turbulent kinetic energy, and of its rate of dissipation.
    pub tke: usize,
    pub epsilon: usize,
    /// The roughness length of what lies below the water, and of what lies above it.
    pub roughness: [f64; 2],
}

impl KEpsilon {
    pub const FIELDS: [&str; 2] = ["tke", "epsilon"];
}

impl Physics {
    /// The name that each closure has in budgets. A second of one kind has a number too.
    pub fn closure_names(&self) -> Vec<String> {
        let kind = |closure: &Closure| match &closure.kind {
            ClosureKind::Laplacian { axes, .. } => {
                ["vertical_laplacian", "horizontal_laplacian", "laplacian"][axes.len() - 1]
            }
            ClosureKind::Biharmonic { .. } => "biharmonic",
            ClosureKind::Smagorinsky { .. } => "smagorinsky",
            ClosureKind::MinimumDissipation { .. } => "amd",
            ClosureKind::KEpsilon(_) => "k_epsilon",
        };
        let kinds: Vec<&str> = self.closures.iter().map(kind).collect();
        let name = |(number, kind): (usize, &&str)| match kinds[..number]
            .iter()
            .filter(|it| *it == kind)
            .count()
        {
            0 => kind.to_string(),
            earlier => format!("{kind}_{}", earlier + 1),
        };
        kinds.iter().enumerate().map(name).collect()
    }

    pub fn k_epsilon(&self) -> Option<KEpsilon> {
        self.closures.iter().find_map(|closure| match closure.kind {
            ClosureKind::KEpsilon(own) => Some(own),
            _ => None,
        })
    }
}

impl Closure {
    /// Whether it mixes `field` down its gradient along `axis`.
    pub fn mixes(&self, field: usize, axis: usize) -> bool {
        let is_idle = matches!(&self.kind, ClosureKind::Laplacian { constants, coefficients, .. }
            if constants[field] == 0.0 && coefficients[field].constant() == Some(0.0));
        self.kind.axes().contains(&axis) && !is_idle
    }
}

impl ClosureKind {
    /// The axes along which it mixes a field down its gradient.
    pub fn axes(&self) -> Range<usize> {
        match self {
            Self::Laplacian { axes, .. } => axes.clone(),
            Self::Biharmonic { .. } => 0..0,
            Self::Smagorinsky { .. } | Self::MinimumDissipation { .. } => 0..3,
            Self::KEpsilon(_) => 2..3,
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
