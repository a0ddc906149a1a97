//! A call of a table, as an expression. Its arguments are limited so that their range can be checked
//! before it is used.

use std::sync::Arc;

use super::expression::{Expression, Kind};
use super::gridded::{GriddedTable, Part};
use super::table::{DataTable, Table};
use super::uses::Uses;
use crate::error::{Error, Result};

impl Table {
    /// There is an argument for each coordinate.
    pub(super) fn call(&self, arguments: Vec<Expression>) -> Result<Expression> {
        match self {
            Self::Series(table) => call_series(table, &arguments[0]),
            Self::Gridded(table) => call_gridded(table, arguments),
        }
    }
}

fn call_series(table: &Arc<DataTable>, argument: &Expression) -> Result<Expression> {
    if let Some(point) = argument.constant() {
        table.check_covers(point, || "a formula".into())?;
        return Ok(table.interpolate(point)[0].into());
    }
    if argument.uses().at_most(Uses::TIME) || argument.uses().at_most(Uses::POSITION) {
        return Ok(argument.within(Kind::Lookup(table.clone())));
    }
    let name = &table.name;
    Err(Error::input(format!(
        "the table `{name}` takes a formula of time alone, or of position alone"
    )))
}

fn call_gridded(table: &Arc<GriddedTable>, arguments: Vec<Expression>) -> Result<Expression> {
    let first = &table.coordinates[0];
    let weight = call_series(first, &arguments[0])?;
    if !arguments[1..].iter().all(|argument| argument.uses().at_most(Uses::POSITION)) {
        let name = &first.name;
        let message =
            format!("after its first, the table `{name}` takes formulas of position alone");
        return Err(Error::input(message).help("a time comes first, in `by` and in the call"));
    }
    if let Some(point) = arguments.iter().map(Expression::constant).collect::<Option<Vec<_>>>() {
        return value_at(table, &point).map(Expression::from);
    }
    let part = |parity| Expression::new(Kind::Gridded(table.clone(), parity), arguments.clone());
    if !arguments[0].uses().any_of(Uses::TIME) {
        return Ok(part(None));
    }
    Ok((1.0 - &weight) * part(Some(0)) + weight * part(Some(1)))
}

fn value_at(table: &GriddedTable, point: &[f64]) -> Result<f64> {
    for (coordinate, along) in table.coordinates.iter().zip(point) {
        coordinate.check_covers(*along, || "a formula".into())?;
    }
    let point = [0, 1, 2].map(|at| point.get(at).copied().unwrap_or(0.0));
    let used = |at: usize| table.points_used(at, [point[at]; 2]);
    used(0).try_for_each(|record| table.check_has_no_gap(record, &[used(1), used(2)]))?;
    Ok(table.value(Part::default(), point))
}
