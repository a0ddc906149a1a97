//! The solver for one slab, on either backend.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::auxiliary::ForOutput;
use super::kernels::{Halos, Kernels};
use super::particles::{self, Slots};
use super::pressure::Pressure;
use super::reductions::Reductions;
use super::sampler::Sampler;
use super::solver::{Give, Readable, Sampling, Solver, Take};
use super::stage::{Stage, Step};
use super::state::StateArray;
use super::vectors::REMEMBERED;
use super::{auxiliary, rk3};
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::model::is_compensated;
use crate::real::ValuesMut;

pub(crate) struct Stepper<K> {
    pub(super) kernels: K,
    model: Arc<DiscreteModel>,
    for_output: ForOutput,
    pressure: Pressure,
    sampler: Sampler,
    slots: Vec<Slots>,
    /// Among several ranks, the numbered values of each output variable that was sampled at particles.
    at_particles: BTreeMap<usize, Vec<f64>>,
}

impl<K: Kernels> Stepper<K> {
    pub fn over(kernels: K, model: Arc<DiscreteModel>) -> Result<Self> {
        let (for_output, sampler) = (ForOutput::new(&model, f64::NAN), Sampler::new(&model)?);
        let (pressure, slots, at_particles) =
            (Pressure::default(), Slots::all(&model), BTreeMap::new());
        Ok(Self { kernels, model, for_output, pressure, sampler, slots, at_particles })
    }

    fn begin_step(&mut self, step: Step) {
        self.begin_state(step.end);
        self.pressure.convergence.steps += 1;
        self.pressure.convergence.divergence = 0.0;
    }

    fn begin_state(&mut self, time: f64) {
        self.for_output = ForOutput::new(&self.model, time);
    }

    /// A state that was loaded, rather than stepped, lacks the halos from other ranks.
    fn exchange_state(&mut self) -> Result<()> {
        Halos::of_state(&self.model).try_for_each(|halos| self.kernels.exchange_halos(halos))
    }
}

impl<K: Kernels> Solver for Stepper<K> {
    fn load(&mut self, array: StateArray, values: &[f64]) -> Result<()> {
        if let StateArray::TimeMean(variable) = array
            && let Some(sums) = self.sampler.sums(variable)
        {
            sums.copy_from_slice(values);
            return Ok(());
        }
        if let StateArray::Guess(nth) = array {
            let (boundary, guesses) = (self.model.boundary(), &mut self.pressure.guesses);
            let mut own = vec![0.0; boundary.own.len()];
            boundary
                .places
                .iter()
                .zip(&values[boundary.own.clone()])
                .for_each(|(place, value)| own[*place] = *value);
            guesses.forget_products();
            return self.kernels.load_vector(guesses.vector(nth), &own);
        }
        if let StateArray::Field(field) = array
            && is_compensated(field, K::PRECISION)
        {
            let errors: Vec<f64> =
                values.iter().map(|value| value - f64::from(*value as f32)).collect();
            self.kernels.enter(|k| k.load(StateArray::RoundingError(field), &errors))?;
        }
        self.kernels.enter(|k| k.load(array, values))
    }

    fn load_in_parts(&mut self, array: StateArray, give: &Give) -> Result<()> {
        self.load(array, &give(0..array.length(&self.model))?)
    }

    fn load_particles(&mut self, set: usize, variables: &[Vec<f64>]) -> Result<()> {
        if let Some(slots) = self.slots.get_mut(set) {
            return slots.load(&mut self.kernels, &self.model, variables);
        }
        (0..).zip(variables).try_for_each(|(variable, values)| {
            self.load(StateArray::Particles { set, variable }, values)
        })
    }

    fn read(&mut self, array: StateArray) -> Result<Vec<f64>> {
        if let StateArray::TimeMean(variable) = array
            && let Some(sums) = self.sampler.sums(variable)
        {
            return Ok(sums.clone());
        }
        let StateArray::Guess(nth) = array else { return self.kernels.enter(|k| k.read(array)) };
        let (boundary, mut values) = (self.model.boundary(), vec![0.0; array.length(&self.model)]);
        let own = self.kernels.read_vector(self.pressure.guesses.vector(nth))?;
        values[boundary.own.clone()]
            .iter_mut()
            .zip(&boundary.places)
            .for_each(|(value, place)| *value = own[*place]);
        Ok(values)
    }

    fn read_into(&mut self, array: StateArray, to: &mut [f64]) -> Result<()> {
        match array.is_like_a_field() {
            true => self.kernels.enter(|k| k.read_into(array, to)),
            false => self.read(array).map(|values| to.copy_from_slice(&values)),
        }
    }

    fn read_in_pieces(&mut self, source: Readable, piece: usize, take: &mut Take) -> Result<()> {
        let Some(slots) = source.particles(&self.model).and_then(|set| self.slots.get(set)) else {
            return source.own_values(&self.model.clone(), self)?.chunks(piece).try_for_each(take);
        };
        let numbered = match source {
            Readable::StateArray(array) => slots.numbered(&self.kernels.read(array)?),
            Readable::OutputVariable(variable) => {
                self.at_particles.remove(&variable).unwrap_or_default()
            }
        };
        particles::collect(self.kernels.ranks(), &numbered)?.chunks(piece).try_for_each(take)
    }

    fn project(&mut self) -> Result<()> {
        self.exchange_state()?;
        self.kernels.enter(|k| self.pressure.project(k, &self.model, None))
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.begin_state(time);
        self.exchange_state()?;
        let step = Step { start: time, dt: 0.0, end: time };
        self.kernels.set_clock(step)?;
        self.kernels.enter(|k| {
            auxiliary::complete_given(k, &self.model)?;
            rk3::complete(k, &self.model, step, Stage::Third)
        })
    }

    fn advance(&mut self, step: Step) -> Result<()> {
        self.begin_step(step);
        self.kernels.enter(|k| rk3::step(k, &self.model, &mut self.pressure, &mut self.slots, step))
    }

    fn keep_state(&mut self) -> Result<()> {
        self.slots.iter_mut().try_for_each(|set| set.keep(&mut self.kernels, &self.model))?;
        self.kernels.enter(|k| k.keep(&StateArray::all_stepped(&self.model, K::PRECISION)))
    }

    fn restore_state(&mut self, time: f64) -> Result<()> {
        self.kernels.enter(|k| k.restore(&StateArray::all_stepped(&self.model, K::PRECISION)))?;
        self.slots.iter_mut().try_for_each(|set| set.restore(&mut self.kernels, &self.model))?;
        // The guesses come from a step that went wrong, and may not be finite.
        let guesses = if self.model.grid.solid.is_some() { 2 * REMEMBERED } else { 0 };
        for guess in (0..guesses).map(StateArray::Guess) {
            self.load(guess, &vec![0.0; guess.length(&self.model)])?;
        }
        self.prepare(time)
    }

    fn advance_timed(&mut self, step: Step) -> Result<Vec<(String, f64)>> {
        self.begin_step(step);
        self.kernels.enter(|k| {
            k.time_launches(|k| {
                rk3::step(k, &self.model, &mut self.pressure, &mut self.slots, step)
            })
        })
    }

    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        self.kernels.device_bytes_in_use()
    }

    fn start_reductions(&mut self) -> Result<()> {
        self.kernels.enter(K::start_reductions)
    }

    fn finish_reductions(&mut self) -> Result<Reductions> {
        let (model, own) = (&self.model, self.kernels.finish_reductions()?);
        let is_carried = model.has_advection || !model.particles.is_empty();
        Ok(Reductions {
            advection_rate: if is_carried { own.advection_rate } else { 0.0 },
            kinetic_energy: own.kinetic_energy / model.grid.fluid_share(),
            convergence: self.pressure.convergence,
            ..own
        })
    }

    fn start_sample(&mut self, variable: usize, sampling: Sampling) -> Result<()> {
        let Self { kernels, model, for_output, pressure, sampler, slots, at_particles } = self;
        kernels.enter(|k| {
            for_output.update(k, model, pressure, variable)?;
            sampler.start(k, model, variable, sampling)?;
            // The next step moves particles to other slots, so their sample cannot wait.
            if let Some(slots) =
                model.samples[variable].particles.and_then(|(set, _)| slots.get(set))
            {
                let mut values = vec![0.0; slots.count()];
                sampler.finish(k, variable, ValuesMut::F64(&mut values))?;
                at_particles.insert(variable, slots.numbered(&values));
            }
            Ok(())
        })
    }

    fn finish_sample(&mut self, variable: usize, to: ValuesMut) -> Result<()> {
        self.kernels.enter(|k| self.sampler.finish(k, variable, to))
    }
}
