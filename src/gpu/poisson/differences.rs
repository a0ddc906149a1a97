//! The divergence and the gradient as kernels of their own, with no transform.

use crate::error::Result;
use crate::gpu::assembly::{Assembly, File, embed};
use crate::gpu::launch::Argument::{Read, Write};
use crate::gpu::launch::Stream::Compute;
use crate::gpu::launch::{Buffer, Kernel, Parameter, Queue};

const PROJECTION: [File; 2] = embed!["projection.cuh", "projection.cu"];

pub(super) struct Differences {
    pub divergence: Kernel,
    gradient: Kernel,
}

impl Differences {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        let (slab, real) = (assembly.model.slab, assembly.precision);
        let (reads, writes) = (Parameter::Read(real), Parameter::Write(real));
        assembly.add_unit(&PROJECTION, "");
        let [own, held] = [slab.own(), slab.held()]
            .map(|levels| assembly.tiled_over(levels.len(), assembly.tiling.projection));
        let program = &mut assembly.program;
        Self {
            divergence: program.declare("divergence", &[reads, reads, writes], own),
            gradient: program.declare("subtract_gradient", &[reads, reads, reads, writes], held),
        }
    }

    pub fn subtract_gradient(
        &self,
        queue: &mut Queue,
        [levels, auxiliary]: [&Buffer; 2],
        scratch: &Buffer,
        state: &mut Buffer,
    ) -> Result<()> {
        let arguments = [Read(scratch), Read(levels), Read(auxiliary), Write(state)];
        queue.launch(Compute, &self.gradient, &arguments)
    }
}
