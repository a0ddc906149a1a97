//! What a simulation asks of a backend.

use crate::error::Result;
use crate::model::{Model, RK3_STAGES, Tally};
use crate::real::ValuesMut;

/// The pressure is found from a first stage of this many seconds, in which the tendencies outweigh
/// the velocity, and so its round-off, entirely.
pub(crate) const PRESSURE_STAGE: f64 = (1_u64 << 40) as f64;

/// Work may run asynchronously. A survey or an extract sees the state as it was when it was started,
/// whatever is asked for before it is finished.
pub(crate) trait Solver: Send {
    /// Replaces a field with values in [z][y][x] order. Follow the last with [`Self::prepare`],
    /// after [`Self::project`] unless it has no divergence.
    fn load(&mut self, field: usize, values: &[f64]) -> Result<()>;

    /// Removes the divergent part of the velocity. Follow it with [`Self::prepare`].
    fn project(&mut self) -> Result<()>;

    /// Takes the state to be at `time`, clips it, and computes what formulas need of it. Each step
    /// does so for the state that it leaves.
    fn prepare(&mut self, time: f64) -> Result<()>;

    /// One RK3 step.
    fn advance(&mut self, step: Step) -> Result<()>;

    /// The same step, with the name and the seconds of each launch, if the backend has launches.
    fn advance_timed(&mut self, step: Step) -> Result<Vec<(String, f64)>> {
        self.advance(step).map(|()| Vec::new())
    }

    /// All the memory in use on the GPU, if there is one.
    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn start_survey(&mut self) -> Result<()>;

    fn finish_survey(&mut self) -> Result<Survey>;

    /// A field's values in [z][y][x] order. It waits for them.
    fn read_field(&mut self, field: usize) -> Result<Vec<f64>>;

    /// Computes one of the model's extracts from the state.
    fn start_extract(&mut self, extract: usize, sampling: Sampling) -> Result<()>;

    /// The result of a sampling that has one, in [z][y][x] order.
    fn finish_extract(&mut self, extract: usize, to: ValuesMut) -> Result<()>;

    fn read_kept(&mut self, kept: Kept) -> Result<Vec<f64>>;

    fn load_kept(&mut self, kept: Kept, values: &[f64]) -> Result<()>;
}

/// What is carried from step to step, besides the fields. Sums start at zero.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kept {
    /// The sums of the extract with this number.
    TimeMean(usize),
    Tally(Tally),
    /// The total of clipping that lies in this stored array.
    Clipped(usize),
    /// For this positive group, one value: the weighted negatives that were clipped, times their
    /// cells' thickness.
    Moved(usize),
    Particles {
        set: usize,
        variable: usize,
    },
}

impl Kept {
    pub fn length(self, model: &Model) -> usize {
        match self {
            Self::TimeMean(extract) => model.extracts[extract].length(&model.grid),
            Self::Tally(tally) => tally.length,
            Self::Clipped(_) => model.grid.cells(),
            Self::Moved(_) => 1,
            Self::Particles { set, .. } => model.particles[set].count,
        }
    }
}

/// What is done with an extract's values.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sampling {
    /// They are the result.
    Snapshot,
    /// They are added to the sums, and there is no result.
    Accumulate { weight: f64 },
    /// They are added too. The result is the sums over the `duration`, and the sums start again.
    Close { weight: f64, duration: f64 },
}

/// `end` is the clock's own time, which may differ from `start + dt` by round-off.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub start: f64,
    pub dt: f64,
    pub end: f64,
}

impl Step {
    /// The time of the state that each stage leaves.
    pub fn stage_ends(self) -> [f64; 3] {
        let [first, second, _] = RK3_STAGES.map(|(gamma, zeta)| gamma + zeta);
        [self.start + first * self.dt, self.start + (first + second) * self.dt, self.end]
    }
}

/// The reductions over the whole state that step control and the health check need.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Survey {
    /// The largest |u|/Δx + |v|/Δy + |w|/Δz of the total flow in any cell.
    pub advection_rate: f64,
    /// The largest |∂b/∂x| + |∂b/∂y| + |∂b/∂z| of the total buoyancy, if that is linear.
    pub buoyancy_gradient: f64,
    /// The volume mean of (u² + v² + w²)/2, without the background.
    pub kinetic_energy: f64,
    /// The first field that holds a NaN or an infinity, and the index of the first such value.
    pub non_finite: Option<(usize, usize)>,
    /// The largest value of each of the model's gauges.
    pub readings: Vec<f64>,
    /// For each set.
    pub particles: Vec<ParticleSurvey>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ParticleSurvey {
    /// The largest of any particle.
    pub stiffness: f64,
    /// The first particle that has a NaN or an infinity.
    pub non_finite: Option<usize>,
}

impl Survey {
    /// The survey of two parts of the grid together. The rest is added afterwards.
    pub fn merge(self, other: Self) -> Self {
        Self {
            advection_rate: self.advection_rate.max(other.advection_rate),
            buoyancy_gradient: self.buoyancy_gradient.max(other.buoyancy_gradient),
            kinetic_energy: self.kinetic_energy + other.kinetic_energy,
            non_finite: self.non_finite.into_iter().chain(other.non_finite).min(),
            ..Self::default()
        }
    }
}
