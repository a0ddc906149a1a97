//! The solve along z for each horizontal mode. `kernels/tridiagonal.cu` is the CUDA twin.

use std::f64::consts::PI;

use multiversion::multiversion;
use rayon::prelude::*;
use rustfft::num_complex::Complex;

use super::fourier::modes;
use crate::model::{Grid, X, Y, Z};
use crate::real::Real;

/// How many modes one task sweeps together.
const MODES_A_TASK: usize = 512;

/// 1/Δz across face `k`, or 0 on a lid.
pub(super) fn coupling(grid: &Grid, k: usize) -> f64 {
    if k == 0 || k == grid.size[Z] { 0.0 } else { 1.0 / grid.face_thickness(k) }
}

/// In [z][mode] order.
pub(super) fn reciprocal_pivots<T: Real>(grid: &Grid) -> Vec<T> {
    let eigenvalue = |axis: usize, mode: usize| {
        let cells = grid.size[axis];
        let angle = PI * mode.min(cells - mode) as f64 / cells as f64;
        (2.0 * angle.sin() / grid.spacing(axis)).powi(2)
    };
    let ny = grid.size[Y];
    let eigenvalues: Vec<f64> =
        (0..modes(grid)).map(|mode| eigenvalue(X, mode / ny) + eigenvalue(Y, mode % ny)).collect();
    // A pivot is its upper coupling plus an excess, whose recurrence never subtracts.
    let mut inherited = vec![0.0; eigenvalues.len()];
    let mut pivots = Vec::with_capacity(eigenvalues.len() * grid.size[Z]);
    for k in 0..grid.size[Z] {
        let (thickness, upper) = (grid.thickness(k), coupling(grid, k + 1));
        for (eigenvalue, inherited) in eigenvalues.iter().zip(&mut inherited) {
            let excess = eigenvalue * thickness + *inherited;
            // The mean mode's last pivot is 0: its potential is free, and is pinned to 0 there.
            let reciprocal = if upper + excess > 0.0 { 1.0 / (upper + excess) } else { 0.0 };
            *inherited = upper * excess * reciprocal;
            pivots.push(T::of(reciprocal));
        }
    }
    pivots
}

/// Replaces the right-hand sides in `spectrum`, in [z][mode] order, with the solutions.
pub(super) fn solve<T: Real>(grid: &Grid, reciprocal_pivots: &[T], spectrum: &mut [Complex<T>]) {
    let modes = modes(grid);
    let mut tasks: Vec<Vec<_>> =
        (0..modes.div_ceil(MODES_A_TASK)).map(|_| Vec::with_capacity(grid.size[Z])).collect();
    for (level, pivots) in spectrum.chunks_mut(modes).zip(reciprocal_pivots.chunks(modes)) {
        let pieces = level.chunks_mut(MODES_A_TASK).zip(pivots.chunks(MODES_A_TASK));
        tasks.iter_mut().zip(pieces).for_each(|(task, piece)| task.push(piece));
    }
    tasks.into_par_iter().for_each(|mut levels| sweep(grid, &mut levels));
}

/// The Thomas algorithm, on many modes at once. Each level has their values and reciprocal pivots.
#[multiversion(targets("x86_64+avx2"))]
fn sweep<T: Real>(grid: &Grid, levels: &mut [(&mut [Complex<T>], &[T])]) {
    let zeros = [Complex::new(T::zero(), T::zero()); MODES_A_TASK];
    let mut below = &zeros[..];
    for (k, (values, pivots)) in levels.iter_mut().enumerate() {
        let lower = T::of(coupling(grid, k));
        for ((value, below), pivot) in values.iter_mut().zip(below).zip(*pivots) {
            *value = (*value + below * lower) * *pivot;
        }
        below = values;
    }
    let mut above = &zeros[..];
    for (k, (values, pivots)) in levels.iter_mut().enumerate().rev() {
        let upper = T::of(coupling(grid, k + 1));
        for ((value, above), pivot) in values.iter_mut().zip(above).zip(*pivots) {
            *value = *value + above * (upper * *pivot);
        }
        above = values;
    }
}
