//! What formulas read besides the fields: eddy viscosities, integrals, means and the pressure.
//!
//! Each is computed by a pass over the grid, and then shared among the ranks.

use std::ops::Range;

use super::kernels::{Arrays, Halos, Kernels};
use super::pressure::Pressure;
use super::stage::{Stage, Step};
use super::table_records;
use crate::discretisation::{AuxiliaryPass, Backgrounds, DiscreteModel};
use crate::error::Result;
use crate::lowering::Filling;

/// Computes what the tendencies read, for the state at the end of `stage`.
pub(super) fn update(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    step: Step,
    stage: Stage,
) -> Result<()> {
    if model.has_unsteady_background() {
        k.load_backgrounds(&Backgrounds::plan(model).tabulate(model, stage.end(step))?)?;
    }
    table_records::load(k, model, step, stage)?;
    k.update_lookup_table(stage)?;
    (0..model.routines.stage_passes).try_for_each(|pass| run_pass(k, model, pass))
}

/// Computes what an output `variable` reads of the state at `time`, but for the passes that
/// `is_current` marks as done.
pub(super) fn update_for_output(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    pressure: &mut Pressure,
    variable: usize,
    time: f64,
    is_current: &mut [bool],
) -> Result<()> {
    // Only the rank at a lid integrates the flux through it.
    for integral in model.routines.lid_flux_integrals(variable) {
        let all = integral.start..integral.start + integral.length;
        sum_over_ranks(k, all, integral.own_values(&model.grid, model.slab))?;
    }
    for &pass in &model.routines.passes_for[variable] {
        match model.routines.passes[pass] {
            _ if std::mem::replace(&mut is_current[pass], true) => {}
            AuxiliaryPass::Pressure { array, .. } => {
                pressure.diagnose(k, model, pass, time)?;
                exchange_halos(k, model, array..array + 1)?;
            }
            _ => run_pass(k, model, pass)?,
        }
    }
    Ok(())
}

fn run_pass(k: &mut impl Kernels, model: &DiscreteModel, number: usize) -> Result<()> {
    k.evaluate(number)?;
    let pass = &model.routines.passes[number];
    if matches!(pass, AuxiliaryPass::Store { filling: Filling::Integral, .. })
        && !model.slab.is_whole()
    {
        let mut integrals = k.integrals_over_slab(number)?;
        k.ranks().sum_over_higher(&mut integrals)?;
        k.add_integrals_above(number, &integrals)?;
    }
    match pass.means(model.slab) {
        Some([all, own]) => sum_over_ranks(k, all, own),
        None => exchange_halos(k, model, pass.arrays()),
    }
}

fn exchange_halos(k: &mut impl Kernels, model: &DiscreteModel, arrays: Range<usize>) -> Result<()> {
    let depths = [model.routines.vertical_reach; 2];
    k.exchange_halos(Halos { arrays: Arrays::Auxiliary(arrays), depths })
}

/// Sums `all` these entries of the lookup table over the ranks, each of which has only its `own`.
fn sum_over_ranks(k: &mut impl Kernels, all: Range<usize>, own: Range<usize>) -> Result<()> {
    if k.ranks().is_alone() {
        return Ok(());
    }
    let (mut values, first) = (vec![0.0; all.len()], own.start - all.start);
    values[first..][..own.len()].copy_from_slice(&k.read_lookup_table(own)?);
    k.ranks().total(&mut values)?;
    k.write_lookup_table(all.start, &values)
}
