//! The buffers and launches of sets of particles.

use super::assembly::plain;
use super::formulas::StateView;
use super::launch::{Argument, Buffer, Element, HostBuffer, Kernel, Queue, Region, Stream};
use super::particle_kernels::{MAXIMA, ParticleKernels};
use super::sorting::{self, Sorter};
use super::transfers::{Staging, buffer_of, clear, read_in_pieces, zeros};
use crate::discretisation::DiscreteModel;
use crate::dynamics::particles::{first_slots, record_length, usual_slots, vacant_height};
use crate::dynamics::{ParticleReductions, Stage};
use crate::error::Result;
use crate::grid::Z;
use crate::model::ParticleSet;

const BITS_A_NUMBER: usize = 32;

/// Every set of particles.
pub(super) struct Particles {
    pub sets: Vec<Set>,
    /// The particle that owns each cell. The sets take turns with it.
    owners: Buffer,
    /// A bit for each cell of the whole grid, as `Walls` in kernels/reflection.cuh reads them.
    fluid_bits: Buffer,
}

pub(super) struct Set {
    kernels: ParticleKernels,
    /// The particles of the whole set.
    count: usize,
    pub slots: usize,
    record_length: usize,
    /// The particles' values, one variable after another, and then their numbers.
    pub values: Buffer,
    /// The rates of the stage before. Between steps it is free for sorting.
    last_rates: Buffer,
    sorter: Option<Sorter>,
    /// The particles that leave the slab, and then those that come into it.
    travellers: Buffer,
    books: Buffer,
    block_maxima: Buffer,
    max_rates: HostBuffer,
}

pub(super) fn values_length(set: &ParticleSet, slots: usize) -> usize {
    (set.variables.len() + 1) * slots
}

/// The length of a set's sums, as `Ledger` in kernels/deposit.cuh lays them out.
fn books_length(set: &ParticleSet, slots: usize) -> usize {
    match set.deposits.len() {
        0 => 0,
        deposits => (3 * deposits + 1) * slots + Stage::OF_A_STEP.len() * deposits,
    }
}

fn travellers_length(model: &DiscreteModel, set: &ParticleSet, slots: usize) -> usize {
    if model.slab.is_whole() { 0 } else { 1 + record_length(set) * slots }
}

fn owners_length(model: &DiscreteModel) -> usize {
    model.own_size().iter().product::<usize>()
        * usize::from(model.particles.iter().any(|set| !set.deposits.is_empty()))
}

fn fluid_bits_length(model: &DiscreteModel) -> usize {
    let is_needed = model.grid.solid.is_some() && !model.particles.is_empty();
    model.grid.cells().div_ceil(BITS_A_NUMBER) * usize::from(is_needed)
}

fn fluid_bits(queue: &mut Queue, model: &DiscreteModel) -> Result<Buffer> {
    let solid = model.grid.solid.as_ref().filter(|_| fluid_bits_length(model) > 0);
    let bytes = solid.map(|solid| solid.bits()).unwrap_or_default();
    let number =
        |bytes: &[u8]| bytes.iter().rfold(0.0, |high, byte| 256.0 * high + f64::from(*byte));
    let numbers: Vec<f64> = bytes.chunks(BITS_A_NUMBER / 8).map(number).collect();
    buffer_of::<f64>(queue, "fluid cells", &numbers)
}

pub(super) fn bytes_needed(model: &DiscreteModel) -> usize {
    let each = model.particles.iter().map(|set| {
        let slots = usual_slots(model, set);
        (2 * values_length(set, slots)
            + books_length(set, slots)
            + travellers_length(model, set, slots))
            * size_of::<f64>()
            + sorting::table_length(model, set) * size_of::<f32>()
    });
    each.sum::<usize>()
        + owners_length(model) * size_of::<f32>()
        + fluid_bits_length(model) * size_of::<f64>()
}

impl Particles {
    pub fn new(
        queue: &mut Queue,
        model: &DiscreteModel,
        kernels: Vec<ParticleKernels>,
    ) -> Result<Self> {
        let set = |(set, mut kernels): (&ParticleSet, ParticleKernels)| {
            let slots = first_slots(model, set);
            let (length, maxima) = (values_length(set, slots), MAXIMA * plain(slots).0);
            let mut values = queue.allocate("particles", Element::F64, length)?;
            if model.slab.is_whole() {
                let numbers: Vec<f64> = (0..set.count).map(|number| number as f64).collect();
                queue.upload(&numbers, &mut values, Region::of(length - set.count..length))?;
            } else {
                queue.upload(
                    &vacant_slots(model, set, slots),
                    &mut values,
                    Region::flat(length),
                )?;
            }
            let sorter = kernels
                .sorting
                .take()
                .map(|kernels| Sorter::new(queue, model, set, kernels, length));
            Ok(Set {
                kernels,
                sorter: sorter.transpose()?,
                count: set.count,
                slots,
                record_length: record_length(set),
                values,
                last_rates: queue.allocate("rates of particles", Element::F64, length)?,
                travellers: zeros::<f64>(
                    queue,
                    "travellers",
                    travellers_length(model, set, slots),
                )?,
                books: zeros::<f64>(queue, "deposits", books_length(set, slots))?,
                block_maxima: queue.allocate("reductions of particles", Element::F64, maxima)?,
                max_rates: queue.allocate_host(Element::F64, MAXIMA)?,
            })
        };
        Ok(Self {
            sets: model.particles.iter().zip(kernels).map(set).collect::<Result<_>>()?,
            owners: zeros::<f32>(queue, "owners of cells", owners_length(model))?,
            fluid_bits: fluid_bits(queue, model)?,
        })
    }

    /// Takes one stage, and adds the deposits to the tracers' `rates`.
    pub fn advance(
        &mut self,
        queue: &mut Queue,
        view: StateView,
        clock: &Buffer,
        stage: Stage,
        rates: &mut Buffer,
    ) -> Result<()> {
        use Argument::{Integer, Read, Write};
        let (stream, is_first, owners) = (Stream::Compute, stage == Stage::First, &mut self.owners);
        let stage = stage as i32;
        for Set { kernels, slots, values, last_rates, sorter, travellers, books, .. } in
            &mut self.sets
        {
            if let Some(sorter) = sorter.as_mut().filter(|_| is_first) {
                sorter.sort(queue, view.z_faces, values, last_rates)?;
            }
            let own = [
                Read(&self.fluid_bits),
                Read(clock),
                Integer(stage),
                Write(values),
                Write(last_rates),
                Write(travellers),
                Write(books),
                Write(owners),
            ];
            queue.launch(stream, &over(*slots, &kernels.advance), &view.probing(own))?;
            if let Some([add_up, deposit]) = &kernels.deposit {
                let arguments = [Integer(stage), Write(books), Write(owners), Write(rates)];
                queue.launch(stream, &over(*slots, add_up), &arguments)?;
                let arguments =
                    [Integer(stage), Write(books), Write(owners), Read(view.z_faces), Write(rates)];
                queue.launch(stream, &over(*slots, deposit), &arguments)?;
            }
        }
        Ok(())
    }

    pub fn start_reductions(&mut self, queue: &mut Queue, view: StateView) -> Result<()> {
        use Argument::{Integer, Read, Write};
        for Set { kernels, slots, values, block_maxima, max_rates, .. } in &mut self.sets {
            let ([sweep, finish], stream) = (&kernels.reductions, Stream::Reduce);
            let count_crowds = |queue: &mut Queue, clears: bool, owners: &mut Buffer| {
                let arguments =
                    [Read(view.z_faces), Read(values), Integer(clears.into()), Write(owners)];
                kernels
                    .count_crowds
                    .iter()
                    .try_for_each(|kernel| queue.launch(stream, &over(*slots, kernel), &arguments))
            };
            count_crowds(queue, false, &mut self.owners)?;
            let own = [Read(values), Write(&mut self.owners), Write(block_maxima)];
            queue.launch(stream, &over(*slots, sweep), &view.probing(own))?;
            count_crowds(queue, true, &mut self.owners)?;
            queue.launch(stream, finish, &[Read(block_maxima), Write(&mut max_rates.0)])?;
        }
        Ok(())
    }

    pub fn finish_reductions(&self, queue: &mut Queue) -> Result<Vec<ParticleReductions>> {
        let finish = |set: &Set| {
            let max_rates = queue.read::<f64>(&set.max_rates)?;
            let non_finite = (max_rates[1] > 0.0).then(|| set.count - max_rates[1] as usize);
            Ok(ParticleReductions { stiffness: max_rates[0], non_finite })
        };
        self.sets.iter().map(finish).collect()
    }
}

fn vacant_slots(model: &DiscreteModel, set: &ParticleSet, slots: usize) -> Vec<f64> {
    let mut values = vec![0.0; values_length(set, slots)];
    values[Z * slots..][..slots].fill(vacant_height(model));
    values
}

/// A kernel with a thread for each of the `slots`, whose number changes as particles move among ranks.
pub(super) fn over(slots: usize, kernel: &Kernel) -> Kernel {
    kernel.with_blocks(plain(slots).0)
}

impl Set {
    /// Keeps the first `kept` slots, and adds vacant ones. It comes after the stage's deposits.
    pub fn resize(
        &mut self,
        (queue, staging): (&mut Queue, &mut Staging),
        (model, set): (&DiscreteModel, usize),
        kept: usize,
        slots: usize,
    ) -> Result<()> {
        let (set, before) = (&model.particles[set], std::mem::replace(&mut self.slots, slots));
        for buffer in [&mut self.values, &mut self.last_rates] {
            let mut values = vacant_slots(model, set, slots);
            for (row, values) in values.chunks_mut(slots).enumerate() {
                let elements = row * before..row * before + kept;
                values[..kept].copy_from_slice(&read_in_pieces(queue, staging, buffer, elements)?);
            }
            queue.reallocate(buffer, values.len())?;
            queue.upload(&values, buffer, Region::flat(values.len()))?;
        }
        queue.reallocate(&mut self.travellers, travellers_length(model, set, slots))?;
        queue.reallocate(&mut self.block_maxima, MAXIMA * plain(slots).0)?;
        queue.reallocate(&mut self.books, books_length(set, slots))?;
        clear::<f64>(queue, &mut self.books, books_length(set, slots))
    }

    /// The values, with each particle in the place that its number gives.
    pub fn in_own_order(&mut self, queue: &mut Queue) -> Result<&mut Buffer> {
        if let Some(sorter) = &mut self.sorter {
            sorter.unsort(queue, &mut self.values, &mut self.last_rates)?;
        }
        Ok(&mut self.values)
    }

    /// A record for each particle that has just left the slab.
    pub fn leaving(&self, queue: &mut Queue, staging: &mut Staging) -> Result<Vec<f64>> {
        let count = read_in_pieces(queue, staging, &self.travellers, 0..1)?[0] as usize;
        read_in_pieces(queue, staging, &self.travellers, 1..1 + self.record_length * count)
    }

    pub fn admit(&mut self, queue: &mut Queue, records: &[f64]) -> Result<()> {
        use Argument::{Integer, Read, Write};
        // The count of those that leave is back at 0 for the next stage.
        let travellers = [&[0.0], records].concat();
        queue.upload(&travellers, &mut self.travellers, Region::flat(travellers.len()))?;
        let count = Integer((records.len() / self.record_length) as i32);
        let arguments =
            [Read(&self.travellers), count, Write(&mut self.values), Write(&mut self.last_rates)];
        queue.launch(Stream::Compute, &over(self.slots, &self.kernels.arrive), &arguments)
    }
}
