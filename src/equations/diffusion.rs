//! The fluxes of the closures.

use super::fields::{Equations, field, mirrored};
use crate::formula::{Diagnostic, Expression, Variable};
use crate::grid::{W, X, Y, Z};
use crate::model::{Closure, ClosureKind};

/// A part of the mixing along an axis. Only mixing along z can be implicit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Whole,
    Explicit,
    Implicit,
}

impl Part {
    pub fn has(self, closure: &Closure, axis: usize) -> bool {
        self == Self::Whole || (self == Self::Implicit) == (closure.is_implicit && axis == Z)
    }
}

impl Equations<'_> {
    /// Each closure with its coefficient for a field, but for a constant that is built in.
    pub(super) fn closures(&self, index: usize) -> impl Iterator<Item = (&Closure, &Expression)> {
        let closures = self.model.physics.closures.iter().zip(&*self.eddies_of_closures);
        let closures = closures.take(self.closures.end).skip(self.closures.start);
        closures.map(move |(closure, eddies)| match &closure.kind {
            ClosureKind::Laplacian { coefficients, .. }
            | ClosureKind::Biharmonic { coefficients } => (closure, &coefficients[index]),
            _ => (closure, &eddies[index]),
        })
    }

    /// The coefficient of the Laplacians that act along `axis`, but for what is built in: of those
    /// that act along every axis, or of the others.
    pub(super) fn laplacian_coefficient(
        &self,
        index: usize,
        axis: usize,
        isotropic: bool,
        part: Part,
    ) -> Expression {
        let chosen = self.closures(index).filter(|(closure, _)| {
            let axes = closure.kind.axes();
            axes.contains(&axis) && (axes.len() == 3) == isotropic && part.has(closure, axis)
        });
        chosen.map(|(_, coefficient)| coefficient.clone()).sum()
    }

    pub(super) fn biharmonic_coefficient(&self, index: usize) -> Expression {
        let chosen =
            self.closures(index).filter(|it| matches!(it.0.kind, ClosureKind::Biharmonic { .. }));
        chosen.map(|(_, coefficient)| coefficient.clone()).sum()
    }

    /// The flux of a field along `axis`, but for the constant Laplacian that is built in: −κ ∂q/∂xⱼ
    /// for a tracer, −2ν Sᵢⱼ for a velocity, and +κ₄ ∂(∇ₕ²q)/∂xⱼ for biharmonic mixing.
    pub(super) fn extra_flux(&self, index: usize, axis: usize, part: Part) -> Expression {
        let gradient = field(index).difference(axis);
        // Where viscosity varies, only a stress of twice the strain spares a rigid rotation.
        let transposed = if index <= W { field(axis).difference(index) } else { 0.0.into() };
        let laplacian = -(self.laplacian_coefficient(index, axis, true, part)
            * (&gradient + &transposed)
            + self.laplacian_coefficient(index, axis, false, part) * gradient);
        match axis {
            // The solve for u or v leaves out the part of their stress that comes from w.
            Z if index < W && part == Part::Explicit => {
                laplacian - self.laplacian_coefficient(index, Z, true, Part::Implicit) * transposed
            }
            Z => laplacian,
            // Mirror images leave no biharmonic flux through a wall.
            _ => {
                laplacian
                    + self.biharmonic_coefficient(index)
                        * self.horizontal_laplacian(mirrored(index)).difference(axis)
            }
        }
    }

    /// The flux of the constant Laplacian. The backends leave out the second half of a stress,
    /// ν ∂uⱼ/∂xᵢ, whose divergence is ν ∂(∇·u)/∂xᵢ. Over topography that is not quite 0.
    pub(super) fn constant_flux(&self, index: usize, axis: usize) -> Expression {
        let flux = |(closure, _): (&Closure, _)| {
            let ClosureKind::Laplacian { axes, constants, .. } = &closure.kind else { return None };
            let mut gradient = mirrored(index).difference(axis);
            if axes.len() == 3 && index <= W {
                gradient = gradient + mirrored(axis).difference(index);
                if axis == index && self.model.grid.solid.is_some() {
                    gradient = gradient - Variable::Diagnostic(Diagnostic::Divergence);
                }
            }
            axes.contains(&axis).then(|| gradient * -constants[index])
        };
        self.closures(index).filter_map(flux).sum()
    }

    /// The closures that act on the total, each with its whole coefficient for a field.
    fn of_totals(
        &self,
        index: usize,
        axis: usize,
        part: Part,
    ) -> impl Iterator<Item = (&ClosureKind, Expression)> {
        let chosen =
            self.closures(index).filter(move |it| it.0.acts_on_total && part.has(it.0, axis));
        chosen.map(move |(Closure { kind, .. }, coefficient)| match kind {
            ClosureKind::Laplacian { constants, .. } => (kind, coefficient + constants[index]),
            _ => (kind, coefficient.clone()),
        })
    }

    /// The coefficient with which a field's background is mixed down its gradient along `axis`.
    pub(super) fn background_coefficient(
        &self,
        index: usize,
        axis: usize,
        part: Part,
    ) -> Expression {
        let along =
            self.of_totals(index, axis, part).filter(|(kind, _)| kind.axes().contains(&axis));
        along.map(|(_, own)| own).sum()
    }

    /// The flux that the closures which act on the total make of the backgrounds.
    pub(super) fn background_flux(&self, index: usize, axis: usize, part: Part) -> Expression {
        let background = self.background(index);
        let flux = |(kind, coefficient): (&ClosureKind, Expression)| match kind {
            ClosureKind::Biharmonic { .. } if axis != Z => {
                coefficient * self.horizontal_laplacian(background.clone()).difference(axis)
            }
            _ if !kind.axes().contains(&axis) => 0.0.into(),
            _ if kind.axes().len() == 3 && index <= W => {
                -(coefficient
                    * (background.difference(axis) + self.background(axis).difference(index)))
            }
            _ => -(coefficient * background.difference(axis)),
        };
        self.of_totals(index, axis, part).map(flux).sum()
    }

    /// The horizontal Laplacian that biharmonic mixing acts on. Nothing enters it from the solid.
    pub(super) fn horizontal_laplacian(&self, value: Expression) -> Expression {
        let along = |axis| self.within_fluid(value.difference(axis)).difference(axis);
        self.within_fluid(along(X) + along(Y))
    }

    /// The closures' flux with what is built in, on the walls too. The part is not the implicit one.
    pub(super) fn diffusive_flux(&self, index: usize, axis: usize, part: Part) -> Expression {
        let mut coefficient = Expression::from(self.model.fields[index].diffusivity[axis]);
        for high in [false, true].into_iter().filter(|_| axis == Z && part == Part::Whole) {
            if self.sets_value(index, Z, high) {
                coefficient =
                    coefficient + self.log_layer_correction(index, high).on_wall(Z, high, 0.0);
            }
        }
        // A background is not mirrored, but it too passes only through a wall with a condition.
        let walls = [false, true].into_iter().filter(|high| {
            self.model.grid.bounded[axis]
                && index != axis
                && !self.sets_gradient(index, axis, *high)
        });
        let of_background = walls.fold(self.background_flux(index, axis, part), |flux, high| {
            Expression::from(0.0).on_wall(axis, high, flux)
        });
        self.within_fluid(
            self.extra_flux(index, axis, part) - coefficient * field(index).difference(axis)
                + of_background,
        )
    }
}
