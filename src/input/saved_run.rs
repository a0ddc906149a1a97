//! What a checkpoint or an output file says of the run that wrote it. docs/restart.md lists the
//! datasets of a checkpoint.

use std::ops::Range;

use super::arrangement::Dimension;
use super::coordinate::Coordinate;
use crate::grid::{Grid, Location, VELOCITY_NAMES, Vertical, X, Y, Z};
use crate::model::FileVariable;

pub(crate) struct SavedRun {
    /// Its case, as TOML.
    pub case: Option<String>,
    /// The formula of the background from which the saved field departs.
    pub background: Option<String>,
}

/// The grid of a field in a checkpoint.
pub(super) struct SavedGrid {
    grid: Grid,
    location: Location,
    /// The hash of its topography, if it has any.
    pub solid: Option<Vec<u8>>,
    /// A bit for each cell in [z][y][x] order, lowest bit first, which is set if the cell is fluid.
    fluid: Option<Vec<u8>>,
}

fn list<T: hdf5::H5Type>(file: &hdf5::File, name: &str) -> Option<Vec<T>> {
    file.dataset(&format!("run-state/{name}")).ok()?.read_raw().ok()
}

impl SavedRun {
    pub(super) fn of_checkpoint(file: &hdf5::File, field: &str) -> Option<Self> {
        let case = String::from_utf8(list(file, "case")?).ok()?;
        let keys: toml::Table = case.parse().ok()?;
        let own = keys.get("fields").and_then(|fields| fields.get(field.trim_start_matches('/')));
        let formula = own.and_then(|own| own.get("background"));
        let background = formula.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from));
        Some(Self { case: Some(case), background })
    }
}

impl SavedGrid {
    /// Gives `None` unless the file is a checkpoint, and `shape` is that of its `field`.
    pub fn of_checkpoint(file: &hdf5::File, field: &str, shape: &[usize]) -> Option<Self> {
        let numbers: Vec<f64> = list(file, "grid")?;
        let ([nx, ny, nz, walls @ .., west, east, south, north], faces) =
            numbers.split_first_chunk::<10>()?;
        let size = [nx, ny, nz].map(|count| *count as usize);
        let faces = (faces.len().checked_sub(1) == Some(size[Z])).then(|| faces.to_vec())?;
        let bounded = walls.map(|wall| wall != 0.0);
        let grid =
            Grid::new(size, bounded, [*west, *east], [*south, *north], Vertical::Faces(faces));
        let velocity =
            VELOCITY_NAMES.iter().position(|name| *name == field.trim_start_matches('/'));
        let location = velocity.map_or(Location::Center, Location::Face);
        if !grid.shape(location).iter().rev().eq(shape) {
            return None;
        }
        let fluid = list(file, "fluid").filter(|bits| bits.len() == grid.cells().div_ceil(8));
        Some(Self { grid, location, solid: list(file, "solid"), fluid })
    }

    pub fn dimensions(&self, origin: &FileVariable) -> Vec<Dimension> {
        let dimension = |axis| {
            let coordinate = Coordinate {
                file: origin.path.display().to_string(),
                name: self.location.dimension(axis).into(),
                values: self.grid.coordinates(self.location, axis),
                unit: "m".into(),
                ..Coordinate::default()
            };
            Dimension {
                name: None,
                length: coordinate.values.len(),
                axis: Some(axis),
                coordinate: Some(coordinate),
                is_downward: Some(false),
            }
        };
        [Z, Y, X].map(dimension).into()
    }

    /// Whether it has topography, and does not say where.
    pub fn hides_solid(&self) -> bool {
        self.solid.is_some() && self.fluid.is_none()
    }

    /// Makes NaN the points that touch no fluid, as output has them. `extents` are along z, y and x.
    pub fn mark_solid(&self, extents: &[Range<usize>], values: &mut [f64]) {
        let (Some(bits), [levels, rows, columns]) = (&self.fluid, extents) else { return };
        let [nx, ny, _] = self.grid.size;
        let is_fluid = |point: [usize; 3], back: isize| {
            let [i, j, k] = [X, Y, Z].map(|axis| {
                let back = if self.location.is_face(axis) { back } else { 0 };
                self.grid.image(axis, point[axis] as isize - back)
            });
            let cell = (k * ny + j) * nx + i;
            bits[cell / 8] >> (cell % 8) & 1 == 1
        };
        let rows = levels.clone().flat_map(|k| rows.clone().map(move |j| (j, k)));
        let points = rows.flat_map(|(j, k)| columns.clone().map(move |i| [i, j, k]));
        for (value, point) in values.iter_mut().zip(points) {
            if !is_fluid(point, 0) && !is_fluid(point, 1) {
                *value = f64::NAN;
            }
        }
    }
}
