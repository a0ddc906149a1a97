//! What a case's formulas keep on the GPU, and the launches that bring it up to date.

use std::ops::Range;

use super::launch::Argument::{Integer, Read, Write};
use super::launch::{Buffer, Element, HostBuffer, Queue, Region, Stream};
use super::pass_kernels::{PassKernel, PassKernels, Reduction};
use super::storage::Storage;
use crate::error::Result;
use crate::model::Model;
use crate::real::Precision;

pub(super) struct Formulas {
    pub stored: Buffer,
    pub profiles: Buffer,
    kernels: PassKernels,
    stage_passes: usize,
    mean_parts: Buffer,
    gauge_parts: Buffer,
    readings: HostBuffer,
}

impl Formulas {
    pub fn new(
        queue: &mut Queue,
        model: &Model,
        storage: &Storage,
        real: Precision,
        kernels: PassKernels,
    ) -> Result<Self> {
        let values = model.terms.profiles.tabulate(&model.grid);
        let mut profiles = queue.allocate("profiles", Element::F64, values.len())?;
        if !values.is_empty() {
            queue.upload(&values, &mut profiles, Region::flat(values.len()))?;
        }
        let mean_parts = kernels.passes.iter().map(|pass| match pass {
            PassKernel::Mean(mean) => mean.parts,
            PassKernel::Store { .. } => 0,
        });
        let gauge_parts = kernels.gauges.as_ref().map_or(0, |gauges| gauges.parts);
        Ok(Self {
            stored: queue.allocate("stored formulas", real, storage.stored_length())?,
            mean_parts: queue.allocate(
                "partial means",
                Element::F64,
                mean_parts.fold(0, usize::max),
            )?,
            gauge_parts: queue.allocate("gauges of tiles", Element::F64, gauge_parts)?,
            readings: queue.allocate_host(Element::F64, model.terms.gauges.len())?,
            stage_passes: model.terms.stage_passes,
            profiles,
            kernels,
        })
    }

    pub fn needs_time(&self) -> bool {
        self.kernels.update_profiles.is_some()
    }

    /// For the `state` at the end of `stage`, whose time `clock` holds.
    pub fn prepare(
        &mut self,
        queue: &mut Queue,
        state: &Buffer,
        clock: &Buffer,
        stage: usize,
    ) -> Result<()> {
        if let Some(kernel) = &self.kernels.update_profiles {
            let arguments = [Read(clock), Integer(stage as i32), Write(&mut self.profiles)];
            queue.launch(Stream::Compute, kernel, &arguments)?;
        }
        self.run_passes(queue, Stream::Compute, state, 0..self.stage_passes)
    }

    /// Runs the passes that only diagnostics need.
    pub fn prepare_output(&mut self, queue: &mut Queue, state: &Buffer) -> Result<()> {
        self.run_passes(queue, Stream::Reduce, state, self.stage_passes..self.kernels.passes.len())
    }

    fn run_passes(
        &mut self,
        queue: &mut Queue,
        stream: Stream,
        state: &Buffer,
        passes: Range<usize>,
    ) -> Result<()> {
        let Self { stored, profiles, mean_parts, .. } = self;
        self.kernels.passes[passes].iter().try_for_each(|pass| match pass {
            PassKernel::Store { sweep, halos } => {
                queue.launch(stream, sweep, &[Read(state), Write(stored), Read(profiles)])?;
                queue.launch(stream, halos, &[Write(stored)])
            }
            PassKernel::Mean(Reduction { sweep, finish, .. }) => {
                let arguments = [Read(state), Read(stored), Read(profiles), Write(mean_parts)];
                queue.launch(stream, sweep, &arguments)?;
                queue.launch(stream, finish, &[Read(mean_parts), Write(profiles)])
            }
        })
    }

    pub fn start_readings(&mut self, queue: &mut Queue, state: &Buffer) -> Result<()> {
        let Self { stored, profiles, gauge_parts, readings, .. } = self;
        let Some(Reduction { sweep, finish, .. }) = &self.kernels.gauges else { return Ok(()) };
        let arguments = [Read(state), Read(stored), Read(profiles), Write(gauge_parts)];
        queue.launch(Stream::Reduce, sweep, &arguments)?;
        queue.launch(Stream::Reduce, finish, &[Read(gauge_parts), Write(&mut readings.0)])
    }

    pub fn finish_readings(&self, queue: &mut Queue) -> Result<Vec<f64>> {
        match self.kernels.gauges {
            Some(_) => queue.read(&self.readings).map(<[f64]>::to_vec),
            None => Ok(Vec::new()),
        }
    }

    /// The kernel writes straight to the host, so a diagnostic takes no memory on the device.
    pub fn start_diagnostic(
        &self,
        queue: &mut Queue,
        state: &Buffer,
        number: usize,
        to: &mut HostBuffer,
    ) -> Result<()> {
        let arguments = [Read(state), Read(&self.stored), Read(&self.profiles), Write(&mut to.0)];
        queue.launch(Stream::Copy, &self.kernels.diagnostics[number], &arguments)
    }
}
