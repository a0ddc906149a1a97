//! Rotation, beyond the f-plane that the backends have built in, and the force of surface waves.

use super::{Equations, mirrored};
use crate::formula::{Expression, Variable};
use crate::model::{U, V, W, Z};

impl Equations<'_> {
    /// −f × u.
    pub(super) fn coriolis_force(&self, axis: usize) -> Expression {
        let (f, next, last) = (&self.model.physics.rotation, (axis + 1) % 3, (axis + 2) % 3);
        &f[last] * mirrored(next) - &f[next] * mirrored(last)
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
