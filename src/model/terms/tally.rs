//! The totals that build up as the run steps.

use crate::formula::{Boundary, Ranges};
use crate::model::{Grid, RK3_STAGES, X, Y, Z};

/// What clipping has added to a weighted sum of the fields. It lies in one of the stored arrays.
#[derive(Clone, Debug)]
pub(crate) struct ClipTotal {
    pub array: usize,
    /// For every field.
    pub coefficients: Vec<f64>,
}

/// A flux through a wall, integrated with the weights by which the steps apply it.
///
/// Its values lie among the profiles, one for each cell beside the wall.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tally {
    pub boundary: Boundary,
    pub start: usize,
    pub strides: [usize; 3],
    pub length: usize,
}

impl Tally {
    pub(super) fn new(grid: &Grid, boundary: Boundary, start: usize) -> Self {
        let [nx, ny, nz] =
            [X, Y, Z].map(|axis| if axis == boundary.axis { 1 } else { grid.size[axis] });
        let mut strides = [1, nx, nx * ny];
        strides[boundary.axis] = 0;
        Self { boundary, start, strides, length: nx * ny * nz }
    }

    pub(super) fn cells(self, grid: &Grid) -> Ranges {
        let (mut cells, Boundary { axis, high, .. }) = (grid.ranges([false; 3]), self.boundary);
        let index = if high { grid.size[axis] - 1 } else { 0 };
        cells[axis] = index..=index;
        cells
    }

    /// The share of a whole step that rests on the tendency of `stage`.
    pub fn weight(stage: usize) -> f64 {
        RK3_STAGES[stage].0 + RK3_STAGES.get(stage + 1).map_or(0.0, |next| next.1)
    }
}
