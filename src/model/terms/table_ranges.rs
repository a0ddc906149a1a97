//! Checks that tables are asked only for what they cover.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::Result;
use crate::formula::{DataTable, Expression, Kind, Stagger, Uses};
use crate::human;
use crate::model::{Formula, Grid, Sampled};

/// A call of a table with a formula of time.
#[derive(Debug)]
pub(in crate::model) struct TimedLookup {
    table: Arc<DataTable>,
    argument: Sampled,
}

impl TimedLookup {
    pub fn check(&self, grid: &Grid, time: f64) -> Result<()> {
        let asker = || format!("at t = {} the run", human::duration(time));
        self.table.check_covers(self.argument.at_time(grid, time), asker)
    }
}

/// Checks the calls with a formula of position, and gives the others.
pub(in crate::model) fn check_tables(
    lookups: &[(Expression, Stagger)],
    grid: &Grid,
) -> Result<Vec<TimedLookup>> {
    let (mut timed, mut seen) = (Vec::new(), HashSet::new());
    for (call, points) in lookups {
        let Kind::Lookup(table) = call.kind() else { continue };
        let formula = Formula { expression: call.operands()[0].clone(), span: table.span.clone() };
        let is_timed = call.uses().any_of(Uses::TIME);
        if !seen.insert((call.identity(), points.map(|on_face| on_face && !is_timed))) {
            continue;
        }
        let (argument, _) = Sampled::unchecked(formula, grid, *points)?;
        if is_timed {
            timed.push(TimedLookup { table: table.clone(), argument });
            continue;
        }
        for extreme in argument.extremes(grid, 0.0) {
            table.check_covers(extreme.value, || format!("the point at {}", extreme.position))?;
        }
    }
    Ok(timed)
}
