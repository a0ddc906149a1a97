//! A step on the GPU, as a list of launches.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Gpu;
use super::extracts::Extracts;
use super::formulas::Formulas;
use super::hooks::Hooks;
use super::kernels::{Assembled, Kernels};
use super::launch::Argument::{Integer, Number, Read, Write};
use super::launch::{Buffer, Element, HostBuffer, Queue, Region, Sequence, Stream};
use super::particles::Particles;
use super::pass_kernels::PassKernel;
use super::poisson::Poisson;
use super::positive::Clipper;
use super::storage::Storage;
use super::transfers::{Staging, buffer_of, upload};
use crate::error::{Error, Result};
use crate::model::{Grid, Model, Pass, RK3_STAGES, X, Y, Z};
use crate::real::{Real, ValuesMut};
use crate::solver::{Kept, PRESSURE_STAGE, Sampling, Solver, Step, Survey};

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

/// Of what is kept in f64.
fn longest_kept(model: &Model) -> usize {
    let means = model.extracts.iter().filter(|extract| extract.is_time_mean);
    (means.map(|extract| extract.length(&model.grid)))
        .chain(model.terms.tallies.iter().map(|tally| tally.0.length))
        .chain(model.particles.iter().map(|set| set.count))
        .fold(0, usize::max)
}

impl<T: Real> GpuSolver<T> {
    pub fn new(model: Arc<Model>, Gpu(mut queue): Gpu) -> Result<Self> {
        let (storage, real) = (Storage::new(&model, T::PRECISION), T::PRECISION);
        let Assembled { program, kernels, passes, clip, particles, hooks, extracts } =
            Kernels::assemble::<T>(&model, &storage, queue.checks_bounds());
        let (backgrounds, transform) = queue.load(program, |queue| {
            Ok((storage.backgrounds.tabulate(&model)?, queue.plan(storage.transform)?))
        })?;
        let state_length = storage.state_length().max(transform.buffer_length);
        let summaries_length = SUMMARY_LENGTH * kernels.surveyed_tiles;
        let mut solver = Self {
            state: queue.allocate("state", real, state_length)?,
            spare: queue.allocate("state", real, state_length)?,
            tendencies: queue.allocate("tendencies", real, state_length)?,
            levels: buffer_of::<T>(&mut queue, "levels", &level_table(&model.grid))?,
            backgrounds: buffer_of::<T>(&mut queue, "backgrounds", &backgrounds)?,
            poisson: Poisson {
                transform,
                pivots: queue.allocate("pivots", real, storage.pivots_length())?,
            },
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
            kept_staging: Staging::new(longest_kept(&model).max(kernels.surveyed_tiles)),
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
        for total in &solver.model.clone().terms.clip_totals {
            solver.load_kept(Kept::Clipped(total.array), &vec![0.0; solver.model.grid.cells()])?;
        }
        // A step swaps the two state buffers, so steps come in two kinds.
        while solver.captured_steps.len() < 2 && !solver.queue.is_debugging() {
            solver.queue.start_sequence(Stream::Compute)?;
            solver.launch_rest_of_step()?;
            solver.captured_steps.push(solver.queue.finish_sequence()?);
        }
        Ok(solver)
    }

    /// What formulas and hooks add to the fields whose sources are gathered.
    fn launch_sources(&mut self, stage: usize) -> Result<()> {
        let Self { queue, formulas, hooks, state, spare, clock, .. } = self;
        formulas.gather_sources(queue, state, spare)?;
        hooks
            .iter_mut()
            .try_for_each(|hooks| hooks.launch(queue, formulas.scene(state), clock, stage, spare))
    }

    /// Steps the particles, and the fields into the spare.
    fn launch_stage(&mut self, stage: usize) -> Result<()> {
        self.launch_sources(stage)?;
        let Self { queue, formulas, particles, state, spare, clock, .. } = self;
        particles.advance(queue, formulas.scene(state), clock, stage, spare)?;
        self.launch_tendencies(stage)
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
        if step.dt == self.dt && !self.formulas.needs_time() && self.hooks.is_none() {
            return Ok(());
        }
        self.dt = step.dt;
        let [first, second, last] = step.stage_ends().map(Number);
        let arguments =
            [Write(&mut self.clock), Number(step.dt), Number(step.start), first, second, last];
        self.queue.launch(Stream::Compute, &self.kernels.set_step, &arguments)
    }

    /// This only reads the state, so surveys and copies of it can run alongside.
    fn launch_start_of_step(&mut self, step: Step) -> Result<()> {
        self.is_prepared.fill(false);
        self.set_clock(step)?;
        self.time = step.end;
        self.launch_stage(0)
    }

    fn launch_rest_of_step(&mut self) -> Result<()> {
        for stage in 0..RK3_STAGES.len() {
            if stage > 0 {
                self.launch_stage(stage)?;
            }
            self.formulas.add_to_tallies(&mut self.queue, &self.state, &self.clock, stage)?;
            self.swap_states();
            self.project()?;
            self.launch_end_of_stage(stage)?;
        }
        Ok(())
    }

    fn launch_end_of_stage(&mut self, stage: usize) -> Result<()> {
        let Self { queue, kernels, formulas, clipper, state, levels, clock, .. } = self;
        if let Some(clipper) = clipper {
            clipper.launch(queue, state, &mut formulas.stored, levels)?;
        }
        queue.launch(Stream::Compute, &kernels.fill_halos, &[Write(state)])?;
        formulas.prepare(queue, state, clock, stage)
    }

    fn swap_states(&mut self) {
        std::mem::swap(&mut self.state, &mut self.spare);
        self.is_swapped = !self.is_swapped;
    }

    /// Takes one huge first stage into the spare, and solves for what it would project out. Between
    /// steps, the tendencies are free to work in.
    fn store_pressure(&mut self, pass: usize) -> Result<()> {
        let (now, dt) = (self.time, PRESSURE_STAGE / RK3_STAGES[0].0);
        self.set_clock(Step { start: now, dt, end: now })?;
        self.launch_sources(0)?;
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

impl<T: Real> Solver for GpuSolver<T> {
    fn load(&mut self, field: usize, values: &[f64]) -> Result<()> {
        let region = self.storage.region(field, self.model.shape(field));
        upload::<T>(&mut self.queue, values, &mut self.state, region)
    }

    fn project(&mut self) -> Result<()> {
        let Self { queue, kernels, poisson, state, spare, levels, .. } = self;
        let stream = Stream::Compute;
        poisson.solve(queue, kernels, levels, state, spare)?;
        queue.launch(stream, &kernels.subtract_gradient, &[Read(spare), Read(levels), Write(state)])
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.is_prepared.fill(false);
        self.time = time;
        self.set_clock(Step { start: time, dt: 0.0, end: time })?;
        self.launch_end_of_stage(RK3_STAGES.len() - 1)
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
        self.hooks.iter_mut().try_for_each(|hooks| hooks.start_check(&mut self.queue))?;
        self.particles.start_survey(&mut self.queue, self.formulas.scene(&self.state))?;
        self.formulas.start_readings(&mut self.queue, &self.state)?;
        let Self { queue, kernels, state, levels, backgrounds, tile_summaries, summary, .. } = self;
        let stream = Stream::Reduce;
        let arguments = [Read(state), Read(levels), Read(backgrounds), Write(tile_summaries)];
        queue.launch(stream, &kernels.survey_tiles, &arguments)?;
        queue.launch(stream, &kernels.merge_surveys, &[Read(tile_summaries), Write(&mut summary.0)])
    }

    fn finish_survey(&mut self) -> Result<Survey> {
        self.hooks.iter().try_for_each(|hooks| hooks.finish_check(&mut self.queue, &self.model))?;
        let particles = self.particles.finish_survey(&mut self.queue)?;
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
            particles,
        })
    }

    fn read_field(&mut self, field: usize) -> Result<Vec<f64>> {
        if let Some(hooks) = &mut self.hooks {
            hooks.start_check(&mut self.queue)?;
            hooks.finish_check(&mut self.queue, &self.model)?;
        }
        let region = self.storage.region(field, self.model.shape(field));
        self.field_staging.read::<T>(&mut self.queue, &self.state, region)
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
        let scene = self.formulas.scene(&self.state);
        self.extracts.start(&mut self.queue, scene, &self.particles, extract, sampling)
    }

    fn finish_extract(&mut self, extract: usize, to: ValuesMut) -> Result<()> {
        self.queue.read::<T>(&self.extracts.results[extract]).map(|results| to.copy_from(results))
    }

    fn read_kept(&mut self, kept: Kept) -> Result<Vec<f64>> {
        let Self { model, storage, queue, extracts, formulas, clipper, particles, .. } = self;
        let (buffer, region) =
            locate(kept, model, storage, (extracts, formulas, clipper, particles))?;
        match kept {
            Kept::Clipped(_) => self.field_staging.read::<T>(queue, buffer, region),
            Kept::Moved(_) => {
                Ok(vec![self.kept_staging.read::<f64>(queue, buffer, region)?.iter().sum()])
            }
            _ => self.kept_staging.read::<f64>(queue, buffer, region),
        }
    }

    fn load_kept(&mut self, kept: Kept, values: &[f64]) -> Result<()> {
        let Self { model, storage, queue, extracts, formulas, clipper, particles, .. } = self;
        let (buffer, region) =
            locate(kept, model, storage, (extracts, formulas, clipper, particles))?;
        match kept {
            Kept::Clipped(_) => upload::<T>(queue, values, buffer, region),
            // The first tile takes it all.
            Kept::Moved(_) => queue.upload(values, buffer, Region { shape: [1; 3], ..region }),
            _ => queue.upload(values, buffer, region),
        }
    }
}

type Keepers<'a> = (&'a mut Extracts, &'a mut Formulas, &'a mut Option<Clipper>, &'a mut Particles);

fn locate<'a>(
    kept: Kept,
    model: &Model,
    storage: &Storage,
    (extracts, formulas, clipper, particles): Keepers<'a>,
) -> Result<(&'a mut Buffer, Region)> {
    let flat = Region::flat(kept.length(model));
    Ok(match kept {
        Kept::TimeMean(number) => (&mut extracts.sums[number], flat),
        Kept::Tally(tally) => (&mut formulas.profiles, Region { start: tally.start, ..flat }),
        Kept::Clipped(array) => (&mut formulas.stored, storage.region(array, model.grid.size)),
        Kept::Moved(group) => {
            let clipper = clipper.as_mut().ok_or_else(|| Error::other("nothing is clipped"))?;
            let region = clipper.region(group);
            (&mut clipper.moved, region)
        }
        Kept::Particles { set, variable } => {
            (&mut particles.sets[set].values, Region { start: variable * flat.length(), ..flat })
        }
    })
}
