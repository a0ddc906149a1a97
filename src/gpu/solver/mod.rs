//! All that a model keeps on the GPU.

mod kept;
mod operations;
mod state_arrays;
mod vectors;

use std::marker::PhantomData;
use std::sync::Arc;

use super::Gpu;
use super::boundary::Boundary;
use super::formulas::Formulas;
use super::halo_exchange::message_length;
use super::hooks::Hooks;
use super::implicit::Implicit;
use super::kernels::{Assembled, StepKernels};
use super::launch::{Buffer, Element, MessageBuffers, Queue, Sequence};
use super::output::OutputSampler;
use super::particles::Particles;
use super::poisson::Poisson;
use super::positive::Clipper;
use super::reductions::Survey;
use super::storage::Storage;
use super::transfers::{Staging, buffer_of, zeros};
use crate::discretisation::DiscreteModel;
use crate::dynamics::particles::usual_slots;
use crate::dynamics::{Solver, Stage, StateArray, Stepper, Velocity};
use crate::error::Result;
use crate::grid::{Grid, Z};
use crate::ranks::Ranks;
use crate::real::Real;

/// The most values that the host reads at once, to send them to another rank.
const MESSAGE_PIECE: usize = 1 << 20;

pub(crate) type GpuSolver<T> = Stepper<GpuSlab<T>>;

pub(crate) struct GpuSlab<T> {
    model: Arc<DiscreteModel>,
    ranks: Ranks,
    storage: Storage,
    queue: Queue,
    kernels: StepKernels,
    formulas: Formulas,
    output_variables: OutputSampler,
    implicit: Implicit,
    clipper: Option<Clipper>,
    particles: Particles,
    hooks: Option<Hooks>,
    /// The buffers for messages, if the run is split among ranks.
    messages: Option<MessageBuffers>,
    poisson: Poisson,
    boundary: Option<Boundary>,
    state: Buffer,
    /// Takes the gathered sources, and then the updated state.
    next: Buffer,
    /// What the next update of each field adds to its own share: Δt ζ G⁻, and any rounding error.
    increments: Buffer,
    /// Where the solve for φ works, if the old state must last. Otherwise it works in `next`, once
    /// the states have swapped, or in `increments` for a trial velocity.
    scratch: Option<Buffer>,
    /// The velocity of the solve that is under way.
    solving: Velocity,
    /// Marks each tile in which a stage has left a value to be clipped.
    negatives: Buffer,
    levels: Buffer,
    backgrounds: Buffer,
    clock: Buffer,
    /// The step that `clock` holds.
    dt: f64,
    survey: Survey,
    /// A copy of each array from which a step may have to be taken again.
    kept: Vec<Buffer>,
    field_staging: Staging,
    f64_staging: Staging,
    message_staging: Staging,
    /// A step swaps the two states, so there is a graph for each value of `is_swapped`.
    graphs: [Option<Sequence>; 2],
    is_swapped: bool,
    precision: PhantomData<T>,
}

/// The table behind `Levels` in kernels/grid.cuh.
fn level_table(grid: &Grid) -> Vec<f64> {
    let levels = || 0..=grid.size[Z];
    (levels().map(|k| grid.thickness(k)))
        .chain(levels().map(|k| 1.0 / grid.thickness(k)))
        .chain(levels().map(|k| 1.0 / grid.face_thickness(k)))
        .collect()
}

/// The length of the longest state array that stays in f64 in an f32 run.
fn longest_f64_array(model: &DiscreteModel) -> usize {
    let means = model.samples.iter().filter(|variable| variable.is_time_mean);
    (means.map(|variable| variable.own_length(model)))
        .chain(model.routines.flux_integrals.iter().map(|integral| integral.0.length))
        .chain(model.particles.iter().map(|set| usual_slots(model, set)))
        .fold(usize::from(!model.adjustable.is_empty()), usize::max)
}

impl<T: Real> GpuSolver<T> {
    pub fn new(model: Arc<DiscreteModel>, ranks: Ranks, Gpu(mut queue): Gpu) -> Result<Self> {
        let real = T::PRECISION;
        let storage = Storage::new(&model, real, queue.capacity());
        let Assembled {
            program,
            kernels,
            survey,
            poisson,
            boundary,
            near_solid,
            passes,
            implicit,
            clip,
            particles,
            hooks,
            output_variables,
            budgets,
        } = StepKernels::assemble::<T>(&model, &storage, queue.checks_bounds());
        let (backgrounds, (poisson, scratch_length)) = queue.load(program, |queue| {
            Ok((storage.backgrounds.tabulate(&model, model.start)?, poisson.plan(queue, &storage)?))
        })?;
        let [state_length, increments_length, scratch_length] = storage.lengths(scratch_length);
        let clipped_tiles = clip.as_ref().map_or(0, |clip| clip.tiles);
        let levels =
            buffer_of::<T>(&mut queue, "levels", &[level_table(&model.grid), near_solid].concat())?;
        let slab = GpuSlab {
            state: queue.allocate("state", real, state_length)?,
            next: queue.allocate("state", real, state_length)?,
            increments: queue.allocate("increments", real, increments_length)?,
            scratch: (scratch_length > 0)
                .then(|| queue.allocate("scratch", real, scratch_length))
                .transpose()?,
            solving: Velocity::State,
            negatives: zeros::<f32>(&mut queue, "negatives", clipped_tiles)?,
            backgrounds: buffer_of::<T>(&mut queue, "backgrounds", &backgrounds)?,
            poisson: Poisson::new::<T>(&mut queue, poisson, &storage, &levels)?,
            boundary: boundary
                .map(|kernels| Boundary::new(&mut queue, &model, kernels))
                .transpose()?,
            levels,
            messages: (!ranks.is_alone())
                .then(|| {
                    MessageBuffers::new(
                        &mut queue,
                        ranks.clone(),
                        real,
                        message_length(&model, &storage),
                    )
                })
                .transpose()?,
            clock: queue.allocate("clock", Element::F64, 2 + Stage::OF_A_STEP.len())?,
            formulas: Formulas::new::<T>(&mut queue, &model, &storage, passes)?,
            output_variables: OutputSampler::new(
                &mut queue,
                &model,
                real,
                (output_variables, budgets),
            )?,
            implicit: Implicit::new(&mut queue, &model, implicit)?,
            clipper: clip.map(|clip| Clipper::new(&mut queue, clip)).transpose()?,
            particles: Particles::new(&mut queue, &model, particles)?,
            hooks: Hooks::new::<T>(&mut queue, &model, &storage, &ranks, hooks)?,
            dt: f64::NAN,
            survey: Survey::new(&mut queue, survey)?,
            field_staging: Staging::new(model.most_points()),
            f64_staging: Staging::new(longest_f64_array(&model).max(clipped_tiles)),
            message_staging: Staging::new(MESSAGE_PIECE),
            kept: Vec::new(),
            graphs: [None, None],
            is_swapped: false,
            precision: PhantomData,
            model: model.clone(),
            ranks,
            storage,
            queue,
            kernels,
        };
        let mut solver = Self::over(slab, model.clone())?;
        for total in &model.routines.clip_totals {
            solver.load(
                StateArray::Auxiliary(total.array),
                &vec![0.0; model.own_size().iter().product()],
            )?;
        }
        Ok(solver)
    }
}
