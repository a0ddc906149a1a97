//! The iteration for the pressure.

use halocline::{Backend, Precision, Simulation};

use super::{HILL, hill, listing};
use crate::support::*;

on_both_backends!(
    at_round_off_nothing_diverges_and_a_uniform_tracer_stays_so,
    the_divergence_left_meets_the_tolerance,
    basins_that_do_not_connect_and_a_pool_of_one_cell_run_long,
    the_pressure_converges_in_cavities_and_among_rough_solids,
    a_flow_that_is_blocked_dies_away_in_f32,
    a_solve_that_does_not_converge_says_so,
    a_resumed_run_has_the_same_bits,
);

fn largest_divergence(simulation: &mut Simulation) -> f64 {
    largest(values(simulation, "divergence").into_iter().filter(|value| !value.is_nan()))
}

fn at_round_off_nothing_diverges_and_a_uniform_tracer_stays_so(backend: Backend) {
    let all = listing(&["divergence"]);
    let case =
        hill(&[("pressure.tolerance", "0"), ("fields.c.initial", "1"), ("output.all", &all)]);
    for (precision, epsilon) in PRECISIONS {
        let mut simulation = run(&case, backend, precision);
        assert!(largest_divergence(&mut simulation) < 100.0 * epsilon);
        let fluid = values(&mut simulation, "fluid");
        assert!(largest_difference(&values(&mut simulation, "c"), &fluid) < 100.0 * epsilon);
        // A cell's west, south and lower faces have its index.
        for name in ["u", "v", "w"] {
            let flow = values(&mut simulation, name);
            assert!(flow.iter().zip(&fluid).all(|(flow, fluid)| *fluid == 1.0 || *flow == 0.0));
        }
    }
}

fn the_divergence_left_meets_the_tolerance(backend: Backend) {
    let all = listing(&["divergence"]);
    for tolerance in [1e-6, 1e-9] {
        let text = format!("{tolerance:e}");
        let case = hill(&[
            ("pressure.tolerance", &text),
            ("time", "{ dt = 0.25, steps = 80 }"),
            ("output.all", &all),
        ]);
        let left = 0.25 * largest_divergence(&mut run(&case, backend, Precision::F64));
        assert!(left <= tolerance && left > 1e-3 * tolerance, "{left:e}");
    }
}

fn basins_that_do_not_connect_and_a_pool_of_one_cell_run_long(backend: Backend) {
    let pool = "(abs(x - 4.5) < 0.4) * (abs(y - 1.5) < 0.4) * (abs(z + 3.5) < 0.4)";
    let solid = format!("((abs(x - 4.5) < 2) + (abs(x - 12.5) < 0.4)) * (1 - {pool})");
    let case = hill(&[
        ("grid", "{ size = [16, 3, 6], x = [0, 16], y = [0, 3], z = [-6, 0] }"),
        ("topography", &format!("{{ solid = '{solid}' }}")),
        ("pressure.tolerance", "0"),
        ("fields.u.forcing", "0.1 * sin(z + t)"),
        ("fields.c.initial", "(x > 4) + (x > 6) - 2 * (x > 12)"),
        ("time", "{ dt = 0.3, steps = 300 }"),
    ]);
    for (precision, epsilon) in PRECISIONS {
        let before = values(&mut build(&case, backend, precision), "c");
        let mut simulation = run(&case, backend, precision);
        assert_eq!(before[(2 * 3 + 1) * 16 + 4], 1.0);
        assert!(largest_difference(&values(&mut simulation, "c"), &before) < 1e3 * epsilon);
        assert!((0.01..1.0).contains(&largest(values(&mut simulation, "u"))));
    }
}

fn the_pressure_converges_in_cavities_and_among_rough_solids(backend: Backend) {
    let all = listing(&["pressure", "divergence"]);
    for solid in ["z + 6 - x / 2", "sin(37 * x * y + 11 * z) - 0.3", "sin(91 * x + 17 * y * z)"] {
        let wide = ("grid.y", "[0, 100]");
        let case = hill(&[
            wide,
            ("topography.solid", solid),
            ("pressure.tolerance", "0"),
            ("output.all", &all),
        ]);
        let mut simulation = run(&case, backend, Precision::F64);
        assert!(values(&mut simulation, "pressure").iter().any(|pressure| pressure.abs() > 0.01));
        assert!(largest_divergence(&mut simulation) < 1e-11, "{solid}");
    }
}

fn a_flow_that_is_blocked_dies_away_in_f32(backend: Backend) {
    let case = case(
        r#"
        grid = { size = [12, 1, 1], x = [0, 12], y = [0, 1], z = [-1, 0] }
        topography.solid = "1 - abs(x - 4)"
        fields.u.initial = "1 + sin(x)"
        time = { dt = 0.1, steps = 10 }
        "#,
    );
    assert!(largest(values(&mut run(&case, backend, Precision::F32), "u")) < 1e-20);
}

fn a_solve_that_does_not_converge_says_so(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("hill.toml"), HILL).unwrap();
    let arguments = ["run", "hill.toml", backend_flag(backend)];
    halocline(folder.path(), &[&arguments[..], &["--set=pressure.max_iterations=2"]].concat())
        .assert_failed(1, &["did not converge", "2 iterations", "pressure.max_iterations"]);
    let log = halocline(folder.path(), &arguments).stdout;
    assert!(log.contains("iterations a step, dt |∇·u|"), "{log}");
}

fn a_resumed_run_has_the_same_bits(backend: Backend) {
    let names = ["u", "v", "w", "b", "c"];
    for (precision, _) in PRECISIONS {
        let folder = tempfile::tempdir().unwrap();
        let case = |steps| hill(&[("checkpoint.keep", "1"), ("time.steps", steps)]);
        let resume = |case| {
            let builder = Simulation::builder(&case).backend(backend).precision(precision);
            builder.output(folder.path()).resume(true).build()
        };
        resume(case("4")).unwrap().run().unwrap();
        let moved = resume(with(case("9"), &[("topography.solid", "z + 1")])).unwrap_err();
        assert!(moved.to_string().contains("other topography"), "{moved}");
        let mut resumed = resume(case("9")).unwrap();
        assert_eq!(resumed.steps(), 4);
        resumed.run().unwrap();
        assert_eq!(
            bits(&mut resumed, &names),
            bits(&mut run(&case("9"), backend, precision), &names)
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn both_backends_choose_the_same_steps() {
    let case = hill(&[("pressure.tolerance", "0"), ("fields.b.initial", "3 * z + 100")]);
    let [gpu, cpu] =
        [Backend::Gpu, Backend::Cpu].map(|backend| run(&case, backend, Precision::F64).time());
    assert!((gpu / cpu - 1.0).abs() < 1e-12, "{gpu} and {cpu}");
}

/// The first two sizes take the fused solve, and the others cuFFT. Bounds are checked.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu() {
    let walls = "['bounded', 'bounded', 'bounded']";
    let variants: [&[(&str, &str)]; 7] = [
        &[("grid.size", "[64, 32, 20]"), ("closure", "[{ kind = 'smagorinsky' }]")],
        &[
            ("grid.size", "[96, 32, 40]"),
            ("grid.topology", walls),
            ("physics.advection", "centered2"),
        ],
        &[
            ("grid.size", "[70, 45, 37]"),
            ("physics.advection", "weno9"),
            ("closure", "[{ kind = 'amd' }]"),
        ],
        &[
            ("grid.size", "[33, 15, 19]"),
            ("grid.topology", walls),
            ("physics.advection", "centered4"),
        ],
        &[
            ("grid.size", "[64, 1, 33]"),
            ("closure", "[{ kind = 'biharmonic', viscosity = 1e-4, diffusivity = 1e-4 }]"),
        ],
        &[("grid.size", "[1, 64, 33]"), ("physics.gravity_direction", "[0, 0.2, -1]")],
        &[
            ("fields.c.sinking", "0.3"),
            ("fields.b.background", "z * sin(t)"),
            ("physics.advection", "upwind3"),
        ],
    ];
    std::thread::scope(|scope| {
        for changes in variants {
            scope.spawn(move || {
                let drag = ("fields.u.topography.flux", "-0.1 * u * sqrt(u^2 + v^2 + w^2)");
                let case = with(
                    hill(&[
                        ("pressure.tolerance", "0"),
                        ("time", "{ dt = 0.005, steps = 2 }"),
                        drag,
                    ]),
                    changes,
                );
                for (precision, epsilon) in PRECISIONS {
                    let builder =
                        Simulation::builder(&case).backend(Backend::Gpu).precision(precision);
                    let mut gpu = builder.debug_gpu(precision == Precision::F64).build().unwrap();
                    gpu.run().unwrap();
                    let mut cpu = run(&case, Backend::Cpu, precision);
                    for name in ["u", "v", "w", "b", "c"] {
                        let error =
                            largest_difference(&values(&mut gpu, name), &values(&mut cpu, name));
                        assert!(
                            error < 1e4 * epsilon,
                            "{name} is off by {error:e} with {changes:?}"
                        );
                    }
                }
            });
        }
    });
}
