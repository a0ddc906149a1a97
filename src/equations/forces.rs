//! Rotation, the pressure gradient, and the force of surface waves.

use super::fields::{Equations, mirrored, spacing};
use crate::formula::{Expression, Kind, Variable};
use crate::grid::{Location, U, V, W, Z};

impl Equations<'_> {
    /// −f ẑ × u, for the constant f that the backends have built in.
    pub(super) fn f_plane_force(&self, axis: usize) -> Expression {
        [mirrored(V), -mirrored(U), 0.0.into()][axis].clone() * self.model.coriolis
    }

    /// What the projection takes from G along `axis`.
    pub(super) fn projection(&self, axis: usize) -> Expression {
        Expression::from(0.0).within(Kind::Pressure).difference(axis)
    }

    /// −∇p, with the part that holds up the buoyancy which G leaves out.
    pub(super) fn pressure_force(&self, axis: usize) -> Expression {
        -(self.projection(axis) + self.uniform_buoyancy_force() * f64::from(axis == Z))
    }

    /// −f × u for the rest of the rotation. In the force on w, u and v are weighted by their cells' thickness, and f is taken
    /// at their own points. What w gains in energy is then exactly what they lose.
    pub(super) fn coriolis_force(&self, axis: usize) -> Expression {
        let (f, next, last) = (&self.model.physics.rotation, (axis + 1) % 3, (axis + 2) % 3);
        let term = |about: usize, velocity: usize| {
            let (product, points) =
                (&f[about] * mirrored(velocity), Location::of(velocity).stagger());
            if axis == W { (product * spacing(Z)).at(points) / spacing(Z) } else { product }
        };
        term(last, next) - term(next, last)
    }

    /// (∇ × uˢ) × u + ∂uˢ/∂t, where u is the Lagrangian mean.
    pub(super) fn stokes_force(&self, index: usize) -> Expression {
        let drift = &self.model.physics.stokes_drift;
        let shear = |axis: usize| drift[axis].partial(Variable::Coordinate(Z));
        match index {
            U | V => shear(index) * mirrored(W) + drift[index].partial(Variable::Time),
            W => -(shear(U) * mirrored(U) + shear(V) * mirrored(V)),
            _ => 0.0.into(),
        }
    }
}
