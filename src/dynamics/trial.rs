//! A forward Euler step that is thrown away. It is so long that it leaves Δt G in the next state,
//! from which the pressure and the budgets' tendencies are found. The state stays as it is.

use super::kernels::{Kernels, Levels};
use super::stage::{Stage, Step};
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::formula::Moment;
use crate::grid::W;

/// Takes the step from the state at `time`, and calls `keep` at each of its moments.
pub(super) fn step<K: Kernels>(
    k: &mut K,
    model: &DiscreteModel,
    time: f64,
    mut keep: impl FnMut(&mut K, Moment) -> Result<()>,
) -> Result<()> {
    let has_tracers = model.routines.diagnoses_tendencies();
    // In a step of no length, particles deposit and do not move.
    k.set_clock(Step { start: time, dt: 0.0, end: time })?;
    k.gather_sources()?;
    keep(k, Moment::BeforeHooks)?;
    k.run_hooks(Stage::First)?;
    keep(k, Moment::AfterHooks)?;
    if has_tracers && model.particles.iter().any(|set| !set.deposits.is_empty()) {
        k.step_particles(Stage::First)?;
    }
    keep(k, Moment::AfterDeposits)?;
    k.set_clock(Step { start: time, dt: Stage::TRIAL_SECONDS, end: time })?;
    k.step_fields(Stage::Trial, Levels::Edges)?;
    k.step_fields(Stage::Trial, Levels::Interior)?;
    let columns = model.routines.columns.iter().take_while(|column| has_tracers || column.0 <= W);
    (0..columns.count()).try_for_each(|number| k.mix_columns(Stage::Trial, number, &[]))?;
    keep(k, Moment::AfterStep)
}
