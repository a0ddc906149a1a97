//! A velocity component or a tracer, as the case gives it.

use std::path::PathBuf;

use super::physics::{Sinking, WallCondition};
use crate::error::Span;
use crate::formula::Formula;
use crate::lowering::Sampled;

#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub long_name: Option<String>,
    pub units: Option<String>,
    pub initial: Initial,
    pub background: Option<Sampled>,
    pub forcing: Vec<Formula>,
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
    File(FileVariable),
}

#[derive(Debug)]
pub(crate) struct FileVariable {
    pub path: PathBuf,
    pub variable: String,
    /// The record to take. The default is the last.
    pub time: Option<f64>,
    pub span: Span,
}
