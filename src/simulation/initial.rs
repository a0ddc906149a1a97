//! The initial value of each field, computed on the host so that both backends start alike.

use std::ops::Range;

use rayon::prelude::*;

use super::derived;
use crate::discretisation::DiscreteModel;
use crate::error::{Error, Result};
use crate::formula::{RandomKey, Row};
use crate::grid::{Grid, Location, X, Y, Z};
use crate::input::FieldFile;
use crate::lowering::Sampled;
use crate::model::{AuxiliaryField, BackgroundChange, Initial};
use crate::real::Precision;

pub(crate) struct InitialState<'a> {
    model: &'a DiscreteModel,
    precision: Precision,
    /// The open file of each field that starts from one.
    files: Vec<Option<FieldFile<'a>>>,
    /// The whole of each field that rests on others, and of those others. The rest are empty.
    whole: Vec<Vec<f64>>,
}

impl<'a> InitialState<'a> {
    /// Opens and checks the files, and computes the fields that rest on others.
    pub fn open(model: &'a DiscreteModel, precision: Precision) -> Result<Self> {
        let files = model.fields.iter().enumerate().map(|(index, field)| match &field.initial {
            Initial::File(file) => {
                FieldFile::open(&file.source, file.interpolates, &model.grid, Location::of(index))
                    .map(Some)
            }
            _ => Ok(None),
        });
        let (files, whole) = (files.collect::<Result<_>>()?, vec![Vec::new(); model.fields.len()]);
        let mut state = Self { model, precision, files, whole };
        for (field, derived) in derived::in_order(model)? {
            if let Some(derived) = derived {
                state.whole[field] = derived.evaluate(model, field, &state.whole)?;
            }
            let [_, ny, nz] = model.shape(field);
            state.whole[field] = state.part(field, 0..nz, 0..ny)?;
        }
        Ok(state)
    }

    pub fn into_warnings(self) -> Vec<String> {
        let of_backgrounds = self.model.fields.iter().filter_map(|field| match &field.initial {
            Initial::File(file) => match &file.background_change {
                BackgroundChange::Warning(warning) => Some(warning.clone()),
                _ => None,
            },
            _ => None,
        });
        let mut warnings: Vec<String> = self
            .files
            .into_iter()
            .flatten()
            .flat_map(FieldFile::into_warnings)
            .chain(of_backgrounds)
            .collect();
        // Fields from one file would repeat what is said of its coordinates.
        warnings.dedup();
        warnings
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
        let sample = |formula: &Sampled| {
            let (mut values, random) = (zeros(), RandomKey::new(self.model.seed, name));
            values.par_chunks_mut(nx).enumerate().for_each(|(row, values)| {
                let (j, k) = place(row);
                values.copy_from_slice(&formula.row(grid, &Row::new(0..nx, j, k), random));
            });
            values
        };
        let (mut values, span) = match (&self.model.fields[field].initial, &self.files[field]) {
            (Initial::File(named), Some(file)) => {
                let mut values = file.read(levels.clone(), rows.clone())?;
                if let BackgroundChange::Added(change) = &named.background_change {
                    values.iter_mut().zip(sample(change)).for_each(|(value, more)| *value += more);
                }
                (values, &named.source.span)
            }
            (Initial::Formula(formula), _) => (sample(formula), &formula.span),
            (Initial::Derived(formula), _) => {
                let ny = grid.shape(location)[Y];
                let rows = (0..rows.len() * levels.len()).map(place);
                let rows = rows.flat_map(|(j, k)| &self.whole[field][(k * ny + j) * nx..][..nx]);
                (rows.copied().collect(), &formula.span)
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

/// The levels of the model's slab.
pub(super) fn of_auxiliary_field(
    model: &DiscreteModel,
    field: &AuxiliaryField,
    precision: Precision,
) -> Result<Vec<f64>> {
    let ([nx, ny, nz], first) = (model.own_size(), model.slab.own().start);
    let place = |row: usize| (row % ny, first + row / ny);
    let row = |(j, k)| field.initial.row(&model.grid, &Row::new(0..nx, j, k), RandomKey::default());
    let mut values: Vec<f64> = (0..ny * nz).into_par_iter().map(place).flat_map_iter(row).collect();
    admit(&model.grid, Location::Center, precision, place, &mut values).map_err(
        |(value, position)| {
            field.initial.span.error(format!("`{}` is {value:e} at {position}", field.name))
        },
    )?;
    Ok(values)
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
