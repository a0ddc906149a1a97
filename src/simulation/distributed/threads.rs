//! Workers that are threads of rank 0's process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use super::worker;
use crate::case::Plan;
use crate::error::{Error, Result};
use crate::simulation::Settings;

/// When it is dropped, it waits for them to end.
#[derive(Default)]
pub(super) struct WorkerThreads(Vec<JoinHandle<()>>);

impl WorkerThreads {
    /// Starts all of them or none, since each waits for the rest.
    pub fn start(settings: &Settings, plan: &Plan, starts_afresh: bool) -> Result<Self> {
        let (mut threads, mut starters) = (Self::default(), Vec::new());
        for ranks in &settings.workers {
            let settings =
                Settings { ranks: ranks.clone(), workers: Vec::new(), ..settings.clone() };
            let (plan, (starter, started)) = (plan.clone(), mpsc::channel());
            let live = move || {
                if started.recv().is_ok() {
                    let start = || worker::start(plan, &settings, starts_afresh);
                    worker::work(&settings.ranks, start, || false);
                }
            };
            let name = format!("rank {}", ranks.rank());
            let thread = thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(live);
            threads.0.push(
                thread.map_err(|error| Error::other(format!("cannot start threads: {error}")))?,
            );
            starters.push(starter);
        }
        starters.iter().for_each(|starter| starter.send(()).unwrap_or_default());
        Ok(threads)
    }
}

impl Drop for WorkerThreads {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| thread.join().unwrap_or_default());
    }
}

/// As much as a main thread has, since the walks over a formula are recursive.
const STACK_BYTES: usize = 8 << 20;

/// Makes an error of a panic in `work`, as of a program's hook, so that no rank waits for this one.
pub(super) fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str);
        let text = text.or(cause.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(Error::other(format!("a hook or Halocline panicked: {text}")))
    })
}
