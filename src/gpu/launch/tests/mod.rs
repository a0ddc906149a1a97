//! Tests of the launch layer, through whole simulations on devices that are watched or meddled with.

mod meddled;
mod recorded;

use std::path::Path;

use super::Queue;
use super::device::Device;
use crate::gpu::Gpu;
use crate::simulation::{Hardware, Settings};
use crate::{Case, Result, Simulation};

type Variant = &'static [(&'static str, &'static str)];

/// An adaptive step, a fixed one, and formulas that need every kind of pass.
const VARIANTS: [Variant; 3] = [
    &[("time.cfl", "0.6")],
    &[("time.dt", "200"), ("checkpoint.every_steps", "7")],
    &[
        ("time.dt", "200"),
        ("fields.d.forcing", "1e-5 * (horizontal_mean(c) - d) * sin(t)"),
        ("closure", "[{ kind = 'smagorinsky' }]"),
        ("define.spread", "c - horizontal_mean(c * eddy_viscosity)"),
        (
            "output.tracer",
            "{ every_steps = 5, fields = ['spread', 'pressure'], mean = ['x'], time_mean = true }",
        ),
        ("checkpoint.every_steps", "7"),
    ],
];

/// Six fields make two tendency kernels, and the two outputs fall due at different steps.
fn case(variant: Variant) -> Case {
    [
        ("grid.size", "[40, 20, 8]"),
        ("fields.c.initial", "rand()"),
        ("fields.d.initial", "x"),
        ("time.steps", "12"),
        ("output.snapshots", "{ every_steps = 4, precision = 'f64' }"),
        ("output.tracer", "{ every_steps = 3, fields = ['c'] }"),
    ]
    .iter()
    .chain(variant)
    .try_fold(Case::example("eady").unwrap(), |case, (key, value)| case.set(key, value))
    .unwrap()
}

fn simulation(
    case: &Case,
    device: impl Device + 'static,
    debug: bool,
    folder: &Path,
) -> Result<Simulation> {
    let settings = Settings { output: Some(folder.into()), ..Settings::default() };
    // The hardware only labels the output; the queue decides where the work goes.
    let label = Hardware::Cpu { threads: 1, instead_of_gpu: None };
    settings
        .build_on(case.plan()?, |_| Ok((label, Some(Gpu(Queue::over(Box::new(device), debug))))))
}
