//! Places formulas at particles. Fields are interpolated there, and the arithmetic follows.

use super::gauges::{Responses, coupled_rate, finite_magnitude};
use super::lowering::Lowering;
use crate::error::Result;
use crate::formula::{
    Array, Expression, Graph, Id, Input, Kind, Operator, Routine, Uses, Variable,
};
use crate::model::{Location, ParticleSet, X, Y, Z};

#[derive(Debug)]
pub(crate) struct ParticleTerms {
    /// The rate of each variable, and then each deposit.
    pub motion: Routine,
    /// How fast the state and the deposits respond to what they change.
    pub stiffness: Routine,
}

impl Lowering<'_> {
    /// Something other than arithmetic, at a particle.
    pub(super) fn probe(&mut self, expression: &Expression) -> Result<Id> {
        let centers = [false; 3];
        let input = match *expression.kind() {
            Kind::Variable(Variable::Time) => Input::Time,
            Kind::Variable(Variable::Coordinate(variable) | Variable::Particle(variable)) => {
                Input::Particle(variable)
            }
            Kind::Variable(Variable::Field(field)) => {
                Input::Probe { array: Array::State(field), points: Location::of(field).stagger() }
            }
            Kind::Variable(built_in) if self.meanings.variables.contains_key(&built_in) => {
                return self.at_particle(&self.meanings.variables[&built_in]);
            }
            // A background is known between the points too.
            Kind::At(_) if !expression.uses().any_of(Uses::STATE) => {
                return self.at_particle(&expression.operands()[0]);
            }
            Kind::Stored { .. } => Input::Probe { array: self.array(expression)?, points: centers },
            // It goes on past the last centres, to be 0 at the top.
            Kind::IntegralFromTop => {
                let center = |k| self.grid.coordinate(Location::Center, Z, k);
                let z = Expression::from(Variable::Coordinate(Z));
                let beyond = z.clamped(center(0), center(self.grid.size[Z] as isize - 1)) - z;
                let rest = self.at_particle(&(&expression.operands()[0] * beyond))?;
                let array = self.array(expression)?;
                let stored = self.graph.input(Input::Probe { array, points: centers });
                return Ok(self.graph.binary(Operator::Add, stored, rest));
            }
            _ => {
                let root = self.at(expression, centers)?;
                return match self.graph.value(root) {
                    Some(_) => Ok(root),
                    None => self.probe(&expression.within(Kind::Stored { precise: false })),
                };
            }
        };
        Ok(self.graph.input(input))
    }

    /// The roots of a set's motion, and that of its stiffness.
    pub(super) fn particles(&mut self, set: &ParticleSet) -> Result<(Vec<Id>, Id)> {
        let rates = set.variables.iter().map(|variable| &variable.rate);
        let formulas = rates.chain(set.deposits.iter().map(|deposit| &deposit.1));
        let motion: Vec<Id> =
            formulas.map(|formula| self.at_particle(formula)).collect::<Result<_>>()?;

        let smallest_cell =
            self.grid.spacing(X) * self.grid.spacing(Y) * self.grid.thickness_range()[0];
        let state = (Z + 1..set.variables.len()).map(|variable| (Input::Particle(variable), 1.0));
        let tracers = set.deposits.iter().map(|(tracer, _)| {
            (Input::Probe { array: Array::State(*tracer), points: [false; 3] }, 1.0 / smallest_cell)
        });
        let changed: Vec<(Input, f64)> = state.chain(tracers).collect();
        let mut jacobian = Vec::new();
        for (root, (_, scale)) in motion[Z + 1..].iter().zip(&changed) {
            self.check_size()?;
            let (graph, mut row) = (&mut self.graph, Responses::new());
            let rate = graph.scaled(*scale, *root);
            for (column, (input, _)) in changed.iter().enumerate() {
                let derivative = graph.derivative(rate, |moved| moved == *input);
                row.insert(column, finite_magnitude(graph, derivative));
            }
            jacobian.push(row);
        }
        let stiffness = (0..jacobian.len()).fold(Graph::ZERO, |most, own| {
            let rate = coupled_rate(&mut self.graph, &jacobian, own);
            if most == Graph::ZERO { rate } else { self.graph.binary(Operator::Max, most, rate) }
        });
        Ok((motion, stiffness))
    }
}
