//! Places formulas at particles. Fields are interpolated there, and the arithmetic follows.

use super::Lowering;
use crate::error::Result;
use crate::formula::{Array, Expression, Id, Input, Kind, Operator, Stagger, Uses, Variable};
use crate::grid::{Location, W, Z};

impl Lowering<'_> {
    /// Places a part of a formula that is not plain arithmetic at a particle.
    pub(super) fn probe(&mut self, expression: &Expression) -> Result<Id> {
        let centers = [false; 3];
        let input = match *expression.kind() {
            Kind::Variable(Variable::Time) => Input::Time,
            Kind::Variable(Variable::Coordinate(variable) | Variable::Particle(variable)) => {
                Input::Particle(variable)
            }
            Kind::Variable(Variable::Field(field)) => {
                return Ok(self.interpolated(Array::State(field), Location::of(field).stagger()));
            }
            Kind::Variable(built_in) if self.builtins.variables.contains_key(&built_in) => {
                return self.at_particle(&self.builtins.variables[&built_in]);
            }
            // A background is known between the points too.
            Kind::At(_) if !expression.uses().any_of(Uses::STATE) => {
                return self.at_particle(&expression.operands()[0]);
            }
            Kind::Variable(Variable::Adjustable(start)) => Input::Profile { start, axis: None },
            Kind::Auxiliary { .. }
            | Kind::ColumnIntegral
            | Kind::Variable(Variable::AuxiliaryField(_)) => {
                let array = self.array(expression)?;
                return Ok(self.interpolated(array, centers));
            }
            Kind::InCell => return self.in_cell(&expression.operands()[0]),
            // The integral goes on past the last centres, to be 0 at the top.
            Kind::IntegralFromTop => {
                let center = |k| self.grid.coordinate(Location::Center, Z, k);
                let z = Expression::from(Variable::Coordinate(Z));
                let beyond = z.clamped(center(0), center(self.grid.size[Z] as isize - 1)) - z;
                let rest = self.at_particle(&(&expression.operands()[0] * beyond))?;
                let array = self.array(expression)?;
                let auxiliary = self.graph.input(Input::Probe { array, points: centers });
                return Ok(self.graph.binary(Operator::Add, auxiliary, rest));
            }
            _ => {
                let root = self.at(expression, centers)?;
                return match self.graph.value(root) {
                    Some(_) => Ok(root),
                    None => self.probe(&expression.within(Kind::Auxiliary { precise: false })),
                };
            }
        };
        Ok(self.graph.input(input))
    }

    /// A formula's value at the centre of the cell that holds a particle.
    fn in_cell(&mut self, operand: &Expression) -> Result<Id> {
        let array = match *operand.kind() {
            Kind::Variable(Variable::Field(tracer)) if tracer > W => Array::State(tracer),
            _ if operand.uses().at_most(Uses::TIME) => return self.at_particle(operand),
            _ => self.array(&operand.within(Kind::Auxiliary { precise: false }))?,
        };
        Ok(self.graph.input(Input::InCell(array)))
    }

    /// The derivative along `axis` of a formula at a particle, as the interpolation has it.
    pub fn gradient_at_particle(&mut self, root: Id, axis: usize) -> Id {
        let graph = &mut self.graph;
        let mut gradient = graph.derivative(root, |input| input == Input::Particle(axis));
        for input in graph.inputs(root) {
            let Input::Probe { array, points } = input else { continue };
            let response = graph.derivative(root, |moved| moved == input);
            let slope = graph.input(Input::Slope { array, points, axis });
            let term = graph.binary(Operator::Multiply, response, slope);
            gradient = graph.binary(Operator::Add, gradient, term);
        }
        gradient
    }

    /// An array at a particle, from those of its `points` that touch the fluid. The others hold 0.
    fn interpolated(&mut self, array: Array, points: Stagger) -> Id {
        let value = self.graph.input(Input::Probe { array, points });
        if self.grid.solid.is_none() {
            return value;
        }
        let share = self.graph.input(Input::Probe { array: Array::Mask, points });
        self.over_fluid(value, share)
    }
}
