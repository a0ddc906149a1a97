//! How fast the closures' formulas damp the shortest wave, or make it grow.

use std::ops::Range;

use super::diffusion::Part;
use super::fields::{Equations, spacing};
use crate::formula::{Expression, Operator, Uses};
use crate::grid::{X, Z};
use crate::model::{Closure, ClosureKind, Coefficient};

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

    /// How fast the implicit formulas that depend on the fields damp the shortest wave of any.
    pub fn implicit_mixing_rate(&self) -> Expression {
        let all = (0..self.model.fields.len()).flat_map(|index| self.closures(index));
        let formulas = all.filter(|(closure, coefficient)| {
            matches!(closure.kind, ClosureKind::Laplacian { .. })
                && self
                    .mixed_axes(closure.kind.axes())
                    .any(|axis| !Part::Explicit.has(closure, axis))
                && coefficient.uses().any_of(Uses::STATE)
        });
        formulas
            .map(|(_, coefficient)| self.on_low_face(coefficient.clone(), Z) * eigenvalue(Z))
            .sum()
    }

    /// How fast the explicit part of `extra_flux` damps the shortest wave.
    pub fn diffusion_rate(&self, index: usize) -> Expression {
        let of_closure = |(closure, coefficient): (&Closure, &Expression)| {
            let coefficient = coefficient.larger_branches();
            let axes = self
                .mixed_axes(closure.kind.axes())
                .filter(|axis| Part::Explicit.has(closure, *axis));
            match closure.kind {
                ClosureKind::Biharmonic { .. } => {
                    coefficient * self.eigenvalue_along(X..Z).squared()
                }
                // A function of a gradient can be far larger on a face than at the centres beside it.
                ClosureKind::Laplacian { .. } if coefficient.uses().any_of(Uses::STATE) => {
                    let most = |axis| {
                        coefficient
                            .binary(Operator::Max, self.on_low_face(coefficient.clone(), axis))
                    };
                    axes.map(|axis| most(axis) * eigenvalue(axis)).sum()
                }
                _ => axes.map(eigenvalue).sum::<Expression>() * coefficient,
            }
        };
        self.closures(index).map(of_closure).sum()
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
