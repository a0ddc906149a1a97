//! Flows over and around solids.

use std::f64::consts::PI;

use super::harness::parameters;
use super::measures::largest;
use super::{Check, Findings, Harness};
use crate::error::Result;

/// A face is closed if either of its cells is solid, so the ridge is in effect a cell wider. That
/// adds 2% to the conversion. The cylinder is 32 cells wide, so a cell is 3% of its frequency.
const TOLERANCE: f64 = 0.05;

pub(super) fn tidal_conversion(harness: &Harness) -> Result<Findings> {
    let case = harness.case("tidal_conversion.toml", &[])?;
    let [n, omega, speed, depth, height, width, length] =
        parameters(&case, ["N", "omega", "U", "H", "height", "width", "L"])?;
    let restoring = (n * n - omega * omega).sqrt();
    let dk = PI * omega / (depth * restoring);
    let spectrum = |k: f64| 2.0 * PI * (height * width).powi(2) * (-(k * width).powi(2)).exp();
    let modes: f64 = (1..100).map(|mode| f64::from(mode) * dk).map(|k| k * spectrum(k) * dk).sum();
    let expected = speed * speed * restoring / (2.0 * PI) * modes;

    let [work] = harness.record(&case)?.read("work", ["work"])?;
    let area = length * depth - (2.0 * PI).sqrt() * height * width;
    let measured = work.last().map_or(f64::NAN, |mean| mean * area);
    Ok(vec![Check::relative("conversion", measured, expected, TOLERANCE)].into())
}

pub(super) fn cylinder(harness: &Harness) -> Result<Findings> {
    let case = harness.case("cylinder.toml", &[])?;
    let [diameter, expected] = parameters(&case, ["D", "known_strouhal"])?;
    let records = harness.record(&case)?;
    let ([times, w], [inflow]) =
        (records.read("wake", ["time", "w"])?, records.read("inflow", ["u"])?);
    let rises = times.windows(2).zip(w.windows(2)).filter(|(_, w)| w[0] < 0.0 && w[1] >= 0.0);
    let rises: Vec<f64> = rises.map(|(t, w)| t[0] + (t[1] - t[0]) * w[0] / (w[0] - w[1])).collect();
    let measured = match (&rises[..], &inflow[..]) {
        ([.., first, _, _, last], [.., speed]) => 3.0 / (last - first) * diameter / speed,
        _ => f64::NAN,
    };
    Ok(vec![Check::relative("Strouhal number", measured, expected, TOLERANCE)].into())
}

pub(super) fn rest(harness: &Harness) -> Result<Findings> {
    let case = harness.case("seamount_at_rest.toml", &[])?;
    let [n, depth] = parameters(&case, ["N", "H"])?;
    let mut simulation = harness.run(&case)?;
    let checks = ["u", "v", "w"].map(|name| {
        let speed = largest(simulation.field(name)?.values().iter().copied());
        Ok(Check::vanishing(
            format!("largest |{name}| over N H"),
            speed / (n * depth),
            harness.epsilon(),
        ))
    });
    checks.into_iter().collect::<Result<Vec<_>>>().map(Findings::from)
}
