//! How a field lies in the host's memory, and how a sweep over it is cut into strips and rows.

use std::ops::Range;

use crate::discretisation::DiscreteModel;
use crate::formula::Row;
use crate::grid::{Grid, Slab, X, Y, Z};

/// The values in a cache line, in f64.
const ROW_ALIGNMENT: usize = 8;

/// Levels of padded rows, with a halo in x and y, so that a stencil is a set of constant offsets.
///
/// An absent axis has no halo and a stride of 0. So the rows, along which loops vectorise, run
/// along x, or along y if x is absent, or along z in a single column.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Of the whole grid.
    pub size: [usize; 3],
    pub slab: Slab,
    /// The axis along a row, the one from row to row of a strip, and the one from strip to strip.
    pub axes: [usize; 3],
    pub horizontal: [usize; 2],
    pub halos: [usize; 3],
    pub strides: [usize; 3],
    /// Every array has room for one level more than is held, which is the top lid of w.
    pub length: usize,
    first_level: usize,
    /// The offset of point (0, 0) of the first level.
    origin: usize,
}

/// The horizontal axes, with the one that is contiguous in memory first.
pub(super) fn horizontal_axes(grid: &Grid) -> [usize; 2] {
    if grid.is_absent(X) { [Y, X] } else { [X, Y] }
}

/// A box of points. One that is swept has neighbouring rows, so it is one piece of an array.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Strip {
    pub first: [usize; 3],
    pub size: [usize; 3],
}

impl Strip {
    #[inline(always)]
    pub fn indices(self, axis: usize) -> Range<usize> {
        self.first[axis]..self.first[axis] + self.size[axis]
    }

    /// The same box, but with these `indices` along `axis`.
    #[inline(always)]
    pub fn with(self, axis: usize, indices: Range<usize>) -> Self {
        let pick = |own: [usize; 3], other: usize| {
            let along = |n: usize| if n == axis { other } else { own[n] };
            [along(X), along(Y), along(Z)]
        };
        Self { first: pick(self.first, indices.start), size: pick(self.size, indices.len()) }
    }

    /// The same box, so many points further along `axis`.
    #[inline(always)]
    pub fn moved(self, axis: usize, points: usize) -> Self {
        let Range { start, end } = self.indices(axis);
        self.with(axis, start + points..end + points)
    }

    /// Its part that lies within `indices` along `axis`.
    #[inline(always)]
    pub fn within(self, axis: usize, indices: Range<usize>) -> Option<Self> {
        let own = self.indices(axis);
        let shared = own.start.max(indices.start)..own.end.min(indices.end);
        (!shared.is_empty()).then(|| self.with(axis, shared))
    }

    pub fn points(self) -> usize {
        self.size.iter().product()
    }
}

impl From<[Range<usize>; 3]> for Strip {
    fn from([x, y, z]: [Range<usize>; 3]) -> Self {
        Self { first: [x.start, y.start, z.start], size: [x.len(), y.len(), z.len()] }
    }
}

/// The points of a strip that one loop runs over.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub first: [usize; 3],
    /// Which row of the strip it starts with.
    pub row: usize,
    /// How far its first point lies from that of the strip.
    pub start: usize,
    pub length: usize,
}

impl Line {
    /// Its part of `values`, which start at the strip's first point. All such parts have one
    /// length, so a loop over them needs no bounds checks.
    #[inline(always)]
    pub fn of<T>(self, values: &[T]) -> &[T] {
        &values[self.start..][..self.length]
    }

    #[inline(always)]
    pub fn of_mut<T>(self, values: &mut [T]) -> &mut [T] {
        &mut values[self.start..][..self.length]
    }
}

impl Layout {
    pub fn new(model: &DiscreteModel) -> Self {
        let (grid, slab, halo) = (&model.grid, model.slab, model.layout(1).halo);
        let halos = [X, Y, Z].map(|axis| if axis == Z || grid.is_absent(axis) { 0 } else { halo });
        let mut axes = [X, Y, Z];
        axes.sort_by_key(|axis| grid.is_absent(*axis));
        let (mut strides, mut stride) = ([0; 3], 1);
        for axis in axes.into_iter().take_while(|axis| *axis != Z) {
            strides[axis] = stride;
            stride = (stride * (grid.size[axis] + 2 * halo)).next_multiple_of(ROW_ALIGNMENT);
        }
        strides[Z] = stride;
        let lead = halos[axes[0]].next_multiple_of(ROW_ALIGNMENT);
        let (below_grid, levels) = slab.stored();
        Self {
            size: grid.size,
            slab,
            axes,
            horizontal: horizontal_axes(grid),
            halos,
            strides,
            length: lead + stride * (levels + 1),
            first_level: slab.held().start,
            origin: lead + halos[axes[1]] * strides[axes[1]] + below_grid * stride,
        }
    }

    /// Where a point lies in an array.
    #[inline(always)]
    pub fn offset(&self, point: [usize; 3]) -> usize {
        self.origin + self.distance([0, 0, self.first_level], point)
    }

    /// How far apart two points lie in an array.
    #[inline(always)]
    pub fn distance(&self, from: [usize; 3], to: [usize; 3]) -> usize {
        let along = |axis: usize| (to[axis] - from[axis]) * self.strides[axis];
        along(X) + along(Y) + along(Z)
    }

    /// The values from the first point of `strip` to its last, with the gaps between its rows.
    #[inline(always)]
    pub fn span(&self, strip: Strip) -> usize {
        self.distance([1; 3], strip.size) + 1
    }

    /// The offsets of a strip of whole rows, with the halos at their ends.
    pub fn extent(&self, strip: Strip) -> Range<usize> {
        let (first, halo) = (self.offset(strip.first), self.halos[self.axes[0]]);
        first - halo..first + self.span(strip) + halo
    }

    /// The offsets of some levels, each of which starts with its halo.
    pub fn levels(&self, levels: Range<usize>) -> Range<usize> {
        let start = self.offset([0, 0, levels.start]) - self.distance([0; 3], self.halos);
        start..start + levels.len() * self.strides[Z]
    }

    /// All the cells of some levels.
    pub fn cells(&self, levels: Range<usize>) -> Strip {
        [0..self.size[X], 0..self.size[Y], levels].into()
    }

    /// Cuts a box into strips of about so many `points`, in the order of memory. A row that has a
    /// halo is never cut.
    pub fn strips(&self, whole: Strip, points: usize) -> Vec<Strip> {
        let [along, across, _] = self.axes;
        let mut most = [1; 3];
        most[along] = if along == Z { points } else { whole.size[along] }.max(1);
        most[across] = (points / most[along]).max(1);
        let cut = |strips: Vec<Strip>, axis: usize| {
            let Range { start, end } = whole.indices(axis);
            let each = (end - start).div_ceil((end - start).div_ceil(most[axis]).max(1)).max(1);
            let parts = (start..end).step_by(each).map(|first| first..end.min(first + each));
            let cut = |strip: Strip| parts.clone().map(move |part| strip.with(axis, part));
            strips.into_iter().flat_map(cut).collect()
        };
        self.axes.into_iter().rev().fold(vec![whole], cut)
    }

    /// Whether a strip can hold neighbours along `axis`.
    #[inline(always)]
    pub fn is_within_strips(&self, axis: usize) -> bool {
        axis != self.axes[2] && self.strides[axis] != 0
    }

    /// The rows of a strip.
    #[inline(always)]
    pub fn rows(&self, strip: Strip) -> impl Iterator<Item = Line> + use<> {
        self.lines(strip, false)
    }

    /// The rows of a strip, or else one line through them all, if it `may_join` them and they are
    /// nearly whole. What is computed between them is of no use, but costs less than a loop's start.
    #[inline(always)]
    pub fn lines(&self, strip: Strip, may_join: bool) -> impl Iterator<Item = Line> + use<> {
        let [along, across, _] = self.axes;
        let (count, length) = if may_join && strip.size[along] >= (self.size[along] / 2).max(2) {
            (1, self.span(strip))
        } else {
            (strip.size[across], strip.size[along])
        };
        let stride = self.strides[across];
        (0..count).map(move |row| Line {
            first: strip.moved(across, row).first,
            row,
            start: row * stride,
            length,
        })
    }

    /// The rows of a strip that lie within one level: in a single column, each point.
    #[inline(always)]
    pub fn level_rows(&self, strip: Strip) -> impl Iterator<Item = Line> + use<> {
        let across = if self.halos[self.axes[1]] > 0 { self.axes[1] } else { Z };
        let (stride, length) = (self.strides[across], self.size[self.horizontal[0]]);
        (0..strip.size[across]).map(move |row| Line {
            first: strip.moved(across, row).first,
            row,
            start: row * stride,
            length,
        })
    }

    /// A row as formulas take it.
    pub fn row(&self, line: Line) -> Row {
        Row::along(self.axes[0], line.first, line.length)
    }
}
