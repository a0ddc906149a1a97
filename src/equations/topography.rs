//! Conditions on the topography. The backends pass nothing through the solid, so each side that a
//! point has against it adds F/Δ to the tendency, where F is the flux into the fluid.

use super::diffusion::Part;
use super::fields::{AXES, Equations, field, flux_points, mirrored, outward, spacing};
use crate::formula::{Expression, Kind, Variable};
use crate::grid::Z;
use crate::model::{ConditionKind, WallCondition};

/// The normal into the fluid, from a solid on its `high` or its low side.
fn inward(high: bool) -> f64 {
    -f64::from(outward(high))
}

/// Moves a formula's coordinate to that side of its point, and gives it the normal there.
fn on_side(axis: usize, high: bool) -> impl Fn(Variable) -> Option<Expression> {
    move |variable| match variable {
        Variable::Coordinate(across) if across == axis => {
            Some(Expression::from(variable).shifted(axis, outward(high)))
        }
        Variable::Normal(along) => Some((inward(high) * f64::from(along == axis)).into()),
        _ => None,
    }
}

/// Where a flux along `axis` lies on the solid, the value of the fluid point `beside` it, which is
/// told whether the solid is on its high side.
fn on_surface(
    axis: usize,
    beside: impl Fn(bool) -> Expression,
    elsewhere: Expression,
) -> Expression {
    let is_fluid = Expression::from(Variable::Fluid);
    let on_solid =
        [(true, -1), (false, 1)].into_iter().fold(elsewhere.clone(), |rest, (high, halves)| {
            beside(high).shifted(axis, halves).only_if(is_fluid.shifted(axis, halves), rest)
        });
    elsewhere.only_if(is_fluid, on_solid)
}

impl Equations<'_> {
    /// `value` where all the cells around the point are fluid, and 0 elsewhere.
    pub(super) fn within_fluid(&self, value: Expression) -> Expression {
        if self.model.grid.solid.is_some() { value.only_if(Variable::Fluid, 0.0) } else { value }
    }

    pub(super) fn topography_source(&self, index: usize, part: Part) -> Expression {
        // A velocity is 0 on the two sides across it, and takes no condition there.
        let axes =
            AXES.into_iter().filter(|axis| self.model.grid.solid.is_some() && *axis != index);
        let sides = axes.flat_map(|axis| [(axis, false), (axis, true)]);
        let source = |(axis, high): (usize, bool)| {
            let is_open = Expression::from(Variable::Fluid).shifted(axis, outward(high));
            let flux = self.flux_from_solid(index, axis, high, part)
                - self.sinking_into_solid(index, axis, high);
            Expression::from(0.0).only_if(is_open, flux / spacing(axis))
        };
        sides.map(source).sum()
    }

    /// The condition of a field on the sides that it has against the solid along `axis`.
    fn solid_condition(&self, index: usize, axis: usize) -> Option<&WallCondition> {
        let has_sides = self.model.grid.solid.is_some() && axis != index;
        self.model.fields[index].topography.as_ref().filter(|_| has_sides)
    }

    pub(super) fn solid_sets_gradient(&self, index: usize, axis: usize) -> bool {
        self.solid_condition(index, axis).is_some_and(|own| own.kind != ConditionKind::Flux)
    }

    /// The flux that a condition gives, if the solid lies behind the `high` or the low side. Only that
    /// of a value has an implicit part.
    fn flux_from_solid(&self, index: usize, axis: usize, high: bool, part: Part) -> Expression {
        let Some(WallCondition { kind, formula }) = self.solid_condition(index, axis) else {
            return 0.0.into();
        };
        let given = formula.expression.substitute(on_side(axis, high));
        match kind {
            ConditionKind::Flux => given,
            ConditionKind::Gradient => {
                -(self.solid_coefficient(index, axis, high, Part::Whole) * given)
            }
            ConditionKind::Value => {
                let [conductance, of_background] =
                    self.conductance_to_solid(index, axis, high, part);
                conductance * (given - mirrored(index)) - of_background
            }
        }
    }

    /// K over the half cell between a point and the solid's surface, and the flux that the point's
    /// background drives across it.
    fn conductance_to_solid(
        &self,
        index: usize,
        axis: usize,
        high: bool,
        part: Part,
    ) -> [Expression; 2] {
        let of_total =
            self.background_coefficient(index, axis, part).substitute_locally(on_side(axis, high));
        [self.solid_coefficient(index, axis, high, part), of_total * self.background(index)]
            .map(|own| own * 2.0 / spacing(axis))
    }

    /// For a value on the solid above or below a point, a and b in the implicit flux b − a q from it.
    pub(super) fn implicit_flux_from_solid(
        &self,
        index: usize,
        high: bool,
    ) -> Option<[Expression; 2]> {
        let condition =
            self.solid_condition(index, Z).filter(|own| own.kind == ConditionKind::Value)?;
        let given = condition.formula.expression.substitute(on_side(Z, high));
        let [conductance, of_background] =
            self.conductance_to_solid(index, Z, high, Part::Implicit);
        let is_open = Expression::from(Variable::Fluid).shifted(Z, outward(high));
        Some(
            [conductance.clone(), conductance * given - of_background]
                .map(|own| Expression::from(0.0).only_if(&is_open, own)),
        )
    }

    fn solid_coefficient(&self, index: usize, axis: usize, high: bool, part: Part) -> Expression {
        let mut coefficient = self.laplacian_coefficient(index, axis, true, part)
            + self.laplacian_coefficient(index, axis, false, part);
        if part != Part::Implicit {
            coefficient = coefficient + self.model.fields[index].diffusivity[axis];
        }
        let sets_value =
            self.solid_condition(index, axis).is_some_and(|own| own.kind == ConditionKind::Value);
        if part != Part::Explicit && axis == Z && sets_value {
            coefficient = coefficient + self.log_layer_correction(index, high);
        }
        coefficient.substitute_locally(on_side(axis, high))
    }

    /// The flux along `axis` through the solid's surface, and 0 elsewhere.
    pub(super) fn flux_on_solid(&self, index: usize, axis: usize) -> Expression {
        self.solid_condition(index, axis).map_or(0.0.into(), |_| {
            on_surface(
                axis,
                |high| self.flux_from_solid(index, axis, high, Part::Whole) * inward(high),
                0.0.into(),
            )
        })
    }

    /// ∂q/∂xᵢ, which on the solid's surface is what a value or a gradient there makes it.
    pub(super) fn gradient(&self, index: usize, axis: usize) -> Expression {
        let plain = field(index).difference(axis);
        let condition =
            self.solid_condition(index, axis).filter(|_| self.solid_sets_gradient(index, axis));
        let Some(WallCondition { kind, formula }) = condition else { return plain };
        let of_total = self.model.mixing(index, axis).any(|is_total| is_total);
        let background = self.background(index) * f64::from(of_total);
        let beside = |high: bool| {
            let given = formula.expression.substitute(on_side(axis, high));
            let along_normal = match kind {
                ConditionKind::Value => {
                    (mirrored(index) + &background - given) * 2.0 / spacing(axis)
                }
                _ => given,
            };
            along_normal * inward(high)
        };
        let of_background = on_surface(
            axis,
            |high| background.difference(axis).shifted(axis, outward(high)),
            0.0.into(),
        );
        (on_surface(axis, beside, plain) - of_background).at(flux_points(index, axis))
    }

    /// What a velocity's condition dissipates on the solid's surface. That is half of a whole edge's
    /// share, which its fluid cells divide among them.
    pub(super) fn dissipation_on_solid(&self, velocity: usize, axis: usize) -> Expression {
        if !self.solid_sets_gradient(velocity, axis) {
            return 0.0.into();
        }
        let coefficient = |high| self.solid_coefficient(velocity, axis, high, Part::Whole);
        let work =
            on_surface(axis, coefficient, 0.0.into()) * self.gradient(velocity, axis).squared();
        (work * 0.5 / Variable::FluidShare).only_if(Variable::FluidShare, 0.0)
    }

    /// For the lowest cell of a column, all that enters the column from the solid, over its area.
    pub(super) fn flux_into_column(&self, index: usize) -> Expression {
        let source = self.topography_source(index, Part::Explicit);
        if source.constant() == Some(0.0) {
            source
        } else {
            source.within(Kind::IntegralFromTop).shifted(Z, -1)
        }
    }
}
