//! Reductions over the state. `kernels/reductions.cu` is the CUDA twin.

use multiversion::multiversion;

use super::array::Scratch;
use super::flow::Flow;
use super::layout::Strip;
use super::prefetch;
use crate::discretisation::Table;
use crate::dynamics::Reductions;
use crate::grid::{Location, X, Y, Z};
use crate::real::Real;

/// About how many points are reduced together, so that their sums stay in the cache.
const STRIP_POINTS: usize = 1024;

pub(super) fn reductions<T: Real>(flow: &Flow<T>) -> Reductions {
    let layout = &flow.layout;
    let strips = layout.strips(layout.cells(layout.slab.own()), STRIP_POINTS);
    let (zeros, length) = (Scratch::new(layout.span(strips[0])), strips[0].size[layout.axes[0]]);
    let table_rows = [length; 3].map(Scratch::new);
    let mut workspace = Workspace { sums: zeros.clone(), differences: zeros, table_rows };
    let parts = flow.threads.map(strips, &mut workspace, |workspace, strip| {
        let Workspace { sums, differences, table_rows } = workspace;
        let [horizontal_gradient, buoyancy_gradient] =
            buoyancy_gradients(flow, strip, sums, differences, table_rows);
        Reductions {
            advection_rate: advection_rate(flow, strip, sums, table_rows),
            buoyancy_gradient,
            horizontal_gradient,
            kinetic_energy: kinetic_energy(flow, strip),
            fastest: [X, Y, Z].map(|axis| fastest(flow, strip, axis)),
            non_finite: first_non_finite(flow, strip),
            ..Reductions::default()
        }
    });
    parts.into_iter().fold(Reductions::default(), Reductions::merge)
}

/// Its rows are as far apart as a field's.
#[derive(Clone)]
struct Workspace<T: Real> {
    sums: Scratch<T>,
    differences: Scratch<T>,
    table_rows: [Scratch<T>; 3],
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn advection_rate<T: Real>(
    flow: &Flow<T>,
    strip: Strip,
    rates: &mut [T],
    table_rows: &mut [Scratch<T>; 3],
) -> f64 {
    rates.fill(T::zero());
    for axis in [X, Y, Z].into_iter().filter(|axis| !flow.model.grid.is_flat(*axis)) {
        let background = flow.backgrounds.advecting_velocity(Location::Center, axis);
        let per_width = flow.per_width(Location::Center, axis);
        let sides = Sides { field: axis, background, per_width, axis, strip };
        sides.add(flow, rates, table_rows, |[low, high], [low_background, high_background]| {
            larger((low + low_background).abs(), (high + high_background).abs())
        });
    }
    largest(rates)
}

/// The largest sum over x and y, and the largest over all three axes.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn buoyancy_gradients<T: Real>(
    flow: &Flow<T>,
    strip: Strip,
    gradients: &mut [T],
    derivatives: &mut [T],
    table_rows: &mut [Scratch<T>; 3],
) -> [f64; 2] {
    let mut horizontal = 0.0;
    gradients.fill(T::zero());
    for axis in [X, Y, Z] {
        let below_lid =
            0..flow.layout.size[Z] - usize::from(axis == Z && flow.model.grid.bounded[Z]);
        let Some(strip) = strip.within(Z, below_lid) else { continue };
        let per_width = next_along(axis, flow.per_width(Location::Face(axis), axis));
        derivatives.fill(T::zero());
        for (field, coefficient) in flow.model.surveyed_fields() {
            let sides =
                Sides { field, background: flow.backgrounds.value(field), per_width, axis, strip };
            sides.add(flow, derivatives, table_rows, |[low, high], backgrounds| {
                T::of(coefficient) * ((high - low) + (backgrounds[1] - backgrounds[0]))
            });
        }
        for (gradient, derivative) in gradients.iter_mut().zip(derivatives.iter()) {
            *gradient += derivative.abs();
        }
        if axis == Y {
            horizontal = largest(gradients);
        }
    }
    [horizontal, largest(gradients)]
}

/// The strip's share of the volume mean of (u² + v² + w²)/2.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn kinetic_energy<T: Real>(flow: &Flow<T>, strip: Strip) -> f64 {
    let (grid, mut sums) = (&flow.model.grid, [0.0; LANES]);
    for axis in [X, Y, Z] {
        let speeds = flow.field(axis, strip);
        for row in flow.layout.level_rows(strip) {
            let thickness = grid.control_thickness(Location::Face(axis), row.first[Z]);
            fold_lanes(&mut sums, row.of(speeds), |sum, speed| {
                sum + thickness * Into::<f64>::into(speed).powi(2)
            });
        }
    }
    0.5 * sums.iter().sum::<f64>() / ((grid.size[X] * grid.size[Y]) as f64 * grid.length(Z))
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn fastest<T: Real>(flow: &Flow<T>, strip: Strip, axis: usize) -> f64 {
    let (speeds, mut lanes) = (flow.field(axis, strip), [T::zero(); LANES]);
    for row in flow.layout.rows(strip) {
        fold_lanes(&mut lanes, row.of(speeds), |most, speed| larger(most, speed.abs()));
    }
    largest(&lanes)
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn first_non_finite<T: Real>(flow: &Flow<T>, strip: Strip) -> Option<(usize, usize)> {
    let [nx, ny, _] = flow.layout.size;
    for field in 0..flow.state.len() {
        let values = flow.field(field, strip);
        // Zero times a NaN or an infinity is a NaN. With no early exit, this vectorises.
        let mut sums = [T::zero(); LANES];
        for row in flow.layout.rows(strip) {
            fold_lanes(&mut sums, row.of(values), |sum, value| sum + T::zero() * value);
        }
        if sums.iter().any(|sum| sum.is_nan()) {
            let mut values = flow.layout.rows(strip).flat_map(|row| row.of(values));
            let (point, [_, j, k]) = (values.position(|value| !value.is_finite())?, strip.first);
            return Some((field, (k * ny + j) * nx + point));
        }
    }
    None
}

/// Unlike `max`, this vectorises. NaNs are looked for separately.
#[inline(always)]
fn larger<T: Real>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

#[inline(always)]
pub(super) fn largest<T: Real>(values: &[T]) -> f64 {
    let mut lanes = [T::zero(); LANES];
    fold_lanes(&mut lanes, values, larger);
    lanes.into_iter().fold(T::zero(), larger).into()
}

const LANES: usize = 16;

/// Deals `values` out to several folds in turn. One fold could not vectorise without reordering.
#[inline(always)]
fn fold_lanes<T: Copy, A: Copy>(lanes: &mut [A; LANES], values: &[T], fold: impl Fn(A, T) -> A) {
    let (chunks, rest) = values.as_chunks::<LANES>();
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane = fold(*lane, *value);
        }
    }
    for (lane, value) in lanes.iter_mut().zip(rest) {
        *lane = fold(*lane, *value);
    }
}

/// A table as it is seen from each point's lower neighbour along `axis`.
#[inline(always)]
fn next_along(axis: usize, table: Table) -> Table {
    Table { offset: table.offset + table.strides[axis], ..table }
}

/// A field and its background at the points of a strip, and at their next neighbours along `axis`.
#[derive(Clone, Copy)]
struct Sides {
    field: usize,
    background: Option<Table>,
    per_width: Table,
    axis: usize,
    strip: Strip,
}

impl Sides {
    /// Adds `term(departures, backgrounds)` over the width to each point's sum.
    #[inline(always)]
    fn add<T: Real>(
        self,
        flow: &Flow<T>,
        sums: &mut [T],
        table_rows: &mut [Scratch<T>; 3],
        term: impl Fn([T; 2], [T; 2]) -> T,
    ) {
        let varies = |table: Table| flow.varies_along_rows(table);
        match varies(self.per_width) || self.background.is_some_and(varies) {
            true => self.add_to_rows(flow, sums, (true, table_rows), term),
            false => self.add_to_rows(flow, sums, (false, table_rows), term),
        }
    }

    #[inline(always)]
    fn add_to_rows<T: Real>(
        self,
        flow: &Flow<T>,
        sums: &mut [T],
        (tables_vary, [a, b, c]): (bool, &mut [Scratch<T>; 3]),
        term: impl Fn([T; 2], [T; 2]) -> T,
    ) {
        let Self { field, axis, strip, .. } = self;
        let background = self.background.unwrap_or(flow.zero);
        let per_width = flow.coefficient(self.per_width, strip);
        let low_background = flow.coefficient(background, strip);
        let high_background = flow.coefficient(next_along(axis, background), strip);
        let (low, high) = (flow.field(field, strip), flow.shifted(field, strip, axis, 1));
        for row in flow.layout.rows(strip) {
            let (sums, low, high) = (row.of_mut(sums), row.of(low), row.of(high));
            // Along other axes, the values are in the cache by now.
            if axis == Z || axis == field {
                prefetch::beyond(high);
            }
            let per_width = per_width.on(row, tables_vary, a);
            let low_background = low_background.on(row, tables_vary, b);
            let high_background = high_background.on(row, tables_vary, c);
            for i in 0..row.length {
                sums[i] +=
                    per_width(i) * term([low[i], high[i]], [low_background(i), high_background(i)]);
            }
        }
    }
}
