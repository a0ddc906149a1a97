//! An open NetCDF file, seen through a case's `select`.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use netcdf::types::NcVariableType;
use netcdf::{Dimension, Variable};

use super::coordinate::Coordinate;
use super::netcdf_attributes::{encoding, text_attribute};
use super::regular_file::open_regular_file;
use super::{classic_header, explain_unreadable};
use crate::error::{Error, Result};
use crate::human;
use crate::model::{Frame, Pick};

pub(super) const MOST_POINTS: usize = 10_000_000;
/// Probably bad, bad and missing, in the flags of Argo, OceanSITES, QARTOD and WOCE alike.
const BAD_FLAGS: [f64; 3] = [3.0, 4.0, 9.0];

pub(super) struct NetCdfFile {
    pub file: netcdf::File,
    /// The file's path, for messages.
    pub name: String,
    /// The group of the variable that is read, with a slash at its end unless it is the root.
    group: String,
    /// The index that is taken along each of these dimensions.
    pub picks: Vec<(String, usize)>,
}

/// The values of a variable, in which a missing or flagged one is NaN.
#[derive(Default)]
pub(super) struct Values {
    pub numbers: Vec<f64>,
    /// The variable of its quality flags, and whether that rejects each value.
    pub flags: Option<(String, Vec<bool>)>,
}

impl NetCdfFile {
    /// Opens a file in order to read the variable at the path `variable`.
    pub fn open(path: &Path, variable: &str, unreadable: impl Fn(String) -> Error) -> Result<Self> {
        // HDF5 prints its own trace of every failure, until each thread says not to.
        hdf5::silence_errors(true);
        let failure = |error: std::io::Error| unreadable(error.to_string());
        if open_regular_file(path).and_then(classic_header::is_cut_short).map_err(failure)? {
            return Err(unreadable("the file has been cut short".into()));
        }
        let file = netcdf::open(std::path::absolute(path).map_err(failure)?).map_err(|error| {
            unreadable(error.to_string()).help("the file must be HDF5 or NetCDF, and complete")
        })?;
        let variable = variable.trim_start_matches('/');
        let group = variable.rfind('/').map_or("", |at| &variable[..=at]).to_owned();
        Ok(Self { file, name: path.display().to_string(), group, picks: Vec::new() })
    }

    pub fn error(&self, variable: &Variable, complaint: impl Display) -> Error {
        Error::input(format!("`{}` in {} {complaint}", variable.name(), self.name))
    }

    pub fn variable(&self, path: &str) -> Result<Variable<'_>> {
        let absent = || Error::input(format!("{} has no variable `{path}`", self.name));
        self.file.variable(path).ok_or_else(absent)
    }

    /// A variable of the group that is read, or of one around it.
    pub fn nearby(&self, name: &str) -> Option<Variable<'_>> {
        let groups = self.group.rmatch_indices('/').map(|(at, _)| &self.group[..=at]);
        groups.chain([""]).find_map(|group| self.file.variable(&format!("{group}{name}")))
    }

    /// The variable that has a dimension's name and lies along it.
    pub fn coordinate_variable(&self, dimension: &Dimension) -> Option<Variable<'_>> {
        let is_numeric = |kind| matches!(kind, NcVariableType::Int(_) | NcVariableType::Float(_));
        self.nearby(&dimension.name())
            .filter(|variable| variable.len() == dimension.len() && is_numeric(variable.vartype()))
    }

    /// The index that each key of `select` picks. A key is a dimension of `variable`, or a variable
    /// along one of them.
    pub fn picks_for(
        &self,
        variable: &Variable,
        select: &[(String, Pick)],
        frame: Frame,
    ) -> Result<Vec<(String, usize)>> {
        let mut picks: Vec<(String, usize)> = Vec::new();
        let named = |name: &str| variable.dimensions().iter().find(|it| it.name() == name);
        for (key, pick) in select {
            let other = self.nearby(key).filter(|it| it.dimensions().len() == 1);
            let along = other.as_ref().and_then(|other| named(&other.dimensions()[0].name()));
            let (dimension, coordinate) = match (named(key), along) {
                (Some(dimension), _) => (dimension, self.coordinate_variable(dimension)),
                (None, Some(dimension)) => (dimension, other),
                (None, None) => {
                    let error = self.error(variable, format!("has no dimension `{key}` to select"));
                    return Err(
                        error.suggest(key, variable.dimensions().iter().map(Dimension::name))
                    );
                }
            };
            let (name, length) = (dimension.name(), dimension.len());
            let index = match (coordinate, *pick) {
                _ if picks.iter().any(|earlier| earlier.0 == name) => {
                    return Err(self.error(variable, format!("is selected twice along `{name}`")));
                }
                (Some(coordinate), _) => self.coordinate(&coordinate)?.nearest(*pick, frame)?,
                (None, Pick::Number(index))
                    if index.fract() == 0.0 && (0.0..length as f64).contains(&index) =>
                {
                    index as usize
                }
                (None, _) => {
                    let complaint = format!("has no index {pick} along `{name}`");
                    let help = format!("`{name}` has no coordinate, and {length} indices from 0");
                    return Err(self.error(variable, complaint).help(help));
                }
            };
            picks.push((name, index));
        }
        Ok(picks)
    }

    fn pick_along(&self, dimension: &Dimension) -> Option<usize> {
        self.picks.iter().find(|pick| pick.0 == dimension.name()).map(|pick| pick.1)
    }

    /// The dimensions that `select` leaves.
    pub fn free<'v>(&self, variable: &'v Variable) -> Vec<&'v Dimension<'v>> {
        variable.dimensions().iter().filter(|along| self.pick_along(along).is_none()).collect()
    }

    /// The name and the length of each dimension along which a variable still varies.
    pub fn long(&self, variable: &Variable) -> Vec<(String, usize)> {
        let long = self.free(variable).into_iter().filter(|along| along.len() != 1);
        long.map(|along| (along.name(), along.len())).collect()
    }

    /// All the values of a variable, with its unit and calendar.
    pub fn coordinate(&self, variable: &Variable) -> Result<Coordinate> {
        let count = self.long(variable).iter().map(|it| it.1).fold(1, usize::saturating_mul);
        if count > MOST_POINTS {
            let most = human::count(MOST_POINTS as u64);
            return Err(self.error(variable, format!("has over {most} points")));
        }
        Ok(Coordinate {
            file: self.name.clone(),
            name: variable.name(),
            values: self.read(variable, |along| 0..along.len())?.numbers,
            unit: text_attribute(variable, "units").unwrap_or_default(),
            calendar: text_attribute(variable, "calendar"),
            is_written_as_dates: false,
        })
    }

    /// Reads the `extent` of each dimension that `select` leaves, which is asked for in order.
    pub fn read(
        &self,
        variable: &Variable,
        mut extent: impl FnMut(&Dimension) -> Range<usize>,
    ) -> Result<Values> {
        let along = |dimension: &Dimension| match self.pick_along(dimension) {
            Some(index) => index..index + 1,
            None => extent(dimension),
        };
        let extents: Vec<Range<usize>> = variable.dimensions().iter().map(along).collect();
        if extents.iter().any(Range::is_empty) {
            return Ok(Values::default());
        }
        let unreadable = |cause| explain_unreadable(cause, |text| self.error(variable, text));
        let mut numbers: Vec<f64> = variable.get_values(extents.clone()).map_err(unreadable)?;
        encoding(variable, |complaint| self.error(variable, complaint))?.decode(&mut numbers);
        let Some(flags) = self.flags_of(variable) else {
            return Ok(Values { numbers, flags: None });
        };
        let codes: Vec<f64> = match flags.vartype() {
            NcVariableType::Char => (flags.get_raw_values(extents))
                .map(|letters| letters.iter().map(|it| it.wrapping_sub(b'0').into()).collect()),
            _ => flags.get_values(extents),
        }
        .map_err(unreadable)?;
        let is_bad: Vec<bool> = codes.iter().map(|code| BAD_FLAGS.contains(code)).collect();
        numbers.iter_mut().zip(&is_bad).filter(|it| *it.1).for_each(|it| *it.0 = f64::NAN);
        Ok(Values { numbers, flags: Some((flags.name(), is_bad)) })
    }

    /// The quality flags of `TEMP` are `TEMP_QC`, along the same dimensions.
    fn flags_of(&self, variable: &Variable) -> Option<Variable<'_>> {
        let names = |it: &Variable| it.dimensions().iter().map(Dimension::name).collect::<Vec<_>>();
        let ending = |ending| self.nearby(&format!("{}_{ending}", variable.name()));
        let flags = ["QC", "qc", "quality_control"].into_iter().find_map(ending);
        flags.filter(|flags| names(flags) == names(variable))
    }
}
