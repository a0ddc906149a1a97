//! Conditions at walls. The backends pass nothing through one, so each becomes a source in the
//! cells beside it.

use super::fields::{Equations, mirrored, outward, spacing};
use crate::formula::{Boundary, Expression, Kind, Variable};
use crate::grid::{X, Y, Z};
use crate::model::{ConditionKind, WallCondition};

impl Equations<'_> {
    /// A wall's condition, to be evaluated in the adjacent cell.
    fn condition(&self, index: usize, axis: usize, high: bool) -> Option<&WallCondition> {
        self.model.fields[index].walls[axis][usize::from(high)].as_ref()
    }

    /// Whether a value or a gradient is set at a wall. If not, the field is mirrored there.
    pub(super) fn sets_gradient(&self, index: usize, axis: usize, high: bool) -> bool {
        self.condition(index, axis, high).is_some_and(|wall| wall.kind != ConditionKind::Flux)
    }

    /// The value just past a wall, from the adjacent cell, unless it is the mirror image.
    pub(super) fn ghost(&self, index: usize, axis: usize, high: bool) -> Option<Expression> {
        let WallCondition { kind, formula } = self.condition(index, axis, high)?;
        // A ghost value cannot rest on ghost values.
        let formula = formula.expression.substitute(|variable| match variable {
            Variable::Field(other) => Some(mirrored(other)),
            Variable::Total(other) => Some(mirrored(other) + self.background(other)),
            _ => None,
        });
        // Where the closures act on the total, the condition is the total's.
        let on_wall = |background: Expression| background.shifted(axis, outward(high));
        let formula = match kind {
            _ if !self.model.mixing(index, axis).any(|is_total| is_total) => formula,
            ConditionKind::Gradient => formula - on_wall(self.background(index).difference(axis)),
            _ => formula - on_wall(self.background(index)),
        };
        match kind {
            ConditionKind::Flux => None,
            ConditionKind::Value => Some(formula * 2.0 - mirrored(index)),
            ConditionKind::Gradient if high => Some(mirrored(index) + formula * spacing(axis)),
            ConditionKind::Gradient => Some(mirrored(index) - formula * spacing(axis)),
        }
    }

    /// The flux that a condition gives for the walls of `axis`, or that the closures make of it.
    fn wall_flux(&self, index: usize, axis: usize, diffusive: &Expression) -> Expression {
        let walls = [false, true].into_iter().filter_map(|high| {
            let WallCondition { kind, formula } = self.condition(index, axis, high)?;
            let flux = match kind {
                ConditionKind::Flux => formula.expression.shifted(axis, -outward(high)),
                _ => diffusive.clone(),
            };
            Some(flux.on_wall(axis, high, 0.0))
        });
        walls.sum()
    }

    pub(super) fn imposed_flux(&self, index: usize, axis: usize) -> Expression {
        self.wall_flux(index, axis, &0.0.into()) + self.flux_on_solid(index, axis)
    }

    /// All that crosses the walls of `axis`.
    fn flux_through_walls(&self, index: usize, axis: usize) -> Expression {
        self.wall_flux(index, axis, &self.whole_flux(index, axis)) + self.export(index, axis)
    }

    pub(super) fn boundary_total(&self, boundary: Boundary) -> Expression {
        let Boundary { field, axis, high, is_topography } = boundary;
        let through_wall =
            || self.within_fluid(self.flux_through_walls(field, axis).shifted(axis, outward(high)));
        let flux = if is_topography { self.flux_into_column(field) } else { through_wall() };
        flux.within(Kind::FluxIntegral(boundary))
    }

    pub(super) fn wall_source(&self, index: usize) -> Expression {
        let outflow = |axis| self.flux_through_walls(index, axis).difference(axis);
        -[X, Y, Z].map(outflow).into_iter().sum::<Expression>()
    }
}
