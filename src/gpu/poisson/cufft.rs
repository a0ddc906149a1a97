//! The solve for φ with cuFFT and a batched tridiagonal kernel.

use super::Sides;
use super::differences::Differences;
use crate::error::Result;
use crate::gpu::assembly::{Assembly, File, embed, plain};
use crate::gpu::launch::Argument::{Read, Write};
use crate::gpu::launch::Stream::Compute;
use crate::gpu::launch::{Buffer, Direction, Kernel, Parameter, Queue, Transform};
use crate::gpu::storage::Storage;
use crate::gpu::tiling::COSINE_LEVELS;

const TRIDIAGONAL: [File; 4] = embed!["spectrum.cuh", "pivots.cuh", "packed.cuh", "tridiagonal.cu"];
const COSINE: [File; 3] = embed!["spectrum.cuh", "cosine.cuh", "cosine.cu"];

pub(in crate::gpu) struct CufftKernels {
    pub(super) differences: Differences,
    /// The kernels to cosine modes and back, if there are side walls.
    cosines: Option<[Kernel; 2]>,
    factorise: Kernel,
    solve_columns: Kernel,
}

impl CufftKernels {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        let (storage, slab) = (assembly.storage, assembly.model.slab);
        let transform = storage.transform;
        let (reads, writes) =
            (Parameter::Read(assembly.precision), Parameter::Write(assembly.precision));

        let differences = Differences::assemble(assembly);

        assembly.add_unit(&TRIDIAGONAL, "");
        let shape = plain(storage.distinct_modes());
        let factorise = assembly.program.declare("factorise", &[reads, writes], shape);
        let [modes, segments, _] = assembly.tiling.solve;
        let columns = match transform.is_packed {
            true => transform.fast * (transform.slow / 2 + 1),
            false => transform.modes(),
        };
        let shape = (columns.div_ceil(modes), [modes, segments]);
        let solve_columns =
            assembly.program.declare("solve_columns", &[reads, reads, reads, writes], shape);

        let cosines = storage.walls.contains(&true).then(|| {
            assembly.add_unit(&COSINE, "");
            let shape = plain(storage.mode_pairs() * slab.own().len().div_ceil(COSINE_LEVELS));
            ["to_cosines", "from_cosines"]
                .map(|name| assembly.program.declare(name, &[writes], shape))
        });

        Self { differences, cosines, factorise, solve_columns }
    }
}

pub(in crate::gpu) struct CufftSolve {
    pub(super) kernels: CufftKernels,
    transform: Transform,
    pub(super) pivots: Buffer,
}

impl CufftSolve {
    pub fn new(
        queue: &mut Queue,
        kernels: CufftKernels,
        storage: &Storage,
        levels: &Buffer,
        transform: Transform,
    ) -> Result<Self> {
        let real = storage.transform.element;
        let mut pivots = queue.allocate("pivots", real, storage.pivots_length())?;
        queue.launch(Compute, &kernels.factorise, &[Read(levels), Write(&mut pivots)])?;
        Ok(Self { kernels, transform, pivots })
    }

    pub(super) fn transform_sides(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        sides: Sides,
        scratch: &mut Buffer,
    ) -> Result<()> {
        if let Some(velocity) = sides.velocity {
            queue.launch(
                Compute,
                &self.kernels.differences.divergence,
                &[Read(velocity), Read(levels), Write(scratch)],
            )?;
        }
        if let Some((boundary, sources)) = sides.sources {
            boundary.add_sources(queue, sources, sides.velocity.is_some(), scratch)?;
        }
        queue.transform(Compute, &self.transform, Direction::Forward, scratch)?;
        (self.kernels.cosines.iter())
            .try_for_each(|[to_cosines, _]| queue.launch(Compute, to_cosines, &[Write(scratch)]))
    }

    pub(super) fn sweep_columns(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        entering: Option<&Buffer>,
        scratch: &mut Buffer,
    ) -> Result<()> {
        // On one rank nothing enters, and any buffer will do.
        let entering = entering.unwrap_or(&self.pivots);
        let arguments = [Read(levels), Read(&self.pivots), Read(entering), Write(scratch)];
        queue.launch(Compute, &self.kernels.solve_columns, &arguments)
    }

    pub(super) fn transform_back(&self, queue: &mut Queue, scratch: &mut Buffer) -> Result<()> {
        if let Some([_, from_cosines]) = &self.kernels.cosines {
            queue.launch(Compute, from_cosines, &[Write(scratch)])?;
        }
        queue.transform(Compute, &self.transform, Direction::Inverse, scratch)
    }
}
