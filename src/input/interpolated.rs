//! A field of another grid, brought to the run's grid by its coordinates.

use std::ops::Range;

use rayon::prelude::*;

use super::arrangement::{Arrangement, Dimension};
use super::coordinate::{Ascending, ORIGIN_ADVICE};
use super::gaps::{bridge, spread};
use super::remap::Remap;
use crate::error::Result;
use crate::grid::{AXIS_NAMES, Grid, Location, X, Y, Z};
use crate::human;
use crate::model::FileVariable;

/// The most values that are read from the file.
const MOST_VALUES: usize = 1 << 29;
/// How many of the file's points are kept beyond the box, so that a coast has water to draw on.
const MARGIN: usize = 4;

pub(super) struct Interpolated {
    /// The file's values in and around the box, in [z][y][x] order along ascending axes.
    values: Vec<f64>,
    shape: [usize; 3],
    remaps: [Remap; 3],
    /// 0 if the file has no negative value, so that a concentration gets none.
    least: f64,
}

/// The field that is wanted.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub origin: &'a FileVariable,
    pub grid: &'a Grid,
    pub location: Location,
}

impl Interpolated {
    /// `read` gives a block of the file in [z][y][x] order.
    pub fn new(
        target: Target,
        dimensions: &[Dimension],
        arrangement: &Arrangement,
        read: impl Fn([Range<usize>; 3]) -> Result<Vec<f64>>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let Target { origin, grid, location } = target;
        let [x, y, z] = [X, Y, Z].map(|axis| match arrangement.position(axis) {
            Some(at) if dimensions[at].length > 1 => target.points(&dimensions[at], axis, warnings),
            _ => Ok(Ascending { points: vec![0.0], indices: vec![0] }),
        });
        let axes = [x?, y?, z?];
        let spans = axes.each_ref().map(Ascending::span);
        if spans.iter().map(Range::len).fold(1, usize::saturating_mul) > MOST_VALUES {
            let most = human::count(MOST_VALUES as u64);
            let error = origin.error(format!("has over {most} points within the box"));
            return Err(error.help("average it to a coarser grid"));
        }
        let block = read(spans.clone())?;
        let strides = [1, spans[X].len(), spans[X].len() * spans[Y].len()];
        let offsets = [X, Y, Z].map(|axis| axes[axis].offsets(strides[axis]));
        let mut values = super::arrangement::gather(&block, &offsets);
        let has_solid = grid.solid.is_some() || values.iter().any(|value| value.is_nan());
        let shape = axes.each_ref().map(|axis| axis.points.len());
        warnings.extend(target.fill(&mut values, shape, &axes[Z].points)?);
        let remap = |axis: usize| {
            let mut remap = Remap::new(axes[axis].points.clone(), grid, location, axis);
            remap.has_wall_slopes = !has_solid;
            remap
        };
        let least = if values.iter().all(|value| *value >= 0.0) { 0.0 } else { f64::NEG_INFINITY };
        Ok(Self { values, shape, remaps: [X, Y, Z].map(remap), least })
    }

    /// Whole rows, in [z][y][x] order.
    pub fn rows(&self, levels: Range<usize>, rows: Range<usize>) -> Vec<f64> {
        let ([nx, ny, _], [along_x, along_y, along_z]) = (self.shape, &self.remaps);
        let mut values = vec![0.0; along_x.len() * rows.len() * levels.len()];
        values.par_chunks_mut(along_x.len()).enumerate().for_each(|(row, values)| {
            let (j, k) = (rows.start + row % rows.len(), levels.start + row / rows.len());
            let on_level = |i, j| along_z.value(k, |k| self.values[(k * ny + j) * nx + i]);
            let line: Vec<f64> = (0..nx).map(|i| along_y.value(j, |j| on_level(i, j))).collect();
            for (i, value) in values.iter_mut().enumerate() {
                let found = along_x.value(i, |i| line[i]);
                *value = if found < self.least { self.least } else { found };
            }
        });
        values
    }
}

impl Target<'_> {
    /// The file's points along an axis, in metres, as far as the box needs them.
    fn points(
        self,
        dimension: &Dimension,
        axis: usize,
        warnings: &mut Vec<String>,
    ) -> Result<Ascending> {
        let Self { origin, grid, .. } = self;
        let at_case = |error: crate::error::Error| error.at(&origin.span);
        let coordinate = dimension.coordinate.as_ref().ok_or_else(|| dimension.unplaced(origin))?;
        if coordinate.is_in_degrees() && origin.frame.origin.is_none() {
            return Err(at_case(coordinate.error("is in degrees").help(ORIGIN_ADVICE)));
        }
        let mut placed = coordinate.in_metres(origin.frame).map_err(at_case)?;
        warnings.extend(placed.warning);
        if axis == Z && dimension.points_down(grid).ok_or_else(|| dimension.unsettled(origin))? {
            let surface = grid.bounds[Z][1].max(0.0);
            placed.points.iter_mut().for_each(|depth| *depth = surface - *depth);
        }
        let Ascending { points, indices } =
            coordinate.ascending(&placed.points).map_err(at_case)?;
        let ([low, high], last) = (self.reach(axis), points.len() - 1);
        // The end values may be held for one spacing, and a cast's first value up to the surface.
        let spacing =
            |at: usize| if last > 0 { 1.001 * (points[at + 1] - points[at]) } else { 0.0 };
        let beyond = [spacing(0), spacing(last.saturating_sub(1)).max(self.surface_layer(axis))];
        if low < points[0] - beyond[0] || high > points[last] + beyond[1] {
            let [first, last, low, high] = [points[0], points[last], low, high].map(human::number);
            let name = AXIS_NAMES[axis];
            return Err(origin.error(format!(
                "does not cover the grid: its {name} runs from {first} to {last} m, and the grid's from {low} to {high} m"
            )));
        }
        let margin = if axis == Z { points.len() } else { MARGIN };
        let [west, east] = grid.bounds[axis];
        let kept = points.partition_point(|point| *point < west).saturating_sub(margin)
            ..(points.partition_point(|point| *point <= east) + margin).min(points.len());
        Ok(Ascending { points: points[kept.clone()].into(), indices: indices[kept].into() })
    }

    /// A profile starts a little below the surface: up to a twentieth of the depth, and 10 m.
    fn surface_layer(self, axis: usize) -> f64 {
        if axis == Z { (0.05 * self.grid.length(Z)).min(10.0) } else { 0.0 }
    }

    /// The lowest and the highest centre of a cell along an axis. Along z, only the fluid counts.
    fn reach(self, axis: usize) -> [f64; 2] {
        let grid = self.grid;
        let has_fluid = |k: &usize| axis != Z || grid.is_open([false; 3], grid.level_reference(*k));
        let mut cells = (0..grid.size[axis]).filter(has_fluid);
        let first = cells.next().unwrap_or(0);
        [first, cells.next_back().unwrap_or(first)]
            .map(|cell| grid.coordinate(Location::Center, axis, cell as isize))
    }

    /// Fills the file's land, and warns if the fluid reaches a level that has no value at all.
    ///
    /// A tracer spreads along its own level, since water from above would be too light there. A
    /// velocity is 0.
    fn fill(
        self,
        values: &mut [f64],
        [nx, ny, _]: [usize; 3],
        heights: &[f64],
    ) -> Result<Option<String>> {
        let is_empty = |level: &[f64]| level.iter().all(|value| value.is_nan());
        if is_empty(values) {
            return Err(self.origin.error("has only missing values in and around the box"));
        }
        let empty: Vec<f64> = values
            .chunks(nx * ny)
            .zip(heights)
            .filter(|it| is_empty(it.0))
            .map(|it| *it.1)
            .collect();
        values.par_chunks_mut(nx * ny).filter(|level| !is_empty(level)).for_each(|level| {
            if self.location != Location::Center {
                level.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
            }
            spread(level, nx);
        });
        if !empty.is_empty() {
            bridge(values, heights, nx * ny, true);
        }
        let [low, high] = self.reach(Z);
        Ok(empty.iter().rfind(|z| (low..=high).contains(*z)).map(|z| {
            self.origin.describe(format!(
                "has no value at z = {}; such levels are filled from the nearest that have one",
                human::number(*z)
            ))
        }))
    }
}
