//! Formulas: text is parsed to [`Syntax`], resolved against a [`Scope`] to an [`Expression`], and
//! evaluated a row of points at a time.

mod evaluate;
mod expression;
mod lexer;
mod operator;
mod parser;
mod random;
mod scope;
#[cfg(test)]
mod tests;

pub(crate) use evaluate::Row;
pub(crate) use expression::{Expression, Variable};
pub(crate) use parser::{Syntax, seconds_in};
pub(crate) use random::RandomKey;
pub(crate) use scope::{Scope, is_name};
