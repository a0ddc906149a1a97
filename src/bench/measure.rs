//! Times one configuration.

use std::time::Instant;

use super::Configuration;
use crate::case::Plan;
use crate::dynamics::Step;
use crate::error::Result;
use crate::gpu;
use crate::simulation::{MemoryNeeded, STEPS_BETWEEN_CHECKS, Settings, Simulation};

/// Timing goes on for this long, or for one batch if that is longer.
const SECONDS_OF_TIMING: f64 = 0.5;
const PROFILED_STEPS: usize = 3;

/// The ranks' `Traffic` in a mean step.
#[derive(Clone, Copy, Default)]
pub(crate) struct Communication {
    pub messages: f64,
    pub bytes: f64,
    pub synchronisations: f64,
    pub seconds: f64,
}

pub(crate) struct Measurement {
    pub configuration: Configuration,
    pub seconds_a_step: f64,
    /// All the memory in use on a GPU, with the context. On the CPU or on ranks it is the
    /// prediction.
    pub bytes: u64,
    pub predicted_bytes: u64,
    /// How often a step on the GPU reads or writes a field-sized array.
    passes: f64,
    pub ranks: usize,
    /// Set among several ranks.
    pub communication: Option<Communication>,
    /// The seconds a step of each kernel, launched one by one. Empty on the CPU.
    pub kernels: Vec<(String, f64)>,
}

impl Measurement {
    pub fn cells_a_second(&self) -> f64 {
        self.configuration.cells() as f64 / self.seconds_a_step
    }

    pub fn bytes_a_cell(&self) -> f64 {
        self.bytes as f64 / self.configuration.cells() as f64
    }

    /// The bytes a second that the GPU's kernels move, if each reads and writes every value once.
    pub fn traffic(&self) -> f64 {
        self.passes * self.configuration.precision.bytes() as f64 * self.cells_a_second()
    }
}

pub(crate) fn measure(
    configuration: Configuration,
    plan: Plan,
    settings: &Settings,
) -> Result<Measurement> {
    let (ranks, needed) = (settings.place()?.count, MemoryNeeded::new(&plan, settings.precision));
    let passes = gpu::passes_a_step(&plan.model, settings.precision);
    let mut simulation = settings.build(plan)?;
    simulation.step()?;
    simulation.solver().take_traffic()?;
    let seconds_a_step = seconds_a_step(&mut simulation)?;
    let (traffic, steps) = (simulation.solver().take_traffic()?, (simulation.steps() - 1) as f64);
    let on_device = simulation.solver().device_bytes_in_use()?;
    let each = if on_device.is_some() { needed.gpu_total() } else { needed.host_alone };
    let predicted_bytes = each * ranks as u64;
    Ok(Measurement {
        configuration,
        seconds_a_step,
        bytes: on_device.filter(|_| ranks == 1).unwrap_or(predicted_bytes),
        predicted_bytes,
        passes,
        ranks,
        communication: traffic.map(|all| Communication {
            messages: all.messages as f64 / steps,
            bytes: all.bytes as f64 / steps,
            synchronisations: all.synchronisations as f64 / steps,
            seconds: all.seconds / steps,
        }),
        kernels: if on_device.is_some() { kernel_times(&mut simulation)? } else { Vec::new() },
    })
}

/// The median over batches. Each ends with a step that waits for a health check, so the host is
/// equally far ahead of the GPU at both ends, and no waiting is added for the sake of timing.
fn seconds_a_step(simulation: &mut Simulation) -> Result<f64> {
    let (started, mut batches) = (Instant::now(), Vec::new());
    while started.elapsed().as_secs_f64() < SECONDS_OF_TIMING || batches.is_empty() {
        let batch = Instant::now();
        (0..STEPS_BETWEEN_CHECKS).try_for_each(|_| simulation.step())?;
        batches.push(batch.elapsed().as_secs_f64() / STEPS_BETWEEN_CHECKS as f64);
    }
    batches.sort_by(f64::total_cmp);
    Ok(batches[batches.len() / 2])
}

fn kernel_times(simulation: &mut Simulation) -> Result<Vec<(String, f64)>> {
    let (start, dt) = (simulation.time(), simulation.dt());
    let mut totals = Vec::<(String, f64)>::new();
    for _ in 0..PROFILED_STEPS {
        for (name, seconds) in
            simulation.solver().advance_timed(Step { start, dt, end: start + dt })?
        {
            let share = seconds / PROFILED_STEPS as f64;
            match totals.iter_mut().find(|total| total.0 == name) {
                Some(total) => total.1 += share,
                None => totals.push((name, share)),
            }
        }
    }
    Ok(totals)
}
