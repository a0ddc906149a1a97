//! The sizes of what a model keeps on the device.

use std::ops::Range;

use super::launch::{Capacity, Region, TransformShape};
use super::stages::Stages;
use super::tiling::FusedTiling;
use crate::discretisation::{Backgrounds, DiscreteModel};
use crate::grid::{Layout, X, Y, Z};
use crate::real::Precision;

/// The least that a GPU moves to or from its memory.
pub(super) const SECTOR_BYTES: usize = 32;

pub(super) struct Storage {
    /// Its x and y have changed places if `rows_run_along_y`.
    pub layout: Layout,
    /// A warp takes cells of one row, so a grid without x has its rows along y.
    pub rows_run_along_y: bool,
    pub stages: Stages,
    pub backgrounds: Backgrounds,
    pub transform: TransformShape,
    /// Whether the transform's fast and slow axes have walls.
    pub walls: [bool; 2],
    pub capacity: Capacity,
    /// Set if the solve for φ has transforms of its own, in place of cuFFT.
    pub fused: Option<FusedTiling>,
    fields: usize,
    auxiliary_arrays: usize,
}

fn in_rows([nx, ny, nz]: [usize; 3], rows_run_along_y: bool) -> [usize; 3] {
    if rows_run_along_y { [ny, nx, nz] } else { [nx, ny, nz] }
}

impl Storage {
    pub fn new(model: &DiscreteModel, precision: Precision, capacity: Capacity) -> Self {
        let ([nx, ny, _], slab) = (model.grid.size, model.slab);
        let [lead, _] = slab.margins(slab.potential_depths());
        let rows_run_along_y = model.grid.is_absent(X) && ny > 1;
        let size = in_rows(model.grid.size, rows_run_along_y);
        // Rows start on a cache line, or on a sector where a line would be mostly padding.
        let alignment = if size[X] >= 64 { 128 } else { SECTOR_BYTES } / precision.bytes();
        // With one cell in x, the real transform runs along y.
        let (fast, slow) = if nx > 1 { (nx, ny) } else { (ny, 1) };
        let [in_x, in_y, _] = model.grid.bounded;
        let layout = Layout::new(size, slab, model.halo(), alignment);
        let stages = Stages::new(model, &layout, precision);
        Self {
            layout,
            rows_run_along_y,
            backgrounds: Backgrounds::plan(model),
            transform: TransformShape {
                element: precision,
                fast,
                slow,
                batch: slab.own().len(),
                // Only the tridiagonal solve unpacks, so no other kernel may read the spectrum.
                is_packed: fast.is_multiple_of(2)
                    && fast > 2
                    && !(in_x || in_y || slab.has_neighbours()),
                lead,
                room: if stages.has_own_scratch() {
                    usize::MAX
                } else {
                    model.fields.len() * layout.length
                },
            },
            stages,
            walls: if nx > 1 { [in_x, in_y] } else { [in_y, false] },
            capacity,
            fused: FusedTiling::new(model, precision, capacity),
            fields: model.fields.len(),
            auxiliary_arrays: model.routines.auxiliary_arrays,
        }
    }

    /// How far apart neighbours along x, y and z lie.
    pub fn strides(&self) -> [usize; 3] {
        in_rows(self.layout.strides, self.rows_run_along_y)
    }

    /// All the fields lie in one buffer, one after another.
    pub fn state_length(&self) -> usize {
        self.fields * self.layout.length
    }

    /// The lengths of each of the two states, of the increments, and of the projection's own scratch,
    /// if the solve works in `scratch` elements. Without its own, any of the others may serve.
    pub fn lengths(&self, scratch: usize) -> [usize; 3] {
        if self.stages.has_own_scratch() {
            [
                self.state_length(),
                self.stages.increments_of(self.fields) * self.layout.length,
                scratch,
            ]
        } else {
            let length = self.state_length().max(scratch);
            [length, length, 0]
        }
    }

    /// Where the fused solve keeps four values for each mode and batch of levels, or six on a
    /// slab, from which kernels/sweeps_yz.cuh restarts. They take the place of φ, which comes later, if they fit.
    pub fn restarts(&self) -> Range<usize> {
        let batches = |fused: FusedTiling| self.transform.batch.div_ceil(fused.yz.lines);
        let each = if self.layout.slab.is_whole() { 4 } else { 6 };
        let length = each * self.transform.modes() * self.fused.map_or(0, batches);
        let start =
            if length <= self.transform.spectrum_start() { 0 } else { self.transform.work_start() };
        start..start + length
    }

    /// The elements that the solve for φ works in, but for cuFFT's work area.
    pub fn scratch_length(&self) -> usize {
        self.transform.work_start().max(self.restarts().end)
    }

    pub fn auxiliary_length(&self) -> usize {
        self.auxiliary_arrays * self.layout.length
    }

    /// Slow modes m and n − m count as one.
    pub fn mode_pairs(&self) -> usize {
        (self.transform.fast / 2 + 1) * (self.transform.slow / 2 + 1)
    }

    /// The modes that have pivots of their own, as in kernels/tridiagonal.cu.
    pub fn distinct_modes(&self) -> usize {
        let [fast_walls, slow_walls] = self.walls;
        let complex = if slow_walls { self.transform.modes() } else { self.mode_pairs() };
        complex * if fast_walls { 2 } else { 1 }
    }

    /// The fused solve finds its pivots as it goes, from those at the bottom of its slab.
    pub fn pivots_length(&self) -> usize {
        match self.fused {
            None => self.distinct_modes() * self.transform.batch,
            Some(_) if self.layout.slab.is_whole() => 0,
            Some(_) => 2 * self.transform.modes(),
        }
    }

    /// The columns of each rank's share of the reduced system in
    /// kernels/partitioned_tridiagonal.cu.
    pub fn reduced_columns(&self) -> usize {
        (2 * self.transform.modes()).div_ceil(self.layout.slab.ranks)
    }

    pub fn responses_length(&self) -> usize {
        if self.layout.slab.is_whole() {
            0
        } else {
            3 * self.layout.slab.ranks * self.reduced_columns()
        }
    }

    /// The most points of one field that kernels/halo.cuh fills, on each level and on the top lid.
    pub fn halo_points(&self) -> usize {
        let Layout { size, halo, .. } = self.layout;
        let end = halo.next_multiple_of(SECTOR_BYTES / self.transform.element.bytes());
        2 * (halo * (size[X] + 2 * halo) + end * size[Y]) * (self.layout.slab.held().len() + 1)
    }

    /// The points of a field within the state, or of an auxiliary array, from level `k` on.
    pub fn region(&self, array: usize, k: usize, shape: [usize; 3]) -> Region {
        let Layout { strides, length, .. } = self.layout;
        Region {
            start: array * length + self.layout.row(0, k),
            shape: in_rows(shape, self.rows_run_along_y),
            row_stride: strides[Y],
            rows_a_level: strides[Z] / strides[Y],
        }
    }
}
