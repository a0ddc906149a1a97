//! Runs that are driven by data, from made-up files that are laid out as real ones are.

mod conventions;
mod dates;
mod derived;
pub mod maps;
mod regridding;

use std::path::Path;

use halocline::{Backend, Case, Precision};
use netcdf::{AttributeValue, FileMut, NcTypeDescriptor, Options};
use tempfile::TempDir;

use crate::support::*;

/// A folder with a case, and the files that it reads.
pub struct Folder(TempDir);

impl Folder {
    fn new(case: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("case.toml", case);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path().join(name), text).unwrap();
    }

    fn netcdf(&self, name: &str) -> NetCdf {
        hdf5::silence_errors(true);
        NetCdf(netcdf::create_with(self.path().join(name), Options::NETCDF4).unwrap())
    }

    /// In a setting, `./` stands for the folder.
    fn case(&self, settings: &[(&str, &str)]) -> Case {
        let here = format!("{}/", self.path().display());
        let case = Case::from_file(self.path().join("case.toml")).unwrap();
        settings
            .iter()
            .fold(case, |case, (key, value)| case.set(key, value.replace("./", &here)).unwrap())
    }

    /// A field as the case starts it.
    fn start(&self, name: &str, settings: &[(&str, &str)]) -> Vec<f64> {
        values(&mut build(&self.case(settings), Backend::Cpu, Precision::F64), name)
    }

    #[track_caller]
    fn assert_refused(&self, settings: &[(&str, &str)], reason: &str) {
        let message = refusal(&self.case(settings));
        assert!(message.contains(reason), "`{reason}` is not in: {message}");
    }

    fn check(&self, settings: &[&str]) -> Finished {
        let settings = settings.iter().flat_map(|setting| ["--set", setting]);
        let finished =
            finish(command(self.path(), &["check", "case.toml", "--backend=cpu"]).args(settings));
        assert_eq!(finished.status, 0, "{}", finished.stderr);
        finished
    }
}

/// A file that is being written. It is closed when it is dropped.
struct NetCdf(FileMut);

impl NetCdf {
    fn dimension(mut self, name: &str, length: usize) -> Self {
        self.0.add_dimension(name, length).unwrap();
        self
    }

    fn axis(self, name: &str, points: &[f64], units: &str) -> Self {
        self.dimension(name, points.len()).variable(
            name,
            &[name],
            points,
            &[("units", units.into())],
        )
    }

    fn variable<T: NcTypeDescriptor + Copy>(
        mut self,
        name: &str,
        dimensions: &[&str],
        values: &[T],
        attributes: &[(&str, AttributeValue)],
    ) -> Self {
        let mut variable = self.0.add_variable::<T>(name, dimensions).unwrap();
        for (name, value) in attributes {
            variable.put_attribute(name, value.clone()).unwrap();
        }
        variable.put_values(values, ..).unwrap();
        self
    }
}

/// A function at each point of three axes, of which the last changes fastest.
fn tabulated(
    [slow, middle, fast]: [&[f64]; 3],
    function: impl Fn(f64, f64, f64) -> f64,
) -> Vec<f64> {
    let rows = slow.iter().flat_map(|a| middle.iter().map(move |b| (*a, *b)));
    rows.flat_map(|(a, b)| fast.iter().map(move |c| (a, b, *c)))
        .map(|(a, b, c)| function(a, b, c))
        .collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert!(relative_error(found, expected) < 1e-12, "{found:?} is not {expected:?}");
}
