//! The cases in validation/oceananigans, against what Oceananigans.jl computed.

use std::path::Path;

use super::harness::{advance_to, key};
use super::measures::{largest, relative_error};
use super::records::DataFile;
use super::{Check, Findings, Harness};
use crate::error::Result;
use crate::real::Precision;

/// The schemes are the same, so only round-off differs. A second code of them stays within 1e-13,
/// or 450 ε, and f64 is allowed ten times that. In f32, 450 ε is 5e-5.
const TOLERANCES: [f64; 2] = [1e-12, 5e-5];

pub(super) fn study(harness: &Harness) -> Result<Findings> {
    let checks = harness.each(&harness.folders("oceananigans"), |folder| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let (error, precision) = worst_error(harness, folder)?;
        Ok(Check::vanishing(name, error, TOLERANCES[usize::from(precision == Precision::F32)]))
    });
    checks.map(Findings::from)
}

/// The worst error of the eddy coefficients at the start, and of the fields after 1 and 10 steps,
/// with the coarsest precision that went into them.
fn worst_error(harness: &Harness, folder: &Path) -> Result<(f64, Precision)> {
    let reference = DataFile::open(&harness.path(folder).join("reference.h5"))?;
    let eddies = reference.names("initial_eddy");
    let listed = eddies.iter().map(|theirs| match theirs.strip_prefix("kappa_") {
        Some(tracer) => format!("eddy_diffusivity({tracer})"),
        None => "eddy_viscosity".to_owned(),
    });
    let listed: Vec<String> = listed.collect();
    let listing = (!listed.is_empty()).then(|| key("output.state.fields", format!("{listed:?}")));
    let mut simulation =
        harness.start(&harness.case(folder.join("case.toml"), listing.as_slice())?)?;

    let (mut errors, fluid) = (Vec::new(), simulation.field("fluid")?);
    for (theirs, ours) in eddies.iter().zip(&listed) {
        let ours = simulation.field(&ours.replace('(', "_").replace(')', ""))?;
        let expected = reference.read(&format!("initial_eddy/{theirs}"))?;
        // The reference has 0 in the solid.
        let cells = ours.values().iter().zip(fluid.values());
        let ours: Vec<f64> =
            cells.map(|(ours, fluid)| if *fluid > 0.0 { *ours } else { 0.0 }).collect();
        errors.push(relative_error(&ours, &expected));
    }
    for steps in [1, 10] {
        advance_to(&mut simulation, steps)?;
        for name in reference.names("step10") {
            let expected = reference.read(&format!("step{steps}/{name}"))?;
            errors.push(relative_error(simulation.field(&name)?.values(), &expected));
        }
    }
    Ok((largest(errors), harness.coarsest_precision(&simulation)))
}
