//! A checkpoint as a file: HDF5 arrays, each with a checksum. docs/restart.md lists them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use hdf5::{Dataset, Group, H5Type};
use sha2::{Digest, Sha256};

use super::image::Image;
use super::records::Outcome;
use super::{cannot_write, pieces, space, unlocked_hdf5};
use crate::error::{Error, Result};
use crate::real::Real;
use crate::solver::Take;

/// Raised when a reader of the earlier format would misread the new one.
const FORMAT_VERSION: i32 = 1;

/// A checkpoint in the making. It has its name only once it is whole and on the disk.
pub(crate) struct CheckpointWriter {
    file: Option<hdf5::File>,
    partial: PathBuf,
    path: PathBuf,
}

/// How far an output's file had got at a checkpoint.
pub(crate) struct FileMark {
    pub(super) id: i32,
    pub(super) layout: i32,
    pub(super) records: usize,
    pub(super) last_time: f64,
    /// Of the file with just those records, unless it had later ones already.
    pub(super) image: Option<Image>,
}

impl FileMark {
    pub fn bytes(&self) -> u64 {
        self.image.as_ref().map_or(0, |image| 2 * image.size() as u64)
    }
}

fn mark_paths(output: &str) -> [String; 2] {
    ["file", "image"].map(|name| format!("run-state/output/{output}/{name}"))
}

impl CheckpointWriter {
    /// It will hold about `bytes`.
    pub(super) fn create(partial: PathBuf, path: PathBuf, time: f64, bytes: u64) -> Result<Self> {
        let mut writer = Self { file: None, partial, path };
        let mut create = || -> Outcome {
            space::check_room(&writer.partial, bytes)?;
            let file = writer.file.insert(unlocked_hdf5().create(&writer.partial)?);
            file.new_attr::<i32>().create("format_version")?.write_scalar(&FORMAT_VERSION)?;
            Ok(file.new_attr::<f64>().create("time")?.write_scalar(&time)?)
        };
        create().map_err(|error| cannot_write(&writer.path, error))?;
        Ok(writer)
    }

    /// `fill` must hand all the values to its argument, in pieces of whole levels.
    fn put<T: H5Type + Pod>(
        &self,
        name: &str,
        shape: &[usize],
        fill: impl FnOnce(&mut dyn FnMut(&[T]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let failure = |error| cannot_write(&self.path, error);
        let dataset = file.new_dataset::<T>().shape(shape).create(name).map_err(failure)?;
        let (mut hash, mut written) = (Sha256::new(), 0);
        fill(&mut |values| {
            hash.update(bytemuck::cast_slice::<T, u8>(values));
            written += values.len();
            pieces::write(&dataset, None, written - values.len(), values).map_err(failure)
        })?;
        let digest = hash.finalize();
        let checksum = dataset.new_attr::<u8>().shape(digest.len()).create("sha256");
        checksum.and_then(|checksum| checksum.write_raw(&digest[..])).map_err(failure)
    }

    /// The same, for values that are stored in the precision `T`.
    pub fn put_pieces<T: H5Type + Real>(
        &self,
        name: &str,
        shape: &[usize],
        fill: impl FnOnce(&mut Take) -> Result<()>,
    ) -> Result<()> {
        self.put(name, shape, |put| {
            fill(&mut |values| put(&values.iter().map(|value| T::of(*value)).collect::<Vec<_>>()))
        })
    }

    pub fn put_list<T: H5Type + Pod>(&self, name: &str, values: &[T]) -> Result<()> {
        self.put(name, &[values.len()], |put| values.chunks(values.len().max(1)).try_for_each(put))
    }

    pub fn put_mark(&self, output: &str, mark: &FileMark) -> Result<()> {
        let [file, image] = mark_paths(output);
        self.put_list(
            &file,
            &[mark.id.into(), mark.layout.into(), mark.records as f64, mark.last_time],
        )?;
        mark.image.iter().try_for_each(|own| self.put_list(&image, &own.encode()))
    }

    pub(super) fn commit(mut self) -> Result<()> {
        let mut commit = || -> Outcome {
            self.file.take().map(hdf5::File::close).transpose()?;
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
    pub path: PathBuf,
}

impl Checkpoint {
    /// The inner error says how it is damaged.
    pub(super) fn open(path: &Path) -> Result<Result<Self, String>> {
        let open = || -> Outcome<(i32, Self)> {
            let file = unlocked_hdf5().open(path)?;
            let version = file.attr("format_version")?.read_scalar()?;
            if version == FORMAT_VERSION {
                verify(&file)?;
            }
            Ok((version, Self { file, path: path.into() }))
        };
        match open() {
            Ok((FORMAT_VERSION, checkpoint)) => Ok(Ok(checkpoint)),
            Ok((version, _)) => Err(Error::input(format!(
                "{} has format {version}, and this version of Halocline reads format {FORMAT_VERSION}",
                path.display(),
            ))),
            Err(error) => Ok(Err(error.to_string())),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.file.dataset(name).is_ok()
    }

    pub fn get<T: H5Type>(&self, name: &str) -> Result<Vec<T>> {
        self.file
            .dataset(name)
            .and_then(|dataset| dataset.read_raw())
            .map_err(|error| self.unusable(name, error))
    }

    /// An array that must have `length` values.
    pub fn get_exactly<T: H5Type>(&self, name: &str, length: usize) -> Result<Vec<T>> {
        self.get_part(name, length, 0..length)
    }

    /// Some whole levels of such an array.
    pub fn get_part<T: H5Type>(
        &self,
        name: &str,
        length: usize,
        part: Range<usize>,
    ) -> Result<Vec<T>> {
        let read = || {
            let dataset = self.file.dataset(name)?;
            let values = if dataset.size() == length {
                pieces::read(&dataset, None, part.clone())?
            } else {
                Vec::new()
            };
            if values.len() == part.len() {
                Ok(values)
            } else {
                Err("it has the wrong size".into())
            }
        };
        read().map_err(|error: hdf5::Error| self.unusable(name, error))
    }

    pub fn text(&self, name: &str) -> Result<String> {
        String::from_utf8(self.get(name)?).map_err(|error| self.unusable(name, error))
    }

    pub(super) fn mark(&self, output: &str) -> Option<FileMark> {
        let [file, image] = mark_paths(output);
        let [id, layout, records, last_time] = self.get::<f64>(&file).ok()?.try_into().ok()?;
        let image = self.get(&image).ok().and_then(|encoded| Image::decode(&encoded));
        Some(FileMark {
            id: id as i32,
            layout: layout as i32,
            records: records as usize,
            last_time,
            image,
        })
    }

    fn unusable(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        Error::input(format!("cannot read `{name}` from {}: {cause}", self.path.display()))
    }
}

/// Each member is opened by its name, since a listing of datasets passes over a damaged one.
fn verify(group: &Group) -> Outcome {
    fn digest<T: H5Type + Pod>(dataset: &Dataset) -> hdf5::Result<Vec<u8>> {
        let mut hash = Sha256::new();
        for piece in pieces::ranges(&dataset.shape()) {
            hash.update(bytemuck::cast_slice::<T, u8>(&pieces::read(dataset, None, piece)?));
        }
        Ok(hash.finalize().to_vec())
    }
    for name in group.member_names()? {
        if let Ok(inner) = group.group(&name) {
            verify(&inner)?;
            continue;
        }
        let dataset = group.dataset(&name)?;
        let found = match dataset.dtype()? {
            kind if kind.is::<f64>() => digest::<f64>(&dataset),
            kind if kind.is::<f32>() => digest::<f32>(&dataset),
            kind if kind.is::<u64>() => digest::<u64>(&dataset),
            _ => digest::<u8>(&dataset),
        }?;
        if found != dataset.attr("sha256")?.read_raw::<u8>()? {
            return Err(format!("the checksum of `{name}` is wrong").into());
        }
    }
    Ok(())
}
