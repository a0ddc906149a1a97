//! The choices that a case leaves open, and the backend that they give one rank.

use std::path::PathBuf;
use std::sync::Arc;

use super::devices::Devices;
use super::hardware::{Backend, Hardware, MemoryNeeded};
use super::initial::{self, InitialState};
use crate::case::Plan;
use crate::cpu::CpuSolver;
use crate::dynamics::{Solver, StateArray};
use crate::error::{Error, Result};
use crate::gpu::{Gpu, GpuSolver};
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
    pub devices: Devices,
    pub debug_gpu: bool,
    pub output: Option<PathBuf>,
    pub existing: Existing,
    /// The other ranks must be waiting for this one's orders.
    pub ranks: Ranks,
    /// Those ranks, if they are threads that this one starts.
    pub workers: Vec<Ranks>,
}

impl Settings {
    /// The GPU of each rank on this node.
    pub fn gpus_on_node(&self) -> Result<Vec<usize>> {
        self.devices.of_ranks(self.backend, self.ranks.place())
    }

    /// This rank's place among those that have started, or that the devices will need.
    pub fn place(&self) -> Result<Place> {
        let count = self.gpus_on_node()?.len();
        Ok(if self.ranks.is_alone() { Place::of_thread(0, count) } else { self.ranks.place() })
    }

    /// The same, as the first of the ranks that its devices need.
    pub fn with_workers(&self) -> Result<Self> {
        let Place { count, shares_process: true, .. } = self.place()? else {
            return Ok(self.clone());
        };
        let mut workers = Ranks::of_threads(count);
        Ok(Self { ranks: workers.remove(0), workers, ..self.clone() })
    }

    /// What this rank's slab of `plan` needs, beside the ranks that share its host and its GPU.
    pub fn memory_needed(&self, plan: &Plan) -> Result<MemoryNeeded> {
        let (place, gpus) = (self.place()?, self.gpus_on_node()?);
        // A scheduler may show each process another GPU under the same number.
        let shares_gpu = |gpu: &&usize| place.shares_process && **gpu == gpus[place.rank_on_node];
        let on_gpu = gpus.iter().filter(shares_gpu).count().max(1);
        Ok(MemoryNeeded::new(plan, self.precision).shared_by(place.count_on_node, on_gpu))
    }

    pub fn thread_pool(&self) -> Result<Arc<rayon::ThreadPool>> {
        if self.threads.is_some_and(|threads| !(1..=MOST_THREADS).contains(&threads)) {
            return Err(Error::input(format!(
                "the number of threads must be from 1 to {MOST_THREADS}"
            )));
        }
        let threads = match self.ranks.place() {
            Place { shares_process: true, count, .. } => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                Some((self.threads.unwrap_or(cores) / count).max(1))
            }
            place => self.threads.or_else(|| share_of_cores(place)),
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
        pool.map(Arc::new).map_err(|error| Error::other(format!("cannot start threads: {error}")))
    }

    pub fn hardware(&self, threads: &rayon::ThreadPool) -> Result<Hardware> {
        let (gpus, place) = (self.gpus_on_node()?, self.place()?);
        let choose =
            |ordinal| Hardware::choose(self.backend, ordinal, threads.current_num_threads());
        if place.shares_process {
            gpus.iter().try_for_each(|ordinal| choose(*ordinal).map(drop))?;
        }
        choose(gpus[place.rank_on_node])
    }

    pub(super) fn acquire(&self, threads: &rayon::ThreadPool) -> Result<(Hardware, Option<Gpu>)> {
        let hardware = self.hardware(threads)?;
        let peers =
            if self.ranks.place().shares_process { self.gpus_on_node()? } else { Vec::new() };
        let gpu = match hardware {
            Hardware::Gpu { ordinal, .. } => {
                Some(Gpu::open_among(ordinal, &peers, self.debug_gpu)?)
            }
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
        self.memory_needed(plan)?.check(plan, self.precision, free_on_gpu)?;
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

/// Among other processes on its node, a rank takes no more than its share of the cores.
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
