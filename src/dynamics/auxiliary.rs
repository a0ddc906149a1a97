//! What formulas read besides the fields: eddy viscosities, integrals, means and the pressure.
//!
//! Each is computed by a pass over the grid, and then shared among the ranks.

use std::ops::Range;

use super::kernels::{Arrays, Halos, Kernels};
use super::pressure::Pressure;
use super::stage::{Stage, Step};
use super::{sorted_state, table_records, trial};
use crate::discretisation::{AuxiliaryPass, Backgrounds, DiscreteModel, Routines};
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
    let mut computed = (0..model.routines.stage_passes).filter(|pass| !is_given(model, *pass));
    computed.try_for_each(|pass| run_pass(k, model, pass))
}

fn is_given(model: &DiscreteModel, pass: usize) -> bool {
    model.routines.passes[pass].filling() == Some(Filling::Given)
}

/// Gives the auxiliary fields their halos, once they have been loaded.
pub(super) fn complete_given(k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
    (0..model.routines.stage_passes).filter(|pass| is_given(model, *pass)).try_for_each(|pass| {
        k.fill_auxiliary_halos(pass)?;
        exchange_halos(k, model, model.routines.passes[pass].arrays())
    })
}

/// What has been computed for output, of one state.
pub(super) struct ForOutput {
    time: f64,
    /// Whether each auxiliary pass has run.
    is_current: Vec<bool>,
    /// Whether each budget's rows have been summed.
    is_summed: Vec<bool>,
    /// Whether the next state is as a trial step has left it.
    holds_trial: bool,
}

impl ForOutput {
    pub fn new(model: &DiscreteModel, time: f64) -> Self {
        let Routines { passes, budgets, .. } = &*model.routines;
        let [is_current, is_summed] = [passes.len(), budgets.len()].map(|count| vec![false; count]);
        Self { time, is_current, is_summed, holds_trial: false }
    }

    /// Computes what an output `variable` reads, unless that has been done.
    pub fn update(
        &mut self,
        k: &mut impl Kernels,
        model: &DiscreteModel,
        pressure: &mut Pressure,
        variable: usize,
    ) -> Result<()> {
        // Only the rank at a lid integrates the flux through it.
        for integral in model.routines.lid_flux_integrals(variable) {
            let all = integral.start..integral.start + integral.length;
            sum_over_ranks(k, all, integral.own_values(&model.grid, model.slab))?;
        }
        for &pass in &model.routines.passes_for[variable] {
            match model.routines.passes[pass] {
                _ if self.is_current[pass] => {}
                AuxiliaryPass::Store { filling: Filling::Trial(_), .. } => {
                    self.take_trial_step(k, model)?
                }
                AuxiliaryPass::Pressure { array, .. } => {
                    self.take_trial_step(k, model)?;
                    self.holds_trial = false;
                    pressure.diagnose(k, model, pass)?;
                    exchange_halos(k, model, array..array + 1)?;
                }
                _ => run_pass(k, model, pass)?,
            }
            self.is_current[pass] = true;
        }
        match model.routines.budget_of(variable) {
            Some(budget) if !std::mem::replace(&mut self.is_summed[budget], true) => {
                k.sum_budget_rows(budget)
            }
            _ => Ok(()),
        }
    }

    /// One step serves all the passes that keep a part of it.
    fn take_trial_step(&mut self, k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
        if std::mem::replace(&mut self.holds_trial, true) {
            return Ok(());
        }
        trial::step(k, model, self.time, |k, moment| {
            for (number, pass) in model.routines.passes.iter().enumerate() {
                if pass.moment() == Some(moment)
                    && !std::mem::replace(&mut self.is_current[number], true)
                {
                    run_pass(k, model, number)?;
                }
            }
            Ok(())
        })
    }
}

fn run_pass(k: &mut impl Kernels, model: &DiscreteModel, number: usize) -> Result<()> {
    k.evaluate(number)?;
    let pass = &model.routines.passes[number];
    match pass.filling() {
        Some(filling) if filling.is_integral() && !model.slab.is_whole() => {
            let mut integrals = k.integrals_over_slab(number)?;
            k.ranks().sum_over_others(&mut integrals, filling == Filling::ColumnTotal)?;
            k.add_other_slabs(number, &integrals)?;
        }
        Some(Filling::Sorted) => {
            pass.arrays()
                .try_for_each(|array| sorted_state::replace_by_heights(k, model, array))?;
            k.fill_auxiliary_halos(number)?;
        }
        _ => {}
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
