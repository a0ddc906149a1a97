//! A table of two or three coordinates, interpolated linearly along each.
//!
//! Only the host reads it. A call with a time is written as
//!
//! ```text
//! (1 − w(t)) R_even(x) + w(t) R_odd(x)
//! ```
//!
//! where the two R are the records on either side of t, and w is a series that is 0 at the even
//! records and 1 at the odd ones. So a backend holds just those two, on its own grid, and one of
//! them is replaced whenever t passes a record.

use std::ops::Range;
use std::sync::Arc;

use super::records::{Record, Records};
use super::table::{DataTable, SLACK};
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct GriddedTable {
    /// The points along each coordinate. Their values are 0 and 1 in turn, so the first is w.
    pub coordinates: Vec<Arc<DataTable>>,
    pub records: Records,
}

/// What a call takes of a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    /// 0 for the even record around the first argument, and 1 for the odd one. Without it, the two
    /// are interpolated.
    pub parity: Option<usize>,
    /// The coordinates along which it is the slope, and not the value.
    pub slopes: [bool; 3],
}

impl Part {
    /// Its slope along a coordinate, unless that is zero.
    pub fn slope_along(mut self, coordinate: usize) -> Option<Self> {
        let is_one_record = coordinate == 0 && self.parity.is_some();
        (!is_one_record && !std::mem::replace(&mut self.slopes[coordinate], true)).then_some(self)
    }
}

/// A point of a coordinate, and its weight. Its share is the weight that it has in a plain value.
#[derive(Clone, Copy, Default)]
struct Corner {
    index: usize,
    weight: f64,
    share: f64,
}

impl GriddedTable {
    /// The record of this `parity`, of the two around `point`.
    pub fn record_around(&self, point: f64, parity: usize) -> usize {
        let low = self.coordinates[0].interval(point);
        low + (low + parity) % 2
    }

    /// The two points around `point`. A table of two coordinates has one point along the third.
    fn corners(&self, coordinate: usize, part: Part, point: f64) -> [Corner; 2] {
        let Some(table) = self.coordinates.get(coordinate) else {
            return [Corner { index: 0, weight: 1.0, share: 1.0 }, Corner::default()];
        };
        let low = table.interval(point);
        let width = table.points[low + 1] - table.points[low];
        let high_share = ((point - table.points[low]) / width).clamp(0.0, 1.0);
        [(low, 1.0 - high_share, -1.0), (low + 1, high_share, 1.0)].map(|(index, share, sign)| {
            match part.parity {
                Some(parity) if coordinate == 0 => {
                    Corner { index, weight: f64::from(index % 2 == parity), share }
                }
                _ if part.slopes[coordinate] => Corner { index, weight: sign / width, share: 1.0 },
                _ => Corner { index, weight: share, share },
            }
        })
    }

    fn length(&self, coordinate: usize) -> usize {
        self.coordinates.get(coordinate).map_or(1, |table| table.points.len())
    }

    /// Fills `values` with a part of the table at a row of points. A value is NaN if it rests on a
    /// gap, or on a record that cannot be read.
    pub fn interpolate(&self, part: Part, points: [&[f64]; 3], values: &mut [f64]) {
        let (mut held, width): ([Option<(usize, Record)>; 2], _) =
            (Default::default(), self.length(2));
        for (n, value) in values.iter_mut().enumerate() {
            let [records, rows, columns] =
                [0, 1, 2].map(|at| self.corners(at, part, points[at][n]));
            let used = |corners: [Corner; 2]| corners.into_iter().filter(|it| it.weight != 0.0);
            *value = 0.0;
            for first in used(records) {
                let slot = &mut held[first.index % 2];
                if slot.as_ref().is_none_or(|held| held.0 != first.index) {
                    *slot = self.records.get(first.index).ok().map(|record| (first.index, record));
                }
                for (second, third) in
                    used(rows).flat_map(|row| used(columns).map(move |it| (row, it)))
                {
                    let place = second.index * width + third.index;
                    let found = slot.as_ref().map_or(f64::NAN, |held| held.1[place]);
                    // A point that lies on the edge of a gap does not rest on it.
                    if !(found.is_nan() && first.share.min(second.share).min(third.share) <= SLACK)
                    {
                        *value += first.weight * second.weight * third.weight * found;
                    }
                }
            }
        }
    }

    pub fn value(&self, part: Part, point: [f64; 3]) -> f64 {
        let mut value = [0.0];
        self.interpolate(part, point.each_ref().map(std::slice::from_ref), &mut value);
        value[0]
    }

    /// The points of a coordinate on which the values from `least` to `most` rest.
    pub fn points_used(&self, coordinate: usize, [least, most]: [f64; 2]) -> Range<usize> {
        let used = |point| {
            self.corners(coordinate, Part::default(), point)
                .into_iter()
                .filter(|it| it.share > SLACK)
        };
        let (first, last) = (used(least).next(), used(most).next_back());
        first.map_or(0, |it| it.index)..last.map_or(0, |it| it.index + 1)
    }

    /// Fails if a record has a gap among the points `used` along the other coordinates.
    pub fn check_has_no_gap(
        &self,
        record: usize,
        [rows, columns]: &[Range<usize>; 2],
    ) -> Result<()> {
        let first = &self.coordinates[0];
        let values = self.records.get(record).map_err(|error| error.at(&first.span))?;
        let mut places =
            rows.clone().flat_map(|row| columns.clone().map(move |column| [row, column]));
        let Some([row, column]) =
            places.find(|[row, column]| values[row * self.length(2) + column].is_nan())
        else {
            return Ok(());
        };
        let along = self.coordinates.iter().zip([record, row, column]);
        let place: Vec<String> = along
            .map(|(table, at)| format!("`{}` = {}", table.by, table.describe(table.points[at])))
            .collect();
        let (name, place) = (&first.name, place.join(", "));
        Err(first
            .span
            .error(format!("the table `{name}` has a gap at {place}, which the run uses: the value is missing or flagged"))
            .help("gaps = \"interpolate\" bridges one that has values on both sides; otherwise keep the call within the data, with clamp"))
    }
}
