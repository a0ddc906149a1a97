//! Which way the dimensions of a stored field run, and whether its points are the grid's.

use super::arrangement::{Arrangement, Dimension, axis_name};
use super::unit::Unit;
use crate::error::{Error, Result};
use crate::grid::{Grid, Location, X, Y, Z};
use crate::model::FileVariable;

impl Dimension {
    /// Whether the vertical coordinate grows downward. If it does not say, its values are heights
    /// where they are all below 0, or begin at the bottom of the box.
    pub fn points_down(&self, grid: &Grid) -> Option<bool> {
        let values = &self.coordinate.as_ref()?.values;
        let [bottom, top] = grid.bounds[Z];
        let is_height =
            values.iter().all(|z| *z <= 0.0) || values.iter().all(|z| (bottom..=top).contains(z));
        self.is_downward.or(is_height.then_some(false))
    }

    pub fn unsettled(&self, origin: &FileVariable) -> Error {
        let name = self.coordinate.as_ref().map_or("", |coordinate| &coordinate.name);
        origin.error(format!("has a coordinate `{name}` that does not say which way is up")).help(
            format!("give `{name}` the attribute positive = \"down\" if it is a depth, or \"up\""),
        )
    }
}

/// Marks the axes that run backward, and gives a warning for each that may not be the grid's.
pub(super) fn orient(
    origin: &FileVariable,
    dimensions: &[Dimension],
    arrangement: &mut Arrangement,
    (grid, location): (&Grid, Location),
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for axis in [Z, Y, X] {
        let Some(dimension) = arrangement.position(axis).map(|at| &dimensions[at]) else {
            continue;
        };
        let has_levels = axis == Z && dimension.length > 1;
        let Some(coordinate) = &dimension.coordinate else {
            let is_named_otherwise = |name: &&String| !name.to_lowercase().starts_with('z');
            let name = dimension.name.as_ref().filter(is_named_otherwise).filter(|_| has_levels);
            warnings.extend(name.map(|name| {
                origin.describe(format!(
                    "has no coordinate for `{name}`; its first level is taken as the bottom"
                ))
            }));
            continue;
        };
        let name = &coordinate.name;
        let placed = coordinate.in_metres(origin.frame).ok();
        let is_measured =
            placed.is_some() && (origin.frame.origin.is_some() || !coordinate.is_in_degrees());
        let (mut values, note) =
            placed.map_or((coordinate.values.clone(), None), |it| (it.points, it.warning));
        let is_numbered = coordinate.unit.is_empty()
            && values.iter().all(|value| value.fract() == 0.0)
            && values.windows(2).all(|pair| (pair[1] - pair[0]).abs() == 1.0);
        let is_depth = match dimension.points_down(grid) {
            Some(is_depth) => axis == Z && is_depth,
            None if has_levels && !is_numbered => return Err(dimension.unsettled(origin)),
            None => {
                let complaint =
                    format!("only numbers its levels; the lowest `{name}` is taken as the bottom");
                warnings.extend(has_levels.then(|| origin.describe(complaint)));
                false
            }
        };
        warnings.extend(note.filter(|_| coordinate.unit() == Unit::Decibars));
        if is_depth {
            values.iter_mut().for_each(|value| *value = -*value);
        }
        if !values.is_sorted() {
            values.reverse();
            arrangement.is_reversed[axis] = true;
        }
        if !values.is_sorted() {
            let complaint = format!("has a `{name}` that neither ascends nor descends");
            return Err(origin.error(complaint).help("sort the file along it"));
        }
        let is_grid_below = |surface: f64| {
            let width = |k| if axis == Z { grid.thickness(k) } else { grid.spacing(axis) };
            let mut pairs = values.iter().zip(grid.coordinates(location, axis)).enumerate();
            pairs.all(|(k, (a, b))| (surface + a - b).abs() <= 0.01 * width(k))
        };
        // Numbers of levels or columns cannot be compared with the grid.
        let is_length = is_depth
            || !coordinate.unit.is_empty()
            || coordinate.is_in_degrees()
            || name.to_lowercase().starts_with(axis_name(axis));
        let is_the_grids = is_grid_below(0.0) || is_depth && is_grid_below(grid.bounds[Z][1]);
        if is_measured && is_length && !is_the_grids {
            warnings.push(origin.describe(format!(
                "has another `{name}` than the grid's {}; its values are taken as they stand, \
                 unless you set interpolate = true",
                location.dimension(axis),
            )));
        }
    }
    Ok(warnings)
}
