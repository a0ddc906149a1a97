//! The projection: Fourier or cosine transforms in x and y, and a tridiagonal solve in z.
//!
//! `kernels/projection.cu` is the CUDA twin.

use std::ops::Range;

use multiversion::multiversion;
use num_complex::Complex;

use super::array::Array;
use super::flow::Flow;
use super::fourier::{self, Fourier, modes};
use super::layout::{Layout, Strip};
use super::partitioned_tridiagonal::ReducedSystem;
use super::{halo, seam, slices, tridiagonal};
use crate::error::Result;
use crate::grid::{Grid, Location, Slab, W, X, Y, Z};
use crate::real::Real;

/// The most points from which one task subtracts the gradient, while their halos are in the cache.
const STRIP_POINTS: usize = 8192;

pub(super) fn values_needed(grid: &Grid, slab: Slab) -> usize {
    // The pivots, the spectrum, and a level each for the transforms and for their threads.
    let [below, above] = slab.margins(slab.potential_depths());
    2 * modes(grid) * (2 * slab.own().len() + below + above + 2)
}

pub(super) struct Projection<T: Real> {
    fourier: Fourier<T>,
    workspace: fourier::Workspace<T>,
    /// The modes in [z][mode] order, as are the pivots. Each level's φ then takes the place of its
    /// modes, and there is room for the neighbours' φ.
    pub spectrum: Array<Complex<T>>,
    reciprocal_pivots: Array<T>,
    decay_ratios: Vec<f64>,
    /// How many modes a level has, and which level is the first in the spectrum.
    modes: usize,
    lowest: isize,
    /// Where the slab's own levels lie in the spectrum.
    own: Range<usize>,
    pub reduced: ReducedSystem<T>,
    slab: Slab,
}

impl<T: Real> Projection<T> {
    pub fn new(grid: &Grid, slab: Slab) -> Result<Self> {
        let [below, above] = slab.margins(slab.potential_depths());
        let (points, start) = (modes(grid) * slab.own().len(), modes(grid) * below);
        let mut reciprocal_pivots = Array::new(2 * points, 1)?;
        tridiagonal::factorise(grid, slab, &mut reciprocal_pivots);
        let fourier = Fourier::new(grid);
        Ok(Self {
            workspace: fourier.workspace(),
            fourier,
            modes: modes(grid),
            decay_ratios: seam::decay_ratios(grid),
            lowest: slab.own().start as isize - below as isize,
            spectrum: Array::new(start + points + modes(grid) * above, 0)?,
            own: start..start + points,
            reduced: ReducedSystem::new(grid, slab),
            slab,
            reciprocal_pivots,
        })
    }

    /// Transforms −Δz ∇·u plus the `sources` beside the solid, a level at a time. It needs the halos
    /// of the `velocity`.
    pub fn transform_sides(
        &mut self,
        flow: &Flow<T>,
        velocity: Option<&[Array<T>]>,
        sources: Option<&[f64]>,
    ) {
        let velocity = velocity.map(|velocity| [X, Y, Z].map(|axis| &velocity[axis][..]));
        let helpers = self.fourier.helpers(&flow.threads, self.slab.own().len());
        let levels = self.slab.own().zip(self.spectrum[self.own.clone()].chunks_mut(self.modes));
        flow.threads.map(levels, &mut self.workspace, |workspace, (k, spectrum)| {
            let weights = divergence_weights(&flow.model.grid, k);
            // A level has several rows only if they lie along x.
            let fill = |j, row: &mut [T]| {
                match velocity {
                    Some(velocity) => right_hand_side(&flow.layout, velocity, j, k, weights, row),
                    None => row.fill(T::zero()),
                }
                sources.iter().for_each(|sources| add_sources(flow, sources, j, k, row));
            };
            self.fourier.forward(&helpers, fill, spectrum, workspace);
        });
    }

    pub fn cut_seam(&mut self, flow: &Flow<T>) -> Result<()> {
        seam::cut(
            flow,
            &self.decay_ratios,
            bytemuck::cast_slice_mut(&mut self.spectrum[self.own.clone()]),
        )
    }

    pub fn reduce_slab(&mut self, Flow { threads, model, .. }: &Flow<T>) {
        let sides = bytemuck::cast_slice(&self.spectrum[self.own.clone()]);
        self.reduced.reduce(threads, &model.grid, self.slab, &self.reciprocal_pivots, sides);
    }

    pub fn sweep_columns(&mut self, Flow { threads, model, .. }: &Flow<T>) {
        let (pivots, incoming) = (&self.reciprocal_pivots, &self.reduced.incoming);
        let entering = &incoming[..incoming.len().min(2 * self.modes)];
        let sides = bytemuck::cast_slice_mut(&mut self.spectrum[self.own.clone()]);
        tridiagonal::solve(threads, &model.grid, self.slab, pivots, entering, sides);
    }

    pub fn transform_back(&mut self, flow: &Flow<T>) {
        let helpers = self.fourier.helpers(&flow.threads, self.slab.own().len());
        let levels = self.spectrum[self.own.clone()].chunks_mut(self.modes);
        flow.threads.map(levels, &mut self.workspace, |workspace, spectrum| {
            self.fourier.inverse(&helpers, spectrum, workspace);
        });
    }

    /// φ on row `j` of level `k`.
    #[inline(always)]
    pub fn potential(&self, j: usize, k: usize) -> &[T] {
        self.nearest_potential(j, k as isize)
    }

    /// Below the bottom lid, φ is that of the first level.
    #[inline(always)]
    fn nearest_potential(&self, j: usize, k: isize) -> &[T] {
        let level = &self.spectrum[(k - self.lowest).max(0) as usize * self.modes..];
        self.fourier.row(bytemuck::cast_slice(level), j)
    }

    /// Sets an auxiliary `array` to `factor` times φ.
    pub fn store_potential(&self, flow: &mut Flow<T>, factor: T, array: usize) {
        let (layout, array) = (&flow.layout, &mut flow.auxiliary[array]);
        for strip in layout.strips(layout.cells(self.slab.own()), STRIP_POINTS) {
            for row in layout.level_rows(strip) {
                let potential = self.potential(row.first[Y], row.first[Z]);
                let points = array[layout.offset(row.first)..].iter_mut();
                points.zip(potential).for_each(|(to, from)| *to = factor * *from);
            }
        }
        flow.halo.fill(&flow.threads, Location::Center, array);
    }

    /// u ← u − ∇φ, with the halos.
    pub fn subtract_gradient(&self, flow: &mut Flow<T>) {
        let points = flow.points_a_task(self.slab.held(), STRIP_POINTS);
        let Flow { model, layout, threads, halo, state, .. } = flow;
        let (held, velocity) = (self.slab.held(), &mut state[..=W]);
        let strips = slices::by_strip(layout, held.clone(), points, velocity.iter_mut());
        threads.for_each(strips, |(strip, mut parts)| {
            let [along, across] = layout.horizontal;
            let Ok([u, v, w]) = parts.get_disjoint_mut([along, across, W]) else { return };
            correct(self, &model.grid, layout, strip, u, v, w);
            // This also undoes the correction on side walls, where the differences wrap around.
            for (axis, part) in parts.into_iter().enumerate() {
                halo.fill_ends(Location::Face(axis), part);
            }
        });
        halo.fill_rows(threads, held, halo::located(velocity));
    }
}

/// Adds the `sources` of the boundary cells on row (`j`, `k`), over the transforms' gain.
fn add_sources<T: Real>(flow: &Flow<T>, sources: &[f64], j: usize, k: usize, row: &mut [T]) {
    let (model, along, ny) = (&flow.model, flow.layout.horizontal[0], flow.layout.size[Y]);
    let (boundary, first) = (model.boundary(), (k - model.slab.own().start) * ny + j);
    let end = first + if along == X { 1 } else { ny };
    for &place in &boundary.places[boundary.row_starts[first]..boundary.row_starts[end]] {
        row[boundary.cells[place].point[along]] +=
            T::of(sources[place] / fourier::gain(&model.grid));
    }
}

/// For each axis, Δz over the cell's width and the transforms' gain.
fn divergence_weights<T: Real>(grid: &Grid, k: usize) -> [T; 3] {
    let weight = |width: f64| T::of(grid.thickness(k) / (width * fourier::gain(grid)));
    [weight(grid.spacing(X)), weight(grid.spacing(Y)), weight(grid.thickness(k))]
}

/// −∇·u on row (`j`, `k`), with a weight for the difference along each axis.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn right_hand_side<T: Real>(
    layout: &Layout,
    [u, v, w]: [&[T]; 3],
    j: usize,
    k: usize,
    weights: [T; 3],
    row: &mut [T],
) {
    let (n, fma, start) = (row.len(), target_fma!(), layout.offset([0, j, k]));
    let (west, south, below) = (&u[start..][..n], &v[start..][..n], &w[start..][..n]);
    let [x, y, z] = layout.strides;
    let (east, north, above) = (&u[start + x..][..n], &v[start + y..][..n], &w[start + z..][..n]);
    for i in 0..n {
        let sum = fma.of(south[i] - north[i], weights[Y], (west[i] - east[i]) * weights[X]);
        row[i] = fma.of(below[i] - above[i], weights[Z], sum);
    }
}

/// Subtracts ∇φ on a strip, from the velocities along its rows, across them and upward.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn correct<T: Real>(
    projection: &Projection<T>,
    grid: &Grid,
    layout: &Layout,
    strip: Strip,
    u: &mut [T],
    v: &mut [T],
    w: &mut [T],
) {
    let ([along, across], fma) = (layout.horizontal, target_fma!());
    let (per_dx, per_dy) = (T::of(1.0 / grid.spacing(along)), T::of(1.0 / grid.spacing(across)));
    let halo = layout.halos[along];
    for row in layout.level_rows(strip) {
        let ([_, j, k], n) = (row.first, row.length);
        let per_dz = T::of(1.0 / grid.face_thickness(k));
        let here = &projection.potential(j, k)[..n];
        let below = &projection.nearest_potential(j, k as isize - 1)[..n];
        let south =
            &projection.potential(j.checked_sub(1).unwrap_or(grid.size[across] - 1), k)[..n];
        let (u, v, w) =
            (row.of_mut(&mut u[halo..]), row.of_mut(&mut v[halo..]), row.of_mut(&mut w[halo..]));
        u[0] = fma.of(here[n - 1] - here[0], per_dx, u[0]);
        for i in 0..n {
            v[i] = fma.of(south[i] - here[i], per_dy, v[i]);
            w[i] = fma.of(below[i] - here[i], per_dz, w[i]);
        }
        for ((u, west), east) in u[1..].iter_mut().zip(here).zip(&here[1..]) {
            *u = fma.of(*west - *east, per_dx, *u);
        }
    }
}
