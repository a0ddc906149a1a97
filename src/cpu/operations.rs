//! The operations of a step, on the CPU. `src/dynamics/kernels.rs` describes them.

use std::ops::Range;

use super::flow::Flow;
use super::implicit::Solve;
use super::update::keeps_old_value;
use super::{CpuSlab, halo_exchange, hook, positive, reductions, slices, solid, tendency};
use crate::discretisation::AuxiliaryPass;
use crate::dynamics::{
    Arrays, Halos, Kernels, Levels, Reductions, Sampling, Segment, Sides, Stage, StateArray, Step,
    Velocity,
};
use crate::error::{Error, Result};
use crate::grid::{Location, W, Z};
use crate::lowering::{Filling, MASK};
use crate::ranks::Ranks;
use crate::real::{Precision, Real, Values, ValuesMut};

impl<T: Real> Kernels for CpuSlab<T> {
    const PRECISION: Precision = T::PRECISION;
    /// Nothing overlaps here, so an exchange is made whole when it is finished.
    type Sent = Halos;

    fn ranks(&self) -> &Ranks {
        &self.flow.ranks
    }

    fn enter<R: Send>(&mut self, work: impl FnOnce(&mut Self) -> R + Send) -> R {
        self.flow.threads.clone().enter(|| work(self))
    }

    fn replay(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        work(self)
    }

    fn set_clock(&mut self, step: Step) -> Result<()> {
        self.step = step;
        Ok(())
    }

    fn gather_sources(&mut self) -> Result<()> {
        let receiving =
            self.next.iter_mut().enumerate().filter(|(field, _)| self.flow.model.receives(*field));
        receiving.for_each(|(_, rates)| rates.fill(T::zero()));
        Ok(())
    }

    fn run_hooks(&mut self, _: Stage) -> Result<()> {
        hook::run(&self.flow, &mut self.next)
    }

    fn step_particles(&mut self, stage: Stage) -> Result<()> {
        let Self { particles, flow, step, next, .. } = self;
        particles.iter_mut().for_each(|set| set.advance(flow, stage, *step, next));
        Ok(())
    }

    fn step_fields(&mut self, stage: Stage, levels: Levels) -> Result<()> {
        let is_for_pressure =
            stage == Stage::Trial && !self.flow.model.routines.diagnoses_tendencies();
        let fields = if is_for_pressure { W + 1 } else { self.next.len() };
        self.stage = stage;
        if levels == Levels::Interior {
            let (next, increments) = (&mut self.next[..fields], &mut self.increments[..fields]);
            tendency::advance(&self.flow, stage, self.step.dt, next, increments);
            if self.flow.model.grid.solid.is_some() {
                solid::close(&self.flow.auxiliary[MASK], next);
            }
        }
        Ok(())
    }

    fn reduce_columns(&mut self, stage: Stage, number: usize) -> Result<Vec<[[f64; 4]; 2]>> {
        let segments = Solve::new(&self.flow, number, stage, self.step.dt).reduce(&mut self.next);
        Ok(segments.into_iter().map(Segment::numbers).collect())
    }

    fn mix_columns(&mut self, stage: Stage, number: usize, beyond: &[[f64; 2]]) -> Result<()> {
        Solve::new(&self.flow, number, stage, self.step.dt).mix(
            beyond,
            &mut self.next,
            &mut self.increments,
        );
        Ok(())
    }

    fn integrate_boundary_fluxes(&mut self, stage: Stage) -> Result<()> {
        self.flow.integrate_fluxes(stage.weight() * self.step.dt);
        Ok(())
    }

    fn swap_states(&mut self) {
        std::mem::swap(&mut self.flow.state, &mut self.next);
        for (field, (old, increments)) in self.next.iter_mut().zip(&mut self.increments).enumerate()
        {
            if self.stage == Stage::First && keeps_old_value::<T>(&self.flow.model, field) {
                std::mem::swap(old, increments);
            }
        }
    }

    fn clip_negatives(&mut self) -> Result<()> {
        positive::clip(&mut self.flow, &mut self.clipped_amounts);
        Ok(())
    }

    /// Each operation has filled the halos of a strip while that was in the cache.
    fn fill_halos(&mut self) -> Result<()> {
        Ok(())
    }

    fn transform_sides(&mut self, Sides { velocity, sources }: Sides) -> Result<()> {
        let velocity = velocity.map(|velocity| {
            if velocity == Velocity::Trial { &self.next[..] } else { &self.flow.state }
        });
        let sources = sources.map(|sources| &self.vectors[sources.number()][..]);
        self.projection.transform_sides(&self.flow, velocity, sources);
        Ok(())
    }

    fn cut_seam(&mut self) -> Result<()> {
        self.projection.cut_seam(&self.flow)
    }

    fn sweep_columns(&mut self) -> Result<()> {
        self.projection.sweep_columns(&self.flow);
        Ok(())
    }

    fn transform_back(&mut self) -> Result<()> {
        self.projection.transform_back(&self.flow);
        Ok(())
    }

    fn subtract_gradient(&mut self) -> Result<()> {
        self.projection.subtract_gradient(&mut self.flow);
        if self.flow.model.grid.solid.is_some() {
            solid::close(&self.flow.auxiliary[MASK], &mut self.flow.state[..=W]);
        }
        Ok(())
    }

    fn store_potential(&mut self, pass: usize) -> Result<()> {
        let array = self.flow.model.routines.passes[pass].arrays().start;
        self.projection.store_potential(&mut self.flow, T::of(1.0 / Stage::TRIAL_SECONDS), array);
        Ok(())
    }

    fn reduce_slab(&mut self) -> Result<()> {
        self.projection.reduce_slab(&self.flow);
        Ok(())
    }

    fn all_to_all(&mut self) -> Result<()> {
        let reduced = &mut self.projection.reduced;
        self.flow.ranks.all_to_all(&reduced.outgoing, &mut reduced.incoming)
    }

    fn solve_reduced_system(&mut self) -> Result<()> {
        self.projection.reduced.solve(self.flow.layout.slab);
        Ok(())
    }

    #[cfg(test)]
    fn spectrum(&mut self) -> Result<Vec<f64>> {
        let parts: &[T] = bytemuck::cast_slice(&self.projection.spectrum);
        Ok(parts.iter().map(|&part| part.into()).collect())
    }

    fn update_lookup_table(&mut self, stage: Stage) -> Result<()> {
        let Flow { model, time, lookup_table, .. } = &mut self.flow;
        *time = stage.end(self.step);
        model.routines.lookup_table.update(&model.grid, *time, lookup_table);
        Ok(())
    }

    fn load_backgrounds(&mut self, tables: &[f64]) -> Result<()> {
        self.flow.load_backgrounds(tables);
        Ok(())
    }

    fn read_lookup_table(&mut self, entries: Range<usize>) -> Result<Vec<f64>> {
        Ok(self.flow.lookup_table[entries].to_vec())
    }

    fn write_lookup_table(&mut self, first: usize, values: &[f64]) -> Result<()> {
        self.flow.lookup_table[first..][..values.len()].copy_from_slice(values);
        Ok(())
    }

    fn evaluate(&mut self, pass: usize) -> Result<()> {
        let (model, flow) = (self.flow.model.clone(), &mut self.flow);
        match &model.routines.passes[pass] {
            AuxiliaryPass::Store { first, filling: filling @ Filling::Trial(_), routine } => {
                std::mem::swap(&mut flow.state, &mut self.next);
                flow.store(routine, *filling, *first);
                std::mem::swap(&mut flow.state, &mut self.next);
            }
            AuxiliaryPass::Store { first, filling, routine } => {
                flow.store(routine, *filling, *first)
            }
            AuxiliaryPass::Mean { start, by_level, routine } => {
                flow.average(routine, *by_level, *start)
            }
            AuxiliaryPass::Pressure { routine, .. } => {
                flow.add_uniform_force(routine, &mut self.next[W])
            }
        }
        Ok(())
    }

    fn fill_auxiliary_halos(&mut self, pass: usize) -> Result<()> {
        let Flow { model, halo, threads, auxiliary, .. } = &mut self.flow;
        for array in &mut auxiliary[model.routines.passes[pass].arrays()] {
            halo.fill(threads, Location::Center, array);
        }
        Ok(())
    }

    fn integrals_over_slab(&mut self, _: usize) -> Result<Vec<f64>> {
        Ok(std::mem::take(&mut self.flow.integrals_over_slab))
    }

    fn add_other_slabs(&mut self, pass: usize, integrals: &[f64]) -> Result<()> {
        self.flow.add_to_columns(self.flow.model.routines.passes[pass].arrays(), integrals);
        Ok(())
    }

    fn start_halo_exchange(&mut self, halos: Halos) -> Result<Halos> {
        Ok(halos)
    }

    fn finish_halo_exchange(&mut self, Halos { arrays, depths }: Halos) -> Result<()> {
        let flow = &mut self.flow;
        let arrays = match arrays {
            Arrays::State(fields) => &mut flow.state[fields],
            Arrays::Next(fields) => &mut self.next[fields],
            Arrays::Auxiliary(arrays) => &mut flow.auxiliary[arrays],
            Arrays::Potential => {
                let spectrum = [&mut self.projection.spectrum[..]];
                return halo_exchange::exchange(&flow.ranks, flow.layout.slab, depths, spectrum);
            }
        };
        let own = flow.layout.levels(flow.layout.slab.own());
        let [below, above] =
            flow.layout.slab.margins(depths).map(|levels| levels * flow.layout.strides[Z]);
        let levels = own.start - below..own.end + above;
        let arrays = arrays.iter_mut().map(|array| &mut array[levels.clone()]);
        halo_exchange::exchange(&flow.ranks, flow.layout.slab, depths, arrays)
    }

    fn leaving_particles(&mut self, set: usize) -> Result<Vec<f64>> {
        Ok(self.particles[set].leaving(self.flow.layout.slab))
    }

    fn resize_particles(&mut self, set: usize, kept: usize, slots: usize) -> Result<()> {
        self.particles[set].resize(&self.flow.model, kept, slots);
        Ok(())
    }

    fn admit_particles(&mut self, set: usize, records: &[f64]) -> Result<()> {
        self.particles[set].admit(records);
        Ok(())
    }

    fn load(&mut self, array: StateArray, values: &[f64]) -> Result<()> {
        let flow = &mut self.flow;
        let (model, layout) = (&flow.model, &flow.layout);
        match array {
            StateArray::Field(field) => {
                let own_shape = model.own_shape(model.shape(field));
                slices::copy_in(layout, &mut flow.state[field], own_shape, values);
                flow.halo.fill(&flow.threads, Location::of(field), &mut flow.state[field]);
            }
            StateArray::RoundingError(field) => {
                slices::copy_in(layout, &mut self.increments[field], model.own_size(), values)
            }
            StateArray::TimeMean(variable) => self.sums[variable].copy_from_slice(values),
            StateArray::FluxIntegral(integral) => flow.lookup_table
                [model.routines.flux_integrals[integral].0.own_values(&model.grid, model.slab)]
            .copy_from_slice(values),
            StateArray::Auxiliary(array) => {
                slices::copy_in(layout, &mut flow.auxiliary[array], model.own_size(), values)
            }
            StateArray::ClippedAmount(group) => self.clipped_amounts[group] = values[0],
            StateArray::Parameter(number) => flow.lookup_table[number] = values[0],
            // `Stepper` reads and loads these itself.
            StateArray::Guess(_) => {}
            StateArray::Particles { set, variable } => {
                let own = self.particles[set].variable(variable);
                own.zip(values).for_each(|(to, from)| *to = *from);
            }
        }
        Ok(())
    }

    fn read(&mut self, array: StateArray) -> Result<Vec<f64>> {
        let (flow, model) = (&self.flow, &self.flow.model);
        let copy =
            |array: &[T], shape| slices::copy_out(&flow.layout, array, model.own_shape(shape));
        Ok(match array {
            StateArray::Field(field) => copy(&flow.state[field], model.shape(field)),
            StateArray::RoundingError(field) => copy(&self.increments[field], model.grid.size),
            StateArray::TimeMean(variable) => self.sums[variable].clone(),
            StateArray::FluxIntegral(integral) => flow.lookup_table
                [model.routines.flux_integrals[integral].0.own_values(&model.grid, model.slab)]
            .to_vec(),
            StateArray::Auxiliary(array) => copy(&flow.auxiliary[array], model.grid.size),
            StateArray::ClippedAmount(group) => vec![self.clipped_amounts[group]],
            StateArray::Parameter(number) => vec![flow.lookup_table[number]],
            StateArray::Guess(_) => Vec::new(),
            StateArray::Particles { set, variable } => {
                self.particles[set].variable(variable).map(|value| *value).collect()
            }
        })
    }

    fn keep(&mut self, arrays: &[StateArray]) -> Result<()> {
        self.kept.clear();
        self.kept = arrays.iter().map(|array| self.read(*array)).collect::<Result<_>>()?;
        Ok(())
    }

    fn restore(&mut self, arrays: &[StateArray]) -> Result<()> {
        let kept = std::mem::take(&mut self.kept);
        arrays.iter().zip(&kept).try_for_each(|(array, values)| self.load(*array, values))?;
        self.kept = kept;
        Ok(())
    }

    fn start_reductions(&mut self) -> Result<()> {
        self.reductions = Some(Reductions {
            max_rates: self.flow.max_rates(),
            particles: self.particles.iter().map(|set| set.reductions(&self.flow)).collect(),
            ..reductions::reductions(&self.flow)
        });
        Ok(())
    }

    fn finish_reductions(&mut self) -> Result<Reductions> {
        self.reductions.take().ok_or_else(|| Error::other("no reductions were started"))
    }

    fn start_sample(&mut self, number: usize, sampling: Sampling) -> Result<()> {
        let (model, variable) = (&self.flow.model, &self.flow.model.samples[number]);
        let values = match variable.particles {
            Some((set, _)) => {
                self.particles[set].sample(&self.flow, &model.routines.output_variables[number])
            }
            None => self.flow.variable(number, &self.increments),
        };
        if let Some(values) = sampling.apply(values, &mut self.sums[variable.owner_of_sums(number)])
        {
            self.results[number] = Some(match variable.precision(T::PRECISION) {
                Precision::F64 => Values::F64(values),
                Precision::F32 => Values::F32(values.into_iter().map(f32::of).collect()),
            });
        }
        Ok(())
    }

    fn finish_sample(&mut self, variable: usize, to: ValuesMut) -> Result<()> {
        match self.results[variable].take().ok_or_else(|| Error::other("no sample was started"))? {
            Values::F64(values) => to.copy_from(&values),
            Values::F32(values) => to.copy_from(&values),
        }
        Ok(())
    }
}
