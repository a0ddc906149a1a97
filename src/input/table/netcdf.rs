//! NetCDF variables as columns: a row for each value.

use netcdf::{Dimension, Variable};

use super::label;
use super::raw::{RawColumn, RawColumns};
use super::request::TableFile;
use super::source::{ColumnSource, MOST_PARTICLES};
use crate::error::Result;
use crate::human;
use crate::input::arrangement::gather;
use crate::input::netcdf_attributes::text_attribute;
use crate::input::netcdf_file::{MOST_POINTS, NetCdfFile, Values};

/// The name and the length of each dimension along which a variable varies.
type Extent = Vec<(String, usize)>;

pub(super) fn open_selected(source: &ColumnSource, table: &TableFile) -> Result<NetCdfFile> {
    let mut file = NetCdfFile::open(source.path, table.column, |cause| source.unreadable(cause))?;
    let values = path_of(source, &file, table.column)?;
    let picks = file.picks_for(&file.variable(&values)?, table.select, table.frame)?;
    file.picks = picks;
    Ok(file)
}

/// The coordinates of a table and then its values. A coordinate is repeated along the dimensions
/// that only the values have.
pub(super) fn read_table(source: &ColumnSource, table: &TableFile) -> Result<RawColumns> {
    let file = open_selected(source, table)?;
    let paths = source.names().map(|name| path_of(source, &file, name).map(Some));
    let variables = distinct(source, &file, &paths.collect::<Result<Vec<_>>>()?)?;
    let variables: Vec<Variable> = variables.into_iter().flatten().collect();
    let extents: Vec<Extent> = variables.iter().map(|variable| file.long(variable)).collect();
    for (name, extent) in source.names().zip(&extents) {
        check_size(source, name, extent, ("a table", MOST_POINTS))?;
        if extent.is_empty() {
            return Err(
                source.error(format!("has only one value of `{name}`; a table needs at least two"))
            );
        }
    }
    let (values, whole) = (&variables[table.by.len()], &extents[table.by.len()]);
    if whole.len() > table.by.len() {
        let is_spare = |along: &&(String, usize)| {
            extents[..table.by.len()].iter().all(|it| !it.contains(along))
        };
        let spare = &whole.iter().find(is_spare).unwrap_or(&whole[0]).0;
        let complaint =
            format!("has `{}` {}, which is more than `by` names", table.column, describe(whole));
        return Err(source.error(complaint).help(format!(
            "pick along a dimension, as in select = {{ {spare} = 0 }}, or add it to `by`"
        )));
    }
    let mut raw = RawColumns::default();
    for ((name, variable), extent) in source.names().zip(&variables).zip(&extents) {
        if !extent.iter().all(|along| whole.contains(along)) {
            let [own, others] = [extent, whole].map(|extent| describe(extent));
            return Err(
                source.error(format!("has `{name}` {own}, but `{}` {others}", table.column))
            );
        }
        let mut column = column(variable, file.read(variable, |along| 0..along.len())?);
        if extent != whole {
            (column.numbers, column.flags) = (repeated(&column.numbers, extent, whole), None);
        }
        raw.columns.push(Some(column));
    }
    raw.warnings.extend(warn_of_adjusted(&file, values));
    Ok(raw)
}

/// Argo keeps the calibrated values beside the raw ones.
pub(super) fn warn_of_adjusted(file: &NetCdfFile, raw: &Variable) -> Option<String> {
    let adjusted = file.nearby(&format!("{}_ADJUSTED", raw.name()))?;
    let has_values = file.coordinate(&adjusted).ok()?.values.iter().any(|value| !value.is_nan());
    let (raw, adjusted) = (raw.name(), adjusted.name());
    has_values.then(|| {
        format!("`{raw}` in {} is the raw value; `{adjusted}` is the calibrated one", file.name)
    })
}

/// The values along `own` dimensions, spread over the `whole`, which has at most three.
fn repeated(numbers: &[f64], own: &Extent, whole: &Extent) -> Vec<f64> {
    let mut offsets = [vec![0], vec![0], vec![0]];
    for (offsets, along) in offsets.iter_mut().zip(whole.iter().rev()) {
        let faster = own.iter().rev().take_while(|other| *other != along).map(|other| other.1);
        let stride = if own.contains(along) { faster.product() } else { 0 };
        *offsets = (0..along.1).map(|index| index * stride).collect();
    }
    gather(numbers, &offsets)
}

/// Variables along one dimension, or the last record of trajectories.
pub(super) fn read_particles(source: &ColumnSource) -> Result<RawColumns> {
    let file = NetCdfFile::open(source.path, "", |cause| source.unreadable(cause))?;
    let paths = source.names().map(|name| find(source, &file, name));
    let variables = distinct(source, &file, &paths.collect::<Result<Vec<_>>>()?)?;
    let (mut columns, mut first) = (Vec::new(), None);
    for (name, variable) in source.names().zip(&variables) {
        let Some(variable) = variable else {
            columns.push(None);
            continue;
        };
        let is_time =
            |name: &str| variable.dimensions().len() > 1 && name.eq_ignore_ascii_case("time");
        let extent: Extent = file.long(variable).into_iter().filter(|it| !is_time(&it.0)).collect();
        if extent.len() > 1 {
            let names = extent.iter().map(|along| &*along.0).collect::<Vec<_>>().join("` and `");
            let complaint =
                format!("has `{name}` along `{names}`, but a set of particles has one dimension");
            return Err(source.error(complaint).help("flatten it, or name its records `time`"));
        }
        check_size(source, name, &extent, ("a set of particles", MOST_PARTICLES))?;
        let (first_name, first_extent) = first.get_or_insert_with(|| (name, extent.clone()));
        if extent != *first_extent {
            let [first, own] = [&*first_extent, &extent].map(|extent| describe(extent));
            return Err(source.error(format!("has `{first_name}` {first}, but `{name}` {own}")));
        }
        let records = variable.dimensions().iter().find(|along| is_time(&along.name()));
        let last = records.map(|records| last_record(source, &file, records)).transpose()?;
        let values = file.read(variable, |along| match last.filter(|_| is_time(&along.name())) {
            Some(last) => last..last + 1,
            None => 0..along.len(),
        });
        columns.push(Some(column(variable, values?)));
    }
    Ok(RawColumns { columns, labels: labels(&file), ..RawColumns::default() })
}

/// A run stamps a record last, so one after the last time was never finished.
fn last_record(source: &ColumnSource, file: &NetCdfFile, records: &Dimension) -> Result<usize> {
    let last = match file.coordinate_variable(records).and_then(|it| file.coordinate(&it).ok()) {
        Some(times) => times.values.iter().rposition(|time| !time.is_nan()),
        None => records.len().checked_sub(1),
    };
    last.ok_or_else(|| source.error("has no records"))
}

fn labels(file: &NetCdfFile) -> Vec<String> {
    file.file.variables().map(|variable| variable.name()).collect()
}

/// The path of the variable that `name` means. Only an optional one may be absent.
fn find(source: &ColumnSource, file: &NetCdfFile, name: &str) -> Result<Option<String>> {
    let labels = labels(file);
    let path = match source.matches(&labels, name)[..] {
        [] => name.trim_start_matches('/'),
        [only] => &labels[only],
        [first, second, ..] => {
            let (first, second) = (&labels[first], &labels[second]);
            return Err(source.error(format!(
                "has both `{first}` and `{second}`, and `{name}` could be either"
            )));
        }
    };
    match file.file.variable(path) {
        None if source.required.contains(&name) => {
            Err(source.error(format!("has no variable `{name}`")).suggest(name, &labels))
        }
        variable => Ok(variable.map(|_| path.into())),
    }
}

pub(super) fn path_of(source: &ColumnSource, file: &NetCdfFile, required: &str) -> Result<String> {
    find(source, file, required).map(Option::unwrap_or_default)
}

/// The variables at `paths`, of which no two may be the same.
fn distinct<'f>(
    source: &ColumnSource,
    file: &'f NetCdfFile,
    paths: &[Option<String>],
) -> Result<Vec<Option<Variable<'f>>>> {
    let paths: Vec<Option<&str>> = paths.iter().map(Option::as_deref).collect();
    if let Some((names, variable)) = source.find_shared(&paths) {
        return Err(source.error(format!("has `{variable}` as both {names}")));
    }
    paths.into_iter().map(|path| path.map(|path| file.variable(path)).transpose()).collect()
}

fn check_size(
    source: &ColumnSource,
    name: &str,
    extent: &Extent,
    (whole, most): (&str, usize),
) -> Result<()> {
    if extent.iter().map(|along| along.1).fold(1, usize::saturating_mul) <= most {
        return Ok(());
    }
    let most = human::count(most as u64);
    let error =
        source.error(format!("has more than {most} values of `{name}`, the limit for {whole}"));
    Err(if extent.len() > 1 {
        error.help(format!("it lies {}; `select` picks along those", describe(extent)))
    } else {
        error
    })
}

fn describe(extent: &[(String, usize)]) -> String {
    let each = extent.iter().map(|(name, length)| format!("`{name}` ({length})"));
    each.reduce(|all, next| format!("{all} and {next}"))
        .map_or("as one value".into(), |all| format!("along {all}"))
}

fn column(variable: &Variable, Values { numbers, flags }: Values) -> RawColumn {
    let unit = text_attribute(variable, "units")
        .or_else(|| label::split(&variable.name()).1.map(Into::into));
    let calendar = text_attribute(variable, "calendar");
    RawColumn { numbers, unit, calendar, is_written_as_dates: false, flags }
}
