//! Steps particles, and deposits what they give off. `kernels/particles.cu` is the CUDA twin.

use super::array::Array;
use super::flow::Flow;
use super::probe::Probes;
use super::reflection::Walls;
use crate::discretisation::DiscreteModel;
use crate::dynamics::particles::{first_slots, usual_slots, vacant_height};
use crate::dynamics::{ParticleReductions, Stage, Step};
use crate::formula::{Distribution, Evaluator, Routine};
use crate::grid::{Slab, X, Y, Z};
use crate::model::ParticleSet;
use crate::real::Real;

const PARTICLES_AT_ONCE: usize = 256;

/// One set of particles. Each list has one particle's variables after another's.
pub(super) struct Particles {
    set: usize,
    variables: usize,
    values: Vec<f64>,
    last_rates: Vec<f64>,
    /// Among several ranks, the number of the particle in each slot.
    numbers: Vec<u32>,
    /// Whether each particle was in the slab when it was last stepped.
    was_own: Vec<bool>,
    z_faces: Vec<f64>,
}

/// A particle's number, a tracer, a cell, and an amount a second.
type Deposit = (u32, u32, [usize; 3], f64);

pub(super) fn bytes_needed(model: &DiscreteModel) -> usize {
    let each = |set: &ParticleSet| {
        2 * set.variables.len() * size_of::<f64>() + set.deposits.len() * size_of::<Deposit>()
    };
    model.particles.iter().map(|set| usual_slots(model, set) * each(set)).sum()
}

impl Particles {
    pub fn new(model: &DiscreteModel, set: usize) -> Self {
        let (variables, z_faces) = (model.particles[set].variables.len(), model.grid.z_faces());
        let (values, last_rates, numbers, was_own) = Default::default();
        let mut particles = Self { set, variables, values, last_rates, numbers, was_own, z_faces };
        particles.resize(model, 0, first_slots(model, &model.particles[set]));
        particles
    }

    /// Keeps the first `kept` slots, and adds vacant ones.
    pub fn resize(&mut self, model: &DiscreteModel, kept: usize, slots: usize) {
        for list in [&mut self.values, &mut self.last_rates] {
            list.truncate(kept * self.variables);
            list.reserve_exact((slots - kept) * self.variables);
            list.resize(slots * self.variables, 0.0);
        }
        if !model.slab.is_whole() {
            self.numbers.resize(slots, 0);
            self.variable(Z).skip(kept).for_each(|z| *z = vacant_height(model));
        }
    }

    pub fn variable(&mut self, variable: usize) -> impl Iterator<Item = &mut f64> {
        self.values[variable..].iter_mut().step_by(self.variables)
    }

    /// x* = x + Δt (γ ẋ + ζ ẋ⁻) for each variable. Adds the deposits to the tracers' `rates`.
    pub fn advance<T: Real>(
        &mut self,
        flow: &Flow<T>,
        stage: Stage,
        step: Step,
        rates: &mut [Array<T>],
    ) {
        let (model, variables) = (&*flow.model, self.variables);
        let (gamma, zeta) = (stage.gamma(), stage.zeta());
        let (motion, tracers) =
            (&model.routines.particles[self.set].motion, &model.particles[self.set].deposits);
        let (how, grid, z_faces) = (&model.particles[self.set].motion, &model.grid, &self.z_faces);
        let walls = Walls { grid, z_faces, stops: how.stops(), settles: how.settles };
        let share = |values: &[f64]| how.release.map_or(1.0, |at| share_after(values[at], step));
        let number_at = |piece: usize, particle: usize| {
            number(&self.numbers, piece * PARTICLES_AT_ONCE + particle)
        };
        let values = self.values.chunks_mut(PARTICLES_AT_ONCE * variables).enumerate();
        let last_rates = self.last_rates.chunks_mut(PARTICLES_AT_ONCE * variables);
        let advance =
            |evaluator: &mut Evaluator,
             ((piece, values), last_rates): ((usize, &mut [f64]), &mut [f64])| {
                let probes = Probes::new(flow, &self.z_faces, values, variables);
                if !probes.is_own.contains(&true) {
                    return (Vec::new(), probes.is_own);
                }
                evaluator.run(motion, &probes.row(), &probes);
                let mut deposits: Vec<Deposit> =
                    Vec::with_capacity(tracers.len() * probes.places.len());
                for (number, (tracer, _)) in tracers.iter().enumerate() {
                    let amounts = evaluator.result(motion, variables + number);
                    let shares = values.chunks(variables).map(share);
                    for (particle, ((place, amount), share)) in
                        probes.places.iter().zip(amounts).zip(shares).enumerate()
                    {
                        let place = place.filter(|_| share > 0.0);
                        deposits.extend(place.map(|place| {
                            (
                                number_at(piece, particle),
                                *tracer as u32,
                                place.cell(),
                                share * amount,
                            )
                        }));
                    }
                }
                let was_own = probes.is_own;
                let all =
                    values.chunks_mut(variables).zip(last_rates.chunks_mut(variables)).enumerate();
                for (particle, (values, last)) in all.filter(|(particle, _)| was_own[*particle]) {
                    let result = |number: usize| evaluator.result(motion, number)[particle];
                    let (from, dt) = ([X, Y, Z].map(|axis| values[axis]), share(values) * step.dt);
                    let has_settled = walls.holds(from);
                    for (variable, (value, last)) in values.iter_mut().zip(&mut *last).enumerate() {
                        let rate = result(variable);
                        let earlier = if stage == Stage::First { 0.0 } else { zeta * *last };
                        if dt != 0.0 && !(has_settled && variable <= Z) {
                            *value += dt * (gamma * rate + earlier);
                        }
                        *last = rate;
                    }
                    for (last, is_mirrored) in last.iter_mut().zip(walls.confine(from, values)) {
                        *last = if is_mirrored { -*last } else { *last };
                    }
                    let Some(walk) = how.walk.as_ref().filter(|_| stage == Stage::Third) else {
                        continue;
                    };
                    let (from, steps) =
                        ([X, Y, Z].map(|axis| values[axis]), values[walk.counter] as u64);
                    values[walk.counter] += 1.0;
                    if dt == 0.0 || walls.holds(from) {
                        continue;
                    }
                    // `src/discretisation/random_walk.rs` gives the scheme.
                    let number = number_at(piece, particle);
                    for axis in [X, Y, Z] {
                        let [spread, drift] =
                            [0, 1].map(|term| result(variables + tracers.len() + 2 * axis + term));
                        if spread != 0.0 || drift != 0.0 {
                            let counter = [number, steps as u32, (steps >> 32) as u32];
                            let noise =
                                walk.random.draw(Distribution::Normal, counter, axis as u32);
                            values[axis] += spread * dt.sqrt() * noise
                                + 0.5 * drift * dt * (noise * noise + 1.0);
                        }
                    }
                    Walls { stops: [false; 3], ..walls }.confine(from, values);
                }
                (deposits, was_own)
            };
        let (mut deposits, was_own): (Vec<Vec<Deposit>>, Vec<Vec<bool>>) = flow
            .threads
            .map(values.zip(last_rates), &mut Evaluator::default(), advance)
            .into_iter()
            .unzip();
        // One thread adds them, in an order that does not depend on the slots.
        if !model.slab.is_whole() {
            deposits = vec![deposits.concat()];
            deposits[0].sort_by_key(|deposit| deposit.0);
        }
        let area = model.grid.spacing(X) * model.grid.spacing(Y);
        for (_, tracer, cell, amount) in deposits.into_iter().flatten() {
            rates[tracer as usize][flow.layout.offset(cell)] +=
                T::of(amount / (area * model.grid.thickness(cell[Z])));
        }
        self.was_own = was_own.concat();
    }

    /// A record for each particle that has just left the slab.
    pub fn leaving(&self, slab: Slab) -> Vec<f64> {
        let particles =
            self.values.chunks(self.variables).zip(self.last_rates.chunks(self.variables));
        let leaving = particles.enumerate().filter(|(slot, (values, _))| {
            self.was_own[*slot] && slab.owner_of_height(&self.z_faces, values[Z]) != slab.rank
        });
        leaving
            .flat_map(|(slot, (values, rates))| {
                [&[slot as f64, self.numbers[slot].into()], values, rates].concat()
            })
            .collect()
    }

    pub fn admit(&mut self, records: &[f64]) {
        let variables = self.variables;
        for record in records.chunks(2 + 2 * variables) {
            self.numbers[record[0] as usize] = record[1] as u32;
            let (start, (values, rates)) =
                (record[0] as usize * variables, record[2..].split_at(variables));
            self.values[start..][..variables].copy_from_slice(values);
            self.last_rates[start..][..variables].copy_from_slice(rates);
        }
    }

    /// A routine's result at each particle, or 0 in a vacant slot.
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
        let particles = self.values.chunks(self.variables).enumerate();
        let non_finite =
            particles.filter(|(_, values)| !values.iter().all(|value| value.is_finite()));
        ParticleReductions {
            stiffness: stiffness.into_iter().fold(0.0, f64::max),
            non_finite: non_finite.map(|(slot, _)| number(&self.numbers, slot) as usize).min(),
        }
    }
}

/// A lone rank has each particle in the slot of its number.
fn number(numbers: &[u32], slot: usize) -> u32 {
    numbers.get(slot).copied().unwrap_or(slot as u32)
}

/// The share of a step that comes after a particle's release.
fn share_after(release: f64, step: Step) -> f64 {
    if release <= step.start { 1.0 } else { ((step.end - release) / step.dt).max(0.0) }
}
