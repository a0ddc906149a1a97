//! Reads `[tables]`.

use std::sync::Arc;

use super::document::{Entry, Node, Value};
use super::files;
use super::names::{self, Declared};
use super::plan::Timing;
use super::values::Section;
use crate::error::Result;
use crate::formula::{DataTable, GriddedTable, Scope, Table};
use crate::human;
use crate::input::{Placed, TableFile, Zero};
use crate::model::Frame;

/// The tables of a case, and how its files are laid on the run.
#[derive(Clone)]
pub(super) struct Data {
    pub frame: Frame,
    pub tables: Vec<Table>,
    /// The keys that the case gives for each table.
    pub keys: Vec<toml::Value>,
}

impl Data {
    /// A warning for each dated table in which the run passes a step far longer than the usual one.
    pub fn warnings_of_holes(&self, timing: &Timing) -> impl Iterator<Item = String> {
        const USUAL_STEPS: f64 = 20.0;
        let (start, stop) = (timing.start, timing.stop.unwrap_or(f64::INFINITY));
        let unbridged = self.tables.iter().zip(&self.keys).filter(|(_, keys)| {
            keys.get("gaps").and_then(toml::Value::as_str) != Some("interpolate")
        });
        let dated = unbridged
            .flat_map(|(table, _)| table.coordinates())
            .filter(|table| table.zero.is_some());
        dated.filter_map(move |table| {
            let mut steps: Vec<f64> = table.points.array_windows().map(|[from, to]| to - from).collect();
            steps.sort_by(f64::total_cmp);
            let usual = steps[steps.len() / 2];
            let is_passed = |&&[from, to]: &&[f64; 2]| to - from > USUAL_STEPS * usual && from < stop && to > start;
            let [from, to] = table.points.array_windows().find(is_passed)?.map(|end| table.describe(end));
            Some(format!(
                "the table `{}` has no values from {from} to {to}, though its usual step is {}; the run interpolates across that",
                table.name,
                human::duration(usual)
            ))
        })
    }
}

pub(super) fn read(
    case: &Section,
    declared: &Declared,
    warnings: &mut Vec<String>,
) -> Result<Data> {
    // Only the parameters that rest on no table are known yet.
    let numbers =
        &names::with_those_that_resolve(Scope::new(Vec::new(), false), declared.parameters.iter());
    let frame = files::frame(case, numbers)?;
    let mut reader = Reader { numbers, frame, warnings, first_dated: None };
    let table = |entry: &Entry| reader.table(entry).map_err(|error| error.at(&entry.node.span));
    let tables = declared.tables.iter().map(table).collect::<Result<_>>()?;
    Ok(Data {
        frame,
        tables,
        keys: declared.tables.iter().map(|entry| entry.node.to_toml()).collect(),
    })
}

struct Reader<'a> {
    numbers: &'a Scope,
    frame: Frame,
    warnings: &'a mut Vec<String>,
    /// The first table that has dates, and what they count from.
    first_dated: Option<(String, Zero)>,
}

impl Reader<'_> {
    fn table(&mut self, entry: &Entry) -> Result<Table> {
        let title = format!("the table `{}`", entry.key);
        let section = entry.node.section(&title, &["file", "by", "column", "select", "gaps"])?;
        let (path, by) = (section.require("file")?.path()?, coordinates(section.require("by")?)?);
        let choices = [("refuse", false), ("interpolate", true)];
        let bridges_gaps =
            section.optional("gaps", |node| node.choice("treatment of gaps", &choices))?;
        let file = TableFile {
            path: &path,
            by: &by,
            column: &section.optional("column", column)?.unwrap_or(entry.key.clone()),
            select: &files::select(&section, self.numbers)?,
            bridges_gaps: bridges_gaps.unwrap_or(false),
            frame: self.frame,
        };
        if let [by] = by[..] {
            let series = file.read_series()?;
            self.warn(series.warnings);
            let table = self.coordinate(entry, by, series.coordinate)?;
            return Ok(Table::Series(Arc::new(DataTable {
                values: series.values,
                gaps: series.gaps,
                ..table
            })));
        }
        let gridded = file.read_gridded()?;
        self.warn(gridded.warnings);
        let mut coordinates = Vec::new();
        for (by, placed) in by.iter().zip(gridded.coordinates) {
            let table = self.coordinate(entry, by, placed)?;
            let values = (0..table.points.len()).map(|point| (point % 2) as f64).collect();
            coordinates.push(Arc::new(DataTable { values, ..table }));
        }
        Ok(Table::Gridded(Arc::new(GriddedTable { coordinates, records: gridded.records })))
    }

    /// Tables from one file would repeat what is said of its coordinate.
    fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    /// A table that has the points of a coordinate, and no values yet.
    fn coordinate(&mut self, entry: &Entry, by: &str, placed: Placed) -> Result<DataTable> {
        self.warn(placed.warning);
        placed.zero.iter().try_for_each(|zero| self.check_shares_origin(entry, zero))?;
        Ok(DataTable {
            name: entry.key.clone(),
            by: by.into(),
            points: placed.points,
            values: Vec::new(),
            gaps: Vec::new(),
            zero: if let Some(Zero::Date(date)) = placed.zero { Some(date) } else { None },
            span: entry.node.span.clone(),
        })
    }

    /// Without an epoch, t = 0 is the tables' own origin, so they must agree on it.
    fn check_shares_origin(&mut self, Entry { key, node, .. }: &Entry, zero: &Zero) -> Result<()> {
        let (first, first_zero) =
            self.first_dated.get_or_insert_with(|| (key.clone(), zero.clone()));
        if zero == first_zero {
            return Ok(());
        }
        let message = format!(
            "the table `{key}` counts its times from {zero}, but `{first}` from {first_zero}"
        );
        Err(node
            .error(message)
            .help("set time.epoch to the date at t = 0, and each is counted from that"))
    }
}

fn coordinates(node: &Node) -> Result<Vec<&str>> {
    match node.one_or_more()? {
        names if (1..=3).contains(&names.len()) => names.iter().map(Node::text).collect(),
        names => {
            Err(node.error(format!("a table has one to three coordinates, not {}", names.len())))
        }
    }
}

/// A file that does not name its columns has them by number.
fn column(node: &Node) -> Result<String> {
    if let Value::Integer(number) = node.value {
        Ok(number.to_string())
    } else {
        node.text().map(String::from)
    }
}
