//! The power spectral density of a variable along periodic axes, on the host.

use num_complex::Complex64;
use rayon::prelude::*;
use rustfft::FftPlanner;

use super::kernels::Kernels;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::{Location, X, Y, Z};
use crate::model::{OutputVariable, Selection, Wavenumbers};

/// The slab's part of a `variable`, from its `values` as the backend has sampled them.
pub(super) fn density(
    k: &impl Kernels,
    model: &DiscreteModel,
    variable: &OutputVariable,
    mut values: Vec<f64>,
) -> Result<Vec<f64>> {
    let (grid, selections) = (&model.grid, variable.selections);
    // A transform along z needs all the levels on one rank. Otherwise each level is a block.
    let is_along_z = selections[Z] == Selection::Spectrum;
    let [nx, ny, nz] = variable.as_sampled().shape(grid);
    let block = [nx, ny, if is_along_z { nz } else { 1 }];
    if is_along_z && !k.ranks().is_alone() {
        values = k.ranks().concatenate(&values, false)?;
    }
    let (bins, [columns, rows, levels]) =
        (Wavenumbers::new(grid, selections), variable.shape(grid));
    let weight = |axis: usize, index: usize| {
        let location = Location::along(variable.quantity.points, axis);
        let is_on_wall =
            location.is_face(axis) && grid.bounded[axis] && index.is_multiple_of(grid.size[axis]);
        let width = match axis {
            Z if is_on_wall => grid.thickness(index.min(grid.size[Z] - 1)),
            Z => grid.control_thickness(location, index),
            _ => grid.spacing(axis),
        };
        match selections[axis] {
            Selection::Mean => width / grid.length(axis) * if is_on_wall { 0.5 } else { 1.0 },
            Selection::Spectrum => (grid.size[axis] as f64).powi(-2),
            _ => 1.0,
        }
    };
    let first_level = model.slab.share(&variable.ranges(grid)[Z]).start;
    let of_block = |(number, values): (usize, &[f64])| {
        let mut sums = vec![0.0; columns * rows * if is_along_z { levels } else { 1 }];
        for (n, mode) in transform(values, block, selections).into_iter().enumerate() {
            let point =
                [n % nx, n / nx % ny, if is_along_z { n / nx / ny } else { first_level + number }];
            let [i, j, k] = [X, Y, Z].map(|axis| match selections[axis] {
                _ if !variable.keeps(axis) => 0,
                Selection::Spectrum => bins.bin(point),
                _ => point[axis] * usize::from(axis != Z),
            });
            let is_mean = [X, Y, Z]
                .iter()
                .all(|it| selections[*it] != Selection::Spectrum || point[*it] == 0);
            let weights: f64 = [X, Y, Z].map(|axis| weight(axis, point[axis])).iter().product();
            sums[(k * rows + j) * columns + i] +=
                mode.norm_sqr() * weights * f64::from(!is_mean) / bins.width;
        }
        sums
    };
    let blocks: Vec<Vec<f64>> =
        values.par_chunks(block.iter().product()).enumerate().map(of_block).collect();
    if !(is_along_z || variable.is_reduced_along(Z)) {
        return Ok(blocks.concat());
    }
    Ok((0..variable.length(grid)).map(|n| blocks.iter().map(|block| block[n]).sum()).collect())
}

/// The Fourier modes of a block of this `shape`, along each axis of the spectrum.
fn transform(values: &[f64], shape: [usize; 3], selections: [Selection; 3]) -> Vec<Complex64> {
    let (mut modes, mut planner) =
        (Vec::from_iter(values.iter().map(Complex64::from)), FftPlanner::new());
    for axis in [X, Y, Z].into_iter().filter(|axis| selections[*axis] == Selection::Spectrum) {
        let (length, stride) = (shape[axis], shape[..axis].iter().product::<usize>());
        let place = |n: usize| {
            n / length / stride * stride * length + n / length % stride + n % length * stride
        };
        let mut lines: Vec<Complex64> = (0..modes.len()).map(|n| modes[place(n)]).collect();
        planner.plan_fft_forward(length).process(&mut lines);
        lines.into_iter().enumerate().for_each(|(n, mode)| modes[place(n)] = mode);
    }
    modes
}
