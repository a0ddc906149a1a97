//! Gets an output's file ready for records: a new file, or the one that an earlier run left.

use std::fs::File;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::checkpoint::Checkpoint;
use super::contents::Contents;
use super::failure::{Outcome, cannot_write, exists, unless_damaged};
use super::journal::Identity;
use super::layout::{FileLayout, layout_id, short_hash};
use super::mark::FileMark;
use super::records::{OpenFile, RecordFile};
use super::repair::{EarlierFile, Recovered};
use super::space;
use crate::error::Result;
use crate::human;

/// The point from which a run goes on.
pub(crate) struct Continuation<'a> {
    /// `None` if the run starts afresh.
    pub checkpoint: Option<&'a Checkpoint>,
    pub time: f64,
    /// A line for each change to the case since its first start.
    pub changes: &'a [String],
    /// For each output, how one of its variables has changed in meaning since the checkpoint.
    pub redefinitions: &'a [Option<String>],
}

/// What is to be done about an output's file.
pub(super) enum Verdict {
    Create,
    /// The file holds records that are not this run's.
    MoveAside(Recovered),
    Append(Recovered),
    /// The records after the checkpoint must go, and no snapshot fits, so the others are copied.
    CopyBack(Recovered),
}

pub(super) struct Opener<'a> {
    pub layout: FileLayout<'a>,
    pub file: EarlierFile<'a>,
    pub from: &'a Continuation<'a>,
    pub redefinition: Option<&'a str>,
}

impl Opener<'_> {
    /// All that the case says about the records from here on.
    fn course(&self) -> String {
        let plan = self.layout.plan;
        format!("{}{:?}{:?}", plan.text, plan.table_digests, self.from.changes)
    }

    /// The id of a file that starts here.
    fn new_id(&self) -> i32 {
        short_hash(&format!("{}{}", self.course(), self.from.time))
    }

    fn identity(&self) -> Identity {
        // Records that were not forced to the disk can be trusted only until the machine restarts.
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let inputs = self.layout.plan.model.initial_files();
        let inputs = inputs.map(|path| path.metadata().and_then(|file| file.modified()).ok());
        let (inputs, provenance) = (inputs.collect::<Vec<_>>(), self.layout.provenance);
        let (course, version) = (self.course(), env!("CARGO_PKG_VERSION"));
        Sha256::digest(format!("{course}{inputs:?}{provenance:?}{boot}{version}")).into()
    }

    fn open(&self, path: &Path) -> Outcome<OpenFile> {
        OpenFile::open(path, self.layout.output, &self.layout.plan.model)
    }

    /// Decides how a resumed run goes on with the file. It changes nothing.
    pub fn examine(&self) -> Result<Verdict> {
        let (file, FileLayout { plan, output, .. }) = (&self.file, self.layout);
        let mark_of =
            |contents: &Contents| file.mark.as_ref().filter(|mark| contents.id == Some(mark.id));
        let is_repeatable = |identity, contents: &Contents| {
            let leads_here = mark_of(contents).is_some() || contents.id == Some(self.new_id());
            leads_here && identity == self.identity() && !plan.is_scripted
        };
        let Some(state) = file.recover(is_repeatable)? else { return Ok(Verdict::Create) };
        if state.is_repeatable {
            return Ok(Verdict::Append(state));
        }
        let Some(mark) = mark_of(&state.contents) else {
            let is_empty = state.contents.records == Some(0) && state.contents.id != Some(0);
            return Ok(if is_empty { Verdict::Create } else { Verdict::MoveAside(state) });
        };
        if mark.layout != layout_id(plan, output) {
            return Err(file.refuse(
                "the output's fields or their order, its slice, means, precision or compression, or the epoch have changed",
            ));
        }
        if let Some(redefinition) = self.redefinition {
            return Err(file.refuse(redefinition));
        }
        if state.snapshot.is_none() {
            let opened = OpenFile::check(&file.path, output, &plan.model);
            unless_damaged(&file.path, opened)?
                .map_err(|damage| file.refuse(&format!("it has been edited ({damage})")))?;
        }
        // Later records may not be those that this run writes.
        let later = state.contents.times.len() - mark.records;
        let dropped = state.dropped + later;
        Ok(if later == 0 {
            Verdict::Append(state)
        } else if let Some(earlier) = file.at_checkpoint(&state.contents)? {
            Verdict::Append(Recovered { dropped, ..earlier })
        } else {
            Verdict::CopyBack(Recovered { dropped, ..state })
        })
    }

    /// Opens the file as `verdict` says. Whatever that takes from the file gets a warning.
    pub fn carry_out(&self, verdict: Verdict, warnings: &mut Vec<String>) -> Result<RecordFile> {
        let path = &self.file.path;
        let mut note_dropped = |count: usize, last_kept: f64| {
            let (path, time) = (path.display(), human::duration(last_kept.max(self.from.time)));
            warnings.extend((count > 0).then(|| {
                format!("{path} had {count} records after t = {time}, which are dropped and computed anew")
            }));
        };
        match verdict {
            Verdict::Create => {
                self.replace(None)?;
                warnings.extend(self.file.absence());
            }
            Verdict::MoveAside(state) => {
                self.file.restore(&state)?;
                warnings.push(self.move_aside()?);
                self.replace(None)?;
            }
            Verdict::Append(state) => {
                self.file.restore(&state)?;
                let last_kept = state.contents.times.last().copied().unwrap_or(f64::MIN);
                note_dropped(state.dropped, last_kept);
            }
            Verdict::CopyBack(state) => {
                self.file.restore(&state)?;
                self.replace(self.file.mark.as_ref())?;
                note_dropped(state.dropped, self.from.time);
            }
        }
        let reached = self.from.checkpoint.map_or(f64::NEG_INFINITY, |_| self.from.time);
        let ids = (self.identity(), layout_id(self.layout.plan, self.layout.output));
        let journal = self.file.journal()?;
        let open = || -> Outcome<RecordFile> {
            let mut file = RecordFile::new(path, self.open(path)?, journal, ids, reached)?;
            // The file may note changes that an attempt made, and that were then taken back.
            if !self.from.changes.is_empty() || file.notes_changes()? {
                file.annotate(&self.layout.attributes_of_run(), &self.layout.parameters())?;
            }
            Ok(file)
        };
        open().map_err(|error| cannot_write(path, error))
    }

    /// Renames the file to the first free `NAME.oldN.nc`, and gives the warning for that.
    fn move_aside(&self) -> Result<String> {
        let (path, mut number) = (&self.file.path, 1);
        let aside = |number| path.with_extension(format!("old{number}.nc"));
        while exists(&aside(number))? {
            number += 1;
        }
        std::fs::rename(path, aside(number)).map_err(|error| cannot_write(path, error))?;
        let (time, aside) = (human::duration(self.from.time), aside(number));
        let (path, aside) = (path.display(), aside.display());
        Ok(format!("the run cannot go on in {path} from t = {time}, so that file is now {aside}"))
    }

    /// Puts a new file in place at once, with the records up to any `mark`. Someone who is still
    /// reading the old one can carry on.
    fn replace(&self, mark: Option<&FileMark>) -> Result<()> {
        let (path, partial, journal) = (&self.file.path, self.file.partial(), self.file.journal()?);
        let replace = || -> Outcome {
            if mark.is_some() {
                space::check_room(&partial, path.metadata()?.len())?;
            }
            self.layout.write(&partial, mark.map_or_else(|| self.new_id(), |mark| mark.id))?;
            if let Some(mark) = mark {
                let (old, new) = (self.open(path)?, self.open(&partial)?);
                (0..mark.records).try_for_each(|number| new.copy_record(&old, number))?;
                File::open(&partial)?.sync_all()?;
            }
            journal.remove()?;
            Ok(std::fs::rename(&partial, path)?)
        };
        replace().map_err(|error| cannot_write(path, error))
    }
}
