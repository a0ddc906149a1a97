//! The names that a case defines, and what each kind of formula may use.

use super::document::{Entry, Node};
use super::quantities::quantity;
use super::tables::Data;
use crate::error::{Error, Result, Span};
use crate::formula::{Expression, Scope, Syntax, Uses, Variable, is_name};
use crate::grid::{VELOCITY_NAMES, W, Z};
use crate::model::{INDEX, Quantity};

const RESERVED: [&str; 10] =
    ["x", "y", "z", "t", "time", "time_bounds", "time_ends", "x_face", "y_face", "z_face"];
const LONGEST_NAME: usize = 64;
const MOST_NAMED_FORMULAS: usize = 1_000;
const MOST_TRACERS: usize = 100;
const MOST_ARGUMENTS: usize = 16;
const MOST_TABLES: usize = 100;
const MOST_PARTICLE_STATES: usize = 32;

const SPACE_AND_TIME: Uses = Uses::POSITION.and(Uses::TIME);

/// The entries of the sections that name things.
pub(super) struct Declared<'a> {
    pub parameters: &'a [Entry],
    pub definitions: &'a [Entry],
    pub fields: &'a [Entry],
    pub auxiliary: &'a [Entry],
    pub tables: &'a [Entry],
    /// The fields that a closure adds. The case may have entries for them too.
    pub added_fields: &'a [&'a str],
}

#[derive(Clone)]
pub(super) struct Names {
    /// The scope of plain numbers, which may use the parameters.
    pub numbers: Scope,
    /// u, v and w, then the tracers in the order of the case.
    pub fields: Vec<String>,
    pub definitions: Vec<Quantity>,
    /// The parameters that a program can change, with their first values.
    pub adjustable: Vec<(String, f64)>,
    pub data: Data,
}

impl Declared<'_> {
    fn tracers(&self) -> impl Iterator<Item = &Entry> {
        self.fields.iter().filter(|entry| !VELOCITY_NAMES.contains(&entry.key.as_str()))
    }

    /// Those of the added fields that have no entry.
    fn unlisted_fields(&self) -> impl Iterator<Item = &str> {
        self.added_fields
            .iter()
            .copied()
            .filter(|name| self.tracers().all(|entry| entry.key != *name))
    }

    /// `states` and `definitions` are those of one set of particles, if any.
    pub fn check(&self, states: &[Entry], definitions: &[Entry]) -> Result<()> {
        let mut taken: Vec<(&str, &str)> = VELOCITY_NAMES.map(|name| (name, "field")).to_vec();
        taken.extend(self.unlisted_fields().map(|name| (name, "field of the closure")));
        for (entries, most, what) in [
            (self.tracers().collect::<Vec<_>>(), MOST_TRACERS, "tracer"),
            (self.parameters.iter().collect(), MOST_NAMED_FORMULAS, "parameter"),
            (self.definitions.iter().collect(), MOST_NAMED_FORMULAS, "definition"),
            (self.auxiliary.iter().collect(), MOST_TRACERS, "auxiliary field"),
            (self.tables.iter().collect(), MOST_TABLES, "table"),
            (states.iter().collect(), MOST_PARTICLE_STATES, "state variable"),
            (definitions.iter().collect(), MOST_NAMED_FORMULAS, "definition"),
        ] {
            if let Some(excess) = entries.get(most) {
                let message = format!("a case can have at most {most} {what}s");
                return Err(excess.key_span.error(message));
            }
            for Entry { key, key_span, .. } in entries {
                check_name(key, &taken).map_err(|error| error.at(key_span))?;
                taken.push((key, if what == "tracer" { "field" } else { what }));
            }
        }
        Ok(())
    }
}

pub(super) fn check_name(name: &str, taken: &[(&str, &str)]) -> Result<()> {
    Err(if !is_name(name) || name.len() > LONGEST_NAME {
        Error::input(format!("`{name}` cannot be a name")).help(format!(
            "a name is up to {LONGEST_NAME} letters, digits and `_`, and starts with no digit"
        ))
    } else if RESERVED.contains(&name) {
        Error::input(format!("`{name}` is reserved for a coordinate; choose another name"))
    } else if let Some((_, what)) = taken.iter().find(|taken| taken.0 == name) {
        Error::input(format!(
            "`{name}` is already the name of a{} {what}",
            if what.starts_with('a') { "n" } else { "" }
        ))
    } else {
        return Ok(());
    })
}

/// A definition is a formula, or a table that holds one.
fn definition_formula(node: &Node) -> Result<&Node> {
    if !node.is_table() {
        return Ok(node);
    }
    let section =
        node.section("a definition", &["formula", "arguments", "units", "long_name", "at"])?;
    for of_output in ["units", "long_name", "at"] {
        section.at_most_one_of("arguments", of_output)?;
    }
    section.require("formula")
}

/// The names of a definition's arguments, if it is a function.
fn arguments(node: &Node) -> Result<Option<Vec<String>>> {
    let Some(list) = node.get("arguments") else { return Ok(None) };
    let mut names: Vec<String> = Vec::new();
    for item in list.list()? {
        let name = item.text()?;
        if names.len() == MOST_ARGUMENTS {
            return Err(item.error(format!("a function takes at most {MOST_ARGUMENTS} arguments")));
        }
        if !is_name(name) || names.iter().any(|taken| taken == name) {
            return Err(item.error(format!("`{name}` cannot be the name of a further argument")));
        }
        names.push(name.into());
    }
    Ok(Some(names))
}

impl Names {
    /// The names must have been checked.
    pub fn read(
        declared: &Declared,
        data: Data,
        has_eddies: bool,
        adjustable: Vec<(String, f64)>,
    ) -> Result<Self> {
        let fields = VELOCITY_NAMES.into_iter().chain(declared.tracers().map(|entry| &*entry.key));
        let mut names = Self {
            numbers: Scope::new(data.tables.clone(), has_eddies),
            fields: fields.chain(declared.unlisted_fields()).map(String::from).collect(),
            definitions: Vec::new(),
            adjustable,
            data,
        };
        for (index, name) in names.fields.iter().enumerate() {
            names.numbers.define(name, Variable::Field(index));
        }
        for (number, entry) in declared.auxiliary.iter().enumerate() {
            names.numbers.define(&entry.key, Variable::AuxiliaryField(number));
        }
        names.define_all(declared.parameters, declared.definitions).map(|()| names)
    }

    /// A copy with the names of one set of particles too, which must have been checked.
    pub fn with_particles(&self, states: &[Entry], definitions: &[Entry]) -> Result<Self> {
        let mut names = self.clone();
        for (variable, state) in (Z + 1..).zip(states) {
            names.numbers.define(&state.key, Variable::Particle(variable));
        }
        names.define_all(&[], definitions).map(|()| names)
    }

    fn define_all(&mut self, parameters: &[Entry], definitions: &[Entry]) -> Result<()> {
        let mut formulas = Vec::new();
        for entry in parameters {
            formulas.push((entry, entry.node.syntax()?));
        }
        for entry in definitions {
            formulas.push((entry, definition_formula(&entry.node)?.syntax()?));
        }
        // A misspelt name may be nearest to one that has no value yet.
        let arguments =
            formulas.iter().map(|(entry, _)| arguments(&entry.node)).collect::<Result<Vec<_>>>()?;
        for ((entry, _), _) in formulas.iter().zip(&arguments).filter(|it| it.1.is_none()) {
            self.numbers.define(&entry.key, f64::NAN);
        }
        for index in order_of_use(&formulas, &arguments, parameters.len())? {
            let (entry, syntax) = &formulas[index];
            if index < parameters.len() {
                let value = self.parameter(entry)?;
                self.numbers.define(&entry.key, value);
            } else if let Some(arguments) = &arguments[index] {
                self.numbers.define_function(&entry.key, arguments.clone(), syntax.clone())?;
            } else {
                self.define(entry)?;
            }
        }
        Ok(())
    }

    /// The field that `name` is, which must be a tracer.
    pub fn tracer(&self, name: &str, span: &Span) -> Result<usize> {
        let tracer = self.fields.iter().position(|field| field == name).filter(|field| *field > W);
        let unknown = || span.error(format!("unknown tracer `{name}`"));
        tracer.ok_or_else(|| unknown().suggest(name, &self.fields[W + 1..]))
    }

    /// A parameter that rests on an adjustable one follows it. The case has been read with all fixed.
    fn parameter(&self, Entry { key, node, .. }: &Entry) -> Result<Expression> {
        match self.adjustable.iter().position(|known| known.0 == *key) {
            Some(number) => Ok(Variable::Adjustable(number).into()),
            None if self.adjustable.is_empty() => node.number(&self.numbers).map(Expression::from),
            None => Ok(node.formula(&self.numbers.allowing(Uses::SETTINGS, ""))?.expression),
        }
    }

    fn define(&mut self, Entry { key, node, .. }: &Entry) -> Result<()> {
        let allowed = SPACE_AND_TIME.and(Uses::STATE).and(Uses::RANDOM);
        let quantity = quantity(
            key,
            node,
            definition_formula(node)?,
            &self.numbers.allowing(allowed, "").with_normals(),
        )?;
        self.numbers.define(key, &quantity.formula.expression);
        self.definitions.push(quantity);
        Ok(())
    }

    /// The plain numbers, with the adjustable parameters at their first values.
    fn at_start(&self) -> Scope {
        self.numbers.clone().fixing(&self.adjustable.iter().map(|it| it.1).collect::<Vec<_>>())
    }

    pub fn for_auxiliary_field(&self) -> Scope {
        let rule = "an auxiliary field starts from a formula of position and parameters";
        self.at_start().allowing(Uses::POSITION, rule)
    }

    pub fn for_background(&self) -> Scope {
        let rule = "a background is a formula of position, time and parameters";
        self.numbers.allowing(SPACE_AND_TIME, rule)
    }

    pub fn for_floor(&self) -> Scope {
        let horizontal = Uses::along(0).and(Uses::along(1)).and(Uses::GRID);
        self.numbers.allowing(horizontal, "the floor is a formula of x, y and parameters")
    }

    pub fn for_solid(&self) -> Scope {
        self.numbers.allowing(Uses::POSITION, "the solid is a formula of position and parameters")
    }

    pub fn for_initial(&self) -> Scope {
        let rule = "an initial value is a formula of position, parameters and other fields";
        let of_fields = Uses::FIELDS.and(Uses::DERIVED);
        self.at_start().allowing(SPACE_AND_TIME.and(Uses::RANDOM).and(of_fields), rule)
    }

    pub fn for_sinking(&self) -> Scope {
        self.numbers
            .allowing(Uses::POSITION, "a sinking speed is a formula of position and parameters")
    }

    /// The scope of where one of `count` particles starts, or else of its state there.
    pub fn for_particle_start(&self, count: usize, is_position: bool) -> Scope {
        let mut scope = self.at_start();
        let index = Expression::from(Variable::Particle(INDEX));
        for (name, value) in [("index", index), ("count", (count as f64).into())] {
            if scope.name(name).is_err() {
                scope.define(name, value);
            }
        }
        let allowed = Uses::PARTICLE.and(Uses::RANDOM);
        if is_position {
            let rule = "a particle's start is a formula of `index`, `count` and parameters";
            scope.allowing(allowed, rule)
        } else {
            let rule = "an initial state is a formula of x, y, z, `index`, `count` and parameters";
            scope.allowing(allowed.and(Uses::COORDINATES), rule)
        }
    }

    pub fn for_rotation(&self) -> Scope {
        self.numbers.allowing(Uses::along(1), "the rotation is a formula of y and parameters")
    }

    pub fn for_buoyancy(&self) -> Scope {
        let rule = "buoyancy is a formula of tracers, coordinates and parameters";
        self.numbers.allowing(Uses::COORDINATES.and(Uses::TRACERS), rule)
    }

    pub fn for_stokes_drift(&self) -> Scope {
        let rule = "the Stokes drift is a formula of z, t and parameters";
        self.numbers.allowing(Uses::along(2).and(Uses::TIME), rule)
    }

    pub fn for_forcing(&self) -> Scope {
        let rule =
            "a forcing cannot depend on the pressure, on a boundary total or on random numbers";
        self.numbers.allowing(SPACE_AND_TIME.and(Uses::STEPPED), rule)
    }

    pub fn for_output(&self) -> Scope {
        self.numbers
            .allowing(SPACE_AND_TIME.and(Uses::STATE), "random numbers are for initial values")
    }

    /// The scope of viscosities, and of fluxes through walls.
    pub fn for_flux(&self) -> Scope {
        let rule =
            "a flux cannot depend on a diffusive flux, dissipation, pressure or random numbers";
        let of_fields = Uses::FIELDS.and(Uses::EDDIES).and(Uses::DERIVED);
        self.numbers.allowing(SPACE_AND_TIME.and(of_fields).and(Uses::SETTINGS), rule)
    }

    /// The scope of values and gradients at walls.
    pub fn for_ghost(&self) -> Scope {
        let rule = "a wall's value or gradient is a formula of position, time and fields";
        self.numbers.allowing(SPACE_AND_TIME.and(Uses::FIELDS).and(Uses::SETTINGS), rule)
    }

    /// Resolves `z_faces`, in which `s` is the x of the row that the formula is evaluated on.
    pub fn for_z_faces(&self, syntax: &Syntax) -> Result<Scope> {
        if self.numbers.name("s").is_ok() && syntax.names().contains(&"s") {
            let message = "in z_faces, `s` runs from 0 to 1, but it is a parameter too";
            return Err(Error::input(message).help("rename the parameter"));
        }
        // The scope is yet to allow x, so this refuses any other name that depends on it.
        let mut scope =
            self.numbers.allowing(Uses::NOTHING, "z_faces is a formula of s and parameters");
        scope.define("s", 0.5);
        scope.resolve(syntax)?;
        scope.define("s", Variable::Coordinate(0));
        Ok(scope.allowing(Uses::along(0), ""))
    }
}

/// `scope`, with each of these parameters and definitions whose names it can resolve.
pub(super) fn with_those_that_resolve<'a>(
    mut scope: Scope,
    entries: impl Iterator<Item = &'a Entry>,
) -> Scope {
    let parsed =
        |entry: &'a Entry| Some((entry, definition_formula(&entry.node).ok()?.syntax().ok()?));
    let formulas: Vec<_> = entries.filter_map(parsed).collect();
    let arguments: Vec<_> =
        formulas.iter().map(|(entry, _)| arguments(&entry.node).ok().flatten()).collect();
    for at in order_of_use(&formulas, &arguments, 0).into_iter().flatten() {
        let (entry, syntax) = &formulas[at];
        match &arguments[at] {
            Some(names) => drop(scope.define_function(&entry.key, names.clone(), syntax.clone())),
            None => scope.resolve(syntax).into_iter().for_each(|it| scope.define(&entry.key, it)),
        }
    }
    scope
}

/// The positions of named formulas, each after those that it uses. The first are `parameters`.
/// Those with `arguments` are functions.
fn order_of_use(
    formulas: &[(&Entry, Syntax)],
    arguments: &[Option<Vec<String>>],
    parameters: usize,
) -> Result<Vec<usize>> {
    let position = |name: &str| formulas.iter().position(|(entry, _)| entry.key == name);
    let used = |((_, syntax), own): (&(_, Syntax), &Option<Vec<String>>)| {
        let is_free = |name: &&str| !own.iter().flatten().any(|argument| argument == name);
        let names = syntax.names().into_iter().filter(is_free).filter_map(position);
        let calls = syntax.calls().into_iter().filter_map(position);
        names.chain(calls.filter(|called| arguments[*called].is_some())).collect()
    };
    let uses: Vec<Vec<usize>> = formulas.iter().zip(arguments).map(used).collect();
    let (mut order, mut placed) = (Vec::new(), vec![false; formulas.len()]);
    for start in 0..formulas.len() {
        let mut chain = vec![start];
        while let Some(&current) = chain.last() {
            match uses[current].iter().find(|used| !placed[**used]) {
                Some(used) if chain.contains(used) => {
                    let cycle = chain.iter().skip_while(|link| *link != used).chain([used]);
                    let cycle: Vec<&str> = cycle.map(|link| &*formulas[*link].0.key).collect();
                    let what = if current < parameters { "parameters" } else { "definitions" };
                    let message = format!("{what} form a cycle: {}", cycle.join(" → "));
                    return Err(formulas[current].0.node.error(message));
                }
                Some(used) => chain.push(*used),
                None => {
                    if !std::mem::replace(&mut placed[current], true) {
                        order.push(current);
                    }
                    chain.pop();
                }
            }
        }
    }
    Ok(order)
}
