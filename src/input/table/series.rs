//! A measured profile or time series: two columns, of which the first is in order.

use super::raw::RawColumns;
use super::request::TableFile;
use super::source::{ColumnSource, Place};
use crate::error::Result;
use crate::formula::Gap;
use crate::input::coordinate::{Coordinate, Placed};
use crate::input::unit::Unit;

#[derive(Debug)]
pub(crate) struct Series {
    /// At least two points, finite and strictly ascending.
    pub coordinate: Placed,
    pub values: Vec<f64>,
    /// Where rows were missing or flagged, unless the case bridges them.
    pub gaps: Vec<Gap>,
    pub warnings: Vec<String>,
}

impl TableFile<'_> {
    /// Reads a table of one coordinate.
    pub fn read_series(&self) -> Result<Series> {
        self.with_source(|source| self.series(source, self.read_rows(source)?))
    }

    pub(super) fn series(&self, source: &ColumnSource, raw: RawColumns) -> Result<Series> {
        let mut kept: Vec<usize> = (0..raw.len()).filter(|row| !raw.has_gap(*row)).collect();
        if kept.len() < 2 {
            let count = if kept.is_empty() { "no values" } else { "only one value" };
            let complaint = format!("has {count} of `{}`; a table needs at least two", self.column);
            let (error, gap) =
                (source.error(complaint), (0..raw.len()).find_map(|row| raw.gap_in(source, row)));
            return Err(gap.into_iter().fold(error, |error, gap| error.help(gap)));
        }
        let by = raw.coordinate(source, 0);
        check_is_no_packed_date(source, &by, raw.place(0))?;
        let mut coordinate = by.place(self.frame)?;
        let all = std::mem::take(&mut coordinate.points);
        check_order(source, &raw, &by, &all, &kept)?;
        let gaps = if self.bridges_gaps { Vec::new() } else { gaps(source, &raw, &all, &kept) };
        if all[kept[0]] > all[kept[1]] {
            kept.reverse();
        }
        let values = raw.numbers(raw.columns.len() - 1);
        let values = kept.iter().map(|row| values[*row]).collect();
        coordinate.points = kept.iter().map(|row| all[*row]).collect();
        let warnings = raw.warnings.into_iter().chain(coordinate.warning.take()).collect();
        Ok(Series { coordinate, values, gaps, warnings })
    }
}

fn check_order(
    source: &ColumnSource,
    raw: &RawColumns,
    by: &Coordinate,
    points: &[f64],
    rows: &[usize],
) -> Result<()> {
    let ascends = points[rows[0]] < points[rows[1]];
    let is_out_of_order = |&[a, b]: &[usize; 2]| {
        points[a] == points[b]
            || (points[a] < points[b]) != ascends
            || !(points[b] - points[a]).is_finite()
    };
    let Some(&[earlier, row]) = rows.array_windows().find(|pair| is_out_of_order(pair)) else {
        return Ok(());
    };
    let [before, point] = [earlier, row].map(|row| match by.values[row] {
        seconds if by.is_written_as_dates => crate::dates::describe(Default::default(), seconds),
        number => number.to_string(),
    });
    let (name, place) = (&by.name, raw.place(earlier));
    let complaint = if before == point {
        format!("`{name}` repeats the {before} of {place}")
    } else {
        format!("`{name}` turns back to {point} from the {before} of {place}")
    };
    Err(source.error_at(raw.place(row), complaint).help(
        "it must only ascend or only descend: `select` one profile, or keep one downcast and average it into bins",
    ))
}

/// The stretches between the `kept` rows, and beyond them, that hold other rows.
fn gaps(source: &ColumnSource, raw: &RawColumns, points: &[f64], kept: &[usize]) -> Vec<Gap> {
    let (first, last) = (kept[0], kept[kept.len() - 1]);
    let is_placed = |row: &usize| !points[*row].is_nan();
    let is_beyond = |row: &usize, end: usize, other: usize| {
        is_placed(row) && (points[*row] < points[end]) == (points[end] < points[other])
    };
    let before =
        (0..first).find(|row| is_beyond(row, first, last)).map(|row| ([row, first], first - 1));
    let after = (last + 1..points.len())
        .rfind(|row| is_beyond(row, last, first))
        .map(|row| ([last, row], last + 1));
    let inner = kept.array_windows().filter(|[a, b]| b - a > 1).map(|pair| (*pair, pair[0] + 1));
    let gap = |([a, b], missing): ([usize; 2], usize)| {
        let ends = [points[a].min(points[b]), points[a].max(points[b])];
        Some(Gap { ends, cause: raw.gap_in(source, missing)? })
    };
    let mut gaps: Vec<Gap> = before.into_iter().chain(inner).chain(after).filter_map(gap).collect();
    gaps.sort_by(|a, b| a.ends[0].total_cmp(&b.ends[0]));
    gaps
}

pub(super) fn check_is_no_packed_date(
    source: &ColumnSource,
    by: &Coordinate,
    first: Place,
) -> Result<()> {
    let mut known = by.values.iter().filter(|point| !point.is_nan());
    if by.unit() != Unit::Unknown || !known.all(|point| is_packed_date(*point)) {
        return Ok(());
    }
    let Coordinate { name, values, .. } = by;
    let complaint =
        format!("`{name}` is {}, a date, but `by` needs one written as 2020-06-21", values[0]);
    Err(source.error_at(first, complaint).help("if these are not dates, state their unit"))
}

/// Whether a number reads as YYYYMMDD.
fn is_packed_date(number: f64) -> bool {
    let digits = number as u32;
    f64::from(digits) == number
        && (1900..2200).contains(&(digits / 10_000))
        && (1..=12).contains(&(digits / 100 % 100))
        && (1..=31).contains(&(digits % 100))
}
