//! The parts of a model's formulas that depend on time and on no field, with bounds on each.

use std::collections::HashMap;
use std::sync::Arc;

use crate::formula::Operator::{self, *};
use crate::formula::{DataTable, Expression, Interval, Kind, Uses, Variable};
use crate::grid::{Grid, X, Y, Z};
use crate::model::Model;

/// The cause of a step that only an output limits.
pub(super) const TIME_MEAN: &str = "a time mean of a formula of t";

/// A box in space, as an interval along each axis.
pub(super) type Region = [Interval; 3];

#[derive(Clone, Debug)]
pub(super) enum Form {
    Constant(f64),
    Time,
    Coordinate(usize),
    Apply(Operator),
    /// A table, and the range of all its values.
    Table(Arc<DataTable>, Interval),
}

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub form: Form,
    /// Its operands come before it. Those beyond its own are the first part, which is 0.
    pub operands: [usize; 3],
    pub uses: Uses,
    /// Whether it changes with t in a way that no wave, exponential or comparison gives a scale to.
    pub is_algebraic: bool,
    /// What the first formula that holds it is, as the cause of a limit.
    pub cause: &'static str,
}

impl Part {
    pub fn is_timed(&self) -> bool {
        self.uses.any_of(Uses::TIME)
    }

    pub fn is_uniform(&self) -> bool {
        !self.uses.any_of(Uses::COORDINATES)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct TimeParts {
    pub parts: Vec<Part>,
    /// The parts that are whole formulas, or that a formula combines with fields.
    pub roots: Vec<usize>,
}

/// The formulas that a step must follow in time, each with what it is.
fn formulas(model: &Model) -> Vec<(&'static str, &Expression)> {
    let (mut all, physics) = (Vec::new(), &model.physics);
    for field in &model.fields {
        all.extend(
            field.forcing.iter().map(|(_, term)| ("a forcing's change in t", &term.expression)),
        );
        let conditions = field.walls.iter().flatten().chain([&field.topography]).flatten();
        all.extend(
            conditions.map(|it| ("a boundary condition's change in t", &it.formula.expression)),
        );
        all.extend(
            field.background.iter().map(|it| ("a background's change in t", &it.expression)),
        );
    }
    let coefficients = physics.coefficients.iter().map(|it| &it.formula.expression);
    all.extend(coefficients.map(|it| ("a mixing coefficient's change in t", it)));
    all.extend(physics.stokes_drift.iter().map(|it| ("the Stokes drift's change in t", it)));
    for set in &model.particles {
        let rates = set.variables.iter().map(|variable| &variable.rate);
        let rates = rates.chain(set.deposits.iter().map(|deposit| &deposit.1));
        let rates = rates.chain(set.motion.walk.iter().flat_map(|walk| &walk.diffusivity));
        all.extend(rates.map(|it| ("the change in t of particles' rates", it)));
    }
    let means = model.output_variables.iter().filter(|variable| variable.is_time_mean);
    all.extend(means.map(|variable| (TIME_MEAN, &variable.quantity.formula.expression)));
    all
}

struct Builder<'a> {
    found: TimeParts,
    grid: &'a Grid,
    cause: &'static str,
    /// The part that each expression has become. One that holds a field has none.
    done: HashMap<usize, Option<usize>>,
    /// Equal parts are one, so that a product of two can be seen to be a square.
    known: HashMap<(String, [usize; 3]), usize>,
}

impl Builder<'_> {
    fn gather(&mut self, formula: &Expression) {
        if !formula.uses().any_of(Uses::TIME) {
            return;
        }
        if !formula.uses().any_of(Uses::STATE) {
            let root = self.part(formula);
            self.found.roots.push(root);
        } else if self.done.insert(formula.identity(), None).is_none() {
            formula.operands().iter().for_each(|operand| self.gather(operand));
        }
    }

    fn part(&mut self, formula: &Expression) -> usize {
        if let Some(Some(known)) = self.done.get(&formula.identity()) {
            return *known;
        }
        let mut operands = [0; 3];
        for (place, operand) in operands.iter_mut().zip(formula.operands()) {
            *place = self.part(operand);
        }
        let ([a, b, c], [bottom, top]) = (operands, self.grid.bounds[Z]);
        let part = match formula.kind() {
            Kind::Constant(value) => self.constant(*value),
            Kind::Variable(Variable::Time) => self.add(Form::Time, operands),
            Kind::Variable(Variable::Coordinate(axis)) => {
                self.add(Form::Coordinate(*axis), operands)
            }
            // A typical value serves for the rest of the grid's own variables.
            Kind::Variable(Variable::Spacing(axis)) => self.constant(self.grid.spacing(*axis)),
            Kind::Variable(Variable::BottomHeight) => self.constant(0.5 * (bottom + top)),
            Kind::Variable(_) => self.constant(1.0),
            Kind::Apply(Multiply) if a == b => {
                let two = self.constant(2.0);
                self.add(Form::Apply(Power), [a, two, 0])
            }
            Kind::Apply(Clamp) => {
                let raised = self.add(Form::Apply(Max), [a, b, 0]);
                self.add(Form::Apply(Min), [raised, c, 0])
            }
            Kind::Apply(operator) => self.add(Form::Apply(*operator), operands),
            Kind::Lookup(table) => {
                let all = Interval::steady(table.points[0], f64::INFINITY).look_up(table);
                self.add(Form::Table(table.clone(), all), operands)
            }
            // A record of a map is steady. The weights of the records carry the map's change in t.
            Kind::Gridded(..) => self.constant(1.0),
            // A difference or a mean over neighbours changes in time as its operand does.
            _ => a,
        };
        self.done.insert(formula.identity(), Some(part));
        part
    }

    fn constant(&mut self, value: f64) -> usize {
        self.add(Form::Constant(value), [0; 3])
    }

    fn add(&mut self, form: Form, operands: [usize; 3]) -> usize {
        let name = match &form {
            Form::Table(table, _) => format!("table {}", table.name),
            other => format!("{other:?}"),
        };
        let parts = &mut self.found.parts;
        *self.known.entry((name, operands)).or_insert_with(|| {
            let own = || operands.iter().filter_map(|operand| parts.get(*operand));
            let timed = || own().filter(|operand| operand.is_timed());
            let uses = match form {
                Form::Time => Uses::TIME,
                Form::Coordinate(axis) => Uses::along(axis),
                _ => own().fold(Uses::NOTHING, |uses, operand| uses.and(operand.uses)),
            };
            let is_algebraic = match form {
                Form::Apply(Divide) if parts[operands[1]].is_timed() => true,
                Form::Apply(Multiply) => timed().all(|operand| operand.is_algebraic),
                Form::Apply(
                    Add | Subtract | Divide | Negate | Power | Sqrt | Abs | Min | Max | Mod | If
                    | Held,
                ) => timed().any(|operand| operand.is_algebraic),
                Form::Apply(_) => false,
                _ => true,
            } && uses.any_of(Uses::TIME);
            parts.push(Part { form, operands, uses, is_algebraic, cause: self.cause });
            parts.len() - 1
        })
    }
}

impl TimeParts {
    pub fn new(model: &Model) -> Self {
        let (found, done, known) = Default::default();
        let mut builder = Builder { found, grid: &model.grid, cause: "", done, known };
        builder.constant(0.0);
        for (cause, formula) in formulas(model) {
            builder.cause = cause;
            builder.gather(formula);
        }
        builder.found
    }

    pub fn whole_box(grid: &Grid) -> Region {
        [X, Y, Z].map(|axis| Interval::steady(grid.bounds[axis][0], grid.bounds[axis][1]))
    }

    /// Bounds on each part, from one time to another.
    pub fn bounds(&self, times: [f64; 2], region: &Region) -> Vec<Interval> {
        self.evaluate(times, region, |table, _, points| points.look_up(table))
    }

    /// Looser bounds, in which a series takes all of its values. They cost no search through it.
    pub fn ranges(&self, times: [f64; 2], region: &Region) -> Vec<Interval> {
        self.evaluate(times, region, |_, all, _| all)
    }

    fn evaluate(
        &self,
        [low, high]: [f64; 2],
        region: &Region,
        look_up: impl Fn(&DataTable, Interval, Interval) -> Interval,
    ) -> Vec<Interval> {
        let mut bounds = vec![Interval::default(); self.parts.len()];
        for (own, Part { form, operands, .. }) in self.parts.iter().enumerate() {
            let operands = operands.map(|operand| bounds[operand]);
            bounds[own] = match form {
                Form::Constant(value) => Interval::point(*value),
                Form::Time => Interval { low, high, rate: 1.0 },
                Form::Coordinate(axis) => region[*axis],
                Form::Apply(operator) => Interval::apply(*operator, operands),
                Form::Table(table, all) => look_up(table, *all, operands[0]),
            };
        }
        bounds
    }

    /// The parts that change in time and have a say within these `bounds`, as a branch that is not
    /// taken has none.
    pub fn acting(&self, bounds: &[Interval]) -> impl Iterator<Item = (usize, &Part)> {
        let mut acts = vec![false; self.parts.len()];
        self.roots.iter().for_each(|root| acts[*root] = true);
        for (own, Part { form, operands, .. }) in self.parts.iter().enumerate().rev() {
            let [a, b, _] = operands.map(|operand| bounds[operand]);
            let are_heard = match form {
                _ if !acts[own] => continue,
                Form::Apply(If) => [true, a.truth() != Some(false), a.truth() != Some(true)],
                Form::Apply(Multiply) if a.most() == 0.0 => [true, false, false],
                Form::Apply(Multiply) if b.most() == 0.0 => [false, true, false],
                Form::Apply(Max) => [a.high >= b.low, b.high >= a.low, false],
                Form::Apply(Min) => [a.low <= b.high, b.low <= a.high, false],
                _ => [true; 3],
            };
            operands.iter().zip(are_heard).for_each(|(operand, heard)| acts[*operand] |= heard);
        }
        self.parts.iter().enumerate().filter(move |(own, part)| acts[*own] && part.is_timed())
    }
}
