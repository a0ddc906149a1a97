//! The topography as the backends take it: a code for each cell, and a list of the boundary's cells.

use std::ops::Range;

use rayon::prelude::*;

use super::DiscreteModel;
use crate::grid::{BoundaryCell, X, Y, Z, stepped};

/// The most boundary cells that are summed together.
const CHUNK_CELLS: usize = 2048;

/// A cell's entry in the mask, which is 0 in the solid. `kernels/solid.cuh` is the CUDA twin.
///
/// Its lowest bit is 1 in the fluid. Three more bits for each axis give the distance of the cell's
/// low face from the solid: how many fluid cells lie in a row on its shorter side, up to the
/// scheme's reach.
#[derive(Clone, Copy)]
pub(crate) struct MaskCode(pub u32);

impl MaskCode {
    #[inline(always)]
    pub fn distance(self, axis: usize) -> usize {
        (self.0 >> (1 + 3 * axis) & 7) as usize
    }

    /// Whether a field is stepped at its point of this cell.
    #[inline(always)]
    pub fn is_open(self, field: usize) -> bool {
        if field <= Z { self.distance(field) > 0 } else { self.0 > 0 }
    }
}

impl DiscreteModel {
    /// The code of a cell that no stencil reaches the solid from.
    pub fn open_code(&self) -> MaskCode {
        MaskCode(1 + (0b001_001_001 << 1) * self.scheme.reach() as u32)
    }

    fn code(&self, cell: [isize; 3]) -> MaskCode {
        let is_fluid = |axis, steps| self.grid.is_fluid(stepped(cell, axis, steps));
        let distance = |axis: usize| {
            let cells = 0..self.scheme.reach() as isize;
            cells.take_while(|n| is_fluid(axis, *n) && is_fluid(axis, -1 - n)).count() as u32
        };
        MaskCode(if is_fluid(X, 0) {
            1 + (distance(X) << 1) + (distance(Y) << 4) + (distance(Z) << 7)
        } else {
            0
        })
    }

    /// The codes of the levels that the slab holds, with `halos`, in an array that has this `length`
    /// and these `strides`, and the first held cell at `origin`.
    pub fn tabulate_mask(
        &self,
        length: usize,
        origin: usize,
        strides: [usize; 3],
        halos: [usize; 2],
    ) -> Vec<f64> {
        let (mut codes, reach) = (vec![0.0; length], self.scheme.reach() as isize);
        let lead = halos[X] * strides[X] + halos[Y] * strides[Y];
        let levels = codes[origin - lead..].par_chunks_mut(strides[Z]).zip(self.slab.held());
        levels.for_each(|(level, k)| {
            for row in 0..self.grid.size[Y] + 2 * halos[Y] {
                let [j, k] = [row as isize - halos[Y] as isize, k as isize];
                let is_near = self.grid.has_solid_near([j, k], reach);
                for column in 0..self.grid.size[X] + 2 * halos[X] {
                    let code = if is_near {
                        self.code([column as isize - halos[X] as isize, j, k])
                    } else {
                        self.open_code()
                    };
                    level[column * strides[X] + row * strides[Y]] = code.0.into();
                }
            }
        });
        codes
    }
}

/// The slab's fluid cells that touch the solid, basin by basin. The iteration for the pressure has
/// vectors with a value for each.
#[derive(Debug, Default)]
pub(crate) struct BoundaryCells {
    pub cells: Vec<BoundaryCell>,
    /// Runs of cells of one basin, which are summed together.
    pub chunks: Vec<Range<usize>>,
    /// Which of the whole grid's boundary cells they are.
    pub own: Range<usize>,
    /// Where each of those lies among `cells`.
    pub places: Vec<usize>,
    /// Where each of the slab's rows starts in `places`, and then where the last one ends.
    pub row_starts: Vec<usize>,
}

impl BoundaryCells {
    pub(super) fn new(model: &DiscreteModel) -> Self {
        let Some(solid) = &model.grid.solid else { return Self::default() };
        let (levels, ny) = (model.slab.own(), model.grid.size[Y]);
        let first_of = |row: usize| {
            solid.boundary.partition_point(|cell| cell.point[Z] * ny + cell.point[Y] < row)
        };
        let own = first_of(levels.start * ny)..first_of(levels.end * ny);
        let mut order: Vec<usize> = own.clone().collect();
        order.sort_by_key(|number| solid.boundary[*number].basin);
        let mut places = vec![0; own.len()];
        order.iter().enumerate().for_each(|(place, number)| places[number - own.start] = place);
        let cells: Vec<BoundaryCell> =
            order.into_iter().map(|number| solid.boundary[number]).collect();
        let pieces =
            cells.chunk_by(|a, b| a.basin == b.basin).flat_map(|basin| basin.chunks(CHUNK_CELLS));
        let chunks = pieces
            .scan(0, |end, piece| Some(std::mem::replace(end, *end + piece.len())..*end))
            .collect();
        let row_starts =
            (levels.start * ny..=levels.end * ny).map(|row| first_of(row) - own.start).collect();
        Self { cells, chunks, own, places, row_starts }
    }

    pub fn basin_of(&self, chunk: &Range<usize>) -> usize {
        self.cells[chunk.start].basin
    }
}
