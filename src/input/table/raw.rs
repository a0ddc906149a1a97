//! Columns as the file has them, and the checks that all of them must pass.

use super::source::{ColumnSource, Place};
use crate::error::{Error, Result};
use crate::input::coordinate::Coordinate;
use crate::input::gaps::{is_fill, stray_marker};

#[derive(Default)]
pub(super) struct RawColumns {
    /// A column for each wanted name, all of one length. The required ones exist.
    pub columns: Vec<Option<RawColumn>>,
    /// The line of each row of text. Empty for NetCDF.
    pub lines: Vec<usize>,
    /// The labels of all the file's columns, wanted or not.
    pub labels: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub(super) struct RawColumn {
    /// A gap is NaN.
    pub numbers: Vec<f64>,
    pub unit: Option<String>,
    pub calendar: Option<String>,
    /// Whether the file writes out dates. The numbers then count seconds from 1970.
    pub is_written_as_dates: bool,
    /// The name of its quality flags, and whether they reject each number.
    pub flags: Option<(String, Vec<bool>)>,
}

impl RawColumns {
    pub fn len(&self) -> usize {
        self.columns.iter().flatten().next().map_or(0, |column| column.numbers.len())
    }

    pub fn place(&self, index: usize) -> Place {
        self.lines.get(index).map_or(Place::Index(index), |line| Place::Row(*line))
    }

    /// The columns that exist, with their names.
    fn named<'a>(
        &'a self,
        source: &'a ColumnSource,
    ) -> impl Iterator<Item = (&'a str, &'a RawColumn)> {
        source
            .names()
            .zip(&self.columns)
            .filter_map(|(name, column)| Some((name, column.as_ref()?)))
    }

    /// Makes every fill value a NaN, and warns of numbers that may be one.
    pub fn mark_gaps(&mut self, source: &ColumnSource) {
        let numbers = self.columns.iter_mut().flatten().flat_map(|column| &mut column.numbers);
        numbers.filter(|number| is_fill(**number)).for_each(|number| *number = f64::NAN);
        let warnings = self.named(source).filter_map(|(name, column)| {
            let at = stray_marker(&column.numbers)?;
            let marker = column.numbers[at];
            let complaint =
                format!("`{name}` is {marker}, which may mark a gap; it is used as a number");
            Some(source.describe(self.place(at), complaint))
        });
        let warnings: Vec<String> = warnings.collect();
        self.warnings.extend(warnings);
    }

    /// Where and why a row has a gap, if it has one.
    pub fn gap_in(&self, source: &ColumnSource, row: usize) -> Option<String> {
        let (name, column) = self.named(source).find(|(_, column)| column.numbers[row].is_nan())?;
        let complaint = match &column.flags {
            Some((flags, is_bad)) if is_bad[row] => {
                format!("`{name}` is rejected by its quality flag `{flags}`")
            }
            _ => format!("`{name}` has a gap"),
        };
        Some(source.describe(self.place(row), complaint))
    }

    pub fn has_gap(&self, row: usize) -> bool {
        self.columns.iter().flatten().any(|column| column.numbers[row].is_nan())
    }

    pub fn refuse_gaps(&self, source: &ColumnSource) -> Result<()> {
        let first = (0..self.len()).find(|row| self.has_gap(*row));
        let gap = first.and_then(|row| self.gap_in(source, row));
        gap.map_or(Ok(()), |gap| Err(Error::input(gap).help(ADVICE_ON_GAP)))
    }

    /// The numbers of the wanted column `at`, which must exist.
    pub fn numbers(&self, at: usize) -> &[f64] {
        self.columns[at].as_ref().map_or(&[], |column| &column.numbers)
    }

    pub fn coordinate(&self, source: &ColumnSource, at: usize) -> Coordinate {
        let column = self.columns[at].as_ref();
        Coordinate {
            file: source.path.display().to_string(),
            name: source.required[at].into(),
            values: self.numbers(at).into(),
            unit: column.and_then(|column| column.unit.clone()).unwrap_or_default(),
            calendar: column.and_then(|column| column.calendar.clone()),
            is_written_as_dates: column.is_some_and(|column| column.is_written_as_dates),
        }
    }

    pub fn keep_rows(&mut self, is_kept: &[bool]) {
        fn keep<T>(list: &mut Vec<T>, is_kept: &[bool]) {
            let mut is_kept = is_kept.iter();
            list.retain(|_| is_kept.next() == Some(&true));
        }
        keep(&mut self.lines, is_kept);
        for column in self.columns.iter_mut().flatten() {
            keep(&mut column.numbers, is_kept);
            column.flags.iter_mut().for_each(|flags| keep(&mut flags.1, is_kept));
        }
    }
}

/// For a gap among particles.
pub(super) const ADVICE_ON_GAP: &str = "fill the gap, or delete that particle";
