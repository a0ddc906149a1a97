//! The orders of convergence in time, of the pressure solve, and of advection.

use num_complex::Complex64;

use super::convergence::{self, Convergence, of_one_order, refine};
use super::harness::{key, parameter, parameters};
use super::measures::{errors, largest, largest_difference, state};
use super::{Check, Findings, Harness};
use crate::advection::Scheme;
use crate::error::Result;
use crate::real::Precision;
use crate::simulation::FieldArray;

pub(super) fn in_time(harness: &Harness) -> Result<Findings> {
    let counts = [20.0, 40.0, 80.0, 160.0, 320.0];
    let case = |file, steps| harness.case(file, &[parameter("steps", steps)]);
    let states = harness
        .each(&counts, |steps| state(&mut harness.run(&case("time_order.toml", *steps)?)?))?;
    let apart = |(a, b): (&FieldArray, &FieldArray)| largest_difference(a.values(), b.values());
    let changes = states.windows(2).map(|pair| largest(pair[0].iter().zip(&pair[1]).map(apart)));

    let misses = harness.each(&counts[..4], |steps| {
        let case = case("inertial_oscillation.toml", *steps)?;
        let [f, omega] = parameters(&case, ["f", "frequency"])?;
        let mut simulation = harness.run(&case)?;
        let (t, turning) = (simulation.time(), Complex64::new(0.0, f));
        let exact = (turning * ((omega * t).cos() - (-turning * t).exp())
            + omega * (omega * t).sin())
            / (omega * omega - f * f);
        let [u, v] =
            [simulation.field("u")?, simulation.field("v")?].map(|field| field.values()[0]);
        Ok((Complex64::new(u, v) - exact).norm())
    })?;
    let all = [
        Convergence::new("nonlinear flow", &counts, changes),
        Convergence::new("inertial oscillation", &counts, misses.into_iter()),
    ];
    // No rate is above 4, so the next term is at most 4 dt = 5% of the first, and shifts it by 0.07.
    Ok(of_one_order("Error of the time scheme", "steps", &all, [3.0, 0.1]))
}

pub(super) fn of_pressure(harness: &Harness) -> Result<Findings> {
    let boxes = [("periodic", [false; 2]), ("channel", [false, true]), ("closed box", [true; 2])];
    let counts = [16.0, 32.0, 64.0];
    let results = refine(harness, &boxes, &counts, |(_, walls), cells| {
        // Walls stand half a period apart, so that the flow could not pass for a periodic one.
        let sides = walls.map(|walls| if walls { ("bounded", 1) } else { ("periodic", 2) });
        let [(along_x, length), (along_y, width)] = sides;
        let changes = [
            parameter("cells", cells),
            key("grid.topology", format!("{:?}", [along_x, along_y, "bounded"])),
            key("grid.x", format!("[0, '{length} * pi']")),
            key("grid.y", format!("[0, '{width} * pi']")),
        ];
        let mut simulation = harness.run(&harness.case("pressure_order.toml", &changes)?)?;
        let velocity = [
            errors(&simulation.field("u")?, |x, y, z| x.sin() * y.cos() * z.cos()),
            errors(&simulation.field("v")?, |x, y, z| -x.cos() * y.sin() * z.cos()),
            errors(&simulation.field("w")?, |_, _, _| 0.0),
        ];
        let pressure = errors(&simulation.field("pressure")?, |x, y, z| {
            ((2.0 * x).cos() + (2.0 * y).cos()) * ((2.0 * z).cos() + 2.0) / 16.0
        });
        Ok([largest(velocity.concat()), largest(pressure)])
    })?;
    let mut all = Vec::new();
    for ((name, _), results) in boxes.iter().zip(&results) {
        for (index, quantity) in ["velocity", "pressure"].into_iter().enumerate() {
            let errors = results.iter().map(|result| result[index]);
            all.push(Convergence::new(&format!("{name}, {quantity}"), &counts, errors));
        }
    }
    // With kΔ = 0.4 on the coarser grid, the next term is (kΔ)²/20 = 1% of the first, and the nearest
    // point can miss the largest error by (kΔ)²/8 = 2% along each axis. That shifts the order by 0.1.
    Ok(of_one_order("Largest error on a stretched grid", "cells along each axis", &all, [2.0, 0.1]))
}

/// A scheme's order, and how far the measured one may be from it. With kΔ = 0.26 on the coarser grid,
/// a linear scheme's next term is under (kΔ)² = 7% of the first. At extrema, WENO's weights add one
/// that is up to kΔ of it.
fn order_and_tolerance(scheme: Scheme) -> (f64, f64) {
    match scheme {
        Scheme::Upwind1 => (1.0, 0.1),
        Scheme::Centered2 => (2.0, 0.1),
        Scheme::Upwind3 => (3.0, 0.1),
        Scheme::Centered4 => (4.0, 0.1),
        Scheme::Upwind5 => (5.0, 0.1),
        Scheme::Weno5 => (5.0, 0.3),
        Scheme::Weno9 => (9.0, 0.3),
    }
}

pub(super) fn of_advection(harness: &Harness) -> Result<Findings> {
    let counts = [12.0, 24.0, 48.0];
    let results = refine(harness, &Scheme::NAMES, &counts, |(scheme, _), cells| {
        let changes = [parameter("cells", cells), key("physics.advection", scheme)];
        let case = harness.case("advection_order.toml", &changes)?;
        let [u, v] = parameters(&case, ["U", "V"])?;
        let mut simulation = harness.run(&case)?;
        let travelled = (u + v) * simulation.time();
        let errors = errors(&simulation.field("c")?, |x, y, _| (x + y - travelled).sin());
        let squares = errors.iter().map(|error| error * error).sum::<f64>();
        Ok(((squares / errors.len() as f64).sqrt(), harness.coarsest_precision(&simulation)))
    })?;
    let (mut all, mut checks) = (Vec::new(), Vec::new());
    for ((name, scheme), runs) in Scheme::NAMES.into_iter().zip(results) {
        let (order, tolerance) = order_and_tolerance(scheme);
        let convergence = Convergence::new(name, &counts, runs.iter().map(|run| run.0));
        checks.push(match (scheme, &runs[..]) {
            // The error of this scheme falls below the round-off of f32, which then hides its order.
            (Scheme::Weno9, [.., (error, Precision::F32)]) => {
                Check::vanishing(format!("{name}: error"), *error, f32::EPSILON.into())
            }
            _ => convergence.check(order, tolerance),
        });
        all.push(convergence);
    }
    let chart =
        convergence::chart("Root-mean-square error of a tracer", "cells a wavelength", &all);
    Ok(Findings { checks, charts: vec![chart] })
}
