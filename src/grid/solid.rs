//! Topography: which cells are fluid. A whole cell is either fluid or solid.

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::basins::Basins;
use super::{Grid, X, Y, Z};
use crate::formula::Stagger;

pub(crate) struct Solid {
    /// For every cell, in [z][y][x] order.
    is_fluid: Vec<bool>,
    /// For each row, whether it has a solid cell.
    has_solid: Vec<bool>,
    /// The fluid's share of the box's volume.
    pub fluid_share: f64,
    /// How many bodies of fluid there are that do not connect.
    pub basins: usize,
    /// The fluid cells that touch the solid, in [z][y][x] order.
    pub boundary: Vec<BoundaryCell>,
    /// For each level, the first fluid cell, or the first cell if it has none.
    references: Vec<[usize; 2]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BoundaryCell {
    pub point: [usize; 3],
    /// Whether the solid lies behind its low and its high face along each axis.
    pub is_closed: [[bool; 2]; 3],
    pub basin: usize,
}

impl std::fmt::Debug for Solid {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Solid").field("basins", &self.basins).finish_non_exhaustive()
    }
}

impl Solid {
    /// A hash of which cells are fluid.
    pub fn digest(&self) -> Vec<u8> {
        Sha256::digest(bytemuck::cast_slice::<bool, u8>(&self.is_fluid)).to_vec()
    }

    /// A bit for each cell, lowest bit first, which is set if the cell is fluid.
    pub fn bits(&self) -> Vec<u8> {
        let byte = |cells: &[bool]| cells.iter().rfold(0, |byte, cell| byte << 1 | u8::from(*cell));
        self.is_fluid.chunks(8).map(byte).collect()
    }
}

/// The cell so many `steps` along `axis` from `cell`.
pub(crate) fn stepped(mut cell: [isize; 3], axis: usize, steps: isize) -> [isize; 3] {
    cell[axis] += steps;
    cell
}

impl Grid {
    /// Makes solid every cell that is not marked. A grid with no such cell stays as it is.
    pub fn with_fluid(mut self, is_fluid: Vec<bool>) -> Self {
        let [nx, ny, _] = self.size;
        let has_solid: Vec<bool> =
            is_fluid.par_chunks(nx).map(|row| row.contains(&false)).collect();
        if !has_solid.contains(&true) {
            return self;
        }
        let levels = || is_fluid.chunks(nx * ny);
        let volumes = levels().enumerate().map(|(k, level)| {
            level.iter().filter(|is_fluid| **is_fluid).count() as f64 * self.thickness(k)
        });
        let fluid_share = volumes.sum::<f64>() / ((nx * ny) as f64 * self.length(Z));
        let firsts = levels().map(|level| level.iter().position(|is_fluid| *is_fluid).unwrap_or(0));
        let references = firsts.map(|first| [first % nx, first / nx]).collect();
        let basins = Basins::find(&self, &is_fluid);
        let solid = Solid {
            is_fluid,
            has_solid,
            fluid_share,
            basins: basins.count,
            boundary: Vec::new(),
            references,
        };
        self.solid = Some(solid);
        let boundary = self.boundary_cells(&basins);
        self.solid = self.solid.take().map(|solid| Solid { boundary, ..solid });
        self
    }

    fn boundary_cells(&self, basins: &Basins) -> Vec<BoundaryCell> {
        let [nx, ny, nz] = self.size;
        let rows = (0..ny * nz).into_par_iter().map(|row| [row % ny, row / ny]);
        let rows = rows.filter(|row| self.has_solid_near(row.map(|index| index as isize), 1));
        let of_row = |[j, k]: [usize; 2]| {
            (0..nx).filter_map(move |i| {
                let cell = [i, j, k].map(|index| index as isize);
                let sides = |axis| [-1, 1].map(|side| !self.is_fluid(stepped(cell, axis, side)));
                let is_closed = self.is_fluid(cell).then(|| [X, Y, Z].map(sides))?;
                let point = [i, j, k];
                (is_closed != [[false; 2]; 3]).then(|| BoundaryCell {
                    point,
                    is_closed,
                    basin: basins.of(point),
                })
            })
        };
        rows.flat_map_iter(of_row).collect()
    }

    /// The cell within the box that `index` stands for: its periodic image, or its mirror image in a
    /// wall.
    #[inline]
    pub fn image(&self, axis: usize, index: isize) -> usize {
        let cells = self.size[axis] as isize;
        if (0..cells).contains(&index) {
            return index as usize;
        }
        let wrapped = index.rem_euclid(if self.bounded[axis] { 2 * cells } else { cells });
        wrapped.min(2 * cells - 1 - wrapped) as usize
    }

    /// Whether a cell is fluid. It may lie outside the box.
    #[inline]
    pub fn is_fluid(&self, [i, j, k]: [isize; 3]) -> bool {
        self.solid.as_ref().is_none_or(|solid| {
            let row = self.image(Z, k) * self.size[Y] + self.image(Y, j);
            solid.is_fluid[row * self.size[X] + self.image(X, i)]
        })
    }

    /// Whether all the cells around one of `points` are fluid.
    pub fn is_open(&self, points: Stagger, point: [usize; 3]) -> bool {
        let around =
            |axis: usize| point[axis] as isize - isize::from(points[axis])..=point[axis] as isize;
        around(Z).all(|k| around(Y).all(|j| around(X).all(|i| self.is_fluid([i, j, k]))))
    }

    /// Whether row (j, k) has a solid cell, or any row that is up to `reach` away in y and in z.
    pub fn has_solid_near(&self, [j, k]: [isize; 2], reach: isize) -> bool {
        self.solid.as_ref().is_some_and(|solid| {
            let has_solid =
                |j, k| solid.has_solid[self.image(Z, k) * self.size[Y] + self.image(Y, j)];
            (k - reach..=k + reach).any(|k| (j - reach..=j + reach).any(|j| has_solid(j, k)))
        })
    }

    /// The top of the solid on which a column stands, or else the bottom of the box.
    pub fn bottom_height(&self, i: isize, j: isize) -> f64 {
        let solid_levels = (0..self.size[Z] as isize).take_while(|k| !self.is_fluid([i, j, *k]));
        self.position(Z, 2 * solid_levels.count() as isize)
    }

    /// The cell of level `k` whose buoyancy is taken for that of the level.
    pub fn level_reference(&self, k: usize) -> [usize; 3] {
        let [i, j] = self.solid.as_ref().map_or([0, 0], |solid| solid.references[k]);
        [i, j, k]
    }

    /// The fluid's share of the box's volume.
    pub fn fluid_share(&self) -> f64 {
        self.solid.as_ref().map_or(1.0, |solid| solid.fluid_share)
    }
}
