//! The projection: Fourier transforms in x and y, and a tridiagonal solve in z for each mode.
//!
//! `kernels/projection.cu` is the CUDA twin.

use multiversion::multiversion;
use rayon::prelude::*;
use rustfft::num_complex::Complex;

use super::flow::Flow;
use super::fourier::{self, Fourier, modes};
use super::{halo, tridiagonal};
use crate::model::{Grid, Layout, X, Y, Z};
use crate::real::Real;

pub(super) fn values_needed(grid: &Grid) -> usize {
    grid.cells() + 3 * modes(grid) * grid.size[Z]
}

pub(super) struct Projection<T> {
    fourier: Fourier<T>,
    /// In [z][mode] order, as are the pivots.
    spectrum: Vec<Complex<T>>,
    reciprocal_pivots: Vec<T>,
    /// φ in [z][y][x] order.
    potential: Vec<T>,
}

impl<T: Real> Projection<T> {
    pub fn new(grid: &Grid) -> Self {
        Self {
            fourier: Fourier::new(grid),
            spectrum: fourier::zeros(modes(grid) * grid.size[Z]),
            reciprocal_pivots: tridiagonal::reciprocal_pivots(grid),
            potential: vec![T::zero(); grid.cells()],
        }
    }

    /// Needs the velocity's halos, and leaves them filled.
    pub fn project(&mut self, flow: &mut Flow<T>) {
        self.transform_divergence(flow);
        tridiagonal::solve(&flow.model.grid, &self.reciprocal_pivots, &mut self.spectrum);
        self.transform_back(&flow.model.grid);
        self.subtract_gradient(flow);
    }

    fn transform_divergence(&mut self, flow: &Flow<T>) {
        self.spectrum.par_chunks_mut(modes(&flow.model.grid)).enumerate().for_each_init(
            || self.fourier.workspace(),
            |workspace, (k, spectrum)| {
                let fill = |j, pairs: &mut [_]| right_hand_side(flow, j, k, pairs);
                self.fourier.forward(fill, spectrum, workspace);
            },
        );
    }

    fn transform_back(&mut self, grid: &Grid) {
        let potentials = self.potential.par_chunks_mut(grid.size[X] * grid.size[Y]);
        self.spectrum.par_chunks_mut(modes(grid)).zip(potentials).for_each_init(
            || self.fourier.workspace(),
            |workspace, (spectrum, potential)| self.fourier.inverse(spectrum, potential, workspace),
        );
    }

    fn subtract_gradient(&self, flow: &mut Flow<T>) {
        let (grid, layout) = (&flow.model.grid, &flow.layout);
        let [u, v, w, ..] = &mut flow.state[..] else { return };
        let [u, v, w] = [u, v, w]
            .map(|velocity| halo::levels(layout, velocity).par_chunks_mut(layout.strides[Z]));
        (u, v, w).into_par_iter().enumerate().for_each(|(k, (u, v, w))| {
            correct_level(grid, layout, &self.potential, k, u, v, w);
        });
    }
}

/// −Δz ∇·u over the transforms' gain, from row `j` of level `k` on, two rows to a complex one.
#[multiversion(targets("x86_64+avx2"))]
fn right_hand_side<T: Real>(flow: &Flow<T>, j: usize, k: usize, pairs: &mut [Complex<T>]) {
    let (grid, level) = (&flow.model.grid, flow.level(k));
    let (nx, last_row) = (level.length, level.rows - 1);
    let per = |width: f64| T::of(grid.thickness(k) / width / fourier::gain(grid));
    let (per_x, per_y, per_z) =
        (per(grid.spacing(X)), per(grid.spacing(Y)), per(grid.thickness(k)));
    let [west, east] = flow.sides(X, level, X);
    let [south, north] = flow.sides(Y, level, Y);
    let [below, above] = flow.sides(Z, level, Z);
    let convergence = |j: usize| {
        let (west, east, south, north) =
            (west.row(j, nx), east.row(j, nx), south.row(j, nx), north.row(j, nx));
        let (below, above) = (below.row(j, nx), above.row(j, nx));
        move |i: usize| {
            (west[i] - east[i]) * per_x
                + (south[i] - north[i]) * per_y
                + (below[i] - above[i]) * per_z
        }
    };
    for (pair, j) in pairs.chunks_exact_mut(nx).zip((j..).step_by(2)) {
        let (first, second) = (convergence(j), convergence(last_row.min(j + 1)));
        for i in 0..nx {
            pair[i] = Complex::new(first(i), second(i));
        }
    }
}

/// Subtracts ∇φ from level `k` of the velocity, and fills its halos.
#[multiversion(targets("x86_64+avx2"))]
fn correct_level<T: Real>(
    grid: &Grid,
    layout: &Layout,
    potential: &[T],
    k: usize,
    u: &mut [T],
    v: &mut [T],
    w: &mut [T],
) {
    let [nx, ny, _] = grid.size;
    let (per_dx, per_dy) = (T::of(1.0 / grid.spacing(X)), T::of(1.0 / grid.spacing(Y)));
    let per_dz = T::of(tridiagonal::coupling(grid, k));
    let row = |j: usize, k: usize| &potential[(k * ny + j) * nx..][..nx];
    for j in 0..ny {
        let (here, south) = (row(j, k), row(j.checked_sub(1).unwrap_or(ny - 1), k));
        let below = row(j, k.saturating_sub(1));
        let start = halo::row_start(layout, j);
        let (u, v, w) = (&mut u[start..][..nx], &mut v[start..][..nx], &mut w[start..][..nx]);
        u[0] -= (here[0] - here[nx - 1]) * per_dx;
        for i in 1..nx {
            u[i] -= (here[i] - here[i - 1]) * per_dx;
        }
        for i in 0..nx {
            v[i] -= (here[i] - south[i]) * per_dy;
            w[i] -= (here[i] - below[i]) * per_dz;
        }
    }
    for level in [u, v, w] {
        halo::fill_along_x(layout, level, 0..ny);
        halo::fill_along_y(layout, level);
    }
}
