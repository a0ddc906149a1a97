//! Periodic halos. `kernels/halo.cu` is the CUDA twin.

use rayon::prelude::*;

use crate::model::{Layout, Y, Z};
use crate::real::Real;

/// Splits a field into slabs of `levels` levels, each of which starts with its halo.
pub(super) fn slabs<'a, T: Real>(
    layout: &Layout,
    field: &'a mut [T],
    levels: usize,
) -> impl IndexedParallelIterator<Item = &'a mut [T]> {
    let first = layout.origin - row_start(layout, 0);
    field[first..][..(layout.size[Z] + 1) * layout.strides[Z]]
        .par_chunks_mut(levels * layout.strides[Z])
}

/// Where row `j` starts within a level.
#[inline]
pub(super) fn row_start(layout: &Layout, j: usize) -> usize {
    (layout.halo + j) * layout.strides[Y] + layout.halo
}

pub(super) fn fill<T: Real>(layout: &Layout, field: &mut [T]) {
    slabs(layout, field, 1).for_each(|level| fill_level(layout, level));
}

/// Works outward a point at a time, which also serves a grid narrower than its halo.
pub(super) fn fill_level<T: Real>(layout: &Layout, level: &mut [T]) {
    let ([nx, ny, _], halo, stride) = (layout.size, layout.halo, layout.strides[Y]);
    for j in 0..ny {
        let first = row_start(layout, j);
        for out in 0..halo {
            level[first - 1 - out] = level[first + nx - 1 - out];
            level[first + nx + out] = level[first + out];
        }
    }
    let mut copy_row = |from: usize, to: usize| {
        level.copy_within(from * stride..(from + 1) * stride, to * stride);
    };
    for out in 0..halo {
        copy_row(halo + ny - 1 - out, halo - 1 - out);
        copy_row(halo + out, halo + ny + out);
    }
}
