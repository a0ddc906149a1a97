//! A run's folder: who may write there, and its checkpoints.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::checkpoint::Checkpoint;
use super::checkpoint_folder::{self, NextCheckpoint};
use super::destination::Destination;
use super::failure::{ANOTHER_FOLDER, cannot_write, exists, if_present, unusable};
use super::finished::Finished;
use super::layout::{FileLayout, Provenance};
use super::mark::FileMark;
use super::reopen::{Continuation, Opener, Verdict};
use super::repair::EarlierFile;
use super::writer::Writer;
use crate::case::{Output, Plan};
use crate::error::{Error, Result};

const CHECKPOINTS: &str = "checkpoints";
/// Holds the lock, the journals, files in the making, and `FINISHED`.
const SCRATCH: &str = ".halocline";
/// The note of a run that ended without a checkpoint.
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
    pub path: PathBuf,
    scratch: PathBuf,
    pub existing: Existing,
    /// The system lets go of the lock however the process ends.
    lock: Option<File>,
    damaged: Vec<PathBuf>,
}

impl RunFolder {
    /// A folder to read. Only [`Self::claim`] takes the lock.
    pub fn new(path: &Path, existing: Existing) -> Self {
        let (path, scratch) = (path.into(), path.join(SCRATCH));
        Self { path, scratch, existing, lock: None, damaged: Vec::new() }
    }

    /// Fails if the plan could not be written here without harm. It changes nothing.
    pub fn claim(path: &Path, existing: Existing, plan: &Plan) -> Result<Self> {
        let mut folder = Self::new(path, existing);
        if exists(&folder.scratch)? {
            folder.lock()?;
        }
        // NetCDF would take a backslash for a separator, and write somewhere else.
        if path.to_string_lossy().contains('\\') {
            return Err(Error::input("an output path cannot hold a backslash").help(ANOTHER_FOLDER));
        }
        let checkpoints = folder.checkpoints()?;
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
        let names = plan.outputs.iter().map(Output::file_name);
        destination.check_free(names.chain(plan.checkpoints.map(|_| CHECKPOINTS.into())))?;
        for file in files.iter().filter(|_| existing == Existing::Refuse) {
            if exists(file)? {
                return Err(Error::input(format!("{} already exists", file.display()))
                    .help(format!("continue that run with --resume, replace it with --overwrite, or {ANOTHER_FOLDER}")));
            }
        }
        Ok(folder)
    }

    /// The note of a run that ended here without a checkpoint.
    pub fn finished(&self) -> Result<Option<Finished>> {
        Finished::read(&self.scratch.join(FINISHED))
    }

    /// Takes the lock, and makes the folder if need be.
    fn lock(&mut self) -> Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        if !exists(&self.scratch)? {
            std::fs::create_dir_all(&self.scratch).map_err(|error| unusable(&self.path, &error))?;
        }
        let file = File::options().append(true).create(true).open(self.scratch.join("lock"));
        let file = file.map_err(|error| unusable(&self.path, &error))?;
        // A file system that has no locks is no reason to stop.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::input(format!("another run is writing to {}", self.path.display()))
                .help(format!("wait for it to end, or {ANOTHER_FOLDER}")));
        }
        self.lock = Some(file);
        Ok(())
    }

    /// The paths of the checkpoints, oldest first.
    pub fn checkpoints(&self) -> Result<Vec<PathBuf>> {
        checkpoint_folder::list(&self.path.join(CHECKPOINTS))
    }

    /// The newest whole checkpoint, if the run is to be resumed. Each damaged one gets a warning.
    pub fn newest_checkpoint(&mut self, warnings: &mut Vec<String>) -> Result<Option<Checkpoint>> {
        if self.existing != Existing::Resume {
            return Ok(None);
        }
        for path in self.checkpoints()?.into_iter().rev() {
            match Checkpoint::open(&path)? {
                Ok(checkpoint) => return Ok(Some(checkpoint)),
                Err(damage) => warnings
                    .push(format!("{} is damaged, and is passed over: {damage}", path.display())),
            }
            self.damaged.push(path);
        }
        Ok(None)
    }

    fn earlier_file<'a>(
        &'a self,
        plan: &'a Plan,
        output: &'a Output,
        mark: Option<FileMark>,
        time: f64,
    ) -> EarlierFile<'a> {
        let (name, variables) = (&output.name, output.field_names(&plan.model));
        let path = self.path.join(output.file_name());
        EarlierFile { name, variables, path, scratch: &self.scratch, mark, time }
    }

    /// Fails unless the files have the records that a `finished` run wrote. Gives any warnings.
    pub fn check_finished(&self, plan: &Plan, finished: &Finished) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for output in &plan.outputs {
            let file = self.earlier_file(plan, output, finished.mark(&output.name), f64::INFINITY);
            match file.contents()? {
                Some(contents) => file.check(&contents)?,
                None => warnings.extend(file.absence()),
            }
        }
        Ok(warnings)
    }

    /// For a run that ends at the `time` of its checkpoint: fails unless the files have the records
    /// that it counts, and then mends any that a crash left torn. Gives any warnings.
    pub fn repair(
        &mut self,
        plan: &Plan,
        checkpoint: &Checkpoint,
        time: f64,
    ) -> Result<Vec<String>> {
        self.lock()?;
        let (mut repairs, mut warnings) = (Vec::new(), Vec::new());
        for output in &plan.outputs {
            let file = self.earlier_file(plan, output, checkpoint.mark(&output.name)?, time);
            match file.recover(|_, _| false)? {
                Some(state) => repairs.push((file, state)),
                None => warnings.extend(file.absence()),
            }
        }
        for (file, state) in repairs.iter().filter(|(_, state)| state.snapshot.is_some()) {
            file.restore(state)?;
            file.journal()?.remove().map_err(|error| cannot_write(&file.path, error))?;
            warnings.extend((state.dropped > 0).then(|| {
                let (path, count) = (file.path.display(), state.dropped);
                format!("{path} was torn, and its last {count} records, after the end, are dropped")
            }));
        }
        Ok(warnings)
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
        // Any refusal comes before any file is changed.
        let mut verdicts = Vec::new();
        for (number, output) in plan.outputs.iter().enumerate() {
            let mark = from.checkpoint.map_or(Ok(None), |found| found.mark(&output.name))?;
            let opener = Opener {
                layout: FileLayout { plan, output, provenance, changes: from.changes },
                file: self.earlier_file(plan, output, mark, from.time),
                redefinition: from.redefinitions.get(number).and_then(Option::as_deref),
                from,
            };
            let is_resumed = self.existing == Existing::Resume;
            verdicts.push((if is_resumed { opener.examine()? } else { Verdict::Create }, opener));
        }
        // Old checkpoints go first, so that none is ever taken for part of the new run.
        let stale =
            if self.existing == Existing::Overwrite { self.checkpoints()? } else { Vec::new() };
        for path in stale.into_iter().rev().chain([self.scratch.join(FINISHED)]) {
            if_present(std::fs::remove_file(&path)).map_err(|error| unusable(&path, &error))?;
        }
        for path in &self.damaged {
            std::fs::rename(path, path.with_extension("damaged"))
                .map_err(|error| unusable(path, &error))?;
        }
        let files =
            verdicts.into_iter().map(|(verdict, opener)| opener.carry_out(verdict, warnings));
        Writer::start(files.collect::<Result<_>>()?, plan)
    }

    /// A checkpoint of about `bytes`, after which all but the last `keep` are removed.
    pub fn next_checkpoint(
        &mut self,
        (time, step): (f64, u64),
        bytes: u64,
        keep: usize,
    ) -> Result<NextCheckpoint> {
        self.lock()?;
        Ok(NextCheckpoint { folder: self.path.join(CHECKPOINTS), time, step, bytes, keep })
    }

    /// Notes that the run has ended without a checkpoint, if it wrote anything.
    pub fn mark_finished(&self, plan: &Plan, marks: &[FileMark]) -> Result<()> {
        let path = self.scratch.join(FINISHED);
        if self.lock.is_some() { Finished::write(&path, plan, marks) } else { Ok(()) }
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
