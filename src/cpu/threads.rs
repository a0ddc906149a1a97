//! How work is shared among threads.

use std::sync::Arc;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::discretisation::DiscreteModel;
use crate::error::{Error, Result};

/// With fewer values to step, a thread takes longer to wake than to do its share.
const LEAST_VALUES_A_THREAD: usize = 1 << 14;
/// So many operations of a formula cost about as much as the rest of stepping a value.
const OPERATIONS_A_VALUE: usize = 64;
/// A particle costs about as much to step as so many values.
const VALUES_A_PARTICLE: usize = 32;
/// A thread that finishes early can take over tasks, if each has several.
const TASKS_A_THREAD: usize = 4;

/// The threads that a run can keep busy. A small run has none, and stays on its caller's.
#[derive(Clone)]
pub(super) struct Threads(Option<Arc<ThreadPool>>);

impl Threads {
    pub const NONE: Self = Self(None);

    pub fn new(model: &DiscreteModel, given: Arc<ThreadPool>) -> Result<Self> {
        let formulas = [&model.routines.sources, &model.routines.max_rates].into_iter().flatten();
        let operations: usize = formulas.map(|routine| routine.steps.len()).sum();
        let cells: usize = model.own_size().iter().product();
        let particles: usize = model.particles.iter().map(|set| set.count).sum();
        let values = cells * (model.fields.len() + operations / OPERATIONS_A_VALUE)
            + particles * VALUES_A_PARTICLE;
        Ok(match values / LEAST_VALUES_A_THREAD {
            0 | 1 => Self::NONE,
            useful if useful >= given.current_num_threads() => Self(Some(given)),
            useful => {
                let pool = ThreadPoolBuilder::new().num_threads(useful).build();
                let failed = |error| Error::other(format!("cannot start threads: {error}"));
                Self(Some(Arc::new(pool.map_err(failed)?)))
            }
        })
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// The most of `all` that one task may take, if the threads are to finish together.
    pub fn portion(&self, all: usize) -> usize {
        let tasks = if self.count() > 1 { TASKS_A_THREAD * self.count() } else { 1 };
        all.div_ceil(tasks).max(1)
    }

    /// Runs `work` on one of the threads, from which the others are quick to reach.
    pub fn enter<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// Does the `tasks`, and gives their results in order. Each thread has a copy of `workspace`.
    pub fn map<Task: Send, W: Clone + Send, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = Task>,
        workspace: &mut W,
        work: impl Fn(&mut W, Task) -> R + Send + Sync,
    ) -> Vec<R> {
        if self.count() == 1 {
            return tasks.into_iter().map(|task| work(workspace, task)).collect();
        }
        let (tasks, workspace) = (Vec::from_iter(tasks), workspace.clone());
        self.enter(|| tasks.into_par_iter().map_with(workspace, work).collect())
    }

    pub fn for_each<Task: Send>(
        &self,
        tasks: impl IntoIterator<Item = Task>,
        work: impl Fn(Task) + Send + Sync,
    ) {
        self.map(tasks, &mut (), |(), task| work(task));
    }
}
