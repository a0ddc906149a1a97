//! The solve for φ in three kernels with transforms of their own, as kernels/divergence_x.cu,
//! solve_yz.cu and gradient_x.cu describe. It moves two thirds of the bytes that the solve with cuFFT does.

use std::f64::consts::TAU;

use super::Sides;
use crate::error::Result;
use crate::gpu::assembly::{Assembly, File, embed};
use crate::gpu::launch::Argument::{Integer, Read, Write};
use crate::gpu::launch::Stream::Compute;
use crate::gpu::launch::{Buffer, Kernel, Parameter, Queue};
use crate::gpu::tiling::{Batch, FusedTiling};
use crate::gpu::transfers::buffer_of;
use crate::grid::{X, Y};
use crate::real::Real;

pub(in crate::gpu) const FUSED_SOLVE: [File; 4] =
    embed!["shared_memory.cuh", "fourier.cuh", "spectrum.cuh", "projection.cuh"];
const DIVERGENCE: [File; 2] = embed!["forward_x.cuh", "divergence_x.cu"];
const COLUMNS: [File; 3] = embed!["cosine.cuh", "pivots.cuh", "solve_yz.cu"];
const GRADIENT: [File; 2] = embed!["inverse_x.cuh", "gradient_x.cu"];
const POTENTIAL: [File; 2] = embed!["inverse_x.cuh", "potential_x.cu"];

pub(in crate::gpu) struct FusedKernels {
    divergence: Kernel,
    solve_columns: Kernel,
    subtract_gradient: Kernel,
    potential: Kernel,
}

impl FusedKernels {
    pub fn assemble(assembly: &mut Assembly, tiling: FusedTiling) -> Self {
        let (reads, writes) =
            (Parameter::Read(assembly.precision), Parameter::Write(assembly.precision));
        let [nx, ny, nz] = assembly.model.grid.size;
        let declare = |assembly: &mut Assembly, name, parameters: &[_], blocks, batch: Batch| {
            let shape = (blocks, [batch.threads, 1]);
            assembly.program.declare_sharing(name, parameters, shape, batch.shared_bytes)
        };

        assembly.add_unit(&[&FUSED_SOLVE[..], &DIVERGENCE].concat(), "");
        let (parameters, blocks) =
            ([reads, reads, reads, writes], ny.div_ceil(tiling.divergence.lines) * nz);
        let divergence = declare(assembly, "divergence_x", &parameters, blocks, tiling.divergence);

        assembly.add_unit(&[&FUSED_SOLVE[..], &COLUMNS].concat(), "");
        let solve_columns = declare(
            assembly,
            "solve_columns_y",
            &[reads, reads, Parameter::Integer, writes],
            nx / 2 + 1,
            tiling.yz,
        );

        assembly.add_unit(&[&FUSED_SOLVE[..], &GRADIENT].concat(), "");
        // A block has one row more than it corrects.
        let layer = ny.div_ceil(tiling.gradient.lines - 1);
        let (parameters, blocks) =
            ([reads, reads, reads, writes, writes], layer * nz.div_ceil(tiling.gradient_levels));
        let subtract_gradient =
            declare(assembly, "subtract_gradient_x", &parameters, blocks, tiling.gradient);

        assembly.add_unit(&[&FUSED_SOLVE[..], &POTENTIAL].concat(), "");
        let blocks = ny.div_ceil(tiling.potential.lines) * nz;
        let potential =
            declare(assembly, "potential_x", &[reads, writes], blocks, tiling.potential);
        Self { divergence, solve_columns, subtract_gradient, potential }
    }
}

pub(in crate::gpu) struct FusedSolve {
    kernels: FusedKernels,
    /// exp(−2πi n/N) for each n below N, for x and then for y. For the cosine transforms,
    /// exp(−πi n/2N) follows in the same way.
    pub(super) roots: Buffer,
    /// Whether the right-hand sides are sources beside the solid alone.
    is_for_sources: bool,
}

impl FusedSolve {
    pub fn new<T: Real>(
        queue: &mut Queue,
        kernels: FusedKernels,
        size: [usize; 3],
    ) -> Result<Self> {
        let turns = [1, 4].into_iter().flat_map(|periods| [X, Y].map(|axis| (size[axis], periods)));
        let turns = turns.flat_map(|(points, periods)| {
            let whole = (points * periods) as f64;
            // Angles within half a turn of zero are rounded least.
            (0..points).map(move |n| libm::remainder(n as f64, whole) / whole)
        });
        let roots = turns.flat_map(|turn| [libm::cos(TAU * turn), -libm::sin(TAU * turn)]);
        let roots = buffer_of::<T>(queue, "roots of unity", &roots.collect::<Vec<_>>())?;
        Ok(Self { kernels, roots, is_for_sources: false })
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

    pub(super) fn sweep_columns(
        &self,
        queue: &mut Queue,
        levels: &Buffer,
        scratch: &mut Buffer,
    ) -> Result<()> {
        let arguments =
            [Read(levels), Read(&self.roots), Integer(self.is_for_sources.into()), Write(scratch)];
        queue.launch(Compute, &self.kernels.solve_columns, &arguments)
    }

    pub(super) fn subtract_gradient(
        &self,
        queue: &mut Queue,
        [levels, auxiliary]: [&Buffer; 2],
        scratch: &mut Buffer,
        state: &mut Buffer,
    ) -> Result<()> {
        let arguments =
            [Read(levels), Read(&self.roots), Read(auxiliary), Write(scratch), Write(state)];
        queue.launch(Compute, &self.kernels.subtract_gradient, &arguments)
    }

    pub(super) fn transform_potential(
        &self,
        queue: &mut Queue,
        scratch: &mut Buffer,
    ) -> Result<()> {
        queue.launch(Compute, &self.kernels.potential, &[Read(&self.roots), Write(scratch)])
    }
}
