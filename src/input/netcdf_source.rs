//! A NetCDF variable as a field or a floor.

use std::ops::Range;

use netcdf::Variable;

use super::arrangement::Dimension;
use super::netcdf_attributes::{keyword, text_attribute, text_of};
use super::netcdf_file::NetCdfFile;
use super::saved_run::SavedRun;
use crate::error::Result;
use crate::model::FileVariable;
use crate::units::{self, in_file};

pub(super) struct NetCdfSource<'a> {
    origin: &'a FileVariable,
    file: NetCdfFile,
}

impl<'a> NetCdfSource<'a> {
    pub fn open(origin: &'a FileVariable) -> Result<Self> {
        let file = NetCdfFile::open(&origin.path, &origin.variable, |it| origin.unreadable(it))?;
        let mut source = Self { origin, file };
        let picks = source.file.picks_for(&source.variable()?, &origin.select, origin.frame);
        source.file.picks = picks.map_err(|error| error.at(&origin.span))?;
        Ok(source)
    }

    fn variable(&self) -> Result<Variable<'_>> {
        let (file, name) = (&self.file.file, &self.origin.variable);
        file.variable(name.trim_start_matches('/')).ok_or_else(|| {
            let names = file.variables().map(|variable| variable.name());
            self.origin.error("does not exist").suggest(name, names)
        })
    }

    /// The dimensions that `select` leaves.
    pub fn dimensions(&self) -> Result<Vec<Dimension>> {
        let variable = self.variable()?;
        let free = self.file.free(&variable).into_iter();
        let dimensions: Result<_> =
            free.map(|along| self.file.identify(&variable, along)).collect();
        dimensions.map_err(|error| error.at(&self.origin.span))
    }

    /// What turns the variable into a height in metres. One without units is in metres.
    pub fn metres_upward(&self) -> Result<f64> {
        let variable = self.variable()?;
        let says = |attribute, text| keyword(&variable, attribute).starts_with(text);
        let is_depth = says("positive", "down")
            || says("standard_name", "sea_floor_depth") && !says("positive", "up");
        let (sign, units) = (if is_depth { -1.0 } else { 1.0 }, keyword(&variable, "units"));
        match in_file(&units) {
            _ if units.is_empty() => Ok(sign),
            Some((units::Dimension::Length, size)) => Ok(sign * size),
            _ => Err(self.origin.error(format!("is in {units}, which is no length"))),
        }
    }

    /// What an output file records of the run that wrote it. It knows nothing of the background of
    /// a formula, but for that of a total, which is none.
    pub fn saved_run(&self) -> Option<SavedRun> {
        let variable = self.variable().ok()?;
        let global = |name| text_of(self.file.file.attribute(name)?.value().ok()?);
        let background = text_attribute(&variable, "background");
        let formula = text_attribute(&variable, "formula");
        let is_field = global("halocline_version").is_some()
            && formula.is_none_or(|formula| formula.starts_with("total("));
        (is_field || background.is_some()).then(|| SavedRun { case: global("case"), background })
    }

    /// `extents` has a range for each of the [`dimensions`](Self::dimensions).
    pub fn read(&self, extents: Vec<Range<usize>>) -> Result<Vec<f64>> {
        let mut extents = extents.into_iter();
        let values = self.file.read(&self.variable()?, |_| extents.next().unwrap_or(0..1));
        values.map(|values| values.numbers).map_err(|error| error.at(&self.origin.span))
    }
}
