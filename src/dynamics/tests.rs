//! The pressure solve and the column solve, each by its residual.

use std::f64::consts::PI;
use std::sync::Arc;

use super::solver::Solver;
use super::state::StateArray;
use super::{Kernels, Sides, Stepper, Velocity, columns, pressure};
use crate::Case;
use crate::cpu::CpuSolver;
use crate::discretisation::DiscreteModel;
use crate::gpu::{Gpu, GpuSolver};
use crate::grid::{Location, X, Y, Z};
use crate::ranks::Ranks;

type Grid = ([usize; 3], [&'static str; 2]);

const GRIDS: [Grid; 7] = [
    ([11, 10, 9], ["periodic", "periodic"]),
    ([7, 6, 40], ["bounded", "periodic"]),
    ([6, 9, 5], ["periodic", "bounded"]),
    ([5, 8, 3], ["bounded", "bounded"]),
    ([1, 8, 6], ["periodic", "bounded"]),
    ([9, 1, 4], ["bounded", "periodic"]),
    ([1, 1, 7], ["periodic", "periodic"]),
];

/// On these a GPU never stores the modes one by one, so their columns cannot be read from it.
const PACKED_OR_FUSED: [Grid; 7] = [
    ([12, 10, 9], ["periodic", "periodic"]),
    ([14, 7, 5], ["periodic", "periodic"]),
    ([4, 2, 3], ["periodic", "periodic"]),
    ([10, 1, 4], ["periodic", "periodic"]),
    ([1, 8, 6], ["periodic", "periodic"]),
    ([32, 42, 19], ["periodic", "periodic"]),
    ([35, 32, 8], ["bounded", "bounded"]),
];

const OF_STATE: Sides = Sides { velocity: Some(Velocity::State), sources: None };

/// Checks the pressure solve on each grid, for a random velocity that has not been projected, and the
/// column solve on all but the `hidden` ones.
fn check_solves<K: Kernels>(hidden: &[Grid], stepper: impl Fn(Arc<DiscreteModel>) -> Stepper<K>) {
    for grid @ (size, [x, y]) in GRIDS.into_iter().chain(PACKED_OR_FUSED) {
        let case = format!(
            "grid = {{ size = {size:?}, x = [0, 3], y = [0, 5], z_faces = '2 * s^1.5', topology = ['{x}', '{y}', 'bounded'] }}
            output.all = {{ every_steps = 1, fields = ['pressure'] }}
            time.steps = 0"
        );
        let model = Case::from_toml(&case).unwrap().plan().unwrap().model;
        let (mut solver, velocity) = (stepper(model.clone()), [X, Y, Z].map(|n| noise(&model, n)));
        (0..3).for_each(|axis| solver.load(StateArray::Field(axis), &velocity[axis]).unwrap());
        let residuals = [
            if hidden.contains(&grid) { 0.0 } else { column_residual(&mut solver.kernels, &model) },
            poisson_residual(&mut solver.kernels, &model, &velocity),
        ];
        assert!(residuals.iter().all(|residual| *residual < 1e-11), "{size:?}: {residuals:?}");
    }
}

/// A velocity along `axis` that is 0 on its walls, and has no pattern elsewhere.
fn noise(model: &DiscreteModel, axis: usize) -> Vec<f64> {
    let ([nx, ny, _], grid) = (model.shape(axis), &model.grid);
    let value = |n: usize| {
        let index = [n % nx, n / nx % ny, n / nx / ny][axis];
        let is_wall = grid.bounded[axis] && index.is_multiple_of(grid.size[axis]);
        if is_wall { 0.0 } else { ((n * n + axis) as f64).sin() }
    };
    (0..model.points(axis)).map(value).collect()
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).max_by(f64::total_cmp).unwrap()
}

/// The largest |∇²φ − ∇·u|.
fn poisson_residual(k: &mut impl Kernels, model: &DiscreteModel, velocity: &[Vec<f64>; 3]) -> f64 {
    pressure::solve_in_box(k, model, OF_STATE).and_then(|()| k.store_potential(0)).unwrap();
    // `Clipped` reads any auxiliary array, and the pressure is the first.
    let (grid, pressure) = (&model.grid, k.read(StateArray::Auxiliary(0)).unwrap());
    let at = |values: &[f64], [nx, ny, _]: [usize; 3], [i, j, k]: [usize; 3]| {
        values[(k * ny + j % ny) * nx + i % nx]
    };
    // u − ∇φ on the low face of a cell.
    let projected = |cell: [usize; 3], axis: usize| {
        let (mut low, count) = (cell, grid.size[axis]);
        if grid.bounded[axis] && cell[axis].is_multiple_of(count) {
            return 0.0;
        }
        low[axis] = (cell[axis] + count - 1) % count;
        let rise = (at(&pressure, grid.size, cell) - at(&pressure, grid.size, low))
            * super::Stage::TRIAL_SECONDS;
        at(&velocity[axis], model.shape(axis), cell)
            - rise / grid.distance_to_previous(Location::Center, axis, cell[Z])
    };
    let [nx, ny, _] = grid.size;
    largest((0..grid.cells()).map(|n| {
        let cell = [n % nx, n / nx % ny, n / nx / ny];
        let outflow = |axis: usize| {
            let mut high = cell;
            high[axis] += 1;
            (projected(high, axis) - projected(cell, axis))
                / grid.distance_to_previous(Location::Face(axis), axis, high[Z])
        };
        outflow(X) + outflow(Y) + outflow(Z)
    }))
}

/// The largest residual of any column, for the eigenvalue that fits it. Backends order modes differently.
fn column_residual(k: &mut impl Kernels, model: &DiscreteModel) -> f64 {
    let (grid, nz) = (&model.grid, model.grid.size[Z]);
    let sides = k.transform_sides(OF_STATE).and_then(|()| k.spectrum()).unwrap();
    let solution = columns::solve(k).and_then(|()| k.spectrum()).unwrap();
    let eigenvalues = |axis: usize| {
        let period = (grid.size[axis] * (1 + usize::from(grid.bounded[axis]))) as f64;
        (0..=grid.size[axis])
            .map(move |m| (2.0 * (PI * m as f64 / period).sin() / grid.spacing(axis)).powi(2))
    };
    let count = sides.len() / nz;
    assert!(largest(sides.iter().copied()) > 1e-3);
    largest((0..count).map(|column| {
        let phi = |k: usize| solution[k * count + column];
        let residual = |lambda: f64| {
            largest((0..nz).map(|k| {
                (phi(k) - phi(k.saturating_sub(1))) / grid.face_thickness(k)
                    + (phi(k) - phi((k + 1).min(nz - 1))) / grid.face_thickness(k + 1)
                    + lambda * grid.thickness(k) * phi(k)
                    - sides[k * count + column]
            }))
        };
        let modes = eigenvalues(X).flat_map(|x| eigenvalues(Y).map(move |y| x + y));
        modes.map(residual).min_by(f64::total_cmp).unwrap()
    }))
}

#[test]
fn the_solves_leave_no_residual_on_the_cpu() {
    let threads = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    check_solves(&[], |model| {
        CpuSolver::<f64>::new(model, Ranks::default(), threads.clone()).unwrap()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_solves_leave_no_residual_on_the_gpu() {
    check_solves(&PACKED_OR_FUSED, |model| {
        GpuSolver::<f64>::new(model, Ranks::default(), Gpu::open(0, true).unwrap()).unwrap()
    });
}
