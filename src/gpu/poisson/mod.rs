//! The launches of the solve for φ, which works within a scratch buffer. There are two ways to it.

mod cufft;
mod differences;
mod fused;
mod partitioned;
mod seam;

use cufft::CufftSolve;
pub(super) use fused::FUSED_SOLVE;
use fused::FusedSolve;
use partitioned::{PartitionKernels, ReducedSystem};
use seam::{Seam, SeamKernels};

use super::assembly::Assembly;
use super::boundary::Boundary;
use super::launch::{Buffer, MessageBuffers, Queue, Transform};
use super::storage::Storage;
use super::transfers::Staging;
use crate::dynamics::Vector;
use crate::error::Result;
use crate::ranks::Ranks;
use crate::real::Real;

/// The right-hand sides: −Δz ∇·u of the velocity in a buffer, plus sources beside the solid.
pub(super) struct Sides<'a> {
    pub velocity: Option<&'a Buffer>,
    pub sources: Option<(&'a Boundary, Vector)>,
}

/// The kernels of a solve, with cuFFT's plan once that has been made.
pub(super) struct PoissonKernels<Plan = ()> {
    method: MethodKernels<Plan>,
    partitioned: Option<PartitionKernels>,
    seam: Option<SeamKernels>,
}

enum MethodKernels<Plan> {
    Cufft(Box<cufft::CufftKernels>, Plan),
    Fused(Box<fused::FusedKernels>),
}

pub(super) struct Poisson {
    method: Method,
    /// Joins the slabs, if there are several.
    reduced: Option<ReducedSystem>,
    seam: Option<Seam>,
}

enum Method {
    /// cuFFT and a batched tridiagonal kernel, for any grid.
    Cufft(Box<CufftSolve>),
    /// Our own transforms, fused with the rest, for the grids that `FusedTiling` takes.
    Fused(Box<FusedSolve>),
}

impl PoissonKernels {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        let method = match assembly.storage.fused {
            Some(tiling) => {
                MethodKernels::Fused(fused::FusedKernels::assemble(assembly, tiling).into())
            }
            None => MethodKernels::Cufft(cufft::CufftKernels::assemble(assembly).into(), ()),
        };
        let partitioned = PartitionKernels::assemble(assembly);
        Self { method, partitioned, seam: SeamKernels::assemble(assembly) }
    }

    /// Also gives the elements that the solve works in.
    pub fn plan(
        self,
        queue: &mut Queue,
        storage: &Storage,
    ) -> Result<(PoissonKernels<Transform>, usize)> {
        let (length, method) = match self.method {
            MethodKernels::Cufft(kernels, ()) => {
                let transform = queue.plan(storage.transform)?;
                (transform.buffer_length, MethodKernels::Cufft(kernels, transform))
            }
            MethodKernels::Fused(kernels) => {
                (storage.scratch_length(), MethodKernels::Fused(kernels))
            }
        };
        Ok((PoissonKernels { method, partitioned: self.partitioned, seam: self.seam }, length))
    }
}

impl Poisson {
    pub fn new<T: Real>(
        queue: &mut Queue,
        PoissonKernels { method, partitioned, seam }: PoissonKernels<Transform>,
        storage: &Storage,
        levels: &Buffer,
    ) -> Result<Self> {
        let method = match method {
            MethodKernels::Cufft(kernels, transform) => {
                Method::Cufft(CufftSolve::new(queue, *kernels, storage, levels, transform)?.into())
            }
            MethodKernels::Fused(kernels) => {
                Method::Fused(FusedSolve::new::<T>(queue, *kernels, storage, levels)?.into())
            }
        };
        let reduced =
            partitioned.map(|kernels| ReducedSystem::new(queue, kernels, storage, levels));
        let seam = seam.map(|kernels| Seam::new(queue, kernels, storage));
        Ok(Self { method, reduced: reduced.transpose()?, seam: seam.transpose()? })
    }

    pub fn transform_sides(
        &mut self,
        queue: &mut Queue,
        levels: &Buffer,
        sides: Sides,
        scratch: &mut Buffer,
    ) -> Result<()> {
        match &mut self.method {
            Method::Cufft(solve) => solve.transform_sides(queue, levels, sides, scratch),
            Method::Fused(solve) => solve.transform_sides(queue, levels, sides, scratch),
        }
    }

    pub fn cut_seam(
        &mut self,
        queue: &mut Queue,
        staging: &mut Staging,
        ranks: &Ranks,
        scratch: &mut Buffer,
    ) -> Result<()> {
        let roots = if let Method::Fused(solve) = &self.method { Some(&solve.roots) } else { None };
        self.seam.iter_mut().try_for_each(|seam| seam.cut((queue, staging), ranks, roots, scratch))
    }

    pub fn reduce_slab(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        scratch: &mut Buffer,
        outgoing: &mut Buffer,
    ) -> Result<()> {
        self.reduced.iter().try_for_each(|reduced| match &self.method {
            Method::Cufft(solve) => {
                reduced.reduce_slab(queue, [levels, &solve.pivots, scratch], outgoing)
            }
            Method::Fused(solve) => solve.reduce_slab(queue, levels, scratch, outgoing),
        })
    }

    pub fn solve_reduced_system(
        &self,
        queue: &mut Queue,
        messages: &mut MessageBuffers,
    ) -> Result<()> {
        self.reduced.iter().try_for_each(|reduced| reduced.solve(queue, messages))
    }

    /// Solves each column. `entering` is what the other slabs put into it, if there are any.
    pub fn sweep_columns(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        entering: Option<&Buffer>,
        scratch: &mut Buffer,
    ) -> Result<()> {
        match &self.method {
            Method::Cufft(solve) => solve.sweep_columns(queue, levels, entering, scratch),
            Method::Fused(solve) => solve.sweep_columns(queue, levels, entering, scratch),
        }
    }

    /// The roots of unity, if the transform back along x is put off until each row is used.
    pub fn pending_roots(&self) -> Option<&Buffer> {
        if let Method::Fused(solve) = &self.method { solve.pending_roots() } else { None }
    }

    pub fn transform_back(&self, queue: &mut Queue, scratch: &mut Buffer) -> Result<()> {
        match &self.method {
            Method::Cufft(solve) => solve.transform_back(queue, scratch),
            Method::Fused(_) if self.pending_roots().is_some() => Ok(()),
            Method::Fused(solve) => solve.transform_potential(queue, scratch),
        }
    }

    pub fn subtract_gradient(
        &self,
        queue: &mut Queue,
        inputs: [&Buffer; 2],
        scratch: &mut Buffer,
        state: &mut Buffer,
    ) -> Result<()> {
        match &self.method {
            Method::Cufft(solve) => {
                solve.kernels.differences.subtract_gradient(queue, inputs, scratch, state)
            }
            Method::Fused(solve) => solve.subtract_gradient(queue, inputs, scratch, state),
        }
    }

    /// Makes sure that φ itself lies in `scratch`, where `in_scratch` of kernels/grid.cuh says.
    pub fn leave_potential(&self, queue: &mut Queue, scratch: &mut Buffer) -> Result<()> {
        match &self.method {
            Method::Fused(solve) if self.pending_roots().is_some() => {
                solve.transform_potential(queue, scratch)
            }
            _ => Ok(()),
        }
    }
}
