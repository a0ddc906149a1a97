//! The files that a run writes. docs/output.md and docs/restart.md describe them.

mod checkpoint;
mod destination;
mod folder;
mod image;
mod journal;
mod pieces;
mod records;
mod reopen;
mod skeleton;
mod space;
mod trajectories;
mod writer;

use std::fmt::Display;
use std::path::Path;

pub(crate) use checkpoint::{Checkpoint, CheckpointWriter, FileMark};
pub(crate) use destination::Destination;
pub(crate) use folder::{Existing, RunFolder};
pub(crate) use pieces::piece_length;
pub(crate) use reopen::Continuation;
pub(crate) use skeleton::layout_id;
pub(crate) use trajectories::TRAJECTORY;
pub(crate) use writer::{Writer, buffered_records};

use crate::error::Error;
use crate::real::Precision;

/// How a file's numbers were computed.
#[derive(Clone, Debug)]
pub(crate) struct Provenance {
    pub backend: &'static str,
    /// Rank 0's.
    pub hardware: String,
    /// Another count gives other round-off, and so in time another flow.
    pub ranks: usize,
    pub precision: Precision,
}

fn cannot_write(path: &Path, cause: impl Display) -> Error {
    Error::other(format!("cannot write {}: {cause}", path.display()))
        .help("check the folder's permissions, and the free space or quota; then use --resume")
}

/// Opens files without HDF5's lock, by which a reader and a writer would refuse each other.
fn unlocked_hdf5() -> hdf5::FileBuilder {
    // HDF5 prints its own trace of every failure, even expected ones, until each thread says not to.
    hdf5::silence_errors(true);
    let mut builder = hdf5::File::with_options();
    // From version 1.8 on, its structures have checksums.
    builder.with_fapl(|access| access.file_locking(false).libver_v18());
    builder
}
