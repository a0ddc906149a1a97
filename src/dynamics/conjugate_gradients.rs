//! The Poisson equation over topography, by conjugate gradients with the box's solve as the
//! preconditioner.
//!
//! Let M be −Δz ∇² over the whole box, and Kφ the flow that φ would drive out of each cell through
//! its closed faces. The fluid's equation is (M − K) φ = b. So φ = M⁻¹(b + σ) solves it if σ = Kφ,
//! and σ is 0 but in the fluid cells that touch the solid. The iteration is for these sources σ. Its
//! residual r = Kφ − σ is −Δz times the divergence left, and lies in those cells too.

use super::guesses::Guesses;
use super::kernels::{Kernels, Sides, Velocity};
use super::pressure::{share_potential, solve_in_box};
use super::vectors::{self, Vector, add, copy, dot};
use crate::discretisation::DiscreteModel;
use crate::error::{Error, Result};
use crate::grid::{X, Y, Z};
use crate::human;

/// However slow the flow, a stage leaves at most this share of the flow through the solid that the
/// box's solve alone would.
const LEAST_REDUCTION: f64 = 1e-3;
/// The divergence that the rounding of φ leaves, in units of its largest term.
const ROUND_OFFS: f64 = 2.0;
const RESTARTS: usize = 5;
/// A flow that dies away must not be followed into numbers that f32 cannot hold, in 1/s.
const LEAST_DIVERGENCE: f64 = 1e-30;

/// How closely a solve must converge.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// To the tolerance for a step of this length, starting from the solves before it.
    Stage(f64),
    /// To that tolerance again, after a projection whose rounding may have exceeded it.
    Repeat(f64),
    RoundOff,
}

/// What a solve took, and the largest |∇·u| that it left.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub iterations: u64,
    pub divergence: f64,
}

/// Leaves φ with the backend, as `pressure::solve_in_box` does.
pub(super) fn solve<K: Kernels>(
    k: &mut K,
    model: &DiscreteModel,
    velocity: Velocity,
    goal: Goal,
    guesses: &mut Guesses,
) -> Result<Outcome> {
    let mut sides = Sides { velocity: Some(velocity), sources: None };
    let first = find_residual(k, model, sides)?;
    let target = round_off(k, model)?.max(LEAST_DIVERGENCE).max(match goal {
        Goal::Stage(dt) => (model.pressure.tolerance / dt).min(LEAST_REDUCTION * first),
        Goal::Repeat(dt) => model.pressure.tolerance / dt,
        Goal::RoundOff => 0.0,
    });
    let mut outcome = Outcome { iterations: 0, divergence: first };
    // A velocity that is not finite is for the health check to report.
    if first <= target || !first.is_finite() {
        return Ok(outcome);
    }
    k.add_multiple(Vector::Sources, 0.0, Vector::Residual, 0.0)?;
    if let Goal::Stage(_) = goal {
        copy(k, Vector::FirstResidual, Vector::Residual)?;
        guesses.apply(k, model)?;
        // The blend extrapolates, so the round-off in these means would grow from solve to solve.
        balance(k, model, Vector::Sources)?;
    }
    sides.sources = Some(Vector::Sources);
    // The residual that the iteration keeps up may drift from the true one, so it may start again.
    for restarts_left in (0..RESTARTS).rev() {
        outcome.iterations += iterate(k, model, target)?;
        outcome.divergence = find_residual(k, model, sides)?;
        if outcome.divergence <= target
            || outcome.divergence <= 8.0 * round_off(k, model)?
            || !outcome.divergence.is_finite()
        {
            break;
        }
        if restarts_left == 0 {
            return Err(no_convergence(outcome.iterations, outcome.divergence, target));
        }
    }
    if let Goal::Stage(_) = goal {
        guesses.remember(k, model)?;
    }
    Ok(outcome)
}

/// The |∇·u| that the rounding of the last φ leaves.
fn round_off<K: Kernels>(k: &mut K, model: &DiscreteModel) -> Result<f64> {
    let (grid, [thinnest, thickest]) = (&model.grid, model.grid.thickness_range());
    let along = |axis: usize| match axis {
        _ if grid.is_flat(axis) => 0.0,
        Z => 1.0 / thinnest,
        _ => thickest / grid.spacing(axis).powi(2),
    };
    let epsilon = K::PRECISION.epsilon();
    let largest = vectors::products(k, model, Vector::Potential, &[])?.largest;
    Ok(ROUND_OFFS * epsilon * (along(X) + along(Y) + along(Z)) * largest)
}

/// Solves in the box, and leaves φ at the boundary in `Potential`, and Kφ in `leak`.
fn solve_at_boundary(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    sides: Sides,
    leak: Vector,
) -> Result<()> {
    solve_in_box(k, model, sides)?;
    share_potential(k, model)?;
    k.gather_potential(Vector::Potential, leak)
}

/// Sets the residual to Kφ − σ, and gives the largest divergence that it stands for.
fn find_residual(k: &mut impl Kernels, model: &DiscreteModel, sides: Sides) -> Result<f64> {
    solve_at_boundary(k, model, sides, Vector::Residual)?;
    sides.sources.iter().try_for_each(|sources| add(k, Vector::Residual, *sources, -1.0))?;
    balance(k, model, Vector::Residual)?;
    Ok(vectors::products(k, model, Vector::Residual, &[])?.largest)
}

/// Takes each basin's mean out of a vector. It has none but for round-off, which no φ could remove,
/// and on which the iteration would stall. Gives the largest |value|/Δz that the vector had.
fn balance(k: &mut impl Kernels, model: &DiscreteModel, vector: Vector) -> Result<f64> {
    let found = vectors::products(k, model, vector, &[])?;
    k.subtract_from_basins(vector, &found.means).map(|()| found.largest)
}

/// Adds to the sources until the residual meets the `target`, and gives the iterations. This form of
/// the method (Chronopoulos and Gear 1989) needs φ of no direction but the latest.
fn iterate(k: &mut impl Kernels, model: &DiscreteModel, target: f64) -> Result<u64> {
    use Vector::{Direction, Effect, Leak, Potential, Residual, Sources};
    let (mut last_gamma, mut alpha, mut iterations) = (f64::INFINITY, 1.0, 0);
    loop {
        let divergence = balance(k, model, Residual)?;
        if divergence <= target || !divergence.is_finite() {
            return Ok(iterations);
        }
        if iterations == model.pressure.max_iterations {
            return Err(no_convergence(iterations, divergence, target));
        }
        iterations += 1;
        // z = M⁻¹r, and (M − K) z = r − Kz.
        solve_at_boundary(k, model, Sides { velocity: None, sources: Some(Residual) }, Leak)?;
        k.add_multiple(Leak, -1.0, Residual, 1.0)?;
        let [gamma, delta] = dot(k, model, Potential, [Residual, Leak])?;
        let beta = gamma / std::mem::replace(&mut last_gamma, gamma);
        alpha = gamma / (delta - beta * gamma / alpha);
        k.add_multiple(Direction, beta, Residual, 1.0)?;
        k.add_multiple(Effect, beta, Leak, 1.0)?;
        add(k, Sources, Direction, alpha)?;
        add(k, Residual, Effect, -alpha)?;
    }
}

fn no_convergence(iterations: u64, divergence: f64, target: f64) -> Error {
    let excess = human::number(divergence / target);
    Error::other(format!(
        "the pressure did not converge: {iterations} iterations left {excess} times the divergence that is allowed"
    ))
    .help("long thin walls and narrow channels slow the solve; raise pressure.max_iterations, or widen them")
}
