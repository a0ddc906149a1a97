//! Particles that sink, swim, mix, settle, and wait for their release.

use halocline::{Backend, Case, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    the_distance_is_the_flow_plus_the_swimming,
    a_fast_sinker_ends_on_the_floor,
    settled_particles_lie_on_topography_and_stay,
    each_particle_starts_at_its_release,
    a_walk_spreads_as_its_diffusivity_says,
    a_cloud_stays_mixed_beside_topography,
    a_walk_resumes_with_the_same_bits,
    a_particle_reads_the_cell_that_it_feeds,
);

/// A box of 100 m by 100 m by 10 m, with the set `p`.
fn basin(set: &str, rest: &str) -> Case {
    case(&format!(
        "grid = {{ size = [5, 4, 10], x = [0, 100], y = [0, 100], z = [-10, 0] }}
        {rest}
        [particles.p]
        {set}"
    ))
}

fn of(simulation: &mut Simulation, variable: &str) -> Vec<f64> {
    simulation.particles("p", variable).unwrap()
}

fn positions(simulation: &mut Simulation) -> [Vec<f64>; 3] {
    ["x", "y", "z"].map(|axis| of(simulation, axis))
}

fn ends(case: &Case, backend: Backend) -> Vec<f64> {
    positions(&mut run(case, backend, Precision::F64)).concat()
}

fn the_distance_is_the_flow_plus_the_swimming(backend: Backend) {
    let swimmer = basin(
        "x = 10 \n y = 10 \n z = 0 \n state.a.initial = 2 \n velocity = { x = '0.1 * a', y = 't / 100', z = -0.05 }",
        "fields.u.initial = 0.3 \n time = { dt = 7, stop = 60 }",
    );
    let tilted = [
        ("particles.p.velocity", "{}"),
        ("particles.p.sinking", "0.1"),
        ("physics.gravity_direction", "[3, 0, -4]"),
    ];
    for (changes, expected) in [
        (&[][..], [40.0, 28.0, -3.0]),
        (&[("particles.p.advect", "false")], [22.0, 28.0, -3.0]),
        (&[("particles.p.advect", "false"), ("particles.p.velocity", "{}")], [10.0, 10.0, 0.0]),
        (&tilted, [31.6, 10.0, -4.8]),
    ] {
        let found = ends(&with(swimmer.clone(), changes), backend);
        assert!(largest_difference(&found, &expected) < 1e-12, "{changes:?}: {found:?}");
    }
}

fn a_fast_sinker_ends_on_the_floor(backend: Backend) {
    let sinker = basin(
        "x = 10 \n y = 10 \n z = 0 \n sinking = 1",
        "fields.u.initial = 0.5 \n time = { dt = 37, steps = 2 }",
    );
    let (settles, floor) = (("particles.p.at_bottom", "settle"), ("topography.bottom", "-8"));
    for (changes, expected) in [
        (&[][..], [47.0, 10.0, -10.0]),
        (&[floor], [47.0, 10.0, -8.0]),
        (&[settles], [15.0, 10.0, -10.0]),
        (&[settles, floor], [14.0, 10.0, -8.0]),
        (&[("particles.p.sinking", "-1"), ("particles.p.z", "-5"), settles], [47.0, 10.0, 0.0]),
    ] {
        let found = ends(&with(sinker.clone(), changes), backend);
        assert!(largest_difference(&found, &expected) < 1e-8, "{changes:?}: {found:?}");
    }
}

const STAIRS: &str = "topography.bottom = '-10 + 2 * floor(x / 20)'";

fn floor_under(x: f64) -> f64 {
    -10.0 + 2.0 * (x / 20.0).floor()
}

fn settled_particles_lie_on_topography_and_stay(backend: Backend) {
    let case = basin(
        "count = 200 \n x = '100 * rand()' \n y = 50 \n z = 0 \n velocity = { x = 0.2, z = -0.05 }
        diffusivity = { horizontal = 5, vertical = 0.01 } \n at_bottom = 'settle' \n state.age.rate = 1",
        &format!("{STAIRS} \n time = {{ dt = 20, steps = 40 }}"),
    );
    let mut simulation = build(&case, backend, Precision::F64);
    let mut before = positions(&mut simulation);
    for _ in 0..40 {
        simulation.step().unwrap();
        let now = positions(&mut simulation);
        for n in 0..200 {
            assert!(now[2][n] >= floor_under(now[0][n]));
            let had_settled = before[2][n] == floor_under(before[0][n]);
            assert_eq!((0..3).all(|axis| now[axis][n] == before[axis][n]), had_settled);
        }
        before = now;
    }
    assert_eq!(before[2], before[0].iter().map(|x| floor_under(*x)).collect::<Vec<_>>());
    assert!(largest_difference(&of(&mut simulation, "age"), &[800.0; 200]) < 1e-10);
}

fn each_particle_starts_at_its_release(backend: Backend) {
    let set = "velocity.x = 0.1 \n state.age.rate = 1 \n deposit.c = 1 \n weight = 400";
    let rest = "fields.c = {} \n time = { dt = 40, steps = 4 }";
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, label: &str| {
        let path = folder.path().join(name);
        let rows: String = (0..4).map(|minutes| format!("1,1,-1,{minutes}\n")).collect();
        std::fs::write(&path, format!("x,y,z,{label}\n{rows}")).unwrap();
        format!("{set} \n file = {path:?}")
    };
    for starts in [
        format!("{set} \n count = 4 \n x = 1 \n y = 1 \n z = -1 \n release = 'index * 1 min'"),
        file("a.csv", "release (min)"),
        file("b.csv", "hatching (min)") + "\n release = 'hatching'",
    ] {
        let mut simulation = run(&basin(&starts, rest), backend, Precision::F64);
        assert!(
            largest_difference(&of(&mut simulation, "age"), &[160.0, 100.0, 40.0, 0.0]) < 1e-12
        );
        assert!(largest_difference(&of(&mut simulation, "x"), &[17.0, 11.0, 5.0, 1.0]) < 1e-12);
        let deposited = 500.0 * values(&mut simulation, "c").iter().sum::<f64>();
        assert!((deposited / (400.0 * 300.0) - 1.0).abs() < 1e-14, "{deposited}");
    }
    assert!(refusal(&basin(&file("c.csv", "release (m)"), rest)).contains("`release` in `m`"));
    let absent = file("d.csv", "other") + "\n release = 'hatching'";
    assert!(refusal(&basin(&absent, rest)).contains("`hatching` is neither"));
}

fn a_walk_spreads_as_its_diffusivity_says(backend: Backend) {
    let case = basin(
        "count = 4000 \n x = 50 \n y = 50 \n z = -5 \n diffusivity = { horizontal = 0.5, vertical = 'K' }
        state.K.initial = 0.005",
        "time = { dt = 20, stop = 50 }",
    );
    let [x, y, z] = positions(&mut run(&case, backend, Precision::F64));
    let covariance = |(a, from): (&[f64], f64), (b, to): (&[f64], f64)| {
        a.iter().zip(b).map(|(a, b)| (a - from) * (b - to)).sum::<f64>() / 4000.0
    };
    let (x, y, z) = ((&x[..], 50.0), (&y[..], 50.0), (&z[..], -5.0));
    let found = [covariance(x, x), covariance(y, y), 100.0 * covariance(z, z), covariance(x, y)];
    // Four standard errors, of 2 K t √(2/N).
    assert!(largest_difference(&found, &[50.0, 50.0, 50.0, 0.0]) < 4.5, "{found:?}");
    // The backends draw the same numbers.
    assert!(largest_difference(x.0, &ends(&case, Backend::Cpu)[..4000]) < 1e-12);
}

fn a_cloud_stays_mixed_beside_topography(backend: Backend) {
    let case = basin(
        "count = 2000 \n x = '100 * rand()' \n y = '100 * rand()' \n z = '-4 * rand()' \n advect = false
        diffusivity = { horizontal = '1000 * K', vertical = 'K' }",
        "topography.bottom = -4 \n fields.K.initial = '0.002 + 0.02 * (x > 60)' \n time.stop = 100",
    );
    let [x, _, z] = positions(&mut run(&case, backend, Precision::F64));
    let share = x.iter().filter(|x| **x > 60.0).count() as f64 / 2000.0;
    // Three standard errors.
    assert!((share - 0.4).abs() < 0.033, "{share}");
    assert!(z.iter().all(|z| (-4.0..=0.0).contains(z)));
}

fn a_walk_resumes_with_the_same_bits(backend: Backend) {
    let case = basin(
        "count = 300 \n x = 10 \n y = 50 \n z = -5 \n diffusivity = '0.01 * (11 + z)' \n sinking = 0.01
        release = 'index / 3' \n at_bottom = 'settle' \n every_steps = 1",
        &format!("{STAIRS} \n time = {{ dt = 20, steps = 8 }} \n checkpoint.every_steps = 3"),
    );
    let run_in = |folder: &std::path::Path, case: &Case, resumes: bool| {
        let builder = Simulation::builder(case).backend(backend).output(folder).resume(resumes);
        builder.build().unwrap().run().unwrap();
    };
    let [whole, parts] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    run_in(whole.path(), &case, false);
    run_in(parts.path(), &with(case.clone(), &[("time.steps", "3")]), false);
    run_in(parts.path(), &case, true);
    assert_eq!(records(whole.path()), records(parts.path()));
    assert_ne!(ends(&case, backend), ends(&with(case, &[("seed", "1")]), backend));
}

fn a_particle_reads_the_cell_that_it_feeds(backend: Backend) {
    let case = basin(
        "x = [21, 39] \n y = 1 \n z = -0.1 \n state.a.rate = 'in_cell(c)' \n state.b.rate = 'in_cell(c^2 + z)'",
        "fields.c.initial = 'x' \n time = { dt = 1, steps = 1 }",
    );
    let mut simulation = run(&case, backend, Precision::F64);
    let found = [of(&mut simulation, "a"), of(&mut simulation, "b")].concat();
    assert!(largest_difference(&found, &[30.0, 30.0, 899.5, 899.5]) < 1e-12, "{found:?}");
}

#[test]
fn a_walk_may_use_the_closure_s_diffusivity() {
    let case = case(&water_column(
        10,
        "closure = [{ kind = 'k_epsilon' }]
        fields = { c = {}, u.top.flux = -1e-4 }
        time = { stop = '20 minutes', max_dt = 20 }
        [particles.p]
        count = 2000 \n x = 0.5 \n y = 0.5 \n z = '-10 * (index + 0.5) / count'
        diffusivity.vertical = 'eddy_diffusivity(c)'",
    ));
    let z = of(&mut run(&case, Backend::Cpu, Precision::F64), "z");
    assert!(z[..200].iter().filter(|z| **z < -1.0).count() > 50);
    for level in 0..5 {
        let within = z.iter().filter(|z| (-**z / 2.0) as usize == level).count();
        // Four standard errors.
        assert!(within.abs_diff(400) < 72, "{within} in layer {level}");
    }
}

#[test]
fn the_step_heeds_swimming() {
    let case = basin("x = 1 \n y = 1 \n z = -1 \n velocity.z = '-(z + 4) / 2'", "time.stop = 100");
    assert!((ends(&case, Backend::Cpu)[2] + 4.0).abs() < 1e-9);
}

#[test]
fn the_step_heeds_a_walk_in_a_constant_diffusivity() {
    let heights = |more: &str, stop: f64| {
        let set =
            format!("count = 10000 \n x = 1 \n y = 1 \n diffusivity.vertical = 1e-3 \n {more}");
        of(
            &mut run(&basin(&set, &format!("time.stop = {stop}")), Backend::Cpu, Precision::F64),
            "z",
        )
    };
    // A buoyant cloud has the mean depth K/w.
    let depth = -heights("z = -1 \n velocity.z = 1e-3", 2e4).iter().sum::<f64>() / 1e4;
    assert!((depth - 1.0).abs() < 0.05, "{depth}");
    // The slowest mode of diffusion toward an absorbing floor leaves (4/π) exp(−π² K t / 4H²).
    let afloat =
        heights("z = 0 \n at_bottom = 'settle'", 5e4).iter().filter(|z| **z > -10.0).count();
    assert!((afloat as f64 / 1e4 - 0.371).abs() < 0.06, "{afloat}");
}

#[test]
fn bad_motion_is_refused() {
    for (line, rest, expected) in [
        ("diffusivity = 'z'", "", "cannot be negative"),
        ("diffusivity.upward = 1", "", "unknown key `upward`"),
        ("diffusivity = 'a * (z > -3)' \n state.a = {}", "", "cannot also jump"),
        ("velocity = 1", "", "expected a table"),
        ("velocity.z = '1 / 0'", "", "the speed is inf"),
        ("at_bottom = 'stick'", "", "reflect, settle"),
        ("at_bottom = 'settle'", "['periodic', 'periodic', 'periodic']", "z is periodic"),
        ("release = 't'", "", "`t` cannot be used here"),
        ("release = 1 \n state.release = {}", "", "the set has that name"),
        ("deposit.c = { formula = 1 }", "", "unknown tracer `c`"),
    ] {
        let case =
            basin(&format!("x = 1 \n y = 1 \n z = -1 \n {line}"), "time = { dt = 1, steps = 1 }");
        let case = if rest.is_empty() { case } else { with(case, &[("grid.topology", rest)]) };
        let message = refusal(&case);
        assert!(message.contains(expected), "{line}: {message}");
    }
}
