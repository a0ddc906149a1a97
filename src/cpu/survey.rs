//! Reductions over the state. `kernels/survey.cu` is the CUDA twin.

use rayon::prelude::*;

use super::flow::{Flow, along};
use crate::model::{Location, Table, X, Y, Z};
use crate::real::Real;
use crate::solver::Survey;

pub(super) fn survey<T: Real>(flow: &Flow<T>) -> Survey {
    let levels = (0..flow.layout.size[Z]).into_par_iter().map(|k| survey_level(flow, k));
    levels.collect::<Vec<_>>().into_iter().fold(Survey::default(), Survey::merge)
}

fn survey_level<T: Real>(flow: &Flow<T>, k: usize) -> Survey {
    let grid = &flow.model.grid;
    let [nx, ny, nz] = grid.size;
    let row = || vec![T::zero(); nx];
    let (mut rates, mut gradients, mut energies) = (row(), row(), vec![0.0; nx]);
    let (mut rate, mut gradient, mut difference) = (row(), row(), row());
    let mut spare = [vec![T::zero(); nx + 1], vec![T::zero(); nx + 1]];
    for j in 0..ny {
        rate.fill(T::zero());
        gradient.fill(T::zero());
        for axis in [X, Y, Z] {
            let width = if axis == Z { grid.thickness(k) } else { grid.spacing(axis) };
            if !grid.is_flat(axis) {
                let table = flow.backgrounds.carrier(Location::Center, axis);
                let sides = Sides::new(flow, axis, table, axis, (j, k), &mut spare);
                let per_width = T::of(1.0 / width);
                sides.for_each(
                    &mut rate,
                    |rate, [low, high], [low_background, high_background]| {
                        let speed =
                            larger((low + low_background).abs(), (high + high_background).abs());
                        *rate += speed * per_width;
                    },
                );
            }
            if axis != Z || k + 1 < nz {
                difference.fill(T::zero());
                for (tracer, coefficient) in flow.model.buoyant_fields() {
                    let table = flow.backgrounds.value(tracer);
                    let sides = Sides::new(flow, tracer, table, axis, (j, k), &mut spare);
                    let distance = grid.distance_to_previous(Location::Center, axis, k + 1);
                    let factor = T::of(coefficient / distance);
                    sides.for_each(
                        &mut difference,
                        |sum, [low, high], [low_background, high_background]| {
                            *sum += factor * ((high - low) + (high_background - low_background));
                        },
                    );
                }
                gradient.iter_mut().zip(&difference).for_each(|(sum, part)| *sum += part.abs());
            }
            let weight = 0.5 * grid.control_thickness(Location::Face(axis), k);
            for (energy, &speed) in energies.iter_mut().zip(flow.row(axis, j, k, [0; 3], nx)) {
                *energy += weight * Into::<f64>::into(speed).powi(2);
            }
        }
        for (largest, current) in [(&mut rates, &rate), (&mut gradients, &gradient)] {
            largest.iter_mut().zip(current).for_each(|(most, new)| *most = larger(*most, *new));
        }
    }
    let largest = |row: Vec<T>| row.into_iter().fold(T::zero(), larger).into();
    Survey {
        advection_rate: largest(rates),
        buoyancy_gradient: largest(gradients),
        kinetic_energy: energies.iter().sum::<f64>() / ((nx * ny) as f64 * grid.length(Z)),
        non_finite: first_non_finite(flow, k),
    }
}

/// Unlike `max`, this vectorises. NaNs are looked for separately.
#[inline(always)]
fn larger<T: Real>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

fn first_non_finite<T: Real>(flow: &Flow<T>, k: usize) -> Option<(usize, usize)> {
    let [nx, ny, _] = flow.layout.size;
    (0..flow.state.len()).find_map(|field| {
        (0..ny).find_map(|j| {
            let row = flow.row(field, j, k, [0; 3], nx);
            // The fold has no early exit, so it vectorises.
            if row.iter().fold(true, |finite, value| finite & value.is_finite()) {
                return None;
            }
            let i = row.iter().position(|value| !value.is_finite())?;
            Some((field, (k * ny + j) * nx + i))
        })
    })
}

/// A row of a field and of its background, beside the next row along some axis.
struct Sides<'a, T> {
    departure: [&'a [T]; 2],
    background: [&'a [T]; 2],
}

impl<'a, T: Real> Sides<'a, T> {
    fn new(
        flow: &'a Flow<T>,
        field: usize,
        table: Option<Table>,
        axis: usize,
        (j, k): (usize, usize),
        [low, high]: &'a mut [Vec<T>; 2],
    ) -> Self {
        let nx = flow.layout.size[X];
        let [di, dj, dk] = along(axis, 1).map(|step| step as usize);
        let background = match table {
            Some(table) => [
                flow.table_row(table, j, k, low),
                &flow.table_row(table, j + dj, k + dk, high)[di..],
            ],
            None => {
                low.fill(T::zero());
                [&low[..], &low[..]]
            }
        };
        let departure = [0, 1].map(|step| flow.row(field, j, k, along(axis, step), nx));
        Self { departure, background }
    }

    #[inline(always)]
    fn for_each(&self, results: &mut [T], update: impl Fn(&mut T, [T; 2], [T; 2])) {
        let n = results.len();
        let ([a, b], [c, d]) = (self.departure, self.background);
        let (a, b, c, d) = (&a[..n], &b[..n], &c[..n], &d[..n]);
        for i in 0..n {
            update(&mut results[i], [a[i], b[i]], [c[i], d[i]]);
        }
    }
}
