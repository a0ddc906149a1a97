//! The fluxes beside the solid, and the zeros within it. `kernels/solid.cuh` is the CUDA twin.

use super::array::Array;
use super::flow::Flow;
use super::flux::Flux;
use super::layout::Strip;
use crate::advection::{TAPS, WenoEpsilon, each_tap};
use crate::discretisation::{MaskCode, Table};
use crate::grid::{Location, W, X, Y, Z};
use crate::lowering::MASK;
use crate::real::{Fma, Precision, Real};

#[inline(always)]
fn code<T: Real>(value: T) -> MaskCode {
    MaskCode(Into::<f64>::into(value) as u32)
}

/// Sets some fields, from the first on, to 0 in the solid and on the faces that touch it.
pub(super) fn close<T: Real>(mask: &[T], fields: &mut [Array<T>]) {
    for (field, values) in fields.iter_mut().enumerate() {
        for (value, own) in values.iter_mut().zip(mask) {
            *value = if code(*own).is_open(field) { *value } else { T::zero() };
        }
    }
}

/// Replaces those of the box's `fluxes` whose stencils reach the solid.
pub(super) fn correct_fluxes<T: Real>(
    flow: &Flow<T>,
    Flux { field, axis, strip }: Flux,
    fluxes: &mut [T],
) {
    let (layout, mask, open) =
        (&flow.layout, &flow.auxiliary[MASK], T::of(flow.model.open_code().0.into()));
    let behind = [axis, field.min(Z)].map(|axis| layout.strides[axis]);
    for row in layout.rows(strip) {
        let first = layout.offset(row.first);
        for (n, flux) in row.of_mut(fluxes).iter_mut().enumerate() {
            let mut point = row.first;
            point[layout.axes[0]] += n;
            let is_wall =
                flow.model.grid.wall_distance(Location::of(field), axis, point[axis]) == 0;
            let own = first + n;
            if !is_wall
                && [0, behind[0], behind[1]]
                    .iter()
                    .any(|back| mask[own.saturating_sub(*back)] != open)
            {
                *flux = Point { flow, point, offset: own }.flux(field, axis);
            }
        }
    }
}

struct Point<'a, T> {
    flow: &'a Flow<T>,
    point: [usize; 3],
    offset: usize,
}

impl<T: Real> Point<'_, T> {
    fn shifted(&self, array: &[T], axis: usize, steps: isize) -> T {
        array[self.offset.wrapping_add_signed(steps * self.flow.layout.strides[axis] as isize)]
    }

    /// How many usable values of `field` lie on the shorter side of its low midpoint along `axis`. It
    /// is 0 on a closed face, or on an edge that touches the solid.
    fn solid_distance(&self, field: usize, axis: usize) -> usize {
        let distance = |across, steps| {
            code(self.shifted(&self.flow.auxiliary[MASK], across, steps)).distance(axis)
        };
        match field {
            X | Y | Z => distance(field, 0).min(distance(field, -1)) + usize::from(field == axis),
            _ => distance(axis, 0),
        }
    }

    /// The distance that chooses the stencil for `field` along `axis`.
    fn distance(&self, field: usize, axis: usize) -> usize {
        let from_wall =
            self.flow.model.grid.wall_distance(Location::of(field), axis, self.point[axis]);
        self.solid_distance(field, axis).min(from_wall).clamp(1, self.flow.model.scheme.reach())
    }

    fn table(&self, table: Table) -> T {
        self.flow.coefficient(table, Strip { first: self.point, size: [1; 3] }).first()
    }

    /// The departure velocity along `axis` where the fluxes of `field` lie.
    fn advecting_velocity(&self, field: usize, axis: usize) -> T {
        let (model, velocity, k) = (&self.flow.model, &self.flow.state[axis], self.point[Z]);
        if field > W {
            return velocity[self.offset];
        }
        let stencil = model.scheme.velocity_stencil(self.distance(axis, field));
        let weight = |steps: isize| match field == W && axis != Z {
            true => {
                model.grid.thickness(k.wrapping_add_signed(steps)) / model.grid.face_thickness(k)
            }
            false => 1.0,
        };
        let taps = each_tap(|tap| {
            self.shifted(velocity, field, stencil.offset(tap)) * T::of(weight(stencil.offset(tap)))
        });
        stencil.apply(taps, true, WenoEpsilon::<T>::new(None), Fma(false))
    }

    fn flux(&self, field: usize, axis: usize) -> T {
        let (flow, model, is_touching) =
            (self.flow, &self.flow.model, self.solid_distance(field, axis) == 0);
        if is_touching && field > W {
            return T::zero();
        }
        let (tables, distance) = (&flow.flux_tables[field][axis], self.distance(field, axis));
        let departure =
            if model.has_advection { self.advecting_velocity(field, axis) } else { T::zero() };
        let (speed, stencil) =
            (departure + self.table(tables.steady_velocity), model.scheme.value_stencil(distance));
        let taps: [T; TAPS] =
            each_tap(|tap| self.shifted(&flow.state[field], axis, stencil.offset(tap)));
        let value = match model.weno_precision(T::PRECISION) {
            Precision::F32 => stencil.apply(
                taps,
                speed > T::zero(),
                WenoEpsilon::<f32>::new(model.weno_epsilon),
                Fma(false),
            ),
            Precision::F64 => stencil.apply(
                taps,
                speed > T::zero(),
                WenoEpsilon::<f64>::new(model.weno_epsilon),
                Fma(false),
            ),
        };
        let [from_low, from_high] =
            flow.backgrounds.advected_near(field, axis, distance).unwrap_or([flow.zero; 2]);
        let background = self.table(if departure > T::zero() { from_low } else { from_high });
        let rise = |field: usize, axis| {
            flow.state[field][self.offset] - self.shifted(&flow.state[field], axis, -1)
        };
        let viscous = if is_touching {
            // Elsewhere the stress leaves out −ν ∂uⱼ/∂xᵢ, which has no divergence. To have no stress
            // here, this edge must take its share of that back.
            let width = model.grid.distance_to_previous(Location::Center, field, self.point[Z]);
            T::of(model.isotropic_diffusivity(field) / width) * rise(axis, field)
        } else {
            -self.table(tables.conductance) * rise(field, axis)
        };
        speed * value + departure * background + viscous
    }
}
