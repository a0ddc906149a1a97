//! Advective and diffusive fluxes. `kernels/flux.cuh` is the CUDA twin.
//!
//! The flux of a field at a point, along an axis, is the one through the low side of that point's
//! control volume, midway to its lower neighbour.

use super::flow::{Flow, along};
use crate::model::{Location, Stencil, Z};
use crate::real::Real;

/// Rows to work in, each one longer than the grid is wide.
pub(super) struct Workspace<T> {
    departure: Vec<T>,
    total: Vec<T>,
    tables: [Vec<T>; 2],
}

impl<T: Real> Workspace<T> {
    pub fn new(nx: usize) -> Self {
        let row = || vec![T::zero(); nx + 1];
        Self { departure: row(), total: row(), tables: [row(), row()] }
    }
}

/// Runs `$body` with `$name` as a constant, so that each stencil gets its own vectorised loop.
macro_rules! with_constant_stencil {
    ($stencil:expr, [$($variant:ident),*], |$name:ident| $body:block) => {
        match $stencil {
            $(Stencil::$variant => {
                let $name = Stencil::$variant;
                $body
            })*
        }
    };
    ($stencil:expr, |$name:ident| $body:block) => {
        with_constant_stencil!(
            $stencil,
            [Centered2, Centered4, Upwind1, Upwind3, Upwind5, Weno3, Weno5],
            |$name| $body
        )
    };
}

impl<T: Real> Flow<T> {
    /// Fills `flux` with the flux of `field` along `axis` at the first points of row (`j`, `k`).
    #[inline(always)]
    pub fn flux(
        &self,
        field: usize,
        axis: usize,
        (j, k): (usize, usize),
        flux: &mut [T],
        workspace: &mut Workspace<T>,
    ) {
        let (grid, location, n) = (&self.model.grid, Location::of(field), flux.len());
        let wall_distance = grid.wall_distance(location, axis, k);
        if wall_distance == 0 {
            return flux.fill(T::zero());
        }
        let Workspace { departure, total, tables: [first_spare, second_spare] } = workspace;
        let departure = self.carrier(location, axis, (j, k), &mut departure[..n]);
        let total = match self.backgrounds.carrier(location, axis) {
            Some(table) => {
                let background = self.table_row(table, j, k, &mut first_spare[..n]);
                for ((total, departure), background) in
                    total.iter_mut().zip(departure).zip(background)
                {
                    *total = *departure + *background;
                }
                &total[..n]
            }
            None => &departure[..n],
        };

        let stencil = self.model.scheme.value_stencil(wall_distance);
        let [a, b, c, d, e, f] = self.taps(field, axis, (j, k), stencil, n);
        let diffusivity = self.model.fields[field].diffusivity[axis];
        let conductance = T::of(diffusivity / grid.distance_to_previous(location, axis, k));
        let epsilon = self.epsilon;
        with_constant_stencil!(stencil, |stencil| {
            for i in 0..n {
                let q = [a[i], b[i], c[i], d[i], e[i], f[i]];
                let carried = stencil.apply(q, total[i] > T::zero(), epsilon);
                flux[i] = total[i] * carried - conductance * (d[i] - c[i]);
            }
        });

        if let Some([low, high]) = self.backgrounds.carried(field, axis) {
            let low = self.table_row(low, j, k, &mut first_spare[..n]);
            let high = self.table_row(high, j, k, &mut second_spare[..n]);
            for (((flux, &speed), &low), &high) in flux.iter_mut().zip(departure).zip(low).zip(high)
            {
                *flux += speed * if speed > T::zero() { low } else { high };
            }
        }
    }

    /// The departure velocity along `axis` where the fluxes of `location` lie.
    #[inline(always)]
    fn carrier<'a>(
        &'a self,
        location: Location,
        axis: usize,
        (j, k): (usize, usize),
        spare: &'a mut [T],
    ) -> &'a [T] {
        let (grid, n) = (&self.model.grid, spare.len());
        let Location::Face(across) = location else {
            return self.row(axis, j, k, [0; 3], n);
        };
        let wall_distance = grid.wall_distance(Location::Face(axis), across, k);
        let stencil = self.model.scheme.velocity_stencil(wall_distance);
        // Weighting by thickness keeps the control volume of w free of divergence.
        let weight = |tap: usize| {
            let level = k.wrapping_add_signed(stencil.offsets()[tap]);
            let weighted = across == Z && axis != Z;
            if weighted { grid.thickness(level) / grid.face_thickness(k) } else { 1.0 }
        };
        let [_, b, c, d, e, _] = self.taps(axis, across, (j, k), stencil, n);
        if stencil == Stencil::Centered2 {
            let (wc, wd) = (T::of(weight(2) / 2.0), T::of(weight(3) / 2.0));
            for i in 0..n {
                spare[i] = wc * c[i] + wd * d[i];
            }
        } else {
            let (wc, wd) = (T::of(weight(2) * 7.0 / 12.0), T::of(weight(3) * 7.0 / 12.0));
            let (wb, we) = (T::of(-weight(1) / 12.0), T::of(-weight(4) / 12.0));
            for i in 0..n {
                spare[i] = (wc * c[i] + wd * d[i]) + (wb * b[i] + we * e[i]);
            }
        }
        spare
    }

    /// The six rows that `stencil` reads along `axis`.
    #[inline(always)]
    fn taps(
        &self,
        field: usize,
        axis: usize,
        (j, k): (usize, usize),
        stencil: Stencil,
        length: usize,
    ) -> [&[T]; 6] {
        let offsets = stencil.offsets();
        let tap = |m: usize| self.row(field, j, k, along(axis, offsets[m]), length);
        [tap(0), tap(1), tap(2), tap(3), tap(4), tap(5)]
    }
}
