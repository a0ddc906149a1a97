//! Chooses where a simulation runs, and whether it fits there.

use super::retaking::can_retake;
use crate::case::Plan;
use crate::discretisation::Backgrounds;
use crate::dynamics::StateArray;
use crate::error::{Error, Result};
use crate::gpu::{self, DeviceInfo};
use crate::model::{OutputVariable, ParticleSet};
use crate::output::buffered_records;
use crate::real::Precision;
use crate::{cpu, human};

/// Where the arithmetic is done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// A GPU if there is a usable one, and otherwise the CPU.
    #[default]
    Auto,
    /// An NVIDIA GPU. It is an error if there is none.
    Gpu,
    /// The reference implementation, on the CPU's cores.
    Cpu,
}

#[derive(Clone, Debug)]
pub(crate) enum Hardware {
    Gpu {
        ordinal: usize,
        info: DeviceInfo,
    },
    /// `instead_of_gpu` is why the GPU was passed over, if it was.
    Cpu {
        threads: usize,
        instead_of_gpu: Option<Error>,
    },
}

impl Hardware {
    /// Asking for a GPU other than the first rules out falling back to the CPU.
    pub fn choose(backend: Backend, ordinal: usize, threads: usize) -> Result<Self> {
        if backend == Backend::Cpu {
            return Ok(Self::Cpu { threads, instead_of_gpu: None });
        }
        match DeviceInfo::usable(ordinal) {
            Ok(info) => Ok(Self::Gpu { ordinal, info }),
            Err(error) if backend == Backend::Gpu || ordinal > 0 => Err(error),
            Err(error) => Ok(Self::Cpu { threads, instead_of_gpu: Some(error) }),
        }
    }

    pub fn is_gpu(&self) -> bool {
        matches!(self, Self::Gpu { .. })
    }

    pub fn backend_name(&self) -> &'static str {
        if self.is_gpu() { "gpu" } else { "cpu" }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Gpu { info, .. } => info.name.clone(),
            Self::Cpu { threads: 1, .. } => "1 thread".to_owned(),
            Self::Cpu { threads, .. } => format!("{threads} threads"),
        }
    }

    /// The bytes that an idle GPU has for arrays, if this is one.
    pub fn room_on_gpu(&self) -> Option<u64> {
        let Self::Gpu { info, .. } = self else { return None };
        Some(info.memory.saturating_sub(gpu::CONTEXT_BYTES))
    }

    /// The choice and its reason.
    pub fn describe(&self) -> String {
        match self {
            Self::Gpu { ordinal, info } => format!("gpu {ordinal}, {}", info.name),
            Self::Cpu { instead_of_gpu: None, .. } => format!("cpu, {}", self.name()),
            Self::Cpu { instead_of_gpu: Some(reason), .. } => {
                format!("cpu, {}, because {}", self.name(), reason.summary())
            }
        }
    }
}

/// The bytes that a run needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryNeeded {
    /// One rank's bytes on the GPU, without its context.
    pub gpu_arrays: u64,
    /// One rank's bytes on the host, in a run on a GPU.
    pub host_beside_gpu: u64,
    /// One rank's bytes on the host, in a run on the CPU.
    pub host_alone: u64,
    ranks_on_host: u64,
    ranks_on_gpu: u64,
}

impl MemoryNeeded {
    pub fn new(plan: &Plan, precision: Precision) -> Self {
        let model = &plan.model;
        let (points, real) = (model.most_points(), precision.bytes());
        // Fields and backgrounds are set up in f64. In f32 a tracer's rounding errors are too.
        let in_f64 = if real < 8 { 16 } else { 8 };
        let setting_up = points.max(Backgrounds::plan(model).length) * in_f64;
        // One set's starts are held at a time.
        let particles =
            model.particles.iter().map(ParticleSet::bytes_of_starts).fold(0, usize::max);
        // Among several ranks, rank 0 alone has whole sets, so the ranks share out their bytes here.
        let (particles, ranks) = (particles / model.slab.ranks, model.slab.ranks);
        let setting_up = setting_up.max(particles);
        let length = |variable: &OutputVariable| {
            variable.own_length(model) / variable.particles.map_or(1, |_| ranks)
        };
        let lengths: Vec<usize> = model.output_variables.iter().map(length).collect();
        let results = lengths.iter().sum::<usize>() * real;
        let longest = lengths.iter().copied().fold(0, usize::max);
        let queued = plan.outputs.iter().map(|output| {
            let length: usize = lengths[output.output_variables.clone()].iter().sum();
            buffered_records(output, model) * length * output.precision.bytes()
        });
        let recording = results + queued.sum::<usize>();
        let saving = if plan.checkpoints.is_some() { setting_up } else { 0 };
        let kept =
            StateArray::all_stepped(model, precision).into_iter().filter(|_| can_retake(plan));
        let kept =
            kept.map(|array| array.partition(model).part(model.slab).len()).sum::<usize>() as u64;
        Self {
            gpu_arrays: gpu::memory_needed(model, precision) + kept * real as u64,
            host_beside_gpu: (recording + points * (in_f64 + 2 * real) + particles) as u64,
            host_alone: cpu::memory_needed(model, precision)
                + kept * size_of::<f64>() as u64
                + setting_up.max(recording + saving.max(longest * (8 - real) * 2)) as u64,
            ranks_on_host: 1,
            ranks_on_gpu: 1,
        }
    }

    /// The needs of a run that has this many ranks on one host, and on one GPU.
    pub fn shared_by(self, on_host: usize, on_gpu: usize) -> Self {
        Self { ranks_on_host: on_host as u64, ranks_on_gpu: on_gpu as u64, ..self }
    }

    /// The bytes on one GPU, with its context.
    pub fn gpu_total(&self) -> u64 {
        self.gpu_arrays * self.ranks_on_gpu + gpu::CONTEXT_BYTES
    }

    /// The bytes on one host, in a run on the CPU.
    pub fn cpu_total(&self) -> u64 {
        self.host_alone * self.ranks_on_host
    }

    /// Checks the host's free memory, and the GPU's if its free bytes are given.
    pub fn check(&self, plan: &Plan, precision: Precision, free_on_gpu: Option<u64>) -> Result<()> {
        let on_host = if free_on_gpu.is_some() { self.host_beside_gpu } else { self.host_alone };
        let places = [
            ("GPU", self.gpu_arrays * self.ranks_on_gpu, free_on_gpu),
            ("host", on_host * self.ranks_on_host, free_on_host()),
        ];
        let refuse = |place, needed, but: &str| {
            let (model, needed) = (&plan.model, human::bytes(needed));
            let mut what = format!("a grid of {} cells", human::count(model.grid.cells() as u64));
            let mut help = "use a smaller grid.size".to_owned();
            let particles: usize = model.particles.iter().map(|set| set.count).sum();
            if particles > 0 {
                what += &format!(" with {} particles", human::count(particles as u64));
                help += ", or fewer particles";
            }
            if precision == Precision::F64 {
                help += ", or --precision f32";
            }
            if model.slab.ranks > 1 {
                what += &format!(" on {} ranks", model.slab.ranks);
                help += ", or more GPUs or nodes";
            }
            Error::input(format!("{what} needs {needed} of {place} memory, but {but}")).help(help)
        };
        for (place, needed, free) in places {
            if let Some(free) = free.filter(|free| needed > *free) {
                return Err(refuse(place, needed, &format!("{} is free", human::bytes(free))));
            }
        }
        if fits_address_space(on_host as usize) {
            return Ok(());
        }
        Err(refuse("host", on_host, "a limit such as `ulimit -v` allows less"))
    }
}

/// Whether the host can give these bytes, and keep as many free.
pub(super) fn has_room_to_spare(bytes: usize) -> bool {
    const TRIFLE: usize = 8 << 20;
    bytes < TRIFLE
        || free_on_host().is_some_and(|free| free / 2 > bytes as u64)
            && fits_address_space(2 * bytes)
}

/// Reserving the memory touches none of it. The extra eighth is for the allocator's waste.
pub(super) fn fits_address_space(bytes: usize) -> bool {
    memmap2::MmapMut::map_anon(bytes + bytes / 8).is_ok()
}

/// The host's free bytes, within the limit of the control group by which a scheduler rations them.
pub(super) fn free_on_host() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok()?;
    let only_own = sysinfo::ProcessesToUpdate::Some(&[own]);
    system.refresh_processes_specifics(only_own, false, sysinfo::ProcessRefreshKind::nothing());
    let limits = [system.cgroup_limits(), system.process(own).and_then(|own| own.cgroup_limits())];
    let rationed =
        limits.into_iter().flatten().map(|group| group.total_memory.saturating_sub(group.rss));
    rationed.chain([system.available_memory()]).min().filter(|free| *free > 0)
}
