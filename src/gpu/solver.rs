//! A step on the GPU, as a list of launches.

use std::marker::PhantomData;
use std::sync::Arc;

use rayon::prelude::*;

use super::Gpu;
use super::extracts::Extracts;
use super::formulas::Formulas;
use super::kernels::Kernels;
use super::launch::Argument::{Integer, Number, Read, Write};
use super::launch::{Buffer, Element, HostBuffer, Queue, Region, Sequence, Stream};
use super::pass_kernels::PassKernel;
use super::poisson::Poisson;
use super::storage::Storage;
use crate::error::Result;
use crate::model::{Grid, Model, Pass, RK3_STAGES, X, Y, Z};
use crate::real::{Real, ValuesMut};
use crate::solver::{PRESSURE_STAGE, Sampling, Solver, Step, Sums, Survey};

/// The values of a `Summary` in kernels/survey.cu.
const SUMMARY_LENGTH: usize = 4;

pub(crate) struct GpuSolver<T> {
    model: Arc<Model>,
    storage: Storage,
    queue: Queue,
    kernels: Kernels,
    formulas: Formulas,
    extracts: Extracts,
    /// Whether each pass that serves output has run on this state.
    is_prepared: Vec<bool>,
    poisson: Poisson,
    state: Buffer,
    /// Takes the updated state. Once the two have swapped, the projection works in it.
    spare: Buffer,
    tendencies: Buffer,
    levels: Buffer,
    backgrounds: Buffer,
    clock: Buffer,
    /// The step that `clock` holds.
    dt: f64,
    tile_summaries: Buffer,
    /// The kernel writes it straight to the host, which an adaptive step is waiting on.
    summary: HostBuffer,
    /// For a field, and for sums. Each is allocated when it is first needed.
    staging: [Option<HostBuffer>; 2],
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
    pub fn new(model: Arc<Model>, Gpu(mut queue): Gpu) -> Result<Self> {
        let (storage, real) = (Storage::new(&model, T::PRECISION), T::PRECISION);
        let (program, kernels, passes, extracts) =
            Kernels::assemble::<T>(&model, &storage, queue.is_debugging());
        let (backgrounds, transform) = queue.load(program, |queue| {
            Ok((storage.backgrounds.tabulate(&model)?, queue.plan(storage.transform)?))
        })?;
        let state_length = storage.state_length().max(transform.buffer_length);
        let summaries_length = SUMMARY_LENGTH * kernels.surveyed_tiles;
        let mut solver = Self {
            state: queue.allocate("state", real, state_length)?,
            spare: queue.allocate("state", real, state_length)?,
            tendencies: queue.allocate("tendencies", real, state_length)?,
            levels: constant_buffer::<T>(&mut queue, "levels", &level_table(&model.grid))?,
            backgrounds: constant_buffer::<T>(&mut queue, "backgrounds", &backgrounds)?,
            poisson: Poisson {
                transform,
                pivots: queue.allocate("pivots", real, storage.pivots_length())?,
            },
            clock: queue.allocate("clock", Element::F64, 1 + RK3_STAGES.len())?,
            formulas: Formulas::new(&mut queue, &model, &storage, real, passes)?,
            extracts: Extracts::new(&mut queue, &model, real, extracts)?,
            is_prepared: vec![false; model.terms.passes.len()],
            dt: f64::NAN,
            tile_summaries: queue.allocate("tile summaries", Element::F64, summaries_length)?,
            summary: queue.allocate_host(Element::F64, SUMMARY_LENGTH)?,
            staging: [None, None],
            captured_steps: Vec::new(),
            is_swapped: false,
            precision: PhantomData,
            model,
            storage,
            queue,
            kernels,
        };

        let arguments = [Read(&solver.levels), Write(&mut solver.poisson.pivots)];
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
        self.is_prepared.fill(false);
        self.set_clock(step)?;
        self.launch_tendencies(0)
    }

    fn launch_rest_of_step(&mut self) -> Result<()> {
        for stage in 0..RK3_STAGES.len() {
            if stage > 0 {
                self.launch_tendencies(stage)?;
            }
            self.formulas.add_to_tallies(&mut self.queue, &self.state, &self.clock, stage)?;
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

    /// Takes one huge first stage into the spare, and solves for what it would project out. Between
    /// steps, the tendencies are free to work in.
    fn store_pressure(&mut self, pass: usize) -> Result<()> {
        self.set_clock(Step { start: 0.0, dt: PRESSURE_STAGE / RK3_STAGES[0].0, end: 0.0 })?;
        self.launch_tendencies(0)?;
        let Self { queue, formulas, state, spare, tendencies, poisson, .. } = self;
        let PassKernel::Pressure { force, keep, halos } = &formulas.kernels.passes[pass] else {
            return Ok(());
        };
        let (stream, stored) = (Stream::Compute, &mut formulas.stored);
        queue.launch(
            stream,
            force,
            &[Read(state), Read(stored), Read(&formulas.profiles), Write(spare)],
        )?;
        poisson.solve(queue, &self.kernels, &self.levels, spare, tendencies)?;
        queue.launch(stream, keep, &[Read(tendencies), Write(stored)])?;
        queue.launch(stream, halos, &[Write(stored)])
    }
}

/// Copies a region to the host through `staging`, which is first given room for `most` values.
fn read_region<T: Real>(
    queue: &mut Queue,
    staging: &mut Option<HostBuffer>,
    most: usize,
    from: &Buffer,
    region: Region,
) -> Result<Vec<f64>> {
    let staging = match staging {
        Some(staging) => staging,
        None => staging.insert(queue.allocate_host(T::PRECISION, most)?),
    };
    queue.download(Stream::Copy, from, region, staging)?;
    let mut values = vec![0.0; region.length()];
    ValuesMut::F64(&mut values).copy_from(&queue.read::<T>(staging)?[..region.length()]);
    Ok(values)
}

impl<T: Real> Solver for GpuSolver<T> {
    fn load(&mut self, field: usize, values: &[f64]) -> Result<()> {
        let region = self.storage.region(&self.model, field);
        self.queue.upload(&narrowed::<T>(values), &mut self.state, region)
    }

    fn project(&mut self) -> Result<()> {
        let Self { queue, kernels, poisson, state, spare, levels, .. } = self;
        let stream = Stream::Compute;
        poisson.solve(queue, kernels, levels, state, spare)?;
        queue.launch(
            stream,
            &kernels.subtract_gradient,
            &[Read(spare), Read(levels), Write(state)],
        )?;
        queue.launch(stream, &kernels.fill_halos, &[Write(state)])
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.is_prepared.fill(false);
        self.queue.launch(Stream::Compute, &self.kernels.fill_halos, &[Write(&mut self.state)])?;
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

    fn read_field(&mut self, field: usize) -> Result<Vec<f64>> {
        let (region, most) = (self.storage.region(&self.model, field), self.model.most_points());
        read_region::<T>(&mut self.queue, &mut self.staging[0], most, &self.state, region)
    }

    fn start_extract(&mut self, extract: usize, sampling: Sampling) -> Result<()> {
        let model = self.model.clone();
        for &pass in &model.terms.passes_for[extract] {
            match model.terms.passes[pass] {
                _ if std::mem::replace(&mut self.is_prepared[pass], true) => {}
                Pass::Pressure { .. } => self.store_pressure(pass)?,
                _ => self.formulas.run_pass(&mut self.queue, Stream::Reduce, &self.state, pass)?,
            }
        }
        self.extracts.start(&mut self.queue, &self.state, &self.formulas, extract, sampling)
    }

    fn finish_extract(&mut self, extract: usize, to: ValuesMut) -> Result<()> {
        self.queue.read::<T>(&self.extracts.results[extract]).map(|results| to.copy_from(results))
    }

    fn read_sums(&mut self, sums: Sums) -> Result<Vec<f64>> {
        let model = &self.model;
        let means = model.extracts.iter().filter(|extract| extract.is_time_mean);
        let tallies = model.terms.tallies.iter().map(|tally| tally.0.length);
        let most =
            means.map(|extract| extract.length(&model.grid)).chain(tallies).fold(0, usize::max);
        let (buffer, region) = locate(sums, model, &mut self.extracts, &mut self.formulas);
        read_region::<f64>(&mut self.queue, &mut self.staging[1], most, buffer, region)
    }

    fn load_sums(&mut self, sums: Sums, values: &[f64]) -> Result<()> {
        let (buffer, region) = locate(sums, &self.model, &mut self.extracts, &mut self.formulas);
        self.queue.upload(values, buffer, region)
    }
}

fn locate<'a>(
    sums: Sums,
    model: &Model,
    extracts: &'a mut Extracts,
    formulas: &'a mut Formulas,
) -> (&'a mut Buffer, Region) {
    match sums {
        Sums::TimeMean(number) => {
            (&mut extracts.sums[number], Region::flat(model.extracts[number].length(&model.grid)))
        }
        Sums::Tally(tally) => {
            (&mut formulas.profiles, Region { start: tally.start, ..Region::flat(tally.length) })
        }
    }
}
