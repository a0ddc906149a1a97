//! Reads initial fields and the floor from HDF5 or NetCDF files, and tables and particles from those or text.

mod arrangement;
mod encoding;
mod floor;
mod hdf5_source;
mod netcdf_file;
mod netcdf_source;
mod regular_file;
mod table;

use std::fmt::Display;
use std::ops::Range;

use arrangement::{Arrangement, Dimension};
use encoding::Encoding;
pub(crate) use floor::read_floor;
use hdf5_source::Hdf5Source;
use netcdf_source::NetCdfSource;
use regular_file::open_regular_file;
pub(crate) use table::{Series, read_columns, read_table};

use crate::error::{Error, Result};
use crate::grid::{Grid, Location};
use crate::model::FileVariable;

/// An open variable whose shape is known to be right.
pub(crate) struct FieldFile<'a> {
    origin: &'a FileVariable,
    source: FieldReader<'a>,
    arrangement: Arrangement,
    encoding: Encoding,
    /// Set if the file's coordinates are not the grid's.
    pub warning: Option<String>,
}

enum FieldReader<'a> {
    Hdf5(Hdf5Source),
    NetCdf(NetCdfSource<'a>),
}

impl<'a> FieldFile<'a> {
    pub fn open(origin: &'a FileVariable, grid: &Grid, location: Location) -> Result<Self> {
        // HDF5 prints its own trace of every failure, until each thread says not to.
        hdf5::silence_errors(true);
        open_regular_file(&origin.path).map_err(|error| origin.unreadable(error))?;
        let shape = grid.shape(location);
        if let Some(source) = Hdf5Source::open(origin)? {
            let dimensions: Vec<_> = source.shape().into_iter().map(Dimension::unnamed).collect();
            let arrangement = Arrangement::new(origin, &dimensions, shape)?;
            let encoding = source.encoding(origin)?;
            let source = FieldReader::Hdf5(source);
            return Ok(Self { origin, source, arrangement, encoding, warning: None });
        }
        let source = NetCdfSource::open(origin)?;
        let mut arrangement = Arrangement::new(origin, &source.dimensions()?, shape)?;
        arrangement.record = source.choose_record(&arrangement)?;
        let warning = source.orient(&mut arrangement, grid, location)?;
        let encoding = source.encoding()?;
        Ok(Self { origin, source: FieldReader::NetCdf(source), arrangement, encoding, warning })
    }

    /// Reads whole rows, in [z][y][x] order. A missing value is NaN.
    pub fn read(&self, levels: Range<usize>, rows: Range<usize>) -> Result<Vec<f64>> {
        hdf5::silence_errors(true);
        let mut values = self.arrangement.read(levels, rows, |extents| match &self.source {
            FieldReader::Hdf5(source) => source.read(self.origin, extents),
            FieldReader::NetCdf(source) => source.read(extents),
        })?;
        self.encoding.decode(&mut values);
        Ok(values)
    }
}

impl FileVariable {
    fn describe(&self, complaint: impl Display) -> String {
        format!("`{}` in {} {complaint}", self.variable, self.path.display())
    }

    fn error(&self, complaint: impl Display) -> Error {
        self.span.error(self.describe(complaint))
    }

    fn unreadable(&self, cause: impl Display) -> Error {
        let cause = cause.to_string();
        if ["plugin", "filter"].iter().any(|sign| cause.to_lowercase().contains(sign)) {
            return self.error("is compressed in an unsupported way").help("use gzip, or none");
        }
        self.error(format!("cannot be read: {cause}"))
    }

    fn check_has_no_time(&self) -> Result<()> {
        self.time.map_or(Ok(()), |_| Err(self.error("has no time axis")))
    }
}
