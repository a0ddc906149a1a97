//! Second-order centred advection in three dimensions, with the fluxes found as a row is stepped.
//!
//! These fluxes are so cheap that storing a strip's would take longer than finding them. They have
//! the same bits as those of `flux.rs`, which serves wherever this does not.

use std::mem::replace;

use multiversion::multiversion;

use super::advecting_velocity::{self, Pair};
use super::flow::{Coefficient, Flow};
use super::flux::{self, Flux};
use super::layout::{Line, Strip};
use super::prefetch;
use super::update::Update;
use crate::advection::Scheme;
use crate::grid::{Location, X, Y, Z};
use crate::real::{Fma, Real};

/// Whether it can step a field on a strip: one that ends at no wall in y or z, for a field whose
/// fluxes have no formula, and one value of each coefficient for a whole row.
pub(super) fn can_step<T>(flow: &Flow<T>, field: usize, strip: Strip) -> bool {
    let model = &flow.model;
    let is_open =
        |axis| model.grid.wall_distance(Location::of(field), axis, strip.indices(axis).end) > 0;
    model.scheme == Scheme::Centered2
        && model.grid.solid.is_none()
        && flow.layout.axes[2] == Z
        && is_open(Y)
        && is_open(Z)
        && model.routines.fluxes[field].iter().all(Option::is_none)
        && !flow.flux_tables[field].iter().any(|tables| tables.vary_along(X))
}

/// Steps a strip, given the fluxes through the `south` of its first row and through its `floor`.
/// They give way to those through the opposite sides. `along_row` is room for a row's fluxes along x.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
pub(super) fn step<T: Real>(
    flow: &Flow<T>,
    update: &Update<T>,
    along_row: &mut [T],
    south: &mut [T],
    floor: &mut [T],
    next: &mut [T],
    increments: &mut [T],
) {
    let (&Update { field, strip, per_widths: [per_dx, per_dy, per_dz], .. }, fma) =
        (update, target_fma!());
    let west = Side::new(flow, &Flux { field, axis: X, strip }, 0);
    let north = Side::new(flow, &Flux { field, axis: Y, strip }, 1);
    let ceiling = Side::new(flow, &Flux { field, axis: Z, strip }, 1);
    let is_wall = |i| flow.model.grid.wall_distance(Location::of(field), X, i) == 0;
    let walls = [is_wall(0), is_wall(strip.size[X])];
    for row in flow.layout.rows(strip) {
        let (n, along_row) = (row.length, &mut along_row[..=row.length]);
        let fluxes = west.on(Line { length: along_row.len(), ..row });
        for i in 0..along_row.len() {
            along_row[i] = fluxes.at(i, fma);
        }
        if walls[0] {
            along_row[0] = T::zero();
        }
        if walls[1] {
            along_row[n] = T::zero();
        }
        let (west, south, floor) = (&along_row[..n], &mut south[..n], row.of_mut(floor));
        let (east, north, ceiling) = (&along_row[1..][..n], north.on(row), ceiling.on(row));
        prefetch::beyond(ceiling.values[1]);
        update.apply(
            row,
            next,
            increments,
            fma,
            #[inline(always)]
            |i| {
                let (north, ceiling) = (north.at(i, fma), ceiling.at(i, fma));
                let (south, floor) =
                    (replace(&mut south[i], north), replace(&mut floor[i], ceiling));
                [[west[i] - east[i], per_dx], [south - north, per_dy], [floor - ceiling, per_dz]]
            },
        );
    }
}

/// What the fluxes through one side of the control volumes need, on a strip or on one row of it.
struct Side<'a, T, C> {
    velocity: Pair<'a, T>,
    values: [&'a [T]; 2],
    /// U, Q and κ/Δ
    coefficients: [C; 3],
}

impl<'a, T: Real> Side<'a, T, Coefficient<'a, T>> {
    /// The low side of the control volumes that lie so many points `ahead` of the strip's.
    #[inline(always)]
    fn new(flow: &'a Flow<T>, flux: &Flux, ahead: usize) -> Self {
        let Flux { field, axis, strip } = *flux;
        let (tables, moved) = (&flow.flux_tables[field][axis], strip.moved(axis, ahead));
        Self {
            velocity: advecting_velocity::mean(flow, &Flux { strip: moved, ..*flux }),
            values: [
                flow.shifted(field, strip, axis, ahead as isize - 1),
                flow.field(field, moved),
            ],
            coefficients: [
                flow.coefficient(tables.steady_velocity, moved),
                flow.coefficient(tables.advected[0], moved),
                flow.coefficient(tables.conductance, moved),
            ],
        }
    }

    #[inline(always)]
    fn on(&self, row: Line) -> Side<'a, T, T> {
        let Self { velocity, values: [low, high], coefficients: [a, b, c] } = *self;
        Side {
            velocity: velocity.on(row),
            values: [row.of(low), row.of(high)],
            coefficients: [a.first_on(row), b.first_on(row), c.first_on(row)],
        }
    }
}

impl<T: Real> Side<'_, T, T> {
    #[inline(always)]
    fn at(&self, i: usize, fma: Fma) -> T {
        let values = [self.values[0][i], self.values[1][i]];
        flux::centered(self.velocity.at(i, fma), values, self.coefficients, fma)
    }
}
