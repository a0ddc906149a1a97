//! How the tendency kernels divide the fields and the grid, as kernels/tile.cuh lays a tile out.

use std::ops::Range;

use rayon::prelude::*;

use crate::discretisation::DiscreteModel;
use crate::gpu::launch::{Capacity, WARP};
use crate::gpu::storage::Storage;
use crate::grid::{W, X, Y, Z};
use crate::real::Precision;

const FIELDS_A_KERNEL: usize = 4;
/// The rows of any tile divide this.
pub(in crate::gpu) const MOST_TILE_ROWS: usize = 16;

/// The fields that one tendency kernel steps.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct Group {
    pub first: usize,
    pub count: usize,
}

impl Group {
    pub fn fields(self) -> Range<usize> {
        self.first..self.first + self.count
    }

    /// The fields of each tendency kernel. The first group is full, and the others are about even.
    pub fn all(fields: usize) -> Vec<Self> {
        let first = fields.min(FIELDS_A_KERNEL);
        let (rest, kernels) = (fields - first, (fields - first).div_ceil(FIELDS_A_KERNEL));
        let ends = (1..=kernels).map(|kernel| first + (rest * kernel).div_ceil(kernels));
        let ends: Vec<usize> = [0, first].into_iter().chain(ends).collect();
        ends.windows(2).map(|ends| Self { first: ends[0], count: ends[1] - ends[0] }).collect()
    }
}

#[derive(Clone, Copy)]
pub(in crate::gpu) struct TendencyTiling {
    /// The rows of a tile, each of which is one warp long.
    pub rows: usize,
    pub rows_a_thread: usize,
    /// How many levels above and below its own a block has in shared memory.
    pub levels_ahead: usize,
    pub levels_behind: usize,
    /// How many blocks should fit a multiprocessor, which caps their registers.
    pub blocks: usize,
    reach: usize,
    precision: Precision,
    capacity: Capacity,
}

impl TendencyTiling {
    pub(super) fn new(model: &DiscreteModel, storage: &Storage) -> Self {
        let (precision, capacity) = (storage.transform.element, storage.capacity);
        let (size, reach) = (model.own_shape(storage.layout.size), model.scheme.reach());
        // The narrowest stencils wait on memory, and gain from more blocks that hold the level below.
        // Any more rows on a multiprocessor would spill registers, which costs far more.
        let has_formulas = model.routines.sources.is_some()
            || model.routines.fluxes.iter().flatten().any(Option::is_some);
        let (rows, rows_a_thread, resident_rows) = match (precision, reach) {
            (Precision::F64, 1) => (8, 2, if has_formulas { 16 } else { 24 }),
            (Precision::F64, _) => (16, 1, 16),
            (Precision::F32, 1) if !has_formulas => (16, 2, 48),
            (Precision::F32, _) => (16, 2, 32),
        };
        let mut tiling = Self {
            rows: size[Y].next_power_of_two().min(rows),
            rows_a_thread,
            levels_ahead: reach - 1,
            levels_behind: usize::from(reach == 1),
            blocks: 1,
            reach,
            precision,
            capacity,
        };
        let bytes = |tiling: &Self| {
            storage
                .stages
                .groups
                .iter()
                .map(|group| tiling.shared_bytes(*group))
                .fold(0, usize::max)
        };
        let columns = |rows: usize| size[X].div_ceil(WARP) * size[Y].div_ceil(rows);
        // A small grid needs small tiles to fill the GPU, and a wide stencil needs them to fit it.
        loop {
            let rows = tiling.rows;
            tiling.rows_a_thread = rows_a_thread.min(rows.div_ceil(4));
            let fits = capacity.fits(bytes(&tiling));
            let fills = columns(rows) * size[Z] >= 8 * capacity.multiprocessors;
            if rows > 4 && !fills || !fits && (rows > 8 || tiling.levels_ahead == 0 && rows > 1) {
                tiling.rows /= 2;
            } else if !fits && tiling.levels_ahead > 0 {
                tiling.levels_ahead -= 1;
            } else {
                break;
            }
        }
        let resident_warps = resident_rows / rows_a_thread;
        tiling.blocks = capacity.blocks(resident_warps / tiling.threads()[Y], bytes(&tiling));
        tiling
    }

    /// The blocks of one layer of tiles, over so many columns and rows.
    pub fn layer(&self, columns: usize, rows: usize) -> usize {
        columns.div_ceil(WARP) * rows.div_ceil(self.rows)
    }

    /// How many layers of so many `tiles` should share the `levels`.
    pub fn layers(&self, tiles: usize, levels: usize) -> usize {
        // On a long march blocks drift apart, and no longer share their halos in the cache.
        let longest = if self.reach == 1 { 32 } else { levels };
        levels.div_ceil(self.capacity.marched_levels([levels, longest], tiles, self.blocks))
    }

    /// For each tile, the first of the levels from which anything may read a solid cell, and their end.
    pub fn levels_near_solid(&self, model: &DiscreteModel, storage: &Storage) -> Vec<f64> {
        let (grid, [columns, rows, nz]) = (&model.grid, storage.layout.size);
        // Fluxes are found one cell past a tile, from the codes of cells on either side.
        let margin = model.halo().max(model.routines.vertical_reach) + 2;
        let of_tile = |tile: usize| {
            let corner =
                [tile % columns.div_ceil(WARP) * WARP, tile / columns.div_ceil(WARP) * self.rows];
            let around = |axis: usize, cells: usize| {
                corner[axis] as isize - margin as isize..(corner[axis] + cells + margin) as isize
            };
            let has_solid = |k: &usize| {
                let cell = |column, row| {
                    if storage.rows_run_along_y {
                        [row, column, *k as isize]
                    } else {
                        [column, row, *k as isize]
                    }
                };
                around(Y, self.rows)
                    .any(|row| around(X, WARP).any(|column| !grid.is_fluid(cell(column, row))))
            };
            let ends = (0..nz).find(has_solid).zip((0..nz).rfind(has_solid));
            ends.map_or([0; 2], |(lowest, highest)| {
                [lowest.saturating_sub(margin), highest + margin + 1]
            })
            .map(|k| k as f64)
        };
        let tiles = if grid.solid.is_some() { self.layer(columns, rows) } else { 0 };
        (0..tiles).into_par_iter().flat_map_iter(of_tile).collect()
    }

    pub fn threads(&self) -> [usize; 2] {
        [WARP, self.rows / self.rows_a_thread]
    }

    /// The size of `TileMemory`, which the kernel checks.
    pub fn shared_bytes(&self, group: Group) -> usize {
        let (rows, bytes) = (self.rows, self.precision.bytes());
        let ring = |fields: usize, border: usize, levels: usize| {
            let pitch = WARP + 2 * border.next_multiple_of(16 / bytes);
            (levels + 2) * fields * pitch * (rows + 2 * border)
        };
        let velocity = if group.first > W { ring(3, 1, 0) } else { 16 / bytes };
        let fluxes = 2 * group.count * (self.threads()[Y] * WARP + rows) + 2 * (WARP + rows);
        ((ring(group.count, self.reach, self.levels_ahead + self.levels_behind)
            + velocity
            + fluxes)
            * bytes)
            .next_multiple_of(16)
    }
}
