//! An initial field in a file.

use std::ops::Range;
use std::sync::OnceLock;

use super::arrangement::{Arrangement, Dimension, TIME};
use super::gaps::stray_marker;
use super::hdf5_source::Hdf5Source;
use super::interpolated::{Interpolated, Target};
use super::netcdf_source::NetCdfSource;
use super::orientation::orient;
use super::record;
use super::regular_file::open_regular_file;
use super::saved_run::SavedRun;
use crate::error::Result;
use crate::grid::{Grid, Location, X};
use crate::model::FileVariable;

/// An open variable that is known to fit the grid.
pub(crate) struct FieldFile<'a> {
    origin: &'a FileVariable,
    source: Source<'a>,
    arrangement: Arrangement,
    interpolated: Option<Interpolated>,
    warnings: Vec<String>,
    /// The first value that was read and looks like a marker of a gap.
    marker: OnceLock<f64>,
}

enum Source<'a> {
    Hdf5(Box<Hdf5Source>),
    NetCdf(NetCdfSource<'a>),
}

impl<'a> Source<'a> {
    fn open(origin: &'a FileVariable) -> Result<Self> {
        // HDF5 prints its own trace of every failure, until each thread says not to.
        hdf5::silence_errors(true);
        open_regular_file(&origin.path).map_err(|error| origin.unreadable(error))?;
        match Hdf5Source::open(origin)? {
            Some(source) => Ok(Self::Hdf5(Box::new(source))),
            None => NetCdfSource::open(origin).map(Self::NetCdf),
        }
    }

    fn dimensions(&self, origin: &FileVariable) -> Result<Vec<Dimension>> {
        match self {
            Self::Hdf5(source) => Ok(source.dimensions(origin)),
            Self::NetCdf(source) => source.dimensions(),
        }
    }
}

/// What the file says of the run that wrote it, if it can be read and a run did.
pub(crate) fn saved_run(origin: &FileVariable) -> Option<SavedRun> {
    match Source::open(origin).ok()? {
        Source::Hdf5(source) => source.saved_run(origin),
        Source::NetCdf(source) => source.saved_run(),
    }
}

impl<'a> FieldFile<'a> {
    pub fn open(
        origin: &'a FileVariable,
        interpolates: bool,
        grid: &Grid,
        location: Location,
    ) -> Result<Self> {
        let source = Source::open(origin)?;
        let dimensions = source.dimensions(origin)?;
        let mut arrangement = match interpolates {
            true => Arrangement::of_another_grid(origin, &dimensions)?,
            false => Arrangement::new(origin, &dimensions, grid.shape(location))?,
        };
        let mut warnings = Vec::new();
        if let Source::NetCdf(_) = source {
            let records = arrangement.position(TIME).map(|at| &dimensions[at]);
            let (record, warning) = record::choose(origin, records)?;
            arrangement.record = record;
            warnings.extend(warning);
        }
        if !interpolates {
            warnings.extend(orient(origin, &dimensions, &mut arrangement, (grid, location))?);
        }
        if let Source::Hdf5(source) = &source
            && let Some(saved) = &source.grid
        {
            if interpolates && saved.hides_solid() {
                let error = origin.error("has topography, but the file does not say where");
                return Err(error.help("start from an output file of that run"));
            }
            let differs = saved.solid != grid.solid.as_ref().map(|solid| solid.digest());
            let complaint = "was saved with other topography than the grid's";
            warnings.extend((differs && !interpolates).then(|| origin.describe(complaint)));
        }
        let (interpolated, marker) = (None, OnceLock::new());
        let mut file =
            Self { origin, source, arrangement, interpolated, warnings: Vec::new(), marker };
        if interpolates {
            let (target, read) = (Target { origin, grid, location }, |block| file.block(block));
            let found =
                Interpolated::new(target, &dimensions, &file.arrangement, read, &mut warnings);
            file.interpolated = Some(found?);
        }
        Ok(Self { warnings, ..file })
    }

    /// Reads whole rows, in [z][y][x] order. A missing value is NaN.
    pub fn read(&self, levels: Range<usize>, rows: Range<usize>) -> Result<Vec<f64>> {
        match &self.interpolated {
            Some(interpolated) => Ok(interpolated.rows(levels, rows)),
            None => self.block([0..self.arrangement.shape[X], rows, levels]),
        }
    }

    fn block(&self, block: [Range<usize>; 3]) -> Result<Vec<f64>> {
        hdf5::silence_errors(true);
        let values = self.arrangement.read(block, |extents| match &self.source {
            Source::Hdf5(source) => source.read(self.origin, extents),
            Source::NetCdf(source) => source.read(extents),
        })?;
        if let Some(at) = stray_marker(&values) {
            self.marker.get_or_init(|| values[at]);
        }
        Ok(values)
    }

    /// All that is in doubt about the file, and about the values that have been read.
    pub fn into_warnings(mut self) -> Vec<String> {
        self.warnings.extend(self.marker.get().map(|marker| {
            let marker = crate::human::rounded(*marker, 7);
            self.origin
                .describe(format!("holds {marker}, which may mark a gap; it is used as a number"))
        }));
        self.warnings
    }
}
