//! Reads how a set of particles moves.

use super::document::Node;
use super::terms::GridAtStart;
use super::values::Section;
use crate::error::Result;
use crate::formula::{Expression, Formula, Kind, Operator, RandomKey, Scope, Uses};
use crate::grid::{AXIS_NAMES, X, Y, Z};
use crate::human;
use crate::model::{Model, Motion, RandomWalk};

pub(super) const KEYS: [&str; 6] =
    ["advect", "velocity", "sinking", "diffusivity", "release", "at_bottom"];

/// The set `name` has so many `variables`, of which the last may be its time of release.
pub(super) fn read(
    name: &str,
    section: &Section,
    scope: &Scope,
    model: &Model,
    variables: usize,
    has_release: bool,
) -> Result<Motion> {
    let setting = GridAtStart { grid: &model.grid, start: model.start };
    let speed = |node: &Node| {
        setting.finite(node, scope, [false; 3], "the speed").map(|formula| formula.expression)
    };
    let given = section.optional("velocity", |node| node.section("a velocity", &AXIS_NAMES))?;
    let sinking = section.optional("sinking", speed)?;
    let mut velocity = [0.0; 3].map(Expression::from);
    for (axis, upward) in model.physics.upward.into_iter().enumerate() {
        let own = given.as_ref().and_then(|given| given.get(AXIS_NAMES[axis])).map(speed);
        let sinking = sinking.as_ref().filter(|_| upward != 0.0).map(|speed| speed * -upward);
        velocity[axis] = own.transpose()?.into_iter().chain(sinking).sum();
    }
    let settles = section.optional("at_bottom", |node| {
        match node.choice("rule", &[("reflect", false), ("settle", true)])? {
            true if !model.grid.bounded[Z] => {
                Err(node.error("settling needs a bottom, but z is periodic"))
            }
            settles => Ok(settles),
        }
    })?;
    let walk = section.optional("diffusivity", |node| {
        Ok(RandomWalk {
            diffusivity: diffusivities(node, scope, setting)?,
            random: RandomKey::new(model.seed, &format!("random walk of {name}")),
            counter: variables,
        })
    })?;
    Ok(Motion {
        is_advected: section.optional("advect", Node::flag)?.unwrap_or(true),
        velocity,
        walk,
        release: has_release.then(|| variables - 1),
        settles: settles.unwrap_or(false),
    })
}

fn diffusivities(node: &Node, scope: &Scope, setting: GridAtStart) -> Result<[Expression; 3]> {
    let read = |node: &Node| {
        let formula = node.formula(scope)?;
        match setting.range(&formula, [false; 3], "the diffusivity")? {
            Some([least, _]) if least < 0.0 => Err(node.error(format!(
                "a diffusivity cannot be negative, but this reaches {}",
                human::number(least)
            ))),
            _ => continuous(formula),
        }
    };
    if !node.is_table() {
        return read(node).map(|all| [X, Y, Z].map(|_| all.clone()));
    }
    let section = node.section("a diffusivity", &["horizontal", "vertical"])?;
    let along = |key| section.optional(key, read).map(|own| own.unwrap_or(0.0.into()));
    let horizontal = along("horizontal")?;
    Ok([horizontal.clone(), horizontal, along("vertical")?])
}

/// A jump in space has no gradient to drift along, and particles would gather on its quiet side. So
/// such a diffusivity is interpolated from the cell centres.
fn continuous(Formula { expression, span }: Formula) -> Result<Expression> {
    use Operator::*;
    let varies = |part: &Expression| {
        let of_the_water = Uses::FIELDS.and(Uses::EDDIES).and(Uses::DERIVED);
        part.uses().any_of(Uses::COORDINATES.and(of_the_water).and(Uses::DIFFUSIVE_FLUX))
    };
    let jumps = |part: &Expression| match part.kind() {
        Kind::Apply(If) => varies(&part.operands()[0]),
        Kind::Apply(Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual)
        | Kind::Apply(And | Or | Sign | Floor | Mod)
        | Kind::InCell => varies(part),
        _ => false,
    };
    match expression.any_part(jumps) {
        false => Ok(expression),
        true if expression.uses().any_of(Uses::PARTICLE) => Err(span
            .error("a diffusivity that uses a particle's state cannot also jump in space")
            .help("smooth the jump, as with tanh")),
        true => Ok(expression.within(Kind::Auxiliary { precise: false })),
    }
}
