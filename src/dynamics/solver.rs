//! What a simulation asks of a backend.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::reductions::Reductions;
use super::stage::Step;
use super::state::StateArray;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::Partition;
use crate::ranks::Traffic;
use crate::real::ValuesMut;

/// Is handed the values of an array in order, a piece at a time.
pub(crate) type Take<'a> = dyn FnMut(&[f64]) -> Result<()> + 'a;

/// Gives the values of an array at these indices, which are whole levels.
pub(crate) type Give<'a> = dyn Fn(Range<usize>) -> Result<Vec<f64>> + 'a;

/// Work may run asynchronously. A reduction or a sample sees the state as it was when it was
/// started, whatever is asked for before it is finished.
///
/// Arrays are in [z][y][x] order. A backend's arrays and reductions cover its model's slab alone.
pub(crate) trait Solver: Send {
    /// Follow the last field with [`Self::prepare`], after [`Self::project`] unless the velocity
    /// has no divergence.
    fn load(&mut self, array: StateArray, values: &[f64]) -> Result<()>;

    /// Loads an array that may be too large for one process.
    fn load_in_parts(&mut self, array: StateArray, give: &Give) -> Result<()>;

    /// Loads each variable of a set of particles. Among several ranks, only rank 0 gives them.
    fn load_particles(&mut self, set: usize, variables: &[Vec<f64>]) -> Result<()>;

    /// Waits for the values of an array.
    fn read(&mut self, array: StateArray) -> Result<Vec<f64>>;

    /// The same, into memory that is in use already, which is far quicker to fill than fresh memory.
    fn read_into(&mut self, array: StateArray, to: &mut [f64]) -> Result<()>;

    /// Reads an array that may be too large for one process. Each piece but the last has `piece`
    /// values. The backends of several ranks read particles together, and rank 0 gets them all.
    fn read_in_pieces(&mut self, source: Readable, piece: usize, take: &mut Take) -> Result<()>;

    /// Removes the divergent part of the velocity. Follow it with [`Self::prepare`].
    fn project(&mut self) -> Result<()>;

    /// Takes the state to be at `time`, clips it, and computes what formulas need of it. Each step
    /// does so for the state that it leaves.
    fn prepare(&mut self, time: f64) -> Result<()>;

    /// One RK3 step.
    fn advance(&mut self, step: Step) -> Result<()>;

    /// Copies aside all that a step changes.
    fn keep_state(&mut self) -> Result<()>;

    /// Goes back to that copy, which was made at `time`.
    fn restore_state(&mut self, time: f64) -> Result<()>;

    /// One RK3 step, with the name and the seconds of each launch, if the backend has launches.
    fn advance_timed(&mut self, step: Step) -> Result<Vec<(String, f64)>>;

    /// All the memory in use on the GPU, if there is one.
    fn device_bytes_in_use(&mut self) -> Result<Option<u64>>;

    /// The most that any rank has sent since the last call, and the mean time that took.
    fn take_traffic(&mut self) -> Result<Option<Traffic>> {
        Ok(None)
    }

    fn start_reductions(&mut self) -> Result<()>;

    fn finish_reductions(&mut self) -> Result<Reductions>;

    /// Starts to compute one of the model's output variables from the state.
    fn start_sample(&mut self, variable: usize, sampling: Sampling) -> Result<()>;

    /// The result of a sampling that has one.
    fn finish_sample(&mut self, variable: usize, to: ValuesMut) -> Result<()>;
}

/// An array that can be read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Readable {
    StateArray(StateArray),
    /// The result of an output variable whose sample was started.
    OutputVariable(usize),
}

impl Readable {
    pub fn partition(self, model: &DiscreteModel) -> Partition {
        match self {
            Self::StateArray(array) => array.partition(model),
            Self::OutputVariable(number) => model.output_variables[number].partition(&model.grid),
        }
    }

    /// The set of particles that it has a value for each of, if any.
    pub fn particles(self, model: &DiscreteModel) -> Option<usize> {
        match self {
            Self::StateArray(StateArray::Particles { set, .. }) => Some(set),
            Self::StateArray(_) => None,
            Self::OutputVariable(number) => {
                model.output_variables[number].particles.map(|(set, _)| set)
            }
        }
    }

    /// The part that one backend has.
    pub fn own_values(self, model: &DiscreteModel, backend: &mut dyn Solver) -> Result<Vec<f64>> {
        match self {
            Self::StateArray(array) => backend.read(array),
            Self::OutputVariable(variable) => {
                let mut values = vec![0.0; model.output_variables[variable].own_length(model)];
                backend.finish_sample(variable, ValuesMut::F64(&mut values)).map(|()| values)
            }
        }
    }
}

/// What is done with the values of an output variable.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Sampling {
    /// The values are the result.
    Snapshot,
    /// The values are added to the sums, and there is no result.
    Accumulate { weight: f64 },
    /// The values are added, the result is the sums over `duration`, and the sums start again.
    Close { weight: f64, duration: f64 },
}

impl Sampling {
    /// The result for these `values`, if there is one.
    pub fn apply(self, mut values: Vec<f64>, sums: &mut [f64]) -> Option<Vec<f64>> {
        let pairs = sums.iter_mut().zip(&mut values);
        match self {
            Self::Snapshot => {}
            Self::Accumulate { weight } => {
                pairs.for_each(|(sum, value)| *sum += weight * *value);
                return None;
            }
            Self::Close { weight, duration } => pairs.for_each(|(sum, value)| {
                *value = (std::mem::take(sum) + weight * *value) / duration
            }),
        }
        Some(values)
    }
}
