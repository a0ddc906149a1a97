//! Collects the wanted columns from rows whose layout a format has settled.

use super::Line;
use crate::error::Result;
use crate::input::excerpt;
use crate::input::table::number;
use crate::input::table::raw::{RawColumn, RawColumns};
use crate::input::table::source::{ColumnSource, Place};

pub(super) struct Listing<'a> {
    source: &'a ColumnSource<'a>,
    /// Where each wanted column is among the labels.
    pub wanted: Vec<usize>,
    pub raw: RawColumns,
}

impl<'a> Listing<'a> {
    /// `unit` gives the unit of a column by its place among the `labels`.
    pub fn new(
        source: &'a ColumnSource,
        labels: Vec<String>,
        unit: impl Fn(usize) -> Option<String>,
    ) -> Result<Self> {
        let find = |name: &str| match source.matches(&labels, name)[..] {
            [only] => Ok(only),
            [] => Err(source
                .error(format!("has no column `{name}`"))
                .suggest(name, labels.iter().map(|it| excerpt(it)))),
            [first, second, ..] => {
                let (first, second) = (first + 1, second + 1);
                Err(source
                    .error(format!("has `{name}` as both column {first} and column {second}")))
            }
        };
        let wanted: Vec<usize> = source.names().map(find).collect::<Result<_>>()?;
        let columns =
            wanted.iter().map(|at| Some(RawColumn { unit: unit(*at), ..RawColumn::default() }));
        let raw = RawColumns { columns: columns.collect(), labels, ..RawColumns::default() };
        Ok(Self { source, wanted, raw })
    }

    /// The wanted columns, each with its place among the labels.
    pub fn columns(&mut self) -> impl Iterator<Item = (usize, &mut RawColumn)> {
        self.wanted.iter().copied().zip(self.raw.columns.iter_mut().flatten())
    }

    pub fn check_width(&self, line: Line, found: usize, expected: usize) -> Result<()> {
        let complaint = || format!("the header names {expected} columns, but this row has {found}");
        (found == expected)
            .then_some(())
            .ok_or_else(|| self.source.error_at(Place::Row(line.number), complaint()))
    }

    /// The number in a `cell` of the column `at`. An empty one is a gap.
    pub fn number(&self, line: Line, at: usize, cell: &str) -> Result<f64> {
        let gap = || number::is_gap(cell).then_some(f64::NAN);
        number::parse(cell).or_else(gap).ok_or_else(|| {
            let (name, cell) = (excerpt(&self.raw.labels[at]), excerpt(cell));
            let complaint = format!("`{name}` is `{cell}`, which is not a finite number");
            self.source.error_at(Place::Row(line.number), complaint)
        })
    }

    /// Adds a row, from the `value` of each wanted column.
    pub fn push(&mut self, line: Line, value: impl Fn(&Self, usize) -> Result<f64>) -> Result<()> {
        let values: Vec<f64> =
            self.wanted.iter().map(|at| value(self, *at)).collect::<Result<_>>()?;
        self.columns().zip(values).for_each(|((_, column), value)| column.numbers.push(value));
        self.raw.lines.push(line.number);
        Ok(())
    }

    pub fn warn(&mut self, complaint: &str) {
        self.raw.warnings.push(format!("{} {complaint}", self.source.path.display()));
    }
}
