//! A formula with its names resolved and its constants folded.

use super::operator::Operator;
use super::random::Distribution;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    Constant(f64),
    Variable(Variable),
    /// The `call`th random number of its formula.
    Random {
        distribution: Distribution,
        call: u32,
    },
    Apply(Operator, Vec<Expression>),
}

/// A quantity that differs from point to point. Axes count from 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variable {
    Coordinate(usize),
    Spacing(usize),
    Field(usize),
}

impl Expression {
    pub(super) fn apply(operator: Operator, arguments: Vec<Self>) -> Self {
        let mut values = [0.0; 3];
        for (value, argument) in values.iter_mut().zip(&arguments) {
            match argument.constant() {
                Some(constant) => *value = constant,
                None => return Self::Apply(operator, arguments),
            }
        }
        Self::Constant(operator.apply(values))
    }

    pub fn constant(&self) -> Option<f64> {
        match self {
            Self::Constant(value) => Some(*value),
            _ => None,
        }
    }

    pub fn varies_along(&self, axis: usize) -> bool {
        match self {
            Self::Constant(_) => false,
            Self::Variable(Variable::Coordinate(along)) => *along == axis,
            // Only z is stretched.
            Self::Variable(Variable::Spacing(along)) => *along == axis && axis == 2,
            Self::Variable(Variable::Field(_)) | Self::Random { .. } => true,
            Self::Apply(_, arguments) => arguments.iter().any(|inner| inner.varies_along(axis)),
        }
    }

    /// The coefficient of each of `fields` fields, if the formula is linear in them plus a constant.
    pub fn linear_coefficients(&self, fields: usize) -> Option<Vec<f64>> {
        let mut coefficients = vec![0.0; fields];
        self.add_coefficients(1.0, &mut coefficients).then_some(coefficients)
    }

    fn add_coefficients(&self, scale: f64, coefficients: &mut [f64]) -> bool {
        let terms = match self {
            Self::Constant(value) => return value.is_finite(),
            Self::Variable(Variable::Field(field)) => {
                coefficients[*field] += scale;
                return scale.is_finite();
            }
            Self::Variable(_) | Self::Random { .. } => return false,
            Self::Apply(operator, arguments) => match (operator, arguments.as_slice()) {
                (Operator::Negate, [a]) => vec![(-1.0, a)],
                (Operator::Add, [a, b]) => vec![(1.0, a), (1.0, b)],
                (Operator::Subtract, [a, b]) => vec![(1.0, a), (-1.0, b)],
                (Operator::Multiply, [Self::Constant(factor), a] | [a, Self::Constant(factor)]) => {
                    vec![(*factor, a)]
                }
                (Operator::Divide, [a, Self::Constant(divisor)]) => vec![(1.0 / divisor, a)],
                _ => return false,
            },
        };
        terms.into_iter().all(|(factor, term)| term.add_coefficients(scale * factor, coefficients))
    }
}
