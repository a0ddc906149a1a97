//! The folder of a run's checkpoints, which are named by their steps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::checkpoint::CheckpointWriter;
use super::failure::{cannot_read, cannot_write, if_present};
use super::mark::FileMark;
use crate::error::Result;

/// The paths of the checkpoints, oldest first.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = if_present(entries).map_err(|error| cannot_read(folder, error))?;
    let numbered = entries.into_iter().flatten().filter_map(|entry| {
        let name = entry.file_name();
        let step = name.to_str()?.strip_prefix("step_")?.strip_suffix(".h5")?;
        Some((step.parse::<u64>().ok()?, entry.path()))
    });
    Ok(numbered.collect::<BTreeMap<_, _>>().into_values().collect())
}

/// A checkpoint that is yet to be written, in a folder whose lock is held.
pub(crate) struct NextCheckpoint {
    pub(super) folder: PathBuf,
    pub(super) time: f64,
    pub(super) step: u64,
    /// Its size, without the marks of the outputs.
    pub(super) bytes: u64,
    pub(super) keep: usize,
}

impl NextCheckpoint {
    /// Has `fill` write it, and then removes the oldest.
    pub fn write(
        self,
        marks: &[FileMark],
        fill: impl FnOnce(&CheckpointWriter) -> Result<()>,
    ) -> Result<PathBuf> {
        let Self { folder, time, step, bytes, keep } = self;
        std::fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, error))?;
        let path = folder.join(format!("step_{step:010}.h5"));
        let bytes = bytes + marks.iter().map(FileMark::bytes).sum::<u64>();
        let writer = CheckpointWriter::create(folder.join(".partial"), path.clone(), time, bytes)?;
        fill(&writer)?;
        writer.commit()?;
        for old in list(&folder)?.iter().rev().skip(keep) {
            std::fs::remove_file(old).map_err(|error| cannot_write(old, error))?;
        }
        Ok(path)
    }
}
