//! One time step, by Wray's low-storage third-order Runge-Kutta scheme. Each of its three stages
//! steps every field q with its tendency G, and then projects the velocity:
//!
//! ```text
//! q* = q + Δt (γ G + ζ G⁻)      γ = (8/15, 5/12, 3/4),  ζ = (0, −17/60, −5/12)
//! u = u* − ∇φ                   ∇²φ = ∇·u*
//! ```
//!
//! G⁻ is the tendency of the stage before. Implicit mixing acts on q*, before the projection.
//! `src/equations/mod.rs` lists the terms of G, and a new term is added there. `pressure.rs` finds φ,
//! and a new solver for it goes there. Δt is chosen in `src/simulation/next_step.rs`.

use super::kernels::{Halos, Kernels, Levels};
use super::particles::Slots;
use super::pressure::Pressure;
use super::stage::{Stage, Step};
use super::{auxiliary, implicit, table_records};
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::Z;

pub(super) fn step(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    pressure: &mut Pressure,
    slots: &mut [Slots],
    step: Step,
) -> Result<()> {
    k.set_clock(step)?;
    // This only reads the state, so reductions and output can run beside it.
    predict(k, model, slots, Stage::First)?;
    // A GPU records the rest once as a graph, unless the host has a part in it.
    table_records::replay_unless_due(k, model, step, |k| {
        correct(k, model, pressure, step, Stage::First)?;
        predict(k, model, slots, Stage::Second)?;
        correct(k, model, pressure, step, Stage::Second)?;
        predict(k, model, slots, Stage::Third)?;
        correct(k, model, pressure, step, Stage::Third)
    })
}

/// Steps the particles, and computes q* into the next state.
fn predict(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    slots: &mut [Slots],
    stage: Stage,
) -> Result<()> {
    // The terms of G that are found ahead of the rest: hooks, shared reactions and deposits.
    k.gather_sources()?;
    k.run_hooks(stage)?;
    k.step_particles(stage)?;
    slots.iter_mut().try_for_each(|set| set.migrate(k, model))?;
    k.step_fields(stage, Levels::Edges)?;
    if model.has_implicit_mixing() {
        k.step_fields(stage, Levels::Interior)?;
        implicit::solve(k, model, stage)?;
        return k.exchange_halos(Halos::of_next_state(model));
    }
    // The levels that other ranks need were stepped first, and travel while the rest are.
    let sent = k.start_halo_exchange(Halos::of_next_state(model))?;
    k.step_fields(stage, Levels::Interior)?;
    k.finish_halo_exchange(sent)
}

/// Makes q* the state, and takes the divergence out of its velocity.
fn correct(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    pressure: &mut Pressure,
    step: Step,
    stage: Stage,
) -> Result<()> {
    // G has applied the fluxes through walls. This only adds them to their totals, for budgets.
    k.integrate_boundary_fluxes(stage)?;
    k.swap_states();
    pressure.project(k, model, Some((stage, step.dt)))?;
    complete(k, model, step, stage)
}

/// Clips negative tracers, and updates what the next G reads: halos, eddy viscosities and means.
pub(super) fn complete(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    step: Step,
    stage: Stage,
) -> Result<()> {
    k.clip_negatives()?;
    k.fill_halos()?;
    // The projection and the clipping keep up the halos within the grid, but not those across a seam.
    Halos::of_state(model)
        .filter(|_| !model.grid.bounded[Z])
        .try_for_each(|halos| k.exchange_halos(halos))?;
    auxiliary::update(k, model, step, stage)
}
