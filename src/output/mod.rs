//! The files that a run writes.

mod snapshots;

use std::path::{Path, PathBuf};

pub(crate) use snapshots::{Provenance, SnapshotFile};

use crate::error::{Error, Result};
use crate::model::{Output, Plan};

/// The folder that a run writes to.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub folder: PathBuf,
    pub overwrite: bool,
}

impl Destination {
    pub fn path(&self, output: &Output) -> PathBuf {
        self.folder.join(output.file_name())
    }

    /// Fails if the run could not write here without harm. It touches nothing.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        let nearest = self.folder.ancestors().find(|ancestor| ancestor.exists());
        if let Some(file) = nearest.filter(|nearest| !nearest.is_dir() && !plan.outputs.is_empty())
        {
            return Err(Error::input(format!(
                "{} is a file, not a folder for output",
                file.display()
            ))
            .help("choose another folder with --output"));
        }
        let mut paths = plan.outputs.iter().map(|output| self.path(output));
        match paths.find(|path| !self.overwrite && path.symlink_metadata().is_ok()) {
            Some(path) => Err(Error::input(format!("{} already exists", path.display()))
                .help("choose another folder with --output, or replace it with --overwrite")),
            None => Ok(()),
        }
    }

    pub fn create(&self, plan: &Plan, provenance: &Provenance) -> Result<Vec<SnapshotFile>> {
        let create = |output| {
            let path = self.path(output);
            std::fs::create_dir_all(&self.folder)
                .map_err(|error| unusable(&self.folder, &error))?;
            // Unlinking lets someone who is still reading the old file carry on.
            if self.overwrite && path.symlink_metadata().is_ok() {
                std::fs::remove_file(&path).map_err(|error| unusable(&path, &error))?;
            }
            SnapshotFile::create(path, plan, output, provenance)
        };
        plan.outputs.iter().map(create).collect()
    }
}

fn unusable(path: &Path, error: &std::io::Error) -> Error {
    Error::input(format!("cannot write to {}: {error}", path.display()))
        .help("choose another folder with --output")
}
