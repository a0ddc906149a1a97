//! Reads an initial field from an HDF5 or NetCDF file.

mod encoding;
mod hdf5_source;
mod netcdf_source;

use std::fmt::Display;
use std::ops::Range;

use encoding::Encoding;
use hdf5_source::Hdf5Source;
use netcdf_source::NetCdfSource;

use crate::error::{Error, Result};
use crate::human;
use crate::model::{FileVariable, Grid, Location, X, Y, Z};

/// Ranges along z, y and x.
type Extents = [Range<usize>; 3];

/// An open variable whose shape is known to be right.
pub(crate) struct FieldFile<'a> {
    origin: &'a FileVariable,
    nx: usize,
    source: Source,
    encoding: Encoding,
    /// Set if the file's coordinates are not the grid's.
    pub warning: Option<String>,
}

enum Source {
    Hdf5(Hdf5Source),
    NetCdf(NetCdfSource),
}

impl<'a> FieldFile<'a> {
    pub fn open(origin: &'a FileVariable, grid: &Grid, location: Location) -> Result<Self> {
        // HDF5 prints its own trace of every failure, until each thread says not to.
        hdf5::silence_errors(true);
        std::fs::File::open(&origin.path).map_err(|error| origin.unreadable(error))?;
        let shape = grid.shape(location);
        let check_shape = |found: &[usize]| {
            let expected = [shape[Z], shape[Y], shape[X]];
            if found == expected {
                return Ok(());
            }
            let (found, expected) = (human::shape(found), human::shape(&expected));
            Err(origin
                .error(format!("has the shape [{found}], but the grid needs [{expected}]"))
                .help("the order is z, y, x, with no halos; w has one more level than the grid"))
        };
        let (encoding, warning, source) = match Hdf5Source::open(origin)? {
            Some(source) => {
                check_shape(&source.shape())?;
                (source.encoding(origin)?, None, Source::Hdf5(source))
            }
            None => {
                let source = NetCdfSource::open(origin)?;
                check_shape(&source.shape(origin)?)?;
                let warning = source.check_axes(origin, grid, location)?;
                (source.encoding(origin)?, warning, Source::NetCdf(source))
            }
        };
        Ok(Self { origin, nx: shape[X], source, encoding, warning })
    }

    /// Whole rows, in [z][y][x] order. A missing value is NaN.
    pub fn read(&self, levels: Range<usize>, rows: Range<usize>) -> Result<Vec<f64>> {
        hdf5::silence_errors(true);
        let extents = [levels, rows, 0..self.nx];
        let mut values = match &self.source {
            Source::Hdf5(source) => source.read(self.origin, extents)?,
            Source::NetCdf(source) => source.read(self.origin, extents)?,
        };
        self.encoding.decode(&mut values);
        Ok(values)
    }
}

impl FileVariable {
    fn describe(&self, complaint: impl Display) -> String {
        format!("`{}` in {} {complaint}", self.variable, self.path.display())
    }

    fn error(&self, complaint: impl Display) -> Error {
        Error::input(self.describe(complaint)).at(&self.span)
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
