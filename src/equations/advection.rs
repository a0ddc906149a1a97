//! The advection that the backends have built in, as formulas for budgets.
//!
//! With departures u and q from the backgrounds U and Q, and a sinking velocity wₛ, the flux is
//! (u + U + wₛ) q + u Q.

use super::fields::{AXES, Equations, mirrored, spacing};
use crate::advection::{Reconstruction, Scheme, Stencil};
use crate::formula::Operator::{Abs, GreaterOrEqual, Less};
use crate::formula::{Expression, Kind, Variable};
use crate::grid::{Location, W, Z};
use crate::real::Precision;

/// A flux along each axis, in two parts.
pub(crate) struct Advection {
    /// The flux of the centred scheme of second order, which makes and destroys no variance.
    pub centered: [Expression; 3],
    /// What the case's scheme adds to that.
    pub excess: [Expression; 3],
}

/// The velocities that carry a field.
#[derive(Clone, Copy)]
pub(super) enum Carrier {
    Flow,
    Background,
    Sinking,
}

impl Equations<'_> {
    pub(super) fn advection(&self, index: usize, carrier: Carrier) -> Advection {
        let centered =
            AXES.map(|axis| self.speeds(index, axis, carrier)[0].clone() * mirrored(index));
        let excess = AXES.map(|axis| {
            let [flow, background, sinking] =
                [Carrier::Flow, Carrier::Background, Carrier::Sinking]
                    .map(|carrier| self.speeds(index, axis, carrier)[1].clone());
            let value = self.midpoint(mirrored(index), axis, flow + (background + sinking));
            &self.speeds(index, axis, carrier)[1] * value - &centered[axis]
        });
        self.beside_solid(index, Advection { centered, excess })
    }

    /// u Q. It is a source of the departure's variance, so none of it counts as an excess.
    pub(super) fn advection_of_background(&self, index: usize) -> Advection {
        let background = self.background(index) - self.background_reference(index);
        let centered = AXES.map(|axis| {
            let [_, speed] = self.speeds(index, axis, Carrier::Flow);
            &speed * self.midpoint(background.clone(), axis, speed.clone())
        });
        self.beside_solid(index, Advection { centered, excess: [0.0; 3].map(Expression::from) })
    }

    /// No tracer enters the solid, but momentum passes along the edges that touch it.
    fn beside_solid(&self, index: usize, Advection { centered, excess }: Advection) -> Advection {
        let closed = |flux| if index > W { self.within_fluid(flux) } else { flux };
        Advection { centered: centered.map(closed), excess: excess.map(closed) }
    }

    /// The backends take a tracer's background less its value in the middle of the box.
    fn background_reference(&self, index: usize) -> Expression {
        let grid = &self.model.grid;
        let middle = |axis| grid.coordinate(Location::Center, axis, grid.size[axis] as isize / 2);
        let value = self.background(index).substitute(|variable| match variable {
            Variable::Time => None,
            Variable::Coordinate(axis) => Some(middle(axis).into()),
            Variable::Spacing(axis) => Some(grid.spacing(axis).into()),
            _ => Some(1.0.into()),
        });
        value.only_if(value.unary(Abs).binary(Less, f64::MAX), 0.0) * f64::from(index > W)
    }

    fn distance(&self, axis: usize, counts_solid: bool) -> Expression {
        Variable::Distance { axis, most: self.model.scheme.reach(), counts_solid }.into()
    }

    /// The scheme's value of `advected` between its points along `axis`.
    fn midpoint(&self, advected: Expression, axis: usize, speed: Expression) -> Expression {
        let model = self.model;
        if model.scheme == Scheme::Centered2 {
            return advected;
        }
        let rule = Reconstruction::new(
            model.scheme,
            model.weno_epsilon,
            model.weno_precision(Precision::F64),
        );
        Expression::new(
            Kind::Midpoint(rule, axis),
            vec![advected, speed, self.distance(axis, true)],
        )
    }

    /// A velocity along `axis` where a field's fluxes lie: to second order, and as the scheme has it.
    pub(super) fn speeds(&self, index: usize, axis: usize, carrier: Carrier) -> [Expression; 2] {
        let (model, sinking) = (self.model, &self.model.fields[index].sinking);
        let velocity = match (carrier, sinking) {
            (Carrier::Flow, _) if model.has_advection => mirrored(axis),
            (Carrier::Background, _) if model.has_advection => self.background(axis),
            (Carrier::Sinking, Some(sinking)) if model.sinking_axes().any(|own| own == axis) => {
                sinking.speed.expression.within(Kind::Wrapped) * -model.physics.upward[axis]
            }
            _ => 0.0.into(),
        };
        if index > W {
            return [velocity.clone(), velocity];
        }
        // Weighting by thickness keeps the control volume of w free of divergence.
        let is_weighted = index == W && axis != Z && model.grid.is_stretched();
        let weight = if is_weighted { spacing(Z) } else { 1.0.into() };
        let weighted = velocity * &weight;
        let pair = |halves: i32| {
            (weighted.shifted(index, -halves) + weighted.shifted(index, halves)) / &weight
        };
        let narrow = pair(1) * 0.5;
        let mut distances = 1..=model.scheme.reach();
        let Some(least) =
            distances.find(|it| model.scheme.velocity_stencil(*it) == Stencil::Centered4)
        else {
            return [narrow.clone(), narrow];
        };
        let distance = self.distance(index, matches!(carrier, Carrier::Flow));
        let wide = pair(1) * (7.0 / 12.0) - pair(3) * (1.0 / 12.0);
        [narrow.clone(), wide.only_if(distance.binary(GreaterOrEqual, least as f64), narrow)]
    }
}
