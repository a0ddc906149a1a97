//! Tests through the public API and the command. One binary, since each takes long to link.

#[macro_use]
mod support;

mod agreement;
mod backgrounds;
mod bad_input;
mod biology;
mod budgets;
mod callbacks;
mod closures;
mod columns;
mod command;
mod crashes;
mod data;
mod diagnostics;
mod edited_runs;
mod faults;
mod forcing;
mod formulas;
mod functions;
mod gravity;
mod hooks;
mod implicit;
mod include;
mod input_files;
mod k_epsilon;
mod kelp;
mod look_ahead;
mod output;
mod particle_motion;
mod particles;
mod periodic_z;
mod physics;
mod plot;
mod properties;
#[cfg(feature = "mpi")]
mod ranks;
mod reductions;
mod restart;
mod retaken_steps;
mod settings;
mod single_precision;
mod step_limits;
mod stepping;
mod tables;
mod thin_grids;
mod topography;
mod validate;
mod walls;
