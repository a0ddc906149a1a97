//! Advective and diffusive fluxes. `kernels/flux.cuh` is the CUDA twin.
//!
//! The flux of a field at a point, along an axis, is the one through the low side of that point's
//! control volume, midway to its lower neighbour.

use multiversion::multiversion;

use super::carrier::{self, Carrier, Interpolation};
use super::flow::{Flow, FluxTables, Rows, Strip, along, is_uniform_along_x};
use crate::model::{Location, Stencil, WenoEpsilon, X, Y};
use crate::real::Real;

pub(super) struct Workspace<T> {
    speeds: Vec<T>,
    table_rows: [Vec<T>; 3],
}

impl<T: Real> Workspace<T> {
    /// For strips of up to `rows` rows.
    pub fn new(flow: &Flow<T>, rows: usize) -> Self {
        Self {
            speeds: vec![T::zero(); rows * flow.layout.strides[Y]],
            table_rows: [(); 3].map(|()| vec![T::zero(); flow.layout.size[X] + 1]),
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
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn compute<T: Real>(
    flow: &Flow<T>,
    flux: Flux,
    fluxes: &mut [T],
    workspace: &mut Workspace<T>,
) {
    let (Flux { field, axis, strip }, Workspace { speeds, table_rows }) = (flux, workspace);
    let location = Location::of(field);
    let wall_distance = flow.model.grid.wall_distance(location, axis, strip.k);
    if wall_distance == 0 {
        return fluxes.fill(T::zero());
    }
    let stencil = flow.model.scheme.value_stencil(wall_distance);
    let carrier = if let Location::Face(across) = location {
        let interpolation = Interpolation { axis, across };
        // This flux is so cheap that storing its carrier would take as long again.
        if [stencil, interpolation.stencil(flow, strip.k)] == [Stencil::Centered2; 2] {
            let mean = interpolation.mean(flow, strip);
            return fill(flow, flux, Stencil::Centered2, mean, fluxes, table_rows);
        }
        carrier::interpolate(flow, interpolation, strip, speeds);
        Rows::new(speeds, flow.layout.strides[Y], strip)
    } else {
        flow.rows(axis, strip, [0; 3])
    };
    // With the stencil a constant, each one gets its own vectorised loops.
    macro_rules! fill_for {
        ($($name:ident),*) => {
            match stencil {
                $(Stencil::$name => fill(flow, flux, Stencil::$name, carrier, fluxes, table_rows),)*
            }
        };
    }
    fill_for!(Centered2, Centered4, Upwind1, Upwind3, Upwind5, Weno3, Weno5)
}

/// With departures u and q from the backgrounds U and Q, the flux is (u + U) q − κ ∂q + u Q.
#[inline(always)]
fn fill<T: Real>(
    flow: &Flow<T>,
    Flux { field, axis, strip }: Flux,
    stencil: Stencil,
    carrier: impl Carrier<T>,
    fluxes: &mut [T],
    [carrier_spare, low_spare, high_spare]: &mut [Vec<T>; 3],
) {
    let (k, n, stride) = (strip.k, strip.length, flow.layout.strides[Y]);
    let transport = Transport::new(flow, field, axis, strip, stencil);
    let FluxTables { carrier: drift, carried } = flow.flux_tables[field][axis];
    let (low, high) = carried.map(|[low, high]| (low, high)).unzip();
    let uniform = is_uniform_along_x(drift) && is_uniform_along_x(low) && is_uniform_along_x(high);
    for row in 0..strip.rows {
        let (j, fluxes) = (strip.j + row, &mut fluxes[row * stride..][..n]);
        let (speed, departure) = (carrier.speeds(row, n), transport.row(row, n));
        if uniform && carried.is_none() {
            let drift = flow.table_value(drift, j, k);
            for i in 0..n {
                fluxes[i] = departure.flux(i, speed(i) + drift);
            }
        } else if uniform {
            let drift = flow.table_value(drift, j, k);
            let (low, high) = (flow.table_value(low, j, k), flow.table_value(high, j, k));
            for i in 0..n {
                fluxes[i] = departure.flux(i, speed(i) + drift)
                    + background_flux(stencil, speed(i), low, high);
            }
        } else {
            let drift = flow.table_row(drift, j, k, &mut carrier_spare[..n]);
            let low = flow.table_row(low, j, k, &mut low_spare[..n]);
            let high = flow.table_row(high, j, k, &mut high_spare[..n]);
            for i in 0..n {
                fluxes[i] = departure.flux(i, speed(i) + drift[i])
                    + background_flux(stencil, speed(i), low[i], high[i]);
            }
        }
    }
}

/// u Q, given Q as reconstructed for a flow from the `low` side and from the `high` one.
#[inline(always)]
fn background_flux<T: Real>(stencil: Stencil, speed: T, low: T, high: T) -> T {
    speed * if stencil.is_centered() || speed > T::zero() { low } else { high }
}

/// What the flux of a departure needs besides the velocity. A tap is a strip, or one row of it.
struct Transport<T, Tap> {
    stencil: Stencil,
    taps: [Tap; 6],
    conductance: T,
    epsilon: WenoEpsilon<T>,
}

impl<'a, T: Real> Transport<T, Rows<'a, T>> {
    #[inline(always)]
    fn new(flow: &'a Flow<T>, field: usize, axis: usize, strip: Strip, stencil: Stencil) -> Self {
        let distance = flow.model.grid.distance_to_previous(Location::of(field), axis, strip.k);
        let conductance = T::of(flow.model.fields[field].diffusivity[axis] / distance);
        let [a, b, c, d, e, f] = stencil.offsets();
        let taps = [
            flow.rows(field, strip, along(axis, a)),
            flow.rows(field, strip, along(axis, b)),
            flow.rows(field, strip, along(axis, c)),
            flow.rows(field, strip, along(axis, d)),
            flow.rows(field, strip, along(axis, e)),
            flow.rows(field, strip, along(axis, f)),
        ];
        Self { stencil, taps, conductance, epsilon: flow.epsilon }
    }

    #[inline(always)]
    fn row(&self, row: usize, n: usize) -> Transport<T, &'a [T]> {
        let Self { stencil, taps: [a, b, c, d, e, f], conductance, epsilon } = *self;
        let taps = [
            a.row(row, n),
            b.row(row, n),
            c.row(row, n),
            d.row(row, n),
            e.row(row, n),
            f.row(row, n),
        ];
        Transport { stencil, taps, conductance, epsilon }
    }
}

impl<T: Real> Transport<T, &[T]> {
    /// (u + U) q − κ ∂q at point `i`, where u + U is `speed`.
    #[inline(always)]
    fn flux(&self, i: usize, speed: T) -> T {
        let [a, b, c, d, e, f] = self.taps;
        let q = [a[i], b[i], c[i], d[i], e[i], f[i]];
        speed * self.stencil.apply(q, speed > T::zero(), self.epsilon)
            - self.conductance * (d[i] - c[i])
    }
}
