//! The run itself: the clock, step control, health checks and output.

mod access;
mod archive;
mod builder;
mod callbacks;
mod changes;
mod check;
mod check_rates;
mod checkpoint;
mod clock;
mod comparison;
mod derived;
mod devices;
mod distributed;
mod evaluation;
mod field_array;
mod hardware;
mod health;
mod initial;
mod next_step;
mod recorder;
mod retaking;
mod schedule;
mod settings;
mod step_limit;
mod stepping;
mod stokes_jumps;
mod unwritten;

use std::path::PathBuf;

use archive::Archive;
pub use builder::SimulationBuilder;
pub use callbacks::Every;
pub(crate) use check::Preview;
use clock::Clock;
pub(crate) use comparison::Comparison;
pub(crate) use devices::Devices;
pub(crate) use distributed::{dismiss_workers, follow};
pub use field_array::FieldArray;
pub use hardware::Backend;
pub(crate) use hardware::{Hardware, MemoryNeeded};
use schedule::Schedule;
pub(crate) use settings::Settings;
use step_limit::{LookAhead, StepControl, StepLimit};
use stokes_jumps::RoughDrift;

use crate::case::Plan;
use crate::dynamics::{Reductions, Solver};
use crate::error::{Error, ErrorKind, Result};
use crate::human;
use crate::real::Precision;

/// A fixed step needs no reductions, so its health is checked this often, and before each record.
pub(crate) const STEPS_BETWEEN_CHECKS: u64 = 10;

/// What has been set, and not yet taken in.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord)]
enum Edited {
    #[default]
    Nothing,
    Tracers,
    Velocity,
}

type AnyError = Box<dyn std::error::Error + Send + Sync>;
type Function = Box<dyn FnMut(&mut Simulation) -> Result<(), AnyError> + Send>;

struct Callback {
    schedule: Schedule,
    /// The function is taken out while it runs.
    function: Option<Function>,
}

/// A case being solved.
pub struct Simulation {
    plan: Plan,
    hardware: Hardware,
    precision: Precision,
    solver: Box<dyn Solver>,
    callbacks: Vec<Callback>,
    edited: Edited,
    control: StepControl,
    /// Set if the step adapts, and anything depends on time.
    look_ahead: Option<LookAhead>,
    rough_drifts: Vec<RoughDrift>,
    /// What set the length of the last step.
    limited_by: &'static str,
    /// The run's files, if it has a folder and has not ended.
    archive: Option<Archive>,
    clock: Clock,
    /// The checkpoint that the run went on from.
    resumed_from: Option<PathBuf>,
    /// The changes since that checkpoint that deserve no warning, such as a later stop.
    routine_changes: Option<String>,
    /// Whether a step has turned out to be too long. One warning of that is enough.
    has_overstepped: bool,
    /// The latest reductions that found the state finite.
    reductions: Reductions,
    /// Whether those are of the present state.
    is_surveyed: bool,
    /// Whether the state is other than the last step left it.
    is_edited_since_step: bool,
    /// Set once the run has finished or failed.
    outcome: Option<Result<()>>,
}

impl Simulation {
    fn start(
        plan: Plan,
        hardware: Hardware,
        precision: Precision,
        mut solver: Box<dyn Solver>,
        clock: Clock,
    ) -> Result<Self> {
        if retaking::can_retake(&plan) {
            // The copy takes its memory now, before any output is touched.
            solver.keep_state()?;
        }
        solver.start_reductions()?;
        let control = StepControl::new(&plan.model, plan.timing.stepping);
        let mut simulation = Self {
            look_ahead: control.is_adaptive().then(|| LookAhead::new(&plan.model)).flatten(),
            control,
            rough_drifts: RoughDrift::all(&plan.model)?,
            limited_by: "nothing",
            is_surveyed: false,
            is_edited_since_step: false,
            archive: None,
            resumed_from: None,
            routine_changes: None,
            has_overstepped: false,
            reductions: Reductions::default(),
            outcome: None,
            clock,
            plan,
            hardware,
            precision,
            solver,
            callbacks: Vec::new(),
            edited: Edited::Nothing,
        };
        simulation.check_health()?;
        let limit = simulation.control.limit(&simulation.reductions);
        simulation.plan.check_step_is_bounded(limit.dt)?;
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
        if self.is_in_callback() {
            return Err(Error::input("a callback cannot step the simulation"));
        }
        let mut result = self.call_back();
        if result.is_ok() && !self.has_reached_end() {
            result = self.advance().and_then(|()| self.call_back());
        }
        if result.is_ok() && self.has_reached_end() {
            result = self.finish();
        }
        if result.is_err() || self.has_reached_end() { self.end(result) } else { result }
    }

    /// Writes a checkpoint of the present state, and gives its path. It changes no later step.
    ///
    /// It needs an [output folder](SimulationBuilder::output), and a run that has not ended.
    pub fn checkpoint(&mut self) -> Result<PathBuf> {
        if self.is_in_callback() {
            return Err(Error::input("a callback cannot write a checkpoint")
                .help("set [checkpoint] in the case"));
        }
        match self.call_back().and_then(|()| self.write_checkpoint()) {
            Ok(Some(path)) => Ok(path),
            Ok(None) => Err(Error::input(
                "a checkpoint needs an output folder, and a run that has not ended",
            )),
            Err(error) => self.end(Err(error)).map(|()| PathBuf::new()),
        }
    }

    /// Takes the last records, and leaves what shows that the run has ended.
    fn finish(&mut self) -> Result<()> {
        self.flush_records()?;
        self.check_last_step();
        if let Some(archive) = &mut self.archive {
            let warnings = archive.finish(&self.plan, &self.clock, &mut *self.solver)?;
            self.plan.warnings.extend(warnings);
        }
        Ok(())
    }

    /// Ends the run with this `result`, and closes the files.
    fn end(&mut self, result: Result<()>) -> Result<()> {
        let closed = self.archive.take().map_or(Ok(()), |mut archive| {
            if let Err(error) = &result
                && matches!(error.kind(), ErrorKind::Gpu | ErrorKind::Other)
            {
                archive.recorder.writer.abandon(error.clone());
            }
            let closed = archive.recorder.writer.close();
            self.plan.warnings.extend(archive.recorder.writer.take_warnings(&self.plan));
            closed
        });
        self.outcome.insert(result.and(closed)).clone()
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

    /// Removes the divergence from the velocity, as each stage does. Not part of the API.
    #[doc(hidden)]
    pub fn project(&mut self) -> Result<()> {
        self.edited = Edited::Velocity;
        self.absorb_edits()
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What the command would have warned of since the last call, or since the simulation was built.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut self.plan.warnings);
        if let Some(archive) = &self.archive {
            warnings.extend(archive.recorder.writer.take_warnings(&self.plan));
        }
        warnings
    }

    pub(crate) fn resumed_from(&self) -> Option<&PathBuf> {
        self.resumed_from.as_ref()
    }

    pub(crate) fn routine_changes(&self) -> Option<&str> {
        self.routine_changes.as_deref()
    }

    pub(crate) fn solver(&mut self) -> &mut dyn Solver {
        &mut *self.solver
    }

    /// Where it runs in words, with the reason if a GPU was passed over.
    pub fn hardware(&self) -> String {
        human::on_ranks(self.plan.model.slab.ranks, &self.hardware.describe())
    }

    /// The length of the last step.
    pub(crate) fn dt(&self) -> f64 {
        self.clock.dt
    }

    /// What set the length of the last step, if that adapts.
    pub(crate) fn limited_by(&self) -> Option<&'static str> {
        self.control.is_adaptive().then_some(self.limited_by)
    }

    pub(crate) fn reductions(&self) -> &Reductions {
        &self.reductions
    }

    /// The step that would be safe, if the case's fixed step is far above it.
    pub(crate) fn exceeded_limit(&self) -> Option<StepLimit> {
        self.control.exceeded_limit(&self.reductions)
    }

    fn has_reached_end(&self) -> bool {
        let timing = &self.plan.timing;
        timing.steps.is_some_and(|steps| self.clock.steps >= steps)
            || timing.stop.is_some_and(|stop| self.clock.has_reached(stop))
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
