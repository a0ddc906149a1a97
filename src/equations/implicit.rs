//! The mixing along z that is solved for. `src/dynamics/implicit.rs` does the solving.

use super::diffusion::Part;
use super::fields::{Equations, outward, spacing};
use crate::formula::{Boundary, Expression, Variable};
use crate::grid::{W, Z};
use crate::model::ConditionKind;

/// The rate of change below (qₖ₋₁ − qₖ) + above (qₖ₊₁ − qₖ) − damping qₖ + source.
pub(crate) struct Column {
    pub below: Expression,
    pub above: Expression,
    pub damping: Expression,
    pub source: Expression,
    /// The least value that the solve starts from.
    pub floor: Option<Expression>,
}

/// `value` on the faces along z, but 0 on the lids.
pub(super) fn between_lids(value: Expression) -> Expression {
    [false, true]
        .into_iter()
        .fold(value, |inside, high| Expression::from(0.0).on_wall(Z, high, inside))
}

impl Equations<'_> {
    /// ∂(K ∂q/∂z)/∂z for the implicit closures, with the values on the walls and on the solid.
    pub(super) fn implicit_mixing(&self, index: usize) -> Column {
        let [isotropic, directed] = [true, false]
            .map(|isotropic| self.laplacian_coefficient(index, Z, isotropic, Part::Implicit));
        // The stress on w is 2ν ∂w/∂z.
        let coefficient = isotropic * if index == W { 2.0 } else { 1.0 } + directed;
        let of_background = self.within_fluid(self.background_flux(index, Z, Part::Implicit));
        let inside = |flux| if index == W { flux } else { between_lids(flux) };
        let conductance = inside(self.within_fluid(&coefficient / spacing(Z)));
        let [below, above] = [-1, 1].map(|halves| conductance.shifted(Z, halves) / spacing(Z));
        let (mut damping, mut source) =
            (Expression::from(0.0), -inside(of_background.clone()).difference(Z));
        for high in [false, true] {
            let on_lid = self
                .set_by_wall(index, Z, high)
                .filter(|_| self.sets_value(index, Z, high))
                .map(|value| {
                    let beside =
                        |flux: Expression| flux.on_wall(Z, high, 0.0).shifted(Z, outward(high));
                    let coefficient = &coefficient + self.log_layer_correction(index, high);
                    let conductance = coefficient * 2.0 / spacing(Z);
                    let inflow = &conductance * value.shifted(Z, -outward(high))
                        - &of_background * f64::from(outward(high));
                    [beside(conductance), beside(inflow)]
                });
            for [conductance, inflow] in
                on_lid.into_iter().chain(self.implicit_flux_from_solid(index, high))
            {
                (damping, source) =
                    (damping + conductance / spacing(Z), source + inflow / spacing(Z));
            }
        }
        // A velocity stays zero on its own wall.
        let has_wall = index <= W && self.model.grid.bounded[index];
        let [below, above, damping, source] = [below, above, damping, source].map(|rate| {
            if has_wall { Expression::from(0.0).on_wall(index, false, rate) } else { rate }
        });
        self.with_turbulence(index, Column { below, above, damping, source, floor: None })
    }

    /// Whether `formula` holds the total of a flux that passes within the solve, where it is not counted.
    pub fn holds_implicit_total(&self, formula: &Expression) -> bool {
        let is_in_solve = |&Boundary { field, axis, high, is_topography }: &Boundary| {
            let own = &self.model.fields[field];
            let condition =
                if is_topography { &own.topography } else { &own.walls[axis][usize::from(high)] };
            axis == Z && condition.as_ref().is_some_and(|own| own.kind == ConditionKind::Value)
        };
        let boundaries =
            self.fields().filter(|field| self.model.is_implicit(*field)).flat_map(Boundary::all);
        boundaries
            .filter(is_in_solve)
            .any(|boundary| formula.holds(Variable::BoundaryTotal(boundary)))
    }
}
