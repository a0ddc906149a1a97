//! A checked case: the model, how long it runs and what it writes.

use std::sync::Arc;

use super::Model;
use crate::error::{Error, Result};
use crate::real::Precision;

pub(crate) const DEFAULT_CFL: f64 = 0.6;

#[derive(Debug)]
pub(crate) struct Plan {
    pub title: String,
    pub model: Arc<Model>,
    pub timing: Timing,
    pub outputs: Vec<Output>,
    /// The case as TOML, with every override applied.
    pub text: String,
    /// Things that are allowed but probably not meant.
    pub warnings: Vec<String>,
    /// The keys of included fragments that were given other values.
    pub overridden: Vec<String>,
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
    Adaptive { cfl: f64, max_dt: f64 },
}

#[derive(Debug)]
pub(crate) struct Output {
    pub name: String,
    /// Quantities of the model.
    pub fields: Vec<usize>,
    pub interval: Interval,
    pub precision: Precision,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Interval {
    Time(f64),
    Steps(u64),
}

impl Timing {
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
    pub fn field_names<'m>(&self, model: &'m Model) -> Vec<&'m str> {
        self.fields.iter().map(|field| model.name(*field)).collect()
    }

    pub fn file_name(&self) -> String {
        format!("{}.nc", self.name)
    }
}

impl Plan {
    /// The same model for a number of steps, with no other end and no output.
    pub fn for_steps(self, steps: u64) -> Self {
        let timing = Timing { steps: Some(steps), stop: None, ..self.timing };
        Self { timing, outputs: Vec::new(), ..self }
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

    /// The quantities that some output writes.
    pub fn copied_fields(&self) -> Vec<usize> {
        let is_written =
            |field: &usize| self.outputs.iter().any(|output| output.fields.contains(field));
        self.model.quantities().filter(is_written).collect()
    }
}
