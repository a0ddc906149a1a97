//! Tests of the launch layer, through whole simulations on devices that are watched or meddled with.

mod meddled;
mod recorded;

use std::path::Path;

use super::Queue;
use crate::gpu::Gpu;
use crate::simulation::{Hardware, Settings};
use crate::{Case, Hook, Result, Simulation};

type Variant = &'static [(&'static str, &'static str)];

/// An adaptive step, a fixed one, formulas that need every kind of pass, and biology with hooks.
/// The first and the third take the fused pressure solve, and the others cuFFT.
const VARIANTS: [Variant; 4] = [
    &[("time.cfl", "0.6"), ("grid.size", "[40, 32, 8]")],
    &[("time.dt", "200"), ("checkpoint.every_steps", "7")],
    &[
        ("time.dt", "200"),
        ("grid.size", "[40, 32, 8]"),
        ("fields.d.forcing", "1e-5 * (horizontal_mean(c) - d) * sin(t)"),
        ("closure", "[{ kind = 'smagorinsky' }]"),
        ("define.spread", "c - horizontal_mean(c * eddy_viscosity)"),
        (
            "output.tracer",
            "{ every_steps = 5, fields = ['spread', 'pressure'], mean = ['x'], time_mean = true }",
        ),
        ("checkpoint.every_steps", "7"),
    ],
    &[
        ("include", "npzd"),
        ("fields.P.initial", "randn()"),
        ("define.lost", "clipped(P) + boundary_total(D, 'bottom') * npzd_light"),
        ("output.tracer.fields", "['lost', 'pressure']"),
        ("output.terms", "{ budget = ['N', 'u_variance'], mean = ['x', 'y'], every_steps = 3 }"),
        (
            "particles.rafts",
            "{ count = 999, x = '1e3 * rand()', y = 1, z = 0, deposit.N = '-P', sample = ['lost'], every_steps = 2 }",
        ),
        ("checkpoint.every_steps", "7"),
        ("time.steps", "8"),
    ],
];

/// Twenty hooks for the last variant. Each adds to what the one before has left.
fn hooks(variant: Variant) -> Vec<Hook> {
    let hook = |number: usize| {
        let [from, to] = [0, 1].map(|next| ["u", "c", "P", "d", "Z"][(number + next) % 5]);
        let cuda = format!(
            "void tendency(Column column) {{
               for (int k = 0; k < column.levels(); ++k)
                 column.add(\"{to}\", k, 1e-7 * sin({number} + column.neighbour(\"{from}\", 1, -1, k)));
             }}"
        );
        Hook::new(&format!("term {number}"), &cuda, |_| unreachable!()).reads([from]).writes([to])
    };
    (0..if variant == VARIANTS[3] { 20 } else { 0 }).map(hook).collect()
}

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

fn simulation(variant: Variant, queue: Queue, folder: &Path) -> Result<Simulation> {
    let settings = Settings { output: Some(folder.into()), ..Settings::default() };
    // The hardware only labels the output; the queue decides where the work goes.
    let label = Hardware::Cpu { threads: 1, instead_of_gpu: None };
    settings.build_on(case(variant).plan_with(&hooks(variant))?, |_| Ok((label, Some(Gpu(queue)))))
}
