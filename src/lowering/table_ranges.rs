//! Checks that the tables reach as far as the formulas ask, and have no gaps there.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::Sampled;
use crate::error::Result;
use crate::formula::{DataTable, Expression, Formula, GriddedTable, Kind, Stagger, Uses};
use crate::grid::Grid;
use crate::human;

/// How many records before the present ones are checked in a table that is read as the run goes.
const RECORDS_BEHIND: usize = 4;

/// A call of a table with a formula of time.
#[derive(Debug)]
pub(crate) struct TimedLookup {
    table: Arc<DataTable>,
    argument: Sampled,
    gridded: Option<RecordsUsed>,
}

/// What a call uses of a table of several coordinates.
#[derive(Debug)]
struct RecordsUsed {
    table: Arc<GriddedTable>,
    /// The points along the second and the third coordinate.
    points: [Range<usize>; 2],
    /// Records that are known to have no gap at those.
    checked: Mutex<Range<usize>>,
}

impl TimedLookup {
    /// Checks the table at `time`, and for gaps on the way there from the `start`.
    pub fn check(&self, grid: &Grid, start: f64, time: f64) -> Result<()> {
        let point = self.argument.at_time(grid, time);
        let so_far = || {
            let first = self.argument.at_time(grid, start);
            [first.min(point), first.max(point)]
        };
        match &self.gridded {
            Some(used) if used.table.records.is_streamed() => {
                let [all, now] =
                    [so_far(), [point; 2]].map(|range| used.table.points_used(0, range));
                used.check(all.start.max(now.start.saturating_sub(RECORDS_BEHIND))..now.end)
            }
            Some(used) => used.check(used.table.points_used(0, so_far())),
            None => {
                self.table
                    .check_covers(point, || format!("at t = {} the run", human::duration(time)))?;
                if self.table.gaps.is_empty() {
                    Ok(())
                } else {
                    self.table.check_has_no_gap(so_far())
                }
            }
        }
    }
}

impl RecordsUsed {
    fn check(&self, records: Range<usize>) -> Result<()> {
        let mut checked = self.checked.lock().unwrap_or_else(PoisonError::into_inner);
        let before = records.start..records.end.min(checked.start);
        for record in before.chain(records.start.max(checked.end)..records.end) {
            self.table.check_has_no_gap(record, &self.points)?;
        }
        let do_meet = records.start <= checked.end && checked.start <= records.end;
        *checked = if do_meet {
            records.start.min(checked.start)..records.end.max(checked.end)
        } else {
            records
        };
        Ok(())
    }
}

/// Checks the calls with a formula of position, and gives the others.
pub(crate) fn check_tables(
    lookups: &[(Expression, Stagger)],
    grid: &Grid,
) -> Result<Vec<TimedLookup>> {
    let (mut timed, mut seen) = (Vec::new(), HashSet::new());
    for (call, points) in lookups {
        let has_position = call.uses().any_of(Uses::POSITION);
        if !seen.insert((call.identity(), points.map(|on_face| on_face && has_position))) {
            continue;
        }
        let (coordinates, gridded) = match call.kind() {
            Kind::Lookup(table) => (std::slice::from_ref(table), None),
            // The other parity has the same arguments.
            Kind::Gridded(table, parity) if *parity != Some(1) => {
                (&table.coordinates[..], Some((table, parity)))
            }
            _ => continue,
        };
        let argument = |at: usize| {
            let (expression, span) = (call.operands()[at].clone(), coordinates[at].span.clone());
            Sampled::unchecked(Formula { expression, span }, grid, *points).map(|found| found.0)
        };
        let first = argument(0)?;
        let used = gridded.map(|(table, _)| -> Result<_> {
            let mut points = [0..1, 0..1];
            for at in 1..coordinates.len() {
                points[at - 1] =
                    table.points_used(at, checked_range(&coordinates[at], &argument(at)?, grid)?);
            }
            Ok(RecordsUsed { table: table.clone(), points, checked: Mutex::default() })
        });
        match (used.transpose()?, gridded) {
            (gridded, _) if call.uses().any_of(Uses::TIME) => {
                timed.push(TimedLookup { table: coordinates[0].clone(), argument: first, gridded });
            }
            // The weight of a record is a call of its own, which checks how far the times reach.
            (Some(used), Some((_, Some(_)))) => {
                used.check(used.table.points_used(0, [first.at_time(grid, 0.0); 2]))?;
            }
            (used, _) => {
                let range = checked_range(&coordinates[0], &first, grid)?;
                used.iter().try_for_each(|used| used.check(used.table.points_used(0, range)))?;
            }
        }
    }
    Ok(timed)
}

/// The least and the greatest value of a formula of position, all of which the table must cover.
fn checked_range(table: &DataTable, argument: &Sampled, grid: &Grid) -> Result<[f64; 2]> {
    let extremes = argument.extremes(grid, 0.0);
    for extreme in &extremes {
        table.check_covers(extreme.value, || format!("the point at {}", extreme.position))?;
    }
    let range = extremes.map(|extreme| extreme.value);
    table.check_has_no_gap(range).map(|()| range)
}
