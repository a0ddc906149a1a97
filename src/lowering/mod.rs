//! Places formulas on the staggered grid.

mod needs;
mod nonlocal;
mod probes;
mod sampled;
mod solid;
mod stencils;
mod surroundings;
mod table_ranges;

use std::collections::HashMap;

pub(crate) use needs::{ClipTotal, Filling, FluxIntegral, Need};
pub(crate) use nonlocal::array_of_auxiliary_field;
pub(crate) use sampled::{Sampled, evenly_spaced};
pub(crate) use surroundings::Surroundings;
pub(crate) use table_ranges::{TimedLookup, check_tables};

use crate::error::{Error, Result};
use crate::formula::Operator::{Add, Divide, Multiply, Subtract};
use crate::formula::{Array, Expression, Graph, Id, Input, Kind, Part, Stagger, Uses, Variable};
use crate::grid::{Grid, Location, X, Y, Z};

/// The auxiliary array that holds `Array::Mask`, if there is topography.
pub(crate) const MASK: usize = 0;

/// How many cells away a formula may read.
const FARTHEST: i32 = 4;
/// A budget reads further, since it averages the fluxes of the widest scheme.
pub(crate) const FARTHEST_IN_BUDGETS: i32 = 6;
const MOST_OPERATIONS: usize = 50_000;
/// Bounds the recursion, through the formulas that stand behind built-in names too.
const DEEPEST: usize = 600;

/// Half cells from the low corner of a cell.
pub(crate) type Point = [i32; 3];

/// A point, or else a particle.
type Place = Option<Point>;

pub(crate) fn point_of(points: Stagger) -> Point {
    points.map(|on_face| i32::from(!on_face))
}

pub(crate) fn stagger_of(point: Point) -> Stagger {
    point.map(|halves| halves % 2 == 0)
}

pub(crate) fn moved(mut point: Point, axis: usize, halves: i32) -> Point {
    point[axis] += halves;
    point
}

/// The `points` that are nearest to `point`.
fn nearest(points: Stagger, point: Point) -> Vec<Point> {
    let axes = [X, Y, Z].into_iter().filter(|axis| points[*axis] != stagger_of(point)[*axis]);
    axes.fold(vec![point], |nearest, axis| {
        nearest.iter().flat_map(|at| [-1, 1].map(|by| moved(*at, axis, by))).collect()
    })
}

#[derive(Default)]
pub(crate) struct Builtins {
    /// The formula behind each built-in name.
    pub variables: HashMap<Variable, Expression>,
    /// The ghost value for a field, an axis and whether the wall is the high one.
    pub ghosts: HashMap<(usize, usize, bool), Expression>,
    /// Whether each field is kept positive.
    pub is_clipped: Vec<bool>,
}

pub(crate) struct Lowering<'a> {
    pub graph: Graph,
    /// Each call of a table, and where it is made.
    pub lookups: Vec<(Expression, Stagger)>,
    /// Each need with its formula, after the needs that it reads.
    pub needs: Vec<(Need, Id)>,
    pub flux_integrals: Vec<(FluxIntegral, Id)>,
    pub clip_totals: Vec<ClipTotal>,
    pub auxiliary_arrays: usize,
    /// How many values the means and the flux integrals take, at the start of the lookup table.
    pub mean_values: usize,
    pub grid: &'a Grid,
    pub builtins: &'a Builtins,
    /// Whether the host will evaluate the formulas of particles. A backend has the tables of several
    /// coordinates only at the points of its grid.
    pub is_for_host: bool,
    /// Whether the formulas that are placed are the terms of budgets.
    pub is_for_budget: bool,
    /// Holding the expression keeps its identity from being reused.
    done: HashMap<(usize, Place), (Id, Expression)>,
    random_calls: u32,
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(grid: &'a Grid, builtins: &'a Builtins) -> Self {
        Self {
            graph: Graph::new(),
            lookups: Vec::new(),
            needs: Vec::new(),
            flux_integrals: Vec::new(),
            clip_totals: Vec::new(),
            auxiliary_arrays: usize::from(grid.solid.is_some()),
            mean_values: 0,
            grid,
            builtins,
            is_for_host: false,
            is_for_budget: false,
            done: HashMap::new(),
            random_calls: 0,
            depth: 0,
        }
    }

    pub fn at(&mut self, expression: &Expression, points: Stagger) -> Result<Id> {
        self.lower(expression, point_of(points))
    }

    pub fn check_size(&self) -> Result<()> {
        if self.graph.size() > MOST_OPERATIONS || self.done.len() > 10 * MOST_OPERATIONS {
            let most = crate::human::count(MOST_OPERATIONS as u64);
            let message = format!("the formulas come to over {most} operations a cell");
            return Err(Error::input(message));
        }
        Ok(())
    }

    pub fn at_particle(&mut self, expression: &Expression) -> Result<Id> {
        self.place(expression, None)
    }

    pub fn lower(&mut self, expression: &Expression, point: Point) -> Result<Id> {
        self.place(expression, Some(point))
    }

    fn place(&mut self, expression: &Expression, place: Place) -> Result<Id> {
        if let Some((id, _)) = self.done.get(&(expression.identity(), place)) {
            return Ok(*id);
        }
        self.check_size()?;
        if self.depth > DEEPEST {
            let message = format!("the formulas together nest more than {DEEPEST} operations");
            return Err(Error::input(message));
        }
        let farthest = if self.is_for_budget { FARTHEST_IN_BUDGETS } else { FARTHEST };
        if place.iter().flatten().any(|halves| (halves - 1).abs() > 2 * farthest) {
            let message = format!("a formula reaches more than {farthest} cells from its own");
            return Err(Error::input(message));
        }
        self.depth += 1;
        let id = self.place_anew(expression, place)?;
        self.depth -= 1;
        self.done.insert((expression.identity(), place), (id, expression.clone()));
        Ok(id)
    }

    fn place_anew(&mut self, expression: &Expression, place: Place) -> Result<Id> {
        let operand = || &expression.operands()[0];
        match (expression.kind(), place) {
            (&Kind::Constant(value), _) => Ok(self.graph.constant(value)),
            (&Kind::Random(distribution), _) => {
                self.random_calls += 1;
                Ok(self.graph.input(Input::Random { distribution, call: self.random_calls - 1 }))
            }
            (&Kind::Apply(operator), _) => {
                let mut operands = [Graph::ZERO; 3];
                for (n, operand) in expression.operands().iter().enumerate() {
                    operands[n] = self.place(operand, place)?;
                    // A term that is switched off asks for no pass.
                    let draws = expression.uses().any_of(Uses::RANDOM);
                    if operator == Multiply && operands[n] == Graph::ZERO && !draws {
                        break;
                    }
                }
                Ok(self.graph.apply(operator, operands))
            }
            (Kind::Lookup(table), _) => {
                self.lookups.push((expression.clone(), place.map_or([true; 3], stagger_of)));
                let argument = self.place(operand(), place)?;
                Ok(self.graph.lookup(table, argument))
            }
            (Kind::Gridded(..), None)
                if !self.is_for_host && expression.uses().any_of(Uses::POSITION) =>
            {
                self.probe(expression)
            }
            (Kind::Gridded(table, parity), _) => {
                self.lookups.push((expression.clone(), place.map_or([true; 3], stagger_of)));
                let mut arguments = [Graph::ZERO; 3];
                for (argument, operand) in arguments.iter_mut().zip(expression.operands()) {
                    *argument = self.place(operand, place)?;
                }
                Ok(self.graph.gridded(
                    table,
                    Part { parity: *parity, ..Part::default() },
                    arguments,
                ))
            }
            (_, None) => self.probe(expression),
            (Kind::InCell, Some(point)) => self.lower(operand(), point),
            (&Kind::Variable(variable), Some(point)) => self.variable(variable, point),
            (&Kind::Difference(axis), Some(point)) => self.difference(operand(), axis, point),
            (&Kind::At(points), Some(point)) => {
                self.mean(points, point, |this, point| this.lower(operand(), point))
            }
            (Kind::HorizontalMean, Some(point)) => self.horizontal_mean(operand(), point),
            (Kind::IntegralFromTop, Some(point)) => self.integral(expression, point),
            (Kind::Clipped(coefficients), Some(point)) => self.clipped(coefficients, point),
            (&Kind::Partial(variable), Some(point)) => {
                let root = self.lower(operand(), point)?;
                Ok(self.graph.derivative(root, |input| is_value_of(variable, input)))
            }
            (&Kind::Shifted { axis, halves }, Some(point)) => {
                self.lower(operand(), moved(point, axis, halves))
            }
            (&Kind::OnWall { axis, high }, Some(point)) => {
                let index = if high { self.grid.size[axis] as isize } else { 0 };
                let value = self.lower(operand(), point)?;
                let elsewhere = self.lower(&expression.operands()[1], point)?;
                Ok(self.graph.at_index(axis, index - point[axis] as isize / 2, value, elsewhere))
            }
            (Kind::VolumeMean, _) => {
                let depth = self.grid.length(Z) * self.grid.fluid_share();
                let share = Expression::from(Variable::Spacing(Z)) / depth;
                let root =
                    self.at(&(operand() * share).only_if(Variable::Fluid, 0.0), [false; 3])?;
                let start = self.mean_of(root, None);
                Ok(self.graph.input(Input::Mean { start, up: 0, last: 0 }))
            }
            (&Kind::Midpoint(rule, axis), Some(point)) => {
                self.midpoint(rule, axis, expression.operands(), point)
            }
            (Kind::Wrapped, Some(point)) => self.wrapped(operand(), point),
            (&Kind::Trial(_, field), Some(point)) => {
                let array = self.array(expression)?;
                self.mean(Location::of(field).stagger(), point, |this, at| Ok(this.load(array, at)))
            }
            (
                Kind::Auxiliary { .. } | Kind::Pressure | Kind::ColumnIntegral | Kind::SortedHeight,
                Some(point),
            ) => {
                let array = self.array(expression)?;
                self.mean([false; 3], point, |this, point| Ok(this.load(array, point)))
            }
            (&Kind::FluxIntegral(boundary), Some(point)) => {
                self.boundary_total(boundary, operand(), point)
            }
            (Kind::LevelReference, Some(point)) => {
                let array = self.array(operand())?;
                self.mean([false; 3], point, |this, point| {
                    let (up, last) = (point[Z].div_euclid(2), this.last_level(point));
                    Ok(this.graph.input(Input::LevelReference { array, up, last }))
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
            Variable::Fluid => return Ok(self.fluid(point)),
            Variable::FluidShare => return Ok(self.fluid_share(point)),
            Variable::BottomHeight => return Ok(self.bottom_height(point)),
            Variable::Distance { axis, most, counts_solid } => {
                return Ok(self.distance(axis, most, counts_solid, point));
            }
            Variable::Adjustable(start) => Input::Profile { start, axis: None },
            Variable::AuxiliaryField(_) => {
                let array = self.array(&variable.into())?;
                return self.mean([false; 3], point, |this, point| Ok(this.load(array, point)));
            }
            Variable::Field(field) | Variable::Mirrored(field) => {
                return self.mean(Location::of(field).stagger(), point, |this, point| {
                    let value = this.load(Array::State(field), point);
                    match variable {
                        Variable::Field(_) => this.with_ghosts(field, point, value),
                        _ => Ok(value),
                    }
                });
            }
            built_in => return self.lower(&self.builtins.variables[&built_in], point),
        };
        Ok(self.graph.input(input))
    }

    /// Like a wall, the solid leaves the state no gradient toward it.
    fn difference(&mut self, operand: &Expression, axis: usize, point: Point) -> Result<Id> {
        let ends = [1, -1].map(|halves| moved(point, axis, halves));
        let (high, low) = (self.lower(operand, ends[0])?, self.lower(operand, ends[1])?);
        let distance = self.variable(Variable::Spacing(axis), point)?;
        let mut difference = self.graph.binary(Subtract, high, low);
        if self.is_state(difference) {
            difference =
                ends.into_iter().fold(difference, |rest, end| self.beside_fluid(rest, end));
        }
        Ok(self.graph.binary(Divide, difference, distance))
    }

    /// The plain mean of `value` over the `points` that are nearest to `point`. A mean of the state
    /// over cells leaves out those that are solid.
    pub fn mean(
        &mut self,
        points: Stagger,
        point: Point,
        value: impl Fn(&mut Self, Point) -> Result<Id>,
    ) -> Result<Id> {
        let nearest = nearest(points, point);
        let values: Vec<Id> =
            nearest.iter().map(|point| value(self, *point)).collect::<Result<_>>()?;
        if points != [false; 3] || values.len() == 1 || !self.is_state(values[0]) {
            return Ok(self.average(values));
        }
        let values = values
            .into_iter()
            .zip(nearest)
            .map(|(value, cell)| self.within_fluid(value, cell))
            .collect();
        let (mean, share) = (self.average(values), self.fluid_share(point));
        Ok(self.over_fluid(mean, share))
    }

    /// The mean of 1, 2, 4 or 8 values, added in pairs.
    fn average(&mut self, mut sums: Vec<Id>) -> Id {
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
        self.graph.scaled(weight, sums[0])
    }

    pub fn last_level(&self, point: Point) -> usize {
        self.grid.extent(stagger_of(point))[Z] - 1
    }

    /// Reads an array at one of its own points.
    pub fn load(&mut self, array: Array, point: Point) -> Id {
        let offset = [X, Y, Z]
            .map(|axis| if self.grid.is_absent(axis) { 0 } else { point[axis].div_euclid(2) });
        self.graph.input(Input::Load { array, offset, last: self.last_level(point) })
    }

    /// `value`, but for the cells from which `point` lies just past a wall with a ghost value.
    fn with_ghosts(&mut self, field: usize, point: Point, mut value: Id) -> Result<Id> {
        for (axis, high) in [X, Y, Z].into_iter().flat_map(|axis| [(axis, false), (axis, true)]) {
            let Some(ghost) = self.builtins.ghosts.get(&(field, axis, high)) else { continue };
            let (past, inward) = if high { (self.grid.size[axis] as isize, -2) } else { (-1, 2) };
            let index = past - point[axis].div_euclid(2) as isize;
            if (0..=self.grid.size[axis] as isize).contains(&index) {
                let ghost = self.lower(ghost, moved(point, axis, inward))?;
                value = self.graph.at_index(axis, index, ghost, value);
            }
        }
        Ok(value)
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
