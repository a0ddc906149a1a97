//! The solve along z for each horizontal mode. `kernels/tridiagonal.cu` is the CUDA twin.
//!
//! The real and the imaginary part of a mode are each a column of their own.

use std::f64::consts::PI;

use multiversion::multiversion;

use super::fourier::modes;
use super::layout::horizontal_axes;
use super::threads::Threads;
use crate::grid::{Grid, Slab, Z};
use crate::real::Real;

/// The most columns that one task sweeps together, and the fewest that are worth a task.
pub(super) const COLUMNS_A_TASK: usize = 1024;
const LEAST_COLUMNS: usize = 64;

/// 1/Δz across face `k`, or 0 on a lid.
pub(super) fn coupling(grid: &Grid, k: usize) -> f64 {
    if k == 0 || k == grid.size[Z] { 0.0 } else { 1.0 / grid.face_thickness(k) }
}

/// λ = Σ (2/Δ)² sin²(πm/N) over x and y, for each column. The horizontal Laplacian is −λ there.
pub(super) fn eigenvalues(grid: &Grid) -> Vec<f64> {
    let eigenvalue = |axis: usize, mode: usize| {
        // Between walls, the longest wave is twice as long as the box.
        let period = grid.size[axis] * if grid.bounded[axis] { 2 } else { 1 };
        let angle = PI * mode.min(period - mode) as f64 / period as f64;
        (2.0 * angle.sin() / grid.spacing(axis)).powi(2)
    };
    let [along, across] = horizontal_axes(grid);
    let of_parts = |mode: usize| {
        let (real, other) =
            (mode / grid.size[across], eigenvalue(across, mode % grid.size[across]));
        let imaginary = if grid.bounded[along] { grid.size[along] - real } else { real };
        [real, imaginary].map(|part| eigenvalue(along, part) + other)
    };
    (0..modes(grid)).flat_map(of_parts).collect()
}

/// Hands over the reciprocal pivots of some columns, for so many `levels` from the bottom up.
pub(super) fn each_level<T: Real>(
    grid: &Grid,
    eigenvalues: &[f64],
    levels: usize,
    mut take: impl FnMut(usize, &[T]),
) {
    // A pivot is its upper coupling plus an excess, whose recurrence never subtracts.
    let (mut inherited, mut pivots) =
        (vec![0.0; eigenvalues.len()], vec![T::zero(); eigenvalues.len()]);
    for k in 0..levels {
        let (thickness, upper) = (grid.thickness(k), coupling(grid, k + 1));
        for ((eigenvalue, inherited), pivot) in
            eigenvalues.iter().zip(&mut inherited).zip(&mut pivots)
        {
            let excess = eigenvalue * thickness + *inherited;
            // The mean mode's last pivot is 0: its potential is free, and is pinned to 0 there.
            let reciprocal = if upper + excess > 0.0 { 1.0 / (upper + excess) } else { 0.0 };
            *inherited = upper * excess * reciprocal;
            *pivot = T::of(reciprocal);
        }
        take(k, &pivots);
    }
}

/// Fills the slab's `reciprocal_pivots`, in [z][column] order.
pub(super) fn factorise<T: Real>(grid: &Grid, slab: Slab, reciprocal_pivots: &mut [T]) {
    each_level(grid, &eigenvalues(grid), slab.own().end, |k, pivots| {
        if let Some(height) = k.checked_sub(slab.own().start) {
            reciprocal_pivots[height * pivots.len()..][..pivots.len()].copy_from_slice(pivots);
        }
    });
}

/// Replaces the right-hand sides in `spectrum`, in [z][column] order, with the solutions.
/// `entering` is what the other slabs put into each column, and is empty on one rank.
pub(super) fn solve<T: Real>(
    threads: &Threads,
    grid: &Grid,
    slab: Slab,
    reciprocal_pivots: &[T],
    entering: &[[T; 2]],
    spectrum: &mut [T],
) {
    let columns = 2 * modes(grid);
    let width =
        columns.div_ceil(threads.count()).next_multiple_of(LEAST_COLUMNS).min(COLUMNS_A_TASK);
    let mut tasks: Vec<Vec<_>> =
        (0..columns.div_ceil(width)).map(|_| Vec::with_capacity(slab.own().len())).collect();
    for (level, pivots) in spectrum.chunks_mut(columns).zip(reciprocal_pivots.chunks(columns)) {
        let pieces = level.chunks_mut(width).zip(pivots.chunks(width));
        tasks.iter_mut().zip(pieces).for_each(|(task, piece)| task.push(piece));
    }
    threads.for_each(tasks.into_iter().enumerate(), |(task, mut levels)| {
        let entering = entering.chunks(width).nth(task).unwrap_or_default();
        sweep(grid, slab.own().start, entering, &mut levels);
    });
}

/// The Thomas algorithm, on many columns. Each level has their values and reciprocal pivots.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn sweep<T: Real>(grid: &Grid, first: usize, entering: &[[T; 2]], levels: &mut [(&mut [T], &[T])]) {
    let ([mut rising, mut falling], fma) = ([[T::zero(); COLUMNS_A_TASK]; 2], target_fma!());
    for (column, ends) in entering.iter().enumerate() {
        [rising[column], falling[column]] = *ends;
    }
    let mut below = &rising[..];
    for (k, (values, pivots)) in levels.iter_mut().enumerate() {
        let lower = T::of(coupling(grid, first + k));
        for ((value, below), pivot) in values.iter_mut().zip(below).zip(*pivots) {
            *value = fma.of(*below, lower, *value) * *pivot;
        }
        below = values;
    }
    if let Some((lid, _)) = levels.get_mut(grid.size[Z] - 1 - first) {
        lid[..entering.len()].copy_from_slice(&falling[..entering.len()]);
    }
    let mut above = &falling[..];
    for (k, (values, pivots)) in levels.iter_mut().enumerate().rev() {
        let upper = T::of(coupling(grid, first + k + 1));
        for ((value, above), pivot) in values.iter_mut().zip(above).zip(*pivots) {
            *value = fma.of(*above, upper * *pivot, *value);
        }
        above = values;
    }
}
