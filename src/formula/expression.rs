//! A formula with its names resolved and its constants folded. Its parts may be shared.

use std::collections::HashMap;
use std::sync::Arc;

use super::diagnostic::Diagnostic;
use super::gridded::GriddedTable;
use super::operator::Operator;
use super::points::{Boundary, Stagger};
use super::random::Distribution;
use super::table::DataTable;
use super::uses::Uses;
use crate::advection::Reconstruction;
use crate::error::Span;

#[derive(Clone)]
pub(crate) struct Expression(Arc<Parts>);

/// An expression, and where a case gives it.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub expression: Expression,
    pub span: Span,
}

struct Parts {
    kind: Kind,
    operands: Vec<Expression>,
    uses: Uses,
    depth: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Constant(f64),
    Variable(Variable),
    Random(Distribution),
    Apply(Operator),
    Lookup(Arc<DataTable>),
    /// A table of several coordinates. With a parity, it is just one of the two records around the
    /// first operand.
    Gridded(Arc<GriddedTable>, Option<usize>),
    /// The operand's difference across half a cell each way along an axis, over that distance.
    Difference(usize),
    /// The operand evaluated at other points, and then averaged.
    At(Stagger),
    /// At a particle, the operand in the cell that holds it. On the grid, the operand itself.
    InCell,
    HorizontalMean,
    VolumeMean,
    IntegralFromTop,
    ColumnIntegral,
    /// The height at which a cell would lie if the fluid were sorted by the operand.
    SortedHeight,
    /// The advection scheme's value of the first operand, midway between its points along an axis.
    /// The second is the speed there, and the third how many points the stencil has on each side.
    Midpoint(Reconstruction, usize),
    /// The operand, which past the far side of a periodic axis has the coordinates of the near side.
    Wrapped,
    /// What the next state holds of a field, at a moment of a trial step.
    Trial(Moment, usize),
    /// The operand's exact derivative.
    Partial(Variable),
    /// The operand, some half cells away.
    Shifted {
        axis: usize,
        halves: i32,
    },
    /// The first operand on the low or the high wall of an axis, and the second on other faces.
    OnWall {
        axis: usize,
        high: bool,
    },
    /// The operand at cell centres, computed beforehand and kept. If `precise`, in f64 always.
    Auxiliary {
        precise: bool,
    },
    /// A tracer or an auxiliary operand, at the first fluid cell of each level.
    LevelReference,
    /// The pressure, but for a constant. The operand is a force on w that the tendencies leave out.
    Pressure,
    /// The operand in the cells beside a wall, integrated over the steps.
    FluxIntegral(Boundary),
    /// What clipping has added to a sum of the fields, which has these coefficients.
    Clipped(Vec<f64>),
}

/// The moments of a trial step, in order. Until the last, the next state holds a sum of sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    BeforeHooks,
    AfterHooks,
    AfterDeposits,
    AfterStep,
}

impl Moment {
    /// The length of a trial step, in seconds. In so long a time the tendency swamps a field, and
    /// its round-off, entirely.
    pub const TRIAL_SECONDS: f64 = (1_u64 << 40) as f64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Variable {
    Coordinate(usize),
    Spacing(usize),
    Time,
    /// 1 where all the cells around the point are fluid, and 0 elsewhere.
    Fluid,
    /// The share of the cells around the point that are fluid.
    FluidShare,
    BottomHeight,
    /// How many points lie on the shorter side of a flux along an axis, up to `most`. They end at a
    /// wall, and at the solid if that `counts_solid`.
    Distance {
        axis: usize,
        most: usize,
        counts_solid: bool,
    },
    /// One of the parameters that a program can change.
    Adjustable(usize),
    /// One of the fields that only a program changes.
    AuxiliaryField(usize),
    /// A component of the unit normal from the solid into the fluid.
    Normal(usize),
    /// A field. Past a wall it is the ghost value that the field's condition there gives.
    Field(usize),
    /// A field. Past a wall it is its own mirror image.
    Mirrored(usize),
    Total(usize),
    EddyViscosity,
    EddyDiffusivity(usize),
    DiffusiveFlux {
        field: usize,
        axis: usize,
    },
    Diagnostic(Diagnostic),
    VarianceDissipation(usize),
    BoundaryTotal(Boundary),
    /// One of a particle's variables, which count from its x, y and z.
    Particle(usize),
}

impl Kind {
    fn uses(&self) -> Uses {
        match self {
            Self::Variable(variable) => match *variable {
                Variable::Coordinate(axis) => Uses::along(axis),
                // Only z is stretched.
                Variable::Spacing(2) => Uses::GRID.and(Uses::along(2)),
                Variable::Spacing(_) => Uses::GRID,
                Variable::Time => Uses::TIME,
                Variable::Fluid | Variable::FluidShare | Variable::BottomHeight => Uses::POSITION,
                Variable::Distance { .. } => Uses::POSITION,
                Variable::Adjustable(_) | Variable::AuxiliaryField(_) => Uses::SETTINGS,
                Variable::Normal(_) => Uses::NORMAL,
                Variable::Field(3..) => Uses::TRACERS,
                Variable::Field(_) | Variable::Mirrored(_) | Variable::Total(_) => Uses::FLOW,
                Variable::EddyViscosity | Variable::EddyDiffusivity(_) => Uses::EDDIES,
                Variable::DiffusiveFlux { .. } | Variable::VarianceDissipation(_) => {
                    Uses::DIFFUSIVE_FLUX
                }
                Variable::Diagnostic(Diagnostic::Pressure | Diagnostic::SortedHeight)
                | Variable::BoundaryTotal(_) => Uses::OUTPUT,
                Variable::Diagnostic(Diagnostic::Dissipation) => Uses::DIFFUSIVE_FLUX,
                Variable::Diagnostic(_) => Uses::DERIVED,
                Variable::Particle(_) => Uses::PARTICLE,
            },
            Self::Random(_) => Uses::RANDOM,
            Self::Difference(_) | Self::At(_) | Self::InCell | Self::Shifted { .. } => Uses::GRID,
            Self::Midpoint(..) | Self::Wrapped => Uses::GRID,
            Self::OnWall { axis, .. } => Uses::along(*axis),
            Self::HorizontalMean
            | Self::VolumeMean
            | Self::IntegralFromTop
            | Self::ColumnIntegral
            | Self::Auxiliary { .. }
            | Self::LevelReference => Uses::FLOW,
            Self::Pressure | Self::FluxIntegral(_) | Self::Clipped(_) => Uses::OUTPUT,
            Self::SortedHeight | Self::Trial(..) => Uses::OUTPUT,
            Self::Constant(_)
            | Self::Apply(_)
            | Self::Lookup(_)
            | Self::Gridded(..)
            | Self::Partial(_) => Uses::NOTHING,
        }
    }
}

impl Expression {
    pub fn new(kind: Kind, operands: Vec<Self>) -> Self {
        if let Kind::Apply(operator) = kind {
            let values: Option<Vec<f64>> = operands.iter().map(Self::constant).collect();
            if let Some(values) = values {
                let operand = |n: usize| values.get(n).copied().unwrap_or(0.0);
                return operator.apply([0, 1, 2].map(operand)).into();
            }
        }
        let uses = operands.iter().fold(kind.uses(), |uses, operand| uses.and(operand.uses()));
        let depth = 1 + operands.iter().map(Self::depth).max().unwrap_or(0);
        Self(Arc::new(Parts { kind, operands, uses, depth }))
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn operands(&self) -> &[Self] {
        &self.0.operands
    }

    pub fn uses(&self) -> Uses {
        self.0.uses
    }

    pub fn depth(&self) -> usize {
        self.0.depth
    }

    /// A number that clones share, and that no other expression has while this one lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    pub fn constant(&self) -> Option<f64> {
        if let Kind::Constant(value) = self.kind() { Some(*value) } else { None }
    }

    pub fn varies_along(&self, axis: usize) -> bool {
        self.uses().any_of(Uses::along(axis).and(Uses::STATE).and(Uses::RANDOM))
    }

    /// This as the one operand of `kind`.
    pub fn within(&self, kind: Kind) -> Self {
        Self::new(kind, vec![self.clone()])
    }

    pub fn difference(&self, axis: usize) -> Self {
        self.within(Kind::Difference(axis))
    }

    pub fn at(&self, points: Stagger) -> Self {
        self.within(Kind::At(points))
    }

    pub fn partial(&self, variable: Variable) -> Self {
        self.within(Kind::Partial(variable))
    }

    pub fn shifted(&self, axis: usize, halves: i32) -> Self {
        self.within(Kind::Shifted { axis, halves })
    }

    /// This on the low or the high wall of `axis`, and `elsewhere` on the other faces.
    pub fn on_wall(&self, axis: usize, high: bool, elsewhere: impl Into<Self>) -> Self {
        Self::new(Kind::OnWall { axis, high }, vec![self.clone(), elsewhere.into()])
    }

    /// This where `condition` is not 0, and `otherwise` elsewhere.
    pub fn only_if(&self, condition: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::new(Kind::Apply(Operator::If), vec![condition.into(), self.clone(), otherwise.into()])
    }

    pub fn squared(&self) -> Self {
        self * self
    }

    pub fn unary(&self, operator: Operator) -> Self {
        self.within(Kind::Apply(operator))
    }

    pub fn binary(&self, operator: Operator, other: impl Into<Self>) -> Self {
        Self::new(Kind::Apply(operator), vec![self.clone(), other.into()])
    }

    pub fn clamped(&self, least: f64, most: f64) -> Self {
        Self::new(Kind::Apply(Operator::Clamp), vec![self.clone(), least.into(), most.into()])
    }

    /// Applies an associative operator as a balanced tree, so that long lists stay shallow.
    pub fn pairwise(operator: Operator, operands: &[Self]) -> Option<Self> {
        if operands.len() <= 1 {
            return operands.first().cloned();
        }
        let (left, right) = operands.split_at(operands.len() / 2);
        Some(Self::pairwise(operator, left)?.binary(operator, Self::pairwise(operator, right)?))
    }

    /// Visits each shared part once, with the results for its operands.
    fn fold<R: Clone>(
        &self,
        done: &mut HashMap<usize, R>,
        visit: &impl Fn(&Self, Vec<R>) -> R,
    ) -> R {
        if let Some(result) = done.get(&self.identity()) {
            return result.clone();
        }
        let operands = self.operands().iter().map(|operand| operand.fold(done, visit)).collect();
        let result = visit(self, operands);
        done.insert(self.identity(), result.clone());
        result
    }

    /// A copy in which each variable is replaced for which `replacement` gives something.
    pub fn substitute(&self, replacement: impl Fn(Variable) -> Option<Self>) -> Self {
        self.fold(&mut HashMap::new(), &|part, operands: Vec<Self>| match part.kind() {
            Kind::Variable(variable) => replacement(*variable).unwrap_or_else(|| part.clone()),
            _ if operands.is_empty() => part.clone(),
            kind => Self::new(kind.clone(), operands),
        })
    }

    /// The same, but not within what reads other points: differences, means and stored arrays.
    pub fn substitute_locally(&self, replacement: impl Fn(Variable) -> Option<Self>) -> Self {
        self.fold(&mut HashMap::new(), &|part, operands: Vec<Self>| match part.kind() {
            Kind::Variable(variable) => replacement(*variable).unwrap_or_else(|| part.clone()),
            kind @ (Kind::Apply(_) | Kind::Lookup(_) | Kind::Gridded(..)) => {
                Self::new(kind.clone(), operands)
            }
            _ => part.clone(),
        })
    }

    /// A copy with `value` in place of each part that depends on time alone.
    pub fn with_time_parts(&self, value: f64) -> Self {
        self.fold(&mut HashMap::new(), &|part, operands: Vec<Self>| match part.kind() {
            _ if part.uses() == Uses::TIME => value.into(),
            _ if operands.is_empty() => part.clone(),
            kind => Self::new(kind.clone(), operands),
        })
    }

    pub fn any_part(&self, is_wanted: impl Fn(&Self) -> bool) -> bool {
        self.fold(&mut HashMap::new(), &|part, found: Vec<bool>| {
            is_wanted(part) || found.contains(&true)
        })
    }

    pub fn holds(&self, wanted: Variable) -> bool {
        self.any_part(|part| matches!(part.kind(), Kind::Variable(variable) if *variable == wanted))
    }

    /// A copy that takes the larger branch of each choice, since the solution may switch in a step.
    pub fn larger_branches(&self) -> Self {
        self.fold(&mut HashMap::new(), &|part, operands: Vec<Self>| match part.kind() {
            Kind::Apply(Operator::If) if part.operands()[0].uses().any_of(Uses::STATE) => {
                operands[1].binary(Operator::Max, &operands[2])
            }
            kind @ Kind::Apply(Operator::Add | Operator::Multiply) => {
                Self::new(kind.clone(), operands)
            }
            _ => part.clone(),
        })
    }

    /// The coefficient of each of `fields` fields, if the formula is linear in them plus a constant.
    pub fn linear_coefficients(&self, fields: usize) -> Option<Vec<f64>> {
        self.fold(&mut HashMap::new(), &|part, operands: Vec<Option<Vec<f64>>>| {
            let constant = |n: usize| part.operands()[n].constant();
            let factors = match part.kind() {
                Kind::Constant(_) => [0.0; 2],
                Kind::Variable(Variable::Field(own)) => {
                    return Some((0..fields).map(|field| f64::from(field == *own)).collect());
                }
                Kind::Apply(Operator::Negate) => [-1.0, 0.0],
                Kind::Apply(Operator::Add) => [1.0, 1.0],
                Kind::Apply(Operator::Subtract) => [1.0, -1.0],
                Kind::Apply(Operator::Multiply) => [constant(0).or(constant(1))?; 2],
                Kind::Apply(Operator::Divide) => [1.0 / constant(1)?, 0.0],
                _ => return None,
            };
            let mut sums = vec![0.0; fields];
            for (factor, operand) in factors.into_iter().zip(operands) {
                sums.iter_mut().zip(operand?).for_each(|(sum, term)| *sum += factor * term);
            }
            Some(sums)
        })
    }

    /// A constant within the formula that is not finite.
    pub fn non_finite_part(&self) -> Option<f64> {
        self.fold(&mut HashMap::new(), &|part, operands: Vec<Option<f64>>| match part.kind() {
            // These may pass over an operand.
            Kind::Apply(Operator::If | Operator::Min | Operator::Max | Operator::Clamp) => None,
            Kind::Constant(value) if !value.is_finite() => Some(*value),
            _ => operands.into_iter().flatten().next(),
        })
    }
}

// Shared parts would be printed over and over.
impl std::fmt::Debug for Expression {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Expression").field(self.kind()).finish_non_exhaustive()
    }
}

impl From<f64> for Expression {
    fn from(value: f64) -> Self {
        Self::new(Kind::Constant(value), Vec::new())
    }
}

impl From<Variable> for Expression {
    fn from(variable: Variable) -> Self {
        Self::new(Kind::Variable(variable), Vec::new())
    }
}

impl From<&Self> for Expression {
    fn from(expression: &Self) -> Self {
        expression.clone()
    }
}

impl std::iter::Sum for Expression {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        Self::pairwise(Operator::Add, &terms.collect::<Vec<_>>()).unwrap_or_else(|| 0.0.into())
    }
}

impl std::ops::Neg for Expression {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Operator::Negate)
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $operator:ident),*) => {$(
        impl<Other: Into<Expression>> std::ops::$trait<Other> for &Expression {
            type Output = Expression;

            fn $method(self, other: Other) -> Expression {
                self.binary(Operator::$operator, other)
            }
        }

        impl<Other: Into<Expression>> std::ops::$trait<Other> for Expression {
            type Output = Expression;

            fn $method(self, other: Other) -> Expression {
                self.binary(Operator::$operator, other)
            }
        }

        impl std::ops::$trait<&Expression> for f64 {
            type Output = Expression;

            fn $method(self, other: &Expression) -> Expression {
                Expression::from(self).binary(Operator::$operator, other)
            }
        }
    )*};
}

arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);
