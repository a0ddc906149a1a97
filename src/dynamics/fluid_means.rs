//! Turns an output's means over the box, in which the solid counts as 0, into means over the fluid.

use rayon::prelude::*;

use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::formula::{Formula, RandomKey, Row, Variable};
use crate::grid::{X, Y, Z};
use crate::lowering::Sampled;
use crate::model::{OutputVariable, Selection};

/// For each output variable, the fluid's share of each mean that the slab has a part in. The list is
/// empty for a variable that needs none.
pub(super) fn fluid_shares(model: &DiscreteModel) -> Result<Vec<Vec<f64>>> {
    let (variables, mut all) = (&model.samples, Vec::<Vec<f64>>::new());
    let is_mean = |variable: &OutputVariable| {
        variable.is_masked(&model.grid) && variable.selections.contains(&Selection::Mean)
    };
    let kind = |variable: &OutputVariable| {
        (is_mean(variable), variable.selections, variable.quantity.points)
    };
    for variable in variables.iter() {
        all.push(
            match variables[..all.len()].iter().position(|earlier| kind(earlier) == kind(variable))
            {
                Some(earlier) => all[earlier].clone(),
                None if is_mean(variable) => shares_of(model, variable)?,
                None => Vec::new(),
            },
        );
    }
    Ok(all)
}

fn shares_of(model: &DiscreteModel, variable: &OutputVariable) -> Result<Vec<f64>> {
    let (grid, quantity) = (&model.grid, &variable.quantity);
    let expression = variable.weighted(grid, &Variable::FluidShare.into());
    let summand = Sampled::new(
        Formula { expression, span: quantity.formula.span.clone() },
        grid,
        quantity.points,
    )?;
    let ([nx, ny, _], [columns, rows, levels]) = (variable.shape(grid), variable.ranges(grid));
    let of_level = |k: usize| {
        let mut sums = vec![0.0; nx * ny];
        for (j, row) in rows.clone().enumerate() {
            let terms = summand.row(
                grid,
                &Row::new(*columns.start()..columns.end() + 1, row, k),
                RandomKey::default(),
            );
            let place = |i: usize| {
                i * usize::from(!variable.is_reduced_along(X))
                    + nx * j * usize::from(!variable.is_reduced_along(Y))
            };
            terms.into_iter().enumerate().for_each(|(i, term)| sums[place(i)] += term);
        }
        sums
    };
    if !variable.is_reduced_along(Z) {
        return Ok(model.slab.share(&levels).into_par_iter().flat_map_iter(of_level).collect());
    }
    let sum =
        |sums: Vec<f64>, level: Vec<f64>| sums.into_iter().zip(level).map(|(a, b)| a + b).collect();
    Ok(levels
        .into_par_iter()
        .map(of_level)
        .collect::<Vec<_>>()
        .into_iter()
        .fold(vec![0.0; nx * ny], sum))
}
