//! The terms of a random walk in a diffusivity K, and the limit that they put on the step.
//!
//! Once a step, along each axis, with ξ a standard normal number:
//!
//! ```text
//! Δx = √(2 K Δt) ξ + ½ (∂K/∂x) Δt (ξ² + 1)
//! ```
//!
//! This is Milstein's scheme. The mean of its second term is the drift ∂K/∂x, which keeps a mixed
//! cloud mixed (Visser 1997). It takes K for linear over a step, so Δt |∂²K/∂x²| must be small.

use super::stability::finite_magnitude;
use crate::error::Result;
use crate::formula::Operator::{Abs, Add, And, Greater, If, Less, Max, Sqrt};
use crate::formula::{Expression, Graph, Id, Input, Uses, Variable};
use crate::grid::{X, Y, Z};
use crate::lowering::Lowering;
use crate::model::Model;

/// With this weight among the rates of particles, Δt |∂²K/∂x²| is at most 0.05.
const WEIGHT_OF_CURVATURE: f64 = 24.0;
/// A diffusivity that is interpolated has kinks. Where its slope jumps by s, particles leave the quiet
/// side faster than they come back, unless Δt s²/K is small. This weight keeps that under 0.3.
const WEIGHT_OF_KINKS: f64 = 4.0;
/// In that limit, K counts as at least this share of its change over a cell. Quieter water loses little.
const QUIETEST_SHARE: f64 = 0.01;
/// With this weight, a step's spread √(2 K Δt) is at most one cell.
const WEIGHT_OF_SPREAD: f64 = 2.4;
/// Particles that drift at w into a wall gather in a layer K/w thick, to which each step adds a part
/// of w Δt. So w Δt is kept under the first share of that layer, or else the second share of a cell.
const DRIFT_IN_A_STEP: [f64; 2] = [0.05, 0.02];
/// A diffusivity that is negative by less than this, in m²/s, is a zero that has been rounded.
const ROUNDING: f64 = 1e-12;

impl Lowering<'_> {
    /// √(2K) and ∂K/∂x at a particle, and a rate for the step if K is not known on the grid.
    pub(super) fn random_walk(
        &mut self,
        diffusivity: &Expression,
        axis: usize,
    ) -> Result<([Id; 2], Id)> {
        let is_rounded =
            diffusivity.binary(Less, 0.0).binary(And, diffusivity.binary(Greater, -ROUNDING));
        let twice = Expression::from(0.0).only_if(is_rounded, diffusivity * 2.0);
        let (spread, root) =
            (self.at_particle(&twice.unary(Sqrt))?, self.at_particle(diffusivity)?);
        let (gradient, per_metre) =
            (self.gradient_at_particle(root, axis), self.cells_a_metre(axis));
        let graph = &mut self.graph;
        // The gradient of a root is infinite at its zero.
        let magnitude = finite_magnitude(graph, gradient);
        let drift = graph.apply(If, [magnitude, gradient, Graph::ZERO]);
        let mut rate = Graph::ZERO;
        if diffusivity.uses().any_of(Uses::PARTICLE) {
            let curvature = graph.derivative(gradient, |input| input == Input::Particle(axis));
            rate = finite_magnitude(graph, curvature);
            // What is interpolated may lose its gradient from one cell to the next.
            if graph.inputs(root).iter().any(|input| matches!(input, Input::Probe { .. })) {
                let kink = graph.scaled(per_metre, magnitude);
                rate = graph.binary(Add, rate, kink);
            }
        }
        Ok(([spread, drift], graph.scaled(WEIGHT_OF_CURVATURE, rate)))
    }

    /// How fast a walk crosses cells, and how fast it balances a `drift` toward a wall.
    pub(super) fn rate_of_spreading(
        &mut self,
        diffusivity: &Expression,
        drift: &Expression,
        axis: usize,
    ) -> Result<Id> {
        let (per_metre, [of_layer, of_cell]) = (self.cells_a_metre(axis), DRIFT_IN_A_STEP);
        if per_metre == 0.0 || self.at_particle(diffusivity)? == Graph::ZERO {
            return Ok(Graph::ZERO);
        }
        let has_walls = self.grid.bounded[axis] || self.grid.solid.is_some();
        let speed = drift.unary(Abs) * f64::from(has_walls);
        let balance =
            speed.squared() / (diffusivity * of_layer).binary(Max, &speed * (of_cell / per_metre));
        let spread = diffusivity * (WEIGHT_OF_SPREAD * per_metre * per_metre);
        let [spread, balance] = [self.at_particle(&spread)?, self.at_particle(&balance)?]
            .map(|rate| finite_magnitude(&mut self.graph, rate));
        Ok(self.graph.binary(Max, spread, balance))
    }

    /// The rate of the walks in a cell, whether or not it holds a particle: one may leap into it.
    pub(super) fn curvature_of_walks(&mut self, model: &Model) -> Result<Id> {
        let mut most = Graph::ZERO;
        for walk in model.particles.iter().flat_map(|set| &set.motion.walk) {
            for (axis, diffusivity) in [X, Y, Z].into_iter().zip(&walk.diffusivity) {
                if diffusivity.varies_along(axis) && !diffusivity.uses().any_of(Uses::PARTICLE) {
                    let rate = self.at(&rate_of_walk(diffusivity, axis), [false; 3])?;
                    let rate = finite_magnitude(&mut self.graph, rate);
                    most = self.graph.binary(Max, most, rate);
                }
            }
        }
        Ok(most)
    }
}

fn rate_of_walk(diffusivity: &Expression, axis: usize) -> Expression {
    let curvature = diffusivity.difference(axis).difference(axis).unary(Abs);
    let rate = &curvature * WEIGHT_OF_CURVATURE;
    if !diffusivity.uses().any_of(Uses::STATE) {
        return rate;
    }
    let jump = curvature * Variable::Spacing(axis);
    let least = &jump * Variable::Spacing(axis) * QUIETEST_SHARE;
    rate.binary(Max, jump.squared() * WEIGHT_OF_KINKS / (diffusivity + least))
}
