//! Hands a backend the records of maps and profiles as the time reaches them.

use super::kernels::Kernels;
use super::stage::{Stage, Step};
use crate::discretisation::{DiscreteModel, Regridded};
use crate::error::Result;

/// The parts of the lookup table that hold another record after `stage` than before it. A step of
/// no length prepares a state that was loaded, and needs them all.
fn due(model: &DiscreteModel, step: Step, stage: Stage) -> impl Iterator<Item = &Regridded> {
    let earlier = Stage::OF_A_STEP.into_iter().take_while(|earlier| *earlier != stage).last();
    let before = (step.dt != 0.0).then(|| earlier.map_or(step.start, |earlier| earlier.end(step)));
    model.routines.lookup_table.regridded.iter().filter(move |part| {
        let record_at = |time| part.record_at(&model.grid, time);
        record_at(stage.end(step)) != before.and_then(record_at)
    })
}

/// Does the `work` of a step. A GPU cannot replay it as a graph if the host loads a record within it.
pub(super) fn replay_unless_due<K: Kernels>(
    k: &mut K,
    model: &DiscreteModel,
    step: Step,
    work: impl FnOnce(&mut K) -> Result<()>,
) -> Result<()> {
    let is_due = Stage::OF_A_STEP.into_iter().any(|stage| due(model, step, stage).next().is_some());
    if is_due { work(k) } else { k.replay(work) }
}

pub(super) fn load(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    step: Step,
    stage: Stage,
) -> Result<()> {
    due(model, step, stage).try_for_each(|part| {
        k.write_lookup_table(part.start, &part.read(&model.grid, stage.end(step))?)
    })
}
