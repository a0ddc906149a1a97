//! Evaluates a formula along a row of points. What is constant along the row is computed once.

use super::expression::{Expression, Variable};
use super::random::RandomKey;

/// Points along x that share their y and z.
pub(crate) struct Row<'a> {
    pub x: &'a [f64],
    pub y: f64,
    pub z: f64,
    pub spacing: [f64; 3],
    /// The indices of the first point, which select its random numbers.
    pub first_cell: [u32; 3],
    pub random: RandomKey,
}

enum Values {
    Uniform(f64),
    Varying(Vec<f64>),
}

impl Values {
    fn at(&self, point: usize) -> f64 {
        match self {
            Self::Uniform(value) => *value,
            Self::Varying(values) => values[point],
        }
    }
}

impl Expression {
    /// The formula's value at each point of `row`. A row has no fields, so those are NaN.
    pub fn evaluate(&self, row: &Row) -> Vec<f64> {
        match self.values(row) {
            Values::Uniform(value) => vec![value; row.x.len()],
            Values::Varying(values) => values,
        }
    }

    fn values(&self, row: &Row) -> Values {
        match self {
            Self::Constant(value) => Values::Uniform(*value),
            Self::Variable(Variable::Coordinate(0)) => Values::Varying(row.x.to_vec()),
            Self::Variable(Variable::Coordinate(1)) => Values::Uniform(row.y),
            Self::Variable(Variable::Coordinate(_)) => Values::Uniform(row.z),
            Self::Variable(Variable::Spacing(axis)) => Values::Uniform(row.spacing[*axis]),
            Self::Variable(Variable::Field(_)) => Values::Uniform(f64::NAN),
            Self::Random { distribution, call } => {
                let [first, j, k] = row.first_cell;
                let draw = |i| row.random.draw(*distribution, [i, j, k], *call);
                Values::Varying((first..).take(row.x.len()).map(draw).collect())
            }
            Self::Apply(operator, arguments) => {
                let [a, b, c] = [0, 1, 2].map(|position| match arguments.get(position) {
                    Some(argument) => argument.values(row),
                    None => Values::Uniform(0.0),
                });
                let at = |point| operator.apply([a.at(point), b.at(point), c.at(point)]);
                if [&a, &b, &c].iter().all(|values| matches!(values, Values::Uniform(_))) {
                    Values::Uniform(at(0))
                } else {
                    Values::Varying((0..row.x.len()).map(at).collect())
                }
            }
        }
    }
}
