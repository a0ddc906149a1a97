//! The choices that a case leaves open, and the backend that they give one rank.

use std::path::PathBuf;
use std::sync::Arc;

use super::hardware::{Backend, Hardware, MemoryNeeded};
use super::initial::{self, InitialState};
use crate::case::Plan;
use crate::cpu::CpuSolver;
use crate::dynamics::{Solver, StateArray};
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu, GpuSolver};
use crate::lowering::array_of_auxiliary_field;
use crate::output::Existing;
use crate::ranks::{Place, Ranks};
use crate::real::{Precision, Real};

const MOST_THREADS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub backend: Backend,
    pub precision: Precision,
    pub threads: Option<usize>,
    pub device: usize,
    pub debug_gpu: bool,
    pub output: Option<PathBuf>,
    pub existing: Existing,
    /// The other ranks must be waiting for this one's orders.
    pub ranks: Ranks,
}

impl Settings {
    pub fn thread_pool(&self) -> Result<Arc<rayon::ThreadPool>> {
        if self.threads.is_some_and(|threads| !(1..=MOST_THREADS).contains(&threads)) {
            return Err(Error::input(format!(
                "the number of threads must be from 1 to {MOST_THREADS}"
            )));
        }
        let threads = self.threads.or_else(|| share_of_cores(self.ranks.place()));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
        pool.map(Arc::new).map_err(|error| Error::other(format!("cannot start threads: {error}")))
    }

    pub fn hardware(&self, threads: &rayon::ThreadPool) -> Result<Hardware> {
        // The ranks of a node take its GPUs in turn.
        let (mut ordinal, turn) = (self.device, self.ranks.place().rank_on_node);
        if turn > 0 && self.backend != Backend::Cpu {
            ordinal +=
                turn % gpu::devices().map_or(1, |all| all.len().saturating_sub(ordinal).max(1));
        }
        Hardware::choose(self.backend, ordinal, threads.current_num_threads())
    }

    pub(super) fn acquire(&self, threads: &rayon::ThreadPool) -> Result<(Hardware, Option<Gpu>)> {
        let hardware = self.hardware(threads)?;
        let gpu = match hardware {
            Hardware::Gpu { ordinal, .. } => Some(Gpu::open(ordinal, self.debug_gpu)?),
            Hardware::Cpu { .. } => None,
        };
        Ok((hardware, gpu))
    }

    /// The backend for this rank's slab, with its part of any `initial` state.
    pub(super) fn start_backend(
        &self,
        plan: &Plan,
        mut gpu: Option<Gpu>,
        threads: &Arc<rayon::ThreadPool>,
        initial: Option<&InitialState>,
    ) -> Result<Box<dyn Solver>> {
        let free_on_gpu = gpu.as_mut().map(Gpu::free_bytes).transpose()?;
        let needed =
            MemoryNeeded::new(plan, self.precision).shared_by(self.ranks.place().count_on_node);
        needed.check(plan, self.precision, free_on_gpu)?;
        // No rank takes its memory before all have seen what is free.
        self.ranks.barrier()?;
        threads.install(|| {
            let mut solver = match self.precision {
                Precision::F64 => solver::<f64>(plan, &self.ranks, gpu, threads)?,
                Precision::F32 => solver::<f32>(plan, &self.ranks, gpu, threads)?,
            };
            if let Some(initial) = initial {
                for field in 0..plan.model.fields.len() {
                    solver.load(StateArray::Field(field), &initial.own(field)?)?;
                }
            }
            for (number, field) in plan.model.auxiliary_fields.iter().enumerate() {
                let array =
                    StateArray::Auxiliary(array_of_auxiliary_field(&plan.model.grid, number));
                solver.load(
                    array,
                    &initial::of_auxiliary_field(&plan.model, field, self.precision)?,
                )?;
            }
            Ok(solver)
        })
    }
}

/// Among other ranks on its node, a rank takes no more than its share of the cores.
fn share_of_cores(place: Place) -> Option<usize> {
    let mut system = sysinfo::System::new().ok().filter(|_| place.count_on_node > 1)?;
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    let allowed = std::thread::available_parallelism().ok()?.get();
    Some((system.cpus().len() / place.count_on_node).clamp(1, allowed))
}

fn solver<T: Real>(
    plan: &Plan,
    ranks: &Ranks,
    gpu: Option<Gpu>,
    threads: &Arc<rayon::ThreadPool>,
) -> Result<Box<dyn Solver>> {
    let model = plan.model.clone();
    Ok(match gpu {
        Some(gpu) => Box::new(GpuSolver::<T>::new(model, ranks.clone(), gpu)?),
        None => Box::new(CpuSolver::<T>::new(model, ranks.clone(), threads.clone())?),
    })
}
