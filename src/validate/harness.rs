//! Gives the studies their cases, and runs them as `halocline run` does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

use super::records::Records;
use crate::case::{Case, Plan};
use crate::error::{Error, Result};
use crate::real::Precision;
use crate::simulation::{Backend, Hardware, Settings, Simulation};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/validation");

/// A smaller run gains less from a second thread than another run beside it does.
const CELLS_A_THREAD: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// The study's errors lie below the round-off of f32.
    F64,
    /// The study takes a CPU too long for the quick tier.
    FullTier,
    Gpu,
}

impl Need {
    pub fn describe(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::FullTier => "the full tier",
            Self::Gpu => "a GPU",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tier {
    Quick,
    Full,
}

impl Tier {
    pub const NAMES: [(&str, Self); 2] = [("quick", Self::Quick), ("full", Self::Full)];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

pub(crate) struct Harness {
    pub tier: Tier,
    pub hardware: Hardware,
    pub settings: Settings,
    threads: usize,
    /// The user's keys and values, which win over a study's own.
    overrides: Vec<(String, String)>,
    /// Holds a copy of validation/, since cases read their data from files.
    folder: TempDir,
    warnings: Mutex<BTreeSet<String>>,
}

/// A key of a case, and its value as `--set` would take it.
pub(super) type Change = (String, String);

pub(super) fn key(key: &str, value: impl ToString) -> Change {
    (key.to_owned(), value.to_string())
}

pub(super) fn parameter(name: &str, value: f64) -> Change {
    (format!("parameters.{name}"), format!("{value:e}"))
}

/// The values that a case gives to these parameters.
pub(super) fn parameters<const N: usize>(case: &Case, names: [&str; N]) -> Result<[f64; N]> {
    let (known, mut values) = (case.plan()?.parameters, [0.0; N]);
    for (value, name) in values.iter_mut().zip(names) {
        let missing = || Error::input(format!("`{}` needs the parameter `{name}`", case.name()));
        *value = known.iter().find(|known| known.0 == name).ok_or_else(missing)?.1;
    }
    Ok(values)
}

/// Steps until so many have been taken, or the case ends.
pub(super) fn advance_to(simulation: &mut Simulation, steps: u64) -> Result<()> {
    (simulation.steps()..steps).try_for_each(|_| simulation.step())
}

fn temporary_folder() -> Result<TempDir> {
    tempfile::tempdir().map_err(no_room)
}

fn no_room(error: std::io::Error) -> Error {
    Error::other(format!("cannot write temporary files: {error}"))
        .help("set TMPDIR to a folder that has room")
}

impl Harness {
    /// Without a `tier`, a GPU gets the full one and the CPU the quick one.
    pub fn new(settings: Settings, tier: Option<Tier>, overrides: Vec<Change>) -> Result<Self> {
        let pool = settings.thread_pool()?;
        let hardware = settings.hardware(&pool)?;
        let (backend, usual_tier) = if hardware.is_gpu() {
            (Backend::Gpu, Tier::Full)
        } else {
            (Backend::Cpu, Tier::Quick)
        };
        let folder = temporary_folder()?;
        SOURCES.extract(&folder).map_err(no_room)?;
        Ok(Self {
            tier: tier.unwrap_or(usual_tier),
            hardware,
            settings: Settings { backend, ..settings },
            threads: pool.current_num_threads(),
            overrides,
            folder,
            warnings: Mutex::default(),
        })
    }

    pub fn has(&self, need: Need) -> bool {
        match need {
            Need::F64 => self.settings.precision == Precision::F64,
            Need::FullTier => self.tier == Tier::Full,
            Need::Gpu => self.hardware.is_gpu(),
        }
    }

    /// Each distinct warning of the runs since the last call.
    pub fn take_warnings(&mut self) -> BTreeSet<String> {
        self.warnings.get_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn in_precision<T>(&self, [in_f64, in_f32]: [T; 2]) -> T {
        if self.has(Need::F64) { in_f64 } else { in_f32 }
    }

    /// The round-off of the fields.
    pub(super) fn epsilon(&self) -> f64 {
        self.settings.precision.epsilon()
    }

    /// The precision whose round-off a run has, which may be that of its WENO alone.
    pub(super) fn coarsest_precision(&self, simulation: &Simulation) -> Precision {
        simulation.plan().model.coarsest_precision(self.settings.precision)
    }

    /// Where a file of validation/ is.
    pub(super) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The folders within one of validation/, in order.
    pub(super) fn folders(&self, parent: &str) -> Vec<&'static Path> {
        let inner = SOURCES.get_dir(parent).into_iter().flat_map(Dir::dirs);
        inner.map(Dir::path).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub(super) fn case(&self, file: impl AsRef<Path>, changes: &[Change]) -> Result<Case> {
        self.changed(Case::from_file(self.path(file))?, changes)
    }

    pub(super) fn changed(&self, case: Case, changes: &[Change]) -> Result<Case> {
        let mut all = changes.iter().chain(&self.overrides);
        all.try_fold(case, |case, (key, value)| case.set(key, value))
    }

    pub(super) fn start_with(&self, plan: Plan, settings: Settings) -> Result<Simulation> {
        let threads = (plan.model.grid.cells() / CELLS_A_THREAD).clamp(1, self.threads);
        let mut simulation = Settings { threads: Some(threads), ..settings }.build(plan)?;
        // These cases fix their step near RK3's true limit, which the adaptive one keeps well within.
        let long_step = simulation.exceeded_limit().map(|limit| limit.warning());
        let is_news = |warning: &String| Some(warning) != long_step.as_ref();
        if let Ok(mut warnings) = self.warnings.lock() {
            warnings.extend(simulation.take_warnings().into_iter().filter(is_news));
        }
        Ok(simulation)
    }

    pub(super) fn start(&self, case: &Case) -> Result<Simulation> {
        self.start_with(case.plan()?, self.settings.clone())
    }

    pub(super) fn run(&self, case: &Case) -> Result<Simulation> {
        let mut simulation = self.start(case)?;
        simulation.run().map(|()| simulation)
    }

    /// Runs a case for the outputs that it writes.
    pub(super) fn record(&self, case: &Case) -> Result<Records> {
        let folder = temporary_folder()?;
        let settings = Settings { output: Some(folder.path().into()), ..self.settings.clone() };
        self.start_with(case.plan()?, settings)?.run()?;
        Ok(Records(folder))
    }

    /// Works on several items at once: small runs fill neither a GPU nor a CPU's cores, and most of
    /// their time on a GPU goes on compiling. The results keep the items' order.
    ///
    /// Rayon is no use here. A worker that waits for a simulation's own pool would start another run.
    pub(super) fn each<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let (sender, results) = std::sync::mpsc::channel();
        let take_turns = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { return };
                let result = work(item);
                if result.is_err() {
                    next.store(items.len(), Ordering::Relaxed);
                }
                sender.send((index, result)).ok();
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..self.threads.min(items.len()) {
                scope.spawn(take_turns);
            }
        });
        let mut results: Vec<_> = results.try_iter().collect();
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
