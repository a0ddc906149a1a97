//! The Runge-Kutta update: q* = q + Δt (γ G + ζ G⁻). `kernels/update.cuh` is the CUDA twin.
//!
//! Each stage leaves the increment Δt ζ G for the next. Two things spare traffic to memory: the
//! second stage finds its increment from the old value where it can, and the third writes q* over
//! the increment that it has just read.

use std::hint::select_unpredictable;

use multiversion::multiversion;

use super::flow::Flow;
use super::layout::{Line, Strip};
use super::prefetch;
use crate::dynamics::Stage;
use crate::grid::{Location, X, Y, Z};
use crate::model::{Model, is_compensated};
use crate::real::{Fma, Real};

/// Whether the first stage leaves the field's old value in place of an increment. It can if
/// q − q_old is Δt γ G, but for a gradient that the projection takes out again.
pub(super) fn keeps_old_value<T: Real>(model: &Model, field: usize) -> bool {
    !is_compensated(field, T::PRECISION)
        && !model.is_kept_positive(field)
        && !model.is_implicit(field)
}

/// Whether `stage` writes q* over the field's increments, rather than into the next state.
pub(super) fn overwrites_increments<T: Real>(stage: Stage, field: usize) -> bool {
    stage == Stage::Third && !is_compensated(field, T::PRECISION)
}

/// The update of a field on a strip, with G = F − ∇·(fluxes).
pub(super) struct Update<'a, T> {
    pub field: usize,
    pub strip: Strip,
    /// 1/Δ along each axis, at the strip's first point.
    pub per_widths: [T; 3],
    now: &'a [T],
    /// F, in rows that are as far apart as a field's.
    force: &'a [T],
    stage: Stage,
    gamma: T,
    next_zeta: T,
    keeps_old_value: bool,
}

impl<'a, T: Real> Update<'a, T> {
    pub fn new(
        flow: &'a Flow<T>,
        (stage, dt): (Stage, f64),
        field: usize,
        strip: Strip,
        force: &'a [T],
    ) -> Self {
        let per_width = |axis| flow.coefficient(flow.per_width(Location::of(field), axis), strip);
        Self {
            field,
            strip,
            per_widths: [per_width(X).first(), per_width(Y).first(), per_width(Z).first()],
            now: flow.field(field, strip),
            force,
            stage,
            gamma: T::of(stage.gamma() * dt),
            next_zeta: T::of(stage.next_zeta() * dt),
            keeps_old_value: keeps_old_value::<T>(&flow.model, field),
        }
    }

    /// Steps one row. `next` and `increments` start at the strip's first point. `inflows(i)` is
    /// called once a point, and gives along each axis the low flux minus the high, and 1/Δ.
    #[inline(always)]
    pub fn apply(
        &self,
        row: Line,
        next: &mut [T],
        increments: &mut [T],
        fma: Fma,
        mut inflows: impl FnMut(usize) -> [[T; 2]; 3],
    ) {
        let Self { gamma, next_zeta, keeps_old_value, .. } = *self;
        let (now, force, n) = (row.of(self.now), row.of(self.force), row.length);
        let (next, increments) = (row.of_mut(next), row.of_mut(increments));
        if !overwrites_increments::<T>(self.stage, self.field) {
            prefetch::beyond(next);
        }
        if !(self.stage == Stage::First && keeps_old_value) {
            prefetch::beyond(increments);
        }
        match self.stage {
            // It must leave the rounding errors alone.
            Stage::Trial => {
                for i in 0..n {
                    next[i] = fma.of(gamma, sum(T::zero(), inflows(i), fma) + force[i], now[i]);
                }
            }
            // Kahan's sum. The fluxes of a large value cancel before its small source is added.
            _ if is_compensated(self.field, T::PRECISION) => {
                for i in 0..n {
                    let tendency = sum(T::zero(), inflows(i), fma) + force[i];
                    let change = fma.of(gamma, tendency, increments[i]);
                    next[i] = now[i] + change;
                    increments[i] = fma.of(next_zeta, tendency, change - (next[i] - now[i]));
                }
            }
            Stage::First if keeps_old_value => {
                for i in 0..n {
                    next[i] = fma.of(gamma, sum(force[i], inflows(i), fma), now[i]);
                }
            }
            Stage::First => {
                for i in 0..n {
                    let tendency = sum(force[i], inflows(i), fma);
                    next[i] = fma.of(gamma, tendency, now[i]);
                    increments[i] = next_zeta * tendency;
                }
            }
            Stage::Second => {
                let zeta_per_gamma = T::of(Stage::Second.zeta() / Stage::First.gamma());
                for i in 0..n {
                    let (tendency, left) = (sum(force[i], inflows(i), fma), increments[i]);
                    let from_old_value = zeta_per_gamma * (now[i] - left);
                    let increment = select_unpredictable(keeps_old_value, from_old_value, left);
                    next[i] = now[i] + fma.of(gamma, tendency, increment);
                    increments[i] = next_zeta * tendency;
                }
            }
            Stage::Third => {
                for i in 0..n {
                    let tendency = sum(force[i], inflows(i), fma);
                    increments[i] = now[i] + fma.of(gamma, tendency, increments[i]);
                }
            }
        }
    }
}

#[inline(always)]
fn sum<T: Real>(force: T, [x, y, z]: [[T; 2]; 3], fma: Fma) -> T {
    fma.of(z[0], z[1], fma.of(y[0], y[1], fma.of(x[0], x[1], force)))
}

/// Steps a strip from its `fluxes`: along each axis, those through the low sides and the high ones.
pub(super) fn from_fluxes<T: Real>(
    flow: &Flow<T>,
    update: &Update<T>,
    fluxes: &[[&[T]; 2]; 3],
    next: &mut [T],
    increments: &mut [T],
) {
    match flow.varies_along_rows(flow.per_width(Location::of(update.field), Z)) {
        true => step_rows::<T, true>(flow, update, fluxes, next, increments),
        false => step_rows::<T, false>(flow, update, fluxes, next, increments),
    }
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn step_rows<T: Real, const DZ_VARIES: bool>(
    flow: &Flow<T>,
    update: &Update<T>,
    [x, y, z]: &[[&[T]; 2]; 3],
    next: &mut [T],
    increments: &mut [T],
) {
    let [per_dx, per_dy, _] = update.per_widths;
    let per_dz = flow.coefficient(flow.per_width(Location::of(update.field), Z), update.strip);
    for row in flow.layout.rows(update.strip) {
        let (west, south, floor) = (row.of(x[0]), row.of(y[0]), row.of(z[0]));
        let (east, north, ceiling) = (row.of(x[1]), row.of(y[1]), row.of(z[1]));
        let per_dz = per_dz.on(row, DZ_VARIES, &mut []);
        update.apply(
            row,
            next,
            increments,
            target_fma!(),
            #[inline(always)]
            |i| {
                [
                    [west[i] - east[i], per_dx],
                    [south[i] - north[i], per_dy],
                    [floor[i] - ceiling[i], per_dz(i)],
                ]
            },
        );
    }
}
