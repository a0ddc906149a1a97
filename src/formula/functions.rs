//! Definitions that take arguments. A call is resolved as the formula with its arguments in place.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::calls::check_count;
use super::expression::Expression;
use super::parser::{DEEPEST_TREE, Syntax};
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::human;

/// Functions that each call the next twice would otherwise take for ever.
const MOST_EXPANDED: usize = 500_000;

#[derive(Clone, Debug)]
pub(super) struct Function {
    arguments: Vec<String>,
    body: Syntax,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Functions {
    all: Arc<BTreeMap<String, Function>>,
    /// The arguments of the call that is being resolved.
    arguments: Vec<(String, Expression)>,
    /// How deep the formulas of all the calls in progress nest.
    depth: usize,
    /// The operations that calls have added to the whole case.
    expanded: Arc<AtomicUsize>,
}

impl Functions {
    pub fn get(&self, name: &str) -> Option<&Function> {
        self.all.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.keys().map(String::as_str)
    }

    pub fn argument(&self, name: &str) -> Option<&Expression> {
        self.arguments.iter().find(|argument| argument.0 == name).map(|argument| &argument.1)
    }
}

impl Scope {
    /// Adds a function, which hides any built-in one. All that it uses must be defined.
    pub fn define_function(
        &mut self,
        name: &str,
        arguments: Vec<String>,
        body: Syntax,
    ) -> Result<()> {
        for used in body.names().into_iter().filter(|used| !arguments.iter().any(|it| it == used)) {
            self.name(used).map_err(|error| error.at(&body.span))?;
        }
        Arc::make_mut(&mut self.functions.all).insert(name.into(), Function { arguments, body });
        Ok(())
    }

    pub(super) fn expand(
        &self,
        name: &str,
        function: &Function,
        given: &[Syntax],
    ) -> Result<Expression> {
        let Function { arguments, body } = function;
        check_count(name, arguments.len(), given)?;
        if self.functions.expanded.fetch_add(body.size(), Ordering::Relaxed) > MOST_EXPANDED {
            let most = human::count(MOST_EXPANDED as u64);
            return Err(Error::input(format!("calls of functions come to over {most} operations")));
        }
        let mut inner = self.clone();
        inner.functions.depth += body.depth;
        if inner.functions.depth > DEEPEST_TREE {
            let message = format!("calls of functions nest more than {DEEPEST_TREE} operations");
            return Err(Error::input(message));
        }
        inner.functions.arguments =
            arguments.iter().cloned().zip(self.resolve_all(given)?).collect();
        inner.resolve(body)
    }
}
