//! Hands particles from rank to rank.
//!
//! Among several ranks, a backend has slots for its own particles and a few more. A vacant slot holds a
//! particle outside the slab, which kernels pass over. A particle travels as a record of its slot, its
//! number, its variables and their last rates.

use super::kernels::Kernels;
use super::state::StateArray;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::Z;
use crate::model::ParticleSet;
use crate::ranks::Ranks;

const SLOT: usize = 0;
const NUMBER: usize = 1;
const VARIABLES: usize = 2;
/// Rank 0 deals out so many particles at a time.
const DEALT_AT_ONCE: usize = 1 << 18;

pub(crate) fn record_length(set: &ParticleSet) -> usize {
    VARIABLES + 2 * set.variables.len()
}

/// The slots that a slab gets, when it has too few for so many particles.
fn with_spare(particles: usize, set: &ParticleSet) -> usize {
    (particles + particles / 4).clamp(1, set.count.max(1))
}

/// The slots of a slab, if the set is spread evenly among the ranks.
pub(crate) fn usual_slots(model: &DiscreteModel, set: &ParticleSet) -> usize {
    with_spare(set.count.div_ceil(model.slab.ranks), set)
}

/// The slots that a backend starts with. A lone rank keeps them.
pub(crate) fn first_slots(model: &DiscreteModel, set: &ParticleSet) -> usize {
    if model.slab.is_whole() { set.count } else { 1 }
}

/// A height that lies in another rank's slab.
pub(crate) fn vacant_height(model: &DiscreteModel) -> f64 {
    model.grid.bounds[Z][usize::from(model.slab.rank == 0)]
}

/// Which particles of one set are in this rank's slots.
pub(super) struct Slots {
    set: usize,
    numbers: Vec<Option<u32>>,
    vacant: Vec<usize>,
    /// The records from which a step may have to be taken again.
    kept: Vec<f64>,
}

impl Slots {
    /// One for each set, or none on a lone rank.
    pub fn all(model: &DiscreteModel) -> Vec<Self> {
        let new = |set| Self { set, numbers: vec![None], vacant: vec![0], kept: Vec::new() };
        (0..model.particles.len()).filter(|_| !model.slab.is_whole()).map(new).collect()
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    /// Takes this rank's part of the starting `variables`, which rank 0 alone has.
    pub fn load(
        &mut self,
        k: &mut impl Kernels,
        model: &DiscreteModel,
        variables: &[Vec<f64>],
    ) -> Result<()> {
        let (set, mut own) = (&model.particles[self.set], Vec::new());
        for first in (0..set.count).step_by(DEALT_AT_ONCE) {
            let numbers =
                (first..set.count.min(first + DEALT_AT_ONCE)).filter(|_| !variables.is_empty());
            let records: Vec<f64> =
                numbers.flat_map(|number| record(variables, number, number)).collect();
            own.extend(route(k.ranks(), model, set, &records)?);
        }
        self.replace(k, model, own)
    }

    /// Sends each particle that has left the slab to the rank whose slab it is now in.
    pub fn migrate(&mut self, k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
        let (set, leaving) = (&model.particles[self.set], k.leaving_particles(self.set)?);
        for slot in leaving.chunks(record_length(set)).map(|record| record[SLOT] as usize) {
            self.numbers[slot] = None;
            self.vacant.push(slot);
        }
        let arriving = route(k.ranks(), model, set, &leaving)?;
        if leaving.is_empty() && arriving.is_empty() {
            Ok(())
        } else {
            self.admit(k, set, arriving)
        }
    }

    pub fn keep(&mut self, k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
        let read = |variable| k.read(StateArray::Particles { set: self.set, variable });
        let variables: Vec<_> =
            (0..model.particles[self.set].variables.len()).map(read).collect::<Result<_>>()?;
        self.kept =
            self.taken().flat_map(|(slot, number)| record(&variables, slot, number)).collect();
        Ok(())
    }

    pub fn restore(&mut self, k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
        self.replace(k, model, self.kept.clone())
    }

    /// The number and the value of each particle, from a value for each slot.
    pub fn numbered(&self, values: &[f64]) -> Vec<f64> {
        self.taken().flat_map(|(slot, number)| [number as f64, values[slot]]).collect()
    }

    fn taken(&self) -> impl Iterator<Item = (usize, usize)> {
        self.numbers
            .iter()
            .enumerate()
            .filter_map(|(slot, number)| Some((slot, (*number)? as usize)))
    }

    fn replace(
        &mut self,
        k: &mut impl Kernels,
        model: &DiscreteModel,
        records: Vec<f64>,
    ) -> Result<()> {
        (self.numbers, self.vacant) = (Vec::new(), Vec::new());
        self.admit(k, &model.particles[self.set], records)
    }

    fn admit(
        &mut self,
        k: &mut impl Kernels,
        set: &ParticleSet,
        mut records: Vec<f64>,
    ) -> Result<()> {
        let (arriving, before) = (records.len() / record_length(set), self.count());
        if arriving > self.vacant.len() || before == 0 {
            let slots = with_spare(before - self.vacant.len() + arriving, set);
            k.resize_particles(self.set, before, slots)?;
            self.numbers.resize(slots, None);
            self.vacant.extend((before..slots).rev());
        }
        let slots = self.vacant.split_off(self.vacant.len() - arriving);
        for (record, slot) in records.chunks_mut(record_length(set)).zip(slots.into_iter().rev()) {
            (record[SLOT], self.numbers[slot]) = (slot as f64, Some(record[NUMBER] as u32));
        }
        k.admit_particles(self.set, &records)
    }
}

/// The record of the particle at `index` of the `variables`, between steps.
fn record(variables: &[Vec<f64>], index: usize, number: usize) -> impl Iterator<Item = f64> {
    let values = variables.iter().map(move |values| values[index]);
    [0.0, number as f64].into_iter().chain(values).chain(variables.iter().map(|_| 0.0))
}

fn route(
    ranks: &Ranks,
    model: &DiscreteModel,
    set: &ParticleSet,
    records: &[f64],
) -> Result<Vec<f64>> {
    let z_faces = model.grid.z_faces();
    ranks.route(records, record_length(set), |record| {
        model.slab.owner_of_height(&z_faces, record[VARIABLES + Z])
    })
}

/// Gives rank 0 the values of a whole set in order, from every rank's `numbered` ones.
pub(super) fn collect(ranks: &Ranks, numbered: &[f64]) -> Result<Vec<f64>> {
    let all = ranks.concatenate(numbered, false)?;
    let mut values = vec![0.0; all.len() / 2];
    all.chunks(2).for_each(|pair| values[pair[0] as usize] = pair[1]);
    Ok(values)
}
