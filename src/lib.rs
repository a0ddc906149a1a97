//! A solver for rotating, stratified, non-hydrostatic flow, on a GPU or on CPUs.
//!
//! A [`Case`] says what to solve, and a [`Simulation`] steps it.
//!
//! ```
//! use halocline::{Case, Simulation};
//!
//! let case = Case::example("eady")?.set("grid.size", "[16, 16, 8]")?.set("time.stop", "6 hours")?;
//! let mut simulation = Simulation::builder(&case).build()?;
//! simulation.run()?;
//! assert_eq!(simulation.time(), 6.0 * 3600.0);
//! assert_eq!(simulation.field("w")?.shape(), [9, 16, 16]);
//! # Ok::<(), halocline::Error>(())
//! ```
#![warn(missing_docs)]

mod advection;
mod bench;
mod case;
mod cli;
mod cpu;
mod dates;
mod discretisation;
mod dynamics;
mod equations;
mod error;
mod formula;
mod gpu;
mod grid;
mod human;
mod input;
mod lowering;
mod model;
mod output;
mod plot;
mod ranks;
mod real;
mod simulation;
mod spelling;
mod units;
mod validate;

pub use case::Case;
#[doc(hidden)]
pub use cli::command_line;
pub use error::{Error, ErrorKind, Result};
pub use model::{Column, Hook};
pub use real::Precision;
pub use simulation::{Backend, Every, FieldArray, Simulation, SimulationBuilder};
