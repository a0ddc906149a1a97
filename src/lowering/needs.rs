//! What formulas need besides the fields: results of passes, and totals that build up over the run.

use std::ops::Range;

use crate::formula::{Boundary, Moment, Ranges};
use crate::grid::{Grid, Partition, Slab, X, Y, Z};
use crate::real::Real;

/// Something that is computed over the whole grid before the formulas that read it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// A formula's value in each cell, kept in an auxiliary array.
    Store { array: usize, filling: Filling },
    /// A mean for each level up to `last`, or else one for the whole volume.
    Mean { start: usize, last: Option<usize> },
    /// The diagnosed pressure, kept in an auxiliary array.
    Pressure { array: usize },
    /// An array that clipping adds to, and that no pass fills.
    Clipped,
}

/// How an auxiliary array is filled from its formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filling {
    Plain,
    /// With values computed in f64, whatever the precision of the fields.
    Precise,
    /// With the sum over the cells above, and half of the cell's own value.
    Integral,
    /// With the sum over the whole column.
    ColumnTotal,
    /// With each cell's height, once the host has sorted the fluid by the formula.
    Sorted,
    /// With the formula of the next state, at a moment of a trial step.
    Trial(Moment),
    /// With what a program has set, and not from a formula.
    Given,
}

impl Filling {
    pub fn is_integral(self) -> bool {
        matches!(self, Self::Integral | Self::ColumnTotal)
    }

    /// Replaces the `parts` of an integral by its values, level by level. Gives the totals.
    pub fn integrate<T: Real>(self, parts: &mut [T], level_length: usize) -> Vec<T> {
        let mut above = vec![T::zero(); level_length];
        for level in parts.rchunks_mut(level_length) {
            for (value, above) in level.iter_mut().zip(&mut above) {
                (*value, *above) = (*above + T::of(0.5) * *value, *above + *value);
            }
        }
        if self == Self::ColumnTotal {
            parts.chunks_mut(level_length).for_each(|level| level.copy_from_slice(&above));
        }
        above
    }
}

/// What clipping has added to a weighted sum of the fields. It lies in an auxiliary array.
#[derive(Clone, Debug)]
pub(crate) struct ClipTotal {
    pub array: usize,
    /// The weight of every field in the sum.
    pub coefficients: Vec<f64>,
}

/// A flux through a wall, integrated with the weights by which the steps apply it.
///
/// Its values lie in the lookup table, one for each cell beside the wall.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FluxIntegral {
    pub boundary: Boundary,
    pub start: usize,
    pub strides: [usize; 3],
    pub length: usize,
}

impl FluxIntegral {
    pub(super) fn new(grid: &Grid, boundary: Boundary, start: usize) -> Self {
        let [nx, ny, nz] =
            [X, Y, Z].map(|axis| if axis == boundary.axis { 1 } else { grid.size[axis] });
        let mut strides = [1, nx, nx * ny];
        strides[boundary.axis] = 0;
        Self { boundary, start, strides, length: nx * ny * nz }
    }

    pub fn cells(self, grid: &Grid) -> Ranges {
        let (mut cells, Boundary { axis, high, .. }) = (grid.ranges([false; 3]), self.boundary);
        let index = if high { grid.size[axis] - 1 } else { 0 };
        cells[axis] = index..=index;
        cells
    }

    pub fn partition(self, grid: &Grid) -> Partition {
        let [_, _, levels] = self.cells(grid);
        Partition::Stacked { plane: self.length / levels.clone().count(), stride: 1, levels }
    }

    /// Where the values that a `slab` adds to lie in the lookup table.
    pub fn own_values(self, grid: &Grid, slab: Slab) -> Range<usize> {
        let part = self.partition(grid).part(slab);
        self.start + part.start..self.start + part.end
    }
}
