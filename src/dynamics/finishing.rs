//! Makes extremes, strided variables and spectra from what a backend has sampled.

use super::kernels::Kernels;
use super::spectrum;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::{X, Y, Z};
use crate::model::{OutputVariable, Selection};

/// The slab's part of a `variable`, from its part of the sampled `values`.
pub(super) fn finish(
    k: &impl Kernels,
    model: &DiscreteModel,
    variable: &OutputVariable,
    mut values: Vec<f64>,
) -> Result<Vec<f64>> {
    if variable.is_spectrum() {
        return spectrum::density(k, model, variable, values);
    }
    if variable.selections[Z].is_extreme() && !k.ranks().is_alone() {
        // The parts of the ranks are added up, so rank 0 takes it all. One with no level has NaN.
        let all = k.ranks().concatenate(&values, false)?;
        let length = values.len();
        for (n, value) in values.iter_mut().enumerate() {
            *value = all.iter().skip(n).step_by(length).copied().reduce(f64::max).unwrap_or(0.0);
        }
    }
    if variable.selections.contains(&Selection::Min) {
        values.iter_mut().for_each(|value| *value = 0.0 - *value);
    }
    let [nx, ny, _] = variable.as_sampled().shape(&model.grid);
    let first_level = if variable.keeps(Z) { model.slab.own().start } else { 0 };
    let is_kept = |n: &usize| {
        let point = [n % nx, n / nx % ny, first_level + n / nx / ny];
        [X, Y, Z].into_iter().all(|axis| point[axis].is_multiple_of(variable.stride(axis)))
    };
    Ok((0..values.len()).filter(is_kept).map(|n| values[n]).collect())
}
