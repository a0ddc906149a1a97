//! Which grids take the fused solve for φ, and how its kernels divide them.

use crate::discretisation::DiscreteModel;
use crate::gpu::launch::{Capacity, WARP};
use crate::real::Precision;

/// The lengths of the transforms. Longer ones would not fit a block's registers.
const POINTS: std::ops::RangeInclusive<usize> = 32..=1024;

/// The rows that a block transforms along x together: enough to fill cache lines of the spectrum.
const ROWS: usize = 8;

/// What one block of a kernel transforms at a time.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct Batch {
    pub threads: usize,
    /// The rows of a transform along x, or the levels of one along y.
    pub lines: usize,
    pub shared_bytes: usize,
    /// How many blocks should fit a multiprocessor, which caps their registers.
    pub blocks: usize,
}

#[derive(Clone, Copy)]
pub(in crate::gpu) struct FusedTiling {
    pub divergence: Batch,
    pub yz: Batch,
    pub potential: Batch,
    pub gradient: Batch,
    /// How many levels a block corrects the velocity on.
    pub gradient_levels: usize,
}

/// Whether kernels/fourier.cuh has a butterfly for each prime factor.
fn has_small_factors(points: usize) -> bool {
    points == 1
        || [2, 3, 5, 7].iter().any(|p| points.is_multiple_of(*p) && has_small_factors(points / p))
}

/// The size of `Lines` in kernels/fourier.cuh.
fn bytes_of_lines(points: usize, lines: usize, precision: Precision) -> usize {
    let (bytes, banks) = (2 * precision.bytes(), 64 / precision.bytes());
    let gaps = if lines < banks && points.is_power_of_two() { points / 8 } else { 0 };
    lines * ((points + gaps).next_multiple_of(banks) + banks.div_ceil(lines)) * bytes
}

impl FusedTiling {
    /// Gives `None` where cuFFT must be used.
    pub fn new(model: &DiscreteModel, precision: Precision, capacity: Capacity) -> Option<Self> {
        let [nx, ny, nz] = model.own_size();
        let suits = |points: usize| POINTS.contains(&points) && has_small_factors(points);
        if !(suits(nx) && suits(ny)) {
            return None;
        }
        let batch = |threads: usize, lines, shared_bytes, resident_threads: usize| {
            let threads = threads.next_multiple_of(WARP);
            let blocks = capacity.blocks(resident_threads / threads, shared_bytes);
            Batch { threads, lines, shared_bytes, blocks }
        };
        // A thread takes one point of a line, or two of a long one.
        let threads =
            |points: usize, most: usize| points.div_ceil(if points > most { 2 } else { 1 });
        let (bytes, is_double) =
            (bytes_of_lines(nx, ROWS / 2, precision), precision == Precision::F64);
        let divergence = batch(threads(nx, 256), ROWS, bytes, 512);
        let potential = batch(threads(nx, 256), ROWS, bytes, 1024);
        let gradient =
            batch(threads(nx, 512), ROWS, bytes, if is_double || nx > 512 { 512 } else { 1024 });
        let gradient_levels =
            capacity.marched_levels([nz; 2], ny.div_ceil(ROWS - 1), gradient.blocks);
        let levels = if is_double && ny > 256 { 4 } else { 8 };
        let yz = batch(
            threads(ny, 256),
            levels,
            2 * bytes_of_lines(ny, levels, precision),
            if ny > 256 { 512 } else { 256 },
        );
        (capacity.fits(bytes) && capacity.fits(yz.shared_bytes)).then_some(Self {
            divergence,
            yz,
            potential,
            gradient,
            gradient_levels,
        })
    }
}
