//! The small system that joins the slabs' tridiagonal solves, as in kernels/partitioned_tridiagonal.cu.

use crate::error::Result;
use crate::gpu::assembly::{Assembly, File, embed, plain};
use crate::gpu::launch::Argument::{Read, Write};
use crate::gpu::launch::Stream::Compute;
use crate::gpu::launch::{Buffer, Kernel, MessageBuffers, Parameter, Queue};
use crate::gpu::storage::Storage;

const PARTITIONED: [File; 4] =
    embed!["spectrum.cuh", "pivots.cuh", "columns.cuh", "partitioned_tridiagonal.cu"];

pub(super) struct PartitionKernels {
    responses: Kernel,
    ends: Kernel,
    chain: Kernel,
}

impl PartitionKernels {
    /// Gives `None` on one rank.
    pub fn assemble(assembly: &mut Assembly) -> Option<Self> {
        let (storage, real) = (assembly.storage, assembly.precision);
        (!assembly.model.slab.is_whole()).then(|| {
            assembly.add_unit(&PARTITIONED, "");
            let (reads, writes) = (Parameter::Read(real), Parameter::Write(real));
            let (all, share) =
                (plain(2 * storage.transform.modes()), plain(storage.reduced_columns()));
            let program = &mut assembly.program;
            Self {
                responses: program.declare("link_responses", &[reads, writes], share),
                ends: program.declare("link_ends", &[reads, reads, reads, writes], all),
                chain: program.declare("link_chain", &[reads, reads, writes], share),
            }
        })
    }
}

pub(super) struct ReducedSystem {
    kernels: PartitionKernels,
    /// How each slab passes on what enters it.
    responses: Buffer,
}

impl ReducedSystem {
    pub fn new(
        queue: &mut Queue,
        kernels: PartitionKernels,
        storage: &Storage,
        levels: &Buffer,
    ) -> Result<Self> {
        let (real, length) = (storage.transform.element, storage.responses_length());
        let mut responses = queue.allocate("responses of the slabs", real, length)?;
        queue.launch(Compute, &kernels.responses, &[Read(levels), Write(&mut responses)])?;
        Ok(Self { kernels, responses })
    }

    /// What would come out of this slab of a spectrum from cuFFT, if nothing went in.
    pub fn reduce_slab(
        &self,
        queue: &mut Queue,
        [levels, pivots, scratch]: [&Buffer; 3],
        outgoing: &mut Buffer,
    ) -> Result<()> {
        queue.launch(
            Compute,
            &self.kernels.ends,
            &[Read(levels), Read(pivots), Read(scratch), Write(outgoing)],
        )
    }

    pub fn solve(&self, queue: &mut Queue, messages: &mut MessageBuffers) -> Result<()> {
        let arguments =
            [Read(&self.responses), Read(&messages.incoming), Write(&mut messages.outgoing)];
        queue.launch(Compute, &self.kernels.chain, &arguments)
    }
}
