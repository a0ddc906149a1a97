//! Reads `[[closure]]`.

use std::cell::RefCell;

use super::document::Node;
use super::names::Names;
use super::terms::GridAtStart;
use super::values::Section;
use crate::error::Result;
use crate::formula::{Expression, Formula, Uses};
use crate::grid::{VELOCITY_NAMES, X, Z};
use crate::model::{Closure, Coefficient, ConditionKind, Model};

const FIRST_TRACER: usize = VELOCITY_NAMES.len();
const MOST_CLOSURES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Laplacian,
    Biharmonic,
    Smagorinsky,
    MinimumDissipation,
}

const KINDS: [(&str, Kind); 4] = [
    ("laplacian", Kind::Laplacian),
    ("biharmonic", Kind::Biharmonic),
    ("smagorinsky", Kind::Smagorinsky),
    ("amd", Kind::MinimumDissipation),
];

fn list(node: &Node) -> Result<Vec<(Kind, &Node)>> {
    let closures = node.list().map_err(|error| error.help("write each one as [[closure]]"))?;
    if let Some(excess) = closures.get(MOST_CLOSURES) {
        return Err(excess.error(format!("a case can have at most {MOST_CLOSURES} closures")));
    }
    // The other keys depend on the kind, so a wrong kind is the mistake to report.
    let kind = |closure: &Node| {
        closure.entries()?;
        let kind = closure.get("kind").ok_or_else(|| closure.error("[[closure]] needs `kind`"))?;
        kind.choice("kind of closure", &KINDS)
    };
    closures.iter().map(|closure| Ok((kind(closure)?, closure))).collect()
}

pub(super) fn has_eddies(node: &Node) -> Result<bool> {
    let closures = list(node)?;
    Ok(closures.iter().any(|it| matches!(it.0, Kind::Smagorinsky | Kind::MinimumDissipation)))
}

pub(super) fn read(node: &Node, names: &Names, start: f64, model: &mut Model) -> Result<()> {
    for (kind, node) in list(node)? {
        let setting = GridAtStart { grid: &model.grid, start };
        let reader = Reader { names, setting, changing: RefCell::default() };
        let mut closure = match kind {
            Kind::Laplacian => reader.laplacian(node)?,
            Kind::Biharmonic => {
                let keys = ["kind", "acts_on", "viscosity", "diffusivity"];
                let section = node.section("a biharmonic closure", &keys)?;
                Closure::Biharmonic { coefficients: reader.coefficients(&section)? }
            }
            Kind::Smagorinsky => reader.smagorinsky(node)?,
            Kind::MinimumDissipation => reader.minimum_dissipation(node)?,
        };
        let is_biharmonic = kind == Kind::Biharmonic;
        let axes = if is_biharmonic { X..Z } else { closure.axes() };
        let changing = reader.changing.into_inner().into_iter();
        model.physics.coefficients.extend(changing.map(|formula| Coefficient {
            formula,
            axes: axes.clone(),
            is_biharmonic,
        }));
        if let Closure::Laplacian { axes, constants, coefficients } = &mut closure {
            for (field, coefficient) in model.fields.iter_mut().zip(coefficients) {
                constants.push(coefficient.constant().unwrap_or(0.0));
                let Some(constant) = coefficient.constant() else { continue };
                field.diffusivity[axes.clone()].iter_mut().for_each(|sum| *sum += constant);
                *coefficient = 0.0.into();
            }
        }
        let acts_on = node
            .get("acts_on")
            .map(|node| node.choice("part", &[("departure", false), ("total", true)]));
        model.physics.acts_on_total.push(acts_on.transpose()?.unwrap_or(false));
        model.physics.closures.push(closure);
        check_conditions(node, model)?;
    }
    Ok(())
}

/// A wall's value or gradient is either the total's or the departure's.
fn check_conditions(closure: &Node, model: &Model) -> Result<()> {
    for (index, field) in
        model.fields.iter().enumerate().filter(|(_, field)| field.background.is_some())
    {
        for (axis, walls) in field.walls.iter().enumerate() {
            let on_solid = field.topography.iter().filter(|_| model.grid.solid.is_some());
            let is_set =
                walls.iter().flatten().chain(on_solid).any(|wall| wall.kind != ConditionKind::Flux);
            if is_set
                && [false, true]
                    .iter()
                    .all(|part| model.mixing(index, axis).any(|own| own == *part))
            {
                let message = format!(
                    "`{}` has a value or a gradient at a wall or on the solid, so the closures that mix it there must agree on `acts_on`",
                    field.name
                );
                return Err(closure.error(message));
            }
        }
    }
    Ok(())
}

struct Reader<'a> {
    names: &'a Names,
    setting: GridAtStart<'a>,
    /// The coefficients that have been read, if they depend on time or on the fields.
    changing: RefCell<Vec<Formula>>,
}

impl Reader<'_> {
    fn laplacian(&self, node: &Node) -> Result<Closure> {
        let section = node.section(
            "[[closure]]",
            &["kind", "acts_on", "directions", "viscosity", "diffusivity"],
        )?;
        let directions = [("all", [0, 3]), ("horizontal", [0, 2]), ("vertical", [2, 3])];
        let [first, end] = section
            .optional("directions", |node| node.choice("directions", &directions))?
            .unwrap_or(directions[0].1);
        let coefficients = self.coefficients(&section)?;
        Ok(Closure::Laplacian { axes: first..end, constants: Vec::new(), coefficients })
    }

    fn smagorinsky(&self, node: &Node) -> Result<Closure> {
        let keys = ["kind", "acts_on", "constant", "stratification", "prandtl"];
        let section = node.section("a smagorinsky closure", &keys)?;
        let number = |key| section.optional(key, |node| self.at_least_zero(node));
        let positive = |node: &Node| node.positive(&self.names.numbers);
        Ok(Closure::Smagorinsky {
            constant: number("constant")?.unwrap_or(0.16),
            stratification: number("stratification")?.unwrap_or(1.0),
            prandtl: self.for_each_field(1.0, section.get("prandtl"), 1.0, positive)?,
        })
    }

    fn minimum_dissipation(&self, node: &Node) -> Result<Closure> {
        let section =
            node.section("an amd closure", &["kind", "acts_on", "constant", "tracer_constant"])?;
        let read = |node: &Node| self.at_least_zero(node);
        let constant = section.optional("constant", read)?.unwrap_or(1.0 / 3.0);
        let constants =
            self.for_each_field(constant, section.get("tracer_constant"), constant, read)?;
        Ok(Closure::MinimumDissipation { constants })
    }

    fn at_least_zero(&self, node: &Node) -> Result<f64> {
        match node.number(&self.names.numbers)? {
            value if value < 0.0 => Err(node.error("this cannot be negative")),
            value => Ok(value),
        }
    }

    fn coefficients(&self, section: &Section) -> Result<Vec<Expression>> {
        let read = |node: &Node| {
            let (formula, what) =
                (node.formula(&self.names.for_flux())?, "a viscosity or diffusivity");
            if formula.expression.uses().any_of(Uses::TIME.and(Uses::STATE)) {
                self.changing.borrow_mut().push(formula.clone());
            }
            match self.setting.range(&formula, [false; 3], what)? {
                Some([least, _]) if least < 0.0 => {
                    Err(node.error(format!("{what} cannot be negative")))
                }
                _ => Ok(formula.expression),
            }
        };
        let (viscosity, diffusivity) =
            (section.optional("viscosity", read)?, section.get("diffusivity"));
        if viscosity.is_none() && diffusivity.is_none() {
            return Err(section.lacks("`viscosity` or `diffusivity`"));
        }
        self.for_each_field(viscosity.unwrap_or(0.0.into()), diffusivity, 0.0.into(), read)
    }

    /// `tracers` is one value for them all, or a table of some. The others get the `default`.
    fn for_each_field<T: Clone>(
        &self,
        velocities: T,
        tracers: Option<&Node>,
        default: T,
        read: impl Fn(&Node) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut values = vec![default; self.names.fields.len() - FIRST_TRACER];
        match tracers {
            Some(table) if table.is_table() => {
                for entry in table.entries()? {
                    let tracer = self.names.tracer(&entry.key, &entry.key_span)?;
                    values[tracer - FIRST_TRACER] = read(&entry.node)?;
                }
            }
            Some(for_all) => values.fill(read(for_all)?),
            None => {}
        }
        Ok([vec![velocities; FIRST_TRACER], values].concat())
    }
}
