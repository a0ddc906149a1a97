//! The run itself: the clock, step control, health checks and output.

mod builder;
mod clock;
mod comparison;
mod field_array;
mod hardware;
mod initial;
mod preview;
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
use crate::human;
use crate::model::{Location, Plan, Stepping, X, Y, Z};
use crate::output::SnapshotFile;
use crate::solver::{Solver, Survey};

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

    /// A copy of `u`, `v`, `w` or a tracer, without its background.
    pub fn field(&mut self, name: &str) -> Result<FieldArray> {
        let model = &self.plan.model;
        let names = || model.fields.iter().map(|field| &field.name);
        let field = names().position(|known| known == name).ok_or_else(|| {
            Error::input(format!("unknown field `{name}`")).suggest(name, names())
        })?;
        self.solver.start_copy(field)?;
        let coordinates = [X, Y, Z].map(|axis| model.grid.coordinates(Location::of(field), axis));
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
        self.solver.advance(next.dt)?;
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

    fn next_clock(&self) -> Result<Clock> {
        let limit = self.control.limit(&self.survey);
        let event = self.recorder.next_time().min(self.plan.timing.stop.unwrap_or(f64::INFINITY));
        self.plan.check_step_is_bounded(limit.dt)?;
        let next = self.clock.after_step(limit.dt, event);
        if next.time > self.clock.time {
            return Ok(next);
        }
        Err(self.blow_up(&format!("{} has cut the step to {:e} s", limit.cause, limit.dt)))
    }

    /// Collects the survey that was started on the state at the clock's time.
    fn check_health(&mut self) -> Result<()> {
        let survey = self.solver.finish_survey()?;
        let Some((field, index)) = survey.non_finite else {
            self.survey = survey;
            return Ok(());
        };
        let model = &self.plan.model;
        let point @ [i, j, k] = model.grid.point(index);
        Err(self.blow_up(&format!(
            "`{}` is not finite in cell ({i}, {j}, {k}), at {}",
            model.fields[field].name,
            model.grid.describe(Location::of(field), point),
        )))
    }

    fn blow_up(&self, symptom: &str) -> Error {
        let (time, steps) = (human::duration(self.clock.time), self.clock.steps);
        let advice = match (self.plan.timing.stepping, self.exceeded_limit()) {
            (_, Some(StepLimit { dt, cause })) => {
                format!(
                    "{cause} allowed a step of about {}; lower time.dt, or use time.cfl",
                    human::duration(dt)
                )
            }
            (Stepping::Fixed { .. }, _) => {
                "lower time.dt, or use time.cfl to let the step adapt".into()
            }
            (Stepping::Adaptive { .. }, _) => "lower time.cfl, or add viscosity".into(),
        };
        Error::blow_up(format!("the solution blew up by t = {time} (step {steps}): {symptom}"))
            .help(advice)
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
