//! The built-in diagnostics. Those of the energy budget are of the departures, and are formed so
//! that their volume means close it exactly. The others include the backgrounds.

use super::diffusion::horizontal_curvature;
use super::{AXES, Equations, field, flux_points};
use crate::formula::{Diagnostic, Expression, Kind};
use crate::model::{Closure, Location, U, V, Z};

fn on_faces(axis: usize, expression: Expression) -> Expression {
    expression.at(Location::Face(axis).stagger())
}

fn over_axes(term: impl Fn(usize) -> Expression) -> Expression {
    AXES.into_iter().map(term).sum()
}

impl Equations<'_> {
    pub(super) fn diagnostic(&self, diagnostic: Diagnostic) -> Expression {
        let formula = match diagnostic {
            Diagnostic::Pressure => {
                let potential = self.uniform_buoyancy_force().within(Kind::Pressure);
                &potential - potential.within(Kind::VolumeMean)
            }
            Diagnostic::Vorticity(axis) => {
                let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                self.total(last).difference(next) - self.total(next).difference(last)
            }
            Diagnostic::Divergence => over_axes(|axis| field(axis).difference(axis)),
            Diagnostic::KineticEnergy => {
                over_axes(|axis| on_faces(axis, field(axis).squared())) / 2.0
            }
            Diagnostic::Dissipation => over_axes(|velocity| self.dissipation_of(velocity)),
            Diagnostic::BuoyancyFlux => over_axes(|axis| {
                on_faces(
                    axis,
                    Expression::from(self.model.physics.upward[axis])
                        * &self.buoyancy
                        * field(axis),
                )
            }),
            Diagnostic::Richardson => {
                let shear = |velocity: usize| self.total(velocity).difference(Z).squared();
                self.total_buoyancy_gradient(Z) / (shear(U) + shear(V))
            }
            Diagnostic::PotentialVorticity => over_axes(|axis| {
                let rotation =
                    &self.model.physics.rotation[axis] + self.model.coriolis * f64::from(axis == Z);
                (self.diagnostic(Diagnostic::Vorticity(axis)) + rotation)
                    * on_faces(axis, self.total_buoyancy_gradient(axis))
            }),
        };
        formula.at(diagnostic.points())
    }

    fn total_buoyancy_gradient(&self, axis: usize) -> Expression {
        self.buoyancy_change(|tracer| self.total(tracer).difference(axis))
    }

    /// 2ν S² for viscosity in all directions, ν (∂u)² along some, and ν (∇²u)² for a biharmonic.
    fn dissipation_of(&self, velocity: usize) -> Expression {
        let along = |axis: usize| {
            let gradient = field(velocity).difference(axis);
            let strain = &gradient + field(axis).difference(velocity);
            let constants =
                self.model.physics.closures.iter().filter_map(|closure| match closure {
                    Closure::Laplacian { axes, constants, .. } if axes.len() == 3 => {
                        Some(constants[velocity])
                    }
                    _ => None,
                });
            let isotropic: f64 = constants.sum();
            let directed = self.model.fields[velocity].diffusivity[axis] - isotropic;
            let work = (self.laplacian_coefficient(velocity, axis, true) + isotropic)
                * strain.squared()
                / 2.0
                + (self.laplacian_coefficient(velocity, axis, false) + directed)
                    * gradient.squared();
            work.at(flux_points(velocity, axis))
        };
        let curvature = horizontal_curvature(velocity);
        over_axes(along)
            + on_faces(velocity, self.biharmonic_coefficient(velocity) * curvature.squared())
    }
}
