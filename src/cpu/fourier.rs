//! The Fourier transform of one level, along x and y, or its cosine transform between walls.
//!
//! Two real rows go through each transform along x, as the real and imaginary parts of one complex
//! row. They are told apart by symmetry while they are transposed for the transform along y. Where
//! x is absent, the grid's y takes its place.

use std::sync::Arc;

use multiversion::multiversion;
use num_complex::Complex;
use rustfft::{Fft, FftPlanner};

use super::array::Scratch;
use super::cosine::{self, Cosine, reordered};
use super::layout::horizontal_axes;
use super::threads::Threads;
use crate::grid::{Grid, X, Y};
use crate::real::Real;

/// How many rows are transposed together: enough to use whole cache lines of the spectrum.
const BATCH_ROWS: usize = 16;
/// About how many points of a level one task transforms.
const POINTS_A_TASK: usize = 8192;

/// The modes of a level lie in [x mode][y mode] order. Negative x modes are left out.
pub(super) fn modes(grid: &Grid) -> usize {
    let [along, across] = horizontal_axes(grid);
    (grid.size[along] / 2 + 1) * grid.size[across]
}

/// The factor by which a transform and its inverse multiply a level.
pub(super) fn gain(grid: &Grid) -> f64 {
    (2 * grid.size[X] * grid.size[Y]) as f64
}

pub(super) struct Fourier<T> {
    size: [usize; 2],
    bounded: [bool; 2],
    forward: [Arc<dyn Fft<T>>; 2],
    inverse: [Arc<dyn Fft<T>>; 2],
    cosine: Option<Cosine<T>>,
    /// A whole number of batches.
    rows_a_task: usize,
    x_modes_a_task: usize,
}

/// What one level needs: its pairs of rows, and room for a task.
#[derive(Clone)]
pub(super) struct Workspace<T: Real> {
    pairs: Scratch<Complex<T>>,
    room: Room<T>,
}

#[derive(Clone)]
struct Room<T: Real> {
    rows: [Scratch<T>; 2],
    scratch: Scratch<Complex<T>>,
}

impl<T: Real> Room<T> {
    fn transform(&mut self, plan: &dyn Fft<T>, values: &mut [Complex<T>], length: usize) {
        if length > 1 {
            plan.process_with_scratch(values, &mut self.scratch);
        }
    }
}

impl<T: Real> Fourier<T> {
    pub fn new(grid: &Grid) -> Self {
        let (mut planner, axes) = (FftPlanner::new(), horizontal_axes(grid));
        let size = axes.map(|axis| grid.size[axis]);
        Self {
            size,
            bounded: axes.map(|axis| grid.bounded[axis]),
            forward: size.map(|length| planner.plan_fft_forward(length)),
            inverse: size.map(|length| planner.plan_fft_inverse(length)),
            cosine: Cosine::new(grid),
            rows_a_task: POINTS_A_TASK.div_ceil(size[X]).next_multiple_of(BATCH_ROWS),
            x_modes_a_task: POINTS_A_TASK.div_ceil(2 * size[Y]),
        }
    }

    pub fn workspace(&self) -> Workspace<T> {
        let plans = self.forward.iter().chain(&self.inverse);
        let scratch = plans.map(|plan| plan.get_inplace_scratch_len()).fold(0, usize::max);
        let [nx, ny] = self.size;
        let room = Room { rows: [nx; 2].map(Scratch::new), scratch: Scratch::new(scratch) };
        Workspace { pairs: Scratch::new(nx * ny.div_ceil(2)), room }
    }

    /// The threads that share each of so many `levels`: none, if whole levels keep them all busy.
    pub fn helpers(&self, threads: &Threads, levels: usize) -> Threads {
        let is_worth_sharing = self.size[Y] > self.rows_a_task && levels < 2 * threads.count();
        if is_worth_sharing { threads.clone() } else { Threads::NONE }
    }

    /// Transforms the level whose row `j` is given by `fill(j, row)`.
    pub fn forward(
        &self,
        helpers: &Threads,
        fill: impl Fn(usize, &mut [T]) + Sync,
        spectrum: &mut [Complex<T>],
        Workspace { pairs, room }: &mut Workspace<T>,
    ) {
        let [nx, ny] = self.size;
        let row_at = |position| if self.bounded[Y] { reordered(position, ny) } else { position };
        let tasks = pieces(pairs, 0, self.rows_a_task, nx * self.rows_a_task / 2);
        helpers.map(tasks, room, |room, (first, pairs)| {
            for (j, pair) in pieces(pairs, first, 2, nx) {
                let [first, second] = &mut room.rows;
                fill(row_at(j), first);
                // A last odd row is paired with itself.
                if j + 1 < ny {
                    fill(row_at(j + 1), second);
                }
                pair_up(first, if j + 1 < ny { second } else { first }, self.bounded[X], pair);
                room.transform(&*self.forward[X], pair, nx);
            }
        });
        let tasks = pieces(spectrum, 0, self.x_modes_a_task, self.x_modes_a_task * ny);
        helpers.map(tasks, room, |room, (first_mode, spectrum)| {
            separate(pairs, self.size, first_mode, spectrum);
            room.transform(&*self.forward[Y], spectrum, ny);
            if let Some(cosine) = &self.cosine {
                cosine::from_fourier(cosine, first_mode, spectrum);
            }
        });
    }

    /// Replaces the `spectrum` of a level by its rows, which [`Self::row`] then finds.
    pub fn inverse(
        &self,
        helpers: &Threads,
        spectrum: &mut [Complex<T>],
        Workspace { pairs, room }: &mut Workspace<T>,
    ) {
        let [nx, ny] = self.size;
        let tasks = pieces(spectrum, 0, self.x_modes_a_task, self.x_modes_a_task * ny);
        helpers.map(tasks, room, |room, (first_mode, spectrum)| {
            if let Some(cosine) = &self.cosine {
                cosine::to_fourier(cosine, first_mode, spectrum);
            }
            room.transform(&*self.inverse[Y], spectrum, ny);
        });
        let tasks = pieces(pairs, 0, self.rows_a_task, nx * self.rows_a_task / 2);
        helpers.map(tasks, room, |room, (first, pairs)| {
            for (j, batch) in pieces(pairs, first, BATCH_ROWS, nx * BATCH_ROWS / 2) {
                combine(spectrum, self.size, j, batch);
                room.transform(&*self.inverse[X], batch, nx);
            }
        });
        let level = &mut bytemuck::cast_slice_mut(spectrum)[..nx * ny];
        helpers.for_each(pieces(level, 0, self.rows_a_task, nx * self.rows_a_task), |(j, rows)| {
            unpair(&pairs[j / 2 * nx..], nx, self.bounded[X], rows);
        });
    }

    /// Row `j` of a `level` that has been transformed back.
    #[inline(always)]
    pub fn row<'a>(&self, level: &'a [T], j: usize) -> &'a [T] {
        let [nx, ny] = self.size;
        &level[if self.bounded[Y] { cosine::position(j, ny) } else { j } * nx..][..nx]
    }
}

/// Pieces of `values` of a given `length`, with numbers that count from `first` by `step`.
#[inline(always)]
fn pieces<V>(
    mut values: &mut [V],
    first: usize,
    step: usize,
    length: usize,
) -> impl Iterator<Item = (usize, &mut [V])> {
    (0..).map_while(move |nth| {
        let piece = values.split_off_mut(..length.min(values.len()))?;
        (!piece.is_empty()).then_some((first + nth * step, piece))
    })
}

/// The mode with the opposite wavenumber.
#[inline(always)]
fn mirror(mode: usize, nx: usize) -> usize {
    if mode == 0 { 0 } else { nx - mode }
}

/// If Z transforms a + ib, then 2A(m) = Z(m) + Z*(−m) and 2iB(m) = Z(m) − Z*(−m).
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn separate<T: Real>(
    pairs: &[Complex<T>],
    [nx, ny]: [usize; 2],
    first_mode: usize,
    spectrum: &mut [Complex<T>],
) {
    for first_row in (0..ny).step_by(BATCH_ROWS) {
        let (pairs, rows) =
            (&pairs[first_row / 2 * nx..], first_row..ny.min(first_row + BATCH_ROWS));
        for (mode, column) in pieces(spectrum, first_mode, 1, ny) {
            let both = |pair: usize| {
                let (z, mirrored) = (pairs[pair * nx + mode], pairs[pair * nx + mirror(mode, nx)]);
                [z + mirrored.conj(), Complex::new(z.im + mirrored.im, mirrored.re - z.re)]
            };
            let (even, odd) = column[rows.clone()].as_chunks_mut::<2>();
            for (pair, values) in even.iter_mut().enumerate() {
                *values = both(pair);
            }
            if let [last] = odd {
                *last = both(even.len())[0];
            }
        }
    }
}

/// Z(m) = A(m) + iB(m), and Z(−m) = A*(m) + iB*(m).
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn combine<T: Real>(
    spectrum: &[Complex<T>],
    [nx, ny]: [usize; 2],
    first_row: usize,
    pairs: &mut [Complex<T>],
) {
    let rows = first_row..ny.min(first_row + BATCH_ROWS);
    for (mode, column) in spectrum.chunks_exact(ny).enumerate() {
        let mut put = |pair: usize, [a, b]: [Complex<T>; 2]| {
            pairs[pair * nx + mirror(mode, nx)] = Complex::new(a.re + b.im, b.re - a.im);
            pairs[pair * nx + mode] = Complex::new(a.re - b.im, a.im + b.re);
        };
        let (even, odd) = column[rows.clone()].as_chunks::<2>();
        for (pair, values) in even.iter().enumerate() {
            put(pair, *values);
        }
        if let [last] = odd {
            put(even.len(), [*last; 2]);
        }
    }
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn pair_up<T: Real>(first: &[T], second: &[T], reorder: bool, pair: &mut [Complex<T>]) {
    let n = pair.len();
    let (first, second) = (&first[..n], &second[..n]);
    for position in 0..n {
        let i = if reorder { reordered(position, n) } else { position };
        pair[position] = Complex::new(first[i], second[i]);
    }
}

/// Fills some `rows` of `n` points from the real and the imaginary parts of `pairs`, in turn.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn unpair<T: Real>(pairs: &[Complex<T>], n: usize, reorder: bool, rows: &mut [T]) {
    for (j, row) in pieces(rows, 0, 1, n) {
        let (pair, row) = (&pairs[j / 2 * n..][..n], &mut row[..n]);
        for position in 0..n {
            let Complex { re, im } = pair[position];
            let value = if j.is_multiple_of(2) { re } else { im };
            row[if reorder { reordered(position, n) } else { position }] = value;
        }
    }
}
