//! A checked case: the model, how long it runs and what it writes.

use std::ffi::OsString;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::discretisation::DiscreteModel;
use crate::error::{Error, Result};
use crate::formula::{Scope, Table};
use crate::model::{Model, OutputVariable, ParticleSet};
use crate::real::Precision;

/// The shortest time that the clock resolves, as a share of what it reads.
pub(crate) const CLOCK_RESOLUTION: f64 = 1e-13;

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub title: String,
    pub model: Arc<DiscreteModel>,
    /// Each parameter's name and value.
    pub parameters: Vec<(String, f64)>,
    /// The names that a formula for output can use.
    pub scope: Scope,
    pub timing: Timing,
    /// The date and time at t = 0.
    pub epoch: Option<String>,
    pub outputs: Vec<Output>,
    pub checkpoints: Option<Checkpointing>,
    /// The case as TOML, with every override applied.
    pub text: String,
    pub tables: Vec<Table>,
    /// Each table's name, with a hash of its data.
    pub table_digests: Vec<String>,
    /// Things that are allowed but probably not meant.
    pub warnings: Vec<String>,
    /// The keys of included fragments that were given other values.
    pub overridden: Vec<String>,
    /// Whether a program runs it, and so may change its course in ways that the case does not show.
    pub is_scripted: bool,
    pub recipe: Recipe,
}

/// How another process can read the same case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub origin: Origin,
    /// The keys and values that were set, in order.
    pub settings: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Origin {
    File(OsString),
    Example(String),
    Text(String),
}

/// At least one of `stop` and `steps` is set. The run ends at whichever comes first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub start: f64,
    pub stop: Option<f64>,
    pub steps: Option<u64>,
    pub stepping: Stepping,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Stepping {
    Fixed { dt: f64 },
    Adaptive { cfl: f64, min_dt: f64, max_dt: f64 },
}

#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub name: String,
    /// Its part of the model's output variables.
    pub output_variables: Range<usize>,
    /// The variables whose change over each window adds to the time means of its budgets.
    pub changes: Range<usize>,
    pub interval: Interval,
    pub is_time_mean: bool,
    /// The last part of each interval that a time mean is over, if not all of it.
    pub window: Option<f64>,
    pub precision: Precision,
    pub compress: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Interval {
    Time(f64),
    Steps(u64),
}

/// A checkpoint is written when any of the intervals has passed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Checkpointing {
    pub every: Option<f64>,
    pub every_steps: Option<u64>,
    pub every_wall_time: Option<f64>,
    pub keep: usize,
}

impl Default for Checkpointing {
    fn default() -> Self {
        Self { every: None, every_steps: None, every_wall_time: None, keep: 2 }
    }
}

impl Interval {
    /// The length in seconds, or in steps.
    pub fn length(self) -> f64 {
        match self {
            Self::Time(every) => every,
            Self::Steps(every) => every as f64,
        }
    }
}

impl Timing {
    /// The shortest length of time that the clock can resolve throughout the run.
    pub fn resolution(&self) -> f64 {
        CLOCK_RESOLUTION * Self::latest_between(self.start, self.stop)
    }

    /// The most that the clock is known to read, in magnitude.
    pub fn latest_between(start: f64, stop: Option<f64>) -> f64 {
        start.abs().max(stop.unwrap_or(0.0).abs())
    }

    /// The time at which the run ends, if that is known beforehand.
    pub fn end(&self) -> Option<f64> {
        match (self.steps, self.stepping) {
            (None, _) => self.stop,
            (Some(steps), Stepping::Fixed { dt }) => {
                Some((self.start + steps as f64 * dt).min(self.stop.unwrap_or(f64::INFINITY)))
            }
            (Some(_), Stepping::Adaptive { .. }) => None,
        }
    }
}

impl Output {
    pub fn output_variables<'m>(&self, model: &'m Model) -> &'m [OutputVariable] {
        &model.output_variables[self.output_variables.clone()]
    }

    pub fn field_names<'m>(&self, model: &'m Model) -> Vec<&'m str> {
        self.output_variables(model).iter().map(|variable| &*variable.quantity.name).collect()
    }

    /// The set whose trajectories it holds, if any.
    pub fn particles<'m>(&self, model: &'m Model) -> Option<&'m ParticleSet> {
        self.output_variables(model)[0].particles.map(|(set, _)| &model.particles[set])
    }

    pub fn window_length(&self) -> f64 {
        self.window.unwrap_or(self.interval.length())
    }

    pub fn file_name(&self) -> String {
        format!("{}.nc", self.name)
    }

    /// The values of one record.
    pub fn length(&self, model: &Model) -> usize {
        self.output_variables(model).iter().map(|variable| variable.length(&model.grid)).sum()
    }
}

impl Plan {
    /// The same model for a number of steps, with no other end and no output.
    pub fn for_steps(self, steps: u64) -> Self {
        let timing = Timing { steps: Some(steps), stop: None, ..self.timing };
        Self { timing, outputs: Vec::new(), checkpoints: None, ..self }
    }

    /// Makes it the plan of one of several ranks.
    pub fn split(&mut self, rank: usize, ranks: usize) -> Result<()> {
        self.model = Arc::new(self.model.for_rank(rank, ranks)?);
        Ok(())
    }

    /// Fails if neither the limit `dt` nor any time in the case says how long a step is.
    pub fn check_step_is_bounded(&self, dt: f64) -> Result<()> {
        let has_times =
            self.outputs.iter().any(|output| matches!(output.interval, Interval::Time(_)));
        if dt.is_finite() || has_times || self.timing.stop.is_some() || self.timing.steps == Some(0)
        {
            return Ok(());
        }
        Err(Error::input("nothing in this case limits the time step")
            .help("set time.dt, time.max_dt or time.stop"))
    }
}
