//! The run itself: the clock, step control, health checks and output.

mod builder;
mod clock;
mod comparison;
mod field_array;
mod hardware;
mod health;
mod initial;
mod preview;
mod preview_gauges;
mod recorder;
mod step_limit;

pub(crate) use builder::Settings;
pub use builder::SimulationBuilder;
use clock::Clock;
pub(crate) use comparison::Comparison;
pub use field_array::FieldArray;
pub use hardware::Backend;
pub(crate) use hardware::{Hardware, MemoryNeeded};
pub(crate) use preview::Preview;
use recorder::Recorder;
use step_limit::StepControl;
pub(crate) use step_limit::StepLimit;

use crate::case::Case;
use crate::error::{Error, Result};
use crate::model::{Location, Plan, X, Y, Z};
use crate::output::SnapshotFile;
use crate::solver::{Solver, Step, Survey};

/// A fixed step needs no survey, so its health is checked this often, and before each record.
pub(crate) const STEPS_BETWEEN_CHECKS: u64 = 10;

/// A case being solved.
pub struct Simulation {
    plan: Plan,
    hardware: Hardware,
    solver: Box<dyn Solver>,
    control: StepControl,
    recorder: Recorder,
    clock: Clock,
    /// The latest that found the state finite.
    survey: Survey,
    /// Set once the run has finished or failed.
    outcome: Option<Result<()>>,
}

impl Simulation {
    /// Starts to set up a simulation of `case`.
    pub fn builder(case: &Case) -> SimulationBuilder {
        SimulationBuilder::new(case)
    }

    fn start(
        plan: Plan,
        hardware: Hardware,
        mut solver: Box<dyn Solver>,
        create_files: impl FnOnce(&Plan) -> Result<Vec<SnapshotFile>>,
    ) -> Result<Self> {
        solver.start_survey()?;
        let mut simulation = Self {
            control: StepControl::new(&plan.model, plan.timing.stepping),
            recorder: Recorder::new(&plan, Vec::new()),
            clock: Clock::new(plan.timing.start),
            survey: Survey::default(),
            outcome: None,
            plan,
            hardware,
            solver,
        };
        simulation.check_health()?;
        simulation.plan.check_step_is_bounded(simulation.control.limit(&simulation.survey).dt)?;
        simulation.recorder = Recorder::new(&simulation.plan, create_files(&simulation.plan)?);
        Ok(simulation)
    }

    /// Steps to the end of the case.
    pub fn run(&mut self) -> Result<()> {
        while self.outcome.is_none() {
            self.step()?;
        }
        self.step()
    }

    /// Takes one step, and writes the records that are due. After the last, the files are closed.
    ///
    /// A finished simulation does nothing more. One that has failed gives the same error again.
    pub fn step(&mut self) -> Result<()> {
        if let Some(outcome) = &self.outcome {
            return outcome.clone();
        }
        let mut result = if self.has_reached_end() { Ok(()) } else { self.advance() };
        if result.is_ok() && self.has_reached_end() {
            result = self.record_last_state();
        }
        if result.is_err() || self.has_reached_end() {
            let closed = self.recorder.close();
            result = result.and(closed);
            self.outcome = Some(result.clone());
        }
        result
    }

    /// Whether the run has ended, at the case's stop time or number of steps.
    pub fn is_finished(&self) -> bool {
        matches!(self.outcome, Some(Ok(())))
    }

    /// The model time, in seconds.
    pub fn time(&self) -> f64 {
        self.clock.time
    }

    /// How many steps have been taken.
    pub fn steps(&self) -> u64 {
        self.clock.steps
    }

    /// Where it runs: never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        if self.hardware.is_gpu() { Backend::Gpu } else { Backend::Cpu }
    }

    /// A copy of `u`, `v`, `w` or a tracer, without its background, or of anything else that one of
    /// the case's outputs lists.
    pub fn field(&mut self, name: &str) -> Result<FieldArray> {
        let model = &self.plan.model;
        let names = || model.quantities().map(|quantity| model.name(quantity));
        let field = names().position(|known| known == name).ok_or_else(|| {
            Error::input(format!("unknown field `{name}`")).suggest(name, names())
        })?;
        self.solver.start_copy(field)?;
        let coordinates = [X, Y, Z]
            .map(|axis| model.grid.coordinates(Location::along(model.stagger(field), axis), axis));
        Ok(FieldArray::new(self.solver.finish_copy(field)?, coordinates))
    }

    /// Removes the divergence from the velocity, as each stage does. Not part of the API.
    #[doc(hidden)]
    pub fn project(&mut self) -> Result<()> {
        self.solver.project()
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn solver(&mut self) -> &mut dyn Solver {
        &mut *self.solver
    }

    pub(crate) fn hardware(&self) -> &Hardware {
        &self.hardware
    }

    /// The length of the last step.
    pub(crate) fn dt(&self) -> f64 {
        self.clock.dt
    }

    pub(crate) fn survey(&self) -> &Survey {
        &self.survey
    }

    /// The step that would be safe, if the case's fixed step is far above it.
    pub(crate) fn exceeded_limit(&self) -> Option<StepLimit> {
        self.control.exceeded_limit(&self.survey)
    }

    fn has_reached_end(&self) -> bool {
        let timing = &self.plan.timing;
        timing.steps.is_some_and(|steps| self.clock.steps >= steps)
            || timing.stop.is_some_and(|stop| self.clock.has_reached(stop))
    }

    /// Records and surveys of the current state are started before the step and collected after it
    /// is launched, so that a GPU works on all three at once.
    fn advance(&mut self) -> Result<()> {
        let recording =
            self.recorder.start_records(&self.clock, &self.plan.model, &mut *self.solver)?;
        let adaptive = self.control.is_adaptive();
        let checking = recording || self.clock.steps.is_multiple_of(STEPS_BETWEEN_CHECKS);
        if adaptive || checking {
            self.solver.start_survey()?;
        }
        if adaptive {
            self.check_health()?;
        }
        let next = self.next_clock()?;
        self.solver.advance(Step { start: self.clock.time, dt: next.dt, end: next.time })?;
        if checking && !adaptive {
            self.check_health()?;
        }
        self.recorder.finish_records(self.clock.time, &self.plan.model, &mut *self.solver)?;
        self.clock = next;
        Ok(())
    }

    fn record_last_state(&mut self) -> Result<()> {
        self.recorder.start_records(&self.clock, &self.plan.model, &mut *self.solver)?;
        self.solver.start_survey()?;
        self.check_health()?;
        self.recorder.finish_records(self.clock.time, &self.plan.model, &mut *self.solver)
    }

    fn next_clock(&mut self) -> Result<Clock> {
        let limit = self.control.limit(&self.survey);
        let event = self.recorder.next_time().min(self.plan.timing.stop.unwrap_or(f64::INFINITY));
        self.plan.check_step_is_bounded(limit.dt)?;
        let next = self.clock.after_step(limit.dt, event);
        self.check_progress(limit, &next)?;
        self.plan.model.terms.check_time(&self.plan.model.grid, next.time).map(|()| next)
    }
}

impl std::fmt::Debug for Simulation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (formatter.debug_struct("Simulation"))
            .field("title", &self.plan.title)
            .field("backend", &self.backend())
            .field("time", &self.time())
            .field("steps", &self.steps())
            .finish_non_exhaustive()
    }
}
