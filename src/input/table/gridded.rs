//! A table of two or three coordinates. A record is its values at one point of the first.

use super::file::is_netcdf;
use super::raw::RawColumns;
use super::request::TableFile;
use super::series::check_is_no_packed_date;
use super::source::ColumnSource;
use crate::error::Result;
use crate::formula::Records;
use crate::human;
use crate::input::coordinate::{Coordinate, ORIGIN_ADVICE, Placed};
use crate::input::gaps::{bridge, fill_between};

/// The most values of a table that is held whole, and of one record of a larger one.
pub(super) const MOST_HELD: usize = 1 << 24;

pub(crate) struct Gridded {
    /// Each has at least two points, finite and strictly ascending.
    pub coordinates: Vec<Placed>,
    pub records: Records,
    pub warnings: Vec<String>,
}

/// The points along a coordinate, for filling gaps.
pub(super) struct Line {
    pub points: Vec<f64>,
    pub is_in_degrees: bool,
}

impl TableFile<'_> {
    pub fn read_gridded(&self) -> Result<Gridded> {
        self.with_source(|source| {
            let regular = if is_netcdf(source)? { self.read_regular(source)? } else { None };
            regular.map_or_else(|| self.gather_rows(source, self.read_rows(source)?), Ok)
        })
    }

    pub(super) fn place(&self, coordinate: &Coordinate) -> Result<Placed> {
        if coordinate.is_in_degrees() && self.frame.origin.is_none() {
            return Err(coordinate.error("is in degrees").help(ORIGIN_ADVICE));
        }
        coordinate.place(self.frame)
    }

    /// Lays rows on the grid of all the points that they have. Profiles need not share their levels,
    /// since each is interpolated to those of the others.
    fn gather_rows(&self, source: &ColumnSource, raw: RawColumns) -> Result<Gridded> {
        let count = self.by.len();
        let is_placed = |row: &usize| (0..count).all(|at| !raw.numbers(at)[*row].is_nan());
        let rows: Vec<usize> = (0..raw.len()).filter(is_placed).collect();
        if rows.is_empty() {
            return Err(
                source.error(format!("has no values with all of `{}`", self.by.join("` and `")))
            );
        }
        let (mut coordinates, mut lines, mut places) =
            (Vec::new(), Vec::new(), vec![0; rows.len()]);
        for at in 0..count {
            let by = raw.coordinate(source, at);
            let placed = self.place(&by)?;
            // A record whose levels are all missing stays, as a gap.
            let mut points: Vec<f64> = match at {
                0 => placed.points.iter().copied().filter(|point| !point.is_nan()).collect(),
                _ => rows.iter().map(|row| placed.points[*row]).collect(),
            };
            points.sort_by(f64::total_cmp);
            points.dedup();
            lines.push(Line::new(&by, points.clone())?);
            check_is_no_packed_date(source, &by, raw.place(0))?;
            if size_of_all(&lines) > MOST_HELD {
                let most = human::count(MOST_HELD as u64);
                let complaint = format!("has points that make a grid of over {most} values");
                return Err(source.error(complaint).help("save it as NetCDF, on common levels"));
            }
            for (place, row) in places.iter_mut().zip(&rows) {
                *place =
                    *place * points.len() + points.partition_point(|it| *it < placed.points[*row]);
            }
            coordinates.push(Placed { points, ..placed });
        }
        let mut given: Vec<(usize, usize)> = places.into_iter().zip(rows).collect();
        given.sort_unstable();
        let (mut values, numbers) =
            (vec![f64::NAN; size_of_all(&lines)], raw.numbers(raw.columns.len() - 1));
        given.iter().for_each(|(place, row)| values[*place] = numbers[*row]);
        let levels = &lines[count - 1].points;
        for &[(low, earlier), (high, row)] in given.array_windows() {
            if low == high {
                let complaint = format!("this is the same point as {}", raw.place(earlier));
                let help = "average repeated points, or `select` one set of them";
                return Err(source.error_at(raw.place(row), complaint).help(help));
            }
            let first = low - low % levels.len();
            if count == 2 && high < first + levels.len() {
                fill_between(&mut values[first..], levels, 1, [low - first, high - first]);
            }
        }
        if self.bridges_gaps {
            bridge_gaps(&mut values, &lines);
        }
        let records = Records::held(&values, lines[0].points.len());
        Ok(Gridded { coordinates, records, warnings: raw.warnings })
    }
}

impl Line {
    pub fn new(coordinate: &Coordinate, points: Vec<f64>) -> Result<Self> {
        if points.len() < 2 {
            let help = "leave it out of `by`, since a table needs at least two along each";
            return Err(coordinate.error("has fewer than two points").help(help));
        }
        Ok(Self { points, is_in_degrees: coordinate.is_in_degrees() })
    }
}

pub(super) fn size_of_all(lines: &[Line]) -> usize {
    lines.iter().map(|line| line.points.len()).fold(1, usize::saturating_mul)
}

/// Bridges along the last coordinate first. On a map, the last value at sea goes on over the land.
pub(super) fn bridge_gaps(values: &mut [f64], lines: &[Line]) {
    if values.iter().any(|value| value.is_nan()) {
        for (at, line) in lines.iter().enumerate().rev() {
            bridge(values, &line.points, size_of_all(&lines[at + 1..]), line.is_in_degrees);
        }
    }
}
