//! How the tendency kernels divide the fields and the grid, as kernels/tile.cuh lays a tile out.

use std::ops::Range;

use rayon::prelude::*;

use crate::discretisation::DiscreteModel;
use crate::gpu::launch::{Capacity, WARP};
use crate::gpu::storage::Storage;
use crate::grid::{W, X, Y, Z};
use crate::real::Precision;

/// More would spill registers. The first kernel needs no velocity besides, and so can take a fifth.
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

    /// The fields of each tendency kernel, on a GPU with ample shared memory.
    pub fn all(fields: usize) -> Vec<Self> {
        Self::at_most(fields, [FIELDS_A_KERNEL + 1, FIELDS_A_KERNEL])
    }

    /// The fewest groups with at most so many fields in the first, and in each of the others.
    /// Those are about even, and the first takes a second tracer only to spare one of them.
    fn at_most(fields: usize, [most_in_first, most]: [usize; 2]) -> Vec<Self> {
        let kernels = fields.saturating_sub(most_in_first).div_ceil(most);
        let first = fields.saturating_sub(kernels * most).max(FIELDS_A_KERNEL).min(fields);
        let ends =
            (1..=kernels).map(|kernel| first + ((fields - first) * kernel).div_ceil(kernels));
        let ends: Vec<usize> = [0, first].into_iter().chain(ends).collect();
        ends.windows(2).map(|ends| Self { first: ends[0], count: ends[1] - ends[0] }).collect()
    }
}

#[derive(Clone, Copy)]
pub(in crate::gpu) struct TendencyTiling {
    pub group: Group,
    /// The rows of a tile, each of which is one warp long.
    pub rows: usize,
    pub rows_a_thread: usize,
    /// How many levels above and below its own a block has in shared memory.
    pub levels_ahead: usize,
    pub levels_behind: usize,
    /// How many levels further ahead it has φ. With none, each level takes a second barrier.
    pub potential_ahead: usize,
    /// How many blocks should fit a multiprocessor, which caps their registers.
    pub blocks: usize,
    reach: usize,
    defers_gradient: bool,
    precision: Precision,
    capacity: Capacity,
}

impl TendencyTiling {
    /// The tiling of each kernel. A group is as large as it can be without needing a smaller tile,
    /// or leaving one block alone on a multiprocessor.
    pub(super) fn all(model: &DiscreteModel, storage: &Storage) -> Vec<Self> {
        let base = Self::of_velocity(model, storage);
        let fits = |first, count| {
            Self { group: Group { first, count }, ..base }.resident_blocks() >= base.blocks.min(2)
        };
        let most_in_first = FIELDS_A_KERNEL + usize::from(fits(0, FIELDS_A_KERNEL + 1));
        let most = (1..=FIELDS_A_KERNEL).rfind(|count| fits(FIELDS_A_KERNEL, *count)).unwrap_or(1);
        let groups = Group::at_most(model.fields.len(), [most_in_first, most]);
        groups.into_iter().map(|group| base.of_group(group)).collect()
    }

    /// The tiling for the velocity and the first tracer.
    fn of_velocity(model: &DiscreteModel, storage: &Storage) -> Self {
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
            group: Group { first: 0, count: model.fields.len().min(FIELDS_A_KERNEL) },
            rows: size[Y].next_power_of_two().min(rows),
            rows_a_thread,
            levels_ahead: reach - 1,
            levels_behind: usize::from(reach == 1),
            potential_ahead: 0,
            blocks: 1,
            reach,
            defers_gradient: storage.stages.defers_gradient,
            precision,
            capacity,
        };
        let columns = |rows: usize| size[X].div_ceil(WARP) * size[Y].div_ceil(rows);
        // A small grid needs small tiles to fill the GPU, and a wide stencil needs them to fit it.
        loop {
            let rows = tiling.rows;
            tiling.rows_a_thread = rows_a_thread.min(rows.div_ceil(4));
            let fits = capacity.fits(tiling.shared_bytes());
            let fills = columns(rows) * size[Z] >= 8 * capacity.multiprocessors;
            if rows > 4 && !fills || !fits && (rows > 8 || tiling.levels_ahead == 0 && rows > 1) {
                tiling.rows /= 2;
            } else if !fits && tiling.levels_ahead > 0 {
                tiling.levels_ahead -= 1;
            } else {
                break;
            }
        }
        tiling.blocks = resident_rows / rows_a_thread / tiling.threads()[Y];
        Self { blocks: tiling.resident_blocks(), ..tiling }
    }

    /// How many of its `blocks` have room in a multiprocessor's shared memory.
    fn resident_blocks(&self) -> usize {
        let bytes = self.shared_bytes();
        if self.capacity.fits(bytes) { self.capacity.blocks(self.blocks, bytes) } else { 0 }
    }

    /// The same tile for another group, with what its spare registers and shared memory allow.
    fn of_group(self, group: Group) -> Self {
        let or_else = |tiling: Self, other| {
            if tiling.resident_blocks() == tiling.blocks { tiling } else { other }
        };
        let mut tiling = Self { group, ..self };
        tiling.blocks = tiling.resident_blocks();
        // A lone block of few tracers has too little work between its barriers to hide them.
        if group.count <= FIELDS_A_KERNEL / 2 && self.threads()[Y] == MOST_TILE_ROWS {
            tiling = or_else(Self { rows_a_thread: 2, blocks: 2, ..tiling }, tiling);
        }
        or_else(Self { potential_ahead: 1, ..tiling }, tiling)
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
    pub fn shared_bytes(&self) -> usize {
        let (rows, bytes, Group { first, count }) = (self.rows, self.precision.bytes(), self.group);
        let ring = |fields: usize, border: usize, levels: usize| {
            let pitch = WARP + 2 * border.next_multiple_of(16 / bytes);
            (levels + 2) * fields * pitch * (rows + 2 * border)
        };
        let optional = |is_needed: bool, ring: usize| if is_needed { ring } else { 16 / bytes };
        let velocity_border = if first > W { 1 } else { self.reach };
        let rings = ring(count, self.reach, self.levels_ahead + self.levels_behind)
            + optional(first > W, ring(3, 1, 0))
            + optional(self.defers_gradient, ring(1, velocity_border + 1, self.potential_ahead));
        let fluxes = 2 * count * (self.threads()[Y] * WARP + rows) + 2 * (WARP + rows);
        ((rings + fluxes) * bytes).next_multiple_of(16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Case;
    use crate::advection::Scheme;

    const H100: Capacity = Capacity { multiprocessors: 132, shared_bytes: 227 << 10 };

    fn tilings(
        scheme: &str,
        fields: usize,
        precision: Precision,
        capacity: Capacity,
    ) -> Vec<TendencyTiling> {
        let case = Case::example("benchmark").unwrap().set("physics.advection", scheme).unwrap();
        let add = |case: Case, n| case.set(&format!("fields.q{n}.initial"), 0).unwrap();
        let model = (4..fields).fold(case, add).plan().unwrap().model;
        TendencyTiling::all(&model, &Storage::new(&model, precision, capacity))
    }

    #[test]
    fn each_field_has_one_kernel_whose_blocks_fit_the_gpu() {
        let small = Capacity { multiprocessors: 28, shared_bytes: 99 << 10 };
        for ((scheme, _), fields) in
            Scheme::NAMES.into_iter().flat_map(|scheme| [4, 5, 6, 8, 13].map(|n| (scheme, n)))
        {
            for capacity in [small, Capacity::A100, H100] {
                for precision in [Precision::F32, Precision::F64] {
                    let tilings = tilings(scheme, fields, precision, capacity);
                    assert!(tilings.iter().flat_map(|tiling| tiling.group.fields()).eq(0..fields));
                    for tiling in &tilings {
                        let room = capacity.shared_bytes / tiling.shared_bytes();
                        assert!((1..=room).contains(&tiling.blocks), "{scheme}, {fields} fields");
                        assert!(tiling.group.count > 0 && tiling.rows == tilings[0].rows);
                    }
                }
            }
        }
    }

    #[test]
    fn less_shared_memory_makes_the_groups_smaller_rather_than_the_tiles() {
        for (capacity, fields, counts) in [
            (H100, 5, &[5][..]),
            (H100, 8, &[4, 4]),
            (H100, 13, &[5, 4, 4]),
            (Capacity::A100, 5, &[4, 1]),
            (Capacity::A100, 8, &[4, 2, 2]),
            (Capacity::A100, 13, &[4, 3, 3, 3]),
        ] {
            let tilings = tilings("weno5", fields, Precision::F64, capacity);
            assert!(tilings.iter().map(|tiling| &tiling.group.count).eq(counts), "{counts:?}");
            assert!(tilings[0].rows == MOST_TILE_ROWS && tilings[0].levels_ahead == 2);
        }
    }
}
