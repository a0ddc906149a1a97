//! What is to be solved: the grid, the fields and the physics. No I/O and no backend.

mod field;
mod file_variable;
mod hook;
mod output_variable;
mod particles;
mod physics;
mod selection;

use std::path::PathBuf;

pub(crate) use field::{AuxiliaryField, BackgroundChange, Field, Initial, InitialFile};
pub(crate) use file_variable::{FileVariable, Frame, Pick};
pub(crate) use hook::{BoundHook, ColumnValues, Refusal, bind_hooks};
pub use hook::{Column, Hook};
pub(crate) use output_variable::{OutputVariable, Quantity, Role};
pub(crate) use particles::{
    INDEX, Motion, ParticleSet, ParticleVariable, RandomWalk, Start, TRAJECTORY,
};
pub(crate) use physics::{
    Closure, ClosureKind, Coefficient, ConditionKind, KEpsilon, Physics, PositiveGroup,
    PressureSolve, Sinking, WallCondition,
};
pub(crate) use selection::{Selection, Wavenumbers};

use crate::advection::Scheme;
use crate::formula::Uses;
use crate::grid::{Grid, Location, W, X, Y, Z};
use crate::real::Precision;

/// Whether a field's updates are compensated sums, which carry each one's rounding error into the
/// next. In f32, a small tendency on a large value, such as 2200 of carbon, would otherwise be lost.
pub(crate) fn is_compensated(field: usize, precision: Precision) -> bool {
    field > W && precision == Precision::F32
}

#[derive(Debug)]
pub(crate) struct Model {
    pub grid: Grid,
    pub fields: Vec<Field>,
    pub auxiliary_fields: Vec<AuxiliaryField>,
    /// Each parameter that a program can change, with its value at the start.
    pub adjustable: Vec<(String, f64)>,
    pub scheme: Scheme,
    /// Without it, `scheme` serves sinking alone.
    pub has_advection: bool,
    pub weno_epsilon: Option<f64>,
    pub weno_precision: Option<Precision>,
    /// The vertical part of the rotation, if it is constant. The backends have that built in.
    pub coriolis: f64,
    pub physics: Physics,
    pub pressure: PressureSolve,
    pub positive: Vec<PositiveGroup>,
    pub particles: Vec<ParticleSet>,
    pub hooks: Vec<BoundHook>,
    /// The variables of every output.
    pub output_variables: Vec<OutputVariable>,
    pub seed: u64,
    /// The time at which the run starts.
    pub start: f64,
}

impl Model {
    /// The tracers that carry buoyancy, each with its coefficient.
    pub fn buoyant_fields(&self) -> impl Iterator<Item = (usize, f64)> {
        self.fields.iter().map(|field| field.buoyancy).enumerate().filter(|(_, per)| *per != 0.0)
    }

    /// The axes along which gravity can move a sinking tracer.
    pub fn sinking_axes(&self) -> impl Iterator<Item = usize> {
        let moves = |axis: &usize| self.physics.upward[*axis] != 0.0 && !self.grid.is_absent(*axis);
        [X, Y, Z].into_iter().filter(moves)
    }

    /// For each closure that mixes `field` along `axis`, whether it acts on the total. These feel a
    /// wall's value or gradient.
    pub fn mixing(&self, field: usize, axis: usize) -> impl Iterator<Item = bool> {
        let closures = self.physics.closures.iter();
        closures
            .filter(move |closure| closure.mixes(field, axis))
            .map(|closure| closure.acts_on_total)
    }

    /// Whether some of the mixing of `field` along z is solved for.
    pub fn is_implicit(&self, field: usize) -> bool {
        self.physics.closures.iter().any(|closure| closure.is_implicit && closure.mixes(field, Z))
    }

    pub fn has_implicit_mixing(&self) -> bool {
        (0..self.fields.len()).any(|field| self.is_implicit(field))
    }

    /// The constant coefficient of the closures that act in all directions.
    pub fn isotropic_diffusivity(&self, field: usize) -> f64 {
        let constants = self.physics.closures.iter().filter_map(|closure| match &closure.kind {
            ClosureKind::Laplacian { axes, constants, .. } if axes.len() == 3 => {
                Some(constants[field])
            }
            _ => None,
        });
        constants.sum()
    }

    /// The tracers whose gradient the backends find by themselves. Beside topography a formula does.
    pub fn surveyed_fields(&self) -> impl Iterator<Item = (usize, f64)> {
        self.buoyant_fields().filter(|_| self.grid.solid.is_none())
    }

    pub fn has_unsteady_background(&self) -> bool {
        let mut backgrounds = self.fields.iter().flat_map(|field| &field.background);
        backgrounds.any(|background| background.expression.uses().any_of(Uses::TIME))
    }

    /// How often each stage projects the velocity. On flat cells w is the small difference of large
    /// terms, and in f32 the pressure's rounding swamps it. That error is a gradient itself, so a
    /// second projection removes it.
    pub fn projections(&self, precision: Precision) -> usize {
        const LEAST_ASPECT_RATIO: f64 = 10.0;
        let widths = [X, Y].into_iter().filter(|axis| !self.grid.is_flat(*axis));
        let width = widths.map(|axis| self.grid.spacing(axis)).reduce(f64::min);
        let is_anisotropic = !self.grid.is_flat(Z)
            && width.is_some_and(|width| width >= LEAST_ASPECT_RATIO * self.grid.spacing(Z));
        if precision == Precision::F32 && is_anisotropic { 2 } else { 1 }
    }

    /// The precision in which WENO finds its rise over the upstream value.
    pub fn weno_precision(&self, of_fields: Precision) -> Precision {
        self.weno_precision.filter(|_| self.scheme.is_weno()).unwrap_or(of_fields)
    }

    /// The precision whose round-off sets how closely two codes can agree on this model.
    pub fn coarsest_precision(&self, of_fields: Precision) -> Precision {
        if of_fields == Precision::F32 { of_fields } else { self.weno_precision(of_fields) }
    }

    /// The files that fields and particles start from.
    pub fn initial_files(&self) -> impl Iterator<Item = &PathBuf> {
        let fields = self.fields.iter().filter_map(|field| match &field.initial {
            Initial::File(file) => Some(&file.source.path),
            _ => None,
        });
        fields.chain(self.particles.iter().flat_map(|set| &set.file))
    }

    pub fn is_kept_positive(&self, field: usize) -> bool {
        self.positive.iter().any(|group| group.weights[field] > 0.0)
    }

    /// Whether a hook or a particle adds to the tendency of `field`.
    pub fn receives(&self, field: usize) -> bool {
        self.has_hook(field) || self.has_deposits(field)
    }

    pub fn has_hook(&self, field: usize) -> bool {
        self.hooks.iter().any(|hook| hook.writes[field])
    }

    pub fn has_deposits(&self, field: usize) -> bool {
        self.particles.iter().any(|set| set.deposits.iter().any(|into| into.0 == field))
    }

    /// A weighted sum of the fields, in words.
    pub fn describe_sum(&self, coefficients: &[f64]) -> String {
        let terms = self.fields.iter().zip(coefficients).filter(|term| *term.1 != 0.0);
        let term = |(field, coefficient): (&Field, &f64)| match coefficient {
            1.0 => field.name.clone(),
            _ => format!("{} {}", crate::human::number(*coefficient), field.name),
        };
        terms.map(term).collect::<Vec<_>>().join(" + ")
    }

    /// The number of points of `field` along x, y and z.
    pub fn shape(&self, field: usize) -> [usize; 3] {
        self.grid.shape(Location::of(field))
    }

    pub fn points(&self, field: usize) -> usize {
        self.shape(field).iter().product()
    }
}
