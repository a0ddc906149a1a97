//! A run's folder: who may write there, and its checkpoints.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::destination::{ANOTHER_FOLDER, unusable};
use super::journal::Journal;
use super::reopen::{Continuation, Opener, Verdict, restore};
use super::skeleton::Skeleton;
use super::{Checkpoint, CheckpointWriter, Destination, Provenance, Writer, cannot_write};
use crate::error::{Error, Result};
use crate::model::{Output, Plan};

const CHECKPOINTS: &str = "checkpoints";
/// Holds the lock, the journals, files in the making, and `FINISHED`.
const SCRATCH: &str = ".halocline";
/// Has the case of a run that ended without a checkpoint.
const FINISHED: &str = "finished";

/// What becomes of the files of an earlier run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Existing {
    #[default]
    Refuse,
    Overwrite,
    Resume,
}

pub(crate) struct RunFolder {
    path: PathBuf,
    pub existing: Existing,
    /// The system lets go of it however the process ends.
    lock: Option<File>,
    damaged: Vec<PathBuf>,
}

impl RunFolder {
    /// Fails if the plan could not be written here without harm. It changes nothing.
    pub fn claim(path: &Path, existing: Existing, plan: &Plan) -> Result<Self> {
        let mut folder = Self { path: path.into(), existing, lock: None, damaged: Vec::new() };
        if folder.scratch().is_dir() {
            folder.lock()?;
        }
        // NetCDF would take it for a separator, and write somewhere else.
        if path.to_string_lossy().contains('\\') {
            return Err(Error::input("an output path cannot hold a backslash").help(ANOTHER_FOLDER));
        }
        let checkpoints = folder.checkpoints();
        let outputs = plan.outputs.iter().map(|output| path.join(output.file_name()));
        let files: Vec<PathBuf> = outputs.chain(checkpoints).collect();
        let is_read =
            |file: &&PathBuf| plan.model.initial_files().any(|read| is_same_file(read, file));
        if let Some(file) = files.iter().find(is_read) {
            let message =
                format!("{} holds the initial state, so it cannot be replaced", file.display());
            return Err(Error::input(message).help(ANOTHER_FOLDER));
        }
        let destination = Destination { folder: path.into(), overwrite: true };
        destination.check_free(
            plan.outputs
                .iter()
                .map(Output::file_name)
                .chain(plan.checkpoints.map(|_| CHECKPOINTS.into())),
        )?;
        match files.iter().find(|file| existing == Existing::Refuse && file.symlink_metadata().is_ok()) {
            Some(file) => Err(Error::input(format!("{} already exists", file.display()))
                .help(format!("continue that run with --resume, replace it with --overwrite, or {ANOTHER_FOLDER}"))),
            None => Ok(folder),
        }
    }

    /// The case of a run that ended in `folder` and left no checkpoint.
    pub fn finished_case(folder: &Path) -> Option<String> {
        std::fs::read_to_string(folder.join(SCRATCH).join(FINISHED)).ok()
    }

    fn scratch(&self) -> PathBuf {
        self.path.join(SCRATCH)
    }

    /// Makes the folder if need be.
    fn lock(&mut self) -> Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        let file = std::fs::create_dir_all(self.scratch())
            .and_then(|()| {
                File::options().append(true).create(true).open(self.scratch().join("lock"))
            })
            .map_err(|error| unusable(&self.path, &error))?;
        // A file system that has no locks is no reason to stop.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::input(format!("another run is writing to {}", self.path.display()))
                .help(format!("wait for it to end, or {ANOTHER_FOLDER}")));
        }
        self.lock = Some(file);
        Ok(())
    }

    /// Oldest first.
    pub fn checkpoints(&self) -> Vec<PathBuf> {
        let entries =
            std::fs::read_dir(self.path.join(CHECKPOINTS)).into_iter().flatten().flatten();
        let numbered = entries.filter_map(|entry| {
            let step = entry
                .file_name()
                .to_str()?
                .strip_prefix("step_")?
                .strip_suffix(".h5")?
                .parse::<u64>();
            Some((step.ok()?, entry.path()))
        });
        numbered.collect::<std::collections::BTreeMap<_, _>>().into_values().collect()
    }

    /// The newest that is whole, if the run is to be resumed. Each damaged one gets a warning.
    pub fn newest_checkpoint(&mut self, warnings: &mut Vec<String>) -> Result<Option<Checkpoint>> {
        if self.existing != Existing::Resume {
            return Ok(None);
        }
        for path in self.checkpoints().into_iter().rev() {
            match Checkpoint::open(&path)? {
                Ok(checkpoint) => return Ok(Some(checkpoint)),
                Err(damage) => warnings
                    .push(format!("{} is damaged, and is passed over: {damage}", path.display())),
            }
            self.damaged.push(path);
        }
        if Self::finished_case(&self.path).is_some() {
            let message = format!(
                "the run in {} has ended, and left no checkpoint to go on from",
                self.path.display()
            );
            return Err(Error::input(message)
                .help(format!("start anew with --overwrite, or {ANOTHER_FOLDER}")));
        }
        Ok(None)
    }

    /// Mends the files that were open when a run was cut off, for a run that will take no step.
    pub fn repair(&self, plan: &Plan) -> Result<()> {
        plan.outputs.iter().try_for_each(|output| {
            let (journal, path) =
                (Journal::new(&self.scratch(), &output.name), self.path.join(output.file_name()));
            if let Some((_, image)) = journal.read().filter(|_| path.exists()) {
                restore(&path, &image)?;
            }
            journal.remove().map_err(|error| cannot_write(&path, error))
        })
    }

    pub fn open_outputs(
        &mut self,
        plan: &Plan,
        provenance: &Provenance,
        from: &Continuation,
        warnings: &mut Vec<String>,
    ) -> Result<Writer> {
        if !plan.outputs.is_empty() || plan.checkpoints.is_some() {
            self.lock()?;
        }
        let scratch = &self.scratch();
        let openers = plan.outputs.iter().map(|output| {
            let skeleton = Skeleton { plan, output, provenance, changes: from.changes };
            Opener { skeleton, path: self.path.join(output.file_name()), scratch, from }
        });
        // Any refusal comes before anything is taken from any file.
        let examine = |opener: Opener<'_>| {
            if self.existing == Existing::Resume { opener.examine() } else { Ok(Verdict::Create) }
        };
        let verdicts = openers.clone().map(examine).collect::<Result<Vec<_>>>()?;
        // Old checkpoints go first, so that none is ever taken for part of the new run.
        let stale =
            if self.existing == Existing::Overwrite { self.checkpoints() } else { Vec::new() };
        let marker = Some(self.scratch().join(FINISHED)).filter(|marker| marker.exists());
        for path in stale.into_iter().rev().chain(marker) {
            std::fs::remove_file(&path).map_err(|error| unusable(&path, &error))?;
        }
        for path in &self.damaged {
            std::fs::rename(path, path.with_extension("damaged"))
                .map_err(|error| unusable(path, &error))?;
        }
        let files =
            openers.zip(verdicts).map(|(opener, verdict)| opener.carry_out(verdict, warnings));
        Writer::start(files.collect::<Result<_>>()?, plan)
    }

    /// Has `fill` write a checkpoint of about `bytes`, and then removes all but the last `keep`.
    pub fn write_checkpoint(
        &mut self,
        (time, step): (f64, u64),
        bytes: u64,
        keep: usize,
        fill: impl FnOnce(&CheckpointWriter) -> Result<()>,
    ) -> Result<PathBuf> {
        self.lock()?;
        let folder = self.path.join(CHECKPOINTS);
        std::fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, error))?;
        let path = folder.join(format!("step_{step:010}.h5"));
        let writer = CheckpointWriter::create(folder.join(".partial"), path.clone(), time, bytes)?;
        fill(&writer)?;
        writer.commit()?;
        for old in self.checkpoints().iter().rev().skip(keep) {
            std::fs::remove_file(old).map_err(|error| cannot_write(old, error))?;
        }
        Ok(path)
    }

    /// Notes that the run has ended without a checkpoint, if it wrote anything.
    pub fn mark_finished(&self, plan: &Plan) -> Result<()> {
        let (partial, path) = (self.scratch().join("finishing"), self.scratch().join(FINISHED));
        let mark = |_| {
            std::fs::write(&partial, &plan.text).and_then(|()| std::fs::rename(&partial, &path))
        };
        self.lock.iter().try_for_each(mark).map_err(|error| cannot_write(&path, error))
    }
}

impl Drop for RunFolder {
    // A child process that is just starting shares the lock, so closing the file is not enough.
    fn drop(&mut self) {
        self.lock.iter().for_each(|lock| drop(lock.unlock()));
    }
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    matches!((first.canonicalize(), second.canonicalize()), (Ok(first), Ok(second)) if first == second)
}
