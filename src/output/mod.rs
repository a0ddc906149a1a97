//! The files that a run writes.

mod snapshots;

use std::path::{Path, PathBuf};

pub(crate) use snapshots::{Provenance, SnapshotFile};

use crate::error::{Error, Result};
use crate::model::{Initial, Output, Plan};

const ANOTHER_FOLDER: &str = "choose another folder with --output";

/// The folder that a command writes to.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub folder: PathBuf,
    pub overwrite: bool,
}

impl Destination {
    /// Fails if files with these names could not be written here without harm. It touches nothing.
    pub fn check_free(&self, names: impl IntoIterator<Item = String>) -> Result<()> {
        for path in names.into_iter().map(|name| self.folder.join(name)) {
            let nearest = self.folder.ancestors().find(|ancestor| ancestor.exists());
            if let Some(file) = nearest.filter(|nearest| !nearest.is_dir()) {
                let message = format!("{} is a file, not a folder for output", file.display());
                return Err(Error::input(message).help(ANOTHER_FOLDER));
            }
            if !self.overwrite && path.symlink_metadata().is_ok() {
                return Err(Error::input(format!("{} already exists", path.display()))
                    .help(format!("{ANOTHER_FOLDER}, or replace it with --overwrite")));
            }
        }
        Ok(())
    }

    /// The same for a run's outputs, none of which may be one of its inputs.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        for path in plan.outputs.iter().map(|output| self.folder.join(output.file_name())) {
            let is_read = plan.model.fields.iter().any(|field| match &field.initial {
                Initial::File(file) => is_same_file(&file.path, &path),
                _ => false,
            });
            if is_read {
                let message =
                    format!("{} holds the initial state, so it cannot be replaced", path.display());
                return Err(Error::input(message).help(ANOTHER_FOLDER));
            }
            // NetCDF would take it for a separator, and write somewhere else.
            if path.to_string_lossy().contains('\\') {
                return Err(
                    Error::input("an output path cannot hold a backslash").help(ANOTHER_FOLDER)
                );
            }
        }
        self.check_free(plan.outputs.iter().map(Output::file_name))
    }

    pub fn create(&self, plan: &Plan, provenance: &Provenance) -> Result<Vec<SnapshotFile>> {
        let create = |output: &Output| {
            let path = self.prepare(&output.file_name())?;
            // Unlinking lets someone who is still reading the old file carry on.
            if self.overwrite && path.symlink_metadata().is_ok() {
                std::fs::remove_file(&path).map_err(|error| unusable(&path, &error))?;
            }
            SnapshotFile::create(path, plan, output, provenance)
        };
        plan.outputs.iter().map(create).collect()
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.prepare(name)?;
        std::fs::write(&path, text).map_err(|error| unusable(&path, &error))
    }

    /// Makes the folder. The path is absolute, since NetCDF rewrites some relative ones.
    fn prepare(&self, name: &str) -> Result<PathBuf> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| std::path::absolute(self.folder.join(name)))
            .map_err(|error| unusable(&self.folder, &error))
    }
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    matches!((first.canonicalize(), second.canonicalize()), (Ok(first), Ok(second)) if first == second)
}

fn unusable(path: &Path, error: &std::io::Error) -> Error {
    Error::input(format!("cannot write to {}: {error}", path.display())).help(ANOTHER_FOLDER)
}
