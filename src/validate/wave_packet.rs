//! The example's packet of internal waves, against their dispersion relation.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::harness::{key, parameters};
use super::mode::complex_rate;
use super::{Check, Findings, Harness};
use crate::case::Case;
use crate::error::Result;
use crate::simulation::Simulation;

/// With 32 cells a wavelength, the mean in the buoyancy force slows a wave by (mΔ)²/8 = 0.5%, and
/// changes its group velocity by up to three times that. The packet's wavenumbers spread by 8%, which
/// adds about the square of that.
const FREQUENCY_TOLERANCE: f64 = 0.01;
const VELOCITY_TOLERANCE: f64 = 0.025;

pub(super) fn study(harness: &Harness) -> Result<Findings> {
    let example = |changes| harness.changed(Case::example("wave_packet")?, changes);
    let case = example(&[])?;
    let [n, k, m, length, frequency] = parameters(&case, ["N", "k", "m", "L", "frequency"])?;
    let brief = [key("time.stop", "2 * period")];
    let measured = complex_rate(harness.start(&example(&brief)?)?, [k, 0.0], 1.0)?.im;
    let mut checks = vec![Check::relative("frequency", measured, frequency, FREQUENCY_TOLERANCE)];

    let mut simulation = harness.start(&case)?;
    let start = centre(&mut simulation, length)?;
    simulation.run()?;
    let end = centre(&mut simulation, length)?;
    let group_velocity = [m * m, -k * m].map(|part| n * part / k.hypot(m).powi(3));
    for (axis, name) in ["x", "z"].into_iter().enumerate() {
        let speed = (end[axis] - start[axis]).rem_euclid(length) / simulation.time();
        checks.push(Check::relative(
            format!("group velocity along {name}"),
            speed,
            group_velocity[axis],
            VELOCITY_TOLERANCE,
        ));
    }
    Ok(checks.into())
}

/// The x and z of the centre of b², as means around the periodic box.
fn centre(simulation: &mut Simulation, length: f64) -> Result<[f64; 2]> {
    let b = simulation.field("b")?;
    let points = b.z().iter().flat_map(|z| b.y().iter().flat_map(|_| b.x()).map(move |x| [*x, *z]));
    Ok([0, 1].map(|axis| {
        let terms = points
            .clone()
            .zip(b.values())
            .map(|(point, b)| b * b * Complex64::cis(TAU * point[axis] / length));
        terms.sum::<Complex64>().arg() * length / TAU
    }))
}
