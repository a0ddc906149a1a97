//! Solves for the mixing along z. `src/dynamics/implicit.rs` has the method.
//!
//! A task takes a sheet: the columns of one row of the grid.

use super::array::Array;
use super::flow::Flow;
use super::slices;
use crate::dynamics::{Response, Segment, Stage};
use crate::formula::{Evaluator, Routine, Row};
use crate::grid::{Location, Z};
use crate::model::is_compensated;
use crate::real::Real;

/// A sheet's row on each of the slab's levels.
type Sheet<'a, T> = Vec<&'a mut [T]>;

/// The solve for one field, in one stage.
pub(super) struct Solve<'a, T> {
    flow: &'a Flow<T>,
    field: usize,
    routine: &'a Routine,
    stage: Stage,
    tau: f64,
}

impl<'a, T: Real> Solve<'a, T> {
    pub fn new(flow: &'a Flow<T>, number: usize, stage: Stage, dt: f64) -> Self {
        let (field, routine) = &flow.model.routines.columns[number];
        Self { flow, field: *field, routine, stage, tau: stage.length() * dt }
    }

    /// The segment of each of the slab's columns.
    pub fn reduce(&self, next: &mut [Array<T>]) -> Vec<Segment> {
        let sheets = self.sheets(&mut next[self.field]).into_iter().enumerate();
        let reduce = |evaluator: &mut Evaluator, (number, sheet)| {
            self.eliminate(number, &sheet, evaluator, |_| ())
        };
        self.flow.threads.map(sheets, &mut Evaluator::default(), reduce).concat()
    }

    pub fn mix(&self, beyond: &[[f64; 2]], next: &mut [Array<T>], increments: &mut [Array<T>]) {
        let (flow, next, width) = (self.flow, &mut next[self.field], self.width());
        let sheets = self.sheets(next).into_iter().zip(self.sheets(&mut increments[self.field]));
        let mut workspace = (Evaluator::default(), Vec::new());
        flow.threads.map(
            sheets.enumerate(),
            &mut workspace,
            |(evaluator, responses), (number, (mut sheet, mut errors))| {
                if self.stage == Stage::Trial {
                    return self.add_explicitly(number, &mut sheet, evaluator);
                }
                responses.clear();
                self.eliminate(number, &sheet, evaluator, |response| responses.push(response));
                let mut ends: Vec<[f64; 2]> =
                    beyond.iter().skip(number * width).take(width).copied().collect();
                ends.resize(width, [0.0; 2]);
                for ((row, errors), responses) in
                    sheet.iter_mut().zip(&mut errors).zip(responses.chunks(width)).rev()
                {
                    for (i, [x, y]) in ends.iter_mut().enumerate() {
                        *y = responses[i].at(*x, *y);
                        row[i] = T::of(*y);
                        if is_compensated(self.field, T::PRECISION) {
                            errors[i] += T::of(*y - Into::<f64>::into(row[i]));
                        }
                    }
                }
            },
        );
        flow.halo.fill(&flow.threads, Location::of(self.field), next);
    }

    /// Sweeps up a sheet, and hands `keep` each point's response to the point above it.
    fn eliminate(
        &self,
        number: usize,
        sheet: &Sheet<T>,
        evaluator: &mut Evaluator,
        mut keep: impl FnMut(Response),
    ) -> Vec<Segment> {
        let mut segments = vec![Segment::EMPTY; self.width()];
        self.for_each_level(number, evaluator, |level, [below, above, damping, source, floor]| {
            for (i, segment) in segments.iter_mut().enumerate() {
                let start: f64 = sheet[level][i].into();
                let side = if start < floor[i] { floor[i] } else { start } + self.tau * source[i];
                segment.extend(side, [below[i], above[i], damping[i]].map(|rate| self.tau * rate));
                keep(segment.highest);
            }
        });
        segments
    }

    fn add_explicitly(&self, number: usize, sheet: &mut Sheet<T>, evaluator: &mut Evaluator) {
        let (layout, state) = (&self.flow.layout, &self.flow.state[self.field]);
        let top = self.flow.model.shape(self.field)[Z] - 1;
        self.for_each_level(number, evaluator, |level, [below, above, damping, source, _]| {
            let k = layout.slab.own().start + level;
            let rows = [k.saturating_sub(1), k, top.min(k + 1)]
                .map(|k| &state[layout.offset(self.first_point(number, k))..]);
            for (i, value) in sheet[level].iter_mut().enumerate() {
                let [low, q, high]: [f64; 3] = rows.map(|row| row[i].into());
                *value += T::of(
                    self.tau
                        * (below[i] * (low - q) + above[i] * (high - q) - damping[i] * q
                            + source[i]),
                );
            }
        });
    }

    /// Hands `take` the routine's results on each of a sheet's rows, from the bottom up.
    fn for_each_level(
        &self,
        number: usize,
        evaluator: &mut Evaluator,
        mut take: impl FnMut(usize, [&[f64]; 5]),
    ) {
        let (layout, inputs, own) =
            (&self.flow.layout, self.flow.inputs(), self.flow.layout.slab.own());
        // In a single column, one run of the routine serves all the levels.
        let (along, width) = (layout.axes[0], self.width());
        let levels_a_run = if along == Z { own.len() } else { 1 };
        for (level, k) in own.enumerate() {
            if level % levels_a_run == 0 {
                evaluator.run(
                    self.routine,
                    &Row::along(along, self.first_point(number, k), width * levels_a_run),
                    &inputs,
                );
            }
            take(
                level,
                std::array::from_fn(|n| {
                    &evaluator.result(self.routine, n)[level % levels_a_run..][..width]
                }),
            );
        }
    }

    fn width(&self) -> usize {
        self.flow.layout.size[self.flow.layout.horizontal[0]]
    }

    fn first_point(&self, sheet: usize, k: usize) -> [usize; 3] {
        let mut point = [0, 0, k];
        point[self.flow.layout.horizontal[1]] = sheet;
        point
    }

    fn sheets<'b>(&self, array: &'b mut [T]) -> Vec<Sheet<'b, T>> {
        let layout = &self.flow.layout;
        let count = layout.size[layout.horizontal[1]];
        let starts = layout
            .slab
            .own()
            .flat_map(|k| (0..count).map(move |sheet| layout.offset(self.first_point(sheet, k))));
        let mut sheets: Vec<Sheet<T>> = (0..count).map(|_| Vec::new()).collect();
        for (n, row) in
            slices::cut(array, starts.map(|start| start..start + self.width())).enumerate()
        {
            sheets[n % count].push(row);
        }
        sheets
    }
}
