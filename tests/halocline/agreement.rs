//! The backends agree with each other, and each with itself.

use halocline::{Backend, Case, Precision, Simulation};

use crate::support::*;

const FIELDS: [&str; 6] = ["u", "v", "w", "b", "c", "d"];

/// Sizes that are no multiple of any block, narrower than a halo, or flat.
const AWKWARD_SIZES: [[usize; 3]; 9] = [
    [13, 17, 19],
    [1, 33, 7],
    [257, 3, 5],
    [1, 1, 8],
    [8, 8, 1],
    [4, 4, 70_000],
    [2, 1, 2],
    [64, 14, 3],
    [33, 15, 300],
];

/// Every term at once, on cells about 1 m wide, with the step left to adapt.
fn busy_case(size: [usize; 3], scheme: &str) -> Case {
    let [nx, ny, nz] = size;
    case(&format!(
        r#"
        grid = {{ size = {size:?}, x = [0, {nx}], y = [0, "1.2 * {ny}"], z_faces = "-{nz} * (1 - s) * (1 - 0.3*s)" }}
        physics = {{ advection = "{scheme}", coriolis = 0.3, buoyancy = "b - 0.5*d" }}
        closure = [{{ kind = "laplacian", viscosity = 0.02, diffusivity = {{ b = 0.01, c = 0.03 }} }}]
        time.steps = 3
        [fields]
        u = {{ initial = "randn()", background = "0.5 * sin(z) + 0.1 * cos(y)" }}
        v = {{ initial = "randn()", background = "0.2 * cos(x + z)" }}
        w = {{ initial = "randn()", background = "0.1 * sin(pi * z / {nz})" }}
        b = {{ initial = "randn()", background = "sin(z) - 0.1 * y" }}
        c = {{ initial = "rand()", background = "sin(x) * cos(y) * tanh(z)" }}
        d = {{ initial = "rand()" }}
        "#
    ))
}

fn assert_backends_agree(
    case: &Case,
    precision: Precision,
    tolerance: f64,
    debug: bool,
) -> [Simulation; 2] {
    let builder = Simulation::builder(case).precision(precision);
    let mut gpu = builder.backend(Backend::Gpu).debug_gpu(debug).build().unwrap();
    let mut cpu = run(case, Backend::Cpu, precision);
    gpu.run().unwrap();
    assert!((gpu.time() / cpu.time() - 1.0).abs() < tolerance);
    for name in &cpu.field_names().map(String::from).collect::<Vec<_>>() {
        // The fields are of order 1, but for a velocity that the projection removes.
        let error = largest_difference(&values(&mut gpu, name), &values(&mut cpu, name));
        assert!(
            error < tolerance,
            "{name} is off by {error:e} on {:?}",
            cpu.field("b").unwrap().shape()
        );
    }
    [gpu, cpu]
}

/// Checks every pair at once, since most of the time goes on compiling kernels.
fn in_parallel<A: Copy + Send, B: Copy + Send, const M: usize, const N: usize>(
    first: [A; M],
    second: [B; N],
    check: impl Fn(A, B) + Sync,
) {
    std::thread::scope(|scope| {
        for (a, b) in first.into_iter().flat_map(|a| second.map(|b| (a, b))) {
            let check = &check;
            scope.spawn(move || check(a, b));
        }
    });
}

/// Bounds are checked, so a stray read that changes no answer fails too.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_in_every_cell_of_awkward_grids() {
    let variants = [("centered2", true), ("weno5", true), ("weno5", false)];
    in_parallel(AWKWARD_SIZES, variants, |size, (scheme, debug)| {
        assert_backends_agree(&busy_case(size, scheme), Precision::F64, 1e-11, debug);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_in_every_scheme_and_precision() {
    in_parallel(SCHEMES, PRECISIONS, |scheme, (precision, epsilon)| {
        assert_backends_agree(&busy_case([70, 45, 37], scheme), precision, 1e3 * epsilon, false);
    });
}

/// The busy case with walls along the axes that `walls` names, and so with no flow through them.
fn walled_case(size: [usize; 3], scheme: &str, walls: &str) -> Case {
    let sides = ["x", "y"].map(|axis| if walls.contains(axis) { "bounded" } else { "periodic" });
    let topology = format!("['{}', '{}', 'bounded']", sides[0], sides[1]);
    let mut case = busy_case(size, scheme).set("grid.topology", topology).unwrap();
    for (axis, velocity) in [("x", "u"), ("y", "v")] {
        if walls.contains(axis) {
            case = case.set(&format!("fields.{velocity}.background"), 0).unwrap();
        }
    }
    case
}

/// Between them, these sizes take every radix and both limits of the transforms that replace cuFFT.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_where_the_pressure_solve_is_fused() {
    let grids = [
        ([32, 32, 1], ""),
        // Half a warp is idle in the sweeps, and every batch of levels is full.
        ([32, 48, 16], ""),
        ([48, 35, 9], "x"),
        ([63, 96, 20], "y"),
        ([45, 49, 17], "xy"),
        ([1024, 40, 3], "xy"),
        ([36, 1024, 11], ""),
    ];
    in_parallel(grids, PRECISIONS, |(size, walls), (precision, epsilon)| {
        let case = walled_case(size, "centered2", walls);
        let case = case.set("output.all", "{ every_steps = 1, fields = ['pressure'] }").unwrap();
        let [mut gpu, mut cpu] = assert_backends_agree(&case, precision, 1e4 * epsilon, true);
        let pressure = values(&mut cpu, "pressure");
        let error = largest_difference(&values(&mut gpu, "pressure"), &pressure);
        assert!(error < 1e4 * epsilon * largest(pressure), "{error:e} on {size:?}");
    });
}

/// cuFFT takes these rows as complex values. The last columns are longer than a block can hold.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_where_the_rows_are_packed() {
    let sizes = [[44, 26, 9], [22, 13, 20], [1, 52, 7], [6, 4, 1100]];
    in_parallel(sizes, PRECISIONS, |size, (precision, epsilon)| {
        assert_backends_agree(&busy_case(size, "centered2"), precision, 1e4 * epsilon, true);
    });
}

/// A grid must be this large before a thread takes several rows, and a block a long march.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_on_the_largest_tiles() {
    let variants = [
        ("centered2", "", "{ kind = 'biharmonic', viscosity = 1e-3, diffusivity = 1e-3 }"),
        ("upwind3", "y", "{ kind = 'smagorinsky' }"),
        ("weno5", "xy", "{ kind = 'amd' }"),
        ("weno9", "", "{ kind = 'laplacian', viscosity = 0.02 }"),
    ];
    in_parallel(variants, PRECISIONS, |(scheme, walls, closure), (precision, epsilon)| {
        let case = walled_case([140, 75, 48], scheme, walls).set("closure.0", closure).unwrap();
        assert_backends_agree(&case, precision, 1e4 * epsilon, precision == Precision::F32);
    });
}

/// Adds tracers to the busy case, until it has so many `fields`. One has a source.
fn with_fields(case: Case, fields: usize) -> Case {
    (FIELDS.len()..fields).fold(case, |case, n| {
        let forcing = if n == 6 { "-0.1 * q6 * u" } else { "0" };
        let tracer = format!("{{ initial = 'rand()', forcing = '{forcing}' }}");
        case.set(&format!("fields.q{n}"), tracer).unwrap()
    })
}

/// The kernels take 4 + 2, 4 + 3, 5 + 4 and 5 + 4 + 4 fields. All but the last subtract the gradient.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_however_the_fields_are_grouped() {
    let variants = [
        (6, "weno5", ""),
        (7, "upwind3", "x"),
        (9, "weno5", "y"),
        (9, "centered2", ""),
        (13, "weno5", ""),
    ];
    in_parallel(variants, PRECISIONS, |(fields, scheme, walls), (precision, epsilon)| {
        let case = with_fields(walled_case([136, 75, 48], scheme, walls), fields);
        assert_backends_agree(&case, precision, 1e4 * epsilon, precision == Precision::F32);
    });
}

/// A grid must be this large before its last two stages are launched in strips.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_in_strips() {
    let variants = [([512, 512, 128], "centered2", "", 9), ([130, 502, 516], "upwind5", "y", 6)];
    in_parallel(variants, PRECISIONS, |(size, scheme, walls, fields), (precision, epsilon)| {
        let case = with_fields(walled_case(size, scheme, walls), fields);
        let case = case.set("time.steps", 2).unwrap();
        assert_backends_agree(&case, precision, 1e5 * epsilon, precision == Precision::F32);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_with_rows_along_y() {
    let closures = ["{ kind = 'smagorinsky' }", "{ kind = 'biharmonic', viscosity = 1e-3 }"];
    in_parallel(["", "x", "y"], closures, |walls, closure| {
        let case = walled_case([1, 150, 21], "weno5", walls).set("closure.0", closure).unwrap();
        assert_backends_agree(&case, Precision::F64, 1e-11, true);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_same_bits_twice() {
    let case = eady(&[("grid.size", "[128, 128, 32]"), ("time.steps", "100")]);
    for (precision, _) in PRECISIONS {
        let [first, second] =
            [(); 2].map(|()| bits(&mut run(&case, Backend::Gpu, precision), &FIELDS[..4]));
        assert!(first == second);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_passes_compare_after_100_steps_of_the_eady_front() {
    let folder = tempfile::tempdir().unwrap();
    let compare =
        |more: &[&str]| halocline(folder.path(), &[&["compare", "eady", "--json"], more].concat());
    for (precision, tolerance) in [("f64", 1e-11), ("f32", 1e-3)] {
        let report =
            compare(&["--steps=100", "--set=grid.size=[128,128,32]", "--precision", precision])
                .json();
        println!("{report}");
        assert_eq!(report["steps"], 100);
        let fields = report["fields"].as_array().unwrap();
        assert!(
            fields.len() == 4
                && fields.iter().all(|field| field["error"].as_f64().unwrap() < tolerance)
        );
    }
    compare(&["--set=grid.size=[16,16,8]", "--tolerance=0"])
        .assert_failed(1, &["the backends differ"]);
}

/// No cell is skipped, whatever the size and the number of threads.
#[test]
fn cpu_gives_the_same_bits_at_any_thread_count_and_steps_every_cell() {
    // The tallest is there for a GPU's limits, and is slow on a CPU.
    for size in AWKWARD_SIZES.into_iter().filter(|size| size[2] < 1000) {
        let case = busy_case(size, "weno5");
        for (precision, _) in PRECISIONS {
            let builder = Simulation::builder(&case).backend(Backend::Cpu).precision(precision);
            let [one, two, seven] = [1, 2, 7].map(|threads| {
                let mut simulation = builder.clone().threads(threads).build().unwrap();
                let before = values(&mut simulation, "v");
                simulation.run().unwrap();
                let after = values(&mut simulation, "v");
                // In f32 a cell can come back to the same value by chance.
                assert!(
                    precision == Precision::F32 || before.iter().zip(&after).all(|(a, b)| a != b)
                );
                bits(&mut simulation, &FIELDS)
            });
            assert!(one == two && one == seven, "{size:?} in {precision}");
        }
    }
}

/// A flow that repeats every 16 cells must be the one in a box of 16, in every cell.
#[test]
#[ignore = "needs a GPU with 40 GiB"]
fn gpu_steps_every_cell_of_a_field_over_4_gib() {
    let w_after_two_steps = |cells: usize, backend| {
        let case = case(&format!(
            "grid = {{ size = [{cells}, {cells}, 516], x = [0, {cells}], y = [0, {cells}], z = [0, 516] }}
            physics = {{ advection = 'upwind3', coriolis = 0.3 }}
            time = {{ dt = 0.2, steps = 2 }}
            fields.u.initial = 'mod(x + 3*y + 5*z, 16) / 16'
            fields.v.initial = 'mod(x * 7 + y, 16) / 16 * sin(z)'"
        ));
        run(&case, backend, Precision::F64).field("w").unwrap()
    };
    let (large, small) =
        (w_after_two_steps(1024, Backend::Gpu), w_after_two_steps(16, Backend::Cpu));
    assert!(size_of_val(large.values()) > 1 << 32 && largest(small.values().iter().copied()) > 0.1);
    let errors = large.values().iter().enumerate().map(|(index, value)| {
        value - small.values()[((index >> 20) * 16 + (index >> 10) % 16) * 16 + index % 16]
    });
    assert!(largest(errors) < 1e-11);
}
