//! Periodic halos. `kernels/halo.cu` is the CUDA twin.
//!
//! They are filled outward a point at a time, which also serves a grid narrower than its halo.

use std::ops::Range;

use rayon::prelude::*;

use crate::model::{Layout, X, Y, Z};
use crate::real::Real;

/// The levels of a field, each of which starts with its halo. The top lid of w is left out.
pub(super) fn levels<'a, T>(layout: &Layout, field: &'a mut [T]) -> &'a mut [T] {
    let first = layout.origin - row_start(layout, 0);
    &mut field[first..][..layout.size[Z] * layout.strides[Z]]
}

/// Where row `j` starts within a level.
#[inline]
pub(super) fn row_start(layout: &Layout, j: usize) -> usize {
    (layout.halo + j) * layout.strides[Y] + layout.halo
}

pub(super) fn fill<T: Real>(layout: &Layout, field: &mut [T]) {
    levels(layout, field).par_chunks_mut(layout.strides[Z]).for_each(|level| {
        fill_along_x(layout, level, 0..layout.size[Y]);
        fill_along_y(layout, level);
    });
}

#[inline]
pub(super) fn fill_along_x<T: Real>(layout: &Layout, level: &mut [T], rows: Range<usize>) {
    let nx = layout.size[X];
    for out in 0..layout.halo {
        for j in rows.clone() {
            let first = row_start(layout, j);
            level[first - 1 - out] = level[first + nx - 1 - out];
            level[first + nx + out] = level[first + out];
        }
    }
}

/// Copies whole rows, so the halos along x must be filled first.
pub(super) fn fill_along_y<T: Real>(layout: &Layout, level: &mut [T]) {
    let (ny, halo, stride) = (layout.size[Y], layout.halo, layout.strides[Y]);
    let mut copy_row = |from: usize, to: usize| {
        level.copy_within(from * stride..(from + 1) * stride, to * stride);
    };
    for out in 0..halo {
        copy_row(halo + ny - 1 - out, halo - 1 - out);
        copy_row(halo + out, halo + ny + out);
    }
}
