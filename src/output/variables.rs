//! Defines the NetCDF variables of an output file, and cuts them into chunks.

use netcdf::{FileMut, VariableMut};

use crate::case::Output;
use crate::grid::{Grid, X, Y, Z};
use crate::model::OutputVariable;
use crate::real::Precision;

/// Chunks have up to about this many values.
const CHUNK_VALUES: usize = 1 << 19;
/// Records that are smaller than this share a chunk.
pub(super) const LEAST_CHUNK_VALUES: usize = 512;

/// Cuts each axis evenly, since the last chunk along an axis takes its full room on disk.
fn chunk_shape([nx, ny, nz]: [usize; 3]) -> [usize; 3] {
    let piece = |length: usize, inner: usize| {
        length.div_ceil((length * inner).div_ceil(CHUNK_VALUES).min(length))
    };
    [piece(nx, 1), piece(ny, nx), piece(nz, nx * ny)]
}

/// The axes that are neither sliced nor reduced, in the order of a variable's dimensions.
pub(super) fn kept_axes(variable: &OutputVariable) -> impl Iterator<Item = usize> {
    [Z, Y, X].into_iter().filter(|axis| variable.keeps(*axis))
}

/// How many values lie in one layer of a variable's chunks, along the first of its axes.
pub(super) fn chunk_layer(variable: &OutputVariable, grid: &Grid) -> usize {
    let (shape, first) = (variable.shape(grid), kept_axes(variable).next());
    first.map_or(1, |axis| chunk_shape(shape)[axis] * shape[..axis].iter().product::<usize>())
}

pub(super) fn put_all(to: &mut VariableMut, attributes: &[(&str, &str)]) -> netcdf::Result<()> {
    attributes.iter().try_for_each(|(name, value)| to.put_attribute(name, *value).map(drop))
}

pub(super) fn label_coordinate(
    variable: &mut VariableMut,
    axis: usize,
    long_name: &str,
) -> netcdf::Result<()> {
    let name = ["projection_x_coordinate", "projection_y_coordinate", "height"][axis];
    put_all(variable, &[("long_name", long_name), ("standard_name", name), ("units", "m")])?;
    if axis == Z { put_all(variable, &[("positive", "up")]) } else { Ok(()) }
}

/// Adds a variable whose dimensions are time, and then one for each axis that is `kept`.
pub(super) fn add_variable<'f>(
    file: &'f mut FileMut,
    output: &Output,
    grid: &Grid,
    variable: &OutputVariable,
    kept: &[usize],
    dimensions: &[&str],
) -> netcdf::Result<VariableMut<'f>> {
    let (name, dimensions) = (&variable.quantity.name, [&["time"], dimensions].concat());
    let mut stored = match output.precision {
        Precision::F64 => file.add_variable::<f64>(name, &dimensions)?,
        Precision::F32 => file.add_variable::<f32>(name, &dimensions)?,
    };
    match output.precision {
        _ if !variable.is_masked(grid) => {}
        Precision::F64 => stored.set_fill_value(f64::NAN)?,
        Precision::F32 => stored.set_fill_value(f32::NAN)?,
    }
    let pieces = chunk_shape(variable.shape(grid));
    let records = (LEAST_CHUNK_VALUES / variable.length(grid)).max(1);
    let chunk = [records].into_iter().chain(kept.iter().map(|axis| pieces[*axis]));
    stored.set_chunking(&chunk.collect::<Vec<_>>())?;
    // A compressed chunk that took another record would move, and no snapshot could undo that.
    if output.compress && records == 1 {
        stored.set_compression(1, true)?;
    }
    Ok(stored)
}
