//! The initial value of each field, computed on the host so that both backends start alike.

use std::ops::Range;

use rayon::prelude::*;

use crate::discretisation::DiscreteModel;
use crate::error::{Error, Result};
use crate::formula::{RandomKey, Row};
use crate::grid::{Grid, Location, X, Y, Z};
use crate::input::FieldFile;
use crate::model::Initial;
use crate::real::Precision;

pub(crate) struct InitialState<'a> {
    model: &'a DiscreteModel,
    precision: Precision,
    /// The open file of each field that starts from one.
    files: Vec<Option<FieldFile<'a>>>,
}

impl<'a> InitialState<'a> {
    /// Opens and checks the files, and computes nothing yet.
    pub fn open(model: &'a DiscreteModel, precision: Precision) -> Result<Self> {
        let files = model.fields.iter().enumerate().map(|(index, field)| match &field.initial {
            Initial::File(file) => {
                FieldFile::open(file, &model.grid, Location::of(index)).map(Some)
            }
            Initial::Zero | Initial::Formula(_) => Ok(None),
        });
        Ok(Self { model, precision, files: files.collect::<Result<_>>()? })
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.files.into_iter().filter_map(|file| file?.warning).collect()
    }

    /// The levels of the model's slab.
    pub fn own(&self, field: usize) -> Result<Vec<f64>> {
        let shape = self.model.shape(field);
        self.part(field, self.model.slab.share(&(0..=shape[Z] - 1)), 0..shape[Y])
    }

    /// Whole rows of a field, in [z][y][x] order.
    pub fn part(&self, field: usize, levels: Range<usize>, rows: Range<usize>) -> Result<Vec<f64>> {
        let (grid, location, name) =
            (&self.model.grid, Location::of(field), &self.model.fields[field].name);
        let nx = grid.shape(location)[X];
        let place = |row: usize| (rows.start + row % rows.len(), levels.start + row / rows.len());
        let zeros = || vec![0.0; nx * rows.len() * levels.len()];
        let (mut values, span) = match (&self.model.fields[field].initial, &self.files[field]) {
            (Initial::File(named), Some(file)) => {
                (file.read(levels.clone(), rows.clone())?, &named.span)
            }
            (Initial::Formula(formula), _) => {
                let (mut values, random) = (zeros(), RandomKey::new(self.model.seed, name));
                values.par_chunks_mut(nx).enumerate().for_each(|(row, values)| {
                    let (j, k) = place(row);
                    values.copy_from_slice(&formula.row(grid, &Row::new(0..nx, j, k), random));
                });
                (values, &formula.span)
            }
            _ => return Ok(zeros()),
        };
        let Err((value, position)) = admit(grid, location, self.precision, place, &mut values)
        else {
            return Ok(values);
        };
        let problem = match value {
            _ if value.is_nan() && self.files[field].is_some() => "missing or NaN".to_owned(),
            _ if value.is_finite() => format!("{value:e}, too large for {},", self.precision),
            _ => value.to_string(),
        };
        Err(Error::input(format!("the initial `{name}` is {problem} at {position}")).at(span))
    }
}

/// Sets a velocity to 0 on its walls, and any field in the solid, in whole rows whose j and k `place` gives. Fails with the
/// first value that the precision cannot hold, and its position.
pub(super) fn admit(
    grid: &Grid,
    location: Location,
    precision: Precision,
    place: impl Fn(usize) -> (usize, usize) + Sync,
    values: &mut [f64],
) -> Result<(), (f64, String)> {
    let nx = grid.shape(location)[X];
    let on_wall = |axis, index| {
        location.is_face(axis) && grid.bounded[axis] && (index == 0 || index == grid.size[axis])
    };
    for (row, values) in values.chunks_mut(nx).enumerate() {
        let (j, k) = place(row);
        if on_wall(Y, j) || on_wall(Z, k) {
            values.fill(0.0);
        } else if on_wall(X, 0) {
            (values[0], values[nx - 1]) = (0.0, 0.0);
        }
    }
    values.par_chunks_mut(nx).enumerate().for_each(|(row, values)| {
        let (j, k) = place(row);
        if grid.has_solid_near([j as isize, k as isize], 1) {
            let closed = (0..nx).filter(|i| !grid.is_open(location.stagger(), [*i, j, k]));
            closed.for_each(|i| values[i] = 0.0);
        }
    });
    let is_bad = |value: &f64| value.is_nan() || value.abs() > precision.largest();
    values.par_iter().position_first(is_bad).map_or(Ok(()), |bad| {
        let (j, k) = place(bad / nx);
        Err((values[bad], grid.describe(location, [bad % nx, j, k].map(|index| index as isize))))
    })
}
