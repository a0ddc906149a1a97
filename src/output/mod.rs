//! The files that a run writes. docs/output.md and docs/restart.md describe them.

mod checkpoint;
mod checkpoint_folder;
mod contents;
mod destination;
mod failure;
mod finished;
mod folder;
mod journal;
mod layout;
mod library;
mod mark;
mod pieces;
mod records;
mod reopen;
mod repair;
mod snapshot;
mod space;
mod trajectories;
mod variables;
mod writer;

pub(crate) use checkpoint::{Checkpoint, CheckpointWriter};
pub(crate) use checkpoint_folder::NextCheckpoint;
pub(crate) use destination::Destination;
pub(crate) use finished::Finished;
pub(crate) use folder::{Existing, RunFolder};
pub(crate) use layout::{Provenance, layout_id};
pub(crate) use mark::{FileMark, history_line};
pub(crate) use pieces::piece_length;
pub(crate) use reopen::Continuation;
pub(crate) use writer::{Writer, buffered_records};
