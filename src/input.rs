//! Reads an initial field from an HDF5 or NetCDF file.

use std::fmt::Display;
use std::ops::Range;

use netcdf::AttributeValue;

use crate::error::{Error, Result};
use crate::human;
use crate::model::{AXIS_NAMES, FileVariable, X, Y, Z};

/// What NetCDF leaves in a floating-point value that was never written.
const DEFAULT_FILL: f64 = 9.969_209_968_386_869e36;

/// An open variable whose shape is known to be right.
pub(crate) struct FieldFile<'a> {
    origin: &'a FileVariable,
    nx: usize,
    source: Source,
}

enum Source {
    Hdf5(hdf5::Dataset),
    NetCdf { file: netcdf::File, record: Option<usize> },
}

impl<'a> FieldFile<'a> {
    /// `shape` is the number of points along x, y and z.
    pub fn open(origin: &'a FileVariable, shape: [usize; 3]) -> Result<Self> {
        let (source, found) = origin.open()?;
        let expected = [shape[Z], shape[Y], shape[X]];
        if found != expected {
            let (found, expected) = (human::shape(&found), human::shape(&expected));
            return Err(origin
                .error(format!("has the shape [{found}], but the grid needs [{expected}]"))
                .help("the order is z, y, x, with no halos; w has one more level than the grid"));
        }
        Ok(Self { origin, nx: shape[X], source })
    }

    /// Whole rows, in [z][y][x] order. A missing value is NaN.
    pub fn read(&self, levels: Range<usize>, rows: Range<usize>) -> Result<Vec<f64>> {
        let origin = self.origin;
        match &self.source {
            Source::Hdf5(dataset) => dataset
                .read_slice::<f64, _, ndarray::Ix3>((levels, rows, 0..self.nx))
                .map(|array| array.into_raw_vec_and_offset().0)
                .map_err(|error| origin.unreadable(error)),
            Source::NetCdf { file, record } => {
                let variable = origin.find_in(file)?;
                let record = record.map(|record| record..record + 1);
                let extents: Vec<_> =
                    record.into_iter().chain([levels, rows, 0..self.nx]).collect();
                let mut values: Vec<f64> =
                    variable.get_values(extents).map_err(|error| origin.unreadable(error))?;
                let attribute = |name| f64::try_from(variable.attribute_value(name)?.ok()?).ok();
                let missing =
                    [attribute("_FillValue"), attribute("missing_value"), Some(DEFAULT_FILL)];
                let scale = attribute("scale_factor").unwrap_or(1.0);
                let offset = attribute("add_offset").unwrap_or(0.0);
                for value in &mut values {
                    *value = if missing.contains(&Some(*value)) {
                        f64::NAN
                    } else {
                        *value * scale + offset
                    };
                }
                Ok(values)
            }
        }
    }
}

impl FileVariable {
    fn error(&self, complaint: impl Display) -> Error {
        let (variable, path) = (&self.variable, self.path.display());
        Error::input(format!("`{variable}` in {path} {complaint}")).at(&self.span)
    }

    fn unreadable(&self, cause: impl Display) -> Error {
        self.error(format!("cannot be read: {cause}"))
    }

    fn find_in<'f>(&self, file: &'f netcdf::File) -> Result<netcdf::Variable<'f>> {
        file.variable(self.variable.trim_start_matches('/')).ok_or_else(|| {
            self.error("does not exist")
                .suggest(&self.variable, file.variables().map(|found| found.name()))
        })
    }

    /// The source, and the shape of one record of it.
    fn open(&self) -> Result<(Source, Vec<usize>)> {
        // HDF5 prints its own trace of every failure, until each thread says not to.
        hdf5::silence_errors(true);
        std::fs::File::open(&self.path).map_err(|error| self.unreadable(error))?;
        if let Ok(file) = hdf5::File::open(&self.path) {
            let dataset = file.dataset(&self.variable).map_err(|_| {
                self.error("does not exist").suggest(&self.variable, dataset_names(&file, 3))
            })?;
            // Named dimensions mark a NetCDF-4 variable, whose conventions apply.
            if dataset.attr("DIMENSION_LIST").is_err() {
                self.choose_record(None)?;
                let shape = dataset.shape();
                return Ok((Source::Hdf5(dataset), shape));
            }
        }
        let file = netcdf::open(&self.path).map_err(|error| {
            self.unreadable(error).help("the file must be HDF5 or NetCDF, and not open for writing")
        })?;
        let variable = self.find_in(&file)?;
        let (time, space) = match variable.dimensions() {
            [time, space @ ..] if space.len() == 3 => (Some(time), space),
            space => (None, space),
        };
        let coordinate = |name: &str| file.variable(name)?.get_values::<f64, _>(..).ok();
        let times = time.map(|time| coordinate(&time.name()).unwrap_or(vec![f64::NAN; time.len()]));
        let record = self.choose_record(times)?;
        for (dimension, axis) in space.iter().zip([Z, Y, X]).filter(|_| space.len() == 3) {
            let name = dimension.name();
            self.check_direction(&name, axis, file.variable(&name), coordinate(&name))?;
        }
        let shape = space.iter().map(netcdf::Dimension::len).collect();
        Ok((Source::NetCdf { file, record }, shape))
    }

    fn choose_record(&self, times: Option<Vec<f64>>) -> Result<Option<usize>> {
        let Some(times) = times else {
            return self.time.map_or(Ok(None), |_| Err(self.error("has no time axis")));
        };
        let (Some(first), Some(last)) = (times.first(), times.last()) else {
            return Err(self.error("has no records"));
        };
        let Some(wanted) = self.time else { return Ok(Some(times.len() - 1)) };
        match times.iter().position(|time| (time - wanted).abs() <= 1e-12 * wanted.abs()) {
            None => Err(self
                .error(format!("has no record at {wanted} s"))
                .help(format!("its {} records run from {first} to {last}", times.len()))),
            found => Ok(found),
        }
    }

    /// Refuses a dimension that is plainly another axis, or runs backward.
    fn check_direction(
        &self,
        name: &str,
        axis: usize,
        variable: Option<netcdf::Variable>,
        coordinate: Option<Vec<f64>>,
    ) -> Result<()> {
        let lowercase = name.to_lowercase();
        let prefixes = [("x", X), ("lon", X), ("y", Y), ("lat", Y), ("z", Z), ("depth", Z)];
        if prefixes.iter().any(|(prefix, named)| lowercase.starts_with(prefix) && *named != axis) {
            return Err(self
                .error(format!("has the dimension `{name}` where {} belongs", AXIS_NAMES[axis]))
                .help("transpose it to the order z, y, x"));
        }
        let positive = variable.and_then(|variable| variable.attribute_value("positive")?.ok());
        let is_depth = match positive {
            Some(AttributeValue::Str(direction)) => direction.eq_ignore_ascii_case("down"),
            _ => {
                lowercase.starts_with("depth")
                    && coordinate
                        .as_ref()
                        .is_some_and(|values| values.iter().all(|value| *value >= 0.0))
            }
        };
        match coordinate.as_deref() {
            Some([first, .., last]) if (first < last) == is_depth => Err(self
                .error(format!("runs backward along `{name}`"))
                .help("reverse it: x and y must ascend, and the bottom level must come first")),
            _ => Ok(()),
        }
    }
}

/// The paths of the datasets in a group, and in those up to `depth` below it.
fn dataset_names(group: &hdf5::Group, depth: usize) -> Vec<String> {
    let datasets = group.datasets().unwrap_or_default();
    let own = datasets.iter().map(|dataset| dataset.name().trim_start_matches('/').to_owned());
    let groups = if depth > 0 { group.groups().unwrap_or_default() } else { Vec::new() };
    own.chain(groups.iter().flat_map(|inner| dataset_names(inner, depth - 1))).collect()
}
