//! The built-in diagnostics. Those of the energy budget are of the departures, and are formed so
//! that their volume means close it exactly. The others are of the total Eulerian flow, with the
//! backgrounds and without the Stokes drift.

use super::diffusion::Part;
use super::fields::{AXES, Equations, field, flux_points, mirrored};
use crate::formula::{Diagnostic, Expression, Kind, Variable};
use crate::grid::{Location, Z};

fn on_faces(axis: usize, expression: Expression) -> Expression {
    expression.at(Location::Face(axis).stagger())
}

fn over_axes(term: impl Fn(usize) -> Expression) -> Expression {
    AXES.into_iter().map(term).sum()
}

/// The component along `axis` of the curl of a flow whose `gradient` is ∂uᵢ/∂xⱼ.
fn curl(axis: usize, gradient: impl Fn(usize, usize) -> Expression) -> Expression {
    let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
    gradient(last, next) - gradient(next, last)
}

impl Equations<'_> {
    pub(super) fn diagnostic(&self, diagnostic: Diagnostic) -> Expression {
        let formula = match diagnostic {
            Diagnostic::Pressure => {
                let potential = self.uniform_buoyancy_force().within(Kind::Pressure);
                &potential - potential.within(Kind::VolumeMean)
            }
            Diagnostic::Vorticity(axis) => curl(axis, |i, j| self.eulerian_gradient(i, j)),
            Diagnostic::Divergence => over_axes(|axis| field(axis).difference(axis)),
            Diagnostic::KineticEnergy => {
                over_axes(|axis| on_faces(axis, field(axis).squared())) / 2.0
            }
            Diagnostic::Dissipation => over_axes(|velocity| self.dissipation_of(velocity)),
            Diagnostic::BuoyancyFlux => over_axes(|axis| {
                on_faces(axis, self.model.physics.upward[axis] * &self.buoyancy * field(axis))
            }),
            Diagnostic::Buoyancy => self.total_buoyancy(),
            Diagnostic::Stratification => self.buoyancy_change(|tracer| self.along_gravity(tracer)),
            Diagnostic::SortedHeight => self.sorted_height(),
            Diagnostic::Richardson => self.richardson(),
            Diagnostic::PotentialVorticity => over_axes(|axis| {
                let rotation =
                    &self.model.physics.rotation[axis] + self.model.coriolis * f64::from(axis == Z);
                let buoyancy = self.buoyancy_change(|tracer| self.one_sided_gradient(tracer, axis));
                let vorticity = curl(axis, |i, j| self.one_sided_gradient(i, j));
                (vorticity.at(Diagnostic::Vorticity(axis).points()) + rotation)
                    * on_faces(axis, buoyancy)
            }),
        };
        formula.at(diagnostic.points())
    }

    /// χ = −2 F·∇q, for the flux F of the closures and the conditions, and a tracer's departure q.
    pub(super) fn variance_dissipation(&self, tracer: usize) -> Expression {
        let along = |axis| {
            let flux = Expression::from(Variable::DiffusiveFlux { field: tracer, axis });
            on_faces(axis, flux * self.gradient(tracer, axis))
        };
        (over_axes(along) * -2.0).at([false; 3])
    }

    /// The gradient of a total field against gravity.
    fn along_gravity(&self, index: usize) -> Expression {
        self.upward_part(|axis| self.one_sided_gradient(index, axis).at(flux_points(index, axis)))
    }

    /// N² over the squared shear, along gravity, of the flow across gravity.
    fn richardson(&self) -> Expression {
        let along_gravity = |index| self.along_gravity(index);
        let (shear, upward) = (AXES.map(along_gravity), self.model.physics.upward);
        let stretching = self.upward_part(|axis| shear[axis].clone());
        let across = over_axes(|axis| (&shear[axis] - &stretching * upward[axis]).squared());
        self.buoyancy_change(along_gravity) / across
    }

    /// The gradient of a total field. From a velocity, that of the Stokes drift is taken away.
    fn eulerian_gradient(&self, index: usize, axis: usize) -> Expression {
        let gradient = self.total_gradient(index, axis);
        let Some(drift) = self.model.physics.stokes_drift.get(index).filter(|_| axis == Z) else {
            return gradient;
        };
        // The drift is differenced like the velocity that holds it, which a lid may mirror.
        let exact = drift.partial(Variable::Coordinate(Z));
        let on_lid = |high| &exact * f64::from(self.sets_gradient(index, Z, high));
        let on_solid = &exact * f64::from(self.solid_sets_gradient(index, Z));
        let inside = match self.model.grid.solid {
            Some(_) => drift.difference(Z).only_if(Variable::Fluid, on_solid),
            None => drift.difference(Z),
        };
        if !self.model.grid.bounded[Z] {
            return gradient - inside;
        }
        gradient - on_lid(false).on_wall(Z, false, on_lid(true).on_wall(Z, true, inside))
    }

    /// The Eulerian gradient, but that a wall with no value or gradient of its own takes that of the
    /// next face inside, as the solid does. The mirror image would give 0 there, whatever the fluid beside it does.
    fn one_sided_gradient(&self, index: usize, axis: usize) -> Expression {
        let (grid, mut gradient) = (&self.model.grid, self.eulerian_gradient(index, axis));
        if grid.solid.is_some() && index != axis && !self.solid_sets_gradient(index, axis) {
            let beside = |halves, otherwise| {
                let is_open = Expression::from(Variable::Fluid).shifted(axis, halves);
                gradient.shifted(axis, halves).only_if(is_open, otherwise)
            };
            gradient = beside(0, beside(2, beside(-2, gradient.clone())));
        }
        let has_walls = grid.bounded[axis] && !grid.is_flat(axis) && index != axis;
        let walls = [(false, 2), (true, -2)].into_iter();
        let mirrors =
            walls.filter(|(high, _)| has_walls && !self.sets_gradient(index, axis, *high));
        mirrors.fold(gradient.clone(), |elsewhere, (high, inward)| {
            gradient.shifted(axis, inward).on_wall(axis, high, elsewhere)
        })
    }

    /// 2ν S² for viscosity in all directions, ν (∂u)² along some, and ν (∇²u)² for a biharmonic.
    fn dissipation_of(&self, velocity: usize) -> Expression {
        let constant = self.model.isotropic_diffusivity(velocity);
        let along = |axis: usize| {
            let gradient = field(velocity).difference(axis);
            let strain = &gradient + field(axis).difference(velocity);
            let rest = self.model.fields[velocity].diffusivity[axis] - constant;
            let isotropic =
                self.laplacian_coefficient(velocity, axis, true, Part::Whole) + constant;
            let directed = self.laplacian_coefficient(velocity, axis, false, Part::Whole) + rest;
            let work = isotropic * strain.squared() / 2.0 + directed * gradient.squared();
            (self.within_fluid(work) + self.dissipation_on_solid(velocity, axis))
                .at(flux_points(velocity, axis))
        };
        let laplacian = self.horizontal_laplacian(mirrored(velocity));
        let biharmonic = self.biharmonic_coefficient(velocity) * laplacian.squared();
        over_axes(along) + on_faces(velocity, biharmonic)
    }
}
