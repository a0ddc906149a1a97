//! A step on the GPU, as a list of launches.

use super::GpuSolver;
use crate::error::Result;
use crate::gpu::launch::Argument::{Integer, Number, Read, Write};
use crate::gpu::launch::Stream;
use crate::gpu::pass_kernels::PassKernel;
use crate::gpu::post::Stacks;
use crate::model::{RK3_STAGES, W};
use crate::real::Real;
use crate::solver::{PRESSURE_STAGE, Step};

impl<T: Real> GpuSolver<T> {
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
    pub(super) fn exchange_state(&mut self) -> Result<()> {
        let (fields, Self { model, storage, queue, formulas, post, state, .. }) =
            (self.fields(), self);
        let Some(post) = post else { return Ok(()) };
        for total in &model.terms.clip_totals {
            let total = Stacks::of(storage, total.array..total.array + 1, model.slab.halo);
            post.exchange(queue, Stream::Compute, &mut formulas.stored, &total)?;
        }
        post.exchange(queue, Stream::Compute, state, &fields)
    }

    pub(super) fn remove_divergence(&mut self) -> Result<()> {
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

    pub(super) fn set_clock(&mut self, step: Step) -> Result<()> {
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
    pub(super) fn launch_start_of_step(&mut self, step: Step) -> Result<()> {
        self.is_prepared.fill(false);
        self.set_clock(step)?;
        self.time = step.end;
        self.launch_stage(0)
    }

    pub(super) fn launch_rest_of_step(&mut self) -> Result<()> {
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

    pub(super) fn launch_end_of_stage(&mut self, stage: usize) -> Result<()> {
        let Self { storage, queue, kernels, formulas, clipper, post, state, levels, clock, .. } =
            self;
        if let Some(clipper) = clipper {
            clipper.launch(queue, state, &mut formulas.stored, levels)?;
        }
        queue.launch(Stream::Compute, &kernels.fill_halos, &[Write(state)])?;
        formulas.prepare::<T>(queue, (post, storage), state, clock, stage)
    }

    pub(super) fn swap_states(&mut self) {
        std::mem::swap(&mut self.state, &mut self.spare);
        self.is_swapped = !self.is_swapped;
    }

    /// Takes one huge first stage into the spare, and solves for what it would project out. Between
    /// steps, the tendencies are free to work in.
    pub(super) fn store_pressure(&mut self, pass: usize) -> Result<()> {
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
}
