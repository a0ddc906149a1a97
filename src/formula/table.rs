//! A measured profile or time series, interpolated linearly.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::gridded::GriddedTable;
use crate::dates::{self, Date};
use crate::error::{Error, Result, Span};

/// How far past an end an argument may lie, as a share of the range. Files round their numbers.
pub(super) const SLACK: f64 = 1e-6;

/// A table that formulas can call.
#[derive(Clone, Debug)]
pub(crate) enum Table {
    Series(Arc<DataTable>),
    Gridded(Arc<GriddedTable>),
}

#[derive(Debug)]
pub(crate) struct DataTable {
    pub name: String,
    /// What the points are, as the file calls it.
    pub by: String,
    /// The points ascend, and there are at least two.
    pub points: Vec<f64>,
    pub values: Vec<f64>,
    /// The stretches that may not be used, in ascending order.
    pub gaps: Vec<Gap>,
    /// The date from which the points count, if they have one.
    pub zero: Option<Date>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Gap {
    pub ends: [f64; 2],
    /// The place in the file, and what is wrong there.
    pub cause: String,
}

impl Table {
    pub fn name(&self) -> &str {
        &self.coordinates()[0].name
    }

    /// A table for each coordinate, with its points.
    pub fn coordinates(&self) -> &[Arc<DataTable>] {
        match self {
            Self::Series(table) => std::slice::from_ref(table),
            Self::Gridded(table) => &table.coordinates,
        }
    }

    /// Its name, and a short hash of its data.
    pub fn digest(&self) -> Result<String> {
        let mut hash = Sha256::new();
        let mut add = |list: &[f64]| hash.update(bytemuck::cast_slice::<f64, u8>(list));
        self.coordinates().iter().for_each(|coordinate| add(&coordinate.points));
        match self {
            Self::Series(table) => add(&table.values),
            Self::Gridded(table) => table.records.sample()?.iter().for_each(|record| add(record)),
        }
        let hash: String = hash.finalize()[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(format!("{} {hash}", self.name()))
    }
}

impl DataTable {
    /// The low end of the interval that holds `point`, or of the nearest.
    pub fn interval(&self, point: f64) -> usize {
        self.points[1..self.points.len() - 1].partition_point(|next| *next <= point)
    }

    /// The value at `point`, and the slope there. Past an end, they are the end's.
    /// `kernels/formula.cuh` has the CUDA twin.
    pub fn interpolate(&self, point: f64) -> [f64; 2] {
        let (points, values, low) = (&self.points, &self.values, self.interval(point));
        let slope = (values[low + 1] - values[low]) / (points[low + 1] - points[low]);
        [values[low] + slope * (point.clamp(points[low], points[low + 1]) - points[low]), slope]
    }

    pub fn ends(&self) -> [f64; 2] {
        [self.points[0], self.points[self.points.len() - 1]]
    }

    /// A point as a date, if it is one.
    pub fn describe(&self, point: f64) -> String {
        self.zero
            .map_or_else(|| crate::human::rounded(point, 7), |zero| dates::describe(zero, point))
    }

    fn covers(&self, point: f64) -> bool {
        let [first, last] = self.ends();
        let slack = SLACK * (last - first);
        (first - slack..=last + slack).contains(&point)
    }

    /// `asker` completes "but ... asks for".
    pub fn check_covers(&self, point: f64, asker: impl FnOnce() -> String) -> Result<()> {
        self.check_has_no_gap([point; 2])?;
        if self.covers(point) {
            return Ok(());
        }
        let (Self { name, by, span, .. }, [first, last]) = (self, self.ends());
        let [from, to, asked] = [first, last, point].map(|point| match self.zero {
            Some(_) => format!("{point} ({})", self.describe(point)),
            None => point.to_string(),
        });
        let error = Error::input(format!(
            "the table `{name}` covers `{by}` from {from} to {to}, but {} asks for {asked}",
            asker(),
        ));
        let is_depth = self.zero.is_none() && point < 0.0 && first >= 0.0 && self.covers(-point);
        Err(error.at(span).help(if is_depth {
            format!("z is negative below the surface, so call a table of depths as {name}(-z)")
        } else {
            format!("extend the table, or hold its ends with {name}(clamp(..., {first}, {last}))")
        }))
    }

    /// Fails if a gap lies between the least and the greatest point that is used.
    pub fn check_has_no_gap(&self, [least, most]: [f64; 2]) -> Result<()> {
        let slack = |gap: &Gap| SLACK * (gap.ends[1] - gap.ends[0]);
        let next = self.gaps.partition_point(|gap| gap.ends[1] - slack(gap) <= least);
        let Some(gap) = self.gaps.get(next).filter(|gap| gap.ends[0] + slack(gap) < most) else {
            return Ok(());
        };
        let (Self { name, by, span, .. }, [first, last]) = (self, self.ends());
        let [from, to] = gap.ends.map(|end| self.describe(end));
        let error = span.error(format!(
            "{}, so the table `{name}` lacks `{by}` from {from} to {to}, which the run uses",
            gap.cause
        ));
        Err(error.help(if gap.ends[0] < first || gap.ends[1] > last {
            format!("hold the table's ends with {name}(clamp(..., {first}, {last}))")
        } else {
            "set gaps = \"interpolate\" to bridge it".into()
        }))
    }
}
