//! The reference backend, in safe Rust.
//!
//! Every value is computed by one thread in a fixed order, and sums are added level by level, so
//! the bits do not depend on the number of threads.
//!
//! Each hot loop runs along a row, over slices of one known length, in a function that takes its
//! output as a `&mut` argument: that is what lets it vectorise. `multiversion` compiles the
//! function a second time for AVX2 with FMA and picks one at run time, so what the loop calls
//! must be inlined.
#![allow(clippy::needless_range_loop, reason = "the index is shared with the stencils")]

/// The multiply-add of the target that the enclosing `multiversion` function is compiled for.
macro_rules! target_fma {
    () => {
        crate::real::Fma(multiversion::target::target_cfg_f!(any(
            target_feature = "fma",
            target_arch = "aarch64"
        )))
    };
}

mod array;
mod borders;
mod carrier;
mod cosine;
mod extracts;
mod flow;
mod flux;
mod forces;
mod formulas;
mod fourier;
mod halo;
mod hooks;
mod links;
mod particles;
mod positive;
mod pressure;
mod probes;
mod slices;
mod survey;
mod tendency;
mod tridiagonal;

use std::sync::Arc;

use array::Array;
use flow::{Flow, Strip};
use halo::Halo;
use particles::Particles;
use pressure::Projection;
use tendency::Stage;

use crate::error::{Error, Result};
use crate::formula::{Evaluator, Routine};
use crate::model::{Backgrounds, Layout, Location, Model, Pass, Tally, U, W, Z};
use crate::ranks::Ranks;
use crate::real::{Precision, Real, ValuesMut};
use crate::solver::{Kept, PRESSURE_STAGE, Sampling, Solver, Step, Survey};

const ROW_ALIGNMENT: usize = 4;

/// The bytes that a solver for `model` holds.
pub(crate) fn memory_needed(model: &Model, precision: Precision) -> u64 {
    let arrays = 3 * model.fields.len() + model.terms.stored_arrays;
    let fields = arrays * Layout::new(model, ROW_ALIGNMENT).length;
    let values =
        fields + pressure::values_needed(&model.grid, model.slab) + Backgrounds::plan(model).length;
    (values * precision.bytes()
        + particles::bytes_needed(model)
        + (model.terms.profiles.length + model.summed_values()) * size_of::<f64>()) as u64
}

pub(crate) struct CpuSolver<T: Real> {
    threads: Arc<rayon::ThreadPool>,
    flow: Flow<T>,
    next: Vec<Array<T>>,
    tendencies: Vec<Array<T>>,
    projection: Projection<T>,
    particles: Vec<Particles>,
    /// For each positive group.
    moved: Vec<f64>,
    survey: Option<Survey>,
    /// Whether each pass that serves output has run on this state.
    is_prepared: Vec<bool>,
    /// For each extract.
    sums: Vec<Vec<f64>>,
    results: Vec<Option<Vec<T>>>,
}

impl<T: Real> CpuSolver<T> {
    pub fn new(model: Arc<Model>, ranks: Ranks, threads: Arc<rayon::ThreadPool>) -> Result<Self> {
        let layout = Layout::new(&model, ROW_ALIGNMENT);
        let fields = model.fields.len();
        let [state, next, tendencies] = [0, 1, 2].map(|set| {
            (0..fields)
                .map(|field| Array::new(layout.length, set * fields + field))
                .collect::<Result<_>>()
        });
        Ok(Self {
            flow: threads.install(|| Flow::new(model.clone(), ranks, layout, state?))?,
            next: next?,
            tendencies: tendencies?,
            projection: Projection::new(&model.grid, model.slab)?,
            particles: (0..model.particles.len()).map(|set| Particles::new(&model, set)).collect(),
            moved: vec![0.0; model.positive.len()],
            survey: None,
            is_prepared: vec![false; model.terms.passes.len()],
            sums: (model.extracts.iter())
                .map(|extract| {
                    vec![0.0; extract.own_length(&model) * usize::from(extract.is_time_mean)]
                })
                .collect(),
            results: vec![None; model.extracts.len()],
            threads,
        })
    }

    /// Starts the rates that fields receive with those of the hooks.
    fn run_hooks(&mut self) -> Result<()> {
        let receiving =
            self.next.iter_mut().enumerate().filter(|(field, _)| self.flow.model.receives(*field));
        receiving.for_each(|(_, rates)| rates.fill(T::zero()));
        hooks::run(&self.flow, &mut self.next)
    }

    fn exchange_state(&mut self) -> Result<()> {
        let Flow { ranks, layout, state, .. } = &mut self.flow;
        borders::exchange(ranks, layout, layout.slab.halo, state)
    }

    fn remove_divergence(&mut self) -> Result<()> {
        self.exchange_state()?;
        (0..self.flow.model.projections(T::PRECISION))
            .try_for_each(|_| self.projection.project(&mut self.flow, &mut self.next[U]))
    }

    fn settle(&mut self, time: f64) -> Result<()> {
        self.is_prepared.fill(false);
        positive::clip(&mut self.flow, &mut self.moved);
        self.flow.prepare(time)
    }

    fn take_step(&mut self, step: Step) -> Result<()> {
        for (number, (stage, end)) in
            Stage::all(step.dt).into_iter().zip(step.stage_ends()).enumerate()
        {
            self.run_hooks()?;
            for set in &mut self.particles {
                set.advance(&self.flow, number, step.dt, &mut self.next)?;
            }
            self.flow.add_to_tallies(Tally::weight(number) * step.dt);
            tendency::advance(&self.flow, stage, &mut self.next, &mut self.tendencies);
            std::mem::swap(&mut self.flow.state, &mut self.next);
            self.remove_divergence()?;
            self.settle(end)?;
        }
        Ok(())
    }

    /// Takes one huge first stage into the spare arrays, and solves for what it would project out.
    fn store_pressure(&mut self, array: usize, missing_force: &Routine) -> Result<()> {
        self.run_hooks()?;
        let Self { flow, next, tendencies, projection, .. } = self;
        let (stage, layout) = (T::of(PRESSURE_STAGE), flow.layout);
        tendency::advance(flow, Stage::First { gamma: stage }, next, tendencies);
        for k in layout.slab.share(&missing_force.ranges[Z]) {
            let (mut force, strip) = ([T::zero()], Strip { i: 0, j: 0, k, rows: 1, length: 1 });
            flow.add_formula(missing_force, strip, &mut Evaluator::default(), &mut [&mut force]);
            next[W][layout.levels(k..k + 1)].iter_mut().for_each(|w| *w += stage * force[0]);
        }
        borders::exchange(&flow.ranks, &layout, 1, &mut next[W..=W])?;
        let mut later = flow.stored.split_off(array);
        std::mem::swap(&mut flow.state, next);
        let solved = projection.store_potential(flow, stage.recip(), &mut later[0]);
        std::mem::swap(&mut flow.state, next);
        flow.stored.append(&mut later);
        solved?;
        borders::exchange(
            &flow.ranks,
            &layout,
            flow.model.terms.vertical_reach,
            &mut flow.stored[array..=array],
        )
    }

    fn extract(&mut self, number: usize, sampling: Sampling) -> Result<()> {
        let model = self.flow.model.clone();
        for tally in model.terms.lid_tallies(number) {
            let Flow { ranks, profiles, .. } = &mut self.flow;
            ranks.broadcast(tally.owner(&model), &mut profiles[tally.start..][..tally.length])?;
        }
        for &pass in &model.terms.passes_for[number] {
            match &model.terms.passes[pass] {
                _ if std::mem::replace(&mut self.is_prepared[pass], true) => {}
                Pass::Pressure { array, routine } => self.store_pressure(*array, routine)?,
                pass => self.flow.run_pass(pass)?,
            }
        }
        let values = match model.extracts[number].particles {
            Some((set, _)) => self.particles[set].sample(&self.flow, &model.terms.extracts[number]),
            None => self.flow.extract(number),
        };
        if let Some(result) = extracts::sample(values, sampling, &mut self.sums[number]) {
            self.results[number] = Some(result);
        }
        Ok(())
    }
}

impl<T: Real> Solver for CpuSolver<T> {
    fn load(&mut self, kept: Kept, values: &[f64]) -> Result<()> {
        let Flow { model, layout, state, stored, profiles, .. } = &mut self.flow;
        match kept {
            Kept::Field(field) => {
                slices::copy_in(layout, &mut state[field], model.shape(field), values);
                let halo = Halo::new(&model.grid, layout, Location::of(field));
                self.threads.install(|| halo.fill(&mut state[field]));
            }
            Kept::TimeMean(extract) => self.sums[extract].copy_from_slice(values),
            Kept::Tally(tally) => {
                profiles[model.terms.tallies[tally].0.own_values(model)].copy_from_slice(values)
            }
            Kept::Clipped(array) => {
                slices::copy_in(layout, &mut stored[array], layout.size, values)
            }
            Kept::Moved(group) => self.moved[group] = values[0],
            Kept::Particles { set, variable } => {
                self.particles[set]
                    .variable(variable)
                    .zip(values)
                    .for_each(|(to, from)| *to = *from);
            }
        }
        Ok(())
    }

    fn read(&mut self, kept: Kept) -> Result<Vec<f64>> {
        let Flow { model, layout, state, stored, profiles, .. } = &self.flow;
        let copy = |array: &Array<T>, shape| {
            self.threads.install(|| slices::copy_out(layout, array, model.own_shape(shape)))
        };
        Ok(match kept {
            Kept::Field(field) => copy(&state[field], model.shape(field)),
            Kept::TimeMean(extract) => self.sums[extract].clone(),
            Kept::Tally(tally) => profiles[model.terms.tallies[tally].0.own_values(model)].to_vec(),
            Kept::Clipped(array) => copy(&stored[array], layout.size),
            Kept::Moved(group) => vec![self.moved[group]],
            Kept::Particles { set, variable } => {
                self.particles[set].variable(variable).map(|value| *value).collect()
            }
        })
    }

    fn project(&mut self) -> Result<()> {
        self.threads.clone().install(|| self.remove_divergence())
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.exchange_state()?;
        let Flow { model, ranks, layout, stored, .. } = &mut self.flow;
        for total in &model.terms.clip_totals {
            borders::exchange(
                ranks,
                layout,
                layout.slab.halo,
                &mut stored[total.array..=total.array],
            )?;
        }
        self.threads.clone().install(|| self.settle(time))
    }

    fn advance(&mut self, step: Step) -> Result<()> {
        self.threads.clone().install(|| self.take_step(step))
    }

    fn start_survey(&mut self) -> Result<()> {
        let survey = || Survey {
            readings: self.flow.readings(),
            particles: self.particles.iter().map(|set| set.survey(&self.flow)).collect(),
            ..survey::survey(&self.flow)
        };
        self.survey = Some(self.threads.install(survey));
        Ok(())
    }

    fn finish_survey(&mut self) -> Result<Survey> {
        self.survey.take().ok_or_else(|| Error::other("no survey was started"))
    }

    fn start_extract(&mut self, extract: usize, sampling: Sampling) -> Result<()> {
        self.threads.clone().install(|| self.extract(extract, sampling))
    }

    fn finish_extract(&mut self, extract: usize, to: ValuesMut) -> Result<()> {
        let result =
            self.results[extract].take().ok_or_else(|| Error::other("no extract was started"))?;
        self.threads.install(|| to.copy_from(&result));
        Ok(())
    }
}
