//! Sets a simulation up.

use std::path::PathBuf;

use super::archive::Archive;
use super::changes::{self, RecordedCase};
use super::checkpoint::Saved;
use super::clock::Clock;
use super::distributed::RootRank;
use super::hardware::{Backend, Hardware};
use super::initial::InitialState;
use super::{Devices, Settings, Simulation, StepLimit};
use crate::case::{Case, Plan};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::human;
use crate::model::Hook;
use crate::output::{Existing, Provenance, RunFolder};
use crate::real::Precision;

/// The choices that a case leaves open. Start from [`Simulation::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SimulationBuilder {
    case: Case,
    hooks: Vec<Hook>,
    settings: Settings,
}

impl Simulation {
    /// Starts to set up a simulation of `case`.
    pub fn builder(case: &Case) -> SimulationBuilder {
        SimulationBuilder { case: case.clone(), hooks: Vec::new(), settings: Settings::default() }
    }
}

impl SimulationBuilder {
    /// Where to run. The default is [`Backend::Auto`].
    pub fn backend(mut self, backend: Backend) -> Self {
        self.settings.backend = backend;
        self
    }

    /// The precision of the fields. The default is [`Precision::F64`].
    pub fn precision(mut self, precision: Precision) -> Self {
        self.settings.precision = precision;
        self
    }

    /// How many CPU threads to use. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Some(threads);
        self
    }

    /// Which GPU to use, counting from 0.
    pub fn device(self, device: usize) -> Self {
        self.devices([device])
    }

    /// Splits the grid's levels among these GPUs. A number may repeat, which tests the splitting on
    /// one GPU. On the CPU, only the length of the list counts.
    pub fn devices(mut self, devices: impl IntoIterator<Item = usize>) -> Self {
        self.settings.devices = Devices::Listed(devices.into_iter().collect());
        self
    }

    /// Splits the grid's levels among all the GPUs that there are.
    pub fn all_devices(mut self) -> Self {
        self.settings.devices = Devices::All;
        self
    }

    /// Checks bounds in every kernel and waits after each launch, so that a fault names its kernel.
    pub fn debug_gpu(mut self, debug: bool) -> Self {
        self.settings.debug_gpu = debug;
        self
    }

    /// Adds a term to the tendencies. Hooks run in the order that they were added.
    pub fn hook(mut self, hook: Hook) -> Self {
        self.hooks.push(hook);
        self
    }

    /// The folder for the case's outputs. Without one, nothing is written.
    pub fn output(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.output = Some(folder.into());
        self
    }

    /// Whether to replace the output and checkpoints of an earlier run, rather than fail.
    pub fn overwrite(self, overwrite: bool) -> Self {
        self.treat_existing(Existing::Overwrite, overwrite)
    }

    /// Whether to go on from the newest whole checkpoint in the output folder. With none there, the
    /// run starts afresh. Of this and [`overwrite`](Self::overwrite), the last one set counts.
    pub fn resume(self, resume: bool) -> Self {
        self.treat_existing(Existing::Resume, resume)
    }

    fn treat_existing(mut self, treatment: Existing, wanted: bool) -> Self {
        if wanted || self.settings.existing == treatment {
            self.settings.existing = if wanted { treatment } else { Existing::Refuse };
        }
        self
    }

    /// Checks the case, sets the initial state and creates the output files.
    pub fn build(self) -> Result<Simulation> {
        self.settings.build(Plan { is_scripted: true, ..self.case.plan_with(&self.hooks)? })
    }
}

impl Settings {
    /// If this very case has ended in the folder without a checkpoint, any warnings about its files.
    pub fn find_finished(&self, plan: &Plan) -> Result<Option<Vec<String>>> {
        let (Some(path), Existing::Resume) = (&self.output, self.existing) else { return Ok(None) };
        let folder = RunFolder::new(path, self.existing);
        let Some(finished) = folder.finished()? else { return Ok(None) };
        let changes = RecordedCase::of_finished(&finished, plan).changes(plan, None);
        let is_finished = changes.is_empty() && folder.checkpoints()?.is_empty();
        is_finished.then(|| folder.check_finished(plan, &finished)).transpose()
    }

    pub fn build(&self, mut plan: Plan) -> Result<Simulation> {
        plan.split(0, self.place()?.count)?;
        let settings = self.with_workers()?;
        settings.build_on(plan, |threads| settings.acquire(threads))
    }

    /// Builds rank 0's `plan` on the hardware that `acquire` gives. All that bad input can break comes before
    /// anything is allocated or overwritten.
    pub fn build_on(
        &self,
        mut plan: Plan,
        acquire: impl FnOnce(&rayon::ThreadPool) -> Result<(Hardware, Option<Gpu>)>,
    ) -> Result<Simulation> {
        let threads = self.thread_pool()?;
        plan.model.check_precision(self.precision)?;
        if self.existing == Existing::Resume && self.output.is_none() {
            return Err(Error::input("there is no output folder to resume from"));
        }
        let claim = |path: &PathBuf| RunFolder::claim(path, self.existing, &plan);
        let mut folder = self.output.as_ref().map(claim).transpose()?;
        let checkpoint = folder.as_mut().map(|folder| folder.newest_checkpoint(&mut plan.warnings));
        let saved =
            checkpoint.transpose()?.flatten().map(|found| Saved::new(found, &plan)).transpose()?;
        if saved.is_none() && self.existing == Existing::Resume {
            folder.iter().try_for_each(|folder| refuse_if_finished(folder, &plan))?;
        }
        let clock = saved.as_ref().map_or(Clock::new(plan.timing.start), |saved| saved.clock);
        let open = || threads.install(|| InitialState::open(&plan.model, self.precision));
        let initial = saved.is_none().then(open).transpose()?;
        let (hardware, gpu) = acquire(&threads)?;
        let start = || self.start_backend(&plan, gpu, &threads, initial.as_ref());
        let mut solver = if self.ranks.is_alone() {
            start()?
        } else {
            Box::new(RootRank::start(self, &plan, &hardware, initial.is_some(), start)?)
        };
        threads.install(|| {
            if initial.is_some() {
                solver.project()?;
            }
            for (set, particles) in plan.model.particles.iter().enumerate() {
                let kept = saved.as_ref().map_or(Ok(None), |saved| saved.particles(particles))?;
                let variables =
                    kept.map_or_else(|| particles.starts(&plan.model.grid, plan.model.seed), Ok)?;
                solver.load_particles(set, &variables)?;
            }
            saved.iter().try_for_each(|saved| saved.load(&plan, self.precision, &mut *solver))?;
            solver.prepare(clock.time)
        })?;
        let warnings = initial.map(InitialState::into_warnings).unwrap_or_default();
        plan.warnings.extend(warnings);

        let provenance = Provenance {
            backend: hardware.backend_name(),
            hardware: hardware.name(),
            ranks: self.ranks.count(),
            precision: self.precision,
        };
        let mut simulation = Simulation::start(plan, hardware, self.precision, solver, clock)?;
        simulation.resumed_from = saved.as_ref().map(|saved| saved.checkpoint.path.clone());
        let (plan, mut warnings) = (&simulation.plan, Vec::new());
        let changes = saved.as_ref().map_or(Ok(Vec::new()), |it| it.changes(plan, &provenance))?;
        let (routine, notable): (Vec<_>, Vec<_>) = changes.iter().partition(|it| it.is_routine);
        simulation.routine_changes = changes::list(routine);
        let notable = changes::list(notable);
        match (folder, saved) {
            (Some(mut folder), Some(saved)) if simulation.has_reached_end() => {
                warnings = folder.repair(plan, &saved.checkpoint, clock.time)?;
                warnings.extend(notable.map(|list| {
                    let path = folder.path.display();
                    format!(
                        "the run in {path} has ended, and its results are of another case: {list}"
                    )
                }));
                simulation.end(Ok(()))?;
            }
            (Some(folder), saved) => {
                let time = human::duration(clock.time);
                warnings.extend(
                    notable.map(|list| format!("from t = {time} on, the case differs: {list}")),
                );
                let archive =
                    Archive::open(plan, folder, provenance, &clock, saved, &changes, &mut warnings);
                simulation.archive = Some(archive?);
            }
            (None, _) => {}
        }
        warnings.extend(simulation.exceeded_limit().map(StepLimit::warning));
        simulation.plan.warnings.append(&mut warnings);
        Ok(simulation)
    }
}

/// A run that has ended without a checkpoint must not be started afresh over its results.
fn refuse_if_finished(folder: &RunFolder, plan: &Plan) -> Result<()> {
    let Some(finished) = folder.finished()? else { return Ok(()) };
    let changes = RecordedCase::of_finished(&finished, plan).changes(plan, None);
    Err(Error::input(format!(
        "the run in {} has ended, and left no checkpoint to go on from{}",
        folder.path.display(),
        changes::list(&changes).map(|list| format!("; since then, {list}")).unwrap_or_default()
    ))
    .help("start anew with --overwrite, or choose another folder with --output"))
}
