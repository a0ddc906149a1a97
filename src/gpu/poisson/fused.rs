//! The solve for φ in kernels with transforms of their own, as kernels/divergence_x.cu,
//! sweeps_yz.cuh and gradient_x.cu describe. It moves two thirds of the bytes that the solve with cuFFT does.

use std::f64::consts::TAU;

use super::Sides;
use super::differences::Differences;
use crate::error::Result;
use crate::gpu::assembly::{Assembly, File, embed, plain};
use crate::gpu::launch::Argument::{Integer, Read, Write};
use crate::gpu::launch::Stream::Compute;
use crate::gpu::launch::{Buffer, Kernel, Parameter, Queue};
use crate::gpu::storage::Storage;
use crate::gpu::tiling::{Batch, FusedTiling};
use crate::gpu::transfers::buffer_of;
use crate::grid::{X, Y};
use crate::real::Real;

pub(in crate::gpu) const FUSED_SOLVE: [File; 4] =
    embed!["shared_memory.cuh", "fourier.cuh", "spectrum.cuh", "projection.cuh"];
const DIVERGENCE: [File; 2] = embed!["forward_x.cuh", "divergence_x.cu"];
pub(super) const SWEEPS: [File; 3] = embed!["cosine.cuh", "pivots.cuh", "sweeps_yz.cuh"];
const WHOLE: [File; 1] = embed!["solve_yz.cu"];
const SLAB: [File; 1] = embed!["slab_yz.cu"];
const GRADIENT: [File; 2] = embed!["inverse_x.cuh", "gradient_x.cu"];
const POTENTIAL: [File; 2] = embed!["inverse_x.cuh", "potential_x.cu"];

pub(in crate::gpu) struct FusedKernels {
    divergence: Kernel,
    potential: Kernel,
    sweeps: Sweeps,
    gradient: Gradient,
}

enum Sweeps {
    Whole(Kernel),
    /// The ranks exchange between the two sweeps.
    Slab {
        factorise: Kernel,
        up: Kernel,
        down: Kernel,
    },
}

enum Gradient {
    /// It transforms φ along x as it goes.
    Fused(Kernel),
    /// φ itself is needed first, to be exchanged between ranks or across the seam.
    Apart(Box<Differences>),
}

impl FusedKernels {
    pub fn assemble(assembly: &mut Assembly, tiling: FusedTiling) -> Self {
        let (reads, writes) =
            (Parameter::Read(assembly.precision), Parameter::Write(assembly.precision));
        let [nx, ny, nz] = assembly.model.own_size();
        let declare = |assembly: &mut Assembly, name, parameters: &[_], blocks, batch: Batch| {
            let shape = (blocks, [batch.threads, 1]);
            assembly.program.declare_sharing(name, parameters, shape, batch.shared_bytes)
        };

        assembly.add_unit(&[&FUSED_SOLVE[..], &DIVERGENCE].concat(), "");
        let (parameters, blocks) =
            ([reads, reads, reads, writes], ny.div_ceil(tiling.divergence.lines) * nz);
        let divergence = declare(assembly, "divergence_x", &parameters, blocks, tiling.divergence);

        assembly.add_unit(&[&FUSED_SOLVE[..], &POTENTIAL].concat(), "");
        let blocks = ny.div_ceil(tiling.potential.lines) * nz;
        let potential =
            declare(assembly, "potential_x", &[reads, writes], blocks, tiling.potential);

        let modes = nx / 2 + 1;
        let sweeps = if assembly.model.slab.is_whole() {
            assembly.add_unit(&[&FUSED_SOLVE[..], &SWEEPS, &WHOLE].concat(), "");
            let parameters = [reads, reads, Parameter::Integer, writes];
            Sweeps::Whole(declare(assembly, "solve_columns_y", &parameters, modes, tiling.yz))
        } else {
            assembly.add_unit(&[&FUSED_SOLVE[..], &SWEEPS, &SLAB].concat(), "");
            let parameters = [reads, reads, reads, writes, writes];
            let up = declare(assembly, "solve_columns_up", &parameters, modes, tiling.yz);
            let down = declare(assembly, "solve_columns_down", &parameters[..4], modes, tiling.yz);
            let factorise =
                assembly.program.declare("factorise_below", &[reads, writes], plain(modes * ny));
            Sweeps::Slab { factorise, up, down }
        };

        let gradient = if assembly.model.slab.has_neighbours() {
            Gradient::Apart(Differences::assemble(assembly).into())
        } else {
            assembly.add_unit(&[&FUSED_SOLVE[..], &GRADIENT].concat(), "");
            // A block has one row more than it corrects.
            let layer = ny.div_ceil(tiling.gradient.lines - 1);
            let (parameters, blocks) = (
                [reads, reads, reads, writes, writes],
                layer * nz.div_ceil(tiling.gradient_levels),
            );
            Gradient::Fused(declare(
                assembly,
                "subtract_gradient_x",
                &parameters,
                blocks,
                tiling.gradient,
            ))
        };
        Self { divergence, potential, sweeps, gradient }
    }
}

pub(in crate::gpu) struct FusedSolve {
    kernels: FusedKernels,
    /// exp(−2πi n/N) for each n below N, for x and then for y. For the cosine transforms,
    /// exp(−πi n/2N) follows in the same way.
    pub(super) roots: Buffer,
    /// For each column, the excess that the slabs below hand on to this one's pivots.
    excesses: Buffer,
    /// Whether the right-hand sides are sources beside the solid alone.
    is_for_sources: bool,
}

impl FusedSolve {
    pub fn new<T: Real>(
        queue: &mut Queue,
        kernels: FusedKernels,
        storage: &Storage,
        levels: &Buffer,
    ) -> Result<Self> {
        let mut excesses =
            queue.allocate("excesses of pivots", T::PRECISION, storage.pivots_length())?;
        if let Sweeps::Slab { factorise, .. } = &kernels.sweeps {
            queue.launch(Compute, factorise, &[Read(levels), Write(&mut excesses)])?;
        }
        let size = storage.layout.size;
        let turns = [1, 4].into_iter().flat_map(|periods| [X, Y].map(|axis| (size[axis], periods)));
        let turns = turns.flat_map(|(points, periods)| {
            let whole = (points * periods) as f64;
            // Angles within half a turn of zero are rounded least.
            (0..points).map(move |n| libm::remainder(n as f64, whole) / whole)
        });
        let roots = turns.flat_map(|turn| [libm::cos(TAU * turn), -libm::sin(TAU * turn)]);
        let roots = buffer_of::<T>(queue, "roots of unity", &roots.collect::<Vec<_>>())?;
        Ok(Self { kernels, roots, excesses, is_for_sources: false })
    }

    pub(super) fn transform_sides(
        &mut self,
        queue: &mut Queue,
        levels: &Buffer,
        sides: Sides,
        scratch: &mut Buffer,
    ) -> Result<()> {
        self.is_for_sources = sides.velocity.is_none();
        if let Some(velocity) = sides.velocity {
            let arguments = [Read(velocity), Read(levels), Read(&self.roots), Write(scratch)];
            queue.launch(Compute, &self.kernels.divergence, &arguments)?;
        }
        let Some((boundary, sources)) = sides.sources else { return Ok(()) };
        boundary.transform_sources(queue, sources, sides.velocity.is_some(), &self.roots, scratch)
    }

    pub(super) fn reduce_slab(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        scratch: &mut Buffer,
        outgoing: &mut Buffer,
    ) -> Result<()> {
        let Sweeps::Slab { up, .. } = &self.kernels.sweeps else { return Ok(()) };
        let arguments = [
            Read(levels),
            Read(&self.roots),
            Read(&self.excesses),
            Write(outgoing),
            Write(scratch),
        ];
        queue.launch(Compute, up, &arguments)
    }

    pub(super) fn sweep_columns(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        entering: Option<&Buffer>,
        scratch: &mut Buffer,
    ) -> Result<()> {
        let (levels, roots) = (Read(levels), Read(&self.roots));
        match &self.kernels.sweeps {
            Sweeps::Whole(solve_columns) => {
                let arguments =
                    [levels, roots, Integer(self.is_for_sources.into()), Write(scratch)];
                queue.launch(Compute, solve_columns, &arguments)
            }
            Sweeps::Slab { down, .. } => {
                let entering = Read(entering.unwrap_or(&self.excesses));
                queue.launch(Compute, down, &[levels, roots, entering, Write(scratch)])
            }
        }
    }

    /// The roots of unity, if φ is left to be transformed along x as each row is used.
    pub(super) fn pending_roots(&self) -> Option<&Buffer> {
        matches!(self.kernels.gradient, Gradient::Fused(_)).then_some(&self.roots)
    }

    pub(super) fn subtract_gradient(
        &self,
        queue: &mut Queue,
        inputs @ [levels, auxiliary]: [&Buffer; 2],
        scratch: &mut Buffer,
        state: &mut Buffer,
    ) -> Result<()> {
        match &self.kernels.gradient {
            Gradient::Fused(subtract_gradient) => {
                let arguments = [
                    Read(levels),
                    Read(&self.roots),
                    Read(auxiliary),
                    Write(scratch),
                    Write(state),
                ];
                queue.launch(Compute, subtract_gradient, &arguments)
            }
            Gradient::Apart(differences) => {
                differences.subtract_gradient(queue, inputs, scratch, state)
            }
        }
    }

    pub(super) fn transform_potential(
        &self,
        queue: &mut Queue,
        scratch: &mut Buffer,
    ) -> Result<()> {
        queue.launch(Compute, &self.kernels.potential, &[Read(&self.roots), Write(scratch)])
    }
}
