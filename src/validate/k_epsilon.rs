//! The k-ε closure under a wind, under cooling and over a rough floor, against the laws of those layers.

use super::harness::parameters;
use super::measures::{largest, peak};
use super::{Check, Findings, Harness};
use crate::case::Case;
use crate::error::Result;
use crate::plot::{Chart, Curve, Spacing};

/// Price's law is a fit to experiments, and is no better. A cell is 1.5% of the last depth.
const WIND_TOLERANCE: f64 = 0.05;
/// The law of entrainment is no better: a ratio of 0.1 or 0.3, for its 0.2, changes the depth by 7%.
const COOLING_TOLERANCE: f64 = 0.1;
/// The law holds in the lowest tenth of the flow.
const WALL_LAYER: f64 = 0.1;
/// Differences across the first cells, where the shear goes as 1/z, are off by a few percent.
const WALL_TOLERANCE: f64 = 0.05;

pub(super) fn kato_phillips(harness: &Harness) -> Result<Findings> {
    let case = harness.case("kato_phillips.toml", &[])?;
    let [constant, u_star, n] = parameters(&case, ["known_constant", "u_star", "N"])?;
    deepening(harness, &case, "Price's law", |t| constant * u_star * (t / n).sqrt(), WIND_TOLERANCE)
}

pub(super) fn cooled_column(harness: &Harness) -> Result<Findings> {
    let case = harness.case("cooled_column.toml", &[])?;
    let [constant, loss, n2] = parameters(&case, ["known_constant", "B", "N2"])?;
    deepening(
        harness,
        &case,
        "entrainment law",
        |t| (constant * loss * t / n2).sqrt(),
        COOLING_TOLERANCE,
    )
}

/// Holds the last depth of the greatest stratification to a `law` of time.
fn deepening(
    harness: &Harness,
    case: &Case,
    name: &str,
    law: impl Fn(f64) -> f64,
    tolerance: f64,
) -> Result<Findings> {
    let [times, z, b] = harness.record(case)?.read("profiles", ["time", "z", "b"])?;
    let depth = |b: &[f64]| {
        let jumps = z.windows(2).zip(b.windows(2)).map(|(z, b)| (0.5 * (z[0] + z[1]), b[1] - b[0]));
        -peak(&jumps.collect::<Vec<_>>()).0
    };
    let history: Vec<_> = times.into_iter().zip(b.chunks(z.len()).map(depth)).skip(1).collect();
    let (end, last) = history.last().copied().unwrap_or((f64::NAN, f64::NAN));
    let checks = vec![Check::relative("depth", last, law(end), tolerance)];
    let chart = Chart {
        title: "Depth of the greatest stratification".into(),
        x: ("hours", Spacing::FromZero),
        y: ("m", Spacing::FromZero),
        curves: vec![
            Curve::of(name, [0.0, end / 3600.0], |hours| law(3600.0 * hours)),
            Curve::marks("k_epsilon", history.iter().map(|(t, depth)| (t / 3600.0, *depth))),
        ],
    };
    Ok(Findings { checks, charts: vec![chart] })
}

pub(super) fn law_of_the_wall(harness: &Harness) -> Result<Findings> {
    let case = harness.case("law_of_the_wall.toml", &[])?;
    let [u_star, z0, depth, karman, energy] =
        parameters(&case, ["u_star", "z0", "H", "known_karman", "known_energy"])?;
    let mut simulation = harness.run(&case)?;
    let mut errors = |name: &str, law: &dyn Fn(f64) -> f64| -> Result<Vec<f64>> {
        let field = simulation.field(name)?;
        let near = field.z().iter().zip(field.values()).filter(|(z, _)| **z < WALL_LAYER * depth);
        Ok(near.map(|(z, value)| value / law(*z) - 1.0).collect())
    };
    let of_speed = errors("u", &|z| u_star * (z / z0).ln_1p() / karman)?;
    let of_energy = errors("tke", &|_| energy * u_star.powi(2))?;
    let mean = of_energy.iter().sum::<f64>() / of_energy.len() as f64;
    Ok(Findings::from(vec![
        Check::vanishing("u: largest relative error", largest(of_speed), WALL_TOLERANCE),
        Check::vanishing("tke: mean relative error", mean, WALL_TOLERANCE),
    ]))
}
