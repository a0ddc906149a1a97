//! Places formulas on the staggered grid.

use std::collections::HashMap;

use super::Tally;
use crate::error::{Error, Result};
use crate::formula::Operator::{Add, Divide, Multiply, Subtract};
use crate::formula::{
    Array, Boundary, Expression, Graph, Id, Input, Kind, Stagger, Uses, Variable,
};
use crate::model::{Grid, Location, X, Y, Z};

/// How many cells away a formula may read.
const FARTHEST: i32 = 4;
const MOST_OPERATIONS: usize = 50_000;
/// Bounds the recursion, through the formulas that stand behind built-in names too.
const DEEPEST: usize = 600;

/// Half cells from the low corner of a cell.
pub(super) type Point = [i32; 3];

pub(super) fn point_of(points: Stagger) -> Point {
    points.map(|on_face| i32::from(!on_face))
}

fn stagger_of(point: Point) -> Stagger {
    point.map(|halves| halves % 2 == 0)
}

pub(super) fn moved(mut point: Point, axis: usize, halves: i32) -> Point {
    point[axis] += halves;
    point
}

#[derive(Default)]
pub(in crate::model) struct Meanings {
    /// The formula behind each built-in name.
    pub variables: HashMap<Variable, Expression>,
    /// For a field, an axis and whether the wall is the high one, as seen from the adjacent cell.
    pub ghosts: HashMap<(usize, usize, bool), Expression>,
}

/// Something that is computed over the whole grid before the formulas that read it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Store {
        array: usize,
        precise: bool,
    },
    /// For each level up to `last`, or else one for the whole volume.
    Mean {
        start: usize,
        last: Option<usize>,
    },
    Pressure {
        array: usize,
    },
}

pub(in crate::model) struct Lowering<'a> {
    pub graph: Graph,
    /// Each call of a table, and where it is made.
    pub lookups: Vec<(Expression, Stagger)>,
    /// Each comes after those that it reads.
    pub(super) needs: Vec<(Need, Id)>,
    pub(super) tallies: Vec<(Tally, Id)>,
    pub(super) stored_arrays: usize,
    /// The means and tallies come first among the profiles.
    pub(super) mean_values: usize,
    grid: &'a Grid,
    meanings: &'a Meanings,
    /// Holding the expression keeps its identity from being reused.
    done: HashMap<(usize, Point), (Id, Expression)>,
    random_calls: u32,
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(grid: &'a Grid, meanings: &'a Meanings) -> Self {
        Self {
            graph: Graph::new(),
            lookups: Vec::new(),
            needs: Vec::new(),
            tallies: Vec::new(),
            stored_arrays: 0,
            mean_values: 0,
            grid,
            meanings,
            done: HashMap::new(),
            random_calls: 0,
            depth: 0,
        }
    }

    pub fn at(&mut self, expression: &Expression, points: Stagger) -> Result<Id> {
        self.lower(expression, point_of(points))
    }

    pub(super) fn check_size(&self) -> Result<()> {
        if self.graph.size() > MOST_OPERATIONS || self.done.len() > 10 * MOST_OPERATIONS {
            let most = crate::human::count(MOST_OPERATIONS as u64);
            return Err(Error::input(format!(
                "the formulas come to over {most} operations a cell"
            )));
        }
        Ok(())
    }

    pub(super) fn lower(&mut self, expression: &Expression, point: Point) -> Result<Id> {
        if let Some((id, _)) = self.done.get(&(expression.identity(), point)) {
            return Ok(*id);
        }
        self.check_size()?;
        if point.iter().any(|halves| (halves - 1).abs() > 2 * FARTHEST) || self.depth > DEEPEST {
            return Err(self.out_of_reach());
        }
        self.depth += 1;
        let id = self.lower_anew(expression, point)?;
        self.depth -= 1;
        self.done.insert((expression.identity(), point), (id, expression.clone()));
        Ok(id)
    }

    fn out_of_reach(&self) -> Error {
        Error::input(if self.depth > DEEPEST {
            format!("the formulas together nest more than {DEEPEST} operations")
        } else {
            format!("a formula reaches more than {FARTHEST} cells from its own")
        })
    }

    fn lower_anew(&mut self, expression: &Expression, point: Point) -> Result<Id> {
        let operand = || &expression.operands()[0];
        match *expression.kind() {
            Kind::Constant(value) => Ok(self.graph.constant(value)),
            Kind::Variable(variable) => self.variable(variable, point),
            Kind::Random(distribution) => {
                self.random_calls += 1;
                Ok(self.graph.input(Input::Random { distribution, call: self.random_calls - 1 }))
            }
            Kind::Apply(operator) => {
                let mut operands = [Graph::ZERO; 3];
                for (n, operand) in expression.operands().iter().enumerate() {
                    operands[n] = self.lower(operand, point)?;
                    // A term that is switched off asks for no pass.
                    let draws = expression.uses().any_of(Uses::RANDOM);
                    if operator == Multiply && operands[n] == Graph::ZERO && !draws {
                        break;
                    }
                }
                Ok(self.graph.apply(operator, operands))
            }
            Kind::Lookup(ref table) => {
                self.lookups.push((expression.clone(), stagger_of(point)));
                let argument = self.lower(operand(), point)?;
                Ok(self.graph.lookup(table, argument))
            }
            Kind::Difference(axis) => self.difference(operand(), axis, point),
            Kind::At(points) => {
                self.mean(points, point, |this, point| this.lower(operand(), point))
            }
            Kind::HorizontalMean => self.horizontal_mean(operand(), point),
            Kind::Partial(variable) => {
                let root = self.lower(operand(), point)?;
                Ok(self.graph.derivative(root, |input| is_value_of(variable, input)))
            }
            Kind::Shifted { axis, halves } => self.lower(operand(), moved(point, axis, halves)),
            Kind::OnWall { axis, high } => {
                let index = if high { self.grid.size[axis] as isize } else { 0 };
                let value = self.lower(operand(), point)?;
                Ok(self.graph.at_index(axis, index - point[axis] as isize / 2, value, Graph::ZERO))
            }
            Kind::VolumeMean => {
                let share = Expression::from(Variable::Spacing(Z)) / self.grid.length(Z);
                let root = self.at(&(operand() * share), [false; 3])?;
                let start = self.mean_of(root, None);
                Ok(self.graph.input(Input::Mean { start, up: 0, last: 0 }))
            }
            Kind::Stored { .. } | Kind::Pressure => {
                let array = self.array(expression)?;
                self.mean([false; 3], point, |this, point| Ok(this.load(array, point)))
            }
            Kind::Tally(boundary) => self.tally(boundary, operand(), point),
            Kind::LevelDatum => {
                let array = self.array(operand())?;
                self.mean([false; 3], point, |this, point| {
                    let (up, last) = (point[Z].div_euclid(2), this.last_level(point));
                    Ok(this.graph.input(Input::Datum { array, up, last }))
                })
            }
        }
    }

    fn variable(&mut self, variable: Variable, point: Point) -> Result<Id> {
        let input = match variable {
            Variable::Time => Input::Time,
            Variable::Coordinate(axis) => Input::Coordinate { axis, halves: point[axis] },
            Variable::Spacing(Z) if self.grid.is_stretched() => {
                Input::Thickness { halves: point[Z] }
            }
            Variable::Spacing(axis) => return Ok(self.graph.constant(self.grid.spacing(axis))),
            Variable::Field(field) | Variable::Mirrored(field) => {
                return self.mean(Location::of(field).stagger(), point, |this, point| {
                    let value = this.load(Array::State(field), point);
                    if variable == Variable::Field(field) {
                        this.with_ghosts(field, point, value)
                    } else {
                        Ok(value)
                    }
                });
            }
            built_in => return self.lower(&self.meanings.variables[&built_in], point),
        };
        Ok(self.graph.input(input))
    }

    fn difference(&mut self, operand: &Expression, axis: usize, point: Point) -> Result<Id> {
        let high = self.lower(operand, moved(point, axis, 1))?;
        let low = self.lower(operand, moved(point, axis, -1))?;
        let distance = self.variable(Variable::Spacing(axis), point)?;
        let difference = self.graph.binary(Subtract, high, low);
        Ok(self.graph.binary(Divide, difference, distance))
    }

    /// The plain mean of `value` over the `points` that are nearest to `point`.
    fn mean(
        &mut self,
        points: Stagger,
        point: Point,
        value: impl Fn(&mut Self, Point) -> Result<Id>,
    ) -> Result<Id> {
        let mut nearest = vec![point];
        for axis in [X, Y, Z].into_iter().filter(|axis| points[*axis] != stagger_of(point)[*axis]) {
            nearest =
                nearest.iter().flat_map(|at| [-1, 1].map(|by| moved(*at, axis, by))).collect();
        }
        let mut sums: Vec<Id> =
            nearest.into_iter().map(|point| value(self, point)).collect::<Result<_>>()?;
        let mut weight = 1.0;
        while sums.len() > 1 {
            let (pairs, _) = sums.as_chunks::<2>();
            sums = if pairs.iter().all(|[a, b]| a == b) {
                pairs.iter().map(|pair| pair[0]).collect()
            } else {
                weight *= 0.5;
                pairs.iter().map(|[a, b]| self.graph.binary(Add, *a, *b)).collect()
            };
        }
        Ok(self.graph.scaled(weight, sums[0]))
    }

    fn last_level(&self, point: Point) -> usize {
        self.grid.extent(stagger_of(point))[Z] - 1
    }

    /// `point` is one of the array's own.
    fn load(&mut self, array: Array, point: Point) -> Id {
        let offset = [X, Y, Z]
            .map(|axis| if self.grid.is_absent(axis) { 0 } else { point[axis].div_euclid(2) });
        self.graph.input(Input::Load { array, offset, last: self.last_level(point) })
    }

    /// `value`, but for the cells from which `point` lies just past a wall with a ghost value.
    fn with_ghosts(&mut self, field: usize, point: Point, mut value: Id) -> Result<Id> {
        for (axis, high) in [X, Y, Z].into_iter().flat_map(|axis| [(axis, false), (axis, true)]) {
            let Some(ghost) = self.meanings.ghosts.get(&(field, axis, high)) else { continue };
            let (past, inward) = if high { (self.grid.size[axis] as isize, -2) } else { (-1, 2) };
            let index = past - point[axis].div_euclid(2) as isize;
            if (0..=self.grid.size[axis] as isize).contains(&index) {
                let ghost = self.lower(ghost, moved(point, axis, inward))?;
                value = self.graph.at_index(axis, index, ghost, value);
            }
        }
        Ok(value)
    }

    /// The array that holds a tracer, the pressure or a stored formula.
    fn array(&mut self, held: &Expression) -> Result<Array> {
        let array = self.stored_arrays;
        let (need, points) = match *held.kind() {
            Kind::Variable(Variable::Mirrored(field)) => return Ok(Array::State(field)),
            Kind::Stored { precise } => (Need::Store { array, precise }, [false; 3]),
            _ => (Need::Pressure { array }, Location::Face(Z).stagger()),
        };
        let root = self.at(&held.operands()[0], points)?;
        let known = self.needs.iter().filter(|(_, of)| *of == root).find_map(|(known, _)| {
            match (*known, need) {
                (Need::Store { array, .. }, Need::Store { .. })
                | (Need::Pressure { array }, Need::Pressure { .. }) => Some(array),
                _ => None,
            }
        });
        Ok(Array::Stored(known.unwrap_or_else(|| {
            // The operand may have taken arrays of its own.
            let array = self.stored_arrays;
            let need = match need {
                Need::Store { precise, .. } => Need::Store { array, precise },
                _ => Need::Pressure { array },
            };
            self.needs.push((need, root));
            self.stored_arrays += 1;
            array
        })))
    }

    fn horizontal_mean(&mut self, operand: &Expression, point: Point) -> Result<Id> {
        let (points, last) = (stagger_of(point), self.last_level(point));
        // Averaging faces to centres first gives those on a wall half a cell.
        let summed = [X, Y, Z].map(|axis| points[axis] && (axis == Z || !self.grid.bounded[axis]));
        let root = self.mean(points, point_of(summed), |this, point| this.lower(operand, point))?;
        let start = self.mean_of(root, Some(last));
        Ok(self.graph.input(Input::Mean { start, up: point[Z].div_euclid(2), last }))
    }

    fn tally(&mut self, boundary: Boundary, flux: &Expression, point: Point) -> Result<Id> {
        if !self.grid.bounded[boundary.axis] {
            return Err(Error::input("`boundary_total` needs a wall, but that axis is periodic"));
        }
        if [X, Y, Z].into_iter().any(|axis| axis != boundary.axis && point[axis] != 1) {
            return Err(Error::input(
                "`boundary_total` lies at cell centres, and cannot be moved along its wall",
            ));
        }
        let known =
            self.tallies.iter().map(|known| known.0).find(|known| known.boundary == boundary);
        let tally = known.unwrap_or(Tally::new(self.grid, boundary, self.mean_values));
        if known.is_none() {
            self.mean_values += tally.length;
            let root = self.at(flux, [false; 3])?;
            self.tallies.push((tally, root));
        }
        Ok(self.graph.input(Input::Plane { start: tally.start, strides: tally.strides }))
    }

    /// Where the means of `root` start among the profiles.
    fn mean_of(&mut self, root: Id, last: Option<usize>) -> usize {
        let known = self.needs.iter().find_map(|need| match *need {
            (Need::Mean { start, last: its_last }, of) if (of, its_last) == (root, last) => {
                Some(start)
            }
            _ => None,
        });
        known.unwrap_or_else(|| {
            let start = self.mean_values;
            self.needs.push((Need::Mean { start, last }, root));
            self.mean_values += last.unwrap_or(0) + 1;
            start
        })
    }
}

fn is_value_of(variable: Variable, input: Input) -> bool {
    match (variable, input) {
        (Variable::Time, Input::Time) => true,
        (Variable::Coordinate(along), Input::Coordinate { axis, .. }) => along == axis,
        (Variable::Field(field), Input::Load { array, .. }) => array == Array::State(field),
        _ => false,
    }
}
