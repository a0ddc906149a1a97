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
use super::post::{Post, Stacks};
use super::storage::Storage;
use super::transfers::{Staging, buffer_of, upload};
use crate::error::{Error, Result};
use crate::model::{Grid, Model, Pass, RK3_STAGES, W, X, Y, Z};
use crate::ranks::Ranks;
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
        let Self { model, queue, formulas, particles, post, state, spare, clock, .. } = self;
        particles.advance(queue, formulas.scene(state), clock, stage, spare)?;
        let Some(post) = post else { return self.launch_tendencies(stage, false) };
        particles.migrate(queue, post, model)?;

        // The levels that the neighbours need travel while the inner ones are stepped.
        let fields = self.fields();
        self.launch_tendencies(stage, true)?;
        let posted = self
            .post
            .as_mut()
            .map(|post| post.send(&mut self.queue, Stream::Compute, &self.spare, &fields))
            .transpose()?;
        self.launch_tendencies(stage, false)?;
        self.post.iter_mut().zip(posted).try_for_each(|(post, posted)| {
            post.receive(&mut self.queue, Stream::Compute, &mut self.spare, &fields, posted)
        })
    }

    fn fields(&self) -> Stacks {
        Stacks::of(&self.storage, 0..self.model.fields.len(), self.model.slab.halo)
    }

    /// For a state that was loaded, rather than stepped.
    fn exchange_state(&mut self) -> Result<()> {
        let (fields, Self { model, storage, queue, formulas, post, state, .. }) =
            (self.fields(), self);
        let Some(post) = post else { return Ok(()) };
        for total in &model.terms.clip_totals {
            let total = Stacks::of(storage, total.array..total.array + 1, model.slab.halo);
            post.exchange(queue, Stream::Compute, &mut formulas.stored, &total)?;
        }
        post.exchange(queue, Stream::Compute, state, &fields)
    }

    fn remove_divergence(&mut self) -> Result<()> {
        (0..self.model.projections(T::PRECISION)).try_for_each(|_| self.project_once())
    }

    fn project_once(&mut self) -> Result<()> {
        let Self { storage, queue, kernels, poisson, post, state, spare, levels, .. } = self;
        let stream = Stream::Compute;
        poisson.solve(
            queue,
            kernels,
            post.as_mut().map(|post| &mut post.mailbox),
            levels,
            state,
            spare,
        )?;
        post.iter_mut().try_for_each(|post| {
            post.exchange(queue, stream, spare, &Stacks::of_potential(storage))
        })?;
        queue.launch(stream, &kernels.subtract_gradient, &[Read(spare), Read(levels), Write(state)])
    }

    fn launch_tendencies(&mut self, stage: usize, at_borders: bool) -> Result<()> {
        let arguments = [
            Read(&self.state),
            Read(&self.formulas.stored),
            Read(&self.formulas.profiles),
            Read(&self.levels),
            Read(&self.backgrounds),
            Read(&self.clock),
            Integer(stage as i32),
            Integer(at_borders.into()),
            Write(&mut self.spare),
            Write(&mut self.tendencies),
        ];
        let kernels = if at_borders {
            &self.kernels.border_tendencies
        } else {
            &self.kernels.inner_tendencies
        };
        kernels.iter().try_for_each(|kernel| self.queue.launch(Stream::Compute, kernel, &arguments))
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
            self.remove_divergence()?;
            self.launch_end_of_stage(stage)?;
        }
        Ok(())
    }

    fn launch_end_of_stage(&mut self, stage: usize) -> Result<()> {
        let Self { storage, queue, kernels, formulas, clipper, post, state, levels, clock, .. } =
            self;
        if let Some(clipper) = clipper {
            clipper.launch(queue, state, &mut formulas.stored, levels)?;
        }
        queue.launch(Stream::Compute, &kernels.fill_halos, &[Write(state)])?;
        formulas.prepare::<T>(queue, (post, storage), state, clock, stage)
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
        self.launch_tendencies(0, true)?;
        self.launch_tendencies(0, false)?;
        let Self {
            model, storage, queue, formulas, post, state, spare, tendencies, poisson, ..
        } = self;
        let PassKernel::Pressure { force, keep, halos, array } = &formulas.kernels.passes[pass]
        else {
            return Ok(());
        };
        let (stream, stored) = (Stream::Compute, &mut formulas.stored);
        queue.launch(
            stream,
            force,
            &[Read(state), Read(stored), Read(&formulas.profiles), Write(spare)],
        )?;
        post.iter_mut().try_for_each(|post| {
            post.exchange(queue, stream, spare, &Stacks::of(storage, W..W + 1, 1))
        })?;
        let mailbox = post.as_mut().map(|post| &mut post.mailbox);
        poisson.solve(queue, &self.kernels, mailbox, &self.levels, spare, tendencies)?;
        queue.launch(stream, keep, &[Read(tendencies), Write(stored)])?;
        queue.launch(stream, halos, &[Write(stored)])?;
        let pressure = Stacks::of(storage, *array..array + 1, model.terms.vertical_reach);
        post.iter_mut().try_for_each(|post| post.exchange(queue, stream, stored, &pressure))
    }

    /// Where an array lies, with the queue and the pinned memory by which it is reached.
    fn locate(&mut self, kept: Kept) -> Result<(&mut Queue, &mut Staging, &mut Buffer, Region)> {
        let Self { model, storage, formulas, .. } = self;
        let (first, flat) =
            (model.slab.own().start, Region::flat(kept.spread(model).part(model.slab).len()));
        let (buffer, region) = match kept {
            Kept::Field(field) => {
                (&mut self.state, storage.region(field, first, model.own_shape(model.shape(field))))
            }
            Kept::TimeMean(number) => (&mut self.extracts.sums[number], flat),
            Kept::Tally(tally) => {
                (&mut formulas.profiles, Region::of(model.terms.tallies[tally].0.own_values(model)))
            }
            Kept::Clipped(array) => {
                (&mut formulas.stored, storage.region(array, first, model.own_size()))
            }
            Kept::Moved(group) => {
                let clipper =
                    self.clipper.as_mut().ok_or_else(|| Error::other("nothing is clipped"))?;
                let region = clipper.region(group);
                (&mut clipper.moved, region)
            }
            Kept::Particles { set, variable } => (
                &mut self.particles.sets[set].values,
                Region { start: variable * flat.length(), ..flat },
            ),
        };
        let is_like_a_field = matches!(kept, Kept::Field(_) | Kept::Clipped(_));
        let staging =
            if is_like_a_field { &mut self.field_staging } else { &mut self.kept_staging };
        Ok((&mut self.queue, staging, buffer, region))
    }
}

impl<T: Real> Solver for GpuSolver<T> {
    fn load(&mut self, kept: Kept, values: &[f64]) -> Result<()> {
        let (queue, _, buffer, region) = self.locate(kept)?;
        match kept {
            _ if values.is_empty() => Ok(()),
            Kept::Field(_) | Kept::Clipped(_) => upload::<T>(queue, values, buffer, region),
            // The first tile takes it all.
            Kept::Moved(_) => queue.upload(values, buffer, Region { shape: [1; 3], ..region }),
            _ => queue.upload(values, buffer, region),
        }
    }

    fn read(&mut self, kept: Kept) -> Result<Vec<f64>> {
        if let (Kept::Field(_), Some(hooks)) = (kept, &mut self.hooks) {
            hooks.start_check(&mut self.queue)?;
            hooks.finish_check(&mut self.queue, &self.model)?;
        }
        let (queue, staging, buffer, region) = self.locate(kept)?;
        match kept {
            _ if region.length() == 0 => Ok(Vec::new()),
            Kept::Field(_) | Kept::Clipped(_) => staging.read::<T>(queue, buffer, region),
            Kept::Moved(_) => Ok(vec![staging.read::<f64>(queue, buffer, region)?.iter().sum()]),
            _ => staging.read::<f64>(queue, buffer, region),
        }
    }

    fn project(&mut self) -> Result<()> {
        self.exchange_state()?;
        self.remove_divergence()
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.is_prepared.fill(false);
        self.time = time;
        self.exchange_state()?;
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

    fn start_extract(&mut self, extract: usize, sampling: Sampling) -> Result<()> {
        let model = self.model.clone();
        if let Some(post) = &mut self.post {
            for tally in model.terms.lid_tallies(extract) {
                let values = tally.start..tally.start + tally.length;
                post.broadcast(
                    &mut self.queue,
                    &mut self.formulas.profiles,
                    values,
                    tally.owner(&model),
                )?;
            }
        }
        for &pass in &model.terms.passes_for[extract] {
            match model.terms.passes[pass] {
                _ if std::mem::replace(&mut self.is_prepared[pass], true) => {}
                Pass::Pressure { .. } => self.store_pressure(pass)?,
                _ => self.formulas.run_pass::<T>(
                    &mut self.queue,
                    (&mut self.post, &self.storage),
                    Stream::Reduce,
                    &self.state,
                    pass,
                )?,
            }
        }
        let scene = self.formulas.scene(&self.state);
        self.extracts.start(&mut self.queue, scene, &self.particles, extract, sampling)
    }

    fn finish_extract(&mut self, extract: usize, to: ValuesMut) -> Result<()> {
        self.queue.read::<T>(&self.extracts.results[extract]).map(|results| to.copy_from(results))
    }
}
