//! Evaluates a formula along a row of points. What is constant along the row is computed once.

use super::expression::{Expression, Variable};
use super::operator::Operator;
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
    fn combine(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        Self::Varying(match (self, other) {
            (Self::Uniform(a), Self::Uniform(b)) => return Self::Uniform(operation(a, b)),
            (Self::Uniform(a), Self::Varying(b)) => {
                b.into_iter().map(|b| operation(a, b)).collect()
            }
            (Self::Varying(a), Self::Uniform(b)) => {
                a.into_iter().map(|a| operation(a, b)).collect()
            }
            (Self::Varying(a), Self::Varying(b)) => {
                a.into_iter().zip(b).map(|(a, b)| operation(a, b)).collect()
            }
        })
    }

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
                let length = row.x.len();
                // The commonest operators get loops of their own, which vectorise.
                match (operator, a, b) {
                    (Operator::Add, a, b) => a.combine(b, |a, b| a + b),
                    (Operator::Subtract, a, b) => a.combine(b, |a, b| a - b),
                    (Operator::Multiply, a, b) => a.combine(b, |a, b| a * b),
                    (_, a, b) => match c {
                        Values::Uniform(c) => a.combine(b, |a, b| operator.apply([a, b, c])),
                        Values::Varying(c) => Values::Varying(
                            (0..length)
                                .map(|point| operator.apply([a.at(point), b.at(point), c[point]]))
                                .collect(),
                        ),
                    },
                }
            }
        }
    }
}
