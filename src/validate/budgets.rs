//! Budgets of kinetic energy, against linear theory and a spectral simulation.

use super::harness::{key, parameters};
use super::measures::{largest, peak};
use super::{Check, Findings, Harness};
use crate::error::Result;
use crate::plot::{Chart, Curve, Spacing};

/// Each term has the errors of the wave's shape and of two means, which are (kΔ)²/8 = 0.12% each.
const OF_EADY_TERMS: f64 = 0.005;
/// The vortex is not resolved, so it breaks down a little early. Such runs are known to be within a tenth.
const OF_THE_CASCADE: f64 = 0.1;
/// The error of the trapezoidal rule, over records a quarter of a turnover apart.
const OF_THE_INTEGRAL: f64 = 0.002;

pub(super) fn eady(harness: &Harness) -> Result<Findings> {
    let output = "{ budget = ['tke', 'b_variance'], mean = ['x', 'y'], every = 'e_folds / growth_rate', precision = 'f64', fields = \
        { energy = 'kinetic_energy', variance = 'b^2' } }";
    let case = harness.case("eady.toml", &[key("output.budget", output)])?;
    let names = [
        "growth_rate",
        "known_buoyancy_flux",
        "known_shear_production",
        "known_transport_at_mid_depth",
    ];
    let [growth, buoyancy_flux, shear_production, transport] = parameters(&case, names)?;
    let records = harness.record(&case)?;
    let [heights] = records.read("budget", ["z"])?;
    let last = |name: &str| {
        let [values] = records.read("budget", [name])?;
        Ok(values[values.len().saturating_sub(heights.len())..].to_vec())
    };
    let mean = |name: &str| {
        last(name).map(|profile: Vec<f64>| profile.iter().sum::<f64>() / heights.len() as f64)
    };
    let (energy, variance, of_pressure) =
        (mean("energy")?, mean("variance")?, last("tke_pressure_transport")?);
    let at_mid_depth =
        (of_pressure[heights.len() / 2] + of_pressure[(heights.len() - 1) / 2]) / 2.0;
    let checks = [
        ("tendency", mean("tke_tendency")? / energy, 2.0 * growth),
        ("buoyancy flux", mean("tke_buoyancy_flux")? / energy, buoyancy_flux),
        ("shear production", mean("tke_background_production")? / energy, shear_production),
        ("transport at mid-depth", at_mid_depth / energy, transport),
        (
            "production of variance",
            mean("b_variance_background_production")? / variance,
            2.0 * growth,
        ),
    ];
    let check = |(name, found, known)| {
        Check::absolute(name, found, known, OF_EADY_TERMS).relative_to(2.0 * growth)
    };
    let curve = |term: &str| {
        let shares =
            last(&format!("tke_{term}"))?.into_iter().map(|value| value / (2.0 * growth * energy));
        Ok(Curve::line(term.replace('_', " "), shares.zip(heights.iter().copied())))
    };
    let terms = ["tendency", "buoyancy_flux", "background_production", "pressure_transport"];
    let chart = Chart {
        title: "The budget of an Eady wave's kinetic energy".into(),
        x: ("term over the mean tendency", Spacing::Linear),
        y: ("z (m)", Spacing::Linear),
        curves: terms.into_iter().map(curve).collect::<Result<_>>()?,
    };
    Ok(Findings { checks: checks.map(check).into(), charts: vec![chart] })
}

pub(super) fn taylor_green(harness: &Harness) -> Result<Findings> {
    let case = harness.case("taylor_green_weno.toml", &[])?;
    let [known_time, known_peak, at_0, at_10] = parameters(
        &case,
        ["known_peak_time", "known_peak_dissipation", "known_energy_0", "known_energy_10"],
    )?;
    let names = [
        "time",
        "kinetic_energy",
        "kinetic_energy_laplacian_dissipation",
        "kinetic_energy_numerical_dissipation",
    ];
    let [times, energy, viscous, numerical] = harness.record(&case)?.read("means", names)?;
    let curve = |parts: &[&Vec<f64>]| -> Vec<(f64, f64)> {
        times
            .iter()
            .enumerate()
            .map(|(n, time)| (*time, parts.iter().map(|part| -part[n]).sum()))
            .collect()
    };
    let total = curve(&[&viscous, &numerical]);
    let early = total.iter().take_while(|point| point.0 < 10.0 + 1e-9).count();
    let lost: f64 = total[..early]
        .windows(2)
        .map(|pair| (pair[1].0 - pair[0].0) * (pair[0].1 + pair[1].1) / 2.0)
        .sum();
    let (time, highest) = peak(&total);
    let checks = vec![
        Check::relative(
            "its integral, against the run's own loss",
            lost,
            largest(energy.clone()) - energy[early - 1],
            OF_THE_INTEGRAL,
        ),
        Check::relative("energy lost by t = 10", lost, at_0 - at_10, OF_THE_CASCADE),
        Check::relative("peak dissipation", highest, known_peak, OF_THE_CASCADE),
        Check::relative("time of the peak", time, known_time, OF_THE_CASCADE),
    ];
    let chart = Chart {
        title: "Dissipation of the Taylor-Green vortex, with WENO".into(),
        x: ("t", Spacing::FromZero),
        y: ("dissipation", Spacing::FromZero),
        curves: vec![
            Curve::line("viscous and numerical", total),
            Curve::marks("spectral peak", [(known_time, known_peak)]),
            Curve::line("viscous", curve(&[&viscous])),
            Curve::line("numerical", curve(&[&numerical])),
        ],
    };
    Ok(Findings { checks, charts: vec![chart] })
}
