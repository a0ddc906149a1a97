//! Reads `[[closure]]`.

use std::cell::RefCell;

use super::document::Node;
use super::names::Names;
use super::terms::GridAtStart;
use super::values::Section;
use crate::error::Result;
use crate::formula::{Expression, Formula, Uses};
use crate::grid::{Grid, VELOCITY_NAMES, X, Z};
use crate::model::{Closure, ClosureKind, Coefficient, ConditionKind, KEpsilon, Model};

const FIRST_TRACER: usize = VELOCITY_NAMES.len();
const MOST_CLOSURES: usize = 32;
/// The roughness lengths of a sandy bed and of a sea with small waves, in metres.
const ROUGHNESS: [(&str, f64); 2] = [("bottom_roughness", 0.001), ("top_roughness", 0.02)];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Laplacian,
    Biharmonic,
    Smagorinsky,
    MinimumDissipation,
    KEpsilon,
}

const KINDS: [(&str, Kind); 5] = [
    ("laplacian", Kind::Laplacian),
    ("biharmonic", Kind::Biharmonic),
    ("smagorinsky", Kind::Smagorinsky),
    ("amd", Kind::MinimumDissipation),
    ("k_epsilon", Kind::KEpsilon),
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
    Ok(list(node)?.iter().any(|it| !matches!(it.0, Kind::Laplacian | Kind::Biharmonic)))
}

/// The fields that the closures bring with them.
pub(super) fn added_fields(node: &Node) -> Result<&'static [&'static str]> {
    let has_k_epsilon = list(node)?.iter().any(|it| it.0 == Kind::KEpsilon);
    Ok(if has_k_epsilon { &KEpsilon::FIELDS } else { &[] })
}

pub(super) fn read(node: &Node, names: &Names, start: f64, model: &mut Model) -> Result<()> {
    for (name, node) in list(node)? {
        let setting = GridAtStart { grid: &model.grid, start };
        let reader = Reader { names, setting, changing: RefCell::default() };
        let mut kind = match name {
            Kind::Laplacian => reader.laplacian(node)?,
            Kind::Biharmonic => {
                let keys = ["kind", "acts_on", "viscosity", "diffusivity"];
                let section = node.section("a biharmonic closure", &keys)?;
                ClosureKind::Biharmonic { coefficients: reader.coefficients(&section)? }
            }
            Kind::Smagorinsky => reader.smagorinsky(node)?,
            Kind::MinimumDissipation => reader.minimum_dissipation(node)?,
            Kind::KEpsilon => reader.k_epsilon(node)?,
        };
        let is_biharmonic = name == Kind::Biharmonic;
        let axes = if is_biharmonic { X..Z } else { kind.axes() };
        let changing = reader.changing.into_inner().into_iter();
        let changing =
            changing.map(|formula| Coefficient { formula, axes: axes.clone(), is_biharmonic });
        model.physics.coefficients.extend(changing);
        let is_implicit = is_implicit(node, &kind, &model.grid)?;
        match &mut kind {
            ClosureKind::Laplacian { constants, coefficients, .. } if !is_implicit => {
                for ((field, coefficient), constant) in
                    model.fields.iter_mut().zip(coefficients).zip(constants)
                {
                    let Some(value) = coefficient.constant() else { continue };
                    field.diffusivity[axes.clone()].iter_mut().for_each(|sum| *sum += value);
                    (*coefficient, *constant) = (0.0.into(), value);
                }
            }
            ClosureKind::KEpsilon(_) if model.physics.k_epsilon().is_some() => {
                return Err(node.error("a case can have only one k_epsilon closure"));
            }
            &mut ClosureKind::KEpsilon(KEpsilon { tke, epsilon, .. }) => {
                for (field, long_name, units) in [
                    (tke, "turbulent kinetic energy", "m2 s-2"),
                    (epsilon, "dissipation of turbulent kinetic energy", "m2 s-3"),
                ] {
                    model.fields[field].long_name.get_or_insert_with(|| long_name.into());
                    model.fields[field].units.get_or_insert_with(|| units.into());
                }
            }
            _ => {}
        }
        let parts = [("departure", false), ("total", true)];
        let acts_on = node.get("acts_on").map(|node| node.choice("part", &parts)).transpose()?;
        model.physics.closures.push(Closure {
            kind,
            acts_on_total: acts_on.unwrap_or(false),
            is_implicit,
        });
        check_conditions(node, model)?;
    }
    Ok(())
}

fn is_implicit(closure: &Node, kind: &ClosureKind, grid: &Grid) -> Result<bool> {
    let (given, is_k_epsilon) = (closure.get("implicit"), matches!(kind, ClosureKind::KEpsilon(_)));
    let place = given.unwrap_or(closure);
    match given.map_or(Ok(is_k_epsilon), Node::flag)? {
        false if is_k_epsilon => Err(place.error("k_epsilon is always implicit")),
        true if !kind.axes().contains(&Z) => {
            Err(place.error("only mixing along z can be implicit, and this closure has none"))
        }
        true if !grid.bounded[Z] => {
            Err(place.error("implicit mixing needs a top and a bottom, but z is periodic"))
        }
        is_implicit => Ok(is_implicit),
    }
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
    fn laplacian(&self, node: &Node) -> Result<ClosureKind> {
        let section = node.section(
            "[[closure]]",
            &["kind", "acts_on", "implicit", "directions", "viscosity", "diffusivity"],
        )?;
        let directions = [("all", [0, 3]), ("horizontal", [0, 2]), ("vertical", [2, 3])];
        let [first, end] = section
            .optional("directions", |node| node.choice("directions", &directions))?
            .unwrap_or(directions[0].1);
        let coefficients = self.coefficients(&section)?;
        Ok(ClosureKind::Laplacian {
            axes: first..end,
            constants: vec![0.0; coefficients.len()],
            coefficients,
        })
    }

    fn smagorinsky(&self, node: &Node) -> Result<ClosureKind> {
        let keys = ["kind", "acts_on", "implicit", "constant", "stratification", "prandtl"];
        let section = node.section("a smagorinsky closure", &keys)?;
        let number = |key| section.optional(key, |node| self.at_least_zero(node));
        let positive = |node: &Node| node.positive(&self.names.numbers);
        Ok(ClosureKind::Smagorinsky {
            constant: number("constant")?.unwrap_or(0.16),
            stratification: number("stratification")?.unwrap_or(1.0),
            prandtl: self.for_each_field(1.0, section.get("prandtl"), 1.0, positive)?,
        })
    }

    fn minimum_dissipation(&self, node: &Node) -> Result<ClosureKind> {
        let section = node.section(
            "an amd closure",
            &["kind", "acts_on", "implicit", "constant", "tracer_constant"],
        )?;
        let read = |node: &Node| self.at_least_zero(node);
        let constant = section.optional("constant", read)?.unwrap_or(1.0 / 3.0);
        let constants =
            self.for_each_field(constant, section.get("tracer_constant"), constant, read)?;
        Ok(ClosureKind::MinimumDissipation { constants })
    }

    fn k_epsilon(&self, node: &Node) -> Result<ClosureKind> {
        let keys = ["kind", "acts_on", "implicit", ROUGHNESS[0].0, ROUGHNESS[1].0];
        let section = node.section("a k_epsilon closure", &keys)?;
        let [bottom, top] = ROUGHNESS.map(|(key, default)| {
            section.get(key).map_or(Ok(default), |node| node.positive(&self.names.numbers))
        });
        let [tke, epsilon] = KEpsilon::FIELDS.map(|name| self.names.tracer(name, &node.span));
        Ok(ClosureKind::KEpsilon(KEpsilon {
            tke: tke?,
            epsilon: epsilon?,
            roughness: [bottom?, top?],
        }))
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
