//! Calls the Rust twins of a program's hooks.

use std::ops::Range;

use super::array::Array;
use super::flow::Flow;
use super::slices::{copy_out, cut};
use crate::error::Result;
use crate::grid::{Location, W, X, Y, Z};
use crate::model::{Column, ColumnValues};
use crate::real::Real;

/// The rates of every field on the slab's levels, in some neighbouring columns.
struct Section<'a, T> {
    flow: &'a Flow<T>,
    /// Among several ranks, the whole of each field that is read.
    gathered: &'a [Option<Vec<f64>>],
    /// The numbers of the columns, which count along x first.
    columns: Range<usize>,
    /// How far its first column lies from the grid's.
    start: usize,
    rates: Vec<&'a mut [T]>,
}

impl<T: Real> ColumnValues for Section<'_, T> {
    fn get(&self, field: usize, point: [usize; 3]) -> f64 {
        let Some(whole) = &self.gathered[field] else {
            return self.flow.state[field][self.flow.layout.offset(point)].into();
        };
        let ([i, j, k], [nx, ny, _]) = (point, self.flow.model.grid.shape(Location::of(field)));
        whole[(k * ny + j) * nx + i]
    }

    fn add(&mut self, field: usize, [i, j, k]: [usize; 3], rate: f64) {
        let own = self.flow.layout.slab.own();
        if own.contains(&k) && (field != W || !self.flow.model.grid.bounded[Z] || k > 0) {
            let column = self.flow.layout.distance([0; 3], [i, j, 0]) - self.start;
            self.rates[field * own.len() + k - own.start][column] += T::of(rate);
        }
    }
}

/// The whole of a field, on every rank.
fn gather<T: Real>(flow: &Flow<T>, field: usize) -> Result<Vec<f64>> {
    let shape = flow.model.own_shape(flow.model.shape(field));
    let own = copy_out(&flow.layout, &flow.state[field], shape);
    flow.ranks.concatenate(&own, true)
}

/// Adds to the `rates` of the fields.
pub(super) fn run<T: Real>(flow: &Flow<T>, rates: &mut [Array<T>]) -> Result<()> {
    let model = &*flow.model;
    if model.hooks.is_empty() {
        return Ok(());
    }
    let mut gathered = vec![None; model.fields.len()];
    for field in model.fields_gathered_for_hooks() {
        gathered[field] = Some(gather(flow, field)?);
    }
    let (layout, [nx, ny]) = (&flow.layout, [X, Y].map(|axis| model.grid.size[axis]));
    let place = |column: usize| layout.distance([0; 3], [column % nx, column / nx, 0]);
    let each = flow.threads.portion(nx * ny);
    let shares = (0..nx * ny).step_by(each).map(|first| first..(first + each).min(nx * ny));
    let section = |columns: Range<usize>| Section {
        flow,
        gathered: &gathered,
        start: place(columns.start),
        columns,
        rates: Vec::new(),
    };
    let mut sections: Vec<_> = shares.clone().map(section).collect();
    for array in rates {
        let ranges = layout.slab.own().flat_map(|k| {
            let level = layout.offset([0, 0, k]);
            shares.clone().map(move |own| level + place(own.start)..level + place(own.end - 1) + 1)
        });
        for (section, part) in (0..sections.len()).cycle().zip(cut(array, ranges)) {
            sections[section].rates.push(part);
        }
    }
    let outcomes = flow.threads.map(sections, &mut (), |(), mut section| {
        section.columns.clone().try_for_each(|column| {
            let (index, known) = ([column % nx, column / nx], (&model.grid, &model.fields[..]));
            (model.hooks.iter())
                .try_for_each(|hook| Column::visit(hook, known, index, flow.time, &mut section))
        })
    });
    outcomes.into_iter().collect()
}
