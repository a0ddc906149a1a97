//! The launches of the solve for φ, which works within a scratch buffer. There are two ways to it.

mod cufft;
mod fused;

use cufft::CufftSolve;
pub(super) use fused::FUSED_SOLVE;
use fused::FusedSolve;

use super::assembly::Assembly;
use super::boundary::Boundary;
use super::launch::{Buffer, Queue, Transform};
use super::storage::Storage;
use crate::dynamics::Vector;
use crate::error::Result;
use crate::real::Real;

/// The right-hand sides: −Δz ∇·u of the velocity in a buffer, plus sources beside the solid.
pub(super) struct Sides<'a> {
    pub velocity: Option<&'a Buffer>,
    pub sources: Option<(&'a Boundary, Vector)>,
}

/// The kernels of a solve, with cuFFT's plan once that has been made.
pub(super) enum PoissonKernels<Plan = ()> {
    Cufft(Box<cufft::CufftKernels>, Plan),
    Fused(Box<fused::FusedKernels>),
}

pub(super) enum Poisson {
    /// cuFFT and a batched tridiagonal kernel, for any grid and any number of ranks.
    Cufft(Box<CufftSolve>),
    /// Our own transforms, fused with the rest, for the grids that `FusedTiling` takes.
    Fused(Box<FusedSolve>),
}

impl PoissonKernels {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        match assembly.storage.fused {
            Some(tiling) => Self::Fused(fused::FusedKernels::assemble(assembly, tiling).into()),
            None => Self::Cufft(cufft::CufftKernels::assemble(assembly).into(), ()),
        }
    }

    /// Also gives the elements that the solve works in.
    pub fn plan(
        self,
        queue: &mut Queue,
        storage: &Storage,
    ) -> Result<(PoissonKernels<Transform>, usize)> {
        Ok(match self {
            Self::Cufft(kernels, ()) => {
                let transform = queue.plan(storage.transform)?;
                let length = transform.buffer_length;
                (PoissonKernels::Cufft(kernels, transform), length)
            }
            Self::Fused(kernels) => (PoissonKernels::Fused(kernels), storage.scratch_length()),
        })
    }
}

impl Poisson {
    pub fn new<T: Real>(
        queue: &mut Queue,
        kernels: PoissonKernels<Transform>,
        storage: &Storage,
        levels: &Buffer,
    ) -> Result<Self> {
        Ok(match kernels {
            PoissonKernels::Cufft(kernels, transform) => {
                Self::Cufft(CufftSolve::new(queue, *kernels, storage, levels, transform)?.into())
            }
            PoissonKernels::Fused(kernels) => {
                Self::Fused(FusedSolve::new::<T>(queue, *kernels, storage.layout.size)?.into())
            }
        })
    }

    pub fn transform_sides(
        &mut self,
        queue: &mut Queue,
        levels: &Buffer,
        sides: Sides,
        scratch: &mut Buffer,
    ) -> Result<()> {
        match self {
            Self::Cufft(solve) => solve.transform_sides(queue, levels, sides, scratch),
            Self::Fused(solve) => solve.transform_sides(queue, levels, sides, scratch),
        }
    }

    /// The roots of unity of a fused solve.
    pub fn roots(&self) -> Option<&Buffer> {
        if let Self::Fused(solve) = self { Some(&solve.roots) } else { None }
    }

    /// Solves each column. `entering` is what the other slabs put into it, if there are any.
    pub fn sweep_columns(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        entering: Option<&Buffer>,
        scratch: &mut Buffer,
    ) -> Result<()> {
        match self {
            Self::Cufft(solve) => solve.sweep_columns(queue, levels, entering, scratch),
            Self::Fused(solve) => solve.sweep_columns(queue, levels, scratch),
        }
    }

    pub fn transform_back(&self, queue: &mut Queue, scratch: &mut Buffer) -> Result<()> {
        match self {
            Self::Cufft(solve) => solve.transform_back(queue, scratch),
            // Each row is transformed as it is used.
            Self::Fused(_) => Ok(()),
        }
    }

    pub fn subtract_gradient(
        &self,
        queue: &mut Queue,
        inputs: [&Buffer; 2],
        scratch: &mut Buffer,
        state: &mut Buffer,
    ) -> Result<()> {
        match self {
            Self::Cufft(solve) => solve.subtract_gradient(queue, inputs, scratch, state),
            Self::Fused(solve) => solve.subtract_gradient(queue, inputs, scratch, state),
        }
    }

    /// Makes sure that φ itself lies in `scratch`, where `in_scratch` of kernels/grid.cuh says.
    pub fn leave_potential(&self, queue: &mut Queue, scratch: &mut Buffer) -> Result<()> {
        match self {
            Self::Cufft(_) => Ok(()),
            Self::Fused(solve) => solve.transform_potential(queue, scratch),
        }
    }
}
