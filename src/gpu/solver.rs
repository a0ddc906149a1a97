//! A step on the GPU, as a list of launches.

use std::marker::PhantomData;
use std::sync::Arc;

use rayon::prelude::*;

use super::Gpu;
use super::formulas::Formulas;
use super::kernels::Kernels;
use super::launch::Argument::{Integer, Number, Read, Write};
use super::launch::{
    Buffer, Direction, Element, HostBuffer, Queue, Region, Sequence, Stream, Transform,
};
use super::storage::Storage;
use crate::error::{Error, Result};
use crate::model::{Grid, Model, RK3_STAGES, X, Y, Z};
use crate::real::Real;
use crate::solver::{Solver, Step, Survey};

/// The values of a `Summary` in kernels/survey.cu.
const SUMMARY_LENGTH: usize = 4;

pub(crate) struct GpuSolver<T> {
    model: Arc<Model>,
    storage: Storage,
    queue: Queue,
    kernels: Kernels,
    formulas: Formulas,
    /// Whether the passes that serve output alone have run on this state.
    is_output_prepared: bool,
    transform: Transform,
    state: Buffer,
    /// Takes the updated state. Once the two have swapped, the projection works in it.
    spare: Buffer,
    tendencies: Buffer,
    levels: Buffer,
    backgrounds: Buffer,
    pivots: Buffer,
    clock: Buffer,
    /// The step that `clock` holds.
    dt: f64,
    tile_summaries: Buffer,
    /// The kernel writes it straight to the host, which an adaptive step is waiting on.
    summary: HostBuffer,
    copies: Vec<Option<HostBuffer>>,
    /// `launch_rest_of_step` as a graph, for each value of `is_swapped`. None when debugging.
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

fn narrowed<T: Real>(values: &[f64]) -> Vec<T> {
    values.par_iter().map(|value| T::of(*value)).collect()
}

fn constant_buffer<T: Real>(
    queue: &mut Queue,
    name: &'static str,
    values: &[f64],
) -> Result<Buffer> {
    let mut buffer = queue.allocate(name, T::PRECISION, values.len())?;
    if !values.is_empty() {
        queue.upload(&narrowed::<T>(values), &mut buffer, Region::flat(values.len()))?;
    }
    Ok(buffer)
}

impl<T: Real> GpuSolver<T> {
    /// The fields that will be `copied` get their pinned memory now, so that no step allocates.
    pub fn new(model: Arc<Model>, Gpu(mut queue): Gpu, copied: &[usize]) -> Result<Self> {
        let (storage, real) = (Storage::new(&model, T::PRECISION), T::PRECISION);
        let (program, kernels, passes) =
            Kernels::assemble::<T>(&model, &storage, queue.is_debugging());
        let (backgrounds, transform) = queue.load(program, |queue| {
            Ok((storage.backgrounds.tabulate(&model)?, queue.plan(storage.transform)?))
        })?;
        let state_length = storage.state_length().max(transform.buffer_length);
        let summaries_length = SUMMARY_LENGTH * kernels.surveyed_tiles;
        let mut solver = Self {
            state: queue.allocate("state", real, state_length)?,
            spare: queue.allocate("state", real, state_length)?,
            tendencies: queue.allocate("tendencies", real, storage.state_length())?,
            levels: constant_buffer::<T>(&mut queue, "levels", &level_table(&model.grid))?,
            backgrounds: constant_buffer::<T>(&mut queue, "backgrounds", &backgrounds)?,
            pivots: queue.allocate("pivots", real, storage.pivots_length())?,
            clock: queue.allocate("clock", Element::F64, 1 + RK3_STAGES.len())?,
            formulas: Formulas::new(&mut queue, &model, &storage, real, passes)?,
            is_output_prepared: false,
            dt: f64::NAN,
            tile_summaries: queue.allocate("tile summaries", Element::F64, summaries_length)?,
            summary: queue.allocate_host(Element::F64, SUMMARY_LENGTH)?,
            copies: model.quantities().map(|_| None).collect(),
            captured_steps: Vec::new(),
            is_swapped: false,
            precision: PhantomData,
            model,
            storage,
            queue,
            kernels,
            transform,
        };
        copied.iter().try_for_each(|field| solver.reserve_copy(*field))?;
        let arguments = [Read(&solver.levels), Write(&mut solver.pivots)];
        solver.queue.launch(Stream::Compute, &solver.kernels.factorise, &arguments)?;
        // A step swaps the two state buffers, so steps come in two kinds.
        while solver.captured_steps.len() < 2 && !solver.queue.is_debugging() {
            solver.queue.start_sequence(Stream::Compute)?;
            solver.launch_rest_of_step()?;
            solver.captured_steps.push(solver.queue.finish_sequence()?);
        }
        Ok(solver)
    }

    fn launch_tendencies(&mut self, stage: usize) -> Result<()> {
        let arguments = [
            Read(&self.state),
            Read(&self.formulas.stored),
            Read(&self.formulas.profiles),
            Read(&self.levels),
            Read(&self.backgrounds),
            Read(&self.clock),
            Integer(stage as i32),
            Write(&mut self.spare),
            Write(&mut self.tendencies),
        ];
        let mut kernels = self.kernels.tendencies.iter();
        kernels.try_for_each(|kernel| self.queue.launch(Stream::Compute, kernel, &arguments))
    }

    fn set_clock(&mut self, step: Step) -> Result<()> {
        self.is_output_prepared = false;
        if step.dt == self.dt && !self.formulas.needs_time() {
            return Ok(());
        }
        self.dt = step.dt;
        let [first, second, last] = step.stage_ends().map(Number);
        let arguments = [Write(&mut self.clock), Number(step.dt), first, second, last];
        self.queue.launch(Stream::Compute, &self.kernels.set_step, &arguments)
    }

    /// This only reads the state, so surveys and copies of it can run alongside.
    fn launch_start_of_step(&mut self, step: Step) -> Result<()> {
        self.set_clock(step)?;
        self.launch_tendencies(0)
    }

    fn launch_rest_of_step(&mut self) -> Result<()> {
        for stage in 0..RK3_STAGES.len() {
            if stage > 0 {
                self.launch_tendencies(stage)?;
            }
            self.swap_states();
            self.project()?;
            self.formulas.prepare(&mut self.queue, &self.state, &self.clock, stage)?;
        }
        Ok(())
    }

    fn swap_states(&mut self) {
        std::mem::swap(&mut self.state, &mut self.spare);
        self.is_swapped = !self.is_swapped;
    }

    fn reserve_copy(&mut self, quantity: usize) -> Result<()> {
        if self.copies[quantity].is_none() {
            let points = self.model.points(quantity);
            self.copies[quantity] = Some(self.queue.allocate_host(T::PRECISION, points)?);
        }
        Ok(())
    }
}

impl<T: Real> Solver for GpuSolver<T> {
    fn load(&mut self, field: usize, values: &[f64]) -> Result<()> {
        let region = self.storage.region(&self.model, field);
        self.queue.upload(&narrowed::<T>(values), &mut self.state, region)
    }

    fn project(&mut self) -> Result<()> {
        let Self { queue, kernels, transform, state, spare, levels, pivots, .. } = self;
        let stream = Stream::Compute;
        queue.launch(stream, &kernels.divergence, &[Read(state), Read(levels), Write(spare)])?;
        queue.transform(stream, transform, Direction::Forward, spare)?;
        if let Some([to_cosines, _]) = &kernels.cosines {
            queue.launch(stream, to_cosines, &[Write(spare)])?;
        }
        queue.launch(
            stream,
            &kernels.solve_columns,
            &[Read(levels), Read(pivots), Write(spare)],
        )?;
        if let Some([_, from_cosines]) = &kernels.cosines {
            queue.launch(stream, from_cosines, &[Write(spare)])?;
        }
        queue.transform(stream, transform, Direction::Inverse, spare)?;
        queue.launch(
            stream,
            &kernels.subtract_gradient,
            &[Read(spare), Read(levels), Write(state)],
        )?;
        queue.launch(stream, &kernels.fill_halos, &[Write(state)])
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.set_clock(Step { start: time, dt: 0.0, end: time })?;
        self.formulas.prepare(&mut self.queue, &self.state, &self.clock, RK3_STAGES.len() - 1)
    }

    fn advance(&mut self, step: Step) -> Result<()> {
        self.launch_start_of_step(step)?;
        let Some(captured) = self.captured_steps.get(usize::from(self.is_swapped)) else {
            return self.launch_rest_of_step();
        };
        self.queue.replay(captured)?;
        self.swap_states();
        Ok(())
    }

    fn advance_timed(&mut self, step: Step) -> Result<Vec<(String, f64)>> {
        self.queue.start_timing();
        self.launch_start_of_step(step)?;
        self.launch_rest_of_step()?;
        self.queue.finish_timing()
    }

    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        self.queue.memory().map(|(free, total)| Some(total - free))
    }

    fn start_survey(&mut self) -> Result<()> {
        self.formulas.start_readings(&mut self.queue, &self.state)?;
        let Self { queue, kernels, state, levels, backgrounds, tile_summaries, summary, .. } = self;
        let stream = Stream::Reduce;
        let arguments = [Read(state), Read(levels), Read(backgrounds), Write(tile_summaries)];
        queue.launch(stream, &kernels.survey_tiles, &arguments)?;
        queue.launch(stream, &kernels.merge_surveys, &[Read(tile_summaries), Write(&mut summary.0)])
    }

    fn finish_survey(&mut self) -> Result<Survey> {
        let readings = self.formulas.finish_readings(&mut self.queue)?;
        let summary = self.queue.read::<f64>(&self.summary)?;
        let (grid, fields) = (&self.model.grid, self.model.fields.len());
        let non_finite = (summary[3] > 0.0).then(|| {
            let position = fields * grid.cells() - summary[3] as usize;
            (position / grid.cells(), position % grid.cells())
        });
        Ok(Survey {
            advection_rate: summary[0],
            buoyancy_gradient: summary[1],
            kinetic_energy: summary[2] / ((grid.size[X] * grid.size[Y]) as f64 * grid.length(Z)),
            non_finite,
            readings,
        })
    }

    fn start_copy(&mut self, quantity: usize) -> Result<()> {
        self.reserve_copy(quantity)?;
        let Self { queue, formulas, state, model, .. } = self;
        let Some(copy) = &mut self.copies[quantity] else { return Ok(()) };
        let Some(diagnostic) = quantity.checked_sub(model.fields.len()) else {
            return queue.download(Stream::Copy, state, self.storage.region(model, quantity), copy);
        };
        if !std::mem::replace(&mut self.is_output_prepared, true) {
            formulas.prepare_output(queue, state)?;
        }
        formulas.start_diagnostic(queue, state, diagnostic, copy)
    }

    fn finish_copy(&mut self, quantity: usize) -> Result<Vec<f64>> {
        let copy =
            self.copies[quantity].as_ref().ok_or_else(|| Error::other("no copy was started"))?;
        Ok(self.queue.read::<T>(copy)?.iter().map(|value| (*value).into()).collect())
    }
}
