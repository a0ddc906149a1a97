//! The operations of a step, as launches. `src/dynamics/kernels.rs` describes them.

use std::ops::Range;

use super::GpuSlab;
use crate::dynamics::{
    Arrays, Halos, Kernels, Levels, Reductions, Sampling, Sides, Stage, StateArray, Step, Velocity,
};
use crate::error::Result;
use crate::gpu::halo_exchange::{self, HaloExchange, Sent};
use crate::gpu::launch::Argument::{Integer, Number, Read, Write};
use crate::gpu::launch::Region;
use crate::gpu::launch::Stream::Compute;
use crate::gpu::pass_kernels::PassKernel;
use crate::gpu::poisson;
use crate::gpu::tendencies::Launch;
use crate::gpu::transfers::{read_in_pieces, upload};
use crate::grid::W;
use crate::model::is_compensated;
use crate::ranks::Ranks;
use crate::real::{Precision, Real, ValuesMut};

/// The buffer that the solve under way works in. A macro leaves the other members free to borrow.
macro_rules! scratch {
    ($slab:ident) => {
        $slab.scratch.as_mut().unwrap_or(match $slab.solving {
            Velocity::State => &mut $slab.next,
            Velocity::Trial => &mut $slab.increments,
        })
    };
}
pub(super) use scratch;

/// The buffer that holds some `Arrays`.
macro_rules! buffer {
    ($slab:ident, $arrays:expr) => {
        match $arrays {
            Arrays::State(_) => &mut $slab.state,
            Arrays::Next(_) => &mut $slab.next,
            Arrays::Potential => scratch!($slab),
            Arrays::Auxiliary(_) => &mut $slab.formulas.auxiliary,
        }
    };
}

impl<T: Real> GpuSlab<T> {
    /// Where a pass of vertical integrals leaves the slab's totals, for each of its arrays.
    fn slab_totals(&self, pass: usize) -> Vec<Region> {
        let ([nx, ny, _], level) = (self.model.grid.size, self.model.slab.held().end);
        let arrays = self.model.routines.passes[pass].arrays();
        arrays.map(|array| self.storage.region(array, level, [nx, ny, 1])).collect()
    }

    /// No field leaves the device if a hook has been refused an access on the way to it.
    fn check_hooks_before_reading(&mut self, state_array: StateArray) -> Result<()> {
        let (StateArray::Field(_), Some(hooks)) = (state_array, &mut self.hooks) else {
            return Ok(());
        };
        hooks.start_check(&mut self.queue)?;
        hooks.finish_check(&mut self.queue, &self.model)
    }

    /// Moves the tracers' rounding errors out of the way of a trial solve, or back again.
    fn move_rounding_errors(&mut self, away: bool) -> Result<()> {
        let start = (W + 1) * self.storage.layout.length;
        let length = self.storage.state_length() - start;
        if self.scratch.is_some() || length == 0 || !is_compensated(W + 1, T::PRECISION) {
            return Ok(());
        }
        let Self { queue, increments, next, .. } = self;
        let (from, to) = if away { (increments, next) } else { (next, increments) };
        queue.duplicate(Compute, (from, start), (to, start), length)
    }
}

impl<T: Real> Kernels for GpuSlab<T> {
    const PRECISION: Precision = T::PRECISION;
    type Sent = Sent;

    fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    fn enter<R: Send>(&mut self, work: impl FnOnce(&mut Self) -> R + Send) -> R {
        work(self)
    }

    fn replay(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.queue.watches_each_launch() || self.model.needs_host_in_stages() {
            return work(self);
        }
        let kind = usize::from(self.is_swapped);
        if self.graphs[kind].is_none() {
            self.queue.start_sequence(Compute)?;
            work(self)?;
            self.graphs[kind] = Some(self.queue.finish_sequence()?);
        } else {
            self.swap_states();
        }
        self.graphs[kind].iter().try_for_each(|graph| self.queue.replay(graph))
    }

    fn set_clock(&mut self, step: Step) -> Result<()> {
        let needs_time = self.formulas.kernels.update_profiles.is_some()
            || self.hooks.is_some()
            || self.model.particles.iter().any(|set| set.motion.release.is_some());
        if std::mem::replace(&mut self.dt, step.dt) == step.dt && !needs_time {
            return Ok(());
        }
        let [first, second, last] = Stage::OF_A_STEP.map(|stage| Number(stage.end(step)));
        let arguments =
            [Write(&mut self.clock), Number(step.dt), Number(step.start), first, second, last];
        self.queue.launch(Compute, &self.kernels.set_step, &arguments)
    }

    fn gather_sources(&mut self) -> Result<()> {
        self.formulas.gather_sources(&mut self.queue, &self.state, &mut self.next)
    }

    fn run_hooks(&mut self, stage: Stage) -> Result<()> {
        let Self { queue, formulas, hooks, state, next, clock, .. } = self;
        (hooks.iter_mut())
            .try_for_each(|hooks| hooks.launch(queue, formulas.view(state), clock, stage, next))
    }

    fn step_particles(&mut self, stage: Stage) -> Result<()> {
        let Self { queue, formulas, particles, state, next, clock, .. } = self;
        particles.advance(queue, formulas.view(state), clock, stage, next)
    }

    fn step_fields(&mut self, stage: Stage, levels: Levels) -> Result<()> {
        // The state that the first stage leaves is read by the second, and replaced by the third.
        let mut spent = if stage == Stage::Second { self.state.again() } else { self.next.again() };
        self.kernels.tendencies.launches(stage, levels).iter().try_for_each(
            |Launch { kernel, rows, part }| {
                let arguments = [
                    Read(&self.state),
                    Read(&self.formulas.auxiliary),
                    Read(&self.formulas.lookup_table),
                    Read(&self.levels),
                    Read(&self.backgrounds),
                    Read(&self.clock),
                    Read(self.scratch.as_ref().unwrap_or(&self.state)),
                    Integer(stage as i32),
                    Integer((*part == Levels::Edges).into()),
                    Integer(rows.start as i32),
                    Integer(rows.end as i32),
                    Write(&mut self.next),
                    Write(&mut self.increments),
                    Write(&mut spent),
                    Write(&mut self.negatives),
                ];
                self.queue.launch(Compute, kernel, &arguments)
            },
        )
    }

    fn reduce_columns(&mut self, stage: Stage, number: usize) -> Result<Vec<[[f64; 4]; 2]>> {
        let Self { queue, message_staging, implicit, formulas, state, next, clock, .. } = self;
        implicit.reduce(
            (queue, message_staging),
            (stage, number),
            formulas.view(state),
            [clock, next],
        )
    }

    fn mix_columns(&mut self, stage: Stage, number: usize, beyond: &[[f64; 2]]) -> Result<()> {
        let Self { queue, implicit, formulas, state, next, increments, negatives, clock, .. } =
            self;
        implicit.set_beyond(queue, beyond)?;
        implicit.mix(
            queue,
            (stage, number),
            formulas.view(state),
            clock,
            [next, increments, negatives],
        )
    }

    fn integrate_boundary_fluxes(&mut self, stage: Stage) -> Result<()> {
        self.formulas.integrate_fluxes(&mut self.queue, &self.state, &self.clock, stage)
    }

    fn swap_states(&mut self) {
        std::mem::swap(&mut self.state, &mut self.next);
        self.is_swapped = !self.is_swapped;
    }

    fn clip_negatives(&mut self) -> Result<()> {
        let Self { queue, formulas, clipper: Some(clipper), state, levels, negatives, .. } = self
        else {
            return Ok(());
        };
        clipper.launch(queue, state, &mut formulas.auxiliary, levels, negatives)?;
        clipper.looks_everywhere = !self.ranks.is_alone();
        Ok(())
    }

    fn fill_halos(&mut self) -> Result<()> {
        self.queue.launch(Compute, &self.kernels.fill_halos, &[Write(&mut self.state)])
    }

    fn transform_sides(&mut self, Sides { velocity, sources }: Sides) -> Result<()> {
        if velocity == Some(Velocity::Trial) && self.solving != Velocity::Trial {
            self.solving = Velocity::Trial;
            self.move_rounding_errors(true)?;
        }
        let (field, scratch) = match self.solving {
            Velocity::State => (&self.state, scratch!(self)),
            Velocity::Trial => (&self.next, self.scratch.as_mut().unwrap_or(&mut self.increments)),
        };
        let sides = poisson::Sides {
            velocity: velocity.map(|_| field),
            sources: self.boundary.as_ref().zip(sources),
        };
        self.poisson.transform_sides(&mut self.queue, &self.levels, sides, scratch)
    }

    fn cut_seam(&mut self) -> Result<()> {
        let scratch = scratch!(self);
        self.poisson.cut_seam(&mut self.queue, &mut self.message_staging, &self.ranks, scratch)
    }

    fn sweep_columns(&mut self) -> Result<()> {
        let (scratch, messages) = (scratch!(self), self.messages.as_ref());
        let entering = messages.map(|messages| &messages.incoming);
        self.poisson.sweep_columns(&mut self.queue, &self.levels, entering, scratch)
    }

    fn transform_back(&mut self) -> Result<()> {
        let scratch = scratch!(self);
        self.poisson.transform_back(&mut self.queue, scratch)
    }

    fn subtract_gradient(&mut self) -> Result<()> {
        let scratch = scratch!(self);
        self.poisson.subtract_gradient(
            &mut self.queue,
            [&self.levels, &self.formulas.auxiliary],
            scratch,
            &mut self.state,
        )
    }

    fn defer_gradient(&mut self) -> Result<()> {
        match &mut self.scratch {
            Some(scratch) if self.storage.stages.defers_gradient => {
                self.poisson.leave_potential(&mut self.queue, scratch)
            }
            _ => self.subtract_gradient(),
        }
    }

    fn store_potential(&mut self, pass: usize) -> Result<()> {
        let scratch = scratch!(self);
        self.poisson.leave_potential(&mut self.queue, scratch)?;
        if let PassKernel::Pressure { keep, halos, .. } = &self.formulas.kernels.passes[pass] {
            let auxiliary = &mut self.formulas.auxiliary;
            self.queue.launch(Compute, keep, &[Read(scratch), Write(auxiliary)])?;
            self.queue.launch(Compute, halos, &[Write(auxiliary)])?;
        }
        if std::mem::replace(&mut self.solving, Velocity::State) == Velocity::Trial {
            self.move_rounding_errors(false)
        } else {
            Ok(())
        }
    }

    fn reduce_slab(&mut self) -> Result<()> {
        let scratch = scratch!(self);
        let Some(messages) = &mut self.messages else { return Ok(()) };
        self.poisson.reduce_slab(&mut self.queue, &self.levels, scratch, &mut messages.outgoing)
    }

    fn all_to_all(&mut self) -> Result<()> {
        let block = 2 * self.storage.reduced_columns();
        self.messages
            .iter_mut()
            .try_for_each(|messages| messages.all_to_all(&mut self.queue, block))
    }

    fn solve_reduced_system(&mut self) -> Result<()> {
        let Some(messages) = &mut self.messages else { return Ok(()) };
        self.poisson.solve_reduced_system(&mut self.queue, messages)
    }

    #[cfg(test)]
    fn spectrum(&mut self) -> Result<Vec<f64>> {
        let (shape, start) = (self.storage.transform, self.storage.transform.spectrum_start());
        let elements = start..start + 2 * shape.modes() * shape.batch;
        let scratch = scratch!(self);
        read_in_pieces(&mut self.queue, &mut self.message_staging, scratch, elements)
    }

    fn update_lookup_table(&mut self, stage: Stage) -> Result<()> {
        let Some(kernel) = &self.formulas.kernels.update_profiles else { return Ok(()) };
        let arguments =
            [Read(&self.clock), Integer(stage as i32), Write(&mut self.formulas.lookup_table)];
        self.queue.launch(Compute, kernel, &arguments)
    }

    fn load_backgrounds(&mut self, tables: &[f64]) -> Result<()> {
        upload::<T>(&mut self.queue, tables, &mut self.backgrounds, Region::flat(tables.len()))
    }

    fn read_lookup_table(&mut self, entries: Range<usize>) -> Result<Vec<f64>> {
        read_in_pieces(
            &mut self.queue,
            &mut self.message_staging,
            &self.formulas.lookup_table,
            entries,
        )
    }

    fn write_lookup_table(&mut self, first: usize, values: &[f64]) -> Result<()> {
        self.queue.upload(
            values,
            &mut self.formulas.lookup_table,
            Region::of(first..first + values.len()),
        )
    }

    fn evaluate(&mut self, pass: usize) -> Result<()> {
        self.formulas.evaluate(&mut self.queue, pass, &self.state, &mut self.next)
    }

    fn fill_auxiliary_halos(&mut self, pass: usize) -> Result<()> {
        self.formulas.fill_halos(&mut self.queue, pass)
    }

    fn integrals_over_slab(&mut self, pass: usize) -> Result<Vec<f64>> {
        let totals = self.slab_totals(pass).into_iter();
        let read =
            |level| self.field_staging.read::<T>(&mut self.queue, &self.formulas.auxiliary, level);
        Ok(totals.map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    fn add_other_slabs(&mut self, pass: usize, integrals: &[f64]) -> Result<()> {
        let (levels, stream) = (self.slab_totals(pass), self.formulas.stream(pass));
        let (queue, auxiliary) = (&mut self.queue, &mut self.formulas.auxiliary);
        for (level, values) in levels.iter().zip(integrals.chunks(levels[0].length())) {
            upload::<T>(queue, values, auxiliary, *level)?;
        }
        let PassKernel::Store { above, halos, .. } = &self.formulas.kernels.passes[pass] else {
            return Ok(());
        };
        above
            .iter()
            .chain([halos])
            .try_for_each(|kernel| queue.launch(stream, kernel, &[Write(auxiliary)]))
    }

    fn start_halo_exchange(&mut self, halos: Halos) -> Result<Self::Sent> {
        let Some(messages) = &mut self.messages else { return Ok(Sent::ToItself(halos)) };
        let buffer = buffer!(self, &halos.arrays);
        HaloExchange::start(&mut self.queue, messages, &self.storage, buffer, halos)
            .map(Sent::ToRanks)
    }

    fn finish_halo_exchange(&mut self, sent: Self::Sent) -> Result<()> {
        match (sent, &mut self.messages) {
            (Sent::ToRanks(sent), Some(messages)) => {
                let buffer = buffer!(self, &sent.arrays);
                sent.finish(&mut self.queue, messages, buffer)
            }
            (Sent::ToItself(halos), _) => halo_exchange::wrap(
                &mut self.queue,
                &self.storage,
                buffer!(self, &halos.arrays),
                &halos,
            ),
            (Sent::ToRanks(_), None) => Ok(()),
        }
    }

    fn leaving_particles(&mut self, set: usize) -> Result<Vec<f64>> {
        self.particles.sets[set].leaving(&mut self.queue, &mut self.message_staging)
    }

    fn resize_particles(&mut self, set: usize, kept: usize, slots: usize) -> Result<()> {
        let Self { queue, message_staging, particles, model, .. } = self;
        particles.sets[set].resize((queue, message_staging), (model, set), kept, slots)
    }

    fn admit_particles(&mut self, set: usize, records: &[f64]) -> Result<()> {
        self.particles.sets[set].admit(&mut self.queue, records)
    }

    fn load(&mut self, state_array: StateArray, values: &[f64]) -> Result<()> {
        if let (StateArray::Field(_), Some(clipper)) = (state_array, &mut self.clipper) {
            clipper.looks_everywhere = true;
        }
        let (queue, _, buffer, region) = self.locate(state_array)?;
        match state_array {
            _ if values.is_empty() => Ok(()),
            _ if state_array.is_like_a_field() => upload::<T>(queue, values, buffer, region),
            // The first tile takes it all.
            StateArray::ClippedAmount(_) => {
                queue.upload(values, buffer, Region { shape: [1; 3], ..region })
            }
            _ => queue.upload(values, buffer, region),
        }
    }

    fn read_into(&mut self, state_array: StateArray, to: &mut [f64]) -> Result<()> {
        self.check_hooks_before_reading(state_array)?;
        let (queue, staging, buffer, region) = self.locate(state_array)?;
        staging.read_into::<T>(queue, buffer, region, to)
    }

    fn read(&mut self, state_array: StateArray) -> Result<Vec<f64>> {
        self.check_hooks_before_reading(state_array)?;
        let (queue, staging, buffer, region) = self.locate(state_array)?;
        match state_array {
            _ if region.length() == 0 => Ok(Vec::new()),
            _ if state_array.is_like_a_field() => staging.read::<T>(queue, buffer, region),
            StateArray::ClippedAmount(_) => {
                Ok(vec![staging.read::<f64>(queue, buffer, region)?.iter().sum()])
            }
            StateArray::Particles { .. } => {
                read_in_pieces(queue, staging, buffer, region.start..region.end())
            }
            _ => staging.read::<f64>(queue, buffer, region),
        }
    }

    fn keep(&mut self, arrays: &[StateArray]) -> Result<()> {
        self.copy_kept(arrays, false)
    }

    fn restore(&mut self, arrays: &[StateArray]) -> Result<()> {
        self.copy_kept(arrays, true)
    }

    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        self.queue.memory().map(|(free, total)| Some(total - free))
    }

    fn start_reductions(&mut self) -> Result<()> {
        self.hooks.iter_mut().try_for_each(|hooks| hooks.start_check(&mut self.queue))?;
        self.particles.start_reductions(&mut self.queue, self.formulas.view(&self.state))?;
        let tables = [&self.levels, &self.backgrounds];
        self.survey.start(&mut self.queue, self.formulas.view(&self.state), tables)
    }

    fn finish_reductions(&mut self) -> Result<Reductions> {
        self.hooks.iter().try_for_each(|hooks| hooks.finish_check(&mut self.queue, &self.model))?;
        let particles = self.particles.finish_reductions(&mut self.queue)?;
        Ok(Reductions { particles, ..self.survey.finish(&mut self.queue, &self.model)? })
    }

    fn sum_budget_rows(&mut self, budget: usize) -> Result<()> {
        self.output_variables.sum_budget_rows(
            &mut self.queue,
            self.formulas.view(&self.state),
            budget,
        )
    }

    fn start_sample(&mut self, variable: usize, sampling: Sampling) -> Result<()> {
        if let Some((set, _)) = self.model.samples[variable].particles {
            self.particles.sets[set].in_own_order(&mut self.queue)?;
        }
        let view = self.formulas.view(&self.state);
        let counts = self.model.samples[variable]
            .counts_rounding_errors(self.model.fields.len(), T::PRECISION);
        let errors = counts.then_some(&self.increments);
        self.output_variables.start(
            &mut self.queue,
            view,
            errors,
            &self.particles,
            variable,
            sampling,
        )
    }

    fn finish_sample(&mut self, variable: usize, to: ValuesMut) -> Result<()> {
        let results = &self.output_variables.results[variable];
        match self.model.samples[variable].precision(T::PRECISION) {
            Precision::F64 => to.copy_from(self.queue.read::<f64>(results)?),
            Precision::F32 => to.copy_from(self.queue.read::<f32>(results)?),
        }
        Ok(())
    }

    fn time_launches(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<(String, f64)>> {
        self.queue.start_timing();
        work(self)?;
        self.queue.finish_timing()
    }
}
