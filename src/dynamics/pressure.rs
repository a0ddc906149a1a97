//! The Poisson equation for the pressure, and its two uses: the projection, and output.

use super::columns;
use super::conjugate_gradients::{self, Goal};
use super::guesses::Guesses;
use super::kernels::{Arrays, Halos, Kernels, Sides, Velocity};
use super::reductions::Convergence;
use super::stage::Stage;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::{W, Z};

/// Solves ∇²φ = ∇·u, with no gradient through any wall, and leaves φ with the backend.
///
/// Fourier or cosine transforms in x and y leave one tridiagonal system in z for each mode.
pub(super) fn solve_in_box(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    sides: Sides,
) -> Result<()> {
    k.transform_sides(sides)?;
    if !model.grid.bounded[Z] {
        k.cut_seam()?;
    }
    columns::solve(k)?;
    k.transform_back()
}

/// Gives each rank the φ of its neighbours' nearest levels.
pub(super) fn share_potential(k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
    k.exchange_halos(Halos { arrays: Arrays::Potential, depths: model.slab.potential_depths() })
}

/// What the solves over topography keep from one to the next.
#[derive(Default)]
pub(super) struct Pressure {
    pub guesses: Guesses,
    pub convergence: Convergence,
}

impl Pressure {
    /// Solves ∇²φ = ∇·u in the fluid, with no gradient through any wall or into the solid.
    fn solve(
        &mut self,
        k: &mut impl Kernels,
        model: &DiscreteModel,
        velocity: Velocity,
        goal: Goal,
    ) -> Result<()> {
        if model.grid.solid.is_none() {
            return solve_in_box(k, model, Sides { velocity: Some(velocity), sources: None });
        }
        let outcome = conjugate_gradients::solve(k, model, velocity, goal, &mut self.guesses)?;
        if let Goal::Stage(dt) | Goal::Repeat(dt) = goal {
            self.convergence.iterations += outcome.iterations;
            self.convergence.divergence = self.convergence.divergence.max(dt * outcome.divergence);
        }
        Ok(())
    }

    /// u ← u − ∇φ, after a stage of a step of `dt`, or else for a velocity that was loaded. The halos
    /// from other ranks are corrected too, which saves sending them again.
    pub fn project<K: Kernels>(
        &mut self,
        k: &mut K,
        model: &DiscreteModel,
        after: Option<(Stage, f64)>,
    ) -> Result<()> {
        for nth in 0..model.projections(K::PRECISION) {
            let goal = after.map_or(Goal::RoundOff, |(_, dt)| {
                if nth == 0 { Goal::Stage(dt) } else { Goal::Repeat(dt) }
            });
            if nth > 0 && !model.grid.bounded[Z] {
                k.exchange_halos(Halos { arrays: Arrays::State(W..W + 1), depths: [1; 2] })?;
            }
            self.solve(k, model, Velocity::State, goal)?;
            // The iteration has shared its own.
            if model.grid.solid.is_none() {
                share_potential(k, model)?;
            }
            match after {
                Some((Stage::First | Stage::Second, _)) => k.defer_gradient(),
                _ => k.subtract_gradient(),
            }?;
        }
        Ok(())
    }

    /// Finds the pressure after a trial step, for the auxiliary `pass` that asks for it. It solves
    /// ∇²p = ∇·G, so it is φ/Δt for u* = Δt G. This spoils the next state.
    pub fn diagnose(
        &mut self,
        k: &mut impl Kernels,
        model: &DiscreteModel,
        pass: usize,
    ) -> Result<()> {
        // This gives w back the buoyancy that is uniform on each level, which G leaves out.
        k.evaluate(pass)?;
        k.exchange_halos(Halos { arrays: Arrays::Next(W..W + 1), depths: [1; 2] })?;
        self.solve(k, model, Velocity::Trial, Goal::RoundOff)?;
        k.store_potential(pass)
    }
}
