//! How each kernel's work is divided among blocks. The shapes were chosen by timing on an H100.

mod fused;
mod tendency;

pub(super) use fused::{Batch, FusedTiling};
pub(super) use tendency::{Group, MOST_TILE_ROWS, TendencyTiling};

use super::launch::WARP;
use super::storage::Storage;
use crate::discretisation::DiscreteModel;
use crate::grid::{X, Y, Z};
use crate::real::Precision;

pub(super) const BLOCK_THREADS: usize = 256;
/// Enough blocks to fill a large GPU several times over.
const AMPLE_BLOCKS: usize = 2048;

pub(super) const COSINE_LEVELS: usize = 4;
/// About how many points one block sums for a level's mean.
const POINTS_A_SUM: usize = 8192;

/// What one block of each kernel covers.
pub(super) struct Tiling {
    /// One for each tendency kernel. Their tiles all have the same rows.
    pub tendencies: Vec<TendencyTiling>,
    pub projection: [usize; 3],
    /// Modes, segments, and the levels of a segment.
    pub solve: [usize; 3],
    /// The tile of the reductions, and of the passes of formulas.
    pub sweep: [usize; 3],
    pub mean_rows: usize,
}

pub(super) fn tiles(size: [usize; 3], tile: [usize; 3]) -> usize {
    [X, Y, Z].map(|axis| size[axis].div_ceil(tile[axis])).iter().product()
}

impl Tiling {
    pub fn new(model: &DiscreteModel, storage: &Storage) -> Self {
        let size = model.own_shape(storage.layout.size);
        // A long march amortises its first level, but a small grid needs many blocks.
        let sweep = |levels| [WARP, BLOCK_THREADS / WARP, levels];
        let mut sweeps = [16, 8, 4].into_iter().map(sweep);
        let width = size[X].next_power_of_two().clamp(WARP, 128);
        Self {
            tendencies: TendencyTiling::all(model, storage),
            projection: [width, BLOCK_THREADS / width, 2],
            solve: solve_tile(size[Z], storage.transform.element),
            sweep: sweeps.find(|tile| tiles(size, *tile) >= AMPLE_BLOCKS).unwrap_or(sweep(2)),
            mean_rows: POINTS_A_SUM.div_ceil(model.grid.size[X]),
        }
    }
}

/// Keeps a whole column in registers, up to 512 levels in f64 and 1024 in f32.
fn solve_tile(nz: usize, precision: Precision) -> [usize; 3] {
    const MOST_SEGMENTS: usize = 32;
    let most_levels = 128 / precision.bytes();
    let levels = nz.div_ceil(MOST_SEGMENTS).next_power_of_two().clamp(8, most_levels);
    let segments = nz.div_ceil(levels).min(MOST_SEGMENTS);
    // Small blocks wait less at their barriers, and a level of these modes fills a cache line.
    let least_modes = if levels == most_levels { 8 } else { 64 / precision.bytes() };
    [(BLOCK_THREADS / 2 / segments.next_power_of_two()).max(least_modes), segments, levels]
}
