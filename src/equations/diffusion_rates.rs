//! How fast the closures' formulas damp the shortest wave, or make it grow.

use std::ops::Range;

use super::fields::{Equations, spacing};
use crate::formula::{Expression, Operator, Uses};
use crate::grid::{X, Z};
use crate::model::Coefficient;

/// The largest eigenvalue of −∂²/∂x² along `axis`.
fn eigenvalue(axis: usize) -> Expression {
    Expression::from(4.0) / spacing(axis).squared()
}

impl Equations<'_> {
    fn mixed_axes(&self, axes: Range<usize>) -> impl Iterator<Item = usize> {
        axes.filter(|axis| !self.model.grid.is_flat(*axis))
    }

    fn eigenvalue_along(&self, axes: Range<usize>) -> Expression {
        self.mixed_axes(axes).map(eigenvalue).sum()
    }

    /// `value` on a cell's low face along `axis`, or 0 if that is on a wall or on the solid.
    fn on_low_face(&self, value: Expression, axis: usize) -> Expression {
        let value = self.within_fluid(value);
        let on_wall = || Expression::from(0.0).on_wall(axis, false, &value);
        if self.model.grid.bounded[axis] { on_wall() } else { value }.shifted(axis, -1)
    }

    /// How fast `extra_flux` damps the shortest wave.
    pub fn diffusion_rate(&self, index: usize) -> Expression {
        let along = |axis: usize| {
            let given =
                [false, true].map(|isotropic| self.given_coefficients(index, axis, isotropic));
            let given = given.into_iter().flatten().sum::<Expression>().larger_branches();
            // A function of a gradient can be far larger on a face than at the centres beside it.
            let most = match given.uses().any_of(Uses::STATE) {
                true => given.binary(Operator::Max, self.on_low_face(given.clone(), axis)),
                false => given,
            };
            most * eigenvalue(axis)
        };
        self.mixed_axes(0..3).map(along).sum::<Expression>()
            + &self.eddies[index] * self.eigenvalue_along(0..3)
            + self.biharmonic_coefficient(index).larger_branches()
                * self.eigenvalue_along(X..Z).squared()
    }

    /// How fast a `coefficient` that is negative makes the shortest wave grow. It is infinite for a NaN.
    pub fn growth_rate(&self, coefficient: &Coefficient) -> Expression {
        let Coefficient { formula, axes, is_biharmonic } = coefficient;
        let (value, eigenvalue) = (&formula.expression, self.eigenvalue_along(axes.clone()));
        let eigenvalue = if *is_biharmonic { eigenvalue.squared() } else { eigenvalue };
        let rate = (-value.binary(Operator::Min, 0.0) * eigenvalue)
            .only_if(value.binary(Operator::Equal, value), f64::INFINITY);
        self.mixed_axes(axes.clone()).map(|axis| self.on_low_face(rate.clone(), axis)).sum()
    }
}
