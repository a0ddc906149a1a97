//! Appends records to an output file, keeping a journal from which it can be repaired.

use std::collections::VecDeque;
use std::error::Error;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use hdf5::Dataset;
use hdf5::types::VarLenUnicode;

use super::image::{self, Image};
use super::journal::{Identity, Journal};
use super::{FileMark, cannot_write, pieces, space, unlocked_hdf5};
use crate::error::Result;
use crate::model::{Model, Output, Selection, X, Y, Z};
use crate::real::Values;

/// An image grows with its file. Past this size it is taken less often than at every record.
const SMALL_IMAGE: usize = 1 << 18;
const LARGE_IMAGE_INTERVAL: Duration = Duration::from_secs(1);

pub(super) type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub(crate) struct Record {
    pub time: f64,
    /// Where a time mean starts.
    pub since: f64,
    pub variables: Variables,
}

pub(crate) enum Variables {
    Whole(Vec<Values>),
    /// One after another, each in pieces of whole chunks.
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
    /// Fails unless the file has the output's variables, with their shapes and room to grow.
    pub fn open(path: &Path, output: &Output, model: &Model) -> hdf5::Result<Self> {
        // Each chunk is written once, so a cache would only hold memory.
        let file =
            unlocked_hdf5().with_fapl(|access| access.chunk_cache(1, 0, 1.0)).open_rw(path)?;
        let times: Vec<f64> = file.dataset("time")?.read_raw()?;
        let variables = output.extracts(model).iter().map(|extract| {
            let kept =
                [Z, Y, X].into_iter().filter(|axis| extract.selections[*axis] == Selection::Whole);
            (&*extract.quantity.name, kept.map(|axis| extract.shape(&model.grid)[axis]).collect())
        });
        let bounds = output.is_time_mean.then(|| ("time_bounds", vec![2]));
        let datasets = variables.chain(bounds).chain([("time", vec![])]).map(|(name, shape)| {
            let shape = [vec![times.len()], shape].concat();
            let dataset = file
                .dataset(name)
                .ok()
                .filter(|found| found.shape() == shape && found.is_resizable());
            dataset.ok_or_else(|| format!("`{name}` is missing, or has another shape").into())
        });
        Ok(Self {
            datasets: datasets.collect::<hdf5::Result<_>>()?,
            file,
            times,
            variables: output.extracts.len(),
        })
    }

    pub fn id_of(path: &Path) -> hdf5::Result<Option<i32>> {
        Ok(id_in(&unlocked_hdf5().open(path)?))
    }

    /// Appends one of the records of `other`.
    pub fn copy_record(&self, other: &Self, number: usize) -> hdf5::Result<()> {
        for (to, from) in self.datasets.iter().zip(&other.datasets) {
            let (record, chunk) = (grow(to)?, to.chunk().unwrap_or_default());
            let (length, piece) = (
                record_length(to),
                chunk.get(1).map_or(1, |rows| rows * to.shape()[2..].iter().product::<usize>()),
            );
            for start in (0..length).step_by(piece) {
                let values =
                    pieces::read::<f64>(from, Some(number), start..length.min(start + piece))?;
                pieces::write(to, Some(record), start, &values)?;
            }
        }
        self.file.flush()
    }

    pub fn chunks(&self) -> hdf5::Result<Vec<Range<u64>>> {
        image::chunks(&self.datasets)
    }

    fn record_bytes(&self) -> hdf5::Result<usize> {
        self.datasets
            .iter()
            .map(|dataset| Ok(record_length(dataset) * dataset.dtype()?.size()))
            .sum()
    }

    pub fn append(&self, record: &Record) -> hdf5::Result<()> {
        let (variables, clocks) = self.datasets.split_at(self.variables);
        for (variable, dataset) in variables.iter().enumerate() {
            let (number, mut written) = (Some(grow(dataset)?), 0);
            let mut write = |values: &Values| {
                match values {
                    Values::F64(values) => pieces::write(dataset, number, written, values),
                    Values::F32(values) => pieces::write(dataset, number, written, values),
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
            pieces::write(
                dataset,
                Some(grow(dataset)?),
                0,
                &[record.since, record.time][2 - dataset.ndim()..],
            )?;
        }
        self.file.flush()
    }
}

fn id_in(file: &hdf5::File) -> Option<i32> {
    file.attr("file_id").ok()?.read_raw().ok()?.first().copied()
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
    /// The times of the records beyond those, which an earlier attempt wrote.
    ahead: VecDeque<f64>,
    /// The latest in the journal, and when it was taken.
    image: (Image, Instant),
}

impl RecordFile {
    /// The run has come to the records up to the time `reached`.
    pub fn new(
        path: &Path,
        mut open: OpenFile,
        mut journal: Journal,
        (identity, layout): (Identity, i32),
        reached: f64,
    ) -> Outcome<Self> {
        let bytes = File::options().read(true).write(true).open(path)?;
        open.file.flush()?;
        let image = Image::capture(&bytes, &open.chunks()?)?;
        journal.write(identity, &image)?;
        let mut times = std::mem::take(&mut open.times);
        let ahead = times.split_off(times.partition_point(|time| *time <= reached)).into();
        let (reached, image) = ((times.len(), times.pop().unwrap_or(0.0)), (image, Instant::now()));
        Ok(Self {
            path: path.into(),
            open,
            bytes,
            journal,
            identity,
            layout,
            reached,
            ahead,
            image,
        })
    }

    fn take_image(&mut self) -> Outcome {
        let image = Image::capture(&self.bytes, &self.open.chunks()?)?;
        self.journal.write(self.identity, &image)?;
        self.image = (image, Instant::now());
        Ok(())
    }

    /// Replaces global attributes.
    pub fn annotate(&mut self, attributes: &[(&str, String)]) -> Outcome {
        space::reserve(
            &self.bytes,
            attributes.iter().map(|attribute| attribute.1.len() as u64).sum(),
        )?;
        let file = &self.open.file;
        for (name, text) in attributes {
            file.delete_attr(name).ok();
            file.new_attr::<VarLenUnicode>()
                .create(*name)?
                .write_scalar(&text.parse::<VarLenUnicode>()?)?;
        }
        file.flush()?;
        self.take_image()
    }

    /// A record that the file already has is passed over. After a failure the file is closed, with
    /// the records before this one.
    pub fn append(mut self, record: &Record) -> Result<Self> {
        self.reached = (self.reached.0 + 1, record.time);
        if self.ahead.pop_front().is_some() {
            return Ok(self);
        }
        let size = self.open.record_bytes().map_err(|error| cannot_write(&self.path, error))?
            + self.open.variables * (8 << 10);
        space::reserve(&self.bytes, size as u64)
            .map_err(|error| cannot_write(&self.path, error))?;
        if let Err(error) = self.open.append(record) {
            drop(self.open);
            // If this fails too, the journal remains for a resumed run to try again.
            self.image.0.restore(&self.bytes).ok();
            return Err(cannot_write(&self.path, error));
        }

        if self.image.0.size() < SMALL_IMAGE || self.image.1.elapsed() > LARGE_IMAGE_INTERVAL {
            self.take_image().map_err(|error| cannot_write(&self.path, error))?;
        }
        Ok(self)
    }

    /// Forces the records to the disk.
    pub fn sync(&mut self) -> Result<FileMark> {
        let synced = self.take_image().and_then(|()| Ok(self.bytes.sync_all()?));
        synced.map_err(|error| cannot_write(&self.path, error))?;
        Ok(FileMark {
            id: id_in(&self.open.file).unwrap_or_default(),
            layout: self.layout,
            records: self.reached.0,
            last_time: self.reached.1,
            image: self.ahead.is_empty().then(|| self.image.0.clone()),
        })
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
