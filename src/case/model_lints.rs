//! Warns of physics that is allowed, but is probably not what was meant.

use crate::discretisation::{AuxiliaryPass, DiscreteModel};
use crate::equations::Equations;
use crate::formula::{Expression, Formula, Operator, Variable, WALL_NAMES};
use crate::grid::{Location, W, Y, Z};
use crate::human;
use crate::lowering::{Filling, Sampled};
use crate::model::{Closure, ConditionKind, Initial};

pub(super) fn of_model(model: &DiscreteModel) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, field) in model.fields.iter().enumerate() {
        for axis in (0..3).filter(|axis| model.mixing(index, *axis).next().is_none()) {
            for (condition, wall) in field.walls[axis].iter().zip(WALL_NAMES[axis]) {
                let kind = condition.as_ref().map(|condition| condition.kind);
                if let Some(kind) = kind.filter(|kind| *kind != ConditionKind::Flux) {
                    let (kind, name) = (kind.name(), &field.name);
                    warnings.push(format!("the {wall} {kind} of `{name}` acts only through diffusion, and there is none"));
                }
            }
        }
    }
    warnings.extend(
        (0..model.fields.len()).filter_map(|field| idle_topography_condition(model, field)),
    );
    if !model.has_advection && model.fields.iter().any(|field| field.background.is_some()) {
        warnings
            .push("with no advection, the backgrounds carry nothing and are not carried".into());
    }
    let varies = |component: &Expression| component.varies_along(Y);
    if model.physics.rotation.iter().any(varies) && !model.grid.bounded[Y] && !model.grid.is_flat(Y)
    {
        warnings
            .push("the rotation varies with y, which is periodic, so it jumps at the edge".into());
    }
    warnings.extend(tilted_gravity(model));
    warnings.extend(falling_box(model));
    warnings.extend(divergent_background(model));
    warnings
}

fn idle_topography_condition(model: &DiscreteModel, index: usize) -> Option<String> {
    let (kind, name) = (model.fields[index].topography.as_ref()?.kind, &model.fields[index].name);
    let is_mixed = (0..3).any(|axis| model.mixing(index, axis).next().is_some());
    let cause = match kind {
        _ if model.grid.solid.is_none() => "has no effect, since no cell is solid",
        ConditionKind::Value | ConditionKind::Gradient if !is_mixed => {
            "acts only through diffusion, and there is none"
        }
        _ => return None,
    };
    Some(format!("the {} of `{name}` on the topography {cause}", kind.name()))
}

/// Names what keeps to the grid's z, when gravity does not.
fn tilted_gravity(model: &DiscreteModel) -> Option<String> {
    let physics = &model.physics;
    let is_zero = |part: &Expression| part.constant() == Some(0.0);
    let is_integral = |pass: &AuxiliaryPass| pass.filling().is_some_and(Filling::is_integral);
    let is_directed = |closure: &Closure| closure.kind.axes().len() < 3;
    let is_upright = physics.fastest_rotation > 0.0 && physics.rotation[..Z].iter().all(is_zero);
    let uses = [
        ("the rotation", is_upright),
        ("a horizontal or vertical closure", physics.closures.iter().any(is_directed)),
        ("`integral_from_top`", model.routines.passes.iter().any(is_integral)),
        ("the Stokes drift", !physics.stokes_drift.iter().all(is_zero)),
    ];
    let used: Vec<&str> = uses.into_iter().filter(|item| item.1).map(|item| item.0).collect();
    let used = used.join(", and for ");
    (physics.upward[..Z] != [0.0; 2] && !used.is_empty())
        .then(|| format!("gravity is tilted, but the grid's z is still the vertical for {used}"))
}

/// With no lids, no pressure holds up the mean buoyancy.
fn falling_box(model: &DiscreteModel) -> Option<String> {
    if model.grid.bounded[Z] {
        return None;
    }
    let formula = |field: usize| match &model.fields[field].initial {
        Initial::Formula(formula) => Some(formula),
        _ => None,
    };
    let span = (W + 1..model.fields.len()).find_map(formula)?.span.clone();
    let expression = Equations::new(model)
        .buoyancy_at(|field| formula(field).map_or(0.0.into(), |own| own.expression.clone()));
    let [least, most] = Sampled::new(Formula { expression, span }, &model.grid, [false; 3])
        .ok()?
        .extremes(&model.grid, model.start);
    (least.value * most.value > 0.0).then(|| {
        "the buoyancy has one sign everywhere, and z is periodic, so the whole fluid will rise or fall; give its mean as a background".into()
    })
}

/// Advection is in flux form, so a background flow that diverges acts as a source of every field.
fn divergent_background(model: &DiscreteModel) -> Option<String> {
    let flow = || (0..3).filter_map(|axis| Some((axis, model.fields[axis].background.as_ref()?)));
    let span = &flow().next()?.1.span;
    let largest = |expression| {
        let sampled =
            Sampled::new(Formula { expression, span: span.clone() }, &model.grid, [false; 3]);
        let extremes = sampled.ok()?.extremes(&model.grid, 0.0);
        extremes.into_iter().max_by(|a, b| a.value.abs().total_cmp(&b.value.abs()))
    };
    let over_axes = |term: &dyn Fn(usize, &Expression) -> Expression| {
        largest(flow().map(|(axis, velocity)| term(axis, &velocity.expression)).sum())
    };
    let difference =
        |axis, velocity: &Expression| velocity.at(Location::Face(axis).stagger()).difference(axis);
    let on_grid = over_axes(&difference)?;
    let strain =
        over_axes(&|axis, velocity| difference(axis, velocity).unary(Operator::Abs))?.value;
    let exact = over_axes(&|axis, velocity| velocity.partial(Variable::Coordinate(axis)))?.value;
    // Differences give a smooth flow a little divergence of their own, and a derivative misses a jump.
    let allowed = if exact.abs() > 1e-6 * strain { 1e-6 } else { 0.1 };
    (on_grid.value.abs() > allowed * strain).then(|| {
        let (value, position) = (human::number(on_grid.value), on_grid.position);
        format!("the background flow has a divergence of {value} 1/s at {position}, where it will make or destroy every field")
    })
}
