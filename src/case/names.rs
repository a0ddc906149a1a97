//! The names that a case defines, and what each kind of formula may use.

use super::document::Entry;
use crate::error::{Error, Result};
use crate::formula::{Expression, Scope, Syntax, Variable, is_name};
use crate::model::VELOCITY_NAMES;

const RESERVED: [&str; 8] = ["x", "y", "z", "t", "time", "x_face", "y_face", "z_face"];
const LONGEST_NAME: usize = 64;
const MOST_PARAMETERS: usize = 1_000;
const MOST_TRACERS: usize = 100;

pub(super) struct Names {
    /// For plain numbers, which may use the parameters.
    pub numbers: Scope,
    /// u, v and w, then the tracers in the order of the case.
    pub fields: Vec<String>,
    parameters: Vec<String>,
}

impl Names {
    pub fn read(parameters: &[Entry], fields: &[Entry]) -> Result<Self> {
        let mut names = Self {
            numbers: Scope::new(),
            fields: VELOCITY_NAMES.map(String::from).to_vec(),
            parameters: Vec::new(),
        };
        let tracers: Vec<&Entry> =
            fields.iter().filter(|entry| !VELOCITY_NAMES.contains(&entry.key.as_str())).collect();
        for (entries, most, what) in [
            (tracers.iter().copied().nth(MOST_TRACERS), MOST_TRACERS, "tracers"),
            (parameters.get(MOST_PARAMETERS), MOST_PARAMETERS, "parameters"),
        ] {
            if let Some(excess) = entries {
                let message = format!("a case can have at most {most} {what}");
                return Err(Error::input(message).at(&excess.key_span));
            }
        }
        for tracer in tracers {
            names.check_new(tracer)?;
            names.fields.push(tracer.key.clone());
        }
        for field in &names.fields {
            names.numbers.withhold(field);
        }
        for parameter in parameters {
            names.check_new(parameter)?;
            names.parameters.push(parameter.key.clone());
        }
        names.evaluate(parameters)?;
        Ok(names)
    }

    fn check_new(&self, Entry { key, key_span, .. }: &Entry) -> Result<()> {
        let error = if !is_name(key) || key.len() > LONGEST_NAME {
            Error::input(format!("`{key}` cannot be a name")).help(format!(
                "a name is up to {LONGEST_NAME} letters, digits and `_`, and starts with no digit"
            ))
        } else if RESERVED.contains(&key.as_str()) {
            Error::input(format!("`{key}` is reserved for a coordinate; choose another name"))
        } else if self.fields.contains(key) {
            Error::input(format!("`{key}` is already the name of a field"))
        } else {
            return Ok(());
        };
        Err(error.at(key_span))
    }

    /// Defines each parameter once those that it uses are defined.
    fn evaluate(&mut self, parameters: &[Entry]) -> Result<()> {
        let position = |name: &str| parameters.iter().position(|entry| entry.key == name);
        let mut uses = Vec::new();
        for parameter in parameters {
            let syntax = parameter.node.syntax()?;
            uses.push(syntax.names().into_iter().filter_map(position).collect::<Vec<usize>>());
            // A misspelt name may be nearest to a parameter that has no value yet.
            self.numbers.define(&parameter.key, Expression::Constant(f64::NAN));
        }
        let mut defined = vec![false; parameters.len()];
        for start in 0..parameters.len() {
            let mut chain = vec![start];
            while let Some(&current) = chain.last() {
                let Entry { key, node, .. } = &parameters[current];
                match uses[current].iter().find(|used| !defined[**used]) {
                    Some(used) if chain.contains(used) => {
                        let cycle = chain.iter().skip_while(|link| *link != used).chain([used]);
                        let cycle: Vec<&str> = cycle.map(|link| &*parameters[*link].key).collect();
                        let cycle = cycle.join(" → ");
                        return Err(node.error(format!("parameters form a cycle: {cycle}")));
                    }
                    Some(used) => chain.push(*used),
                    None => {
                        let value = node.number(&self.numbers)?;
                        self.numbers.define(key, Expression::Constant(value));
                        defined[current] = true;
                        chain.pop();
                    }
                }
            }
        }
        Ok(())
    }

    fn is_taken(&self, name: &str) -> bool {
        self.parameters.iter().chain(&self.fields).any(|taken| taken == name)
    }

    pub fn for_background(&self) -> Scope {
        self.numbers
            .with_rule("a background is steady, a formula of position and parameters")
            .with_position(|name| self.is_taken(name))
    }

    pub fn for_initial(&self, start: f64) -> Scope {
        let mut scope = self
            .for_background()
            .with_rule("an initial value is a formula of position and parameters")
            .with_random();
        scope.define("t", Expression::Constant(start));
        scope
    }

    pub fn for_buoyancy(&self) -> Scope {
        let mut scope = self.numbers.with_rule("buoyancy is a formula of tracers and parameters");
        for (field, name) in self.fields.iter().enumerate().skip(VELOCITY_NAMES.len()) {
            scope.define(name, Expression::Variable(Variable::Field(field)));
        }
        scope
    }

    /// Here `s` is the first coordinate of the row that the formula is evaluated on.
    pub fn for_z_faces(&self, syntax: &Syntax) -> Result<Scope> {
        if self.parameters.iter().any(|name| name == "s") && syntax.names().contains(&"s") {
            return Err(Error::input(
                "in z_faces, `s` runs from 0 to 1, but it is a parameter too",
            )
            .help("rename the parameter"));
        }
        let mut scope = self.numbers.with_rule("z_faces is a formula of s and parameters");
        scope.define("s", Expression::Variable(Variable::Coordinate(0)));
        Ok(scope)
    }
}
