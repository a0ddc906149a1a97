//! What a case's formulas keep on the GPU, and the launches that bring it up to date.

use super::launch::Argument::{self, Number, Read, Write};
use super::launch::{Buffer, Element, Queue, Region, Stream};
use super::pass_kernels::{PassKernel, PassKernels};
use super::storage::Storage;
use super::transfers::{buffer_of, upload};
use crate::discretisation::DiscreteModel;
use crate::dynamics::Stage;
use crate::error::Result;
use crate::grid::Layout;
use crate::lowering::MASK;
use crate::real::Real;

pub(super) struct Formulas {
    pub auxiliary: Buffer,
    pub lookup_table: Buffer,
    /// The heights of the faces in f64, for particles and hooks.
    z_faces: Buffer,
    pub kernels: PassKernels,
    stage_passes: usize,
    mean_parts: Buffer,
}

/// All that can be read of one state.
#[derive(Clone, Copy)]
pub(super) struct StateView<'a> {
    pub state: &'a Buffer,
    pub auxiliary: &'a Buffer,
    pub lookup_table: &'a Buffer,
    pub z_faces: &'a Buffer,
}

impl<'a> StateView<'a> {
    /// The arguments of a kernel that evaluates a formula on the grid, followed by its `own`.
    pub fn reading<const N: usize>(self, own: [Argument<'a>; N]) -> Vec<Argument<'a>> {
        [self.state, self.auxiliary, self.lookup_table].map(Read).into_iter().chain(own).collect()
    }

    /// The arguments of a kernel that reads the fields at particles, followed by its `own`.
    pub fn probing<const N: usize>(self, own: [Argument<'a>; N]) -> Vec<Argument<'a>> {
        [self.state, self.auxiliary, self.lookup_table, self.z_faces]
            .map(Read)
            .into_iter()
            .chain(own)
            .collect()
    }
}

impl Formulas {
    pub fn new<T: Real>(
        queue: &mut Queue,
        model: &DiscreteModel,
        storage: &Storage,
        kernels: PassKernels,
    ) -> Result<Self> {
        let values = model.routines.lookup_table.tabulate(&model.grid);
        let mut lookup_table = queue.allocate("lookup table", Element::F64, values.len())?;
        if !values.is_empty() {
            queue.upload(&values, &mut lookup_table, Region::flat(values.len()))?;
        }
        let mean_parts = kernels.passes.iter().map(|pass| match pass {
            PassKernel::Mean { parts, .. } => *parts,
            PassKernel::Store { .. } | PassKernel::Pressure { .. } => 0,
        });
        let mut auxiliary =
            queue.allocate("auxiliary arrays", T::PRECISION, storage.auxiliary_length())?;
        if model.grid.solid.is_some() {
            let Layout { length, origin, halo, .. } = storage.layout;
            let codes = model.tabulate_mask(length, origin, storage.strides(), [halo; 2]);
            upload::<T>(
                queue,
                &codes,
                &mut auxiliary,
                Region::of(MASK * length..(MASK + 1) * length),
            )?;
        }
        Ok(Self {
            auxiliary,
            mean_parts: queue.allocate(
                "partial means",
                Element::F64,
                mean_parts.fold(0, usize::max),
            )?,
            stage_passes: model.routines.stage_passes,
            z_faces: buffer_of::<f64>(queue, "faces", &model.grid.z_faces())?,
            lookup_table,
            kernels,
        })
    }

    pub fn view<'a>(&'a self, state: &'a Buffer) -> StateView<'a> {
        StateView {
            state,
            auxiliary: &self.auxiliary,
            lookup_table: &self.lookup_table,
            z_faces: &self.z_faces,
        }
    }

    /// Starts the rates of the fields that have them gathered.
    pub fn gather_sources(
        &self,
        queue: &mut Queue,
        state: &Buffer,
        rates: &mut Buffer,
    ) -> Result<()> {
        let arguments =
            [Read(state), Read(&self.auxiliary), Read(&self.lookup_table), Write(rates)];
        self.kernels
            .sources
            .iter()
            .try_for_each(|kernel| queue.launch(Stream::Compute, kernel, &arguments))
    }

    /// The stream of a pass. Those that serve output alone run beside the next step.
    pub fn stream(&self, pass: usize) -> Stream {
        if pass < self.stage_passes { Stream::Compute } else { Stream::Reduce }
    }

    pub fn evaluate(
        &mut self,
        queue: &mut Queue,
        pass: usize,
        state: &Buffer,
        next: &mut Buffer,
    ) -> Result<()> {
        let (stream, Self { auxiliary, lookup_table, mean_parts, kernels, .. }) =
            (self.stream(pass), self);
        match &kernels.passes[pass] {
            PassKernel::Pressure { force, .. } => {
                let arguments = [Read(state), Read(auxiliary), Read(lookup_table), Write(next)];
                queue.launch(Stream::Compute, force, &arguments)
            }
            PassKernel::Store { sweep, above, halos, reads_next } => {
                let state = if *reads_next { next } else { state };
                queue.launch(
                    stream,
                    sweep,
                    &[Read(state), Write(auxiliary), Read(lookup_table)],
                )?;
                // An integral that is split among ranks gets its halos once it is whole.
                if above.is_some() {
                    Ok(())
                } else {
                    queue.launch(stream, halos, &[Write(auxiliary)])
                }
            }
            PassKernel::Mean { parts: 0, .. } => Ok(()),
            PassKernel::Mean { sweep, finish, .. } => {
                let arguments =
                    [Read(state), Read(auxiliary), Read(lookup_table), Write(mean_parts)];
                queue.launch(stream, sweep, &arguments)?;
                queue.launch(stream, finish, &[Read(mean_parts), Write(lookup_table)])
            }
        }
    }

    pub fn fill_halos(&mut self, queue: &mut Queue, pass: usize) -> Result<()> {
        let PassKernel::Store { halos, .. } = &self.kernels.passes[pass] else { return Ok(()) };
        queue.launch(self.stream(pass), halos, &[Write(&mut self.auxiliary)])
    }

    /// Adds the fluxes through walls that `stage` is about to apply.
    pub fn integrate_fluxes(
        &mut self,
        queue: &mut Queue,
        state: &Buffer,
        clock: &Buffer,
        stage: Stage,
    ) -> Result<()> {
        // The second stage has no weight in the step, and may have overwritten its state.
        if stage.weight() == 0.0 {
            return Ok(());
        }
        let arguments = [
            Read(state),
            Read(&self.auxiliary),
            Write(&mut self.lookup_table),
            Read(clock),
            Number(stage.weight()),
        ];
        self.kernels
            .flux_integrals
            .iter()
            .try_for_each(|kernel| queue.launch(Stream::Compute, kernel, &arguments))
    }
}
