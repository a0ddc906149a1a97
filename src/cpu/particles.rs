//! Steps particles, and deposits what they give off. `kernels/particles.cu` is the CUDA twin.

use super::array::Array;
use super::flow::Flow;
use super::probe::Probes;
use super::reflection::reflect;
use crate::discretisation::DiscreteModel;
use crate::dynamics::{ParticleReductions, Stage};
use crate::formula::{Evaluator, Routine};
use crate::grid::{Grid, Slab, X, Y, Z};
use crate::model::ParticleSet;
use crate::real::Real;

const PARTICLES_AT_ONCE: usize = 256;

/// One set of particles. Each list has one particle's variables after another's.
pub(super) struct Particles {
    set: usize,
    variables: usize,
    values: Vec<f64>,
    last_rates: Vec<f64>,
    /// Whether each particle was in the slab when it was last stepped.
    was_own: Vec<bool>,
    z_faces: Vec<f64>,
}

/// An amount a second, for a tracer in a cell.
type Deposit = (usize, [usize; 3], f64);

pub(super) fn bytes_needed(model: &DiscreteModel) -> usize {
    let each = |set: &ParticleSet| {
        2 * set.variables.len() * size_of::<f64>() + set.deposits.len() * size_of::<Deposit>()
    };
    model.particles.iter().map(|set| set.count * each(set)).sum()
}

impl Particles {
    pub fn new(model: &DiscreteModel, set: usize) -> Self {
        let (count, variables) = (model.particles[set].count, model.particles[set].variables.len());
        let [values, last_rates] = [(); 2].map(|()| vec![0.0; count * variables]);
        let z_faces = model.grid.z_faces();
        Self { set, variables, values, last_rates, was_own: Vec::new(), z_faces }
    }

    pub fn variable(&mut self, variable: usize) -> impl Iterator<Item = &mut f64> {
        self.values[variable..].iter_mut().step_by(self.variables)
    }

    /// x* = x + Δt (γ ẋ + ζ ẋ⁻) for each variable. Adds the deposits to the tracers' `rates`.
    pub fn advance<T: Real>(
        &mut self,
        flow: &Flow<T>,
        stage: Stage,
        dt: f64,
        rates: &mut [Array<T>],
    ) {
        let (model, variables) = (&*flow.model, self.variables);
        let (gamma, zeta) = (stage.gamma(), stage.zeta());
        let (motion, tracers) =
            (&model.routines.particles[self.set].motion, &model.particles[self.set].deposits);
        let values = self.values.chunks_mut(PARTICLES_AT_ONCE * variables);
        let last_rates = self.last_rates.chunks_mut(PARTICLES_AT_ONCE * variables);
        let advance = |evaluator: &mut Evaluator,
                       (values, last_rates): (&mut [f64], &mut [f64])| {
            let probes = Probes::new(flow, &self.z_faces, values, variables);
            if !probes.is_own.contains(&true) {
                return (Vec::new(), probes.is_own);
            }
            evaluator.run(motion, &probes.row(), &probes);
            let mut deposits: Vec<Deposit> =
                Vec::with_capacity(tracers.len() * probes.places.len());
            for (number, (tracer, _)) in tracers.iter().enumerate() {
                let amounts = evaluator.result(motion, variables + number);
                for (place, amount) in probes.places.iter().zip(amounts) {
                    deposits.extend(place.map(|place| (*tracer, place.cell(), *amount)));
                }
            }
            let was_own = probes.is_own;
            let all =
                values.chunks_mut(variables).zip(last_rates.chunks_mut(variables)).enumerate();
            for (particle, (values, last)) in all.filter(|(particle, _)| was_own[*particle]) {
                let from = [X, Y, Z].map(|axis| values[axis]);
                for (variable, (value, last)) in values.iter_mut().zip(&mut *last).enumerate() {
                    let rate = evaluator.result(motion, variable)[particle];
                    *value += dt
                        * (gamma * rate + if stage == Stage::First { 0.0 } else { zeta * *last });
                    *last = rate;
                }
                let by_solid = model
                    .grid
                    .solid
                    .as_ref()
                    .map(|_| reflect(&model.grid, &self.z_faces, from, values));
                for (axis, by_solid) in by_solid.unwrap_or_default().into_iter().enumerate() {
                    if confine(&model.grid, axis, &mut values[axis]) != by_solid {
                        last[axis] = -last[axis];
                    }
                }
            }
            (deposits, was_own)
        };
        let (deposits, was_own): (Vec<Vec<Deposit>>, Vec<Vec<bool>>) = flow
            .threads
            .map(values.zip(last_rates), &mut Evaluator::default(), advance)
            .into_iter()
            .unzip();
        // One thread adds them, in a fixed order.
        let area = model.grid.spacing(X) * model.grid.spacing(Y);
        for (tracer, cell, amount) in deposits.into_iter().flatten() {
            rates[tracer][flow.layout.offset(cell)] +=
                T::of(amount / (area * model.grid.thickness(cell[Z])));
        }
        self.was_own = was_own.concat();
    }

    /// A record for each particle that has just left the slab.
    pub fn leaving(&self, slab: Slab) -> Vec<f64> {
        let particles =
            self.values.chunks(self.variables).zip(self.last_rates.chunks(self.variables));
        let leaving = particles.enumerate().filter(|(number, (values, _))| {
            self.was_own[*number] && slab.owner_of_height(&self.z_faces, values[Z]) != slab.rank
        });
        leaving
            .flat_map(|(number, (values, rates))| [&[number as f64], values, rates].concat())
            .collect()
    }

    pub fn admit(&mut self, records: &[f64]) {
        let variables = self.variables;
        for record in records.chunks(1 + 2 * variables) {
            let (start, (values, rates)) =
                (record[0] as usize * variables, record[1..].split_at(variables));
            self.values[start..][..variables].copy_from_slice(values);
            self.last_rates[start..][..variables].copy_from_slice(rates);
        }
    }

    /// A routine's result at each particle, or 0 for those of other slabs.
    pub fn sample<T: Real>(&self, flow: &Flow<T>, routine: &Routine) -> Vec<f64> {
        self.sample_among(flow, routine, &[])
    }

    fn sample_among<T: Real>(&self, flow: &Flow<T>, routine: &Routine, crowds: &[u32]) -> Vec<f64> {
        let mut samples = vec![0.0; self.values.len() / self.variables];
        let pieces = self.values.chunks(PARTICLES_AT_ONCE * self.variables);
        let tasks = pieces.zip(samples.chunks_mut(PARTICLES_AT_ONCE));
        flow.threads.map(tasks, &mut Evaluator::default(), |evaluator, (values, samples)| {
            let mut probes = Probes::new(flow, &self.z_faces, values, self.variables);
            probes.crowds = crowds;
            let results = evaluator.run(routine, &probes.row(), &probes).result(routine, 0);
            for ((sample, result), is_own) in samples.iter_mut().zip(results).zip(probes.is_own) {
                *sample = if is_own { *result } else { 0.0 };
            }
        });
        samples
    }

    /// How many particles each cell holds.
    fn crowds<T: Real>(&self, flow: &Flow<T>) -> Vec<u32> {
        let mut crowds = vec![0; flow.layout.length];
        for values in self.values.chunks(PARTICLES_AT_ONCE * self.variables) {
            let places = Probes::new(flow, &self.z_faces, values, self.variables).places;
            places.iter().flatten().for_each(|place| crowds[flow.layout.offset(place.cell())] += 1);
        }
        crowds
    }

    pub fn reductions<T: Real>(&self, flow: &Flow<T>) -> ParticleReductions {
        let routines = &flow.model.routines.particles[self.set];
        let crowds = if routines.counts_crowds() { self.crowds(flow) } else { Vec::new() };
        let stiffness = self.sample_among(flow, &routines.stiffness, &crowds);
        let non_finite = self.values.iter().position(|value| !value.is_finite());
        ParticleReductions {
            stiffness: stiffness.into_iter().fold(0.0, f64::max),
            non_finite: non_finite.map(|at| at / self.variables),
        }
    }
}

/// Brings a coordinate back into the box, from however far. Gives whether it is now a mirror image.
fn confine(grid: &Grid, axis: usize, position: &mut f64) -> bool {
    let ([low, high], length) = (grid.bounds[axis], grid.length(axis));
    if (low..=high).contains(position) {
        return false;
    }
    let period = if grid.bounded[axis] { 2.0 * length } else { length };
    let offset = (*position - low).rem_euclid(period);
    let is_mirrored = offset > length;
    *position = (low + if is_mirrored { period - offset } else { offset }).clamp(low, high);
    is_mirrored
}
