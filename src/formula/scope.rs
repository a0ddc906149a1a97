//! Resolves the names in a formula.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::diagnostic::Diagnostic;
use super::expression::{Expression, Kind, Variable};
use super::functions::Functions;
use super::lexer::{continues_name, starts_name};
use super::parser::{DEEPEST_TREE, Node, Syntax};
use super::table::Table;
use super::uses::Uses;
use crate::error::{Error, Result, Span};
use crate::units::{DAY, Dimension, HOUR, MINUTE};

const CONSTANTS: [(&str, f64); 4] =
    [("pi", std::f64::consts::PI), ("minute", MINUTE), ("hour", HOUR), ("day", DAY)];

const VARIABLES: [(&str, Variable); 13] = [
    ("x", Variable::Coordinate(0)),
    ("y", Variable::Coordinate(1)),
    ("z", Variable::Coordinate(2)),
    ("dx", Variable::Spacing(0)),
    ("dy", Variable::Spacing(1)),
    ("dz", Variable::Spacing(2)),
    ("t", Variable::Time),
    ("fluid", Variable::Fluid),
    ("bottom_height", Variable::BottomHeight),
    ("normal_x", Variable::Normal(0)),
    ("normal_y", Variable::Normal(1)),
    ("normal_z", Variable::Normal(2)),
    ("eddy_viscosity", Variable::EddyViscosity),
];

/// Whether a formula could refer to `text`.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(starts_name)
        && text.chars().all(continues_name)
        && !["and", "or"].contains(&text)
}

/// The seconds in a formula that stands outside any case. Errors call it `origin`.
pub(crate) fn constant(origin: &str, text: &str) -> Result<f64> {
    let span = Span::whole(origin, text);
    let syntax = Syntax::parse(text, &span)?;
    if let Some(mistake) = syntax.mismatch(Dimension::Time, &BTreeMap::new()) {
        return Err(Error::input(format!("`{origin}` is a time, but \"{text}\" {mistake}")));
    }
    let expression = Scope::new(Vec::new(), false).resolve(&syntax)?;
    expression.constant().ok_or_else(|| span.error("expected a number, but this varies"))
}

/// The names of a case, and what the formulas in one place of it may depend on.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    names: Arc<BTreeMap<String, Expression>>,
    pub(super) tables: Arc<Vec<Table>>,
    pub(super) functions: Functions,
    /// Whether a closure has an eddy viscosity.
    has_eddies: bool,
    allowed: Uses,
    /// Completes "... cannot be used here: ".
    rule: &'static str,
}

impl Scope {
    /// A scope for plain numbers, which may depend on nothing.
    pub fn new(tables: Vec<Table>, has_eddies: bool) -> Self {
        let constants = CONSTANTS.map(|(name, value)| (name.to_owned(), value.into()));
        let variables = VARIABLES.map(|(name, variable)| (name.to_owned(), variable.into()));
        let diagnostics = Diagnostic::ALL
            .map(|(which, name, ..)| (name.to_owned(), Variable::Diagnostic(which).into()));
        Self {
            names: Arc::new(constants.into_iter().chain(variables).chain(diagnostics).collect()),
            tables: Arc::new(tables),
            functions: Functions::default(),
            has_eddies,
            allowed: Uses::NOTHING,
            rule: "this value is a number, or a formula of parameters",
        }
    }

    /// Adds a name, which hides any built-in one.
    pub fn define(&mut self, name: &str, value: impl Into<Expression>) {
        Arc::make_mut(&mut self.names).insert(name.to_owned(), value.into());
    }

    /// A copy for another place, whose `rule` explains why more is not `allowed`.
    pub fn allowing(&self, allowed: Uses, rule: &'static str) -> Self {
        Self { allowed, rule, ..self.clone() }
    }

    /// A copy in which the adjustable parameters are fixed at these `values`.
    pub fn fixing(mut self, values: &[f64]) -> Self {
        let fixed = |variable| match variable {
            Variable::Adjustable(number) => Some(values[number].into()),
            _ => None,
        };
        let names = Arc::make_mut(&mut self.names).values_mut();
        for value in names.filter(|value| value.uses().any_of(Uses::SETTINGS)) {
            *value = value.substitute(fixed);
        }
        self
    }

    /// A copy for the conditions on topography, which may use its normal too.
    pub fn with_normals(&self) -> Self {
        self.allowing(self.allowed.and(Uses::NORMAL), self.rule)
    }

    pub fn resolve(&self, syntax: &Syntax) -> Result<Expression> {
        let expression = match &syntax.node {
            Node::Number(value) => Ok((*value).into()),
            Node::Quantity(value, _, size) => Ok((value * size).into()),
            Node::Text(text) => {
                Err(Error::input(format!("expected a number, but found \"{text}\"")))
            }
            Node::Operator(operator) => self
                .resolve_all(&syntax.children)
                .map(|operands| Expression::new(Kind::Apply(*operator), operands)),
            Node::Name(name) => self.name(name).and_then(|value| self.permit(name, value)),
            Node::Call(name) => (self.call(name, &syntax.children))
                .and_then(|value| self.permit(&format!("{name}()"), value)),
        };
        match expression.map_err(|error| error.at(&syntax.span))? {
            deep if deep.depth() > DEEPEST_TREE => Err(syntax.span.error(format!(
                "with its definitions, this formula nests more than {DEEPEST_TREE} operations"
            ))),
            expression => Ok(expression),
        }
    }

    pub(super) fn resolve_all(&self, list: &[Syntax]) -> Result<Vec<Expression>> {
        list.iter().map(|syntax| self.resolve(syntax)).collect()
    }

    fn permit(&self, name: &str, value: Expression) -> Result<Expression> {
        if value.uses().any_of(Uses::NORMAL) && !self.allowed.any_of(Uses::NORMAL) {
            return Err(Error::input(format!(
                "`{name}` can be used only in a condition on the topography"
            )));
        }
        if value.uses().any_of(Uses::SETTINGS) && !self.allowed.any_of(Uses::SETTINGS) {
            return Err(Error::input(format!("`{name}` can be changed during the run, but this value cannot"))
                .help("adjustable parameters and auxiliary fields serve forcing, conditions, closures, particles and output"));
        }
        if !value.uses().at_most(self.allowed) {
            return Err(Error::input(format!("`{name}` cannot be used here: {}", self.rule)));
        }
        if value.uses().any_of(Uses::EDDIES) && !self.has_eddies {
            return Err(Error::input(format!(
                "`{name}` needs a smagorinsky, amd or k_epsilon closure"
            )));
        }
        Ok(value)
    }

    pub fn name(&self, name: &str) -> Result<Expression> {
        if let Some(value) = self.functions.argument(name).or(self.names.get(name)) {
            return Ok(value.clone());
        }
        let error = Error::input(format!("unknown name `{name}`"));
        if self.callable().any(|function| function == name) {
            return Err(error.help(format!("`{name}` is a function: write `{name}(...)`")));
        }
        if name == "s" {
            return Err(error.help("values are in SI already: write 1e-4, not 1e-4 m^2/s"));
        }
        let usable = self.names.iter().filter(|(_, value)| value.uses().at_most(self.allowed));
        Err(error.suggest(name, usable.map(|(name, _)| name)))
    }

    pub(super) fn field_count(&self) -> usize {
        let fields = self.names.values().filter_map(|value| match value.kind() {
            Kind::Variable(Variable::Field(field)) => Some(field + 1),
            _ => None,
        });
        fields.fold(0, usize::max)
    }

    pub(super) fn unknown_function(&self, name: &str) -> Error {
        let error = Error::input(format!("unknown function `{name}`"));
        if self.names.contains_key(name) {
            return error.help(format!("a product needs `*`: `{name} * (...)`"));
        }
        match name {
            "ln" => error.help("the natural logarithm is `log`"),
            "sind" | "cosd" | "tand" => {
                error.help("angles are in radians, as in sin(a * pi / 180)")
            }
            "coth" => error.help("write `1 / tanh(x)`"),
            "pow" => error.help("write a power as a^b"),
            "not" => error.help("write `1 - (condition)`, or turn the comparison around"),
            _ => error.suggest(name, self.callable()),
        }
    }
}
