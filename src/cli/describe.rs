//! A case's set-up, in words.

use crate::case::{Checkpointing, Interval, Output, Plan, Stepping};
use crate::error::Span;
use crate::formula::{TOPOGRAPHY, Table, WALL_NAMES};
use crate::grid::{AXIS_NAMES, W, Z};
use crate::human;
use crate::model::{ClosureKind, Initial, Model, ParticleSet, Selection};

/// A formula on one line.
fn text(span: &Span) -> String {
    span.text().split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn physics(model: &Model) -> String {
    let physics = &model.physics;
    let is_zero = |components: &[crate::formula::Expression]| {
        components.iter().all(|component| component.constant() == Some(0.0))
    };
    let mut parts =
        vec![format!("{} advection", if model.has_advection { model.scheme.name() } else { "no" })];
    parts.push(if is_zero(&physics.rotation) {
        format!("f = {} /s", human::number(model.coriolis))
    } else {
        format!("rotation of up to {} /s", human::number(physics.fastest_rotation))
    });
    parts.extend(physics.nonlinear_buoyancy.iter().map(|b| format!("buoyancy {}", text(&b.span))));
    if physics.upward[W] != 1.0 {
        let degrees = physics.upward[W].acos().to_degrees();
        parts.push(format!("gravity tilted by {}°", human::number(degrees)));
    }
    if !is_zero(&physics.stokes_drift) {
        parts.push("Stokes drift".into());
    }
    parts.extend(physics.closures.iter().filter_map(|closure| {
        let name = match &closure.kind {
            ClosureKind::Laplacian { .. } if closure.is_implicit => "diffusion",
            ClosureKind::Laplacian { coefficients, .. } if is_zero(coefficients) => return None,
            ClosureKind::Laplacian { .. } => "varying diffusion",
            ClosureKind::Biharmonic { .. } => "biharmonic diffusion",
            ClosureKind::Smagorinsky { .. } => "Smagorinsky closure",
            ClosureKind::MinimumDissipation { .. } => "minimum-dissipation closure",
            ClosureKind::KEpsilon(_) => "k-epsilon closure",
        };
        Some(format!("{}{name}", if closure.is_implicit { "implicit " } else { "" }))
    }));
    parts.join(", ")
}

pub(super) fn topography(model: &Model) -> Option<String> {
    let solid = model.grid.solid.as_ref()?;
    let basins = if solid.basins > 1 {
        format!(", in {} basins that do not connect", solid.basins)
    } else {
        String::new()
    };
    let (share, tolerance) =
        (human::number(100.0 * solid.fluid_share), human::number(model.pressure.tolerance));
    Some(format!("{share}% of the box is fluid{basins}; the pressure is solved to {tolerance}"))
}

/// The span of each coordinate, as dates where it has them.
pub(super) fn table(table: &Table) -> String {
    let spans = table.coordinates().iter().map(|along| {
        let [from, to] = along.ends().map(|end| along.describe(end));
        let gaps = match along.gaps.len() {
            0 => String::new(),
            1 => ", with a gap".into(),
            count => format!(", with {count} gaps"),
        };
        let points = human::count(along.points.len() as u64);
        format!("`{}` from {from} to {to} in {points} points{gaps}", along.by)
    });
    spans.collect::<Vec<_>>().join("; ")
}

pub(super) fn field(model: &Model, index: usize) -> String {
    let field = &model.fields[index];
    let mut parts = vec![match &field.initial {
        Initial::Zero => "starts at 0".to_owned(),
        Initial::Formula(formula) => format!("starts at {}", text(&formula.span)),
        Initial::Derived(formula) => format!("starts at {}", text(&formula.span)),
        Initial::File(file) => {
            let (source, how) =
                (&file.source, if file.interpolates { ", interpolated" } else { "" });
            format!("starts from `{}` in {}{how}", source.variable, source.path.display())
        }
    }];
    parts.extend(field.background.iter().map(|known| format!("background {}", text(&known.span))));
    parts.extend(field.forcing.iter().map(|(_, term)| format!("forcing {}", text(&term.span))));
    let walls = field.walls.as_flattened().iter().zip(WALL_NAMES.as_flattened());
    for (condition, wall) in walls.chain([(&field.topography, &TOPOGRAPHY)]) {
        parts.extend(condition.iter().map(|condition| {
            format!("{wall} {} {}", condition.kind.name(), text(&condition.formula.span))
        }));
    }
    parts.extend(field.sinking.iter().map(|sinking| {
        let bottom = if sinking.open_bottom { "through" } else { "onto" };
        format!("sinks at {}, {bottom} the bottom", text(&sinking.speed.span))
    }));
    let name = if index <= W { "viscosity" } else { "diffusivity" };
    match field.diffusivity.map(human::number) {
        [across, _, up] if across != up => {
            parts.push(format!("{name} {across} across and {up} up"))
        }
        [all, ..] if all != "0" => parts.push(format!("{name} {all}")),
        _ => {}
    }
    if field.buoyancy != 0.0 {
        parts.push(format!("buoyancy {} a unit", human::number(field.buoyancy)));
    }
    parts.join("; ")
}

pub(super) fn particles(model: &Model, set: &ParticleSet) -> String {
    let state: Vec<&str> = set.written()[Z + 1..].iter().map(|variable| &*variable.name).collect();
    let tracers: Vec<&str> = set.deposits.iter().map(|into| &*model.fields[into.0].name).collect();
    let lists = [("carrying", state), ("depositing into", tracers)];
    let lists = lists.into_iter().filter(|list| !list.1.is_empty());
    let parts = lists.map(|(verb, names)| format!("{verb} {}", names.join(", ")));
    let motion = [
        (!set.motion.is_advected, "not carried by the flow"),
        (set.motion.stops().contains(&true), "with a velocity of their own"),
        (set.motion.walk.is_some(), "on a random walk"),
        (set.motion.settles, "settling on the bottom"),
    ];
    let parts = motion.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()).chain(parts);
    [human::count(set.count as u64)].into_iter().chain(parts).collect::<Vec<_>>().join("; ")
}

pub(super) fn timing(plan: &Plan) -> String {
    let timing = &plan.timing;
    let ends = (timing.stop.map(human::duration).into_iter())
        .chain(timing.steps.map(|steps| format!("step {steps}")))
        .collect::<Vec<_>>();
    let stepping = match timing.stepping {
        Stepping::Fixed { .. } => "a fixed step".to_owned(),
        Stepping::Adaptive { cfl, .. } => format!("an adaptive step at CFL {cfl}"),
    };
    format!("from {} to {}, with {stepping}", human::duration(timing.start), ends.join(" or "))
}

fn every(interval: Interval) -> String {
    match interval {
        Interval::Time(every) => format!("every {}", human::duration(every)),
        Interval::Steps(1) => "every step".to_owned(),
        Interval::Steps(every) => format!("every {every} steps"),
    }
}

pub(super) fn output(model: &Model, output: &Output) -> String {
    let names = output.field_names(model).join(", ");
    let mut parts = vec![format!("{}: {names} in {}", output.file_name(), output.precision)];
    let selections = output.output_variables(model)[0].selections.iter().zip(AXIS_NAMES);
    for (selection, axis) in selections.filter(|_| output.particles(model).is_none()) {
        match selection {
            Selection::Whole => {}
            Selection::Slice(place) => {
                parts.push(format!("near {axis} = {}", human::number(*place)))
            }
            Selection::Stride(stride) => {
                parts.push(format!("at 1 in {stride} points along {axis}"))
            }
            Selection::Mean => parts.push(format!("averaged over {axis}")),
            Selection::Sum => parts.push(format!("integrated over {axis}")),
            Selection::Max => parts.push(format!("largest over {axis}")),
            Selection::Min => parts.push(format!("least over {axis}")),
            Selection::Spectrum => parts.push(format!("as spectra along {axis}")),
        }
    }
    if output.is_time_mean {
        let window = output.window.map_or("time".into(), human::duration);
        parts.push(format!("averaged over {window}"));
    }
    parts.push(every(output.interval));
    parts.join(", ")
}

pub(super) fn checkpoints(checkpoints: Checkpointing) -> String {
    let Checkpointing { every: time, every_steps, every_wall_time, keep } = checkpoints;
    let mut times = Vec::new();
    times.extend(time.map(Interval::Time).map(every));
    times.extend(every_steps.map(Interval::Steps).map(every));
    times.extend(every_wall_time.map(|seconds| every(Interval::Time(seconds)) + " of wall time"));
    times.push("at the end".into());
    let kept = if keep == usize::MAX { "all".into() } else { keep.to_string() };
    format!("{}; {kept} kept", times.join(", "))
}
