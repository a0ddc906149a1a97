//! How a field lies in a GPU's memory, and in messages between ranks.

use std::ops::Range;

use super::slab::Slab;
use super::{X, Y, Z};

/// Levels of padded rows. Each level has a periodic or mirrored halo in x and y, so a stencil is a
/// set of constant offsets. The velocity on a far side wall lies in that halo. Stencils shrink
/// toward the lids, so z needs a halo only toward another rank, or across the seam. Every array has room for one more
/// level, which is the top lid of w.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// Of the whole grid.
    pub size: [usize; 3],
    pub slab: Slab,
    pub halo: usize,
    pub strides: [usize; 3],
    /// The lowest level of the grid that is held.
    pub first_level: usize,
    /// The offset of point (0, 0) of that level.
    pub origin: usize,
    pub length: usize,
}

impl Layout {
    /// Each row's first point is aligned to `alignment` values. The padding between two rows holds
    /// the east halo of one and the west halo of the next.
    pub fn new(size: [usize; 3], slab: Slab, halo: usize, alignment: usize) -> Self {
        let row = (size[X] + 2 * halo).next_multiple_of(alignment);
        let level = row * (size[Y] + 2 * halo);
        let lead = halo.next_multiple_of(alignment);
        let (below_grid, levels) = slab.stored();
        Self {
            size,
            slab,
            first_level: slab.held().start,
            halo,
            strides: [1, row, level],
            origin: lead + halo * row + below_grid * level,
            length: lead + level * (levels + 1),
        }
    }

    /// The offset of the first point of row `j` of level `k`.
    #[inline]
    pub fn row(&self, j: usize, k: usize) -> usize {
        self.origin + j * self.strides[Y] + (k - self.first_level) * self.strides[Z]
    }

    /// The offsets of some levels, each of which starts with its halo.
    pub fn levels(&self, levels: Range<usize>) -> Range<usize> {
        let start = self.row(0, levels.start) - self.halo * (self.strides[Y] + 1);
        start..start + levels.len() * self.strides[Z]
    }
}
