//! Makhoul's way to a cosine transform between walls, through a Fourier transform of equal length.
//!
//! The points along a walled axis are reordered beforehand, and the modes are turned and mixed
//! afterwards. With walls in x, the real part of x mode m then holds cosine m, and the imaginary
//! part cosine Nx − m.

use std::f64::consts::PI;

use multiversion::multiversion;
use num_complex::Complex;

use super::layout::horizontal_axes;
use crate::grid::{Grid, X, Y};
use crate::real::Real;

/// The point that goes at `position` of `points`: the even ones rise, and then the odd ones fall.
#[inline(always)]
pub(super) fn reordered(position: usize, points: usize) -> usize {
    if 2 * position < points { 2 * position } else { 2 * (points - position) - 1 }
}

/// Undoes [`reordered`].
#[inline(always)]
pub(super) fn position(point: usize, points: usize) -> usize {
    if point.is_multiple_of(2) { point / 2 } else { points - 1 - point / 2 }
}

pub(super) struct Cosine<T> {
    /// exp(−iπm/2N) for each mode m up to N/2 of a walled axis, and 1 for a periodic one.
    turns: [Vec<Complex<T>>; 2],
    rows: usize,
}

impl<T: Real> Cosine<T> {
    /// The factors for this grid, or `None` if it has no side walls.
    pub fn new(grid: &Grid) -> Option<Self> {
        let turns = |axis: usize| {
            let step = if grid.bounded[axis] { -0.5 * PI / grid.size[axis] as f64 } else { 0.0 };
            let angles = (0..=grid.size[axis] / 2).map(|mode| step * mode as f64);
            angles.map(|angle| Complex::new(T::of(angle.cos()), T::of(angle.sin()))).collect()
        };
        let axes = horizontal_axes(grid);
        (grid.bounded[X] || grid.bounded[Y])
            .then(|| Self { turns: axes.map(turns), rows: grid.size[axes[1]] })
    }
}

/// Z(l) and Z(−l), once turned along x, become tZ(l) + t*Z(−l) and i(tZ(l) − t*Z(−l)). The
/// `spectrum` has the x modes from `first_mode` on.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
pub(super) fn from_fourier<T: Real>(
    cosine: &Cosine<T>,
    first_mode: usize,
    spectrum: &mut [Complex<T>],
) {
    for (column, turn) in spectrum.chunks_exact_mut(cosine.rows).zip(&cosine.turns[X][first_mode..])
    {
        column.iter_mut().for_each(|mode| *mode = *mode * turn);
        for ((positive, negative), turn) in opposite_modes(column).zip(&cosine.turns[Y][1..]) {
            let (a, b) = (*positive * turn, *negative * turn.conj());
            (*positive, *negative) = (a + b, times_i(a - b));
        }
    }
}

/// Undoes [`from_fourier`].
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
pub(super) fn to_fourier<T: Real>(
    cosine: &Cosine<T>,
    first_mode: usize,
    spectrum: &mut [Complex<T>],
) {
    for (column, turn) in spectrum.chunks_exact_mut(cosine.rows).zip(&cosine.turns[X][first_mode..])
    {
        for ((positive, negative), turn) in opposite_modes(column).zip(&cosine.turns[Y][1..]) {
            let (a, b) = (*positive * T::of(0.5), times_i(*negative) * T::of(0.5));
            (*positive, *negative) = ((a - b) * turn.conj(), (a + b) * turn);
        }
        column.iter_mut().for_each(|mode| *mode = *mode * turn.conj());
    }
}

/// Modes l and −l from l = 1 on. A mode that is its own opposite is a cosine already.
#[inline(always)]
fn opposite_modes<C>(column: &mut [C]) -> impl Iterator<Item = (&mut C, &mut C)> {
    let pairs = (column.len() - 1) / 2;
    let (positive, negative) = column[1..].split_at_mut(pairs);
    positive.iter_mut().zip(negative.iter_mut().rev())
}

#[inline(always)]
fn times_i<T: Real>(value: Complex<T>) -> Complex<T> {
    Complex::new(-value.im, value.re)
}
