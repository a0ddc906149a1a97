//! Columns, 2-D runs and shallow grids on the CPU, which lie in memory and share threads in their
//! own ways.

use std::sync::Mutex;

use halocline::{Backend, Case, Hook, Precision, Simulation};

use crate::support::*;

const FIELDS: [&str; 6] = ["u", "v", "w", "b", "c", "pressure"];

/// Terms of every kind, on cells about 1 m wide. The fields vary only with `phase`.
fn busy_case(size: [usize; 3], scheme: &str, phase: &str) -> Case {
    let [nx, ny, nz] = size;
    case(&format!(
        r#"
        grid = {{ size = {size:?}, x = [0, {nx}], y = [0, "1.2 * {ny}"], z_faces = "-{nz} * (1 - s) * (1 - 0.3*s)" }}
        physics = {{ advection = "{scheme}", coriolis = 0.3, buoyancy = "b" }}
        closure = [{{ kind = "laplacian", viscosity = 0.02, diffusivity = {{ b = 0.01, c = "0.02 * (1 + u^2)" }} }}]
        positive = [{{ tracers = ["c"] }}]
        time = {{ steps = 3, max_dt = 0.5 }}
        output.all = {{ every_steps = 1, fields = ["pressure"] }}
        define.phase = "{phase}"
        [fields]
        u = {{ initial = "sin(7 * phase)", background = "0.5 * sin(z)", top.flux = "0.1 * u * cos(t)" }}
        v = {{ initial = "cos(5 * phase)", forcing = "0.1 * horizontal_mean(u) * sin(z + t)" }}
        w = {{ initial = "sin(3 * phase)" }}
        b = {{ initial = "cos(2 * phase)", background = "sin(z) + 0.02 * x - 0.01 * y", forcing = "1e-3 * integral_from_top(c) / {nz}" }}
        c = {{ initial = "max(0, sin(phase))", sinking = "0.2 + 0.1 * cos(z)", forcing = "0.01 * ddz(b) - 0.02" }}
        "#
    ))
}

/// An absent axis has no halo, and the rows run along another. With two cells neither is so.
#[test]
fn a_grid_with_an_absent_axis_is_a_wider_one_on_which_nothing_varies_along_it() {
    let grids = [
        ([1, 1, 21], "z", "periodic"),
        ([1, 19, 12], "z + sin(y)", "periodic"),
        ([1, 19, 12], "z + sin(y)", "bounded"),
        ([19, 1, 12], "z + sin(x)", "periodic"),
    ];
    for ((size, phase, sides), scheme) in grids.into_iter().flat_map(|it| SCHEMES.map(|s| (it, s)))
    {
        let [mut thin, mut wide] = [size, size.map(|cells| cells.max(2))].map(|size| {
            // An absent axis would not limit an adaptive step.
            let topology = format!("['periodic', '{sides}', 'bounded']");
            let settings = [("time", "{ steps = 3, dt = 0.1 }"), ("grid.topology", &topology)];
            run(&with(busy_case(size, scheme, phase), &settings), Backend::Cpu, Precision::F64)
        });
        for name in FIELDS {
            let (thin, wide) = (thin.field(name).unwrap(), wide.field(name).unwrap());
            let ([nx, ny], [columns, rows]) =
                [&thin, &wide].map(|it| [it.x().len(), it.y().len()]).into();
            let errors = wide.values().iter().enumerate().map(|(n, value)| {
                let (i, j, k) = (n % columns, n / columns % rows, n / columns / rows);
                value - thin.values()[(k * ny + j % ny) * nx + i % nx]
            });
            let error = largest(errors);
            assert!(error < 1e-12, "{name} is off by {error:e} on {size:?} with {scheme}");
        }
    }
}

/// Each grid is large enough for three threads or more.
#[test]
fn thin_and_shallow_grids_give_the_same_bits_at_any_thread_count() {
    let grids = [
        ([1, 1, 11_000], "periodic"),
        ([1, 301, 41], "bounded"),
        ([301, 1, 41], "periodic"),
        ([5000, 1, 3], "periodic"),
        ([150, 131, 1], "periodic"),
        ([141, 130, 2], "bounded"),
    ];
    let damping = Hook::new("damping", "", |column| {
        for k in 0..column.levels() {
            column.add("b", k, -0.1 * column.get("b", k) * (column.x() + column.y()).sin());
        }
    });
    for ((size, sides), (precision, _)) in grids.into_iter().zip(PRECISIONS.into_iter().cycle()) {
        let case = busy_case(size, "weno5", "z + sin(x) + cos(y)");
        let case =
            case.set("grid.topology", format!("['periodic', '{sides}', 'bounded']")).unwrap();
        let builder = Simulation::builder(&case).backend(Backend::Cpu).precision(precision);
        let builder = builder.hook(damping.clone().reads(["b"]).writes(["b"]));
        let [one, two, seven] = [1, 2, 7].map(|threads| {
            let mut simulation = builder.clone().threads(threads).build().unwrap();
            simulation.run().unwrap();
            (simulation.time(), bits(&mut simulation, &FIELDS))
        });
        assert!(one == two && one == seven, "{size:?} in {precision}");
    }
}

/// Waking another thread would take longer than the step.
#[test]
fn a_small_run_stays_on_the_thread_that_calls_it_and_a_large_one_does_not() {
    static CALLER: Mutex<Option<std::thread::ThreadId>> = Mutex::new(None);
    let spy = Hook::new("spy", "", |_| *CALLER.lock().unwrap() = Some(std::thread::current().id()));
    for (levels, is_small) in [(50, true), (11_000, false)] {
        let builder = Simulation::builder(&busy_case([1, 1, levels], "weno5", "z"));
        let builder = builder.backend(Backend::Cpu).threads(4).hook(spy.clone().writes(["b"]));
        builder.build().unwrap().step().unwrap();
        let caller = CALLER.lock().unwrap().take().unwrap();
        assert_eq!(caller == std::thread::current().id(), is_small);
    }
}
