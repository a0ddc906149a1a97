//! Particles: where they go, what they see, and what they leave.

use halocline::{Backend, Case, ErrorKind, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    b4_a_fast_particle_wraps_as_often_as_it_must,
    b4_a_position_that_turns_nan_reads_nothing,
    a_deposit_that_is_not_finite_spoils_its_own_cell_alone,
    particles_follow_the_total_flow_at_third_order,
    particles_are_reflected_at_walls,
    samples_are_exact_for_linear_fields,
    deposits_go_to_their_cells_and_conserve_the_tracer,
    the_step_heeds_stiff_particles,
    particles_start_from_files_and_resume,
);

fn unit_box(rest: &str) -> Case {
    case(&format!(
        "grid = {{ size = [8, 6, 5], x = [0, 1], y = [0, 1], z_faces = '-(1 - s)^2' }}\n{rest}"
    ))
}

fn of(simulation: &mut Simulation, variable: &str) -> Vec<f64> {
    simulation.particles("p", variable).unwrap()
}

fn b4_a_fast_particle_wraps_as_often_as_it_must(backend: Backend) {
    let case = unit_box(
        "fields = { u.initial = 1, v.background = -3 }
        particles.p = { x = 0.25, y = 0.125, z = -0.5 }
        time = { dt = 2.5, steps = 1 }",
    );
    let mut simulation = run(&case, backend, Precision::F64);
    let position = ["x", "y", "z"].map(|axis| of(&mut simulation, axis)[0]);
    assert!(largest_difference(&position, &[0.75, 0.625, -0.5]) < 1e-14, "{position:?}");
    for (start, expected) in [
        ("[0.5, 1.5]", "particle 1 of `p` starts at x = 1.5"),
        ("nan", "NaN"),
        ("sqrt(-rand())", "x = NaN"),
    ] {
        let message =
            refusal(&with(case.clone(), &[("particles.p.x", start), ("particles.p.count", "2")]));
        assert!(message.contains(expected), "{message}");
    }
}

fn b4_a_position_that_turns_nan_reads_nothing(backend: Backend) {
    // The background has no value in a strip between the grid's points.
    let case = unit_box(
        "fields = { c = {}, u.background = 1, v.background = '0.01 * sqrt(abs(x - 0.53) - 0.02)' }
        particles.p = { x = [0.1, 0.4], y = 0.5, z = -0.5, deposit.c = 'c + 1', sample = ['c'], every_steps = 1 }
        time = { dt = 0.01, stop = 1 }",
    );
    let folder = tempfile::tempdir().unwrap();
    let builder = Simulation::builder(&case).backend(backend).debug_gpu(true);
    let mut simulation = builder.output(folder.path()).build().unwrap();
    let error = simulation.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BlowUp);
    assert!(error.to_string().contains("particle 1 of `p` is not finite"), "{error}");
    assert!(largest(values(&mut simulation, "c")) > 0.0);
    assert!(largest(read_variable(&folder.path().join("p.nc"), "y")) > 0.5);
}

fn a_deposit_that_is_not_finite_spoils_its_own_cell_alone(backend: Backend) {
    let case = unit_box(
        "fields.c = {}
        particles.p = { x = [0.1, 0.9], y = 0.9, z = 0, state.a = { initial = [1, -1], rate = 'sqrt(a)' }, deposit.c = 'a' }
        time = { dt = 0.01, steps = 1 }",
    );
    let message = build(&case, backend, Precision::F64).run().unwrap_err().to_string();
    assert!(
        message.contains("`c` is not finite in cell (") && message.contains("particle 1 of `p`"),
        "{message}"
    );
    let once = with(case, &[("particles.p.deposit.c", "if(t > 0.006, sqrt(a), 1)")]);
    let message = build(&once, backend, Precision::F64).run().unwrap_err().to_string();
    assert!(message.contains("`c` is not finite in cell (7, 5, 4)"), "{message}");
}

#[test]
fn tables_must_cover_the_box_and_files_their_state() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile.csv");
    std::fs::write(&path, "z,k\n-0.9,1\n-0.01,2\n").unwrap();
    let case = unit_box(&format!(
        "tables.k = {{ file = {path:?}, by = 'z' }}
        particles.p = {{ file = {path:?}, x = 0, y = 0, state.mass.rate = 1 }}
        time.stop = 1"
    ));
    let warnings = build(&case, Backend::Cpu, Precision::F64).take_warnings();
    assert!(warnings[0].contains("has no `mass`"), "{warnings:?}");
    assert!(
        refusal(&with(case, &[("particles.p.state.mass.rate", "k(z)")])).contains("asks for -1")
    );
}

/// x′ = y and y′ = 1/4, half of it stored. The state follows a′ = a cos t.
fn particles_follow_the_total_flow_at_third_order(backend: Backend) {
    let case = unit_box(
        "fields = { u.background = 'y', v = { initial = 0.125, background = 0.125 } }
        particles.p = { x = 0.1, y = [0.1, 0.3], z = -0.2, state.a = { initial = '1 + index', rate = 'a * cos(t)' } }
        time.stop = 1",
    );
    let [coarse, fine] = ["0.05", "0.025"].map(|dt| {
        // The stored v carries the background u, which would change the flow.
        let steady = &[("time.dt", dt), ("fields.u.forcing", "v")];
        let mut simulation = run(&with(case.clone(), steady), backend, Precision::F64);
        assert!(largest_difference(&of(&mut simulation, "y"), &[0.35, 0.55]) < 1e-13);
        assert!(largest_difference(&of(&mut simulation, "x"), &[0.325, 0.525]) < 1e-13);
        relative_error(
            &of(&mut simulation, "a"),
            &[1.0, 2.0].map(|start| start * 1.0_f64.sin().exp()),
        )
    });
    assert!(((coarse / fine).log2() - 3.0).abs() < 0.1, "{coarse:e}, then {fine:e}");
}

fn particles_are_reflected_at_walls(backend: Backend) {
    // Steps this long throw particles far past the walls.
    let case = unit_box(
        "fields = { v.background = '30 * sin(pi * y)', w.background = '-7 * sin(pi * z)' }
        particles.p = { count = 500, x = 0.5, y = 'rand()', z = '-rand()' }
        time = { dt = 1, steps = 1 }",
    );
    let mut simulation = build(
        &with(case, &[("grid.topology", "['periodic', 'bounded', 'bounded']")]),
        backend,
        Precision::F64,
    );
    let starts = ["y", "z"].map(|axis| of(&mut simulation, axis));
    simulation.run().unwrap();
    for ((axis, speed, sign), starts) in
        [("y", 30.0, 1.0), ("z", -7.0, -1.0)].into_iter().zip(starts)
    {
        // Unfolded, the box repeats in mirror images, as the sine does.
        let rate = |position: f64| speed * (std::f64::consts::PI * position).sin();
        let step = |start: &f64| {
            let stages = [(8.0 / 15.0, 0.0), (5.0 / 12.0, -17.0 / 60.0), (0.75, -5.0 / 12.0)];
            let (unfolded, _) = stages.iter().fold((*start, 0.0), |(at, last), (gamma, zeta)| {
                (at + gamma * rate(at) + zeta * last, rate(at))
            });
            sign * (1.0 - (unfolded.rem_euclid(2.0) - 1.0).abs())
        };
        let expected: Vec<f64> = starts.iter().map(step).collect();
        assert!(largest_difference(&of(&mut simulation, axis), &expected) < 1e-8, "{axis}");
    }
}

fn samples_are_exact_for_linear_fields(backend: Backend) {
    let case = unit_box(
        "fields = { c = { initial = 'x + 2 * y + 3 * z + x * y * z', background = 'sin(9 * z)' }, u.initial = 'y - z' }
        define = { whole = 'total(c)', slope = 'ddx(c)', depth = 'integral_from_top(1) * t', level = 'horizontal_mean(u)' }
        time = { start = 2, steps = 0 }
        [particles.p]
        count = 700
        x = '0.2 + 0.6 * rand()'
        y = '0.1 + 0.8 * rand()'
        z = 'if(index > 0, -0.03 - 0.7 * rand(), 0)'
        state.mass.initial = 'index + x'
        define.load = 'mass * c'
        sample = ['c', 'u', 'whole', 'slope', 'depth', 'level', 'load', 'pressure']
        every = 1",
    );
    let folder = tempfile::tempdir().unwrap();
    Simulation::builder(&case)
        .backend(backend)
        .output(folder.path())
        .build()
        .unwrap()
        .run()
        .unwrap();
    let read = |name| read_variable(&folder.path().join("p.nc"), name);
    let [x, y, z] = ["x", "y", "z"].map(read);
    // Above the top centre, a field has its value there.
    let inside = |n: usize| z[n].min(-0.02);
    let c = |n: usize| x[n] + 2.0 * y[n] + 3.0 * inside(n) + x[n] * y[n] * inside(n);
    let exact: [(&str, &dyn Fn(usize) -> f64); 7] = [
        ("c", &c),
        ("u", &|n| y[n] - inside(n)),
        ("whole", &|n| c(n) + (9.0 * z[n]).sin()),
        ("slope", &|n| 1.0 + y[n] * inside(n)),
        ("depth", &|n| -2.0 * z[n]),
        ("level", &|n| 0.5 - inside(n)),
        ("load", &|n| (n as f64 + x[n]) * c(n)),
    ];
    for (name, exact) in exact {
        assert!(
            relative_error(&read(name), &(0..700).map(exact).collect::<Vec<_>>()) < 1e-14,
            "{name}"
        );
    }
    assert!(largest(read("pressure")) < 1e-12);
}

fn deposits_go_to_their_cells_and_conserve_the_tracer(backend: Backend) {
    let case = unit_box(
        "fields = { c = {}, d.forcing = 1 }
        time = { dt = 0.5, steps = 4 }
        particles.edges = { x = [0, 1], y = [0, 1], z = [-1, 0], deposit.d = 1 }
        [particles.p]
        count = 5000
        x = 'rand()'
        y = 'rand()'
        z = '-rand()'
        state.rate.initial = 'randn() * 10^(12 * z)'
        deposit = { c = 'rate * t' }",
    );
    let mut simulation = run(&case, backend, Precision::F64);
    let [x, y, z, rates] = ["x", "y", "z", "rate"].map(|name| of(&mut simulation, name));
    let volume = |k: usize| (9 - 2 * k) as f64 / 25.0 / 48.0;
    let (mut expected, mut scales) = (vec![0.0; 240], vec![0.0; 240]);
    for n in 0..rates.len() {
        let k = (5.0 * (1.0 - (-z[n]).sqrt())) as usize;
        let cell = (k * 6 + (6.0 * y[n]) as usize) * 8 + (8.0 * x[n]) as usize;
        expected[cell] += 2.0 * rates[n] / volume(k);
        scales[cell] += 2.0 * rates[n].abs() / volume(k);
    }
    // Each cell keeps its own digits, though the amounts span twelve decades.
    let errors = values(&mut simulation, "c").into_iter().zip(expected).zip(scales);
    assert!(
        errors
            .into_iter()
            .all(|((found, expected), scale)| (found - expected).abs() <= 1e-13 * scale)
    );
    let mut expected = vec![2.0; 240];
    expected[0] += 2.0 / volume(0);
    expected[239] += 2.0 / volume(4);
    assert!(relative_error(&values(&mut simulation, "d"), &expected) < 1e-14);
}

fn the_step_heeds_stiff_particles(backend: Backend) {
    for (key, value) in [("state.a", "{ initial = 1, rate = '-a' }"), ("deposit.c", "-c / 1200")] {
        let case = unit_box(
            "fields.c.initial = 1\nparticles.p = { x = 0.3125, y = 0.25, z = 0 }\ntime.stop = 50",
        );
        let mut simulation =
            run(&with(case, &[(&format!("particles.p.{key}"), value)]), backend, Precision::F64);
        let left = simulation.particles("p", "a").unwrap_or_else(|_| values(&mut simulation, "c"));
        assert!(left.iter().any(|value| value.abs() < 1e-12), "{key}");
        assert!(left.iter().all(|value| (-1e-12..1.0 + 1e-12).contains(value)), "{key}");
        // The rate is 1 /s, so a stable step is of the order of a second.
        assert!((40..200).contains(&simulation.steps()), "{key}: {}", simulation.steps());
    }
}

fn particles_start_from_files_and_resume(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("floats.csv"), "y,age,x (km)\n0.5,7,0.0001\n0.25,8,0.0002\n").unwrap();
    let case = unit_box(&format!(
        "fields.u.initial = 0.25
        particles.p = {{ file = {:?}, z = 0, state.age.rate = 1, every = 1 }}
        time = {{ dt = 0.5, stop = 1 }}",
        path("floats.csv"),
    ));
    let resume = |case: &Case, name: &str| {
        let mut simulation =
            Simulation::builder(case).backend(backend).output(path(name)).resume(true).build()?;
        simulation.run().map(|()| simulation)
    };
    resume(&case, "first").unwrap();
    let onward = with(case.clone(), &[("particles.p.file", &format!("{:?}", path("first/p.nc")))]);
    let mut second = resume(&onward, "second").unwrap();
    let found = ["x", "y", "age"].map(|name| of(&mut second, name)).concat();
    assert!(largest_difference(&found, &[0.6, 0.7, 0.5, 0.25, 9.0, 10.0]) < 1e-14, "{found:?}");
    assert!(resume(&onward, "first").unwrap_err().to_string().contains("holds the initial state"));

    let longer = with(case, &[("time.stop", "2"), ("particles.late", "{ x = 0, y = 0, z = 0 }")]);
    for (key, value, complaint) in [
        ("particles.p.state.mass", "{}", "have no `mass`"),
        ("particles.p", "{ x = 0, y = 0, z = 0 }", "number 2, not 1"),
    ] {
        let error = resume(&with(longer.clone(), &[(key, value)]), "first").unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
    let late = resume(&longer, "first").unwrap().particles("late", "x").unwrap();
    assert!(largest_difference(&late, &[0.25]) < 1e-15);
    assert!(
        largest_difference(
            &read_variable(&path("first/p.nc"), "age"),
            &[7.0, 8.0, 8.0, 9.0, 9.0, 10.0]
        ) < 1e-14
    );
}

/// Each takes up its share of a tracer, in a flow that stirs them.
fn swarm(count: usize, size: &str) -> Case {
    let set = format!(
        "{{ count = {count}, x = '1e3 * rand()', y = '1e3 * rand()', z = '-H * rand()^3', \
         state.eaten.rate = '1e-3 * c', deposit.c = '-1e-3 * c' }}"
    );
    let noisy = [
        ("parameters.noise", "0.05"),
        ("fields.c.initial", "1 + rand()"),
        ("time", "{ dt = 20, steps = 5 }"),
    ];
    with(eady(&noisy), &[("grid.size", size), ("particles.p", &set)])
}

fn swarm_bits(simulation: &mut Simulation) -> Vec<u64> {
    simulation.run().unwrap();
    let own = ["x", "y", "z", "eaten"].map(|name| of(simulation, name)).concat();
    own.into_iter().map(f64::to_bits).chain(bits(simulation, &["c"])).collect()
}

#[test]
fn deposits_do_not_depend_on_the_thread_count() {
    let [one, three] = [1, 3].map(|threads| {
        let builder = Simulation::builder(&swarm(5000, "[8, 8, 4]")).backend(Backend::Cpu);
        swarm_bits(&mut builder.threads(threads).build().unwrap())
    });
    assert!(one == three);
}

/// So many particles are sorted by cell, after each record and once more between two records.
#[test]
#[ignore = "needs a GPU"]
fn gpu_keeps_the_numbers_of_sorted_particles() {
    let settings =
        [("time.steps", "26"), ("particles.p.every_steps", "13"), ("particles.p.sample", "['c']")];
    let case = with(swarm(70_000, "[40, 16, 8]"), &settings);
    let [gpu, cpu] = [Backend::Gpu, Backend::Cpu].map(|backend| {
        let folder = tempfile::tempdir().unwrap();
        let mut simulation =
            Simulation::builder(&case).backend(backend).output(folder.path()).build().unwrap();
        simulation.run().unwrap();
        let written = ["x", "z", "c"].map(|name| read_variable(&folder.path().join("p.nc"), name));
        [written.concat(), of(&mut simulation, "eaten"), values(&mut simulation, "c")]
    });
    for (gpu, cpu) in gpu.iter().zip(&cpu) {
        assert!(relative_error(gpu, cpu) < 1e-11);
    }

    let fuse = "{ initial = 'if(index == 54321, 50, 1e9)', rate = '-1 + 1e-9 * sqrt(fuse)' }";
    let case = with(case, &[("particles.p.state.fuse", fuse)]);
    let error = build(&case, Backend::Gpu, Precision::F64).run().unwrap_err();
    assert!(error.to_string().contains("particle 54321 of `p` is not finite"), "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_ten_million_depositing_particles_the_same_bits_twice() {
    let case = with(swarm(10_000_000, "[256, 256, 64]"), &[("grid.z", "['-H', 0]")]);
    let [first, second] = [(); 2].map(|()| {
        let mut simulation = build(&case, Backend::Gpu, Precision::F64);
        let before = values(&mut simulation, "c");
        let bits = swarm_bits(&mut simulation);
        let lost: f64 =
            before.iter().zip(values(&mut simulation, "c")).map(|(was, is)| was - is).sum();
        let (cell, eaten) =
            (1e8 / before.len() as f64, of(&mut simulation, "eaten").iter().sum::<f64>());
        assert!(
            eaten > 1e6 && (lost * cell - eaten).abs() < 1e-12 * 1.5e8,
            "{} against {eaten}",
            lost * cell
        );
        bits
    });
    assert!(first == second);
}
