//! Gets an output's file ready for records: a new file, or the one that an earlier run left.

use std::fs::File;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::image::Image;
use super::journal::{Identity, Journal};
use super::records::{OpenFile, Outcome, RecordFile};
use super::skeleton::{Skeleton, layout_id, short_hash};
use super::{Checkpoint, FileMark, cannot_write, space};
use crate::error::{Error, Result};
use crate::human;

/// The point from which a run goes on.
pub(crate) struct Continuation<'a> {
    /// Without one, the run starts afresh.
    pub checkpoint: Option<&'a Checkpoint>,
    pub time: f64,
    /// A line for each change to the case since its first start.
    pub changes: &'a [String],
}

/// What is to be done about an output's file.
pub(super) enum Verdict {
    Create,
    /// It holds records that are not this run's.
    MoveAside,
    Append,
    /// This many of its records come after the checkpoint, and may not be those that this run writes.
    Drop(usize, FileMark),
}

pub(super) struct Opener<'a> {
    pub skeleton: Skeleton<'a>,
    pub path: PathBuf,
    /// The folder for journals and files in the making.
    pub scratch: &'a Path,
    pub from: &'a Continuation<'a>,
}

/// Puts an image back, if it is of the file at `path`.
pub(super) fn restore(path: &Path, image: &Image) -> Result<bool> {
    let restore = || -> Outcome<bool> {
        let file = File::options().read(true).write(true).open(path)?;
        Ok(image.resembles(&file) && image.restore(&file).map(|()| true)?)
    };
    restore().map_err(|error| cannot_write(path, error))
}

impl Opener<'_> {
    fn journal(&self) -> Journal {
        Journal::new(self.scratch, &self.skeleton.output.name)
    }

    /// Of all that decides the records from here on.
    fn course(&self) -> String {
        let plan = self.skeleton.plan;
        format!("{}{:?}{:?}", plan.text, plan.table_digests, self.from.changes)
    }

    fn identity(&self) -> Identity {
        // Records that were not forced to the disk can be trusted only until the machine restarts.
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let sources = self.skeleton.plan.model.initial_files();
        let sources = sources.map(|path| path.metadata().and_then(|file| file.modified()).ok());
        let (sources, provenance) = (sources.collect::<Vec<_>>(), self.skeleton.provenance);
        Sha256::digest(format!(
            "{}{sources:?}{provenance:?}{boot}{}",
            self.course(),
            env!("CARGO_PKG_VERSION")
        ))
        .into()
    }

    fn open(&self, path: &Path) -> hdf5::Result<OpenFile> {
        OpenFile::open(path, self.skeleton.output, &self.skeleton.plan.model)
    }

    fn refuse(&self, complaint: &str) -> Error {
        Error::input(format!("cannot continue {}: {complaint}", self.path.display()))
            .help("move the file away or rename the output, and a new one will start here")
    }

    /// For a resumed run. It repairs the file, but takes nothing from it.
    pub fn examine(&self) -> Result<Verdict> {
        if !self.path.exists() {
            return Ok(Verdict::Create);
        }
        let (journal, output) = (self.journal(), self.skeleton.output);
        let mark = self.from.checkpoint.and_then(|checkpoint| checkpoint.mark(&output.name));
        match (journal.read(), mark.as_ref().and_then(|mark| mark.image.as_ref())) {
            (Some((identity, image)), _) => {
                if restore(&self.path, &image)?
                    && identity == self.identity()
                    && !self.skeleton.plan.is_scripted
                {
                    return Ok(Verdict::Append);
                }
            }
            // After a power failure, even the journal may be lost.
            (None, Some(image)) if journal.exists() => drop(restore(&self.path, image)?),
            (None, _) => {}
        }
        let stranger = || match self.open(&self.path) {
            Ok(open) if open.times.is_empty() => Ok(Verdict::Create),
            _ => Ok(Verdict::MoveAside),
        };
        let Some(mark) = mark else { return stranger() };
        let id = OpenFile::id_of(&self.path)
            .map_err(|error| self.refuse(&format!("it cannot be read ({error})")))?;
        if id != Some(mark.id) {
            return stranger();
        }
        if mark.layout != layout_id(self.skeleton.plan, output) {
            return Err(self.refuse(
                "the output's fields or their order, its slice, means, precision or compression, or the epoch have changed",
            ));
        }
        let times = self
            .open(&self.path)
            .map_err(|error| self.refuse(&format!("it has been edited ({error})")))?
            .times;
        if times.len() < mark.records
            || times[..mark.records].last().is_some_and(|last| *last != mark.last_time)
        {
            return Err(self.refuse(&format!(
                "it no longer starts with the {} records that were written",
                mark.records
            )));
        }
        Ok(if times.len() == mark.records {
            Verdict::Append
        } else {
            Verdict::Drop(times.len() - mark.records, mark)
        })
    }

    /// Whatever it takes from the file gets a warning.
    pub fn carry_out(&self, verdict: Verdict, warnings: &mut Vec<String>) -> Result<RecordFile> {
        let (path, time) = (self.path.display(), human::duration(self.from.time));
        let is_new = matches!(verdict, Verdict::Create | Verdict::MoveAside);
        let carry_out = || -> Outcome<RecordFile> {
            match verdict {
                Verdict::Create => self.replace(None)?,
                Verdict::MoveAside => {
                    let mut names =
                        (1..).map(|number| self.path.with_extension(format!("old{number}.nc")));
                    let aside =
                        names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
                    std::fs::rename(&self.path, &aside)?;
                    warnings.push(format!(
                        "the run cannot go on in {path} from t = {time}, so that file is now {}",
                        aside.display()
                    ));
                    self.replace(None)?;
                }
                Verdict::Append => {}
                Verdict::Drop(count, mark) => {
                    self.cut_back(&mark)?;
                    warnings.push(format!("{path} had {count} records after t = {time}, which are dropped and computed anew"));
                }
            }
            let (open, layout) =
                (self.open(&self.path)?, layout_id(self.skeleton.plan, self.skeleton.output));
            let written_until =
                if self.from.checkpoint.is_some() { self.from.time } else { f64::NEG_INFINITY };
            let mut file = RecordFile::new(
                &self.path,
                open,
                self.journal(),
                (self.identity(), layout),
                written_until,
            )?;
            if !is_new && !self.from.changes.is_empty() {
                file.annotate(&self.skeleton.attributes_of_run())?;
            }
            Ok(file)
        };
        carry_out().map_err(|error| cannot_write(&self.path, error))
    }

    /// The checkpoint's image does it at once. Without one that fits, the records are copied.
    fn cut_back(&self, mark: &FileMark) -> Outcome {
        let chunks = self.open(&self.path)?.chunks()?;
        let file = File::open(&self.path)?;
        let Some(image) = mark
            .image
            .as_ref()
            .filter(|image| image.is_ancestor_of(&chunks) && image.resembles(&file))
        else {
            return self.replace(Some(mark));
        };
        self.journal().write(Identity::default(), image)?;
        Ok(restore(&self.path, image).map(drop)?)
    }

    /// Puts a new file in place at once, with the records up to any `mark`. Someone who is still
    /// reading the old one can carry on.
    fn replace(&self, mark: Option<&FileMark>) -> Outcome {
        let partial = self.scratch.join(format!("{}.partial", self.skeleton.output.name));
        let id = mark.map_or_else(
            || short_hash(&format!("{}{}", self.course(), self.from.time)),
            |mark| mark.id,
        );
        if mark.is_some() {
            space::check_room(&partial, self.path.metadata()?.len())?;
        }
        self.skeleton.write(&partial, id)?;
        if let Some(mark) = mark {
            let (old, new) = (self.open(&self.path)?, self.open(&partial)?);
            (0..mark.records).try_for_each(|number| new.copy_record(&old, number))?;
            File::open(&partial)?.sync_all()?;
        }
        self.journal().remove()?;
        Ok(std::fs::rename(partial, &self.path)?)
    }
}
