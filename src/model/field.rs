//! A velocity component or a tracer, as the case gives it.

use super::file_variable::FileVariable;
use super::physics::{Sinking, WallCondition};
use crate::formula::Formula;
use crate::lowering::Sampled;

#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub long_name: Option<String>,
    pub units: Option<String>,
    pub initial: Initial,
    pub background: Option<Sampled>,
    /// Each term with the name that it has in budgets.
    pub forcing: Vec<(String, Formula)>,
    /// The conditions at the low and the high wall of each axis. None is free slip and no flux.
    pub walls: [[Option<WallCondition>; 2]; 3],
    /// The condition on the topography. None is free slip and no flux.
    pub topography: Option<WallCondition>,
    pub sinking: Option<Sinking>,
    /// The constant viscosity or diffusivity along each axis, summed over the closures.
    pub diffusivity: [f64; 3],
    /// The buoyancy that one unit of this field adds, if buoyancy is linear.
    pub buoyancy: f64,
}

#[derive(Debug)]
pub(crate) enum Initial {
    Zero,
    Formula(Sampled),
    /// A formula that rests on other fields, or on means and integrals.
    Derived(Formula),
    File(Box<InitialFile>),
}

#[derive(Debug)]
pub(crate) struct InitialFile {
    pub source: FileVariable,
    /// Whether the file is of another grid, and is brought to the run's by its coordinates.
    pub interpolates: bool,
    pub background_change: BackgroundChange,
}

/// What is done about a file that was saved with another background than the field has.
#[derive(Debug)]
pub(crate) enum BackgroundChange {
    None,
    Warning(String),
    /// The old background less the new, which is added to the values.
    Added(Box<Sampled>),
}

/// A field at the cell centres that formulas read, and that only a program changes.
#[derive(Debug)]
pub(crate) struct AuxiliaryField {
    pub name: String,
    pub initial: Sampled,
}
