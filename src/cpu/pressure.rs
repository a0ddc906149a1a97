//! The projection: Fourier transforms in x and y, and a tridiagonal solve in z for each mode.
//!
//! `kernels/projection.cu` and `kernels/tridiagonal.cu` are the CUDA twins.

use std::f64::consts::PI;
use std::sync::Arc;

use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlanner};

use super::flow::{Flow, along};
use super::halo;
use crate::error::{Error, Result};
use crate::model::{Grid, U, V, W, X, Y, Z};
use crate::real::Real;

/// How many modes one task sweeps together.
const MODES_A_TASK: usize = 256;

fn modes(grid: &Grid) -> usize {
    (grid.size[X] / 2 + 1) * grid.size[Y]
}

pub(super) fn values_needed(grid: &Grid) -> usize {
    grid.cells() + 3 * modes(grid) * grid.size[Z]
}

pub(super) struct Projection<T: Real> {
    forward_x: Arc<dyn RealToComplex<T>>,
    inverse_x: Arc<dyn ComplexToReal<T>>,
    forward_y: Arc<dyn Fft<T>>,
    inverse_y: Arc<dyn Fft<T>>,
    /// In [z][x mode][y mode] order, as are the pivots.
    spectrum: Vec<Complex<T>>,
    reciprocal_pivots: Vec<T>,
    /// φ in [z][y][x] order.
    potential: Vec<T>,
}

/// 1/Δz across face `k`, or 0 on a lid.
fn coupling(grid: &Grid, k: usize) -> f64 {
    if k == 0 || k == grid.size[Z] { 0.0 } else { 1.0 / grid.face_thickness(k) }
}

fn reciprocal_pivots<T: Real>(grid: &Grid) -> Vec<T> {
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

fn complex_zeros<T: Real>(length: usize) -> Vec<Complex<T>> {
    vec![Complex::new(T::zero(), T::zero()); length]
}

impl<T: Real> Projection<T> {
    pub fn new(grid: &Grid) -> Self {
        let [nx, ny, nz] = grid.size;
        let (mut real, mut complex) = (RealFftPlanner::new(), FftPlanner::new());
        Self {
            forward_x: real.plan_fft_forward(nx),
            inverse_x: real.plan_fft_inverse(nx),
            forward_y: complex.plan_fft_forward(ny),
            inverse_y: complex.plan_fft_inverse(ny),
            spectrum: complex_zeros(modes(grid) * nz),
            reciprocal_pivots: reciprocal_pivots(grid),
            potential: vec![T::zero(); grid.cells()],
        }
    }

    /// Needs the velocity's halos, and leaves them filled.
    pub fn project(&mut self, flow: &mut Flow<T>) -> Result<()> {
        let failed = |error| Error::other(format!("a Fourier transform failed: {error}"));
        self.transform_divergence(flow).map_err(failed)?;
        self.solve_columns(&flow.model.grid);
        self.transform_back(&flow.model.grid).map_err(failed)?;
        self.subtract_gradient(flow);
        Ok(())
    }

    /// The right-hand side is −Δz ∇·u, over the factor that the two transforms will multiply by.
    fn transform_divergence(&mut self, flow: &Flow<T>) -> Result<(), realfft::FftError> {
        let grid = &flow.model.grid;
        let [nx, ny, _] = grid.size;
        self.spectrum.par_chunks_mut(modes(grid)).enumerate().try_for_each(|(k, spectrum)| {
            let (mut row, mut row_modes) = (vec![T::zero(); nx], complex_zeros(nx / 2 + 1));
            let mut scratch = self.forward_x.make_scratch_vec();
            let widths = [grid.spacing(X), grid.spacing(Y), grid.thickness(k)];
            let [per_x, per_y, per_z] =
                widths.map(|width| T::of(widths[Z] / width / (nx * ny) as f64));
            for j in 0..ny {
                let sides = |axis| {
                    (flow.row(axis, j, k, [0; 3], nx), flow.row(axis, j, k, along(axis, 1), nx))
                };
                let ((west, east), (south, north), (below, above)) = (sides(X), sides(Y), sides(Z));
                let row = &mut row[..nx];
                for i in 0..nx {
                    row[i] = (west[i] - east[i]) * per_x
                        + (south[i] - north[i]) * per_y
                        + (below[i] - above[i]) * per_z;
                }
                self.forward_x.process_with_scratch(row, &mut row_modes, &mut scratch)?;
                for (column, mode) in spectrum.chunks_exact_mut(ny).zip(&row_modes) {
                    column[j] = *mode;
                }
            }
            self.forward_y.process(spectrum);
            Ok(())
        })
    }

    /// The Thomas algorithm, on many modes at once.
    fn solve_columns(&mut self, grid: &Grid) {
        let modes = modes(grid);
        let mut tasks: Vec<Vec<_>> =
            (0..modes.div_ceil(MODES_A_TASK)).map(|_| Vec::new()).collect();
        for (level, pivots) in
            self.spectrum.chunks_mut(modes).zip(self.reciprocal_pivots.chunks(modes))
        {
            let pieces = level.chunks_mut(MODES_A_TASK).zip(pivots.chunks(MODES_A_TASK));
            tasks.iter_mut().zip(pieces).for_each(|(task, piece)| task.push(piece));
        }
        tasks.into_par_iter().for_each(|mut levels| {
            let zeros = complex_zeros(MODES_A_TASK);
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
        });
    }

    fn transform_back(&mut self, grid: &Grid) -> Result<(), realfft::FftError> {
        let [nx, ny, _] = grid.size;
        let levels =
            self.spectrum.par_chunks_mut(modes(grid)).zip(self.potential.par_chunks_mut(nx * ny));
        levels.try_for_each(|(spectrum, potential)| {
            self.inverse_y.process(spectrum);
            let mut row_modes = complex_zeros(nx / 2 + 1);
            let mut scratch = self.inverse_x.make_scratch_vec();
            for (j, row) in potential.chunks_mut(nx).enumerate() {
                for (mode, column) in row_modes.iter_mut().zip(spectrum.chunks_exact(ny)) {
                    *mode = column[j];
                }
                // These modes of a real row are real, but for round-off.
                row_modes[0].im = T::zero();
                if nx % 2 == 0 {
                    row_modes[nx / 2].im = T::zero();
                }
                self.inverse_x.process_with_scratch(&mut row_modes, row, &mut scratch)?;
            }
            Ok(())
        })
    }

    fn subtract_gradient(&self, flow: &mut Flow<T>) {
        let (grid, layout) = (&flow.model.grid, &flow.layout);
        let [nx, ny, nz] = grid.size;
        let potential = |j: usize, k: usize| &self.potential[(k * ny + j) * nx..][..nx];
        let [u, v, w, ..] = &mut flow.state[..] else { return };
        let [u, v, w] = [u, v, w].map(|velocity| halo::slabs(layout, velocity, 1));
        (u, v, w).into_par_iter().take(nz).enumerate().for_each(|(k, (u, v, w))| {
            let per = [1.0 / grid.spacing(X), 1.0 / grid.spacing(Y), coupling(grid, k)].map(T::of);
            let subtract = |velocity: &mut [T], axis: usize, here: &[T], previous: &[T]| {
                for ((velocity, here), previous) in velocity.iter_mut().zip(here).zip(previous) {
                    *velocity -= (*here - *previous) * per[axis];
                }
            };
            for j in 0..ny {
                let (start, here) = (halo::row_start(layout, j), potential(j, k));
                subtract(&mut u[start..], U, here, &here[nx - 1..]);
                subtract(&mut u[start + 1..], U, &here[1..], here);
                subtract(&mut v[start..], V, here, potential((j + ny - 1) % ny, k));
                if k > 0 {
                    subtract(&mut w[start..], W, here, potential(j, k - 1));
                }
            }
            for level in [u, v, w] {
                halo::fill_level(layout, level);
            }
        });
    }
}
