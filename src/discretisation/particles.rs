//! The routines that move a set of particles, and that limit the step for it.

use super::stability::{Responses, coupled_rate, finite_magnitude};
use crate::error::Result;
use crate::formula::{Array, Expression, Graph, Id, Input, Kind, Operator, Routine, Variable};
use crate::grid::{X, Y, Z};
use crate::lowering::Lowering;
use crate::model::ParticleSet;

/// With this weight, the particles of a cell take at most 0.6 of its tracer in a step.
const WEIGHT_OF_UPTAKE: f64 = 2.0;
/// With this weight, a particle's own velocity carries it at most one cell in a step.
const WEIGHT_OF_CROSSING: f64 = 1.2;

#[derive(Debug)]
pub(crate) struct ParticleRoutines {
    /// The rate of each variable, and then each deposit. A random walk adds √(2K) and ∂K/∂x along
    /// each axis in turn.
    pub motion: Routine,
    /// How fast the state and the deposits respond to what they change.
    pub stiffness: Routine,
}

impl ParticleRoutines {
    /// Whether the stiffness needs the count of particles in each cell.
    pub fn counts_crowds(&self) -> bool {
        self.stiffness.inputs().any(|input| input == Input::Crowd)
    }
}

impl Lowering<'_> {
    /// The roots of a set's motion, and that of its stiffness.
    pub(super) fn particles(&mut self, set: &ParticleSet) -> Result<(Vec<Id>, Id)> {
        let rates = set.variables.iter().map(|variable| &variable.rate);
        let formulas = rates.chain(set.deposits.iter().map(|deposit| &deposit.1));
        let mut motion: Vec<Id> =
            formulas.map(|formula| self.at_particle(formula)).collect::<Result<_>>()?;

        let smallest_cell =
            self.grid.spacing(X) * self.grid.spacing(Y) * self.grid.thickness_range()[0];
        // The particles of a cell draw on it together.
        let crowd = self.graph.input(Input::Crowd);
        let per_volume = self.graph.scaled(1.0 / smallest_cell, crowd);
        let state =
            (Z + 1..set.variables.len()).map(|variable| (Input::Particle(variable), Graph::ONE));
        let tracers = set.deposits.iter().map(|(tracer, _)| {
            (Input::Probe { array: Array::State(*tracer), points: [false; 3] }, per_volume)
        });
        let changed: Vec<(Input, Id)> = state.chain(tracers).collect();
        let mut jacobian = Vec::new();
        for (root, (_, scale)) in motion[Z + 1..].iter().zip(&changed) {
            self.check_size()?;
            let (graph, mut row) = (&mut self.graph, Responses::new());
            let rate = graph.binary(Operator::Multiply, *scale, *root);
            for (column, (input, _)) in changed.iter().enumerate() {
                let derivative = graph.derivative(rate, |moved| match (moved, *input) {
                    (Input::InCell(read), Input::Probe { array, .. }) => read == array,
                    _ => moved == *input,
                });
                row.insert(column, finite_magnitude(graph, derivative));
            }
            jacobian.push(row);
        }
        let mut rates: Vec<Id> =
            (0..jacobian.len()).map(|own| coupled_rate(&mut self.graph, &jacobian, own)).collect();
        for (tracer, deposit) in &set.deposits {
            let share = self.share_taken(*tracer, deposit)?;
            rates.push(self.graph.binary(Operator::Multiply, per_volume, share));
        }
        for axis in [X, Y, Z] {
            rates.push(self.rate_of_own_motion(&set.motion.velocity[axis], axis)?);
            if let Some(walk) = &set.motion.walk {
                let (terms, rate) = self.random_walk(&walk.diffusivity[axis], axis)?;
                motion.extend(terms);
                rates.push(rate);
                // What settles on the floor leaves no layer there.
                let velocity = &set.motion.velocity[axis];
                let settles = axis == Z && set.motion.settles;
                let drift =
                    if settles { velocity.binary(Operator::Max, 0.0) } else { velocity.clone() };
                rates.push(self.rate_of_spreading(&walk.diffusivity[axis], &drift, axis)?);
            }
        }
        let stiffness = (rates.into_iter().filter(|rate| *rate != Graph::ZERO))
            .reduce(|most, rate| self.graph.binary(Operator::Max, most, rate));
        Ok((motion, stiffness.unwrap_or(Graph::ZERO)))
    }

    /// |D(q) − D(0)|/q, for a deposit D that reads its tracer q in the cell. A saturated uptake has
    /// no derivative to show that it will empty the cell.
    fn share_taken(&mut self, tracer: usize, deposit: &Expression) -> Result<Id> {
        let field = Variable::Field(tracer);
        let reads = |part: &Expression| matches!(part.kind(), Kind::InCell) && part.holds(field);
        if !deposit.any_part(reads) {
            return Ok(Graph::ZERO);
        }
        let when_empty = deposit.substitute(|variable| (variable == field).then(|| 0.0.into()));
        let taken = (when_empty - deposit).binary(Operator::Max, 0.0) * WEIGHT_OF_UPTAKE;
        let share = self.at_particle(&(taken / Expression::from(field).within(Kind::InCell)))?;
        Ok(finite_magnitude(&mut self.graph, share))
    }

    /// How fast a particle's own velocity crosses cells, and changes along its path.
    fn rate_of_own_motion(&mut self, velocity: &Expression, axis: usize) -> Result<Id> {
        let velocity = self.at_particle(velocity)?;
        let gradient = self.gradient_at_particle(velocity, axis);
        let crossing = self.graph.scaled(WEIGHT_OF_CROSSING * self.cells_a_metre(axis), velocity);
        let [a, b] = [crossing, gradient].map(|rate| finite_magnitude(&mut self.graph, rate));
        Ok(self.graph.binary(Operator::Max, a, b))
    }

    /// The most cells in a metre along `axis`, or 0 if nothing on the grid varies along it.
    pub(super) fn cells_a_metre(&self, axis: usize) -> f64 {
        match axis {
            _ if self.grid.is_flat(axis) => 0.0,
            Z => 1.0 / self.grid.thickness_range()[0],
            _ => 1.0 / self.grid.spacing(axis),
        }
    }
}
