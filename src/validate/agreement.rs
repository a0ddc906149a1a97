//! Every example on both backends, and in both precisions.

use super::harness::key;
use super::{Check, Findings, Harness, Need};
use crate::case::{Case, EXAMPLES};
use crate::error::Result;
use crate::real::Precision;
use crate::simulation::{Backend, Comparison, Settings};

/// Half of these steps can go on easing the step up to its limit. Many more would measure how fast
/// an unstable flow amplifies round-off.
const STEPS: u64 = 100;

pub(super) fn of_backends(harness: &Harness) -> Result<Findings> {
    let on_cpu = Settings { backend: Backend::Cpu, ..harness.settings.clone() };
    compare_examples(harness, [harness.settings.clone(), on_cpu])
}

pub(super) fn of_precisions(harness: &Harness) -> Result<Findings> {
    let settings = |precision| Settings { precision, ..harness.settings.clone() };
    compare_examples(harness, [Precision::F32, Precision::F64].map(settings))
}

/// This example is compared for ten minutes alone, with tolerances of its own in f64 and f32. In f32
/// the fluxes and the buoyancy read a salinity of 35 to within 2e-6, which is 1e-8 m/s² of noise. That
/// drives up to 0.5% of w in ten minutes, and convection then amplifies it. In f64 the density's
/// rounding, g ε, is 1e-10 of the buoyancy.
const CONVECTION: (&str, f64, [f64; 2]) = ("wind_convection", 600.0, [1e-9, 5e-3]);

/// The example with every axis halved alike, until the CPU can step it in a few seconds.
fn shrunk(harness: &Harness, name: &str) -> Result<Case> {
    let most_cells = if harness.has(Need::FullTier) { 1 << 16 } else { 1 << 13 };
    let case = Case::example(name)?;
    let mut size = case.plan()?.model.grid.size;
    while size.iter().product::<usize>() > most_cells {
        size = size.map(|cells| cells.div_ceil(2));
    }
    let mut changes = vec![key("grid.size", format!("{size:?}")), key("pressure.tolerance", 0)];
    // On its flat cells w is what the pressure leaves of Δt b, so its round-off grows with the step.
    if name == "baroclinic_adjustment" {
        changes.push(key("time.max_dt", 240));
    }
    harness.changed(case, &changes)
}

fn compare_examples(harness: &Harness, [tested, reference]: [Settings; 2]) -> Result<Findings> {
    let checks = harness.each(&EXAMPLES, |example| {
        let case = shrunk(harness, example.name)?;
        let (name, seconds, [in_f64, in_f32]) = CONVECTION;
        let stop = (example.name == name).then_some(seconds);
        let run = |settings: &Settings| {
            let mut plan = case.plan()?.for_steps(STEPS);
            plan.timing.stop = stop;
            let mut simulation = harness.start_with(plan, settings.clone())?;
            simulation.run().map(|()| simulation)
        };
        let comparison = Comparison::between(&mut run(&tested)?, &mut run(&reference)?)?;
        let own =
            stop.map(|_| if comparison.precision == Precision::F64 { in_f64 } else { in_f32 });
        Ok(Check::vanishing(
            example.name,
            comparison.worst(),
            own.unwrap_or(comparison.default_tolerance()),
        ))
    });
    checks.map(Findings::from)
}
