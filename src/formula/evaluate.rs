//! Runs a routine along a row of points, in f64. What is uniform along the row is computed once.

use std::ops::Range;

use multiversion::multiversion;

use super::graph::Input;
use super::operator::Operator;
use super::routine::{Routine, Step};

/// Registers hold whole cache lines of this many values, so that no loop has a remainder.
const LANES: usize = 8;

/// So many cells along `axis`, from the `first` on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub first: [isize; 3],
    pub axis: usize,
    pub length: usize,
}

impl Row {
    /// The cells `along_x` of row `j` of level `k`.
    pub fn new(along_x: Range<usize>, j: usize, k: usize) -> Self {
        Self::along(0, [along_x.start, j, k], along_x.len())
    }

    pub fn along(axis: usize, [i, j, k]: [usize; 3], length: usize) -> Self {
        Self { first: [i as isize, j as isize, k as isize], axis, length }
    }

    /// The first cell's index along `axis`.
    pub fn index(&self, axis: usize) -> isize {
        self.first[axis]
    }

    /// The index of each cell along the row.
    pub fn indices(&self) -> Range<isize> {
        self.first[self.axis]..self.first[self.axis] + self.length as isize
    }

    /// The one cell that has this `index` along the row.
    pub fn cell(&self, index: isize) -> Self {
        let along = |axis: usize| if axis == self.axis { index } else { self.first[axis] };
        Self { first: [along(0), along(1), along(2)], length: 1, ..*self }
    }

    /// The level that is `up` from that of the first cell, within the levels 0 to `last`.
    pub fn level(&self, up: i32, last: usize) -> usize {
        ((self.first[2] + up as isize).max(0) as usize).min(last)
    }
}

pub(crate) trait Inputs {
    /// Gives the one value that serves the whole row, or else fills `values`.
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64>;
}

/// The working space for routines, which is kept from row to row.
#[derive(Clone, Default)]
pub(crate) struct Evaluator {
    /// The registers, one after another from `start`, each of `width` values.
    values: Vec<f64>,
    start: usize,
    width: usize,
    is_uniform: Vec<bool>,
    length: usize,
}

impl Evaluator {
    pub fn run(&mut self, routine: &Routine, row: &Row, inputs: &dyn Inputs) -> &Self {
        (self.length, self.width) = (row.length, row.length.next_multiple_of(LANES));
        let count = routine.register_count;
        self.is_uniform.resize(count, false);
        self.values.resize(self.values.len().max(count * self.width + LANES), 0.0);
        self.start = self.values.as_ptr().align_offset(LANES * size_of::<f64>());
        let (values, steps) = (&mut self.values[self.start..], 0..routine.steps.len());
        match row.length {
            0 => {}
            1 => run_on_cell(routine, steps, row, values, self.width, inputs),
            _ => run_on_row(routine, row, values, &mut self.is_uniform, inputs),
        }
        self
    }

    /// One result of the routine that was last run.
    pub fn result(&self, routine: &Routine, result: usize) -> &[f64] {
        let register = routine.registers[routine.results[result]];
        &self.values[self.start + register * self.width..][..self.length]
    }
}

/// The register that the step at `position` writes.
#[inline(always)]
fn target(routine: &Routine, position: usize) -> usize {
    match routine.steps[position] {
        Step::Leave { enter, .. } => routine.registers[enter],
        _ => routine.registers[position],
    }
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn run_on_row(
    routine: &Routine,
    row: &Row,
    values: &mut [f64],
    is_uniform: &mut [bool],
    inputs: &dyn Inputs,
) {
    let (mut positions, width) = (0..routine.steps.len(), row.length.next_multiple_of(LANES));
    while let Some(position) = positions.next() {
        let (step, target) = (&routine.steps[position], target(routine, position));
        let (before, rest) = values.split_at_mut(target * width);
        let (out, after) = rest.split_at_mut(width);
        let operand = |position: usize| match routine.registers[position] {
            register if register < target => &before[register * width..][..width],
            register => &after[(register - target - 1) * width..][..width],
        };
        // What is left past the end of the row could decay to subnormals, which are slow.
        out[width - LANES..].fill(1.0);
        let uniform = match *step {
            Step::Constant(value) => Some(value),
            Step::Input(input) => inputs.read(input, row, &mut out[..row.length]),
            Step::Apply(operator, positions @ [a, b, c]) => {
                let (a, b, c) = (operand(a), operand(b), operand(c));
                if positions.iter().all(|position| is_uniform[routine.registers[*position]]) {
                    Some(apply_once(operator, a[0], b[0], c[0]))
                } else {
                    apply(operator, [a, b, c], row.length, out);
                    None
                }
            }
            Step::Lookup { ref table, slope, argument } => {
                for (out, point) in out.iter_mut().zip(&operand(argument)[..row.length]) {
                    *out = table.interpolate(*point)[usize::from(slope)];
                }
                None
            }
            Step::Gridded { ref table, part, arguments } => {
                table.interpolate(part, arguments.map(operand), &mut out[..row.length]);
                None
            }
            Step::Midpoint(rule, ref operands) => {
                let operands = operands.map(operand);
                for (i, out) in out[..row.length].iter_mut().enumerate() {
                    let [taps @ .., speed, distance] = operands.map(|values| values[i]);
                    *out = rule.apply(taps, speed, distance);
                }
                None
            }
            Step::Enter { otherwise: from, .. } | Step::Leave { then: from, .. } => {
                out.copy_from_slice(operand(from));
                None
            }
        };
        uniform.inspect(|value| out.fill(*value));
        is_uniform[target] = uniform.is_some();

        if let Step::Enter { axis, index, leave, .. } = *step {
            let (index, branch) = (index as isize, position + 1..leave + 1);
            if axis == row.axis && row.indices().contains(&index) {
                let values = &mut values[(index - row.index(axis)) as usize..];
                run_on_cell(routine, branch, &row.cell(index), values, width, inputs);
            }
            if axis == row.axis || row.index(axis) != index {
                positions.start = leave + 1;
            }
        }
    }
}

/// Runs some steps on a single cell, whose registers lie `width` apart in `values`.
fn run_on_cell(
    routine: &Routine,
    mut positions: Range<usize>,
    cell: &Row,
    values: &mut [f64],
    width: usize,
    inputs: &dyn Inputs,
) {
    while let Some(position) = positions.next() {
        let operand = |position: usize| values[routine.registers[position] * width];
        values[target(routine, position) * width] = match routine.steps[position] {
            Step::Constant(value) => value,
            Step::Input(input) => {
                let mut value = [0.0];
                inputs.read(input, cell, &mut value).unwrap_or(value[0])
            }
            Step::Apply(operator, [a, b, c]) => {
                operator.apply([operand(a), operand(b), operand(c)])
            }
            Step::Lookup { ref table, slope, argument } => {
                table.interpolate(operand(argument))[usize::from(slope)]
            }
            Step::Gridded { ref table, part, arguments } => {
                table.value(part, arguments.map(operand))
            }
            Step::Midpoint(rule, ref operands) => {
                let [taps @ .., speed, distance] = operands.map(operand);
                rule.apply(taps, speed, distance)
            }
            Step::Enter { axis, index, otherwise, leave } => {
                if cell.index(axis) != index as isize {
                    positions.start = leave + 1;
                }
                operand(otherwise)
            }
            Step::Leave { then, .. } => operand(then),
        };
    }
}

#[inline(never)]
fn apply_once(operator: Operator, a: f64, b: f64, c: f64) -> f64 {
    operator.apply([a, b, c])
}

/// The cheap operators get loops of their own over whole registers, which vectorise. The others are
/// applied to the `length` cells of the row.
#[inline(always)]
fn apply(operator: Operator, [a, b, c]: [&[f64]; 3], length: usize, out: &mut [f64]) {
    macro_rules! loops {
        ($($name:ident),*) => {
            match operator {
                $(Operator::$name => {
                    for first in (0..out.len() / LANES).map(|line| line * LANES) {
                        let line = |values: &[f64]| -> [f64; LANES] {
                            std::array::from_fn(|lane| values[first..first + LANES][lane])
                        };
                        let (a, b, c) = (line(a), line(b), line(c));
                        for (lane, out) in out[first..first + LANES].iter_mut().enumerate() {
                            *out = Operator::$name.apply([a[lane], b[lane], c[lane]]);
                        }
                    }
                })*
                _ => (0..length).for_each(|i| out[i] = apply_once(operator, a[i], b[i], c[i])),
            }
        };
    }
    loops!(
        Add, Subtract, Multiply, Divide, Negate, Sqrt, Abs, Min, Max, Clamp, If, Less, Greater,
        Held
    )
}
