//! Reads what a run wrote, and the fields of other codes.

use std::path::Path;

use tempfile::TempDir;

use crate::error::{Error, Result};

/// The folder of a finished run.
pub(super) struct Records(pub TempDir);

impl Records {
    /// Every value of each of these variables of an output.
    pub fn read<const N: usize>(&self, output: &str, names: [&str; N]) -> Result<[Vec<f64>; N]> {
        let file = DataFile::open(&self.0.path().join(format!("{output}.nc")))?;
        let mut variables = [const { Vec::new() }; N];
        for (values, name) in variables.iter_mut().zip(names) {
            *values = file.read(name)?;
        }
        Ok(variables)
    }
}

pub(super) struct DataFile(hdf5::File);

/// Only a `--set` can take away what a study reads.
fn unreadable(what: impl std::fmt::Display, error: &hdf5::Error) -> Error {
    Error::input(format!("cannot read {what}, which the check needs: {error}"))
}

impl DataFile {
    pub fn open(path: &Path) -> Result<Self> {
        hdf5::silence_errors(true);
        hdf5::File::open(path).map(Self).map_err(|error| unreadable(path.display(), &error))
    }

    pub fn read(&self, name: &str) -> Result<Vec<f64>> {
        let values = self.0.dataset(name).and_then(|dataset| dataset.read_raw());
        values.map_err(|error| unreadable(format_args!("`{name}`"), &error))
    }

    /// The names in a group, which has none if it does not exist.
    pub fn names(&self, group: &str) -> Vec<String> {
        self.0.group(group).and_then(|group| group.member_names()).unwrap_or_default()
    }
}
