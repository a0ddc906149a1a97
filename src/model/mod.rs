//! What is to be solved: the grid, the fields and the physics. No I/O and no backend.

mod advection;
mod background;
mod grid;
mod layout;
mod plan;
mod weno;

use std::path::PathBuf;

pub(crate) use advection::{Scheme, Stencil, TAPS, along_flow, each_tap, from_upstream};
pub(crate) use background::{Backgrounds, Table};
pub(crate) use grid::{AXIS_NAMES, Grid, Location, Vertical, X, Y, Z};
pub(crate) use layout::Layout;
pub(crate) use plan::{DEFAULT_CFL, Interval, Output, Plan, Stepping, Timing};
pub(crate) use weno::{WENO5_PARTS, Weno5Candidates, WenoEpsilon};

use crate::error::Span;
use crate::formula::Expression;

/// The velocity along an axis is the field with that axis's index. Tracers follow.
pub(crate) const U: usize = X;
pub(crate) const V: usize = Y;
pub(crate) const W: usize = Z;
pub(crate) const VELOCITY_NAMES: [&str; 3] = ["u", "v", "w"];

/// The weights (γ, ζ) of this stage's tendency and the last one's, in Wray's third-order scheme.
pub(crate) const RK3_STAGES: [(f64, f64); 3] =
    [(8.0 / 15.0, 0.0), (5.0 / 12.0, -17.0 / 60.0), (3.0 / 4.0, -5.0 / 12.0)];

#[derive(Debug)]
pub(crate) struct Model {
    pub grid: Grid,
    pub fields: Vec<Field>,
    pub scheme: Scheme,
    pub weno_epsilon: Option<f64>,
    pub coriolis: f64,
    pub seed: u64,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub long_name: Option<String>,
    pub units: Option<String>,
    pub initial: Initial,
    pub background: Option<Formula>,
    /// The viscosity or diffusivity along each axis, summed over the closures.
    pub diffusivity: [f64; 3],
    /// The buoyancy that one unit of this field adds.
    pub buoyancy: f64,
}

#[derive(Debug)]
pub(crate) enum Initial {
    Zero,
    Formula(Formula),
    File(FileVariable),
}

#[derive(Debug)]
pub(crate) struct Formula {
    pub expression: Expression,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct FileVariable {
    pub path: PathBuf,
    pub variable: String,
    /// The record to take. The default is the last.
    pub time: Option<f64>,
    pub span: Span,
}

impl Model {
    /// The tracers that carry buoyancy, each with its coefficient.
    pub fn buoyant_fields(&self) -> impl Iterator<Item = (usize, f64)> {
        self.fields.iter().map(|field| field.buoyancy).enumerate().filter(|(_, per)| *per != 0.0)
    }

    /// The number of points of `field` along x, y and z.
    pub fn shape(&self, field: usize) -> [usize; 3] {
        self.grid.shape(Location::of(field))
    }

    pub fn points(&self, field: usize) -> usize {
        self.shape(field).iter().product()
    }
}
