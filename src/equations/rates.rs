//! How fast each named term changes a field, just as a backend applies it.

use super::advection::Advection;
use super::diffusion::Part;
use super::fields::{AXES, Equations, mirrored};
use super::{BuiltIn, Term};
use crate::formula::{Expression, Kind, Moment};
use crate::grid::W;

/// A term of a field's equation, which is `source` − ∇·`flux` − ∇·`excess`.
pub(super) struct Rate {
    pub name: String,
    /// With the convergence of the centred part of advection.
    pub source: Expression,
    pub flux: [Expression; 3],
    /// The flux that the advection scheme adds to the centred one.
    pub excess: [Expression; 3],
}

/// What a trial step adds to a field's sources between two of its moments.
pub(super) fn gain(field: usize, moments: [Moment; 2]) -> Expression {
    let [before, after] =
        moments.map(|moment| Expression::new(Kind::Trial(moment, field), Vec::new()));
    after - before
}

impl Equations<'_> {
    /// A field's whole rate of change, from a trial step of the backend itself.
    pub(super) fn rate_of_change(&self, index: usize) -> Expression {
        let stepped = Expression::new(Kind::Trial(Moment::AfterStep, index), Vec::new());
        let rate = (stepped - mirrored(index)) / Moment::TRIAL_SECONDS;
        self.where_stepped(index, if index <= W { rate - self.projection(index) } else { rate })
    }

    pub(super) fn rates(&self, index: usize) -> Vec<Rate> {
        let zeros = || [0.0; 3].map(Expression::from);
        let mut rates: Vec<Rate> = Vec::new();
        for (name, term) in self.tendency(index, Part::Whole) {
            let (source, flux, excess) = match term {
                Term::Flux(flux) => (0.0.into(), self.as_evaluated(flux), zeros()),
                Term::BuiltIn(BuiltIn::Flux(flux)) => {
                    (0.0.into(), flux.map(|flux| self.within_fluid(flux)), zeros())
                }
                Term::BuiltIn(BuiltIn::Advection(Advection { centered, excess })) => {
                    let source = self.convergence(index, &self.between_walls(index, centered));
                    (source.within(Kind::Wrapped), zeros(), excess)
                }
                Term::Forcing(source)
                | Term::Force(source)
                | Term::BuiltIn(BuiltIn::Source(source)) => {
                    (self.where_stepped(index, source.within(Kind::Wrapped)), zeros(), zeros())
                }
                Term::Implicit(_) => continue,
            };
            let [flux, excess] = [flux, excess].map(|flux| self.between_walls(index, flux));
            match rates.iter_mut().find(|known| known.name == name) {
                Some(known) => {
                    known.source = &known.source + source;
                    known.flux = AXES.map(|axis| &known.flux[axis] + &flux[axis]);
                    known.excess = AXES.map(|axis| &known.excess[axis] + &excess[axis]);
                }
                None => rates.push(Rate { name, source, flux, excess }),
            }
        }
        rates
    }

    /// −∇·F
    pub(super) fn convergence(&self, index: usize, flux: &[Expression; 3]) -> Expression {
        let outflow: Expression = AXES.into_iter().map(|axis| flux[axis].difference(axis)).sum();
        self.where_stepped(index, -outflow)
    }

    /// −∇·F for an excess, which may rest on backgrounds that are not periodic.
    pub(super) fn convergence_of_excess(&self, index: usize, flux: &[Expression; 3]) -> Expression {
        self.convergence(index, flux).within(Kind::Wrapped)
    }

    /// `rate`, but 0 in the solid, and for a velocity on its own walls.
    fn where_stepped(&self, index: usize, rate: Expression) -> Expression {
        let rate = self.within_fluid(rate);
        if index <= W { self.off_walls(index, rate) } else { rate }
    }

    fn off_walls(&self, axis: usize, value: Expression) -> Expression {
        let walls = [false, true].into_iter().filter(|_| self.model.grid.bounded[axis]);
        walls.fold(value, |inside, high| Expression::from(0.0).on_wall(axis, high, inside))
    }

    fn between_walls(&self, index: usize, flux: [Expression; 3]) -> [Expression; 3] {
        AXES.map(|axis| match flux[axis].clone() {
            flux if axis == index => flux,
            flux => self.off_walls(axis, flux),
        })
    }

    /// A backend takes a formula for the flux through the low side of each point, within the fluid.
    fn as_evaluated(&self, flux: [Expression; 3]) -> [Expression; 3] {
        AXES.map(|axis| match self.model.grid.is_absent(axis) {
            true => 0.0.into(),
            false => self
                .within_fluid(flux[axis].shifted(axis, -1).within(Kind::Wrapped).shifted(axis, 1)),
        })
    }
}
