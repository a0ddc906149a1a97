//! The kernel that keeps groups of tracers positive.

use super::assembly::{Assembly, File, embed};
use super::constants::Header;
use super::launch::{Argument, Buffer, Element, Kernel, Parameter, Queue, Region, Stream};
use super::transfers::zeros;
use crate::error::Result;

const POSITIVE: [File; 2] = embed!["sweep.cuh", "positive.cu"];

pub(super) struct ClipKernel {
    kernel: Kernel,
    groups: usize,
    pub tiles: usize,
}

pub(super) struct Clipper {
    clip: ClipKernel,
    pub clipped_amounts: Buffer,
    /// Whether some negative values may be unmarked, as those that were loaded or received are.
    pub looks_everywhere: bool,
}

impl ClipKernel {
    pub fn assemble(assembly: &mut Assembly) -> Option<Self> {
        use Parameter::{Integer, Read, Write};
        let (model, real) = (assembly.model, assembly.precision);
        let (groups, totals, mut header) =
            (&model.positive, &model.routines.clip_totals, Header::default());
        groups.first()?;
        header.constant("int GROUPS", groups.len());
        header.table("WEIGHTS", groups.iter().map(|group| &group.weights));
        header.constant("int TOTALS", totals.len());
        header.table("COEFFICIENTS", totals.iter().map(|total| &total.coefficients));
        header.list("int ARRAYS", totals.iter().map(|total| total.array));
        assembly.add_unit_with(&header.0, &POSITIVE, "");
        let shape = assembly.tiled_over(model.slab.held().len(), assembly.tiling.sweep);
        let parameters = [
            Write(real),
            Write(real),
            Read(real),
            Integer,
            Write(Element::F32),
            Write(Element::F64),
        ];
        let kernel = assembly.program.declare("clip", &parameters, shape);
        Some(Self { kernel, groups: groups.len(), tiles: shape.0 })
    }
}

impl Clipper {
    pub fn new(queue: &mut Queue, clip: ClipKernel) -> Result<Self> {
        Ok(Self {
            clipped_amounts: zeros::<f64>(queue, "clipped amounts", clip.groups * clip.tiles)?,
            looks_everywhere: true,
            clip,
        })
    }

    /// What each tile has clipped of one group.
    pub fn region(&self, group: usize) -> Region {
        Region { start: group * self.clip.tiles, ..Region::flat(self.clip.tiles) }
    }

    pub fn launch(
        &mut self,
        queue: &mut Queue,
        state: &mut Buffer,
        auxiliary: &mut Buffer,
        levels: &Buffer,
        negatives: &mut Buffer,
    ) -> Result<()> {
        use Argument::{Integer, Read, Write};
        let (everywhere, amounts) =
            (Integer(self.looks_everywhere.into()), Write(&mut self.clipped_amounts));
        let arguments =
            [Write(state), Write(auxiliary), Read(levels), everywhere, Write(negatives), amounts];
        queue.launch(Stream::Compute, &self.clip.kernel, &arguments)
    }
}
