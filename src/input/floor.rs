//! Reads the height of the floor from a NetCDF file, and interpolates it to the grid's columns.

use std::ops::Range;

use super::arrangement::Dimension;
use super::coordinate::Ascending;
use super::netcdf_source::NetCdfSource;
use crate::error::Result;
use crate::grid::{AXIS_NAMES, Grid, Location, X, Y};
use crate::human;
use crate::model::FileVariable;

/// The most values that are read from the file.
const MOST_VALUES: usize = 1 << 28;

/// The two points of the file around a column along one axis, and the weight of the second.
type Bracket = ([usize; 2], f64);

/// The heights at the centres of the columns, in [y][x] order. A missing one is NaN.
pub(crate) fn read_floor(origin: &FileVariable, grid: &Grid) -> Result<Vec<f64>> {
    let source = NetCdfSource::open(origin)?;
    let dimensions = source.dimensions()?;
    let long: Vec<usize> = (0..dimensions.len()).filter(|at| dimensions[*at].length != 1).collect();
    // Dimensions that do not say what they are come in the order y, x.
    let mut free =
        [X, Y].into_iter().filter(|axis| long.iter().all(|at| dimensions[*at].axis != Some(*axis)));
    let mut positions = [None; 2];
    for &at in long.iter().rev() {
        let axis = dimensions[at].axis.or_else(|| free.next()).filter(|axis| *axis <= Y);
        if axis.is_none_or(|axis| positions[axis].replace(at).is_some()) {
            let name = dimensions[at].name.as_deref().unwrap_or_default();
            let complaint =
                format!("has the dimension `{name}`, but a floor varies in x and y alone");
            return Err(origin
                .error(complaint)
                .help(format!("pick along it with select = {{ {name} = ... }}")));
        }
    }
    let [along_x, along_y] = [X, Y].map(|axis| match positions[axis] {
        Some(at) => brackets(origin, grid, axis, &dimensions[at]),
        None => Ok(vec![([0; 2], 0.0); grid.size[axis]]),
    });
    let along = [along_x?, along_y?];
    let spans = along.each_ref().map(|brackets| {
        let indices = || brackets.iter().flat_map(|bracket| bracket.0);
        indices().min().unwrap_or(0)..indices().max().unwrap_or(0) + 1
    });
    if spans[X].len().saturating_mul(spans[Y].len()) > MOST_VALUES {
        let most = human::count(MOST_VALUES as u64);
        return Err(origin
            .error(format!("has over {most} points within the box"))
            .help("average it to a coarser grid"));
    }
    let span_of = |at| {
        [X, Y]
            .into_iter()
            .find(|axis| positions[*axis] == Some(at))
            .map_or(0..1, |axis| spans[axis].clone())
    };
    let extents: Vec<Range<usize>> = (0..dimensions.len()).map(span_of).collect();
    let strides =
        positions.map(|at| at.map_or(0, |at| extents[at + 1..].iter().map(Range::len).product()));
    let (values, scale) = (source.read(extents)?, source.metres_upward()?);

    // A point of no weight may be missing.
    let blend = |([low, high], weight): Bracket, value: &dyn Fn(usize) -> f64| {
        let ends = [(low, 1.0 - weight), (high, weight)].into_iter().filter(|end| end.1 > 0.0);
        ends.map(|(index, weight)| weight * value(index)).sum::<f64>()
    };
    let value = |i: usize, j: usize| {
        scale * values[(i - spans[X].start) * strides[X] + (j - spans[Y].start) * strides[Y]]
    };
    let row = |y: &Bracket| {
        along[X].iter().map(|x| blend(*y, &|j| blend(*x, &|i| value(i, j)))).collect::<Vec<_>>()
    };
    Ok(along[Y].iter().flat_map(row).collect())
}

/// A bracket for each column along `axis`. Without a coordinate, the file's points are the columns.
fn brackets(
    origin: &FileVariable,
    grid: &Grid,
    axis: usize,
    dimension: &Dimension,
) -> Result<Vec<Bracket>> {
    let (name, centers) = (AXIS_NAMES[axis], grid.coordinates(Location::Center, axis));
    let Some(coordinate) = &dimension.coordinate else {
        let length = dimension.length;
        if length == centers.len() {
            return Ok((0..length).map(|index| ([index; 2], 0.0)).collect());
        }
        let complaint = format!(
            "has {length} points along {name} and no coordinate, but the grid has {} cells",
            centers.len()
        );
        return Err(origin
            .error(complaint)
            .help("with a coordinate in metres, it would be interpolated"));
    };
    let sorted = coordinate.in_metres(origin.frame).and_then(|it| coordinate.ascending(&it.points));
    let Ascending { points, indices } = sorted.map_err(|error| error.at(&origin.span))?;
    // Files round their coordinates.
    let (slack, ends) = (0.01 * grid.spacing(axis), |all: &[f64]| [all[0], all[all.len() - 1]]);
    let ([first, last], [low, high]) = (ends(&points), ends(&centers));
    if points.len() < 2 || low < first - slack || high > last + slack {
        let [first, last, low, high] = [first, last, low, high].map(human::number);
        return Err(origin.error(format!("does not cover the grid: its {name} runs from {first} to {last} m, and the cells' centres from {low} to {high} m")));
    }
    let bracket = |center: f64| {
        let low = points[1..points.len() - 1].partition_point(|point| *point <= center);
        let weight = ((center - points[low]) / (points[low + 1] - points[low])).clamp(0.0, 1.0);
        ([indices[low], indices[low + 1]], weight)
    };
    Ok(centers.into_iter().map(bracket).collect())
}
