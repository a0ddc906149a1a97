//! Reactive tracers: light, sinking, clipping and their budgets.

use halocline::{Backend, Case, ErrorKind, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    b1_the_step_heeds_sinking_and_the_export_is_counted,
    b2_clipping_picks_tracers_by_name,
    b3_a_negative_tracer_leaves_the_light_finite,
    b6_stiff_uptake_stays_stable,
    integrals_are_exact_at_centres_and_faces,
    the_step_heeds_a_stiff_integral,
    sinking_adds_to_the_flow,
    a_closed_bottom_and_the_top_let_nothing_through,
    clipping_keeps_weighted_sums_and_hides_no_blow_up,
    gas_exchange_limits_the_step_and_reaches_the_air,
    nitrogen_and_carbon_budgets_close,
);

fn column(levels: usize, rest: &str) -> Case {
    case(&format!(
        "grid = {{ size = [1, 1, {levels}], x = [0, 1], y = [0, 1], z = [-{levels}, 0] }}\n{rest}"
    ))
}

fn sum(simulation: &mut Simulation, name: &str) -> f64 {
    values(simulation, name).iter().sum()
}

fn b1_the_step_heeds_sinking_and_the_export_is_counted(backend: Backend) {
    let case = column(
        40,
        "fields.c = { initial = 'exp(-(z + 15)^2 / 20)', sinking = '200 m / day' }
        define.entered = \"boundary_total(c, 'bottom')\"
        time = { cfl = 0.5, stop = '3 hours' }
        output.all = { every = '1 day', fields = ['entered'] }",
    );
    let mut simulation = build(&case, backend, Precision::F64);
    let inventory = sum(&mut simulation, "c");
    while !simulation.is_finished() {
        let before = simulation.time();
        simulation.step().unwrap();
        assert!(simulation.time() - before <= 216.0 + 1e-9);
        let export = -values(&mut simulation, "entered")[0];
        assert!(((sum(&mut simulation, "c") + export) / inventory - 1.0).abs() < 1e-12);
    }
    // The peak has just reached the bottom.
    assert_eq!(simulation.steps(), 50);
    assert!((sum(&mut simulation, "c") / inventory - 0.5).abs() < 0.05);
}

fn b2_clipping_picks_tracers_by_name(backend: Backend) {
    let tracers = ["p.initial = -0.1", "q.initial = 0.6", "r.initial = 0.5", "b.initial = -3"];
    for first in 0..tracers.len() {
        let order = tracers.iter().cycle().skip(first).take(tracers.len());
        let fields: String = order.map(|tracer| format!("fields.{tracer}\n")).collect();
        let rest = "positive = [{ tracers = ['r', 'p', 'q'] }]
            define = { given = 'clipped(p)', taken = 'clipped(q + r)', other = 'clipped(b)' }
            time = { dt = 1, steps = 2 }
            output.all = { every = 9, fields = ['given', 'taken', 'other'] }";
        let mut simulation = run(&column(2, &(fields + rest)), backend, Precision::F64);
        let found = ["p", "q", "r", "b", "given", "taken", "other"]
            .map(|name| values(&mut simulation, name)[1]);
        assert!(
            largest_difference(&found, &[0.0, 6.0 / 11.0, 5.0 / 11.0, -3.0, 0.1, -0.1, 0.0])
                < 1e-15,
            "{found:?}"
        );
    }
}

fn b3_a_negative_tracer_leaves_the_light_finite(backend: Backend) {
    for fragment in ["lobster", "npzd"] {
        let rest = format!(
            "include = ['{fragment}']
            positive = []
            fields.P.initial = 'if(z > -3 and z < -2, -1e-12, 0.5)'
            time = {{ dt = 60, steps = 3 }}
            output.all = {{ every = 600, fields = ['{fragment}_light'] }}"
        );
        let mut simulation = build(&column(6, &rest), backend, Precision::F64);
        let light = values(&mut simulation, &format!("{fragment}_light"));
        assert!(light[0] > 0.0 && light.is_sorted() && light[5] < 100.0, "{light:?}");
        simulation.run().unwrap();
    }
}

/// Without clipping, which would hide an oscillation. tests/halocline/forcing.rs has the sponge.
fn b6_stiff_uptake_stays_stable(backend: Backend) {
    let bright = column(
        4,
        "include = ['lobster']
        positive = []
        define.lobster_surface_light = 400
        fields = { P.initial = 1, sPOM.sinking = 0, bPOM.sinking = 0 }
        time.stop = '6 hours'",
    );
    let mut adaptive = build(&bright, backend, Precision::F64);
    while !adaptive.is_finished() {
        adaptive.step().unwrap();
        assert!(values(&mut adaptive, "NH4").iter().all(|ammonium| *ammonium > 0.0));
    }
    assert!(adaptive.steps() < 500, "{} steps", adaptive.steps());
    let [mut fine, mut coarse] = ["10", "600"]
        .map(|dt| run(&with(bright.clone(), &[("time.dt", dt)]), backend, Precision::F64));
    let exact = values(&mut fine, "NH4");
    assert!(largest(exact.iter().copied()) < 1e-3, "the ammonium must run out");
    assert!(relative_error(&values(&mut adaptive, "NH4"), &exact) < 1e-3);
    assert!(relative_error(&values(&mut coarse, "NH4"), &exact) > 0.1);
}

fn integrals_are_exact_at_centres_and_faces(backend: Backend) {
    let case = case(
        "grid = { size = [35, 3, 3], x = [0, 35], y = [0, 3], z_faces = [-10, -4, -1, 0] }
        fields.c.initial = '(x + y) * if(z < -4, 1, if(z < -1, 2, 3))'
        time.steps = 0
        output.all = { every = 1, fields = ['depth', 'centres', 'faces', 'slope', 'nested'] }
        [define]
        depth = 'integral_from_top(1)'
        centres = 'integral_from_top(c) / (x + y)'
        faces = { formula = 'centres', at = ['center', 'center', 'face'] }
        slope = 'ddz(integral_from_top(c)) / (x + y)'
        nested = 'integral_from_top(depth)'",
    );
    for (precision, epsilon) in PRECISIONS {
        let mut simulation = build(&case, backend, precision);
        for (name, levels) in [
            ("depth", &[7.0, 2.5, 0.5][..]),
            ("centres", &[12.0, 6.0, 1.5]),
            ("faces", &[15.0, 9.0, 3.0, 0.0]),
            ("slope", &[-1.0, -2.0, -3.0]),
            ("nested", &[29.0, 4.25, 0.25]),
        ] {
            let expected: Vec<f64> = levels.iter().flat_map(|level| [*level; 105]).collect();
            assert!(
                relative_error(&values(&mut simulation, name), &expected) < 20.0 * epsilon,
                "{name}"
            );
        }
    }
}

fn the_step_heeds_a_stiff_integral(backend: Backend) {
    let case = column(
        16,
        "fields.c = { initial = 1, forcing = '-integral_from_top(c) / 16' }\ntime.stop = 3000",
    );
    assert!(largest(values(&mut run(&case, backend, Precision::F64), "c")) < 1e-3);
}

#[test]
fn two_models_of_the_same_plankton_get_a_warning() {
    let case = column(2, "include = ['npzd', 'lobster']\ntime = { dt = 1, steps = 1 }");
    let warnings = build(&case, Backend::Cpu, Precision::F64).take_warnings();
    assert!(warnings[0].contains("both npzd and lobster act on `P`"), "{warnings:?}");
}

/// A tracer that sinks as fast as the water rises stays where it is.
fn sinking_adds_to_the_flow(backend: Backend) {
    let case = case(
        "grid = { size = [5, 4, 12], x = [0, 5], y = [0, 4], z = [-1, 0] }
        define.rising = '-0.1 * sin(pi * z) * (2 + cos(x) * sin(y))'
        fields.w.background = 'rising'
        fields.held = { initial = 'cos(9 * z)', sinking = 'rising' }
        fields.lifted.initial = 'cos(9 * z)'
        time = { dt = 0.1, steps = 5 }",
    );
    let mut simulation = build(&case, backend, Precision::F64);
    let start = values(&mut simulation, "held");
    simulation.run().unwrap();
    assert!(largest_difference(&values(&mut simulation, "held"), &start) < 1e-14);
    assert!(largest_difference(&values(&mut simulation, "lifted"), &start) > 0.1);
}

fn a_closed_bottom_and_the_top_let_nothing_through(backend: Backend) {
    let case = column(
        12,
        "fields.settling = { initial = 1, sinking = 1, open_bottom = false }
        fields.rising = { initial = 1, sinking = -1 }
        fields.kept = { initial = 1, sinking = 1, open_bottom = false }
        positive = [{ tracers = 'kept' }]
        time.stop = 2000",
    );
    for scheme in SCHEMES {
        let mut simulation =
            run(&with(case.clone(), &[("physics.advection", scheme)]), backend, Precision::F64);
        for (name, level) in [("settling", 0), ("rising", 11)] {
            let mut piled = [0.0; 12];
            piled[level] = 12.0;
            assert!(
                largest_difference(&values(&mut simulation, name), &piled) < 1e-6,
                "{name} with {scheme}"
            );
        }
        // Clipping adds what the first undershoots take, and no more.
        assert!((11.999..15.0).contains(&sum(&mut simulation, "kept")), "{scheme}");
    }
}

fn clipping_keeps_weighted_sums_and_hides_no_blow_up(backend: Backend) {
    let noisy = case(
        "grid = { size = [37, 11, 5], x = [0, 1], y = [0, 1], z = [-1, 0] }
        fields = { p.initial = 'randn()', q.initial = 'randn() + 1', r.initial = 'randn()' }
        time = { dt = 1, steps = 1 }",
    );
    let mut before = build(&noisy, backend, Precision::F64);
    let groups = "[{ tracers = ['p', 'q'], weights = [1, 2.5] }, { tracers = 'r' }]";
    let clipped = with(noisy, &[("positive", groups)]);
    let mut after = run(&clipped, backend, Precision::F64);
    let [[p, q, r], [new_p, new_q, new_r]] = [&mut before, &mut after]
        .map(|simulation| ["p", "q", "r"].map(|name| values(simulation, name)));
    for n in 0..p.len() {
        assert!(new_p[n] >= 0.0 && new_q[n] >= 0.0 && new_r[n] == r[n].max(0.0));
        assert!((new_p[n] + 2.5 * new_q[n] - (p[n] + 2.5 * q[n]).max(0.0)).abs() < 1e-14);
    }
    let infinite = with(clipped, &[("fields.p.forcing", "if(t > 0.6, -1 / (q - q), 0)")]);
    assert_eq!(
        build(&infinite, backend, Precision::F64).run().unwrap_err().kind(),
        ErrorKind::BlowUp
    );
}

fn gas_exchange_limits_the_step_and_reaches_the_air(backend: Backend) {
    let case = case(
        "grid = { size = [4, 1, 1], x = [0, 4], y = [0, 1], z = [-0.1, 0] }
        fields.Alk.initial = 'if(x < 1, 100, if(x < 2, 900, 2400))'
        fields.DIC = { initial = 'if(x < 3, 2000, 0)', top.flux = 'co2_flux(DIC, Alk, 12, 35, 10, 413)' }
        define.sea = 'pco2(DIC, Alk, 12, 35)'
        time.stop = '20 days'
        output.all = { every = '20 days', fields = ['sea'] }",
    );
    for (precision, tolerance) in [(Precision::F64, 1e-9), (Precision::F32, 1e-3)] {
        let sea = values(&mut run(&case, backend, precision), "sea");
        assert!(relative_error(&sea, &[413.0; 4]) < tolerance, "{sea:?}");
    }
}

/// The example, with so much noise, wind and kelp that every term matters.
fn vigorous_example() -> Case {
    with(
        Case::example("eady_lobster").unwrap(),
        &[
            ("grid.size", "[14, 12, 10]"),
            ("parameters.noise", "0.1"),
            ("fields.P.initial", "max(0, randn())"),
            ("fields.bPOM.initial", "max(0, randn())"),
            ("define.lobster_wind", "10"),
            ("particles.kelp.state.nitrogen.initial", "1e6"),
            ("particles.kelp.every", "2 hours"),
            ("time.stop", "8 hours"),
        ],
    )
}

fn nitrogen_and_carbon_budgets_close(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let builder = Simulation::builder(&vigorous_example()).backend(backend);
    builder.output(folder.path()).build().unwrap().run().unwrap();
    let read = |name: &str| read_variable(&folder.path().join("budgets.nc"), name);
    let rafts = read_variable(&folder.path().join("kelp.nc"), "nitrogen");
    let from_kelp =
        rafts.chunks(36).map(|rafts| (36e6 - rafts.iter().sum::<f64>()) / 140e6).collect();
    for (element, gains) in [
        ("nitrogen", [read("nitrogen_sunk"), read("nitrogen_clipped"), from_kelp]),
        ("carbon", [read("carbon_sunk"), read("carbon_clipped"), read("carbon_from_air")]),
    ] {
        let held = read(&format!("lobster_{element}"));
        assert_eq!(held.len(), 5);
        let residuals = (0..5)
            .map(|n| (held[n] - gains.iter().map(|gain| gain[n]).sum::<f64>()) / held[0] - 1.0);
        let worst = largest(residuals);
        println!(
            "{element}: {worst:.1e}, with gains of {:?}",
            gains.each_ref().map(|gain| gain[4] / held[0])
        );
        assert!(worst < 1e-12, "{element}: {worst:e}");
    }
    // Clipping within a group moves carbon, but adds nitrogen only where the sum is negative.
    let terms = ["nitrogen_sunk", "carbon_sunk", "carbon_clipped", "carbon_from_air"];
    assert!(terms.iter().all(|term| read(term)[4].abs() > 1e-4) && rafts[4 * 36] > 1.001e6);
}

#[test]
fn a_run_says_how_much_was_clipped() {
    let folder = tempfile::tempdir().unwrap();
    let text = "grid = { size = [1, 1, 2], x = [0, 1], y = [0, 1], z_faces = [-4, -1, 0] }
        fields = { p.forcing = 'if(z > -1, -1, 0)', q.initial = 9 }
        positive = [{ tracers = ['p', 'q'], weights = [2, 1] }]
        time = { dt = 1, steps = 1 }
        checkpoint = {}";
    std::fs::write(folder.path().join("sink.toml"), text).unwrap();
    // The three stages take 8/15, 2/15 and 1/3 from a quarter of the volume.
    for (steps, moved) in [("1", "0.5"), ("3", "1.5")] {
        let said = halocline(
            folder.path(),
            &["run", "sink.toml", "--resume", &format!("--set=time.steps={steps}")],
        )
        .stdout;
        assert!(
            said.contains(&format!("Clipping moved a volume mean of {moved} within 2 p + q")),
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_with_plankton_and_particles() {
    let case = with(vigorous_example(), &[("grid.size", "[45, 19, 21]"), ("time.steps", "60")]);
    for (precision, epsilon) in PRECISIONS {
        let [mut gpu, mut cpu] =
            [Backend::Gpu, Backend::Cpu].map(|backend| run(&case, backend, precision));
        for name in ["u", "w", "NO3", "NH4", "P", "Z", "sPOM", "bPOM", "DOM", "DIC", "Alk"] {
            let error = relative_error(&values(&mut gpu, name), &values(&mut cpu, name));
            assert!(error < 1e4 * epsilon, "{name} in {precision}: {error:e}");
        }
        for name in ["x", "y", "z", "nitrogen"] {
            let [tested, expected] =
                [&mut gpu, &mut cpu].map(|run| run.particles("kelp", name).unwrap());
            assert!(relative_error(&tested, &expected) < 1e4 * epsilon, "{name} in {precision}");
        }
    }
}
