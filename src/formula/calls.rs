//! Resolves calls of functions and tables.

use super::carbonate::Seawater;
use super::expression::{Expression, Kind, Variable};
use super::operator::{FUNCTIONS, Operator};
use super::parser::{Node, Syntax};
use super::points::{Boundary, Stagger, stagger_named};
use super::random::Distribution;
use super::scope::Scope;
use super::seawater;
use super::uses::Uses;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
enum Function {
    Plain(Operator),
    Random(Distribution),
    Difference(usize),
    At,
    InCell,
    HorizontalMean,
    VolumeMean,
    IntegralFromTop,
    IntegralFromBottom,
    ColumnIntegral,
    MixedLayerDepth,
    VarianceDissipation,
    Total,
    EddyDiffusivity,
    DiffusiveFlux,
    BoundaryTotal,
    Clipped,
    Density,
    Pco2,
    Co2Flux,
}

/// The functions that are more than an operator, each with its number of arguments.
const SPECIAL_FUNCTIONS: [(&str, Function, usize); 22] = [
    ("rand", Function::Random(Distribution::Uniform), 0),
    ("randn", Function::Random(Distribution::Normal), 0),
    ("ddx", Function::Difference(0), 1),
    ("ddy", Function::Difference(1), 1),
    ("ddz", Function::Difference(2), 1),
    ("at", Function::At, 2),
    ("in_cell", Function::InCell, 1),
    ("horizontal_mean", Function::HorizontalMean, 1),
    ("integral_from_top", Function::IntegralFromTop, 1),
    ("integral_from_bottom", Function::IntegralFromBottom, 1),
    ("column_integral", Function::ColumnIntegral, 1),
    ("volume_mean", Function::VolumeMean, 1),
    ("mixed_layer_depth", Function::MixedLayerDepth, 2),
    ("variance_dissipation", Function::VarianceDissipation, 1),
    ("total", Function::Total, 1),
    ("eddy_diffusivity", Function::EddyDiffusivity, 1),
    ("diffusive_flux", Function::DiffusiveFlux, 2),
    ("boundary_total", Function::BoundaryTotal, 2),
    ("clipped", Function::Clipped, 1),
    ("teos10_density", Function::Density, 3),
    ("pco2", Function::Pco2, 4),
    ("co2_flux", Function::Co2Flux, 6),
];

fn functions() -> impl Iterator<Item = (&'static str, Function, usize)> {
    let plain = FUNCTIONS.map(|(name, operator, count)| (name, Function::Plain(operator), count));
    plain.into_iter().chain(SPECIAL_FUNCTIONS)
}

pub(super) fn check_count(name: &str, expected: usize, arguments: &[Syntax]) -> Result<()> {
    let (plural, given) = (if expected == 1 { "" } else { "s" }, arguments.len());
    if given == expected {
        return Ok(());
    }
    Err(Error::input(format!("`{name}` takes {expected} argument{plural}, not {given}")))
}

impl Scope {
    pub(super) fn callable(&self) -> impl Iterator<Item = &str> {
        let tables = self.tables.iter().map(|table| table.name());
        tables.chain(self.functions.names()).chain(functions().map(|function| function.0))
    }

    pub(super) fn call(&self, name: &str, arguments: &[Syntax]) -> Result<Expression> {
        if let Some(function) = self.functions.get(name) {
            return self.expand(name, function, arguments);
        }
        if let Some(table) = self.tables.iter().find(|table| table.name() == name) {
            check_count(name, table.coordinates().len(), arguments)?;
            return table.call(self.resolve_all(arguments)?);
        }
        let (_, function, count) =
            functions().find(|entry| entry.0 == name).ok_or_else(|| self.unknown_function(name))?;
        if let Function::Plain(operator @ (Operator::Min | Operator::Max)) = function
            && arguments.len() > count
        {
            let all = Expression::pairwise(operator, &self.resolve_all(arguments)?);
            return Ok(all.unwrap_or_else(|| f64::NAN.into()));
        }
        check_count(name, count, arguments)?;
        let moved = || self.moved(name, &arguments[0]);
        Ok(match function {
            Function::Plain(operator) => {
                Expression::new(Kind::Apply(operator), self.resolve_all(arguments)?)
            }
            Function::Random(distribution) => Expression::new(Kind::Random(distribution), vec![]),
            Function::Difference(axis) => moved()?.difference(axis),
            Function::At => moved()?.at(stagger(&arguments[1])?),
            Function::InCell => match moved()? {
                uniform if uniform.uses().at_most(Uses::TIME) => uniform,
                operand => operand.within(Kind::InCell),
            },
            Function::HorizontalMean => moved()?.within(Kind::HorizontalMean),
            Function::IntegralFromTop => moved()?.within(Kind::IntegralFromTop),
            Function::IntegralFromBottom => moved()?.integral_from_bottom(),
            Function::ColumnIntegral => moved()?.within(Kind::ColumnIntegral),
            Function::VolumeMean => moved()?.within(Kind::VolumeMean),
            Function::MixedLayerDepth => {
                let difference = self.moved(name, &arguments[1])?;
                if difference.constant().is_some_and(|difference| difference <= 0.0) {
                    return Err(arguments[1].span.error("the difference must be above 0"));
                }
                let total = match moved()?.kind() {
                    Kind::Variable(Variable::Field(field)) => Variable::Total(*field).into(),
                    _ => moved()?,
                };
                total.mixed_layer_depth(&difference)
            }
            Function::VarianceDissipation => {
                Variable::VarianceDissipation(self.field(&arguments[0], 3, "tracer")?).into()
            }
            Function::Total => Variable::Total(self.field(&arguments[0], 0, "field")?).into(),
            Function::EddyDiffusivity => {
                Variable::EddyDiffusivity(self.field(&arguments[0], 3, "tracer")?).into()
            }
            Function::DiffusiveFlux => {
                let field = self.field(&arguments[0], 0, "field")?;
                Variable::DiffusiveFlux { field, axis: axis(&arguments[1])? }.into()
            }
            Function::BoundaryTotal => {
                let coefficients = self.sum_of_tracers(&arguments[0])?;
                let side = side(&arguments[1])?;
                let terms = coefficients.into_iter().enumerate().filter(|term| term.1 != 0.0);
                let total = |(field, coefficient)| {
                    let boundary = Boundary { field, ..side };
                    Expression::from(Variable::BoundaryTotal(boundary)) * coefficient
                };
                terms.map(total).sum()
            }
            Function::Clipped => {
                Expression::new(Kind::Clipped(self.sum_of_tracers(&arguments[0])?), vec![])
            }
            Function::Pco2 => Seawater::new(&self.resolve_all(arguments)?).pco2(),
            Function::Co2Flux => {
                let operands = self.resolve_all(arguments)?;
                Seawater::new(&operands).co2_flux(&operands[4], &operands[5])
            }
            Function::Density => {
                let operands = self.resolve_all(arguments)?;
                seawater::density(&operands[0], &operands[1], &operands[2])
            }
        })
    }

    /// An argument that is evaluated at other points than its formula's own.
    fn moved(&self, function: &str, argument: &Syntax) -> Result<Expression> {
        match self.resolve(argument)? {
            noisy if noisy.uses().any_of(Uses::RANDOM) => {
                Err(Error::input(format!("`{function}` cannot take a random number")))
            }
            own if own.uses().any_of(Uses::PARTICLE) => {
                Err(Error::input(format!("`{function}` cannot take a particle's own variable")))
            }
            expression => Ok(expression),
        }
    }

    /// The coefficient of each field in an argument that is a tracer, or a weighted sum of them.
    fn sum_of_tracers(&self, argument: &Syntax) -> Result<Vec<f64>> {
        let sum = self.resolve(argument)?;
        let coefficients = sum.linear_coefficients(self.field_count());
        let is_finite = |all: &Vec<f64>| all.iter().all(|one| one.is_finite());
        let expected = "expected the name of a tracer, or a weighted sum of tracers";
        coefficients
            .filter(|all| sum.uses() == Uses::TRACERS && is_finite(all))
            .ok_or_else(|| argument.span.error(expected))
    }

    /// An argument that names a field, from the `first` on.
    fn field(&self, argument: &Syntax, first: usize, what: &str) -> Result<usize> {
        match self.resolve(argument)?.kind() {
            Kind::Variable(Variable::Field(field)) if *field >= first => Ok(*field),
            _ => Err(argument.span.error(format!("expected the name of a {what}"))),
        }
    }
}

fn text(argument: &Syntax) -> &str {
    if let Node::Text(text) = &argument.node { text } else { "" }
}

fn stagger(argument: &Syntax) -> Result<Stagger> {
    let expected = "expected c or f for each of x, y and z, in quotes, such as 'ccf'";
    stagger_named(text(argument)).ok_or_else(|| argument.span.error(expected))
}

fn side(argument: &Syntax) -> Result<Boundary> {
    let side = Boundary::all(0).find(|side| side.name() == text(argument));
    side.ok_or_else(|| {
        argument.span.error("expected a wall in quotes, such as 'bottom', or 'topography'")
    })
}

fn axis(argument: &Syntax) -> Result<usize> {
    let axis = ["x", "y", "z"].iter().position(|name| *name == text(argument));
    axis.ok_or_else(|| argument.span.error("expected 'x', 'y' or 'z', in quotes"))
}
