//! Two NetCDF variables along one dimension.

use netcdf::{Dimension, File, Variable};

use super::series::{Columns, Series};
use super::{Place, TableSource, label};
use crate::error::Result;
use crate::human;
use crate::input::netcdf_file::{self, text_attribute};

const MOST_POINTS: usize = 10_000_000;

pub(super) fn read(source: &TableSource) -> Result<Series> {
    hdf5::silence_errors(true);
    let file = netcdf_file::open(source.path, |cause| source.unreadable(cause))?;
    let (by, column) = (find(source, &file, source.by)?, find(source, &file, source.column)?);
    if by.name() == column.name() {
        return Err(source.error(format!("has `{}` as both `by` and `column`", by.name())));
    }
    let along = (long_dimension(source, &by)?, long_dimension(source, &column)?);
    if along.0 != along.1 {
        return Err(source.error(format!(
            "has `{}` along `{}` ({}), but `{}` along `{}` ({})",
            source.by, along.0.0, along.0.1, source.column, along.1.0, along.1.1,
        )));
    }
    let unit = text_attribute(&by, "units").or_else(|| label::split(&by.name()).1.map(Into::into));
    let (points, values) = (numbers(source, &by)?, numbers(source, &column)?);
    let places = (0..points.len()).map(Place::Index).collect();
    Columns { places, points, values, unit }.into_series(source)
}

fn find<'f>(source: &TableSource, file: &'f File, name: &str) -> Result<Variable<'f>> {
    let names: Vec<String> = file.variables().map(|variable| variable.name()).collect();
    let path = match label::matches(&names, name)[..] {
        [] => name.trim_start_matches('/'),
        [only] => &names[only],
        [first, second, ..] => {
            let (first, second) = (&names[first], &names[second]);
            return Err(source.error(format!(
                "has both `{first}` and `{second}`, and `{name}` could be either"
            )));
        }
    };
    file.variable(path)
        .ok_or_else(|| source.error(format!("has no variable `{name}`")).suggest(name, &names))
}

/// The name and the length of the one dimension along which a variable varies.
fn long_dimension(source: &TableSource, variable: &Variable) -> Result<(String, usize)> {
    let name = variable.name();
    let long: Vec<&Dimension> =
        variable.dimensions().iter().filter(|dimension| dimension.len() != 1).collect();
    match long[..] {
        [] => {
            Err(source.error(format!("has only one value of `{name}`; a table needs at least two")))
        }
        [only] if only.len() > MOST_POINTS => Err(source.error(format!(
            "has more than {} values of `{name}`, the limit for a table",
            human::count(MOST_POINTS as u64),
        ))),
        [only] => Ok((only.name(), only.len())),
        _ => {
            let names: Vec<String> = long.iter().map(|dimension| dimension.name()).collect();
            Err(source
                .error(format!(
                    "has `{name}` along `{}`, but a table has one dimension",
                    names.join("` and `")
                ))
                .help("save a single profile or series"))
        }
    }
}

fn numbers(source: &TableSource, variable: &Variable) -> Result<Vec<f64>> {
    let complain =
        |complaint: &str| source.error(format!("has a `{}` that {complaint}", variable.name()));
    let mut values = variable
        .get_values(..)
        .map_err(|cause| complain(&format!("cannot be read as numbers: {cause}")))?;
    netcdf_file::encoding(variable, complain)?.decode(&mut values);
    Ok(values)
}
