//! Programs that read and set fields as a run goes.

use std::sync::mpsc::channel;

use halocline::{Backend, Case, ErrorKind, Every, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    callbacks_land_on_their_times_and_act_once_across_a_restart,
    fields_that_are_set_act_like_initial_ones
);

fn clockwork() -> Case {
    case(
        "grid = { size = [2, 2, 2], x = [0, 2], y = [0, 2], z = [-2, 0] }
        fields.c.forcing = 1
        time = { dt = 0.4, stop = 6 }
        output.all = { every = 1, fields = ['c'], mean = ['x', 'y', 'z'] }
        checkpoint.every = 3",
    )
}

fn callbacks_land_on_their_times_and_act_once_across_a_restart(backend: Backend) {
    let (folder, (sender, calls)) = (tempfile::tempdir().unwrap(), channel());
    for until in [4.0, 6.0] {
        let builder = Simulation::builder(&clockwork()).backend(backend);
        let (mut simulation, sender) =
            (builder.output(folder.path()).resume(true).build().unwrap(), sender.clone());
        let add_ten = move |simulation: &mut Simulation| {
            let mut c = simulation.field("c")?;
            c.values_mut().iter_mut().for_each(|value| *value += 10.0);
            simulation.set_field("c", c.values())?;
            Ok(sender.send(simulation.time())?)
        };
        simulation.add_callback(Every::Seconds(1.5), add_ten).unwrap();
        while simulation.time() < until {
            simulation.step().unwrap();
        }
    }
    assert_eq!(calls.try_iter().collect::<Vec<_>>(), [0.0, 1.5, 3.0, 4.5, 6.0]);
    assert_eq!(
        read_variable(&folder.path().join("all.nc"), "c"),
        [10.0, 11.0, 22.0, 33.0, 34.0, 45.0, 56.0]
    );
}

fn fields_that_are_set_act_like_initial_ones(backend: Backend) {
    let empty = eady(&[
        ("grid.size", "[12, 10, 6]"),
        ("fields", "{ b = {}, c.forcing = '1e-4 * horizontal_mean(c)' }"),
        ("positive", "[{ tracers = 'c' }]"),
        ("time", "{ steps = 25, max_dt = 600 }"),
    ]);
    let initial = [
        ("fields.u.initial", "x / 1e4"),
        ("fields.w.initial", "y / 1e6"),
        ("fields.c.initial", "x - y"),
    ];
    let mut expected = run(&with(empty.clone(), &initial), backend, Precision::F64);
    let mut simulation = build(&empty, backend, Precision::F64);
    type OfPosition = fn(f64, f64, f64) -> f64;
    let functions: [(&str, OfPosition); 3] =
        [("u", |x, _, _| x / 1e4), ("w", |_, y, _| y / 1e6), ("c", |x, y, _| x - y)];
    for (name, function) in functions {
        let points = simulation.field(name).unwrap();
        simulation.set_field(name, &at_points(&points, function)).unwrap();
    }
    simulation.run().unwrap();
    assert!(bits(&mut simulation, &["u", "w", "c"]) == bits(&mut expected, &["u", "w", "c"]));
}

#[test]
fn misuse_is_an_error_and_changes_nothing() {
    let mut simulation = build(&clockwork(), Backend::Cpu, Precision::F32);
    for (result, expected) in [
        (simulation.set_field("C", &[1.0; 8]), "did you mean `c`"),
        (simulation.set_field("w", &[1.0; 8]), "3 × 2 × 2 points, but 8 values"),
        (simulation.set_field("c", &[f64::NAN; 8]), "cannot be set to NaN at x = 0.5"),
        (simulation.set_field("c", &[1e300; 8]), "cannot be set to 1e300"),
        (simulation.add_callback(Every::Steps(0), |_| Ok(())), "every Steps(0)"),
        (simulation.add_callback(Every::Seconds(f64::NAN), |_| Ok(())), "every Seconds(NaN)"),
        (simulation.particles("floats", "x").map(drop), "unknown set of particles"),
    ] {
        assert!(
            result.as_ref().is_err_and(|error| error.to_string().contains(expected)),
            "{result:?}"
        );
    }
    simulation.run().unwrap();
    assert!(relative_error(&values(&mut simulation, "c"), &[6.0; 8]) < 1e-6);
    assert!(simulation.set_field("c", &[1.0; 8]).unwrap_err().to_string().contains("has ended"));
}

#[test]
fn an_error_in_a_callback_ends_the_run_and_keeps_its_records() {
    let folder = tempfile::tempdir().unwrap();
    let mut simulation = Simulation::builder(&clockwork())
        .backend(Backend::Cpu)
        .output(folder.path())
        .build()
        .unwrap();
    let failing = |simulation: &mut Simulation| {
        assert!(simulation.run().unwrap_err().to_string().contains("a callback cannot step"));
        if simulation.steps() < 8 { Ok(()) } else { Err("the buoy is lost".into()) }
    };
    simulation.add_callback(Every::Steps(4), failing).unwrap();
    let error = simulation.run().unwrap_err();
    assert_eq!(
        (error.kind(), error.to_string()),
        (ErrorKind::Other, "a callback failed at t = 2.8 s: the buoy is lost".into())
    );
    assert_eq!(read_variable(&folder.path().join("all.nc"), "time"), [0.0, 1.0, 2.0]);
}
