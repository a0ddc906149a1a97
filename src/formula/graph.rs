//! Formulas placed on the grid: plain arithmetic on inputs at fixed offsets from one cell.
//!
//! Equal nodes are one node, so what formulas share is computed once. A node comes after its
//! operands.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::gridded::{GriddedTable, Part};
use super::operator::Operator;
use super::points::{Ranges, Stagger};
use super::random::Distribution;
use super::table::DataTable;
use super::uses::Uses;
use crate::advection::{Reconstruction, TAPS};

/// Powers up to this one are multiplied out.
const HIGHEST_PRODUCT: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Array {
    State(usize),
    Auxiliary(usize),
    /// 0 in solid cells, and more in fluid ones. Interpolated to a particle, it is the weight of the
    /// points that touch the fluid.
    Mask,
}

/// A value that comes from outside. `halves` count half cells from the cell's low face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    /// The time at which the formula is evaluated.
    Time,
    /// The position along `axis`.
    Coordinate { axis: usize, halves: i32 },
    /// The height of the control volume there, on a stretched grid.
    Thickness { halves: i32 },
    /// The `call`th random number of its formula.
    Random { distribution: Distribution, call: u32 },
    /// An array, some cells away. Past a lid it takes the nearest of the levels 0 to `last`.
    Load { array: Array, offset: [i32; 3], last: usize },
    /// The top of the solid on which a column stands, some columns away.
    BottomHeight { offset: [i32; 2] },
    /// An array at the first fluid cell of a level.
    LevelReference { array: Array, up: i32, last: usize },
    /// A level's mean, among those at `start` in the lookup table.
    Mean { start: usize, up: i32, last: usize },
    /// The lookup table's value at `start` + `strides` · (i, j, k).
    Plane { start: usize, strides: [usize; 3] },
    /// A table's value at `start` + `strides` · (i, j, k) in the lookup table. There is one more
    /// value than there are cells along each axis.
    Regridded { start: usize, strides: [usize; 3] },
    /// The lookup table's value at `start`, plus the cell's index along `axis`.
    Profile { start: usize, axis: Option<usize> },
    /// One of a particle's variables, which count from its x, y and z.
    Particle(usize),
    /// How many particles of its set share a particle's cell, with itself.
    Crowd,
    /// An array that lies at `points`, interpolated to a particle.
    Probe { array: Array, points: Stagger },
    /// The derivative of that interpolation along `axis`.
    Slope { array: Array, points: Stagger, axis: usize },
    /// An array at the centre of the cell that holds a particle.
    InCell(Array),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// The bits of a number.
    Constant(u64),
    /// A value that is read, rather than computed.
    Input(Input),
    /// Operands beyond the operator's own are zero.
    Apply(Operator, [Id; 3]),
    /// The value of one of the graph's tables, or its slope.
    Lookup { table: usize, slope: bool, argument: Id },
    /// A part of one of the graph's tables of several coordinates. A spare argument is zero.
    Gridded { table: usize, part: Part, arguments: [Id; 3] },
    /// The advection scheme's value, from its taps, the speed and the stencil's distance.
    Midpoint(Reconstruction, [Id; TAPS + 2]),
    /// `then` is evaluated only for the cells that have this index.
    AtIndex { axis: usize, index: usize, then: Id, otherwise: Id },
}

impl Node {
    pub fn operands(self) -> Vec<Id> {
        match self {
            Self::Constant(_) | Self::Input(_) => Vec::new(),
            Self::Apply(_, operands) | Self::Gridded { arguments: operands, .. } => {
                operands.to_vec()
            }
            Self::Lookup { argument, .. } => vec![argument],
            Self::Midpoint(_, operands) => operands.to_vec(),
            Self::AtIndex { then, otherwise, .. } => vec![then, otherwise],
        }
    }

    fn uses(self) -> Uses {
        match self {
            Self::Input(Input::Time) => Uses::TIME,
            Self::Input(Input::Coordinate { axis, .. }) | Self::AtIndex { axis, .. } => {
                Uses::along(axis)
            }
            Self::Input(Input::Thickness { .. }) => Uses::along(2),
            Self::Input(Input::Load { array: Array::Mask, .. } | Input::BottomHeight { .. }) => {
                Uses::COORDINATES
            }
            Self::Input(Input::Random { .. }) => Uses::RANDOM,
            Self::Input(_) => Uses::STATE,
            _ => Uses::NOTHING,
        }
    }
}

pub(crate) struct Graph {
    nodes: Vec<(Node, Uses)>,
    ids: HashMap<Node, Id>,
    pub tables: Vec<Arc<DataTable>>,
    pub gridded_tables: Vec<Arc<GriddedTable>>,
}

/// Where `table` is among the `known`, which it joins if it is new.
fn number_among<T>(known: &mut Vec<Arc<T>>, table: &Arc<T>) -> usize {
    known.iter().position(|known| Arc::ptr_eq(known, table)).unwrap_or_else(|| {
        known.push(table.clone());
        known.len() - 1
    })
}

impl Graph {
    pub const ZERO: Id = Id(0);
    pub const ONE: Id = Id(1);

    pub fn new() -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            ids: HashMap::new(),
            tables: Vec::new(),
            gridded_tables: Vec::new(),
        };
        graph.constant(0.0);
        graph.constant(1.0);
        graph
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, id: Id) -> Node {
        self.nodes[id.0].0
    }

    pub fn uses(&self, id: Id) -> Uses {
        self.nodes[id.0].1
    }

    pub fn value(&self, id: Id) -> Option<f64> {
        if let Node::Constant(bits) = self.node(id) { Some(f64::from_bits(bits)) } else { None }
    }

    pub(super) fn intern(&mut self, node: Node) -> Id {
        let uses = node.operands().iter().fold(node.uses(), |uses, id| uses.and(self.uses(*id)));
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push((node, uses));
            Id(self.nodes.len() - 1)
        })
    }

    pub fn constant(&mut self, value: f64) -> Id {
        // Adding zero makes −0 the same as 0.
        self.intern(Node::Constant((value + 0.0).to_bits()))
    }

    pub fn input(&mut self, input: Input) -> Id {
        self.intern(Node::Input(input))
    }

    pub fn lookup(&mut self, table: &Arc<DataTable>, argument: Id) -> Id {
        let table = number_among(&mut self.tables, table);
        self.intern(Node::Lookup { table, slope: false, argument })
    }

    pub fn gridded(&mut self, table: &Arc<GriddedTable>, part: Part, arguments: [Id; 3]) -> Id {
        let table = number_among(&mut self.gridded_tables, table);
        self.intern(Node::Gridded { table, part, arguments })
    }

    pub fn midpoint(&mut self, rule: Reconstruction, operands: [Id; TAPS + 2]) -> Id {
        let is_uniform = operands[..TAPS].iter().all(|tap| *tap == operands[0]);
        if is_uniform { operands[0] } else { self.intern(Node::Midpoint(rule, operands)) }
    }

    pub fn at_index(&mut self, axis: usize, index: isize, then: Id, otherwise: Id) -> Id {
        match usize::try_from(index) {
            Ok(index) if then != otherwise => {
                self.intern(Node::AtIndex { axis, index, then, otherwise })
            }
            _ => otherwise,
        }
    }

    pub fn unary(&mut self, operator: Operator, a: Id) -> Id {
        self.apply(operator, [a, Self::ZERO, Self::ZERO])
    }

    pub fn binary(&mut self, operator: Operator, a: Id, b: Id) -> Id {
        self.apply(operator, [a, b, Self::ZERO])
    }

    pub fn scaled(&mut self, factor: f64, a: Id) -> Id {
        let factor = self.constant(factor);
        self.binary(Operator::Multiply, factor, a)
    }

    /// Leaves out what does nothing, so that an absent term costs nothing.
    pub fn apply(&mut self, operator: Operator, operands @ [a, b, c]: [Id; 3]) -> Id {
        use Operator::{Add, Divide, If, Multiply, Negate, Power, Sqrt, Subtract};
        let values = operands.map(|id| self.value(id));
        if let [Some(a), Some(b), Some(c)] = values {
            return self.constant(operator.apply([a, b, c]));
        }
        let is_state = |id| self.uses(id).any_of(Uses::STATE);
        match (operator, values[0], values[1]) {
            (Add | Multiply, ..) if a > b => self.apply(operator, [b, a, c]),
            (Add, Some(0.0), _) | (Multiply, Some(1.0), _) => b,
            (Multiply | Divide, Some(0.0), _) => Self::ZERO,
            (Subtract, _, Some(0.0)) | (Divide | Power, _, Some(1.0)) => a,
            (Subtract, Some(0.0), _) => self.unary(Negate, b),
            (Subtract, ..) if a == b => Self::ZERO,
            // The reciprocal can be computed beforehand.
            (Divide, ..) if is_state(a) && !is_state(b) => {
                let reciprocal = self.binary(Divide, Self::ONE, b);
                self.binary(Multiply, a, reciprocal)
            }
            (Power, _, Some(0.0)) => Self::ONE,
            (Power, _, Some(0.5)) => self.unary(Sqrt, a),
            (Power, _, Some(power)) if power.fract() == 0.0 && power.abs() <= HIGHEST_PRODUCT => {
                let product = (1..power.abs() as usize).fold(a, |p, _| self.binary(Multiply, p, a));
                if power > 0.0 { product } else { self.binary(Divide, Self::ONE, product) }
            }
            (If, Some(0.0), _) => c,
            (If, Some(_), _) => b,
            (If, ..) if b == c => b,
            _ => self.intern(Node::Apply(operator, operands)),
        }
    }

    /// The nodes that `root` is made of, each after its operands.
    pub fn parts(&self, root: Id) -> BTreeSet<Id> {
        self.parts_within(root, |_| true)
    }

    /// The nodes that `root` is made of, but for those that derivatives take for constants.
    pub fn responding_parts(&self, root: Id) -> BTreeSet<Id> {
        self.parts_within(root, |node| !matches!(node, Node::Apply(Operator::Held, _)))
    }

    fn parts_within(&self, root: Id, is_entered: impl Fn(Node) -> bool) -> BTreeSet<Id> {
        let (mut parts, mut waiting) = (BTreeSet::new(), vec![root]);
        while let Some(id) = waiting.pop() {
            if parts.insert(id) && is_entered(self.node(id)) {
                waiting.extend(self.node(id).operands());
            }
        }
        parts
    }

    /// The inputs that `root` reads.
    pub fn inputs(&self, root: Id) -> Vec<Input> {
        let input = |id| if let Node::Input(input) = self.node(id) { Some(input) } else { None };
        self.parts(root).into_iter().filter_map(input).collect()
    }

    /// What `root` divides by, of the things that change with the solution.
    pub fn denominators(&self, root: Id) -> BTreeSet<Id> {
        let denominator = |id| match self.node(id) {
            Node::Apply(Operator::Divide, [_, by, _]) if self.uses(by).any_of(Uses::STATE) => {
                Some(by)
            }
            _ => None,
        };
        self.responding_parts(root).into_iter().filter_map(denominator).collect()
    }

    /// The levels for which `root` has cases of their own.
    pub fn special_levels(&self, root: Id) -> BTreeSet<usize> {
        let level = |id| match self.node(id) {
            Node::AtIndex { axis: 2, index, .. } => Some(index),
            _ => None,
        };
        self.parts(root).into_iter().filter_map(level).collect()
    }

    /// `root` on one of its special levels, or else on all the others.
    pub fn on_level(&mut self, root: Id, level: Option<usize>) -> Id {
        self.decide_cases(root, |axis, index| (axis == 2).then_some(level == Some(index)))
    }

    /// `root` without the cases for cells outside `ranges`.
    pub fn restrict(&mut self, root: Id, ranges: &Ranges) -> Id {
        self.decide_cases(root, |axis, index| (!ranges[axis].contains(&index)).then_some(false))
    }

    /// `root` where all that comes from the solution is 0.
    pub fn without_state(&mut self, root: Id) -> Id {
        let zeroed = |graph: &mut Self, id| match graph.uses(id).any_of(Uses::STATE) {
            true => Self::ZERO,
            false => id,
        };
        self.rebuilt(root, |_, _| None, zeroed)
    }

    /// `root` with what `replace` gives in the place of each input.
    pub fn with_inputs(&mut self, root: Id, replace: impl Fn(&mut Self, Id) -> Id) -> Id {
        self.rebuilt(root, |_, _| None, replace)
    }

    fn decide_cases(&mut self, root: Id, applies: impl Fn(usize, usize) -> Option<bool>) -> Id {
        self.rebuilt(root, applies, |_, input| input)
    }

    /// `applies` says whether the case for an index along an axis does, if that is known.
    fn rebuilt(
        &mut self,
        root: Id,
        applies: impl Fn(usize, usize) -> Option<bool>,
        replace: impl Fn(&mut Self, Id) -> Id,
    ) -> Id {
        let mut new: HashMap<Id, Id> = HashMap::new();
        for id in self.parts(root) {
            let restricted = match self.node(id) {
                Node::Apply(operator, operands) => {
                    self.apply(operator, operands.map(|id| new[&id]))
                }
                Node::AtIndex { axis, index, then, otherwise } => match applies(axis, index) {
                    Some(true) => new[&then],
                    Some(false) => new[&otherwise],
                    None => self.at_index(axis, index as isize, new[&then], new[&otherwise]),
                },
                Node::Midpoint(rule, operands) => self.midpoint(rule, operands.map(|id| new[&id])),
                Node::Lookup { table, slope, argument } => {
                    self.intern(Node::Lookup { table, slope, argument: new[&argument] })
                }
                Node::Gridded { table, part, arguments } => {
                    let arguments = arguments.map(|id| new[&id]);
                    self.intern(Node::Gridded { table, part, arguments })
                }
                Node::Input(_) => replace(self, id),
                Node::Constant(_) => id,
            };
            new.insert(id, restricted);
        }
        new[&root]
    }
}
