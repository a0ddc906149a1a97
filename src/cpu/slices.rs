//! The parts of arrays that lie like fields.

use std::ops::Range;

use super::array::Array;
use super::layout::{Layout, Strip};
use crate::real::Real;

/// Each row of an array that has this `shape` from the slab's first level on, in [z][y][x] order.
fn rows(layout: &Layout, shape: [usize; 3]) -> impl Iterator<Item = Range<usize>> {
    let whole = Strip { first: [0, 0, layout.slab.own().start], size: shape };
    layout.strips(whole, whole.points()).into_iter().flat_map(|strip| {
        let first = layout.offset(strip.first);
        layout.rows(strip).map(move |row| first + row.start..first + row.start + row.length)
    })
}

pub(super) fn copy_out<T: Real>(layout: &Layout, array: &[T], shape: [usize; 3]) -> Vec<f64> {
    let mut values = Vec::with_capacity(shape.iter().product());
    for row in rows(layout, shape) {
        values.extend(array[row].iter().map(|value| Into::<f64>::into(*value)));
    }
    values
}

pub(super) fn copy_in<T: Real>(
    layout: &Layout,
    array: &mut [T],
    shape: [usize; 3],
    values: &[f64],
) {
    for (row, values) in rows(layout, shape).zip(values.chunks(shape[layout.axes[0]])) {
        array[row].iter_mut().zip(values).for_each(|(to, from)| *to = T::of(*from));
    }
}

/// Cuts some ascending `ranges` out of an array.
pub(super) fn cut<T>(
    mut array: &mut [T],
    ranges: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = &mut [T]> {
    let mut passed = 0;
    ranges.map(move |range| {
        let (part, rest) =
            std::mem::take(&mut array)[range.start - passed..].split_at_mut(range.len());
        (array, passed) = (rest, range.end);
        part
    })
}

/// A strip with its part of some arrays. Each part starts with the halo of the strip's first row.
pub(super) type Parts<'a, T> = (Strip, Vec<&'a mut [T]>);

/// Cuts `arrays` into strips of about so many `points`, on some of the `levels`.
pub(super) fn by_strip<'a, T: Real>(
    layout: &Layout,
    levels: Range<usize>,
    points: usize,
    arrays: impl IntoIterator<Item = &'a mut Array<T>>,
) -> Vec<Parts<'a, T>> {
    let (strips, arrays) = (layout.strips(layout.cells(levels), points), Vec::from_iter(arrays));
    let mut all: Vec<Parts<T>> =
        strips.iter().map(|strip| (*strip, Vec::with_capacity(arrays.len()))).collect();
    for array in arrays {
        let parts = cut(array, strips.iter().map(|strip| layout.extent(*strip)));
        all.iter_mut().zip(parts).for_each(|((_, own), part)| own.push(part));
    }
    all
}
