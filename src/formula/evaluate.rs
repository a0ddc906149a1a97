//! Runs a routine along a row of points, in f64. What is uniform along the row is computed once.

use std::ops::Range;

use super::graph::Input;
use super::operator::Operator;
use super::routine::{Routine, Step};

/// The cells `along_x` of row `j` of level `k`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Row {
    pub along_x: Range<isize>,
    pub j: isize,
    pub k: usize,
}

impl Row {
    pub fn new(along_x: Range<usize>, j: usize, k: usize) -> Self {
        Self { along_x: along_x.start as isize..along_x.end as isize, j: j as isize, k }
    }

    /// The first cell's index along `axis`.
    pub fn index(&self, axis: usize) -> isize {
        [self.along_x.start, self.j, self.k as isize][axis]
    }

    /// The level that is `up` from this one, within the levels 0 to `last`.
    pub fn level(&self, up: i32, last: usize) -> usize {
        self.k.saturating_add_signed(up as isize).min(last)
    }
}

pub(crate) trait Inputs {
    /// Gives the one value that serves the whole row, or else fills `values`.
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64>;
}

#[derive(Default)]
struct Register {
    values: Vec<f64>,
    is_uniform: bool,
}

/// The working space for routines, which is kept from row to row.
#[derive(Default)]
pub(crate) struct Evaluator {
    registers: Vec<Register>,
    length: usize,
}

impl Evaluator {
    pub fn run(&mut self, routine: &Routine, row: &Row, inputs: &impl Inputs) -> &Self {
        self.length = row.along_x.len();
        let count = routine.registers.iter().max().map_or(0, |last| last + 1);
        self.registers.resize_with(count.max(self.registers.len()), Register::default);
        for register in &mut self.registers[..count] {
            register.values.resize(self.length.max(register.values.len()), 0.0);
        }
        self.run_steps(routine, 0..routine.steps.len(), row, 0..self.length, inputs);
        self
    }

    /// One result of the routine that was last run.
    pub fn result(&self, routine: &Routine, result: usize) -> &[f64] {
        &self.registers[routine.registers[routine.results[result]]].values[..self.length]
    }

    /// `row` has the cells of the `part` of each register.
    fn run_steps(
        &mut self,
        routine: &Routine,
        mut steps: Range<usize>,
        row: &Row,
        part: Range<usize>,
        inputs: &impl Inputs,
    ) {
        while let Some(position) = steps.next() {
            let register = |position: usize| routine.registers[position];
            let step = &routine.steps[position];
            let target =
                register(if let Step::Leave { enter, .. } = step { *enter } else { position });
            let mut values = std::mem::take(&mut self.registers[target].values);
            let operand = |position: usize| &self.registers[register(position)];
            let out = &mut values[part.clone()];
            let uniform = match *step {
                Step::Constant(value) => Some(value),
                Step::Input(input) => inputs.read(input, row, out),
                Step::Apply(operator, operands) => {
                    let rows = operands.map(|position| &operand(position).values[part.clone()]);
                    if operands.iter().all(|position| operand(*position).is_uniform) {
                        Some(operator.apply(rows.map(|row| row[0])))
                    } else {
                        apply(operator, rows, out);
                        None
                    }
                }
                Step::Lookup { ref table, slope, argument } => {
                    for (out, point) in out.iter_mut().zip(&operand(argument).values[part.clone()])
                    {
                        *out = table.interpolate(*point)[usize::from(slope)];
                    }
                    None
                }
                Step::Enter { otherwise: from, .. } | Step::Leave { then: from, .. } => {
                    out.copy_from_slice(&operand(from).values[part.clone()]);
                    None
                }
            };
            uniform.inspect(|value| out.fill(*value));
            self.registers[target] = Register { values, is_uniform: uniform.is_some() };

            if let Step::Enter { axis, index, leave, .. } = *step {
                let (index, branch) = (index as isize, position + 1..leave + 1);
                if axis == 0 && row.along_x.contains(&index) {
                    let at = part.start + (index - row.along_x.start) as usize;
                    let cell = Row { along_x: index..index + 1, ..*row };
                    self.run_steps(routine, branch, &cell, at..at + 1, inputs);
                } else if axis != 0 && row.index(axis) == index {
                    self.run_steps(routine, branch, row, part.clone(), inputs);
                }
                steps.start = leave + 1;
            }
        }
    }
}

/// The cheap operators get loops of their own, which vectorise.
fn apply(operator: Operator, [a, b, c]: [&[f64]; 3], out: &mut [f64]) {
    macro_rules! loops {
        ($($name:ident),*) => {
            match operator {
                $(Operator::$name => loops!(@ Operator::$name),)*
                _ => loops!(@ operator),
            }
        };
        (@ $operator:expr) => {
            for (out, ((a, b), c)) in out.iter_mut().zip(a.iter().zip(b).zip(c)) {
                *out = $operator.apply([*a, *b, *c]);
            }
        };
    }
    loops!(Add, Subtract, Multiply, Divide, Negate, Sqrt, Abs, Min, Max, If, Less, Greater)
}
