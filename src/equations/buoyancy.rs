//! Buoyancy, and how it changes with the tracers.

use super::fields::{Equations, mirrored};
use crate::formula::{Expression, Formula, Kind, Operator, Variable};
use crate::grid::{Location, W, Z};

impl Equations<'_> {
    /// A nonlinear equation of state, with `tracer` in the place of each one.
    fn buoyancy_of(&self, tracer: impl Fn(usize) -> Expression) -> Option<Expression> {
        let formula = self.model.physics.nonlinear_buoyancy.as_ref()?;
        Some(formula.expression.substitute(|variable| match variable {
            Variable::Field(index) => Some(tracer(index)),
            _ => None,
        }))
    }

    /// b(total) − b(background).
    pub(super) fn acting_buoyancy(&self) -> Expression {
        let Some(total) = self.buoyancy_of(|tracer| self.total(tracer)) else {
            return self.model.buoyant_fields().map(|(tracer, per)| mirrored(tracer) * per).sum();
        };
        // Left in, an upright force that is uniform on each level changes nothing, and b(0) may not
        // even be finite.
        let is_needed = self.model.physics.upward[Z].abs() != 1.0
            || !self.model.grid.bounded[Z]
            || self.model.fields[W + 1..].iter().any(|tracer| tracer.background.is_some());
        let background = self.buoyancy_of(|tracer| self.background(tracer)).filter(|_| is_needed);
        // Densities differ in their fifth digit, which f32 would lose.
        (total - background.unwrap_or(0.0.into())).within(Kind::Auxiliary { precise: true })
    }

    /// The buoyancy that would act if the tracers had these departures.
    pub fn buoyancy_at(&self, departure: impl Fn(usize) -> Expression) -> Expression {
        let total = self.buoyancy_of(|tracer| departure(tracer) + self.background(tracer));
        match total.zip(self.buoyancy_of(|tracer| self.background(tracer))) {
            Some((total, background)) => total - background,
            None => self.model.buoyant_fields().map(|(tracer, per)| departure(tracer) * per).sum(),
        }
    }

    /// The part of the force along `axis` that the backends do not have built in.
    pub(super) fn buoyancy_force(&self, axis: usize) -> Expression {
        let (b, upward) = (&self.buoyancy, self.model.physics.upward[axis]);
        match (axis, &self.model.physics.nonlinear_buoyancy) {
            (Z, None) => 0.0.into(),
            (Z, Some(_)) if !self.model.grid.bounded[Z] => b * upward,
            // As in the backends, this leaves a stratified fluid exactly at rest.
            (Z, Some(_)) => (b - b.within(Kind::LevelReference)).at([false; 3]) * upward,
            _ => b * upward,
        }
    }

    /// The rest of the force along `axis`.
    pub(super) fn built_in_buoyancy_force(&self, axis: usize) -> Expression {
        match (axis, &self.model.physics.nonlinear_buoyancy) {
            (Z, None) => &self.buoyancy * self.model.physics.upward[Z],
            (Z, Some(_)) => self.uniform_buoyancy_force(),
            _ => 0.0.into(),
        }
    }

    /// The buoyancy of the total tracers.
    pub(super) fn total_buoyancy(&self) -> Expression {
        let linear =
            || self.model.buoyant_fields().map(|(tracer, per)| self.total(tracer) * per).sum();
        self.buoyancy_of(|tracer| self.total(tracer)).unwrap_or_else(linear).at([false; 3])
    }

    /// The height of each cell in the stably sorted state. Water is compared as at the top of the box,
    /// so that its compression does not count.
    pub(super) fn sorted_height(&self) -> Expression {
        let Some(Formula { expression, .. }) = &self.model.physics.nonlinear_buoyancy else {
            return self.total_buoyancy().within(Kind::SortedHeight);
        };
        let at_top = expression.substitute(|variable| match variable {
            Variable::Field(tracer) => Some(self.total(tracer)),
            Variable::Coordinate(Z) => Some(self.model.grid.bounds[Z][1].into()),
            _ => None,
        });
        at_top.within(Kind::SortedHeight)
    }

    /// The part of the force on w that is left out of its tendency, since the pressure takes it up.
    pub(super) fn uniform_buoyancy_force(&self) -> Expression {
        let reference = |stored: &Expression| stored.within(Kind::LevelReference);
        let linear = |(tracer, per)| reference(&mirrored(tracer)) * per;
        let buoyancy = match self.model.physics.nonlinear_buoyancy {
            Some(_) => reference(&self.buoyancy),
            None => self.model.buoyant_fields().map(linear).sum(),
        };
        // Without lids the pressure cannot, so nothing is left out.
        f64::from(self.model.grid.bounded[Z]) * &(buoyancy * self.model.physics.upward[Z])
    }

    /// The change of buoyancy that a `change` of each tracer makes, at a fixed depth. Compression
    /// is thus no part of the stratification.
    pub fn buoyancy_change(&self, change: impl Fn(usize) -> Expression) -> Expression {
        let Some(total) = self.buoyancy_of(|tracer| self.total(tracer)) else {
            return self.model.buoyant_fields().map(|(tracer, per)| change(tracer) * per).sum();
        };
        let tracers = self.fields().skip(W + 1);
        tracers.map(|tracer| total.partial(Variable::Field(tracer)) * change(tracer)).sum()
    }

    /// N², the gradient of the total buoyancy against gravity.
    pub(super) fn stratification(&self) -> Expression {
        self.buoyancy_change(|tracer| {
            self.upward_part(|axis| {
                self.total_gradient(tracer, axis).at(Location::Face(axis).stagger())
            })
        })
    }

    /// The buoyancy gradient that limits the step. Where buoyancy is linear and the box is flat, the
    /// backends find it.
    pub fn nonlinear_buoyancy_gradient(&self, axes: &[usize]) -> Expression {
        let axes = axes.iter().copied().filter(|_| self.model.surveyed_fields().next().is_none());
        let along = |axis| {
            self.buoyancy_change(|tracer| self.total(tracer).difference(axis).shifted(axis, 1))
        };
        axes.map(|axis| along(axis).unary(Operator::Abs)).sum()
    }
}
