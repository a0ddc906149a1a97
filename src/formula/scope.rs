//! Resolves the names in a formula.

use std::collections::BTreeMap;

use super::expression::{Expression, Variable};
use super::lexer::{continues_name, starts_name};
use super::operator::{FUNCTIONS, Operator};
use super::parser::{Node, Syntax};
use super::random::Distribution;
use crate::error::{Error, Result};

const CONSTANTS: [(&str, f64); 4] =
    [("pi", std::f64::consts::PI), ("minute", 60.0), ("hour", 3_600.0), ("day", 86_400.0)];

const RANDOM_FUNCTIONS: [(&str, Distribution); 2] =
    [("rand", Distribution::Uniform), ("randn", Distribution::Normal)];

const COORDINATES: [&str; 3] = ["x", "y", "z"];
const SPACINGS: [&str; 3] = ["dx", "dy", "dz"];

/// Whether a formula could refer to `text`.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(starts_name)
        && text.chars().all(continues_name)
        && !["and", "or"].contains(&text)
}

/// What the formulas in one place of a case may name.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// `None` marks a name that exists in the case but cannot be used in this place.
    names: BTreeMap<String, Option<Expression>>,
    random: bool,
    /// Completes "... cannot be used here: ".
    rule: &'static str,
}

impl Scope {
    pub fn new() -> Self {
        let constants = CONSTANTS.map(|(name, value)| (name, Some(Expression::Constant(value))));
        let withheld = COORDINATES.iter().chain(&SPACINGS).chain(&["t"]).map(|name| (*name, None));
        Self {
            names: withheld.chain(constants).map(|(name, value)| (name.into(), value)).collect(),
            random: false,
            rule: "this value is a number, or a formula of parameters",
        }
    }

    pub fn define(&mut self, name: &str, value: Expression) {
        self.names.insert(name.to_owned(), Some(value));
    }

    pub fn withhold(&mut self, name: &str) {
        self.names.insert(name.to_owned(), None);
    }

    /// A copy for another place, whose `rule` explains a refused name.
    pub fn with_rule(&self, rule: &'static str) -> Self {
        Self { rule, ..self.clone() }
    }

    /// Adds the coordinates, and those spacings that no name of the user's hides.
    pub fn with_position(mut self, is_taken: impl Fn(&str) -> bool) -> Self {
        for axis in 0..3 {
            self.define(COORDINATES[axis], Expression::Variable(Variable::Coordinate(axis)));
            if !is_taken(SPACINGS[axis]) {
                self.define(SPACINGS[axis], Expression::Variable(Variable::Spacing(axis)));
            }
        }
        self
    }

    pub fn with_random(self) -> Self {
        Self { random: true, ..self }
    }

    pub fn resolve(&self, syntax: &Syntax) -> Result<Expression> {
        self.resolve_counting(syntax, &mut 0)
    }

    fn resolve_counting(&self, syntax: &Syntax, random_calls: &mut u32) -> Result<Expression> {
        match &syntax.node {
            Node::Number(value) => Ok(Expression::Constant(*value)),
            Node::Quantity(value, _, size) => Ok(Expression::Constant(value * size)),
            Node::Operator(operator) => self
                .resolve_all(&syntax.children, random_calls)
                .map(|arguments| Expression::apply(*operator, arguments)),
            Node::Name(name) => self.name(name),
            Node::Call(name) => self.call(name, &syntax.children, random_calls),
        }
        .map_err(|error| error.at(&syntax.span))
    }

    fn resolve_all(&self, list: &[Syntax], random_calls: &mut u32) -> Result<Vec<Expression>> {
        list.iter().map(|syntax| self.resolve_counting(syntax, random_calls)).collect()
    }

    fn refuse(&self, name: &str) -> Error {
        Error::input(format!("`{name}` cannot be used here: {}", self.rule))
    }

    fn name(&self, name: &str) -> Result<Expression> {
        if let Some(value) = self.names.get(name) {
            return value.clone().ok_or_else(|| self.refuse(name));
        }
        let error = Error::input(format!("unknown name `{name}`"));
        if function_names().any(|function| function == name) {
            return Err(error.help(format!("`{name}` is a function: write `{name}(...)`")));
        }
        if name == "s" {
            return Err(error.help("values are in SI already: write 1e-4, not 1e-4 m^2/s"));
        }
        let usable = self.names.iter().filter(|(_, value)| value.is_some());
        Err(error.suggest(name, usable.map(|(name, _)| name)))
    }

    fn unknown_function(&self, name: &str) -> Error {
        let error = Error::input(format!("unknown function `{name}`"));
        if self.names.contains_key(name) {
            return error.help(format!("a product needs `*`: `{name} * (...)`"));
        }
        error.suggest(name, function_names())
    }

    fn call(&self, name: &str, arguments: &[Syntax], random_calls: &mut u32) -> Result<Expression> {
        let miscounted = |expected: usize| {
            let plural = if expected == 1 { "" } else { "s" };
            let given = arguments.len();
            Error::input(format!("`{name}` takes {expected} argument{plural}, not {given}"))
        };
        if let Some(&(_, distribution)) = RANDOM_FUNCTIONS.iter().find(|entry| entry.0 == name) {
            if !self.random {
                return Err(self.refuse(&format!("{name}()")));
            }
            if !arguments.is_empty() {
                return Err(miscounted(0));
            }
            *random_calls += 1;
            return Ok(Expression::Random { distribution, call: *random_calls - 1 });
        }
        let Some(&(_, operator, expected)) = FUNCTIONS.iter().find(|entry| entry.0 == name) else {
            return Err(self.unknown_function(name));
        };
        let arguments = self.resolve_all(arguments, random_calls)?;
        if arguments.len() == expected {
            return Ok(Expression::apply(operator, arguments));
        }
        if matches!(operator, Operator::Min | Operator::Max) && arguments.len() > expected {
            return Ok(pairwise(operator, &arguments));
        }
        Err(miscounted(expected))
    }
}

/// Applies an associative operator as a balanced tree, so that long lists stay shallow.
fn pairwise(operator: Operator, arguments: &[Expression]) -> Expression {
    if let [only] = arguments {
        return only.clone();
    }
    let (left, right) = arguments.split_at(arguments.len() / 2);
    Expression::apply(operator, vec![pairwise(operator, left), pairwise(operator, right)])
}

fn function_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|entry| entry.0).chain(RANDOM_FUNCTIONS.iter().map(|entry| entry.0))
}
