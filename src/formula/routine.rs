//! The nodes that some results need, as a list of steps.

use std::collections::HashMap;
use std::sync::Arc;

use super::graph::{Graph, Id, Input, Node};
use super::gridded::{GriddedTable, Part};
use super::operator::Operator;
use super::points::Ranges;
use super::table::DataTable;
use crate::advection::{Reconstruction, TAPS};

/// A step names a value by the position of the step that made it.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// A number that is known beforehand.
    Constant(f64),
    /// A value that is read, rather than computed.
    Input(Input),
    /// Operands beyond the operator's own are ignored.
    Apply(Operator, [usize; 3]),
    /// The value of a table, or its slope.
    Lookup { table: Arc<DataTable>, slope: bool, argument: usize },
    /// A part of a table of several coordinates. Only the host takes such a step.
    Gridded { table: Arc<GriddedTable>, part: Part, arguments: [usize; 3] },
    /// The advection scheme's value, from its taps, the speed and the stencil's distance.
    Midpoint(Reconstruction, Box<[usize; TAPS + 2]>),
    /// The value is `otherwise`. The steps up to `leave` are only for the cells that have `index`.
    Enter { axis: usize, index: usize, otherwise: usize, leave: usize },
    /// For those cells, the value of the step `enter` becomes `then`.
    Leave { enter: usize, then: usize },
}

impl Step {
    fn operands(&self) -> Vec<usize> {
        match *self {
            Self::Constant(_) | Self::Input(_) => Vec::new(),
            Self::Apply(_, operands) | Self::Gridded { arguments: operands, .. } => {
                operands.to_vec()
            }
            Self::Lookup { argument: only, .. } | Self::Enter { otherwise: only, .. } => vec![only],
            Self::Midpoint(_, ref operands) => operands.to_vec(),
            Self::Leave { enter, then } => vec![enter, then],
        }
    }
}

#[derive(Debug)]
pub(crate) struct Routine {
    pub steps: Vec<Step>,
    pub results: Vec<usize>,
    /// The cells that it is for.
    pub ranges: Ranges,
    /// Where each step's value is kept. One that is no longer needed gives up its place.
    pub(super) registers: Vec<usize>,
    pub(super) register_count: usize,
}

struct Scheduler<'a, Hoist> {
    graph: &'a Graph,
    steps: Vec<Step>,
    hoist: Hoist,
}

impl Routine {
    /// A node for which `hoist` gives an input is read, rather than computed.
    pub fn new(
        graph: &Graph,
        roots: &[Id],
        ranges: Ranges,
        hoist: impl FnMut(Id) -> Option<Input>,
    ) -> Self {
        let mut scheduler = Scheduler { graph, steps: Vec::new(), hoist };
        let mut done = HashMap::new();
        let results: Vec<usize> =
            roots.iter().map(|root| scheduler.schedule(*root, &mut done)).collect();
        let steps = scheduler.steps;
        let (registers, register_count) = allocate(&steps, &results);
        Self { registers, register_count, steps, results, ranges }
    }

    /// Whether a result is zero everywhere.
    pub fn is_zero(&self, result: usize) -> bool {
        matches!(self.steps[self.results[result]], Step::Constant(0.0))
    }

    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        self.steps.iter().filter_map(|step| match step {
            Step::Input(input) => Some(*input),
            _ => None,
        })
    }
}

impl<Hoist: FnMut(Id) -> Option<Input>> Scheduler<'_, Hoist> {
    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// It recurses only into a branch, since a graph can be thousands of nodes deep.
    fn schedule(&mut self, root: Id, done: &mut HashMap<Id, usize>) -> usize {
        let mut waiting = vec![root];
        while let Some(&id) = waiting.last() {
            if done.contains_key(&id) {
                waiting.pop();
                continue;
            }
            let node = (self.hoist)(id).map_or(self.graph.node(id), Node::Input);
            let needed = match node {
                Node::AtIndex { otherwise, .. } => vec![otherwise],
                _ => node.operands(),
            };
            if let Some(missing) = needed.into_iter().find(|id| !done.contains_key(id)) {
                waiting.push(missing);
                continue;
            }
            let position = match node {
                Node::Constant(bits) => self.push(Step::Constant(f64::from_bits(bits))),
                Node::Input(input) => self.push(Step::Input(input)),
                Node::Apply(operator, operands) => {
                    self.push(Step::Apply(operator, operands.map(|id| done[&id])))
                }
                Node::Lookup { table, slope, argument } => {
                    let table = self.graph.tables[table].clone();
                    self.push(Step::Lookup { table, slope, argument: done[&argument] })
                }
                Node::Gridded { table, part, arguments } => {
                    let table = self.graph.gridded_tables[table].clone();
                    self.push(Step::Gridded {
                        table,
                        part,
                        arguments: arguments.map(|id| done[&id]),
                    })
                }
                Node::Midpoint(rule, operands) => {
                    self.push(Step::Midpoint(rule, operands.map(|id| done[&id]).into()))
                }
                Node::AtIndex { axis, index, then, otherwise } => {
                    let otherwise = done[&otherwise];
                    let enter = self.push(Step::Enter { axis, index, otherwise, leave: 0 });
                    let then = self.schedule(then, &mut done.clone());
                    let leave = self.push(Step::Leave { enter, then });
                    self.steps[enter] = Step::Enter { axis, index, otherwise, leave };
                    enter
                }
            };
            done.insert(id, position);
        }
        done[&root]
    }
}

fn allocate(steps: &[Step], results: &[usize]) -> (Vec<usize>, usize) {
    let mut last_uses: Vec<usize> = (0..steps.len()).collect();
    for (position, step) in steps.iter().enumerate() {
        step.operands().into_iter().for_each(|operand| last_uses[operand] = position);
    }
    results.iter().for_each(|result| last_uses[*result] = usize::MAX);
    let (mut registers, mut free, mut count) = (Vec::new(), Vec::new(), 0);
    for (position, step) in steps.iter().enumerate() {
        registers.push(free.pop().unwrap_or_else(|| {
            count += 1;
            count - 1
        }));
        for value in step.operands().into_iter().chain([position]) {
            if last_uses[value] == position && !free.contains(&registers[value]) {
                free.push(registers[value]);
            }
        }
    }
    (registers, count)
}
