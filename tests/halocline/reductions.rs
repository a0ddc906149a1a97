//! Extremes, integrals, strides and spectra in outputs, and formulas that are written there.

use std::f64::consts::TAU;

use halocline::{Backend, Case, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    extremes_and_integrals_are_over_the_fluid,
    a_stride_keeps_every_nth_point,
    a_spectrum_integrates_to_the_variance
);

fn writing(output: &str, changes: &[(&str, &str)]) -> Case {
    let text = format!(
        "grid = {{ size = [8, 5, 6], x = [0, 16], y = [0, 5], z = [-12, 0] }}
        physics.advection = 'none'
        fields.c = {{ initial = 'x + 10 * y + 100 * z', forcing = 1, units = 'K' }}
        time = {{ dt = 1, steps = 2 }}
        output.out = {{ fields = ['c'], every = 2, precision = 'f64', {output} }}"
    );
    with(case(&text), changes)
}

fn written(case: &Case, backend: Backend, name: &str) -> Vec<f64> {
    read_variable(&recorded(case, backend, Precision::F64).path().join("out.nc"), name)
}

fn extremes_and_integrals_are_over_the_fluid(backend: Backend) {
    let step = [("topography.bottom", "if(x < 8, -4, -10)")];
    for (output, changes, expected) in [
        ("max = ['x', 'y', 'z']", &[][..], &[-40.0, -38.0][..]),
        ("min = ['x', 'y', 'z']", &[], &[-1094.0, -1092.0]),
        ("min = ['x', 'y', 'z']", &step, &[-886.0, -884.0]),
        ("min = ['y', 'z'], slice.x = 1, time_mean = true", &step, &[-293.0]),
        ("sum = ['z'], slice = { x = 1, y = 0.5 }", &step, &[-776.0, -768.0]),
        ("sum = ['z'], mean = ['x', 'y']", &[], &[-6804.0, -6780.0]),
    ] {
        let found = written(&writing(output, changes), backend, "c");
        assert!(relative_error(&found, expected) < 1e-14, "{output}: {found:?}");
    }
    let profile = written(&writing("max = ['x', 'y']", &step), backend, "c");
    assert!(profile[0].is_nan() && profile[1] == -840.0);
}

fn a_stride_keeps_every_nth_point(backend: Backend) {
    let case =
        writing("stride = [3, 5, 4], time_mean = true", &[("output.out.fields", "['c', 'w']")]);
    let folder = recorded(&case, backend, Precision::F64);
    let read = |name| read_variable(&folder.path().join("out.nc"), name);
    assert_eq!(
        [read("x"), read("z"), read("z_face")],
        [vec![1.0, 7.0, 13.0], vec![-11.0, -3.0], vec![-12.0, -4.0]]
    );
    assert!(
        relative_error(&read("c"), &[-1093.0, -1087.0, -1081.0, -293.0, -287.0, -281.0]) < 1e-14
    );
}

fn a_spectrum_integrates_to_the_variance(backend: Backend) {
    let wave = [("fields.c.initial", "7 + z * cos(2 * pi * 3 * x / 16)")];
    let density = written(
        &writing("spectrum = ['x'], slice.z = -3, mean = ['y'], time_mean = true", &wave),
        backend,
        "c",
    );
    assert!(relative_error(&density, &[0.0, 0.0, 0.0, 4.5 / (TAU / 16.0), 0.0]) < 1e-14);
    for (axes, rest) in [
        ("['x', 'y']", ", mean = ['z']"),
        ("['x', 'y', 'z']", ""),
        ("['z']", ", mean = ['x', 'y']"),
    ] {
        let mean = if rest.contains('z') {
            "horizontal_mean(c)"
        } else if rest.is_empty() {
            "volume_mean(c)"
        } else {
            "column_integral(c) / 12"
        };
        let variance = format!(
            "{{ fields.v2 = '(c - {mean})^2', mean = ['x', 'y', 'z'], every = 2, precision = 'f64' }}"
        );
        let changes = [
            ("fields.c.initial", "randn()"),
            ("grid.topology", "['periodic', 'periodic', 'periodic']"),
            ("output.all", &variance),
        ];
        let folder = recorded(
            &writing(&format!("spectrum = {axes}{rest}"), &changes),
            backend,
            Precision::F64,
        );
        let [bins, density] =
            ["wavenumber", "c"].map(|name| read_variable(&folder.path().join("out.nc"), name));
        let integral = density[..bins.len()].iter().sum::<f64>() * bins[1];
        assert!(
            (integral / read_variable(&folder.path().join("all.nc"), "v2")[0] - 1.0).abs() < 1e-13,
            "{axes}"
        );
    }
}

#[test]
fn formulas_in_an_output_are_written_with_their_labels_and_the_parameters() {
    let fields = "['c', { twice = '2 * c' }, { name = 'rise', formula = 'a * ddz(c)', at = 'ccf', units = 'K m-1' }]";
    let case =
        writing("sum = ['x']", &[("output.out.fields", fields), ("parameters.a", "1 / (2 km)")]);
    let folder = recorded(&case, Backend::Cpu, Precision::F64);
    let path = folder.path().join("out.nc");
    assert_eq!(read_variable(&path, "twice")[0], 2.0 * read_variable(&path, "c")[0]);
    assert!((read_variable(&path, "rise")[5] - 0.8).abs() < 1e-14);
    let file = netcdf::open(&path).unwrap();
    let label = |name| {
        String::try_from(file.variable("rise").unwrap().attribute_value(name).unwrap().unwrap())
            .unwrap()
    };
    assert_eq!([label("units"), label("cell_methods")], ["K m-1 m", "x: sum time: point"]);
    assert_eq!(
        f64::try_from(file.attribute("parameter_a").unwrap().value().unwrap()).unwrap(),
        5e-4
    );
}

#[test]
fn a_resumed_run_notes_its_parameters_and_never_blends_two_formulas() {
    let changes = [
        ("output.out.fields", "{ scaled = 'a * c' }"),
        ("parameters", "{ a = 2, b = 3 }"),
        ("checkpoint.keep", "1"),
    ];
    let case = writing("", &changes);
    let folder = recorded(&case, Backend::Cpu, Precision::F64);
    let resume = |key, value| {
        let longer = with(case.clone(), &[("time.steps", "4"), (key, value)]);
        Simulation::builder(&longer)
            .backend(Backend::Cpu)
            .output(folder.path())
            .resume(true)
            .build()
    };
    for (key, value) in [("parameters.a", "3"), ("output.out.fields.scaled", "a + c")] {
        assert!(resume(key, value).unwrap_err().to_string().contains("two different quantities"));
    }
    resume("parameters.b", "4").unwrap().run().unwrap();
    let file = netcdf::open(folder.path().join("out.nc")).unwrap();
    assert_eq!(
        f64::try_from(file.attribute("parameter_b").unwrap().value().unwrap()).unwrap(),
        4.0
    );
}

#[test]
fn reductions_that_have_no_one_meaning_are_refused() {
    for (output, changes, expected) in [
        ("max = ['x'], mean = ['y']", &[][..], "`max`"),
        ("sum = ['z'], mean = ['x']", &[("topography.bottom", "x - 16")], "the order"),
        ("spectrum = ['z']", &[], "needs a periodic axis"),
        ("stride = [2, 1, 1], mean = ['x']", &[], "x is already"),
        ("stride = [0, 1, 1]", &[], "whole number"),
        ("", &[("output.out.fields", "{ c = '2 * c' }")], "already the name of a field"),
        ("", &[("output.out.fields", "{ d = { formula = 'c', at = 'cf' } }")], "c or f for each"),
    ] {
        let message = refusal(&writing(output, changes));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_spectrum_that_would_take_in_the_solid_everywhere_is_refused() {
    let step = [("topography.bottom", "if(x < 8, -4, -10)")];
    assert!(
        refusal(&writing("spectrum = ['x'], mean = ['y', 'z']", &step))
            .contains("the solid has none")
    );
}
