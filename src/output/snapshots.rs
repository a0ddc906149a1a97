//! Snapshots of whole fields, in NetCDF-4.

use std::path::{Path, PathBuf};

use netcdf::{FileMut, Options};

use crate::error::{Error, Result};
use crate::model::{AXIS_NAMES, Grid, Location, Model, Output, Plan, X, Y, Z};
use crate::real::Precision;

/// Raised when a reader of the earlier layout would misread the new one.
const FORMAT_VERSION: i32 = 1;

/// Chunks are whole rows, up to about this many values.
const CHUNK_VALUES: usize = 1 << 19;

/// How a file's numbers were computed.
pub(crate) struct Provenance {
    pub backend: &'static str,
    pub hardware: String,
    pub precision: Precision,
}

pub(crate) struct SnapshotFile {
    path: PathBuf,
    file: FileMut,
    precision: Precision,
    records: usize,
}

impl SnapshotFile {
    pub(super) fn create(
        path: PathBuf,
        plan: &Plan,
        output: &Output,
        provenance: &Provenance,
    ) -> Result<Self> {
        // HDF5 prints its own trace of every failure, even expected ones, until each thread says not to.
        hdf5::silence_errors(true);
        let define = || {
            let mut file = netcdf::create_with(&path, Options::NETCDF4 | Options::NOCLOBBER)?;
            write_attributes(&mut file, plan, provenance)?;
            write_coordinates(&mut file, &plan.model.grid)?;
            for &field in &output.fields {
                define_field(&mut file, &plan.model, field, output.precision)?;
            }
            file.sync().map(|()| file)
        };
        let file = define().map_err(|error| failed(&path, &error))?;
        Ok(Self { path, file, precision: output.precision, records: 0 })
    }

    /// Writes one field of the record in progress.
    pub fn write_field(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let extents = (self.records, .., .., ..);
        self.with_variable(name, |variable, precision| match precision {
            Precision::F64 => variable.put_values(values, extents),
            Precision::F32 => {
                let narrowed: Vec<f32> = values.iter().map(|value| *value as f32).collect();
                variable.put_values(&narrowed, extents)
            }
        })
    }

    /// Stamps the record in progress, and flushes it.
    pub fn finish_record(&mut self, time: f64) -> Result<()> {
        let record = self.records;
        self.with_variable("time", |variable, _| variable.put_value(time, record))?;
        self.records += 1;
        self.file.sync().map_err(|error| failed(&self.path, &error))
    }

    pub fn close(self) -> Result<()> {
        self.file.close().map_err(|error| failed(&self.path, &error))
    }

    fn with_variable(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut netcdf::VariableMut, Precision) -> netcdf::Result<()>,
    ) -> Result<()> {
        hdf5::silence_errors(true);
        (self.file.variable_mut(name).ok_or_else(|| netcdf::Error::NotFound(name.to_owned())))
            .and_then(|mut variable| write(&mut variable, self.precision))
            .map_err(|error| failed(&self.path, &error))
    }
}

fn failed(path: &Path, error: &netcdf::Error) -> Error {
    Error::other(format!("cannot write {}: {error}", path.display()))
        .help("check the folder's permissions, and the free space or quota")
}

fn write_attributes(
    file: &mut FileMut,
    plan: &Plan,
    provenance: &Provenance,
) -> netcdf::Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    for (name, value) in [
        ("title", plan.title.as_str()),
        ("source", &format!("Halocline {version}")),
        ("halocline_version", version),
        ("backend", provenance.backend),
        ("hardware", &provenance.hardware),
        ("precision", &provenance.precision.to_string()),
        ("case", &plan.text),
    ] {
        file.add_attribute(name, value)?;
    }
    file.add_attribute("format_version", FORMAT_VERSION).map(drop)
}

fn write_coordinates(file: &mut FileMut, grid: &Grid) -> netcdf::Result<()> {
    file.add_unlimited_dimension("time")?;
    let mut time = file.add_variable::<f64>("time", &["time"])?;
    for (name, value) in [("long_name", "time"), ("units", "s"), ("axis", "T")] {
        time.put_attribute(name, value)?;
    }
    for axis in [X, Y, Z] {
        for (location, points) in [(Location::Center, "centres"), (Location::Face(axis), "faces")] {
            let (name, values) = (location.dimension(axis), grid.coordinates(location, axis));
            file.add_dimension(name, values.len())?;
            let mut variable = file.add_variable::<f64>(name, &[name])?;
            variable
                .put_attribute("long_name", format!("{} of cell {points}", AXIS_NAMES[axis]))?;
            variable.put_attribute("units", "m")?;
            variable.put_attribute("axis", AXIS_NAMES[axis].to_uppercase())?;
            if axis == Z {
                variable.put_attribute("positive", "up")?;
            }
            variable.put_values(&values, ..)?;
        }
    }
    Ok(())
}

fn define_field(
    file: &mut FileMut,
    model: &Model,
    index: usize,
    precision: Precision,
) -> netcdf::Result<()> {
    let name = model.name(index);
    let [z, y, x] =
        [Z, Y, X].map(|axis| Location::along(model.stagger(index), axis).dimension(axis));
    let dimensions = ["time", z, y, x];
    let mut variable = match precision {
        Precision::F64 => file.add_variable::<f64>(name, &dimensions)?,
        Precision::F32 => file.add_variable::<f32>(name, &dimensions)?,
    };
    let [nx, ny, nz] = model.shape(index);
    // Even pieces, since the last chunk along an axis takes its full room on disk.
    let piece = |length: usize, inner: usize| {
        length.div_ceil((length * inner).div_ceil(CHUNK_VALUES).min(length))
    };
    variable.set_chunking(&[1, piece(nz, nx * ny), piece(ny, nx), nx])?;
    let (long_name, units) = match model.diagnostic(index) {
        Some(diagnostic) => (&diagnostic.long_name, &diagnostic.units),
        None => (&model.fields[index].long_name, &model.fields[index].units),
    };
    variable.put_attribute("long_name", long_name.as_deref().unwrap_or(name))?;
    if let Some(units) = units {
        variable.put_attribute("units", units.as_str())?;
    }
    if let Some(diagnostic) = model.diagnostic(index) {
        variable.put_attribute("formula", diagnostic.formula.span.text())?;
    } else if let Some(background) = &model.fields[index].background {
        variable.put_attribute("background", background.span.text())?;
        variable.put_attribute("comment", "the departure from the background")?;
    }
    Ok(())
}
