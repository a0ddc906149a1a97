//! What the discrete equations conserve.

use super::harness::{Change, key};
use super::measures::{largest, relative_error, volume_means};
use super::{Check, Findings, Harness};
use crate::advection::Scheme;
use crate::error::Result;
use crate::grid::{V, W};

fn side_walls() -> Change {
    key("grid.topology", "['bounded', 'bounded', 'bounded']")
}

/// A hill with an overhang, through which the pressure lets nothing leak.
fn hill() -> [Change; 2] {
    [
        key("topography.solid", "30 - (x - 8)^2 - (y - 9)^2 - (z + 8)^2"),
        key("pressure.tolerance", 0),
    ]
}

/// The volume mean of a power of each field, at the start and at the end. Those at the end are NaN if
/// the flow has changed by less than 1%, since a solver that does nothing conserves everything.
fn means(harness: &Harness, file: &str, changes: &[Change], power: i32) -> Result<[Vec<f64>; 2]> {
    let mut simulation = harness.start(&harness.case(file, changes)?)?;
    let (before, u) = (volume_means(&mut simulation, power)?, simulation.field("u")?);
    simulation.run()?;
    let mut after = volume_means(&mut simulation, power)?;
    if relative_error(simulation.field("u")?.values(), u.values()) < 0.01 {
        after.fill(f64::NAN);
    }
    Ok([before, after])
}

pub(super) fn of_tracers_and_momentum(harness: &Harness) -> Result<Findings> {
    // The fields are of order 1. Their roundings are independent, so in the mean over 3,240 cells
    // those of 120 stages come to under ε. The sums that measure it lose a few more.
    let tolerance = 10.0 * harness.epsilon();
    let checks = harness.each(&Scheme::NAMES, |(scheme, _)| {
        let drifts = |changes: &[Change]| -> Result<Vec<f64>> {
            let [before, after] = means(harness, "conservation.toml", changes, 1)?;
            Ok(after.iter().zip(before).map(|(after, before)| after - before).collect())
        };
        let advection = key("physics.advection", scheme);
        let periodic = drifts(std::slice::from_ref(&advection))?;
        let walled = drifts(&[advection.clone(), side_walls(), key("closure.1.kind", "amd")])?;
        // Tracers are conserved whatever the pressure leaves, so its tolerance is the default.
        let [solid, _] = hill();
        let around_hill = drifts(&[advection, solid])?;
        let tracers = [&periodic[W + 1..], &walled[W + 1..]].concat();
        let all = [
            ("tracers", &tracers[..]),
            ("momentum", &periodic[..=V]),
            ("tracers around a hill", &around_hill[W + 1..]),
        ];
        Ok(all.map(|(what, drifts)| {
            Check::vanishing(
                format!("{scheme}: drift of {what}"),
                largest(drifts.iter().copied()),
                tolerance,
            )
        }))
    })?;
    Ok(checks.into_iter().flatten().collect::<Vec<_>>().into())
}

pub(super) fn of_energy(harness: &Harness) -> Result<Findings> {
    // Over 2,000 steps the time scheme takes under 2e-14, which is 90 ε in f64. Round-off adds a few.
    let tolerance = 100.0 * harness.epsilon();
    let stretching = key("grid.z_faces", "-12 * (1 - s) * (1 - 0.5 * s)");
    let grids = [
        ("uniform", vec![]),
        ("stretched", vec![stretching.clone()]),
        ("stretched, closed box", vec![stretching.clone(), side_walls()]),
        (
            "stretched, around a hill",
            [&hill()[..], &[stretching, key("time.steps", 500), key("time.dt", 4e-5)]].concat(),
        ),
    ];
    let checks = harness.each(&grids, |(grid, changes)| {
        let [before, after] = means(harness, "energy.toml", changes, 2)?
            .map(|squares| squares[..=W].iter().sum::<f64>());
        Ok(Check::vanishing(format!("{grid}: relative change"), after / before - 1.0, tolerance))
    });
    checks.map(Findings::from)
}
