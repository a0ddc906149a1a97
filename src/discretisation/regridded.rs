//! A part of a table of several coordinates, interpolated by the host to the points of the grid.

use std::sync::Arc;

use rayon::prelude::*;

use crate::error::Result;
use crate::formula::{Evaluator, Graph, GriddedTable, Id, Input, Node, Routine, Row, Uses};
use crate::grid::{Grid, X, Y, Z};
use crate::lowering::Surroundings;

#[derive(Debug)]
pub(crate) struct Regridded {
    /// Where it lies in the lookup table.
    pub start: usize,
    /// How many values it has along each axis: one more than there are cells, or 1 if it does not vary.
    extent: [usize; 3],
    routine: Routine,
    changing: Option<Changing>,
}

/// What says which record a part holds at a time.
#[derive(Debug)]
struct Changing {
    table: Arc<GriddedTable>,
    parity: usize,
    /// The first argument of the call, unless it is t itself.
    argument: Option<Routine>,
}

impl Regridded {
    /// Gives `None` unless the node `id` is a part of such a table.
    pub(super) fn new(grid: &Grid, graph: &Graph, id: Id, start: usize) -> Option<Self> {
        let Node::Gridded { table, part, arguments: [first, ..] } = graph.node(id) else {
            return None;
        };
        let routine = |root| Routine::new(graph, &[root], grid.ranges([false; 3]), |_| None);
        let varies = |axis| graph.uses(id).any_of(Uses::along(axis));
        let extent = [X, Y, Z].map(|axis| if varies(axis) { grid.size[axis] + 1 } else { 1 });
        let changing =
            part.parity.filter(|_| graph.uses(id).any_of(Uses::TIME)).map(|parity| Changing {
                table: graph.gridded_tables[table].clone(),
                parity,
                argument: (graph.node(first) != Node::Input(Input::Time)).then(|| routine(first)),
            });
        Some(Self { start, extent, routine: routine(id), changing })
    }

    pub(super) fn length(&self) -> usize {
        self.extent.iter().product()
    }

    pub(super) fn is_steady(&self) -> bool {
        self.changing.is_none()
    }

    pub(super) fn input(&self) -> Input {
        let dense = [1, self.extent[X], self.extent[X] * self.extent[Y]];
        let strides = [X, Y, Z].map(|axis| if self.extent[axis] > 1 { dense[axis] } else { 0 });
        Input::Regridded { start: self.start, strides }
    }

    /// The record that it holds at `time`, if it changes at all.
    pub fn record_at(&self, grid: &Grid, time: f64) -> Option<usize> {
        let Changing { table, parity, argument } = self.changing.as_ref()?;
        let at_time = |argument| evaluate(argument, grid, &Row::new(0..1, 0, 0), time)[0];
        Some(table.record_around(argument.as_ref().map_or(time, at_time), *parity))
    }

    /// Its values at `time`, unless their record cannot be read.
    pub fn read(&self, grid: &Grid, time: f64) -> Result<Vec<f64>> {
        if let Some((changing, record)) = self.changing.as_ref().zip(self.record_at(grid, time)) {
            changing.table.records.get(record)?;
        }
        let mut values = vec![0.0; self.length()];
        self.interpolate(grid, time, &mut values);
        Ok(values)
    }

    /// Puts its values at `time` in their place in the lookup table.
    pub fn fill(&self, grid: &Grid, time: f64, lookup_table: &mut [f64]) {
        self.interpolate(grid, time, &mut lookup_table[self.start..][..self.length()]);
    }

    fn interpolate(&self, grid: &Grid, time: f64, values: &mut [f64]) {
        // The far face of a periodic axis is its first one, so what leaves there comes back.
        let cell =
            |axis: usize, at: usize| if grid.bounded[axis] { at } else { at % grid.size[axis] };
        let [nx, ny, _] = self.extent;
        values.par_chunks_mut(nx).enumerate().for_each(|(row, values)| {
            let row = Row::new(0..nx, cell(Y, row % ny), cell(Z, row / ny));
            let found = evaluate(&self.routine, grid, &row, time);
            values.iter_mut().enumerate().for_each(|(at, value)| *value = found[cell(X, at)]);
        });
    }
}

fn evaluate(routine: &Routine, grid: &Grid, row: &Row, time: f64) -> Vec<f64> {
    Evaluator::default()
        .run(routine, row, &Surroundings::new(grid, time))
        .result(routine, 0)
        .to_vec()
}
