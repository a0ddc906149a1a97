//! Appends records to an output file, keeping a journal from which it can be repaired.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use hdf5::Dataset;
use hdf5::types::VarLenUnicode;

use super::contents::{history_in, id_in};
use super::failure::{Outcome, cannot_write};
use super::journal::{Identity, Journal};
use super::layout::PARAMETER;
use super::library::hdf5_options;
use super::mark::{FileMark, changes_before};
use super::snapshot::MetadataSnapshot;
use super::variables::kept_axes;
use super::{pieces, space};
use crate::case::Output;
use crate::error::Result;
use crate::model::Model;
use crate::real::Values;

/// A snapshot grows with its file. Past this size it is taken less often than at every record.
const SMALL_SNAPSHOT: usize = 1 << 18;
const LARGE_SNAPSHOT_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Record {
    pub time: f64,
    /// The start of a time mean's window.
    pub since: f64,
    pub variables: Variables,
}

pub(crate) enum Variables {
    Whole(Vec<Values>),
    /// The variables arrive one after another, each in pieces of whole chunks.
    Coming(Receiver<Values>),
}

/// An output file that is open in HDF5.
pub(super) struct OpenFile {
    file: hdf5::File,
    /// The variables, then the bounds of any time means, and last the time.
    datasets: Vec<Dataset>,
    variables: usize,
    pub times: Vec<f64>,
}

impl OpenFile {
    pub fn open(path: &Path, output: &Output, model: &Model) -> Outcome<Self> {
        // Each chunk is written once, so a cache would only hold memory.
        let file =
            hdf5_options().with_fapl(|access| access.chunk_cache(1, 0, 1.0)).open_rw(path)?;
        Self::new(file, output, model)
    }

    /// Fails if `open` would find the wrong variables. It only reads the file.
    pub fn check(path: &Path, output: &Output, model: &Model) -> Outcome {
        Self::new(hdf5_options().open(path)?, output, model).map(drop)
    }

    /// Fails unless the file has the output's variables, with their shapes and room to grow.
    fn new(file: hdf5::File, output: &Output, model: &Model) -> Outcome<Self> {
        let members = file.member_names()?;
        let times: Vec<f64> = file.dataset("time")?.read_raw()?;
        let variables = output.output_variables(model).iter().map(|variable| {
            let shape = variable.shape(&model.grid);
            (&*variable.quantity.name, kept_axes(variable).map(|axis| shape[axis]).collect())
        });
        let bounds = output.is_time_mean.then(|| ("time_bounds", vec![2]));
        let datasets = variables.chain(bounds).chain([("time", vec![])]).map(|(name, shape)| {
            let shape = [vec![times.len()], shape].concat();
            let is_there = members.iter().any(|member| member == name);
            let dataset = is_there.then(|| file.dataset(name)).transpose()?;
            let dataset = dataset.filter(|found| found.shape() == shape && found.is_resizable());
            dataset.ok_or_else(|| format!("`{name}` is missing, or has another shape").into())
        });
        let datasets = datasets.collect::<hdf5::Result<_>>()?;
        Ok(Self { file, datasets, variables: output.output_variables.len(), times })
    }

    /// Appends one of the records of `other`.
    pub fn copy_record(&self, other: &Self, number: usize) -> hdf5::Result<()> {
        for (to, from) in self.datasets.iter().zip(&other.datasets) {
            let (record, chunk) = (grow(to)?, to.chunk().unwrap_or_default());
            let length = record_length(to);
            let piece =
                chunk.get(1).map_or(1, |rows| rows * to.shape()[2..].iter().product::<usize>());
            for start in (0..length).step_by(piece) {
                let values =
                    pieces::read::<f64>(from, Some(number), start..length.min(start + piece))?;
                pieces::write(to, Some(record), start, &values)?;
            }
        }
        self.file.flush()
    }

    /// The room that one more record may take.
    fn record_bytes(&self) -> hdf5::Result<u64> {
        let sizes = self.datasets.iter().map(|it| Ok(record_length(it) * it.dtype()?.size()));
        Ok((sizes.sum::<hdf5::Result<usize>>()? + self.variables * (8 << 10)) as u64)
    }

    /// `overflows` is told the number of each variable that has an infinite value in f32.
    fn append(&self, record: &Record, overflows: &mut dyn FnMut(usize)) -> hdf5::Result<()> {
        let (variables, clocks) = self.datasets.split_at(self.variables);
        for (variable, dataset) in variables.iter().enumerate() {
            let (number, mut written) = (Some(grow(dataset)?), 0);
            let mut write = |values: &Values| {
                match values {
                    Values::F64(values) => pieces::write(dataset, number, written, values),
                    Values::F32(values) => {
                        // A fold is vectorised, which a search that stops early is not.
                        if values.iter().fold(false, |found, value| found | value.is_infinite()) {
                            overflows(variable);
                        }
                        pieces::write(dataset, number, written, values)
                    }
                }?;
                written += values.length();
                Ok::<_, hdf5::Error>(written == record_length(dataset))
            };
            match &record.variables {
                Variables::Whole(all) => drop(write(&all[variable])?),
                Variables::Coming(pieces) => {
                    while !write(&pieces.recv().map_err(|_| "a record was cut short")?)? {}
                }
            }
        }
        for dataset in clocks {
            let times = &[record.since, record.time][2 - dataset.ndim()..];
            pieces::write(dataset, Some(grow(dataset)?), 0, times)?;
        }
        self.file.flush()
    }
}

fn record_length(dataset: &Dataset) -> usize {
    dataset.shape()[1..].iter().product()
}

/// Makes room for one more record, and gives its number.
fn grow(dataset: &Dataset) -> hdf5::Result<usize> {
    let mut shape = dataset.shape();
    shape[0] += 1;
    dataset.resize(&shape[..]).map(|()| shape[0] - 1)
}

pub(super) struct RecordFile {
    path: PathBuf,
    open: OpenFile,
    bytes: File,
    journal: Journal,
    identity: Identity,
    layout: i32,
    /// How many records the run has come to, and the time of the last.
    reached: (usize, f64),
    /// The times of the records that an earlier attempt wrote, and this one has yet to reach.
    ahead: VecDeque<f64>,
    /// The latest snapshot in the journal, and when it was taken.
    snapshot: (MetadataSnapshot, Instant),
}

impl RecordFile {
    /// Starts the file's journal. Records after the time `reached` are an earlier attempt's.
    pub fn new(
        path: &Path,
        mut open: OpenFile,
        mut journal: Journal,
        (identity, layout): (Identity, i32),
        reached: f64,
    ) -> Outcome<Self> {
        let bytes = File::options().read(true).write(true).open(path)?;
        open.file.flush()?;
        let snapshot = MetadataSnapshot::capture(&bytes, &open.datasets)?;
        journal.found = Vec::new();
        journal.write(identity, &snapshot)?;
        let mut times = std::mem::take(&mut open.times);
        let ahead = times.split_off(times.partition_point(|time| *time <= reached)).into();
        let reached = (times.len(), times.pop().unwrap_or(0.0));
        let (path, snapshot) = (path.into(), (snapshot, Instant::now()));
        Ok(Self { path, open, bytes, journal, identity, layout, reached, ahead, snapshot })
    }

    fn take_snapshot(&mut self) -> Outcome {
        let snapshot = MetadataSnapshot::capture(&self.bytes, &self.open.datasets)?;
        self.journal.write(self.identity, &snapshot)?;
        self.snapshot = (snapshot, Instant::now());
        Ok(())
    }

    /// Whether the file's `history` notes any change to the case.
    pub fn notes_changes(&self) -> Outcome<bool> {
        Ok(!changes_before(&history_in(&self.open.file)?, f64::INFINITY).is_empty())
    }

    /// Replaces global attributes, and all those of `parameters`.
    pub fn annotate(
        &mut self,
        attributes: &[(&str, String)],
        parameters: &[(String, f64)],
    ) -> Outcome {
        let texts: usize = attributes.iter().map(|(_, text)| text.len()).sum();
        space::reserve(&self.bytes, (texts + 256 * parameters.len()) as u64)?;
        let file = &self.open.file;
        for name in file.attr_names()?.iter().filter(|name| name.starts_with(PARAMETER)) {
            file.delete_attr(name)?;
        }
        for (name, value) in parameters {
            file.new_attr::<f64>().shape(1).create(&**name)?.write(&[*value])?;
        }
        for (name, text) in attributes {
            file.delete_attr(name).ok();
            let text: VarLenUnicode = text.parse()?;
            file.new_attr::<VarLenUnicode>().create(*name)?.write_scalar(&text)?;
        }
        file.flush()?;
        self.take_snapshot()
    }

    /// A record that the file already has is passed over. After a failure the file is closed, with
    /// the records before this one.
    pub fn append(mut self, record: &Record, overflows: &mut dyn FnMut(usize)) -> Result<Self> {
        self.reached = (self.reached.0 + 1, record.time);
        if self.ahead.pop_front().is_some() {
            return Ok(self);
        }
        let size = self.open.record_bytes().map_err(|error| cannot_write(&self.path, error))?;
        space::reserve(&self.bytes, size).map_err(|error| cannot_write(&self.path, error))?;
        if let Err(error) = self.open.append(record, overflows) {
            drop(self.open);
            // If this fails too, the journal remains for a resumed run to try again.
            self.snapshot.0.restore(&self.bytes).ok();
            return Err(cannot_write(&self.path, error));
        }

        if self.snapshot.0.size() < SMALL_SNAPSHOT
            || self.snapshot.1.elapsed() > LARGE_SNAPSHOT_INTERVAL
        {
            self.take_snapshot().map_err(|error| cannot_write(&self.path, error))?;
        }
        Ok(self)
    }

    /// Forces the records to the disk.
    pub fn sync(&mut self) -> Result<FileMark> {
        let mut sync = || -> Outcome<FileMark> {
            self.take_snapshot()?;
            self.bytes.sync_all()?;
            Ok(FileMark {
                id: id_in(&self.open.file)?,
                layout: self.layout,
                records: self.reached.0,
                last_time: self.reached.1,
                history: Some(history_in(&self.open.file)?),
                snapshot: self.ahead.is_empty().then(|| self.snapshot.0.clone()),
            })
        };
        sync().map_err(|error| cannot_write(&self.path, error))
    }

    pub fn close(self) -> Result<()> {
        let Self { path, open: OpenFile { file, datasets, .. }, bytes, journal, .. } = self;
        drop(datasets);
        let close = || -> Outcome {
            file.close()?;
            // This gives back the room that was set aside.
            bytes.set_len(bytes.metadata()?.len())?;
            Ok(journal.remove()?)
        };
        close().map_err(|error| cannot_write(&path, error))
    }
}
