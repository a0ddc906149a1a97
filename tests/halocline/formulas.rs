//! What formulas mean on the grid, and in time.

use std::f64::consts::PI;

use halocline::{Backend, Case, Precision};

use crate::support::*;

on_both_backends!(
    derivatives_and_means_follow_the_staggering,
    every_function_has_the_same_value_in_a_kernel_as_on_the_host,
    level_means_weight_walls_by_half_and_may_nest,
    each_stage_sees_its_own_time,
    late_times_keep_their_digits_in_f32,
    an_unsteady_stokes_drift_accelerates_the_flow,
    nudging_a_mean_leaves_the_rest_alone,
    nonlinear_buoyancy_agrees_with_the_built_in_kind,
    seawater_at_rest_stays_at_rest_and_its_compression_is_no_stratification,
    teos10_matches_gsw,
);

type Exact<'a> = &'a dyn Fn(f64, f64, f64) -> f64;

/// Adds definitions, each at its points, and an output that lists them.
fn with_diagnostics(case: Case, definitions: &[(&str, &str, &str)]) -> Case {
    let names: Vec<&str> = definitions.iter().map(|definition| definition.0).collect();
    let case =
        case.set("output.all", format!("{{ every_steps = 1, fields = {names:?} }}")).unwrap();
    definitions.iter().fold(case, |case, (name, points, formula)| {
        let at: Vec<_> =
            points.chars().map(|at| if at == 'f' { "face" } else { "center" }).collect();
        case.set(&format!("define.{name}"), format!("{{ formula = {formula:?}, at = {at:?} }}"))
            .unwrap()
    })
}

fn derivatives_and_means_follow_the_staggering(backend: Backend) {
    let case = case(
        "grid = { size = [8, 6, 4], x = [0, '2*pi'], y = [0, '2*pi'], z_faces = [-10, -4, -1, -0.5, 0] }
        time.steps = 0
        fields.u = { initial = 'sin(y)', background = '0.1 * z' }
        fields.v.initial = 'cos(x)'
        fields.c = { initial = '3 * z', background = '2 * y', top.gradient = 3, bottom.value = '3 * z' }",
    );
    let (dx, dy) = (PI / 4.0, PI / 3.0);
    let differenced = |width: f64| (width / 2.0).sin() / (width / 2.0);

    let rows: [(&str, &str, &str, Exact); 8] = [
        ("zeta", "ffc", "ddx(v) - ddy(u)", &|x, y, _| {
            -x.sin() * differenced(dx) - y.cos() * differenced(dy)
        }),
        ("moved", "cfc", "u^2", &|_, y, _| (y.sin() * (dy / 2.0).cos()).powi(2)),
        ("kept", "cfc", "at(u^2, 'fcc')", &|_, y, _| 0.5 - 0.5 * (2.0 * y).cos() * dy.cos()),
        // Both ghost values continue the line, and a background does not wrap.
        ("slope", "ccf", "ddz(c)", &|_, _, _| 3.0),
        ("front", "cfc", "ddy(total(c))", &|_, _, _| 2.0),
        ("whole", "fcc", "total(u)", &|_, y, z| y.sin() + 0.1 * z),
        ("curve", "ccc", "ddx(ddx(x^3)) + ddz(z) * dy", &|x, _, _| 6.0 * x + dy),
        ("wall", "ccf", "if(z == -10, c, -30)", &|_, _, _| -30.0),
    ];
    let case =
        with_diagnostics(case, &rows.map(|(name, points, formula, _)| (name, points, formula)));
    let mut simulation = build(&case, backend, Precision::F64);
    for (name, _, _, exact) in rows {
        let field = simulation.field(name).unwrap();
        assert!(relative_error(field.values(), &at_points(&field, exact)) < 1e-13, "{name}");
    }
    assert_eq!(simulation.field("slope").unwrap().z(), [-10.0, -4.0, -1.0, -0.5, 0.0]);
}

/// A function of a field is computed for each cell by the backend, and an initial value by the host.
fn every_function_has_the_same_value_in_a_kernel_as_on_the_host(backend: Backend) {
    let formulas = [
        "sin(A) + 2*cos(A) + 3*tan(A/4) + 4*tanh(A) + 5*sinh(A) + 6*cosh(A) - exp(-A)",
        "log(abs(A)) + 2*log10(A^2) + 3*sqrt(A + 3) + (A + 3)^1.7 + 2^A + A^-3 + A/(A + 5)",
        "sign(A) + 2*min(A, 1) + 3*max(A, -1, -0.5) + 4*clamp(A, -1, 0.5) + floor(A) + mod(A, 0.7)",
        "erf(A) + atan2(A, 1 - A) + if(A < 0, A, sqrt(A)) + min(A, 1e300) + 1e-300 * A",
        "(A < 1) + 2*(A <= -1) + 4*(A > 0) + 8*(A >= 2) + 16*(A == 1) + 32*(A != 1)",
        "asin(A / 3) + 2 * acos(A / 4) + 3 * atan(A)",
        "(A > 0 and A < 2) + 2*(A < -1 or A > 1)",
    ];
    for (precision, epsilon) in PRECISIONS {
        let mut text = "grid = { size = [6, 1, 1], x = [-3, 3], y = [0, 1], z = [0, 1] }
            time = { dt = 1, steps = 1 }
            fields.a.initial = 'x'\n"
            .to_owned();
        for (n, formula) in formulas.iter().enumerate() {
            let [stepped, expected] = ["a", "x"].map(|argument| formula.replace('A', argument));
            text +=
                &format!("fields.s{n}.forcing = '{stepped}'\nfields.e{n}.initial = '{expected}'\n");
        }
        let mut simulation = run(&case(&text), backend, precision);
        for (n, formula) in formulas.iter().enumerate() {
            let [stepped, expected] =
                ["s", "e"].map(|kind| values(&mut simulation, &format!("{kind}{n}")));
            assert!(relative_error(&stepped, &expected) < 20.0 * epsilon, "{formula}");
        }
    }
}

fn level_means_weight_walls_by_half_and_may_nest(backend: Backend) {
    let case = case(
        "grid = { size = [300, 70, 3], x = [0, 2], y = [0, 1], z = [0, 3], topology = ['bounded', 'periodic', 'bounded'] }
        time.steps = 0
        fields.c.initial = 'z * (1 + sin(2 * pi * y))'",
    );
    let rows = [
        ("faces", "fcc", "horizontal_mean(x^2)"),
        ("variance", "ccc", "horizontal_mean((c - horizontal_mean(c))^2)"),
        ("gradient", "ccf", "ddz(horizontal_mean(c))"),
    ];
    let mut simulation = build(&with_diagnostics(case, &rows), backend, Precision::F64);
    let trapezoid = 4.0 / 3.0 + (2.0_f64 / 300.0).powi(2) / 6.0;
    let exact: [&dyn Fn(f64) -> f64; 3] =
        [&|_| trapezoid, &|z| z * z / 2.0, &|z| f64::from(z > 0.0 && z < 3.0)];
    for ((name, ..), exact) in rows.into_iter().zip(exact) {
        let field = simulation.field(name).unwrap();
        assert!(
            relative_error(field.values(), &at_points(&field, |_, _, z| exact(z))) < 1e-13,
            "{name}"
        );
    }
}

/// RK3 integrates a quadratic in time exactly, and only with the right time at each stage.
fn each_stage_sees_its_own_time(backend: Backend) {
    let case = case(
        "grid = { size = [3, 2, 4], x = [0, 3], y = [0, 2], z = [-2, 0] }
        time = { start = 1, stop = 3, dt = 0.3 }
        fields.c.forcing = { steady = 'x', growing = '3 * t^2 * z' }
        fields.d = { initial = 't', top.flux = '-t^2 * y', forcing = '2 * t * x * y' }",
    );
    let mut simulation =
        run(&with_diagnostics(case, &[("now", "ccc", "t + z")]), backend, Precision::F64);
    let exact: [(&str, Exact); 3] = [
        ("c", &|x, _, z| 2.0 * x + 26.0 * z),
        ("d", &|x, y, z| 1.0 + 8.0 * x * y + f64::from(z > -0.5) * y * 26.0 / 3.0 / 0.5),
        ("now", &|_, _, z| 3.0 + z),
    ];
    for (name, exact) in exact {
        let field = simulation.field(name).unwrap();
        assert!(relative_error(field.values(), &at_points(&field, exact)) < 1e-14, "{name}");
    }
}

/// In f32, times near day 200 are two seconds apart.
fn late_times_keep_their_digits_in_f32(backend: Backend) {
    let case = case(
        "grid = { size = [1, 1, 2], x = [0, 1], y = [0, 1], z = [0, 1] }
        time = { start = '200 days', steps = 20, dt = 0.05 }
        fields.c.forcing = 'cos(t - 200 days)'",
    );
    let error = values(&mut run(&case, backend, Precision::F32), "c")[0] - 1.0_f64.sin();
    // The scheme's own error is about dt³/100.
    assert!(error.abs() < 5e-6, "{error}");
}

fn an_unsteady_stokes_drift_accelerates_the_flow(backend: Backend) {
    let case = case(
        "grid = { size = [4, 4, 8], x = [0, 4], y = [0, 4], z_faces = '-(1 - s) * (1 - 0.3*s)' }
        physics.stokes_drift = { u = 't^3 * exp(2 * z)', v = '-t * (1 + z)^2' }
        time = { stop = 1, dt = 0.1 }",
    );
    let mut simulation = run(&case, backend, Precision::F64);
    let [u, v] = ["u", "v"].map(|name| simulation.field(name).unwrap());
    assert!(relative_error(u.values(), &at_points(&u, |_, _, z| (2.0 * z).exp())) < 1e-14);
    assert!(relative_error(v.values(), &at_points(&v, |_, _, z| -(1.0 + z).powi(2))) < 1e-14);
    assert!(largest(values(&mut simulation, "w")) < 1e-14);
}

/// The step is left to the stiffness of the nudging, which acts through the mean.
fn nudging_a_mean_leaves_the_rest_alone(backend: Backend) {
    let case = case(
        "grid = { size = [8, 3, 4], x = [0, '2*pi'], y = [0, 1], z = [0, 1] }
        fields.c = { initial = 'sin(x)', forcing = '2 * (z - horizontal_mean(c))' }
        time.stop = 29.9",
    );
    let mut simulation = run(&case, backend, Precision::F64);
    let c = simulation.field("c").unwrap();
    assert!(relative_error(c.values(), &at_points(&c, |x, _, z| z + x.sin())) < 1e-14);
    assert_eq!(simulation.steps(), 50);
}

/// A linear formula that is not plainly so goes the way of an equation of state.
fn nonlinear_buoyancy_agrees_with_the_built_in_kind(backend: Backend) {
    for gravity in ["[0, 0, -1]", "[1, -2, -3]"] {
        let [linear, general] = ["2*T - S", "2*T - S + (max(T, 1e9) - 1e9)"].map(|buoyancy| {
            let case = case(&format!(
                "grid = {{ size = [9, 8, 7], x = [0, 9], y = [0, 8], z_faces = '7 * s^1.2' }}
                physics = {{ buoyancy = '{buoyancy}', gravity_direction = {gravity} }}
                closure = [{{ kind = 'smagorinsky' }}]
                time.steps = 5
                fields.u.initial = '0.1 * randn()'
                fields.T = {{ initial = 'randn()', background = 'z - 0.1 * y' }}
                fields.S.initial = 'randn()'",
            ));
            let mut simulation = run(&case, backend, Precision::F64);
            [values(&mut simulation, "w"), vec![simulation.time()]]
        });
        assert!(relative_error(&general[0], &linear[0]) < 1e-12, "{gravity}");
        assert!(relative_error(&general[1], &linear[1]) < 1e-12, "{gravity}");
    }
}

fn seawater_at_rest_stays_at_rest_and_its_compression_is_no_stratification(backend: Backend) {
    let case = case(
        "grid = { size = [5, 4, 20], x = [0, 50], y = [0, 40], z = [-210, -190] }
        physics.buoyancy = '-9.81 * (teos10_density(T, S, z) - 1025.5) / 1025.5'
        fields.T.initial = '20 + 0.001 * (z + 200)'
        fields.S.initial = 35
        time.steps = 1",
    );
    for (precision, _) in PRECISIONS {
        let mut simulation = run(&case, backend, precision);
        assert_eq!(
            largest(["u", "v", "w"].iter().flat_map(|name| values(&mut simulation, name))),
            0.0
        );
        // N dt is 0.5, with gsw's thermal expansion. Compression would make N four times as large.
        let frequency = (9.81 * 2.59771e-4 * 0.001_f64).sqrt();
        approx::assert_relative_eq!(simulation.time(), 0.5 / frequency, max_relative = 2e-3);
    }
}

/// From gsw 3.6.23, with 1 dbar to the metre. It and this polynomial are two fits to TEOS-10, each
/// within about 1e-3 kg/m³ over the ocean's range.
fn teos10_matches_gsw(backend: Backend) {
    let rows: [[f64; 4]; 10] = [
        [10.0, 30.0, 1000.0, 1027.45149],
        [-1.5, 34.5, 0.0, 1027.63642],
        [4.0, 5.0, 50.0, 1004.20255],
        [28.0, 36.5, 10.0, 1023.42024],
        [20.0, 35.0, 200.0, 1025.50198],
        [12.0, 35.2, 500.0, 1028.83582],
        [2.0, 34.9, 2000.0, 1036.96429],
        [1.2, 34.85, 4000.0, 1045.86439],
        [0.5, 34.8, 6000.0, 1054.41747],
        [30.0, 40.0, 0.0, 1025.26695],
    ];
    let mut text =
        "grid = { size = [10, 1, 1], x = [0, 10], y = [0, 1], z = [0, 1] }\ntime.steps = 0\n"
            .to_owned();
    for (column, name) in ["CT", "SA", "depth"].iter().enumerate() {
        let terms =
            rows.iter().enumerate().map(|(n, row)| format!("(floor(x) == {n}) * {}", row[column]));
        text += &format!("fields.{name}.initial = '{}'\n", terms.collect::<Vec<_>>().join(" + "));
    }
    let case = with_diagnostics(case(&text), &[("rho", "ccc", "teos10_density(CT, SA, -depth)")]);
    let density = values(&mut build(&case, backend, Precision::F64), "rho");
    let error = largest_difference(&density, &rows.map(|row| row[3]));
    println!("TEOS-10 differs from gsw by up to {error:.1e} kg/m³");
    assert!(error < 2e-3);
    // The check value of Roquet et al. (2015).
    assert!((density[0] - 1027.45140).abs() < 1e-5);
}

#[test]
fn a_definition_is_one_value_however_often_it_is_named() {
    let initial = |formula: &str| {
        let case = eady(&[
            ("grid.size", "[5, 4, 3]"),
            ("define", "{ twice = '2 * once', once = 'randn()' }"),
            ("fields.c.initial", formula),
        ]);
        values(&mut build(&case, Backend::Cpu, Precision::F64), "c")
    };
    assert_eq!(initial("twice - once"), initial("randn()"));
    assert_eq!(initial("0 * rand() + randn()"), initial("1e-300 * rand() + randn()"));
}

#[test]
fn definitions_are_written_with_their_places_and_units() {
    let folder = tempfile::tempdir().unwrap();
    let settings = ["grid.size=[8,6,4]", "time.steps=2", "output.snapshots.every_steps=1"];
    let settings = settings.map(|setting| format!("--set={setting}"));
    let arguments =
        ["run", "baroclinic_adjustment", "--backend=cpu", &settings[0], &settings[1], &settings[2]];
    assert_eq!(halocline(folder.path(), &arguments).status, 0);
    let file = netcdf::open(folder.path().join("baroclinic_adjustment/snapshots.nc")).unwrap();
    let rossby = file.variable("rossby").unwrap();
    let dimensions =
        rossby.dimensions().iter().map(|dimension| (dimension.name(), dimension.len()));
    let expected = [("time", 3), ("z", 4), ("y_face", 7), ("x_face", 8)];
    assert!(dimensions.eq(expected.map(|(name, length)| (name.to_owned(), length))));
    assert_eq!(rossby.attribute_value("units").unwrap().unwrap(), "1".into());
    assert!(largest(rossby.get_values::<f64, _>(..).unwrap()) > 0.0);
}
