//! All that a model keeps on the GPU.

mod requests;
mod step;

use std::marker::PhantomData;
use std::sync::Arc;

use super::Gpu;
use super::extracts::Extracts;
use super::formulas::Formulas;
use super::hooks::Hooks;
use super::kernels::{Assembled, Kernels};
use super::launch::{Buffer, Element, HostBuffer, Queue, Sequence, Stream};
use super::particles::Particles;
use super::poisson::Poisson;
use super::positive::Clipper;
use super::post::Post;
use super::storage::Storage;
use super::transfers::{Staging, buffer_of};
use crate::error::Result;
use crate::model::{Grid, Model, RK3_STAGES, Z};
use crate::ranks::Ranks;
use crate::real::Real;
use crate::solver::{Kept, Solver};

/// The values of a `Summary` in kernels/survey.cu.
const SUMMARY_LENGTH: usize = 4;

pub(crate) struct GpuSolver<T> {
    model: Arc<Model>,
    storage: Storage,
    queue: Queue,
    kernels: Kernels,
    formulas: Formulas,
    extracts: Extracts,
    clipper: Option<Clipper>,
    particles: Particles,
    hooks: Option<Hooks>,
    post: Option<Post>,
    /// Whether each pass that serves output has run on this state.
    is_prepared: Vec<bool>,
    poisson: Poisson,
    state: Buffer,
    /// Takes the gathered sources, and then the updated state. Once the two have swapped, the
    /// projection works in it.
    spare: Buffer,
    tendencies: Buffer,
    levels: Buffer,
    backgrounds: Buffer,
    clock: Buffer,
    /// The step that `clock` holds.
    dt: f64,
    /// That of the state.
    time: f64,
    tile_summaries: Buffer,
    /// The kernel writes it straight to the host, which an adaptive step is waiting on.
    summary: HostBuffer,
    field_staging: Staging,
    kept_staging: Staging,
    /// `launch_rest_of_step` as a graph, for each value of `is_swapped`. None when debugging, or
    /// among other ranks, since the host then has its part in each stage.
    captured_steps: Vec<Sequence>,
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

/// Of what is kept in f64.
fn longest_kept(model: &Model) -> usize {
    let means = model.extracts.iter().filter(|extract| extract.is_time_mean);
    (means.map(|extract| extract.own_length(model)))
        .chain(model.terms.tallies.iter().map(|tally| tally.0.length))
        .chain(model.particles.iter().map(|set| set.count))
        .fold(0, usize::max)
}

impl<T: Real> GpuSolver<T> {
    pub fn new(model: Arc<Model>, ranks: Ranks, Gpu(mut queue): Gpu) -> Result<Self> {
        let (storage, real) = (Storage::new(&model, T::PRECISION), T::PRECISION);
        let Assembled { program, kernels, passes, clip, particles, hooks, extracts } =
            Kernels::assemble::<T>(&model, &storage, queue.checks_bounds());
        let (backgrounds, transform) = queue.load(program, |queue| {
            Ok((storage.backgrounds.tabulate(&model)?, queue.plan(storage.transform)?))
        })?;
        let state_length = storage.state_length().max(transform.buffer_length);
        let summaries_length = SUMMARY_LENGTH * kernels.surveyed_tiles;
        let clipped_tiles = clip.as_ref().map_or(0, |clip| clip.tiles);
        let levels = buffer_of::<T>(&mut queue, "levels", &level_table(&model.grid))?;
        let mut solver = Self {
            state: queue.allocate("state", real, state_length)?,
            spare: queue.allocate("state", real, state_length)?,
            tendencies: queue.allocate("tendencies", real, state_length)?,
            backgrounds: buffer_of::<T>(&mut queue, "backgrounds", &backgrounds)?,
            poisson: Poisson::new(&mut queue, &kernels, &storage, real, &levels, transform)?,
            levels,
            post: Post::new(&mut queue, ranks, &model, &storage, real)?,
            clock: queue.allocate("clock", Element::F64, 2 + RK3_STAGES.len())?,
            formulas: Formulas::new(&mut queue, &model, &storage, real, passes)?,
            extracts: Extracts::new(&mut queue, &model, real, extracts)?,
            clipper: clip.map(|clip| Clipper::new(&mut queue, clip)).transpose()?,
            particles: Particles::new(&mut queue, &model, particles)?,
            hooks: Hooks::new(&mut queue, hooks)?,
            is_prepared: vec![false; model.terms.passes.len()],
            dt: f64::NAN,
            time: f64::NAN,
            tile_summaries: queue.allocate("tile summaries", Element::F64, summaries_length)?,
            summary: queue.allocate_host(Element::F64, SUMMARY_LENGTH)?,
            field_staging: Staging::new(model.most_points()),
            kept_staging: Staging::new(longest_kept(&model).max(clipped_tiles)),
            captured_steps: Vec::new(),
            is_swapped: false,
            precision: PhantomData,
            model,
            storage,
            queue,
            kernels,
        };

        for total in &solver.model.clone().terms.clip_totals {
            solver.load(
                Kept::Clipped(total.array),
                &vec![0.0; solver.model.own_size().iter().product()],
            )?;
        }
        // A step swaps the two state buffers, so steps come in two kinds.
        while solver.captured_steps.len() < 2
            && !solver.queue.is_debugging()
            && solver.post.is_none()
        {
            solver.queue.start_sequence(Stream::Compute)?;
            solver.launch_rest_of_step()?;
            solver.captured_steps.push(solver.queue.finish_sequence()?);
        }
        Ok(solver)
    }
}
