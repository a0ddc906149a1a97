//! The height at which each cell would lie if the fluid were sorted by buoyancy, with no mixing
//! (Winters, Lombard, Riley and D'Asaro 1995). The host sorts, and every rank sorts the whole grid.

use rayon::prelude::*;

use super::kernels::Kernels;
use super::state::StateArray;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::{Grid, X, Y};

/// Replaces the buoyancy in an auxiliary `array` by the sorted heights.
pub(super) fn replace_by_heights(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    array: usize,
) -> Result<()> {
    let array = StateArray::Auxiliary(array);
    let mut buoyancy = k.read(array)?;
    if !k.ranks().is_alone() {
        buoyancy = k.ranks().concatenate(&buoyancy, true)?;
    }
    k.load(array, &heights(&model.grid, &buoyancy)[array.partition(model).part(model.slab)])
}

/// Cells of equal buoyancy make one layer, and share the height of its centre of volume.
fn heights(grid: &Grid, buoyancy: &[f64]) -> Vec<f64> {
    let (nx, plane) = (grid.size[X], grid.size[X] * grid.size[Y]);
    let is_fluid = |n: &usize| grid.is_open([false; 3], [n % nx, n % plane / nx, n / plane]);
    let mut cells: Vec<usize> = (0..buoyancy.len()).filter(is_fluid).collect();
    // Areas are counted in cells.
    let (faces, mut areas) = (grid.z_faces(), vec![0.0; buoyancy.len() / plane]);
    cells.iter().for_each(|cell| areas[cell / plane] += 1.0);
    cells.par_sort_by(|a, b| buoyancy[*a].total_cmp(&buoyancy[*b]));
    let (mut heights, mut level, mut surface) = (vec![0.0; buoyancy.len()], 0, faces[0]);
    for layer in cells.chunk_by(|a, b| buoyancy[*a] == buoyancy[*b]) {
        let volume: f64 = layer.iter().map(|cell| grid.thickness(cell / plane)).sum();
        let (mut left, mut moment) = (volume, 0.0);
        while left > 0.0 && level < areas.len() {
            let poured = left.min(areas[level] * (faces[level + 1] - surface));
            let top =
                if poured < left { faces[level + 1] } else { surface + poured / areas[level] };
            moment += poured * (surface + top) / 2.0;
            (level, left, surface) = (level + usize::from(poured < left), left - poured, top);
        }
        // Round-off may leave a little that finds no room.
        layer.iter().for_each(|cell| heights[*cell] = (moment + left * surface) / volume);
    }
    heights
}
