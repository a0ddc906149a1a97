//! Sorts a large set of particles by cell, so that its kernels find the fields in their caches.

use super::assembly::{Assembly, File, embed, plain};
use super::constants::Header;
use super::launch::Argument::{Read, Write};
use super::launch::Stream::Compute;
use super::launch::{Buffer, Element, Kernel, Parameter, Queue};
use super::transfers::zeros;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::model::ParticleSet;

const SORTING: [File; 2] = embed!["probe.cuh", "sorting.cu"];
/// Fewer particles take too little time for sorting to pay.
const LEAST_SORTED: usize = 1 << 16;
const BIN_CELLS: usize = 32;
/// A particle moves about a cell in a step, and its neighbours move with it.
const STEPS_BETWEEN_SORTS: usize = 10;

pub(super) struct SortKernels {
    count: Kernel,
    place: Kernel,
    sort: Kernel,
    unsort: Kernel,
}

pub(super) struct Sorter {
    kernels: SortKernels,
    bins: Buffer,
    /// The elements of the set's values.
    length: usize,
    /// The steps since the set was sorted, or `None` while it is in its own order.
    age: Option<usize>,
}

/// The bins of a set, or 0 if it is not sorted. Among ranks, the host keeps track of each slot.
fn bins(model: &DiscreteModel, set: &ParticleSet) -> usize {
    let is_sorted = set.count >= LEAST_SORTED && model.slab.is_whole();
    if is_sorted { model.grid.cells().div_ceil(BIN_CELLS) } else { 0 }
}

/// The length of `Bins` in kernels/sorting.cu.
pub(super) fn table_length(model: &DiscreteModel, set: &ParticleSet) -> usize {
    2 * bins(model, set) + 1
}

impl SortKernels {
    /// The `header` has what kernels/probe.cuh needs of the set.
    pub fn assemble(
        assembly: &mut Assembly,
        set: &ParticleSet,
        mut header: Header,
    ) -> Option<Self> {
        let bins = Some(bins(assembly.model, set)).filter(|bins| *bins > 0)?;
        header.constant("Index BINS", bins);
        header.constant("int BIN_CELLS", BIN_CELLS);
        assembly.add_unit_with(&header.0, &SORTING, "");
        let (reads, writes, table) = (
            Parameter::Read(Element::F64),
            Parameter::Write(Element::F64),
            Parameter::Write(Element::F32),
        );
        let (program, each) = (&mut assembly.program, plain(set.count));
        Some(Self {
            count: program.declare("count_particles", &[reads, reads, table], each),
            place: program.declare("place_bins", &[table], plain(bins)),
            sort: program.declare("sort_particles", &[reads, reads, table, writes], each),
            unsort: program.declare("unsort_particles", &[reads, writes], each),
        })
    }
}

impl Sorter {
    pub fn new(
        queue: &mut Queue,
        model: &DiscreteModel,
        set: &ParticleSet,
        kernels: SortKernels,
        length: usize,
    ) -> Result<Self> {
        let bins = zeros::<f32>(queue, "bins of particles", table_length(model, set))?;
        Ok(Self { kernels, bins, length, age: None })
    }

    /// Sorts the `values` by way of a `spare` buffer, if that is due at the start of this step.
    pub fn sort(
        &mut self,
        queue: &mut Queue,
        z_faces: &Buffer,
        values: &mut Buffer,
        spare: &mut Buffer,
    ) -> Result<()> {
        self.age = Some(self.age.map_or(0, |age| (age + 1) % STEPS_BETWEEN_SORTS));
        if self.age != Some(0) {
            return Ok(());
        }
        let Self { kernels, bins, .. } = self;
        queue.launch(Compute, &kernels.count, &[Read(z_faces), Read(values), Write(bins)])?;
        queue.launch(Compute, &kernels.place, &[Write(bins)])?;
        queue.launch(
            Compute,
            &kernels.sort,
            &[Read(z_faces), Read(values), Write(bins), Write(spare)],
        )?;
        queue.duplicate(Compute, (spare, 0), (values, 0), self.length)
    }

    /// Puts the `values` back in the set's own order, between steps.
    pub fn unsort(
        &mut self,
        queue: &mut Queue,
        values: &mut Buffer,
        spare: &mut Buffer,
    ) -> Result<()> {
        if self.age.take().is_none() {
            return Ok(());
        }
        queue.launch(Compute, &self.kernels.unsort, &[Read(values), Write(spare)])?;
        queue.duplicate(Compute, (spare, 0), (values, 0), self.length)
    }
}
