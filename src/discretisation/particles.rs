//! The routines that move a set of particles, and that limit the step for it.

use super::stability::{Responses, coupled_rate, finite_magnitude};
use crate::error::Result;
use crate::formula::{Array, Graph, Id, Input, Operator, Routine};
use crate::grid::{X, Y, Z};
use crate::lowering::Lowering;
use crate::model::ParticleSet;

#[derive(Debug)]
pub(crate) struct ParticleRoutines {
    /// The rate of each variable, and then each deposit.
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
        let motion: Vec<Id> =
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
