//! The fluxes of the closures.

use super::fields::{Equations, field, mirrored};
use crate::formula::Expression;
use crate::grid::{W, X, Y, Z};
use crate::model::Closure;

impl Equations<'_> {
    /// The varying coefficient of the Laplacians that act along `axis`: of those that act along
    /// every axis, or of the others.
    pub(super) fn laplacian_coefficient(
        &self,
        index: usize,
        axis: usize,
        isotropic: bool,
    ) -> Expression {
        let eddies = isotropic.then(|| self.eddies[index].clone());
        self.given_coefficients(index, axis, isotropic).chain(eddies).sum()
    }

    /// The terms of that coefficient which the case gives as formulas.
    pub(super) fn given_coefficients(
        &self,
        index: usize,
        axis: usize,
        isotropic: bool,
    ) -> impl Iterator<Item = Expression> {
        self.model.physics.closures.iter().filter_map(move |closure| match closure {
            Closure::Laplacian { axes, coefficients, .. }
                if axes.contains(&axis) && (axes.len() == 3) == isotropic =>
            {
                Some(coefficients[index].clone())
            }
            _ => None,
        })
    }

    pub(super) fn biharmonic_coefficient(&self, index: usize) -> Expression {
        let chosen = self.model.physics.closures.iter().filter_map(|closure| match closure {
            Closure::Biharmonic { coefficients } => Some(coefficients[index].clone()),
            _ => None,
        });
        chosen.sum()
    }

    /// The flux of a field along `axis`, but for the constant Laplacian that is built in: −κ ∂q/∂xⱼ
    /// for a tracer, −2ν Sᵢⱼ for a velocity, and +κ₄ ∂(∇ₕ²q)/∂xⱼ for biharmonic mixing.
    pub(super) fn extra_flux(&self, index: usize, axis: usize) -> Expression {
        let gradient = field(index).difference(axis);
        // Where viscosity varies, only a stress of twice the strain spares a rigid rotation.
        let strain =
            if index <= W { &gradient + field(axis).difference(index) } else { gradient.clone() };
        let laplacian = -(self.laplacian_coefficient(index, axis, true) * strain
            + self.laplacian_coefficient(index, axis, false) * gradient);
        if axis == Z {
            return laplacian;
        }
        // Mirror images leave no biharmonic flux through a wall.
        laplacian
            + self.biharmonic_coefficient(index)
                * self.horizontal_laplacian(mirrored(index)).difference(axis)
    }

    /// The closures that act on the total, each with its coefficient for a field.
    fn of_totals(&self, index: usize) -> impl Iterator<Item = (&Closure, Expression)> {
        let closures = self
            .model
            .physics
            .closures
            .iter()
            .zip(&self.model.physics.acts_on_total)
            .zip(&self.eddies_of_closures);
        closures.filter(|((_, is_total), _)| **is_total).map(move |((closure, _), eddies)| {
            match closure {
                Closure::Laplacian { constants, coefficients, .. } => {
                    (closure, &coefficients[index] + constants[index])
                }
                Closure::Biharmonic { coefficients } => (closure, coefficients[index].clone()),
                Closure::Smagorinsky { .. } | Closure::MinimumDissipation { .. } => {
                    (closure, eddies[index].clone())
                }
            }
        })
    }

    /// The coefficient with which a field's background is mixed down its gradient along `axis`.
    pub(super) fn background_coefficient(&self, index: usize, axis: usize) -> Expression {
        self.of_totals(index)
            .filter(|(closure, _)| closure.axes().contains(&axis))
            .map(|(_, own)| own)
            .sum()
    }

    /// The flux that the closures which act on the total make of the backgrounds.
    pub(super) fn background_flux(&self, index: usize, axis: usize) -> Expression {
        let background = self.background(index);
        let flux = |(closure, coefficient): (&Closure, Expression)| match closure {
            Closure::Biharmonic { .. } if axis != Z => {
                coefficient * self.horizontal_laplacian(background.clone()).difference(axis)
            }
            _ if !closure.axes().contains(&axis) => 0.0.into(),
            _ if closure.axes().len() == 3 && index <= W => {
                -(coefficient
                    * (background.difference(axis) + self.background(axis).difference(index)))
            }
            _ => -(coefficient * background.difference(axis)),
        };
        self.of_totals(index).map(flux).sum()
    }

    /// The horizontal Laplacian that biharmonic mixing acts on. Nothing enters it from the solid.
    pub(super) fn horizontal_laplacian(&self, value: Expression) -> Expression {
        let along = |axis| self.within_fluid(value.difference(axis)).difference(axis);
        self.within_fluid(along(X) + along(Y))
    }

    pub(super) fn whole_flux(&self, index: usize, axis: usize) -> Expression {
        let built_in = self.model.fields[index].diffusivity[axis];
        // A background is not mirrored, but it too passes only through a wall with a condition.
        let walls = [false, true].into_iter().filter(|high| {
            self.model.grid.bounded[axis]
                && index != axis
                && !self.sets_gradient(index, axis, *high)
        });
        let of_background = walls.fold(self.background_flux(index, axis), |flux, high| {
            Expression::from(0.0).on_wall(axis, high, flux)
        });
        self.within_fluid(
            self.extra_flux(index, axis) - field(index).difference(axis) * built_in + of_background,
        )
    }
}
