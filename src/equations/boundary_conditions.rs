//! Conditions at walls. The backends pass nothing through one, so each becomes a source in the
//! cells beside it.

use super::diffusion::Part;
use super::fields::{Equations, flux_points, mirrored, outward, spacing};
use crate::formula::{Boundary, Expression, Kind, Variable};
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

    pub(super) fn sets_value(&self, index: usize, axis: usize, high: bool) -> bool {
        self.condition(index, axis, high).is_some_and(|wall| wall.kind == ConditionKind::Value)
    }

    /// The value or the gradient that a wall sets for the departure, from the adjacent cell.
    pub(super) fn set_by_wall(&self, index: usize, axis: usize, high: bool) -> Option<Expression> {
        let WallCondition { kind, formula } = self.condition(index, axis, high)?;
        // A ghost value cannot rest on ghost values.
        let formula = formula.expression.substitute(|variable| match variable {
            Variable::Field(other) => Some(mirrored(other)),
            Variable::Total(other) => Some(mirrored(other) + self.background(other)),
            _ => None,
        });
        // Where the closures act on the total, the condition is the total's.
        let on_wall = |background: Expression| background.shifted(axis, outward(high));
        match kind {
            ConditionKind::Flux => None,
            _ if !self.model.mixing(index, axis).any(|is_total| is_total) => Some(formula),
            ConditionKind::Gradient => {
                Some(formula - on_wall(self.background(index).difference(axis)))
            }
            ConditionKind::Value => Some(formula - on_wall(self.background(index))),
        }
    }

    /// The value just past a wall, from the adjacent cell, unless it is the mirror image.
    pub(super) fn ghost(&self, index: usize, axis: usize, high: bool) -> Option<Expression> {
        self.set_by_wall(index, axis, high).map(|given| match high {
            _ if self.sets_value(index, axis, high) => given * 2.0 - mirrored(index),
            true => mirrored(index) + given * spacing(axis),
            false => mirrored(index) - given * spacing(axis),
        })
    }

    /// The flux that a wall's condition gives, or that the closures make of it. Of a value's, that
    /// is only a `part`.
    fn wall_flux(&self, index: usize, axis: usize, high: bool, part: Part) -> Expression {
        self.condition(index, axis, high).map_or(0.0.into(), |WallCondition { kind, formula }| {
            let flux = match kind {
                ConditionKind::Flux => formula.expression.shifted(axis, -outward(high)),
                ConditionKind::Gradient => self.diffusive_flux(index, axis, Part::Whole),
                ConditionKind::Value => self.diffusive_flux(index, axis, part),
            };
            flux.on_wall(axis, high, 0.0)
        })
    }

    /// The whole diffusive flux along `axis`, with what conditions give on the walls and the solid.
    pub(super) fn flux_with_conditions(&self, index: usize, axis: usize) -> Expression {
        let walls =
            [false, true].into_iter().filter(|high| !self.sets_gradient(index, axis, *high));
        let on_walls: Expression =
            walls.map(|high| self.wall_flux(index, axis, high, Part::Whole)).sum();
        let imposed = on_walls + self.flux_on_solid(index, axis);
        (self.diffusive_flux(index, axis, Part::Whole) + imposed).at(flux_points(index, axis))
    }

    /// All that the tendency takes across a wall.
    fn flux_through_wall(&self, index: usize, axis: usize, high: bool, part: Part) -> Expression {
        self.wall_flux(index, axis, high, part) + self.export(index, axis, high)
    }

    pub(super) fn boundary_total(&self, boundary: Boundary) -> Expression {
        let Boundary { field, axis, high, is_topography } = boundary;
        let through_wall = || {
            let flux = self.flux_through_wall(field, axis, high, Part::Explicit);
            self.within_fluid(flux.shifted(axis, outward(high)))
        };
        let flux = if is_topography { self.flux_into_column(field) } else { through_wall() };
        flux.within(Kind::FluxIntegral(boundary))
    }

    pub(super) fn wall_source(
        &self,
        index: usize,
        axis: usize,
        high: bool,
        part: Part,
    ) -> Expression {
        -self.flux_through_wall(index, axis, high, part).difference(axis)
    }
}
