//! Budgets close, and their terms are what their names say.

use std::collections::BTreeMap;
use std::path::Path;

use halocline::{Backend, Case, Hook, Precision, Simulation};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::*;

on_both_backends!(
    budgets_of_random_cases_close,
    the_tendency_is_the_change_over_a_short_step,
    numerical_dissipation_is_what_the_scheme_destroys,
    transport_adds_up_to_nothing,
    terms_have_their_known_values,
    profiles_are_the_means_of_the_fields,
    a_time_mean_matches_the_change_between_records,
    hooks_and_deposits_are_terms,
    a_budget_leaves_the_run_s_bits_alone,
);

const STIRRED: &str = "
    grid = { size = [7, 6, 9], x = [0, 70], y = [0, 48], z = [-27, 0] }
    time = { dt = 1, steps = 1 }
    [fields]
    u.initial = '0.1 * randn() + 0.01 * z'
    v.initial = '0.1 * randn()'
    w.initial = '0.1 * randn()'
    b.initial = '1e-3 * randn() + 1e-4 * z'
    c.initial = '2 + rand()'
    [output.out]
    budget = ['u', 'w', 'c', 'b_variance', 'c_variance', 'v_variance', 'kinetic_energy', 'eddy_kinetic_energy']
    every_steps = 1
    precision = 'f64'";

type Changes = &'static [(&'static str, &'static str)];

const CLOSURES: [&str; 9] = [
    "{ kind = 'laplacian', viscosity = 0.05, diffusivity = 0.02 }",
    "{ kind = 'laplacian', directions = 'horizontal', viscosity = 0.1, diffusivity = '0.1 + 1e-3 * x' }",
    "{ kind = 'laplacian', viscosity = '0.03 + 1e-3 * (y - z) + u^2', diffusivity = 0.01 }",
    "{ kind = 'biharmonic', viscosity = 1, diffusivity = 2 }",
    "{ kind = 'smagorinsky' }",
    "{ kind = 'amd' }",
    "{ kind = 'laplacian', viscosity = '0.02 - 1e-3 * z', diffusivity = 0.04, implicit = true }",
    "{ kind = 'laplacian', directions = 'vertical', viscosity = 0.02, diffusivity = 0.04, implicit = true }",
    "{ kind = 'k_epsilon' }",
];

/// Each can be part of any case.
const PARTS: [Changes; 9] = [
    &[("physics.coriolis", "0.01")],
    &[("physics.coriolis", "[2e-3, '3e-3 + 1e-5 * y', '0.01 + 1e-4 * y']")],
    &[("physics.buoyancy", "b")],
    &[("physics.buoyancy", "b + 1e-3 * c^2 * (1 + z / 100)")],
    &[("fields.b.background", "3 + 1e-5 * y + 1e-4 * z + 1e-4 * sin(x / 9 + t / 50)")],
    &[("fields.c.sinking", "0.02 + 1e-4 * x")],
    &[
        ("fields.c.forcing", "{ uptake = '-0.01 * c^2', 'a source' = '1e-4 * x' }"),
        ("fields.u.forcing", "1e-5 * x * (1 + v)"),
    ],
    &[(
        "physics.stokes_drift",
        "{ u = '0.1 * exp(z / 8) * (1 + t / 99)', v = '0.05 * exp(z / 5)' }",
    )],
    &[(
        "fields.c.forcing",
        "1e-3 * (column_integral(c) / 27 - c) * (-z < mixed_layer_depth(b, 1e-3))",
    )],
];

/// These need lids.
const AT_LIDS: [Changes; 6] = [
    &[("grid", "{ size = [7, 6, 9], x = [0, 70], y = [0, 48], z_faces = '-27 * (1 - s)^1.3' }")],
    &[("fields.u.top.flux", "-1e-3 * (1 + x / 70)"), ("fields.b.top.flux", "1e-5 * c")],
    &[
        ("fields.u.bottom.value", "0"),
        ("fields.c.top.value", "3"),
        ("fields.b.bottom.gradient", "1e-4"),
    ],
    &[("fields.c.sinking", "0.03"), ("fields.c.open_bottom", "true")],
    &[("physics.gravity_direction", "[0.1, 0.2, -1]")],
    &[("fields.v.bottom.flux", "-0.01 * v * abs(v)")],
];

const SOLIDS: [Changes; 5] = [
    &[("fields.u.background", "0.05 + 1e-3 * z + 0.01 * sin(y / 8)")],
    &[],
    &[("topography.bottom", "-27 + 14 * exp(-((x - 30)^2 + (y - 20)^2) / 300)")],
    &[
        ("topography.solid", "1 - ((x - 40) / 15)^2 - ((y - 20) / 9)^2 - ((z + 12) / 5)^2"),
        ("fields.u.topography.value", "0"),
        ("fields.b.topography.flux", "1e-6"),
    ],
    &[
        ("topography.bottom", "-22 + y / 8"),
        ("fields.c.topography.value", "1"),
        ("fields.v.topography.flux", "-0.01 * v"),
    ],
];

fn stirred(changes: &[(&str, &str)]) -> Case {
    with(case(STIRRED), changes)
}

struct Budget {
    tendency: Vec<f64>,
    terms: BTreeMap<String, Vec<f64>>,
}

/// Each budget in a run's output. The solid counts as 0.
fn budgets(folder: &Path) -> BTreeMap<String, Budget> {
    let (path, mut all) = (folder.join("out.nc"), BTreeMap::new());
    let read = |name: &str| {
        Vec::from_iter(
            read_variable(&path, name).into_iter().map(|it| if it.is_nan() { 0.0 } else { it }),
        )
    };
    for variable in netcdf::open(&path).unwrap().variables() {
        let Some(of) = variable.attribute_value("budget") else { continue };
        let of = String::try_from(of.unwrap()).unwrap();
        let term = variable.name()[of.len() + 1..].to_owned();
        let new = || Budget { tendency: read(&format!("{of}_tendency")), terms: BTreeMap::new() };
        all.entry(of.clone()).or_insert_with(new).terms.insert(term, read(&variable.name()));
    }
    all
}

impl Budget {
    fn scale(&self) -> f64 {
        largest(self.terms.values().flatten().copied())
    }

    /// What the terms lack of the tendency, as a share of the largest.
    fn residual(&self) -> f64 {
        let sums = (0..self.tendency.len()).map(|n| self.terms.values().map(|term| term[n]).sum());
        largest_difference(&sums.collect::<Vec<_>>(), &self.tendency) / self.scale().max(1e-300)
    }
}

#[track_caller]
fn closed(
    case: &Case,
    backend: Backend,
    precision: Precision,
    tolerance: f64,
) -> BTreeMap<String, Budget> {
    let all = budgets(recorded(case, backend, precision).path());
    assert!(!all.is_empty());
    for (name, budget) in &all {
        assert!(budget.residual() < tolerance, "{name} misses by {:e}", budget.residual());
    }
    all
}

fn budgets_of_random_cases_close(backend: Backend) {
    let cases = if backend == Backend::Cpu { 96 } else { 8 };
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let schemes = select([&SCHEMES[..], &["none"]].concat());
    let means = select(&["[]", "[]", "['x', 'y']", "['y']", "['x', 'z']"]);
    let parts = (subsequence(&PARTS, 0..=5), subsequence(&AT_LIDS, 0..=3), select(&SOLIDS));
    let strategy = (
        schemes,
        any::<[bool; 3]>(),
        prop::bool::weighted(0.85),
        subsequence(&CLOSURES, 0..=3),
        parts,
        means,
    );
    let outcome = TestRunner::new(config).run(
        &strategy,
        |(scheme, [x, y, on_total], z, mut closures, (mut parts, at_lids, solid), mean)| {
            let topology =
                format!("{:?}", [x, y, z].map(|it| if it { "bounded" } else { "periodic" }));
            closures.retain(|it| z || !(it.contains("implicit") || it.contains("k_epsilon")));
            parts.retain(|it| z || !it[0].1.contains("mixed_layer"));
            let closures = format!("[{}]", closures.join(", "));
            let closures =
                closures.replace(" }", if on_total { ", acts_on = 'total' }" } else { " }" });
            let mut changes = if z { at_lids.concat() } else { Vec::new() };
            changes.extend(parts.concat());
            if z && !(x && solid == SOLIDS[0]) {
                changes.extend(solid);
            }
            changes.extend(y.then_some(("fields.u.south.value", "0")));
            changes.extend([
                ("grid.topology", &*topology),
                ("closure", &closures),
                ("physics.advection", scheme),
                ("output.out.mean", mean),
            ]);
            closed(&stirred(&changes), backend, Precision::F64, 1e-11);
            Ok(())
        },
    );
    outcome.unwrap();
}

const BUSY: Changes = &[
    ("physics", "{ advection = 'weno5', coriolis = 0.01, buoyancy = 'b' }"),
    (
        "closure",
        "[{ kind = 'amd' }, { kind = 'laplacian', viscosity = 0.02, diffusivity = 0.02, implicit = true }]",
    ),
    ("fields.b.top.flux", "1e-5"),
    ("fields.c.forcing.uptake", "-0.01 * c"),
    (
        "output.out.fields",
        "[{ X = '(b - horizontal_mean(b))^2', energy = 'kinetic_energy' }, 'c', 'w']",
    ),
];
const HILL: Changes =
    &[("topography.bottom", "-27 + x * y / 200"), ("pressure.tolerance", "1e-18")];

fn the_tendency_is_the_change_over_a_short_step(backend: Backend) {
    for solid in [&[], HILL] {
        let folder = recorded(
            &stirred(&[BUSY, solid, &[("time.dt", "1e-5")]].concat()),
            backend,
            Precision::F64,
        );
        let all = budgets(folder.path());
        for (name, of) in
            [("X", "b_variance"), ("energy", "kinetic_energy"), ("c", "c"), ("w", "w")]
        {
            let values = read_variable(&folder.path().join("out.nc"), name);
            let (before, after) = values.split_at(values.len() / 2);
            let change = after
                .iter()
                .zip(before)
                .map(|(a, b)| if a.is_nan() { 0.0 } else { (a - b) / 1e-5 });
            let error =
                relative_error(&change.collect::<Vec<_>>(), &all[of].tendency[..before.len()]);
            assert!(error < 1e-5, "{of}: {error}");
        }
    }
    closed(&stirred(BUSY), backend, Precision::F32, 2e-5);
}

fn numerical_dissipation_is_what_the_scheme_destroys(backend: Backend) {
    for scheme in ["centered2", "upwind1", "weno5"] {
        let mean = if scheme == "weno5" { "['x', 'y', 'z']" } else { "[]" };
        let changes = [
            ("physics.advection", scheme),
            ("output.out.mean", mean),
            ("output.out.budget", "['kinetic_energy', 'c_variance']"),
        ];
        for (name, budget) in closed(&stirred(&changes), backend, Precision::F64, 1e-11) {
            let dissipation = &budget.terms["numerical_dissipation"];
            match scheme {
                "centered2" => assert_eq!(largest(dissipation.clone()), 0.0),
                "upwind1" if name == "kinetic_energy" => {
                    assert!(dissipation.iter().all(|it| *it < 0.0))
                }
                "weno5" if name == "kinetic_energy" => {
                    assert!(
                        dissipation[0] < 0.0
                            && relative_error(dissipation, &budget.tendency) < 1e-11
                    );
                }
                _ => assert!(dissipation.iter().sum::<f64>() < 0.0),
            }
        }
    }
}

fn transport_adds_up_to_nothing(backend: Backend) {
    let stretched = [AT_LIDS[0], BUSY].concat();
    let walled = [BUSY, HILL, &[("grid.topology", "['periodic', 'bounded', 'bounded']")]].concat();
    for (changes, of) in
        [(stretched, "['tke', 'b_variance', 'b']"), (walled, "['kinetic_energy', 'b']")]
    {
        let case = with(
            stirred(&changes),
            &[("output.out.budget", of), ("output.out.sum", "['x', 'y', 'z']")],
        );
        let all = closed(&case, backend, Precision::F64, 1e-10);
        for budget in all.values() {
            for (name, term) in &budget.terms {
                let moves = name.ends_with("transport")
                    || ["advection", "amd", "laplacian"].contains(&&**name);
                assert!(!moves || largest(term.clone()) < 1e-11 * budget.scale(), "{name}");
            }
        }
        assert!((all["b"].terms["top_flux"][0] / (-1e-5 * 70.0 * 48.0) - 1.0).abs() < 1e-12);
    }
}

fn profiles_are_the_means_of_the_fields(backend: Backend) {
    let case = stirred(&[BUSY, &[("output.out.budget", "['tke', 'b_variance']")]].concat());
    let [fields, profiles] = ["[]", "['x', 'y']"].map(|mean| {
        closed(&with(case.clone(), &[("output.out.mean", mean)]), backend, Precision::F64, 1e-11)
    });
    for (of, budget) in &fields {
        for (name, field) in &budget.terms {
            let means: Vec<f64> =
                field.chunks(42).map(|level| level.iter().sum::<f64>() / 42.0).collect();
            assert!(
                largest_difference(&means, &profiles[of].terms[name]) < 1e-13 * budget.scale(),
                "{of}: {name}"
            );
        }
    }
}

/// Rolls in a uniform shear and gradient, with u and b in phase with w.
fn terms_have_their_known_values(backend: Backend) {
    let text = "grid = { size = [1, 64, 64], x = [0, 1], y = [0, '2 * pi'], z = [0, 'pi'] }
        physics.buoyancy = 'b'
        closure = [{ kind = 'laplacian', viscosity = 0.1, diffusivity = 0.2 }]
        define.W = 'cos(y) * sin(z)'
        fields = { u.initial = '3 * z + 2 * W', v.initial = '-sin(y) * cos(z)', w.initial = 'W', b.initial = '7 * z + 5 * W' }
        time = { dt = 1e-3, steps = 0 }
        output.out = { budget = ['tke', 'b_variance'], mean = ['x', 'y', 'z'], every_steps = 1, precision = 'f64' }";
    let all = closed(&case(text), backend, Precision::F64, 1e-12);
    for (of, term, expected) in [
        ("tke", "shear_production", -1.5),
        ("tke", "buoyancy_flux", 1.25),
        ("tke", "laplacian_dissipation", -0.1 * (2.0 + 1.0)),
        ("b_variance", "gradient_production", -17.5),
        ("b_variance", "laplacian_dissipation", -0.4 * 12.5),
    ] {
        // The lids take no flux, which leaves out half a cell of each gradient along z.
        let found = all[of].terms[term][0];
        assert!(
            (found / expected - 1.0).abs() < if term.contains("diss") { 0.02 } else { 2e-3 },
            "{term}: {found}"
        );
    }
}

fn a_time_mean_matches_the_change_between_records(backend: Backend) {
    let over_time = [
        ("time", "{ stop = 60, max_dt = 4 }"),
        ("positive", "[{ tracers = ['c'] }]"),
        ("fields.c.initial", "rand() > 0.7"),
        (
            "output.state",
            "{ fields = ['c', 'kinetic_energy'], every = 30, precision = 'f64', mean = ['x'] }",
        ),
        (
            "output.out",
            "{ budget = ['c', 'kinetic_energy'], every = 30, time_mean = true, precision = 'f64', mean = ['x'] }",
        ),
    ];
    let folder = recorded(&stirred(&[BUSY, &over_time].concat()), backend, Precision::F64);
    for (name, budget) in budgets(folder.path()) {
        let state = read_variable(&folder.path().join("state.nc"), &name);
        let changes: Vec<f64> =
            state.iter().zip(&state[state.len() / 3..]).map(|(a, b)| (b - a) / 30.0).collect();
        assert!(relative_error(&budget.tendency, &changes) < 1e-12 && budget.residual() < 1e-12);
        let stepping = largest(budget.terms["time_stepping"].clone()) / budget.scale();
        assert!((1e-6..0.05).contains(&stepping), "{name}: {stepping}");
        assert_eq!(
            budget.terms.get("clipping").is_some_and(|term| largest(term.clone()) > 0.0),
            name == "c"
        );
    }
}

fn hooks_and_deposits_are_terms(backend: Backend) {
    let cuda = r#"void tendency(Column& column) {
        for (int k = 0; k < column.levels(); ++k) column.add("c", k, 0.25);
    }"#;
    let hook = Hook::new("source", cuda, |column| {
        (0..column.levels()).for_each(|k| column.add("c", k, 0.25))
    });
    let particles = "{ x = [5, 33], y = 4, z = -4, deposit.c = 1200 }";
    let case =
        stirred(&[BUSY, &[("particles.p", particles), ("output.out.budget", "['c']")]].concat());
    let folder = tempfile::tempdir().unwrap();
    let builder = Simulation::builder(&case).backend(backend).hook(hook.writes(["c"]));
    builder.output(folder.path()).build().unwrap().run().unwrap();
    let budget = &budgets(folder.path())["c"];
    assert!(
        budget.residual() < 1e-13
            && budget.terms["hooks"].iter().all(|rate| (rate - 0.25).abs() < 1e-15)
    );
    let deposits = budget.terms["deposits"].iter().filter(|rate| rate.abs() > 1e-15);
    assert_eq!(deposits.map(|rate| (1e9 * rate).round()).collect::<Vec<_>>(), [5e9; 4]);
    assert!(budget.terms.contains_key("forcing_uptake"));
}

fn a_budget_leaves_the_run_s_bits_alone(backend: Backend) {
    let particles =
        "{ count = 9, x = '7 * index', y = 4, z = -4, diffusivity = 0.1, deposit.c = 'c' }";
    let more = [
        ("time.steps", "4"),
        ("particles.p", particles),
        ("output.state", "{ every_steps = 4, precision = 'f64' }"),
    ];
    for (precision, _) in PRECISIONS {
        let case = stirred(&[BUSY, &HILL[..1], &more].concat());
        let plain = with(case.clone(), &[("output.out", "{ every_steps = 1 }")]);
        let [with, without] = [case, plain].map(|case| {
            let mut all = records(recorded(&case, backend, precision).path());
            all.retain(|name, _| name.contains("state.nc"));
            all
        });
        assert!(with == without);
    }
}

#[test]
fn the_closure_s_own_energy_has_a_budget() {
    let changes = [
        ("closure", "[{ kind = 'k_epsilon' }]"),
        ("physics.buoyancy", "b"),
        ("fields.u.top.flux", "-1e-4"),
        ("time.steps", "5"),
        ("output.out.budget", "['tke']"),
    ];
    let all = closed(&stirred(&changes), Backend::Cpu, Precision::F64, 1e-11);
    assert!(all["tke"].terms["dissipation"].iter().all(|rate| *rate <= 0.0));
    assert!(
        refusal(&with(stirred(&changes), &[("output.out.budget", "epsilon")]))
            .contains("no budget")
    );
}

#[test]
fn a_mean_budget_resumes_within_its_window() {
    let mean = "{ budget = ['tke', 'c'], every = 6, time_mean = true, mean = ['x', 'y'] }";
    let case = stirred(&[BUSY, &[("output.out", mean), ("time.steps", "12")]].concat());
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        Simulation::builder(&case)
            .backend(Backend::Cpu)
            .output(folder.path())
            .resume(true)
            .build()
            .unwrap()
    };
    let mut first = start();
    (0..8).for_each(|_| first.step().unwrap());
    first.checkpoint().unwrap();
    drop(first);
    start().run().unwrap();
    assert!(
        records(folder.path()) == records(recorded(&case, Backend::Cpu, Precision::F64).path())
    );
}

#[test]
fn a_sheared_background_closes_across_a_seam_and_sinking_is_no_transport() {
    let text = "grid = { size = [8, 8, 8], x = [0, 80], y = [0, 80], z = [-80, 0], topology = ['periodic', 'periodic', 'periodic'] }
        time = { steps = 1, dt = 1 }
        output.out = { budget = ['tke', 'c_variance'], mean = ['x', 'y'], every_steps = 1, precision = 'f64' }
        [fields]
        u = { initial = '0.05 * randn()', background = '1e-3 * (z + y)' }
        v.initial = '0.05 * randn()'
        w.initial = '0.05 * randn()'
        c.initial = 'rand()'";
    let sinking = [
        ("grid.topology", "['periodic', 'periodic', 'bounded']"),
        ("fields.c.sinking", "0.01 - 1e-3 * z"),
    ];
    for changes in [&[][..], &sinking] {
        for budget in
            closed(&with(case(text), changes), Backend::Cpu, Precision::F64, 1e-10).values()
        {
            for (name, term) in budget.terms.iter().filter(|term| term.0.ends_with("transport")) {
                assert!(term[..8].iter().sum::<f64>().abs() < 1e-11 * budget.scale(), "{name}");
            }
        }
    }
}

#[test]
fn bad_budgets_are_refused() {
    for (key, value, expected) in [
        ("budget", "['b_varience']", "did you mean `b_variance`"),
        ("budget", "['c', 'c']", "`c_tendency`, which the output has already"),
        ("budget", "[]", "from 1 to 32"),
        ("max", "['z']", "budget"),
    ] {
        let message = refusal(&stirred(&[(&format!("output.out.{key}"), value)]));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn plot_draws_the_terms_together() {
    let folder = recorded(&stirred(BUSY), Backend::Cpu, Precision::F64);
    let plot =
        |arguments: &[&str]| halocline(folder.path(), &[&["plot", "out.nc"], arguments].concat());
    plot(&["b_variance"]).assert_failed(2, &["along one axis", "--mean x,y"]);
    let drawn = plot(&["c_budget", "--mean=x,y"]);
    assert!(drawn.stdout.starts_with("c_budget, mean over x and y, t = 1 s"), "{}", drawn.stdout);
    let file = std::fs::File::open(folder.path().join("out_c_budget.png")).unwrap();
    let mut reader = png::Decoder::new(std::io::BufReader::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut bytes).unwrap();
    // The legend has a few hundred pixels of each colour, and a line has more.
    let pixels =
        |it: colorous::Color| bytes.chunks(3).filter(|rgb| **rgb == [it.r, it.g, it.b]).count();
    let terms = budgets(folder.path())["c"].terms.len();
    assert!(pixels(colorous::CATEGORY10[0]) > 300 && pixels(colorous::CATEGORY10[terms - 1]) > 300);
    assert_eq!(pixels(colorous::CATEGORY10[terms]), 0);
}
