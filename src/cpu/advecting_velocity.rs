//! The departure velocity that carries a field, interpolated to where that field's fluxes lie.

use super::flow::Flow;
use super::flux::Flux;
use super::layout::Line;
use crate::advection::Stencil;
use crate::grid::{Location, W, Z};
use crate::real::{Fma, Real};

/// A weighted sum of the two neighbours that lie equally far to either side.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a, T> {
    sides: [&'a [T]; 2],
    weights: [T; 2],
}

impl<T: Real> Pair<'_, T> {
    #[inline(always)]
    pub fn on(self, line: Line) -> Self {
        Self { sides: [line.of(self.sides[0]), line.of(self.sides[1])], ..self }
    }

    #[inline(always)]
    pub fn at(&self, i: usize, fma: Fma) -> T {
        fma.of(self.weights[0], self.sides[0][i], self.weights[1] * self.sides[1][i])
    }
}

/// Whether the interpolation of the velocity differs from level to level. Weighting by thickness
/// keeps the control volume of w free of divergence.
#[inline(always)]
pub(super) fn is_weighted<T>(flow: &Flow<T>, flux: &Flux) -> bool {
    flux.field == W && flux.axis != Z && flow.model.grid.is_stretched()
}

/// The second-order interpolation.
#[inline(always)]
pub(super) fn mean<'a, T: Real>(flow: &'a Flow<T>, flux: &Flux) -> Pair<'a, T> {
    match Location::of(flux.field) {
        _ if !flow.model.has_advection => {
            Pair { sides: [flow.field(flux.axis, flux.strip); 2], weights: [T::zero(); 2] }
        }
        Location::Face(_) => pair(flow, flux, 1, 0.5),
        // The velocity lies where a tracer's fluxes do.
        Location::Center => {
            Pair { sides: [flow.field(flux.axis, flux.strip); 2], weights: [T::of(0.5); 2] }
        }
    }
}

/// The inner and the outer pair of the fourth-order interpolation, if that is the one for `flux`.
#[inline(always)]
pub(super) fn fourth_order<'a, T: Real>(
    flow: &'a Flow<T>,
    flux: &Flux,
) -> Option<[Pair<'a, T>; 2]> {
    let Location::Face(across) = Location::of(flux.field) else { return None };
    let index = flux.strip.first[across];
    let distance = flow.model.grid.wall_distance(Location::Face(flux.axis), across, index);
    match flow.model.scheme.velocity_stencil(distance) {
        Stencil::Centered2 => None,
        _ => Some([pair(flow, flux, 1, 7.0 / 12.0), pair(flow, flux, 2, -1.0 / 12.0)]),
    }
}

/// `coefficient` times the sum of the `nth` neighbours on either side, for a flux of momentum.
#[inline(always)]
fn pair<'a, T: Real>(flow: &'a Flow<T>, flux: &Flux, nth: usize, coefficient: f64) -> Pair<'a, T> {
    let (Flux { field: across, axis, strip }, grid) = (*flux, &flow.model.grid);
    let (k, mut weights) = (strip.first[Z], [coefficient; 2]);
    if is_weighted(flow, flux) {
        weights[0] *= grid.thickness(k - nth) / grid.face_thickness(k);
        weights[1] *= grid.thickness(k + nth - 1) / grid.face_thickness(k);
    }
    let low = flow.shifted(axis, strip, across, -(nth as isize));
    let high = flow.shifted(axis, strip, across, nth as isize - 1);
    Pair { sides: [low, high], weights: [T::of(weights[0]), T::of(weights[1])] }
}
