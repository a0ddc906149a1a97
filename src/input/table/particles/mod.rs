//! Where particles start, and with what state.

#[cfg(test)]
mod tests;

use std::path::Path;

use super::raw::{RawColumn, RawColumns};
use super::source::{ColumnSource, MOST_PARTICLES, Purpose};
use super::{delimited, file, label, netcdf};
use crate::error::Result;
use crate::grid::AXIS_NAMES;
use crate::human;
use crate::input::excerpt;
use crate::model::Frame;

#[derive(Debug)]
pub(crate) struct Columns {
    /// A column for each required name, then for each optional one. Those that the file has are
    /// finite, in its order, and of one length, which is at least 1. Coordinates are in metres.
    pub values: Vec<Option<Vec<f64>>>,
    /// The unit that the file states for each column, or else nothing.
    pub units: Vec<String>,
    pub warnings: Vec<String>,
}

/// `required` names coordinates, and `optional` names state variables.
pub(crate) fn read_columns(path: &Path, required: &[&str], optional: &[&str]) -> Result<Columns> {
    let source = ColumnSource { path, purpose: Purpose::Particles, required, optional };
    if required.is_empty() {
        return Err(source.error("must give at least one of x, y and z"));
    }
    let mut raw = match file::is_netcdf(&source)? {
        true => netcdf::read_particles(&source)?,
        false => delimited::read(&source, &file::read_text(&source)?)?,
    };
    if raw.len() == 0 {
        return Err(source.error("has no particles"));
    }
    if raw.len() > MOST_PARTICLES {
        let most = human::count(MOST_PARTICLES as u64);
        return Err(source.error(format!("has more than {most} particles, the limit for a set")));
    }
    raw.mark_gaps(&source);
    raw.refuse_gaps(&source)?;
    let mut warnings = std::mem::take(&mut raw.warnings);
    for at in 0..required.len() {
        let placed = raw.coordinate(&source, at).place(Frame::default())?;
        warnings.extend(placed.warning);
        raw.columns[at] = Some(RawColumn { numbers: placed.points, ..RawColumn::default() });
    }
    warnings.extend(optional.iter().filter_map(|name| warn_of_letter_case(&source, &raw, name)));
    let unit = |column: &Option<RawColumn>| column.as_ref()?.unit.clone();
    let units = raw.columns.iter().map(|column| unit(column).unwrap_or_default()).collect();
    let values = raw.columns.into_iter().map(|column| Some(column?.numbers)).collect();
    Ok(Columns { values, units, warnings })
}

/// A state that is not found keeps its default, so a column that was passed over is worth a word.
fn warn_of_letter_case(source: &ColumnSource, raw: &RawColumns, name: &str) -> Option<String> {
    if !source.matches(&raw.labels, name).is_empty() {
        return None;
    }
    let is_claimed = |label| source.names().chain(AXIS_NAMES).any(|it| label::is_spelt(label, it));
    let mut near = label::matches(&raw.labels, name).into_iter().map(|at| raw.labels[at].as_str());
    let label = excerpt(near.find(|label| !is_claimed(label))?);
    let path = source.path.display();
    Some(format!("{path} has `{label}`, which is not read as `{name}`: the letter case differs"))
}
