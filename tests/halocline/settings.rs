//! What a program evaluates and sets during a run.

use halocline::{Backend, Case, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    parameters_and_auxiliary_fields_act_at_once,
    checkpoints_keep_them,
    any_formula_can_be_evaluated
);

fn driven() -> Case {
    case(
        "adjustable = ['rate']
        parameters = { rate = 2, twice = '2 * rate', fixed = 3 }
        auxiliary.mask = 'x > 2'
        grid = { size = [4, 1, 2], x = [0, 4], y = [0, 1], z = [-2, 0] }
        physics.advection = 'none'
        fields.c = { initial = 'rate', forcing = 'twice * mask' }
        fields.d.forcing = 'ddx(mask)'
        fields.e.top.flux = '-rate'
        particles.p = { x = 3.5, y = 0, z = -1, state.age.rate = 'rate * mask' }
        time = { dt = 1, steps = 3 }",
    )
}

/// Takes a step, sets both, and takes another.
fn steer(simulation: &mut Simulation) {
    simulation.step().unwrap();
    simulation.set_parameter("rate", 5.0).unwrap();
    simulation.set_field("mask", &[1.0, 0.0, 0.0, 0.5].repeat(2)).unwrap();
    simulation.step().unwrap();
}

fn parameters_and_auxiliary_fields_act_at_once(backend: Backend) {
    for (precision, epsilon) in PRECISIONS {
        let mut simulation = build(&driven(), backend, precision);
        steer(&mut simulation);
        let mut is = |name, expected: &[f64]| {
            relative_error(&values(&mut simulation, name)[4..], expected) < 9.0 * epsilon
        };
        assert!(
            is("c", &[12.0, 2.0, 6.0, 11.0])
                && is("d", &[-0.75, 0.0, 0.75, 0.0])
                && is("e", &[7.0; 4])
        );
        assert!(relative_error(&simulation.particles("p", "age").unwrap(), &[4.5]) < 1e-14);
        assert_eq!(["twice", "fixed"].map(|name| simulation.parameter(name).unwrap()), [10.0, 3.0]);
    }
}

fn checkpoints_keep_them(backend: Backend) {
    for (rate, expected) in [("2", 22.0), ("7", 26.0)] {
        let folder = tempfile::tempdir().unwrap();
        let start = |case: &Case| {
            Simulation::builder(case)
                .backend(backend)
                .output(folder.path())
                .resume(true)
                .build()
                .unwrap()
        };
        let mut first = start(&driven());
        steer(&mut first);
        first.checkpoint().unwrap();
        drop(first);
        let mut second = start(&with(driven(), &[("parameters.rate", rate)]));
        second.run().unwrap();
        assert!((values(&mut second, "c")[0] - expected).abs() < 1e-13);
    }
}

fn any_formula_can_be_evaluated(backend: Backend) {
    let output =
        "{ fields = ['pressure', 'vorticity_z', { wb = 'w * total(b)' }], every = '1 day' }";
    let mut simulation = build(
        &eady(&[("grid.size", "[12, 8, 6]"), ("output", "{}"), ("output.out", output)]),
        backend,
        Precision::F64,
    );
    simulation.step().unwrap();
    for (formula, name) in
        [("pressure", "pressure"), ("vorticity_z", "vorticity_z"), ("w * total(b)", "wb")]
    {
        let (found, expected) =
            (simulation.evaluate(formula).unwrap(), simulation.field(name).unwrap());
        assert_eq!(found.dimensions(), expected.dimensions());
        assert!(relative_error(found.values(), expected.values()) < 1e-11, "{formula}");
    }
    let mut simulation = build(&driven(), backend, Precision::F64);
    steer(&mut simulation);
    assert_eq!(
        simulation.evaluate("at(rate * mask + t, 'fcc')").unwrap().values()[..2],
        [5.75, 4.5]
    );
}

#[test]
fn mistakes_are_explained() {
    let mut simulation = build(&driven(), Backend::Cpu, Precision::F64);
    for (result, expected) in [
        (simulation.set_parameter("fixed", 1.0), "adjustable = [\"fixed\"]"),
        (simulation.set_parameter("rat", 1.0), "did you mean `rate`"),
        (simulation.set_parameter("rate", f64::NAN), "cannot be set to NaN"),
        (simulation.set_field("mask", &[1.0]), "points"),
        (simulation.evaluate("c +").map(drop), "c +"),
        (simulation.evaluate("boundary_total(e, 'top')").map(drop), "that an output writes"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    for (key, value, expected) in [
        ("grid.x", "[0, 'twice']", "can be changed during the run"),
        ("fields.c.initial", "mask", "can be changed during the run"),
        ("adjustable", "['c']", "this lists parameters"),
        ("auxiliary.c", "1", "already the name of a field"),
    ] {
        let message = refusal(&with(driven(), &[(key, value)]));
        assert!(message.contains(expected), "{message}");
    }
}
