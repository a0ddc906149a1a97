//! Formulas, from text to something that either backend can run.
//!
//! Text is parsed to [`Syntax`], and resolved against a [`Scope`] to an [`Expression`], which means
//! the same at any point. The model places it on the grid, as nodes of a [`Graph`]. Those are put
//! in order as a [`Routine`], which an [`Evaluator`] runs a row at a time, or which is written out
//! as CUDA.

mod calls;
mod carbonate;
mod columns;
mod derivative;
mod diagnostic;
mod evaluate;
mod exponential_integral;
mod expression;
mod functions;
mod graph;
mod gridded;
mod interval;
mod lexer;
mod operator;
mod parser;
mod points;
mod random;
mod records;
mod routine;
mod scope;
mod seawater;
mod table;
mod table_calls;
#[cfg(test)]
mod tests;
mod uses;

pub(crate) use diagnostic::Diagnostic;
pub(crate) use evaluate::{Evaluator, Inputs, Row};
pub(crate) use expression::{Expression, Formula, Kind, Moment, Variable};
pub(crate) use graph::{Array, Graph, Id, Input, Node};
pub(crate) use gridded::{GriddedTable, Part};
pub(crate) use interval::Interval;
pub(crate) use operator::Operator;
pub(crate) use parser::Syntax;
pub(crate) use points::{Boundary, Ranges, Stagger, TOPOGRAPHY, WALL_NAMES, stagger_named};
pub(crate) use random::{Distribution, RandomKey};
pub(crate) use records::Records;
pub(crate) use routine::{Routine, Step};
pub(crate) use scope::{Scope, constant, is_name};
pub(crate) use table::{DataTable, Gap, Table};
pub(crate) use uses::Uses;
