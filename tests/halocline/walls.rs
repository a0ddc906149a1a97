//! Side walls. The reference cases have them on all four sides, and only on even grids.

use halocline::{Backend, Case, FieldArray, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    nothing_diverges_or_passes_through_a_wall,
    a_channel_along_x_is_a_channel_along_y_transposed,
    a_background_meets_the_walls_as_it_would_within_the_field,
    a_stratified_fluid_stays_exactly_at_rest,
);

const FIELDS: [&str; 5] = ["u", "v", "w", "b", "c"];
/// Whether x and y are bounded.
const WALLS: [[bool; 2]; 3] = [[true, false], [false, true], [true, true]];
/// Odd, even, flat, narrower than a halo, and wider than the pieces that a level is cut into.
const SIZES: [[usize; 3]; 6] =
    [[13, 11, 5], [12, 18, 3], [1, 7, 4], [2, 1, 3], [5, 2, 1], [201, 45, 3]];

/// A rotating, viscous box of unit cells.
fn tank(size: [usize; 3], walls: [bool; 2], scheme: &str) -> Case {
    let [nx, ny, nz] = size;
    let [x, y] = walls.map(|bounded| if bounded { "bounded" } else { "periodic" });
    case(&format!(
        "grid = {{ size = {size:?}, x = [0, {nx}], y = [0, {ny}], z = [-{nz}, 0], topology = ['{x}', '{y}', 'bounded'] }}
        physics = {{ advection = '{scheme}', coriolis = 0.3, buoyancy = 'b' }}
        closure = [{{ kind = 'laplacian', viscosity = 0.02, diffusivity = 0.01 }}]
        fields = {{ b.initial = 0, c.initial = 0 }}
        time = {{ dt = 0.05, steps = 3 }}"
    ))
}

fn with_noise(case: Case) -> Case {
    FIELDS.iter().fold(case, |case, name| {
        case.set(&format!("fields.{name}.initial"), "1 + randn()").unwrap()
    })
}

/// A periodic index wraps.
fn at(field: &FieldArray, [i, j, k]: [usize; 3]) -> f64 {
    let [_, rows, length] = field.shape();
    field.values()[(k * rows + j % rows) * length + i % length]
}

fn points([nx, ny, nz]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..nx * ny * nz).map(move |index| [index % nx, index / nx % ny, index / (nx * ny)])
}

fn nothing_diverges_or_passes_through_a_wall(backend: Backend) {
    for (size, walls) in SIZES.into_iter().flat_map(|size| WALLS.map(|walls| (size, walls))) {
        let mut simulation =
            build(&with_noise(tank(size, walls, "weno5")), backend, Precision::F64);
        let inventory = |simulation: &mut Simulation| values(simulation, "c").iter().sum::<f64>();
        let before = inventory(&mut simulation);
        simulation.run().unwrap();
        approx::assert_relative_eq!(inventory(&mut simulation), before, max_relative = 1e-13);

        let velocity = ["u", "v", "w"].map(|name| simulation.field(name).unwrap());
        let outflow = |cell: [usize; 3], axis: usize| {
            let mut next = cell;
            next[axis] += 1;
            at(&velocity[axis], next) - at(&velocity[axis], cell)
        };
        let divergence =
            largest(points(size).map(|cell| (0..3).map(|axis| outflow(cell, axis)).sum()));
        assert!(divergence < 1e-13, "{divergence:e} on {size:?} with {walls:?}");

        for axis in (0..2).filter(|axis| walls[*axis]) {
            let mut shape = size;
            shape[axis] += 1;
            assert_eq!(velocity[axis].shape(), [shape[2], shape[1], shape[0]]);
            let on_walls = points(shape).filter(|point| point[axis] % size[axis] == 0);
            assert_eq!(largest(on_walls.map(|point| at(&velocity[axis], point))), 0.0);
        }
    }
}

fn a_channel_along_x_is_a_channel_along_y_transposed(backend: Backend) {
    // A is the coordinate across the channel, B the one along it, W the width, D the depth and N
    // the field.
    let formulas = [
        ("initial", "sin(3*(A*B) + z + N) + cos(A*A + N*B)"),
        ("background", "0.1 * sqrt(A * (W - A)) / W * cos(B + N*z) * sin(pi * z / D)"),
    ];
    let channel =
        |size: [usize; 3], walls, scheme, [a, b]: [&str; 2], names: [&str; 5], coriolis| {
            let mut case = tank(size, walls, scheme).set("physics.coriolis", coriolis).unwrap();
            for (number, name) in names.iter().enumerate() {
                for (key, formula) in formulas {
                    let formula = formula
                        .replace('A', a)
                        .replace('B', b)
                        .replace('N', &number.to_string())
                        .replace('W', &size[usize::from(a == "y")].to_string())
                        .replace('D', &size[2].to_string());
                    case = case.set(&format!("fields.{name}.{key}"), formula).unwrap();
                }
            }
            let mut simulation = run(&case, backend, Precision::F64);
            names.map(|name| simulation.field(name).unwrap())
        };
    let variants = SCHEMES.map(|scheme| (SIZES[0], scheme));
    // The widest stencil goes to the grid that is narrowest, since it is slow to compile.
    let others =
        SIZES[1..].iter().map(|size| (*size, if size[0] == 2 { "weno9" } else { "upwind5" }));
    for (size, scheme) in variants.into_iter().chain(others) {
        let first = channel(size, WALLS[0], scheme, ["x", "y"], FIELDS, "0.3");
        // A reflection reverses the rotation.
        let (turned, names) = ([size[1], size[0], size[2]], ["v", "u", "w", "b", "c"]);
        let second = channel(turned, WALLS[1], scheme, ["y", "x"], names, "-0.3");
        for (first, second) in first.iter().zip(&second) {
            let [nz, ny, nx] = first.shape();
            let transposed: Vec<f64> =
                points([nx, ny, nz]).map(|[i, j, k]| at(second, [j, i, k])).collect();
            let error = largest_difference(first.values(), &transposed);
            assert!(error < 1e-11, "{error:e} on {size:?} with {scheme}");
        }
    }
}

/// Without diffusion, a linear scheme carries a tracer's background as it carries the tracer.
fn a_background_meets_the_walls_as_it_would_within_the_field(backend: Backend) {
    // This has no value outside the walls.
    let formula = "sqrt(x * (13 - x)) * sqrt(y * (11 - y)) * cos(z)";
    for scheme in ["centered4", "upwind5"] {
        let overrides =
            [("closure", "[]"), ("fields.c.initial", formula), ("fields.d.background", formula)];
        let case = with(with_noise(tank(SIZES[0], WALLS[2], scheme)), &overrides);
        let mut simulation = build(&case, backend, Precision::F64);
        let before = values(&mut simulation, "c");
        simulation.run().unwrap();
        let change: Vec<f64> = values(&mut simulation, "c")
            .iter()
            .zip(before)
            .map(|(after, before)| after - before)
            .collect();
        assert!(relative_error(&values(&mut simulation, "d"), &change) < 1e-12, "{scheme}");
    }
}

fn a_stratified_fluid_stays_exactly_at_rest(backend: Backend) {
    for walls in WALLS {
        let case = with(tank(SIZES[0], walls, "weno9"), &[("fields.b.initial", "exp(z)")]);
        let mut simulation = run(&case, backend, Precision::F64);
        for name in ["u", "v", "w"] {
            assert_eq!(largest(values(&mut simulation, name)), 0.0);
        }
    }
}

#[test]
fn cpu_gives_the_same_bits_at_any_thread_count() {
    for (size, walls) in SIZES.into_iter().flat_map(|size| WALLS.map(|walls| (size, walls))) {
        let case = with_noise(tank(size, walls, "weno9"));
        for (precision, _) in PRECISIONS {
            let builder = Simulation::builder(&case).backend(Backend::Cpu).precision(precision);
            let [one, two, seven] = [1, 2, 7].map(|threads| {
                let mut simulation = builder.clone().threads(threads).build().unwrap();
                simulation.run().unwrap();
                bits(&mut simulation, &FIELDS)
            });
            assert!(one == two && one == seven, "{size:?} with {walls:?} in {precision}");
        }
    }
}
