//! Advective and diffusive fluxes. `kernels/flux.cuh` is the CUDA twin.
//!
//! The flux of a field at a point, along an axis, is the one through the low side of that point's
//! control volume, midway to its lower neighbour. With departures u and q from the backgrounds U
//! and Q, it is (u + U) q + u Q − κ ∂q.

use std::hint::select_unpredictable;
use std::ops::Range;

use multiversion::multiversion;

use super::advecting_velocity::{self, Pair};
use super::array::Scratch;
use super::flow::Flow;
use super::layout::Strip;
use super::{reconstruction, solid};
use crate::advection::Stencil;
use crate::grid::{Location, Z};
use crate::real::{Fma, Real};

pub(super) struct Workspace<T> {
    /// u + U
    speeds: Scratch<T>,
    table_rows: [Scratch<T>; 4],
    reconstruction: reconstruction::Workspace,
}

impl<T: Real> Workspace<T> {
    /// Room for strips that span up to so many values, in rows of up to `length`.
    pub fn new(span: usize, length: usize) -> Self {
        Self {
            speeds: Scratch::new(span),
            table_rows: [(); 4].map(|()| Scratch::new(length)),
            reconstruction: reconstruction::Workspace::new(),
        }
    }
}

/// The flux of `field` along `axis` at the points of `strip`.
#[derive(Clone, Copy)]
pub(super) struct Flux {
    pub field: usize,
    pub axis: usize,
    pub strip: Strip,
}

/// Fills `fluxes`, whose rows are as far apart as a field's.
pub(super) fn compute<T: Real>(
    flow: &Flow<T>,
    flux: Flux,
    fluxes: &mut [T],
    workspace: &mut Workspace<T>,
) {
    let ([along, across, _], whole) = (flow.layout.axes, flux.strip);
    for rows in runs(flow, &flux, across) {
        for columns in runs(flow, &flux, along) {
            let strip = whole.with(across, rows.clone()).with(along, columns);
            let fluxes = &mut fluxes[flow.layout.distance(whole.first, strip.first)..];
            compute_piece(flow, &Flux { strip, ..flux }, fluxes, workspace);
        }
    }
    if flow.model.grid.solid.is_some() {
        solid::correct_fluxes(flow, flux, fluxes);
    }
}

/// Cuts the strip's indices along `axis` into runs of points that share their stencils. Near a wall
/// that matters to `flux`, each index is a run of its own. Those come last, since a line through
/// the rows of the others passes over them.
#[inline(always)]
fn runs<T>(flow: &Flow<T>, flux: &Flux, axis: usize) -> impl Iterator<Item = Range<usize>> {
    let (grid, reach) = (&flow.model.grid, flow.model.scheme.reach());
    let Range { start, end } = flux.strip.indices(axis);
    let interpolates = axis == flux.axis || Location::of(flux.field).is_face(axis);
    let [first, past] = if axis == Z && advecting_velocity::is_weighted(flow, flux) {
        [end; 2]
    } else if grid.bounded[axis] && interpolates {
        let first = reach.clamp(start, end);
        [first, (grid.size[axis] + 1).saturating_sub(reach).clamp(first, end)]
    } else {
        [start, end]
    };
    let alike = (first < past).then_some(first..past).into_iter();
    alike.chain((start..first).chain(past..end).map(|index| index..index + 1))
}

/// Every point of the strip must have the same stencils.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn compute_piece<T: Real>(
    flow: &Flow<T>,
    flux: &Flux,
    fluxes: &mut [T],
    Workspace { speeds, table_rows, reconstruction }: &mut Workspace<T>,
) {
    let Flux { field, axis, strip } = *flux;
    let wall_distance = flow.model.grid.wall_distance(Location::of(field), axis, strip.first[axis]);
    if wall_distance == 0 {
        return flow.layout.rows(strip).for_each(|row| row.of_mut(fluxes).fill(T::zero()));
    }
    let stencil = flow.model.scheme.value_stencil(wall_distance);
    let tables_vary = flow.flux_tables[field][axis].vary_along(flow.layout.axes[0]);
    // With its options constants, each form gets a vectorised loop of its own.
    macro_rules! start {
        ($velocity:expr, $speeds:expr) => {{
            let (velocity, fma) = ($velocity, target_fma!());
            match tables_vary {
                true => start(flow, flux, velocity, (true, table_rows), fluxes, $speeds, fma),
                false => start(flow, flux, velocity, (false, table_rows), fluxes, $speeds, fma),
            }
        }};
    }
    let mean = advecting_velocity::mean(flow, flux);
    match advecting_velocity::fourth_order(flow, flux) {
        // This stencil is so cheap that a second loop would take as long again.
        None if stencil == Stencil::Centered2 => return start!((mean, None), None),
        None => start!((mean, None), Some(speeds)),
        Some([inner, outer]) => start!((inner, Some(outer)), Some(speeds)),
    }
    reconstruction::add_advection(flow, flux, stencil, speeds, fluxes, reconstruction);
}

/// Sets `fluxes` to u Q − κ ∂q, and `speeds` to u + U. Without `speeds`, it adds (u + U) q itself,
/// with the mean of two points for q.
#[inline(always)]
fn start<T: Real>(
    flow: &Flow<T>,
    &Flux { field, axis, strip }: &Flux,
    (inner, outer): (Pair<T>, Option<Pair<T>>),
    (tables_vary, [a, b, c, d]): (bool, &mut [Scratch<T>; 4]),
    fluxes: &mut [T],
    mut speeds: Option<&mut [T]>,
    fma: Fma,
) {
    let (tables, layout) = (&flow.flux_tables[field][axis], &flow.layout);
    let (low, high) = (flow.shifted(field, strip, axis, -1), flow.field(field, strip));
    let steady_velocity = flow.coefficient(tables.steady_velocity, strip);
    let conductance = flow.coefficient(tables.conductance, strip);
    let from_low = flow.coefficient(tables.advected[0], strip);
    let from_high = flow.coefficient(tables.advected[1], strip);
    for line in layout.lines(strip, !tables_vary && !tables.vary_along(layout.axes[1])) {
        let steady_velocity = steady_velocity.on(line, tables_vary, a);
        let conductance = conductance.on(line, tables_vary, b);
        let from_low = from_low.on(line, tables_vary, c);
        let (inner, low, high) = (inner.on(line), line.of(low), line.of(high));
        let fluxes = line.of_mut(fluxes);
        let Some(speeds) = &mut speeds else {
            for i in 0..line.length {
                let coefficients = [steady_velocity(i), from_low(i), conductance(i)];
                fluxes[i] = centered(inner.at(i, fma), [low[i], high[i]], coefficients, fma);
            }
            continue;
        };
        let from_high = from_high.on(line, tables_vary, d);
        let (outer, speeds) = (outer.map(|outer| outer.on(line)), line.of_mut(speeds));
        for i in 0..line.length {
            let speed = match outer {
                Some(outer) => inner.at(i, fma) + outer.at(i, fma),
                None => inner.at(i, fma),
            };
            let background = select_unpredictable(speed > T::zero(), from_low(i), from_high(i));
            fluxes[i] = fma.of(speed, background, conductance(i) * (low[i] - high[i]));
            speeds[i] = speed + steady_velocity(i);
        }
    }
}

/// The whole flux between two values, with their mean for q. The coefficients are U, Q and κ/Δ.
#[inline(always)]
pub(super) fn centered<T: Real>(
    speed: T,
    [low, high]: [T; 2],
    coefficients: [T; 3],
    fma: Fma,
) -> T {
    let [steady_velocity, background, conductance] = coefficients;
    let rest = fma.of(speed, background, conductance * (low - high));
    fma.of(speed + steady_velocity, T::of(0.5) * (low + high), rest)
}
