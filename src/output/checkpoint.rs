//! A checkpoint as a file: HDF5 arrays, each with a checksum. docs/restart.md lists them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use bytemuck::Pod;
use hdf5::{Dataset, Group, H5Type, LocationType};
use sha2::{Digest, Sha256};

use super::failure::{Outcome, cannot_write, unless_damaged};
use super::library::hdf5_options;
use super::mark::FileMark;
use super::snapshot::MetadataSnapshot;
use super::{pieces, space};
use crate::dynamics::Take;
use crate::error::{Error, Result};
use crate::real::Real;

/// Raised when a reader of the earlier format would misread the new one.
const FORMAT_VERSION: i32 = 1;
/// An array of this many bytes takes longer to reach the disk than a sync takes to start.
const LARGE_ARRAY: usize = 64 << 20;

/// A checkpoint in the making. It has its name only once it is whole and on the disk.
pub(crate) struct CheckpointWriter {
    file: Option<hdf5::File>,
    partial: PathBuf,
    path: PathBuf,
    /// Threads that send each large array to the disk while the next is stored.
    syncing: RefCell<Vec<JoinHandle<io::Result<()>>>>,
}

fn mark_paths(output: &str) -> [String; 3] {
    ["file", "history", "image"].map(|name| format!("run-state/output/{output}/{name}"))
}

fn joined<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl CheckpointWriter {
    /// Fails unless the disk has room for about `bytes`.
    pub(super) fn create(partial: PathBuf, path: PathBuf, time: f64, bytes: u64) -> Result<Self> {
        let mut writer = Self { file: None, partial, path, syncing: RefCell::default() };
        let mut create = || -> Outcome {
            space::check_room(&writer.partial, bytes)?;
            let file = writer.file.insert(hdf5_options().create(&writer.partial)?);
            file.new_attr::<i32>().create("format_version")?.write_scalar(&FORMAT_VERSION)?;
            Ok(file.new_attr::<f64>().create("time")?.write_scalar(&time)?)
        };
        create().map_err(|error| cannot_write(&writer.path, error))?;
        Ok(writer)
    }

    /// Stores an array and its checksum. `fill` hands over its values, in pieces of whole levels.
    fn put<T: H5Type + Pod + Send>(
        &self,
        name: &str,
        shape: &[usize],
        fill: impl FnOnce(&mut dyn FnMut(Vec<T>) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let failure = |error| cannot_write(&self.path, error);
        let dataset = file.new_dataset::<T>().shape(shape).create(name).map_err(failure)?;
        let unstarted = |error: io::Error| cannot_write(&self.path, error);
        // Hashing takes as long as writing, so the two run side by side.
        let (stored, to_hash) = mpsc::sync_channel::<Vec<T>>(1);
        let hashing = thread::Builder::new().spawn(move || {
            let add = |hash: Sha256, piece: Vec<T>| hash.chain_update(bytemuck::cast_slice(&piece));
            to_hash.iter().fold(Sha256::new(), add).finalize()
        });
        let (hashing, mut written) = (hashing.map_err(unstarted)?, 0);
        fill(&mut |values| {
            pieces::write(&dataset, None, written, &values).map_err(failure)?;
            written += values.len();
            stored.send(values).ok();
            Ok(())
        })?;
        drop(stored);
        if written * size_of::<T>() >= LARGE_ARRAY {
            let partial = self.partial.clone();
            let sync = thread::Builder::new().spawn(|| std::fs::File::open(partial)?.sync_data());
            self.syncing.borrow_mut().push(sync.map_err(unstarted)?);
        }
        let digest = joined(hashing);
        let checksum = dataset.new_attr::<u8>().shape(digest.len()).create("sha256");
        checksum.and_then(|checksum| checksum.write_raw(&digest[..])).map_err(failure)
    }

    /// Stores an array in the precision `T`. `fill` hands over its values, in pieces of whole levels.
    pub fn put_pieces<T: H5Type + Real>(
        &self,
        name: &str,
        shape: &[usize],
        fill: impl FnOnce(&mut Take) -> Result<()>,
    ) -> Result<()> {
        self.put(name, shape, |put| {
            fill(&mut |values| put(values.iter().map(|value| T::of(*value)).collect()))
        })
    }

    pub fn put_list<T: H5Type + Pod + Send>(&self, name: &str, values: &[T]) -> Result<()> {
        self.put(name, &[values.len()], |put| {
            values.chunks(values.len().max(1)).map(Vec::from).try_for_each(put)
        })
    }

    pub fn put_mark(&self, output: &str, mark: &FileMark) -> Result<()> {
        let [file, history, snapshot] = mark_paths(output);
        self.put_list(&file, &mark.to_numbers())?;
        mark.history.iter().try_for_each(|text| self.put_list(&history, text.as_bytes()))?;
        mark.snapshot.iter().try_for_each(|own| self.put_list(&snapshot, &own.encode()))
    }

    pub(super) fn commit(mut self) -> Result<()> {
        let mut commit = || -> Outcome {
            self.file.take().map(hdf5::File::close).transpose()?;
            // The system tells only one sync of a failure.
            self.syncing.take().into_iter().try_for_each(joined)?;
            std::fs::File::open(&self.partial)?.sync_all()?;
            std::fs::rename(&self.partial, &self.path)?;
            // Not every file system can sync a folder.
            self.path.parent().and_then(|folder| std::fs::File::open(folder).ok()?.sync_all().ok());
            Ok(())
        };
        commit().map_err(|error| cannot_write(&self.path, error))
    }
}

impl Drop for CheckpointWriter {
    fn drop(&mut self) {
        self.file = None;
        std::fs::remove_file(&self.partial).ok();
    }
}

/// A checkpoint whose every checksum has been found right.
pub(crate) struct Checkpoint {
    file: hdf5::File,
    datasets: BTreeSet<String>,
    pub path: PathBuf,
}

impl Checkpoint {
    /// The inner error says how the checkpoint is damaged.
    pub(super) fn open(path: &Path) -> Result<Result<Self, String>> {
        let open = || -> Outcome<(i32, Self)> {
            let file = hdf5_options().open(path)?;
            let version = file.attr("format_version")?.read_scalar()?;
            let mut datasets = BTreeSet::new();
            if version == FORMAT_VERSION {
                verify(&file, "", &mut datasets)?;
            }
            Ok((version, Self { file, datasets, path: path.into() }))
        };
        match unless_damaged(path, open())? {
            Ok((FORMAT_VERSION, checkpoint)) => Ok(Ok(checkpoint)),
            Ok((version, _)) => Err(Error::input(format!(
                "{} has format {version}, and this version of Halocline reads format {FORMAT_VERSION}",
                path.display(),
            ))),
            Err(damage) => Ok(Err(damage)),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.datasets.contains(name)
    }

    pub fn get<T: H5Type>(&self, name: &str) -> Result<Vec<T>> {
        self.read(name, || Ok(self.file.dataset(name)?.read_raw()?))
    }

    /// Reads an array that must have `N` values.
    pub fn get_array<T: H5Type + Copy, const N: usize>(&self, name: &str) -> Result<[T; N]> {
        self.get_part(name, N, 0..N).map(|values| std::array::from_fn(|index| values[index]))
    }

    /// Reads some whole levels of an array that must have `length` values.
    pub fn get_part<T: H5Type>(
        &self,
        name: &str,
        length: usize,
        part: Range<usize>,
    ) -> Result<Vec<T>> {
        self.read(name, || {
            let dataset = self.file.dataset(name)?;
            let is_whole = dataset.size() == length;
            let values =
                if is_whole { pieces::read(&dataset, None, part.clone())? } else { vec![] };
            (values.len() == part.len()).then_some(values).ok_or("it has the wrong size".into())
        })
    }

    pub fn text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.get(name)?).into())
    }

    /// How far an output's file had got, or `None` if the case had no such output.
    pub(super) fn mark(&self, output: &str) -> Result<Option<FileMark>> {
        let [file, history, snapshot] = mark_paths(output);
        if !self.has(&file) {
            return Ok(None);
        }
        let numbers = self.get_array(&file)?;
        let snapshot = self.has(&snapshot).then(|| self.get(&snapshot)).transpose()?;
        Ok(Some(FileMark {
            history: self.has(&history).then(|| self.text(&history)).transpose()?,
            snapshot: snapshot.and_then(|encoded| MetadataSnapshot::decode(&encoded)),
            ..FileMark::from_numbers(numbers)
        }))
    }

    fn read<T>(&self, name: &str, read: impl FnOnce() -> Outcome<T>) -> Result<T> {
        unless_damaged(&self.path, read())?.map_err(|cause| {
            Error::input(format!("cannot read `{name}` from {}: {cause}", self.path.display()))
        })
    }
}

/// Checks every checksum under `group`, whose path is `prefix`, and notes each dataset in `found`.
/// Each member is opened by its name, since a listing of datasets passes over a damaged one.
fn verify(group: &Group, prefix: &str, found: &mut BTreeSet<String>) -> Outcome {
    fn digest<T: H5Type + Pod>(dataset: &Dataset) -> hdf5::Result<Vec<u8>> {
        let mut hash = Sha256::new();
        for piece in pieces::ranges(&dataset.shape()) {
            hash.update(bytemuck::cast_slice::<T, u8>(&pieces::read(dataset, None, piece)?));
        }
        Ok(hash.finalize().to_vec())
    }
    for name in group.member_names()? {
        if group.loc_type_by_name(&name)? == LocationType::Group {
            verify(&group.group(&name)?, &format!("{prefix}{name}/"), found)?;
            continue;
        }
        let dataset = group.dataset(&name)?;
        let checksum = match dataset.dtype()? {
            kind if kind.is::<f64>() => digest::<f64>(&dataset),
            kind if kind.is::<f32>() => digest::<f32>(&dataset),
            kind if kind.is::<u64>() => digest::<u64>(&dataset),
            _ => digest::<u8>(&dataset),
        }?;
        if checksum != dataset.attr("sha256")?.read_raw::<u8>()? {
            return Err(format!("the checksum of `{name}` is wrong").into());
        }
        found.insert(format!("{prefix}{name}"));
    }
    Ok(())
}
