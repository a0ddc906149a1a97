//! One simulation on several ranks.
//!
//! Rank 0 alone has the clock, the schedules and the files. Its solver is a [`RootRank`], which passes
//! each call on as an order to the others, so that they have no decisions of their own to make.

mod member;
mod threads;
mod worker;

use member::{Member, Task};
use serde::{Deserialize, Serialize};
use threads::{WorkerThreads, without_panic};
pub(crate) use worker::follow;

use super::{Backend, Hardware, Settings};
use crate::case::{Plan, Recipe};
use crate::dynamics::{Give, Readable, Reductions, Sampling, Solver, StateArray, Step, Take};
use crate::error::Result;
use crate::ranks::{Ranks, Traffic};
use crate::real::{Precision, ValuesMut};

/// What another process needs to start its part of a run.
#[derive(Serialize, Deserialize)]
struct Setup {
    recipe: Recipe,
    fingerprint: String,
    is_gpu: bool,
    is_single_precision: bool,
    threads: Option<usize>,
    device: usize,
    debug_gpu: bool,
    /// Whether each rank sets its initial state, rather than getting it from rank 0's checkpoint.
    starts_afresh: bool,
}

/// A text that is equal on two ranks only if they have read the same case.
fn fingerprint(plan: &Plan) -> String {
    format!("{}\n{}\n{:?}", env!("CARGO_PKG_VERSION"), plan.text, plan.table_digests)
}

/// Ends [`follow`] on the other ranks.
pub(crate) fn dismiss_workers(ranks: &Ranks) -> Result<()> {
    ranks.send(1..ranks.count(), &None::<Setup>)
}

/// Rank 0's solver for the whole grid, which has every rank do its part of each call.
pub(super) struct RootRank {
    member: Member,
    _threads: WorkerThreads,
}

impl RootRank {
    /// Starts a backend on every rank. `start` makes rank 0's, while the others make theirs.
    pub fn start(
        settings: &Settings,
        plan: &Plan,
        hardware: &Hardware,
        starts_afresh: bool,
        start: impl FnOnce() -> Result<Box<dyn Solver>>,
    ) -> Result<Self> {
        let &Settings { ref ranks, threads, debug_gpu, precision, .. } = settings;
        let backend = if hardware.is_gpu() { Backend::Gpu } else { Backend::Cpu };
        let _threads =
            WorkerThreads::start(&Settings { backend, ..settings.clone() }, plan, starts_afresh)?;
        if !ranks.place().shares_process {
            let setup = Setup {
                recipe: plan.recipe.clone(),
                fingerprint: fingerprint(plan),
                is_gpu: hardware.is_gpu(),
                is_single_precision: precision == Precision::F32,
                threads,
                device: settings.gpus_on_node()?[0],
                debug_gpu,
                starts_afresh,
            };
            ranks.send(1..ranks.count(), &Some(setup))?;
        }
        let backend = ranks.conclude(without_panic(start))?;
        Ok(Self {
            member: Member { model: plan.model.clone(), ranks: ranks.clone(), backend },
            _threads,
        })
    }

    /// This rank's `work` must make the same exchanges as the `task` does on the others.
    fn together<T>(
        &mut self,
        task: Task,
        work: impl FnOnce(&mut Member) -> Result<T>,
    ) -> Result<T> {
        self.member.take_part(task, |member| {
            member.ranks.send(1..member.ranks.count(), &Some(task))?;
            work(member)
        })
    }

    fn order(&mut self, task: Task) -> Result<()> {
        self.together(task, |member| member.perform(task))
    }

    /// Collects a whole array on rank 0, which suits only one that is small or was asked for whole.
    fn whole(&mut self, source: Readable) -> Result<Vec<f64>> {
        let mut all = Vec::new();
        self.read_in_pieces(source, usize::MAX, &mut |values| {
            all.extend_from_slice(values);
            Ok(())
        })?;
        Ok(all)
    }
}

impl Drop for RootRank {
    fn drop(&mut self) {
        // A failure that has not been heard of yet would discard the last order.
        self.order(Task::Conclude).ok();
        let ranks = &self.member.ranks;
        ranks.send(1..ranks.count(), &None::<Task>).and_then(|()| ranks.conclude(Ok(()))).ok();
    }
}

impl Solver for RootRank {
    fn load(&mut self, array: StateArray, values: &[f64]) -> Result<()> {
        self.load_in_parts(array, &|part| Ok(values[part].to_vec()))
    }

    fn load_in_parts(&mut self, array: StateArray, give: &Give) -> Result<()> {
        self.together(Task::Load(array), |member| member.load(array, give))
    }

    fn load_particles(&mut self, set: usize, variables: &[Vec<f64>]) -> Result<()> {
        self.together(Task::LoadParticles(set), |member| {
            member.backend.load_particles(set, variables)
        })
    }

    fn read(&mut self, array: StateArray) -> Result<Vec<f64>> {
        self.whole(Readable::StateArray(array))
    }

    fn read_into(&mut self, array: StateArray, mut to: &mut [f64]) -> Result<()> {
        self.read_in_pieces(Readable::StateArray(array), usize::MAX, &mut |values| {
            let part = to.split_off_mut(..values.len()).unwrap_or_default();
            ValuesMut::F64(part).copy_from(values);
            Ok(())
        })
    }

    fn read_in_pieces(&mut self, source: Readable, piece: usize, take: &mut Take) -> Result<()> {
        self.together(Task::Read { source, piece }, |member| member.read(source, piece, take))
    }

    fn project(&mut self) -> Result<()> {
        self.order(Task::Project)
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.order(Task::Prepare { time })
    }

    fn advance(&mut self, step: Step) -> Result<()> {
        self.order(Task::Advance(step))
    }

    fn keep_state(&mut self) -> Result<()> {
        self.order(Task::KeepState)
    }

    fn restore_state(&mut self, time: f64) -> Result<()> {
        self.order(Task::RestoreState { time })
    }

    /// Takes a step on all ranks, and gives the times of rank 0's launches.
    fn advance_timed(&mut self, step: Step) -> Result<Vec<(String, f64)>> {
        self.together(Task::Advance(step), |member| member.backend.advance_timed(step))
    }

    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        self.member.backend.device_bytes_in_use()
    }

    fn take_traffic(&mut self) -> Result<Option<Traffic>> {
        self.together(Task::TakeTraffic, Member::take_traffic).map(Some)
    }

    fn start_reductions(&mut self) -> Result<()> {
        self.order(Task::StartReductions)
    }

    fn finish_reductions(&mut self) -> Result<Reductions> {
        self.together(Task::FinishReductions, Member::finish_reductions)
    }

    fn start_sample(&mut self, variable: usize, sampling: Sampling) -> Result<()> {
        self.order(Task::StartSample(variable, sampling))
    }

    fn finish_sample(&mut self, variable: usize, to: ValuesMut) -> Result<()> {
        self.whole(Readable::OutputVariable(variable)).map(|values| to.copy_from(&values))
    }
}
