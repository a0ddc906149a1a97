//! The grid-scaling benchmark. It times the steps of an ordinary simulation.

mod figure;
mod measure;
mod sweep;

pub(crate) use figure::scaling_figure;
pub(crate) use measure::{Communication, Measurement, measure};
pub(crate) use sweep::{Configuration, Sweep};
