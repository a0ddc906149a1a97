//! The folder that a command writes to.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub(super) const ANOTHER_FOLDER: &str = "choose another folder with --output";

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

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        std::fs::create_dir_all(&self.folder).map_err(|error| unusable(&self.folder, &error))?;
        std::fs::write(&path, text).map_err(|error| unusable(&path, &error))
    }
}

pub(super) fn unusable(path: &Path, error: &std::io::Error) -> Error {
    Error::input(format!("cannot write to {}: {error}", path.display())).help(ANOTHER_FOLDER)
}
