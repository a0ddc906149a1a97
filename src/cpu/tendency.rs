//! Tendencies and the Runge-Kutta update. `kernels/tendency.cu` is the CUDA twin.

use rayon::prelude::*;

use super::flow::Flow;
use super::flux::Workspace;
use super::halo;
use crate::model::{Location, U, V, W, X, Y, Z};
use crate::real::Real;

/// Sets `next` to the state plus `weights` times this stage's and the last stage's tendencies.
pub(super) fn advance<T: Real>(
    flow: &Flow<T>,
    weights: [T; 2],
    next: &mut [Vec<T>],
    tendencies: &mut [Vec<T>],
) {
    // Each slab recomputes the flux through its floor, so slabs are as deep as the threads allow.
    let depth = flow.layout.size[Z].div_ceil(rayon::current_num_threads());
    next.par_iter_mut().zip(tendencies).enumerate().for_each(|(field, (next, tendencies))| {
        halo::slabs(&flow.layout, next, depth)
            .zip(halo::slabs(&flow.layout, tendencies, depth))
            .enumerate()
            .for_each(|(slab, (next, tendencies))| {
                advance_slab(flow, field, slab * depth, weights, next, tendencies);
            });
    });
}

fn advance_slab<T: Real>(
    flow: &Flow<T>,
    field: usize,
    first_level: usize,
    [gamma, zeta]: [T; 2],
    next: &mut [T],
    tendencies: &mut [T],
) {
    let (grid, layout) = (&flow.model.grid, &flow.layout);
    let [nx, ny, nz] = grid.size;
    let workspace = &mut Workspace::new(nx);
    let row = |length| vec![T::zero(); length];
    let (mut west_east, mut south, mut north) = (row(nx + 1), row(nx), row(nx));
    let (mut floors, mut ceiling, mut tendency) = (row(nx * ny), row(nx), row(nx));
    let [per_dx, per_dy] = [X, Y].map(|axis| T::of(1.0 / grid.spacing(axis)));
    // w stays zero on the lids.
    let lowest = first_level.max(usize::from(field == W));

    let levels = next.chunks_mut(layout.strides[Z]).zip(tendencies.chunks_mut(layout.strides[Z]));
    for (k, (next, stored)) in (first_level..nz).zip(levels).skip(lowest - first_level) {
        let per_dz = T::of(1.0 / grid.control_thickness(Location::of(field), k));
        flow.flux(field, Y, (0, k), &mut south, workspace);
        for (j, floor) in floors.chunks_mut(nx).enumerate() {
            if k == lowest {
                flow.flux(field, Z, (j, k), floor, workspace);
            }
            flow.flux(field, X, (j, k), &mut west_east, workspace);
            flow.flux(field, Y, (j + 1, k), &mut north, workspace);
            flow.flux(field, Z, (j, k + 1), &mut ceiling, workspace);
            {
                let (west, east) = (&west_east[..nx], &west_east[1..][..nx]);
                let (south, north, tendency) = (&south[..nx], &north[..nx], &mut tendency[..nx]);
                let (floor, ceiling) = (&mut floor[..nx], &ceiling[..nx]);
                for i in 0..nx {
                    tendency[i] = (west[i] - east[i]) * per_dx
                        + (south[i] - north[i]) * per_dy
                        + (floor[i] - ceiling[i]) * per_dz;
                    floor[i] = ceiling[i];
                }
            }
            std::mem::swap(&mut south, &mut north);
            match field {
                U | V => add_coriolis(flow, field, j, k, &mut tendency),
                W => add_buoyancy(flow, j, k, &mut tendency),
                _ => {}
            }

            let start = halo::row_start(layout, j);
            let (next, stored) = (&mut next[start..][..nx], &mut stored[start..][..nx]);
            let (now, tendency) = (flow.row(field, j, k, [0; 3], nx), &tendency[..nx]);
            for i in 0..nx {
                next[i] = now[i] + (gamma * tendency[i] + zeta * stored[i]);
                stored[i] = tendency[i];
            }
        }
        halo::fill_level(layout, next);
    }
}

/// Adds f⟨v⟩ to the tendency of u, or −f⟨u⟩ to that of v.
#[inline(always)]
fn add_coriolis<T: Real>(flow: &Flow<T>, field: usize, j: usize, k: usize, tendency: &mut [T]) {
    let (f, n) = (flow.model.coriolis, tendency.len());
    if f == 0.0 {
        return;
    }
    let (other, factor, di, dj) = if field == U { (V, f, -1, 1) } else { (U, -f, 1, -1) };
    let corner = |di, dj| flow.row(other, j, k, [di, dj, 0], n);
    let (a, b, c, d) = (corner(0, 0), corner(di, 0), corner(0, dj), corner(di, dj));
    let factor = T::of(0.25 * factor);
    for i in 0..n {
        tendency[i] += factor * ((a[i] + b[i]) + (c[i] + d[i]));
    }
}

/// Adds ⟨b⟩ to the tendency of w.
///
/// The projection cancels any force that is uniform across a level, but only to round-off. Taking
/// out each level's first value beforehand leaves a stratified fluid exactly at rest.
#[inline(always)]
fn add_buoyancy<T: Real>(flow: &Flow<T>, j: usize, k: usize, tendency: &mut [T]) {
    let n = tendency.len();
    for (tracer, coefficient) in flow.model.buoyant_fields() {
        let row = |j, k| flow.row(tracer, j, k, [0; 3], n);
        let (below, above) = (row(j, k - 1), row(j, k));
        let (datum_below, datum_above) = (row(0, k - 1)[0], row(0, k)[0]);
        let factor = T::of(0.5 * coefficient);
        for i in 0..n {
            tendency[i] += factor * ((below[i] - datum_below) + (above[i] - datum_above));
        }
    }
}
