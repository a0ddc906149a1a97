//! Reads `[particles]`.

use super::document::{Entry, Node, Value};
use super::names::{Declared, Names};
use super::particle_starts::{RELEASE, Starts};
use super::plan::{Output, Timing};
use super::terms::GridAtStart;
use super::values::Section;
use super::{output, particle_motion, quantities};
use crate::error::Result;
use crate::formula::{Expression, Formula, Variable};
use crate::grid::AXIS_NAMES;
use crate::model::{
    Model, OutputVariable, ParticleSet, ParticleVariable, Quantity, Start, TRAJECTORY,
};
use crate::real::Precision;

const MOST_SETS: usize = 32;
/// No state can have this name.
const COUNTER: &str = "random steps";
const KEYS: [&str; 9] = ["x", "y", "z", "count", "file", "state", "define", "deposit", "weight"];
const OUTPUT_KEYS: [&str; 5] = ["sample", "every", "every_steps", "precision", "compress"];

pub(super) struct Reader<'a> {
    pub declared: &'a Declared<'a>,
    pub names: &'a Names,
    pub timing: &'a Timing,
    /// The entries of `[output]`.
    pub outputs: &'a [Entry],
    pub warnings: &'a mut Vec<String>,
}

impl Reader<'_> {
    /// Adds a set to the model, and its trajectories to the `outputs`.
    pub fn read(
        &mut self,
        entry: &Entry,
        model: &mut Model,
        outputs: &mut Vec<Output>,
    ) -> Result<()> {
        let (name, title) = (&entry.key, format!("[particles.{}]", entry.key));
        let refuse = |message: String| entry.key_span.error(message);
        if !entry.node.is_table() {
            return Err(refuse(format!("`{name}` must be inside a named set of particles"))
                .help("[particles.floats] writes floats.nc"));
        }
        if model.particles.len() == MOST_SETS {
            return Err(refuse(format!("a case can have at most {MOST_SETS} sets of particles")));
        }
        output::check_file_name(entry)?;
        let section = entry
            .node
            .section(&title, &[&KEYS[..], &particle_motion::KEYS, &OUTPUT_KEYS].concat())?;
        let (states, definitions) = (section.entries("state")?, section.entries("define")?);
        self.declared.check(states, definitions)?;
        let names = self.names.with_particles(states, definitions)?;
        let set = self.set(name, &section, &names, model)?;
        if OUTPUT_KEYS.iter().any(|key| section.get(key).is_some()) {
            if self.outputs.iter().any(|output| output.key == *name) {
                return Err(refuse(format!("[output.{name}] writes {name}.nc too")));
            }
            outputs.push(self.trajectories(entry, &section, &names, &set, model)?);
        }
        model.particles.push(set);
        Ok(())
    }

    fn set(
        &mut self,
        name: &str,
        section: &Section,
        names: &Names,
        model: &Model,
    ) -> Result<ParticleSet> {
        let (setting, scope) =
            (GridAtStart { grid: &model.grid, start: self.timing.start }, names.for_forcing());
        let formula = |node: &Node, what: &str| {
            setting.finite(node, &scope, [false; 3], what).map(|formula| formula.expression)
        };
        let mut given: Vec<(&str, Option<&Node>)> =
            AXIS_NAMES.map(|axis| (axis, section.get(axis))).to_vec();
        let mut rates: Vec<Expression> = Vec::new();
        for Entry { key, node, .. } in section.entries("state")? {
            let keys = ["initial", "rate", "units", "long_name"];
            let state = node.section("a particle's state", &keys)?;
            let rate =
                state.optional("rate", |rate| formula(rate, &format!("the rate of `{key}`")))?;
            given.push((key, state.get("initial")));
            rates.push(rate.unwrap_or(0.0.into()));
        }
        let Starts { count, starts, release, file } =
            Starts::read(section, &given, self.names, self.warnings)?;
        let has_release = release.is_some();
        let mut starts: Vec<(&str, Start)> =
            given.iter().map(|given| given.0).zip(starts).collect();
        starts.extend(release.map(|start| (RELEASE, start)));
        let motion =
            particle_motion::read(name, section, &scope, model, starts.len(), has_release)?;
        let zero = Formula { expression: 0.0.into(), span: section.span().clone() };
        starts.extend(motion.walk.as_ref().map(|_| (COUNTER, Start::Formula(zero))));
        let velocity = motion.velocity.iter().enumerate().map(|(axis, own)| {
            if motion.is_advected { own + Variable::Total(axis) } else { own.clone() }
        });
        let rates = velocity.chain(rates).chain(std::iter::repeat(0.0.into()));
        let variables = (starts.into_iter().zip(rates))
            .map(|((name, start), rate)| ParticleVariable { name: name.into(), start, rate })
            .collect();
        let weight = section.optional("weight", |node| formula(node, "the weight"))?;
        let mut deposits = Vec::new();
        for Entry { key, key_span, node } in section.entries("deposit")? {
            let (amount, is_optional) = deposit(node)?;
            if !is_optional || names.fields.contains(key) {
                let tracer = names.tracer(key, key_span)?;
                let amount = formula(amount, &format!("the deposit into `{key}`"))?;
                deposits.push((tracer, weight.iter().fold(amount, |amount, by| amount * by)));
            }
        }
        Ok(ParticleSet { name: name.into(), count, variables, motion, deposits, file })
    }

    /// The output of a set's trajectories: its own variables, and then the fields that it samples.
    fn trajectories(
        &self,
        entry: &Entry,
        section: &Section,
        names: &Names,
        set: &ParticleSet,
        model: &mut Model,
    ) -> Result<Output> {
        let mut written = Vec::new();
        for (number, ParticleVariable { name, .. }) in set.written().iter().enumerate() {
            let state = section.get("state").and_then(|states| states.get(name));
            let label = |key| state.and_then(|state| state.get(key)).map(Node::label).transpose();
            let span = state.unwrap_or(&entry.node).span.clone();
            written.push(Quantity {
                name: name.clone(),
                long_name: label("long_name")?,
                units: label("units")?.or((set.motion.release == Some(number)).then(|| "s".into())),
                points: [false; 3],
                formula: Formula { expression: Variable::Particle(number).into(), span },
            });
        }
        if let Some(list) = section.get("sample") {
            // The position and the state are written anyway.
            let is_own = |name: &str| written.iter().any(|own| own.name == name);
            let others = list.list()?.iter().filter(|item| !item.text().is_ok_and(is_own));
            let others = Node { value: Value::List(others.cloned().collect()), ..list.clone() };
            if !others.list()?.is_empty() {
                written.extend(quantities::read(Some(&others), &entry.node, names, model)?);
            }
        }
        if let Some(clash) = written.iter().find(|written| written.name == TRAJECTORY) {
            let message =
                format!("`{TRAJECTORY}` is the dimension of the file; choose another name");
            return Err(clash.formula.span.error(message));
        }
        let (first, number) = (model.output_variables.len(), model.particles.len());
        let variable = |quantity| OutputVariable::at_particles(quantity, number, set.count);
        model.output_variables.extend(written.into_iter().map(variable));
        Ok(Output {
            name: set.name.clone(),
            output_variables: first..model.output_variables.len(),
            changes: 0..0,
            interval: output::interval(section, names, self.timing)?,
            is_time_mean: false,
            window: None,
            precision: output::precision(section)?.unwrap_or(Precision::F64),
            compress: section.optional("compress", Node::flag)?.unwrap_or(false),
        })
    }
}

/// The formula of a deposit, and whether a case that lacks its tracer goes without it.
fn deposit(node: &Node) -> Result<(&Node, bool)> {
    if !node.is_table() {
        return Ok((node, false));
    }
    let section = node.section("a deposit", &["formula", "optional"])?;
    Ok((section.require("formula")?, section.optional("optional", Node::flag)?.unwrap_or(false)))
}
