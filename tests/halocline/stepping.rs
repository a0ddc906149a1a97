//! The clock, the schedule of records, and blow-ups.

use halocline::{Backend, Case, ErrorKind, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    records_hold_the_state_at_their_time,
    a_blow_up_stops_the_run_and_keeps_the_finite_records,
    the_step_keeps_to_the_cfl_number_cell_by_cell,
);

fn column(overrides: &[(&str, &str)]) -> Case {
    let text = "
        grid = { size = [1, 1, 2], x = [0, 1], y = [0, 1], z = [-1, 0] }
        fields.u.initial = 1
        output.state = { every_steps = 1, precision = 'f64' }";
    with(case(text), overrides)
}

/// Runs a case, and gives its steps, its record times, and `u` in each record.
fn recorded(case: &Case, backend: Backend, precision: Precision) -> (u64, Vec<f64>, Vec<f64>) {
    let folder = tempfile::tempdir().unwrap();
    let builder = Simulation::builder(case).backend(backend).precision(precision);
    let mut simulation = builder.output(folder.path()).build().unwrap();
    simulation.run().unwrap();
    simulation.step().unwrap();
    let [time, u] = ["time", "u"].map(|name| read_variable(&folder.path().join("state.nc"), name));
    (simulation.steps(), time, u)
}

fn records_hold_the_state_at_their_time(backend: Backend) {
    let case = column(&[
        ("physics.coriolis", "1"),
        ("time", "{ start = 2, stop = 3.6, max_dt = 0.007 }"),
        ("output.state.every", "0.5"),
    ]);
    let (_, time, u) = recorded(&case, backend, Precision::F64);
    assert_eq!(time, [2.0, 2.5, 3.0, 3.5]);
    let exact: Vec<f64> = time.iter().flat_map(|t| [(t - 2.0).cos(); 2]).collect();
    assert!(largest_difference(&u, &exact) < 1e-7);
}

#[test]
fn records_are_neither_doubled_nor_lost_to_round_off() {
    let every = 1_236.367_392_663_167_7;
    let stop = format!("255 * {every}");
    let case = column(&[
        ("time.dt", "500"),
        ("time.stop", &stop),
        ("output.state.every", &every.to_string()),
    ]);
    let (_, time, _) = recorded(&case, Backend::Cpu, Precision::F64);
    assert_eq!(time, (0..256).map(|n| f64::from(n) * every).collect::<Vec<_>>());
}

#[test]
fn outputs_that_coincide_to_round_off_add_no_steps() {
    let case = column(&[
        ("time", "{ dt = 0.1, stop = 3 }"),
        ("output.state.every", "0.3"),
        ("output.other.every", "0.1"),
    ]);
    let (steps, time, _) = recorded(&case, Backend::Cpu, Precision::F64);
    assert_eq!((steps, time.len()), (30, 11));
}

#[test]
fn the_clock_is_exact_in_f32() {
    let case = column(&[("time", "{ start = '200 days', dt = 0.5, steps = 3 }")]);
    let (_, time, _) = recorded(&case, Backend::Cpu, Precision::F32);
    assert_eq!(time, [0.0, 0.5, 1.0, 1.5].map(|elapsed| 17_280_000.0 + elapsed));
}

#[test]
fn a_run_of_no_steps_writes_its_initial_state() {
    assert_eq!(
        recorded(&column(&[("time.steps", "0")]), Backend::Cpu, Precision::F64),
        (0, vec![0.0], vec![1.0; 2])
    );
}

fn the_step_keeps_to_the_cfl_number_cell_by_cell(backend: Backend) {
    // u peaks at 2 where v is 0.5, and v at 3 where u is 0, so the worst cell's rate is 2/1 + 0.5/2.
    let case = case(
        "grid = { size = [4, 4, 2], x = [0, 4], y = [0, 8], z = [-2, 0] }
        fields.u = { initial = '3 * (z > -1)', background = '-(z > -1)' }
        fields.v.initial = 'if(z > -1, -0.5, 3)'
        time = { cfl = 0.45, steps = 1 }",
    );
    approx::assert_relative_eq!(
        run(&case, backend, Precision::F64).time(),
        0.2,
        max_relative = 1e-14
    );
}

fn a_blow_up_stops_the_run_and_keeps_the_finite_records(backend: Backend) {
    // Only the tracer is unstable, and only on the top level.
    let case = case(
        "grid = { size = [8, 3, 2], x = [0, 8], y = [0, 3], z = [-2, 0] }
        physics.advection = 'centered2'
        closure = [{ kind = 'laplacian', directions = 'horizontal', diffusivity = { c = 1e3 } }]
        fields = { b.initial = 1, c.initial = '(z > -1) * rand()' }
        time = { dt = 1, steps = 1000 }
        output.state = { every_steps = 7, precision = 'f64' }",
    );
    let folder = tempfile::tempdir().unwrap();
    let mut simulation =
        Simulation::builder(&case).backend(backend).output(folder.path()).build().unwrap();
    let error = simulation.run().unwrap_err();
    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::BlowUp);
    for part in
        ["`c` is not finite in cell (0, 0, ", "t = 30 s (step 30)", "diffusion allowed a step"]
    {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(simulation.step().unwrap_err().to_string(), message);
    assert!(!simulation.is_finished());
    let path = folder.path().join("state.nc");
    assert_eq!(read_variable(&path, "time"), [0.0, 7.0, 14.0, 21.0, 28.0]);
    assert!(read_variable(&path, "c").iter().all(|value| value.is_finite()));
}
