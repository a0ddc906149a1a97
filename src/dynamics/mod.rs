//! The algorithm, stated once for the CPU, the GPU and any number of ranks. Start at `rk3.rs`.
//!
//! It says what is done in which order, and what passes between ranks. A backend supplies the
//! arithmetic, as the operations of [`Kernels`].

mod auxiliary;
mod columns;
mod conjugate_gradients;
mod finishing;
mod fluid_means;
mod guesses;
mod implicit;
mod kernels;
pub(crate) mod particles;
mod pressure;
mod reductions;
mod rk3;
mod sampler;
mod solver;
mod sorted_state;
mod spectrum;
mod stage;
mod state;
mod stepper;
mod table_records;
#[cfg(test)]
mod tests;
mod trial;
mod vectors;

pub(crate) use implicit::{Response, Segment};
pub(crate) use kernels::{Arrays, Halos, Kernels, Levels, Sides, Velocity};
pub(crate) use reductions::{Convergence, ParticleReductions, Reductions};
pub(crate) use solver::{Give, Readable, Sampling, Solver, Take};
pub(crate) use stage::{Stage, Step};
pub(crate) use state::StateArray;
pub(crate) use stepper::Stepper;
pub(crate) use vectors::{REMEMBERED, Vector, VectorKernels};
