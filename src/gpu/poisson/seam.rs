//! The flux through the seam of a periodic z.

use super::fused::{FUSED_SOLVE, SWEEPS};
use crate::error::Result;
use crate::gpu::assembly::{Assembly, File, embed, plain};
use crate::gpu::launch::Argument::{Read, Write};
use crate::gpu::launch::Stream::Compute;
use crate::gpu::launch::{Buffer, Element, Kernel, Parameter, Queue, Region};
use crate::gpu::storage::Storage;
use crate::gpu::tiling::FusedTiling;
use crate::gpu::transfers::{Staging, read_in_pieces};
use crate::grid::Z;
use crate::ranks::Ranks;

const FOR_CUFFT: [File; 5] =
    embed!["spectrum.cuh", "pivots.cuh", "columns.cuh", "seam.cuh", "seam.cu"];
const FOR_FUSED: [File; 3] = embed!["columns.cuh", "seam.cuh", "seam_yz.cu"];

pub(super) struct SeamKernels {
    find: Kernel,
    add: Kernel,
}

impl SeamKernels {
    /// Gives `None` if z has lids.
    pub fn assemble(assembly: &mut Assembly) -> Option<Self> {
        use Parameter::{Read, Write};
        if assembly.model.grid.bounded[Z] {
            return None;
        }
        let (storage, real) = (assembly.storage, assembly.precision);
        let columns = plain(2 * storage.transform.modes());
        let find = if let Some(FusedTiling { yz, .. }) = storage.fused {
            assembly.add_unit(&[&FUSED_SOLVE[..], &SWEEPS, &FOR_FUSED].concat(), "");
            let parameters = [Read(real), Write(real), Write(Element::F64)];
            let shape = (storage.transform.fast / 2 + 1, [yz.threads, 1]);
            assembly.program.declare_sharing("seam_flux_y", &parameters, shape, yz.shared_bytes)
        } else {
            assembly.add_unit(&FOR_CUFFT, "");
            assembly.program.declare("seam_flux", &[Read(real), Write(Element::F64)], columns)
        };
        let parameters = [Read(Element::F64), Write(real)];
        Some(Self { find, add: assembly.program.declare("add_seam_flux", &parameters, columns) })
    }
}

pub(super) struct Seam {
    kernels: SeamKernels,
    /// The flux in each of the spectrum's `columns`.
    fluxes: Buffer,
    columns: usize,
}

impl Seam {
    pub fn new(queue: &mut Queue, kernels: SeamKernels, storage: &Storage) -> Result<Self> {
        let columns = 2 * storage.transform.modes();
        let fluxes = queue.allocate("fluxes through the seam", Element::F64, columns)?;
        Ok(Self { kernels, fluxes, columns })
    }

    /// The fused solve gives its `roots` of unity.
    pub fn cut(
        &mut self,
        (queue, staging): (&mut Queue, &mut Staging),
        ranks: &Ranks,
        roots: Option<&Buffer>,
        scratch: &mut Buffer,
    ) -> Result<()> {
        let Self { kernels: SeamKernels { find, add }, fluxes, columns } = self;
        match roots {
            Some(roots) => {
                queue.launch(Compute, find, &[Read(roots), Write(scratch), Write(fluxes)])
            }
            None => queue.launch(Compute, find, &[Read(scratch), Write(fluxes)]),
        }?;
        if !ranks.is_alone() {
            let mut parts = read_in_pieces(queue, staging, fluxes, 0..*columns)?;
            ranks.total(&mut parts)?;
            queue.upload(&parts, fluxes, Region::flat(*columns))?;
        }
        queue.launch(Compute, add, &[Read(fluxes), Write(scratch)])
    }
}
