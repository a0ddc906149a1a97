//! How a field lies in memory, on either backend.

use super::{Model, X, Y, Z};

/// Levels of padded rows. Each level has a periodic or mirrored halo in x and y, so a stencil is a
/// set of constant offsets. The velocity on a far side wall lies in that halo. Stencils shrink
/// toward the lids, so z needs no halo. Every field has room for the extra level of w.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub size: [usize; 3],
    pub halo: usize,
    pub strides: [usize; 3],
    /// The offset of point (0, 0, 0).
    pub origin: usize,
    pub length: usize,
}

impl Layout {
    /// Each row's first point is aligned to `alignment` values. The padding between two rows holds
    /// the east halo of one and the west halo of the next.
    pub fn new(model: &Model, alignment: usize) -> Self {
        let size = model.grid.size;
        let halo = model.scheme.reach().max(model.terms.halo);
        let row = (size[X] + 2 * halo).next_multiple_of(alignment);
        let level = row * (size[Y] + 2 * halo);
        let lead = halo.next_multiple_of(alignment);
        Self {
            size,
            halo,
            strides: [1, row, level],
            origin: lead + halo * row,
            length: lead + level * (size[Z] + 1),
        }
    }

    /// The offset of the first point of row `j` of level `k`.
    #[inline]
    pub fn row(&self, j: usize, k: usize) -> usize {
        self.origin + j * self.strides[Y] + k * self.strides[Z]
    }
}
