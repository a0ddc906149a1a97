//! All that a run with a folder writes: its records and its checkpoints.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

use super::changes::Change;
use super::checkpoint::{self, Contents, Saved, StoredArray};
use super::clock::Clock;
use super::hardware::has_room_to_spare;
use super::recorder::Recorder;
use super::schedule::Schedule;
use super::unwritten;
use crate::case::{Interval, Plan};
use crate::dynamics::{Readable, Solver, Take};
use crate::error::Result;
use crate::output::{Continuation, Existing, NextCheckpoint, Provenance, RunFolder};

pub(super) struct Archive {
    // Dropped first, so that the files are closed before the folder is let go.
    pub recorder: Recorder,
    folder: RunFolder,
    provenance: Provenance,
    /// A line for each change to the case since its first start.
    changes: Vec<String>,
    /// When checkpoints are due. No step is shortened to land on one.
    schedules: Vec<Schedule>,
    last_checkpoint: Instant,
    /// Gets back the copy of the state, once the checkpoint that was started has been written.
    being_written: Option<mpsc::Receiver<Vec<Vec<f64>>>>,
}

impl Archive {
    pub fn open(
        plan: &Plan,
        mut folder: RunFolder,
        provenance: Provenance,
        clock: &Clock,
        saved: Option<Saved>,
        changes: &[Change],
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let changes = saved.as_ref().map_or(Ok(Vec::new()), |saved| saved.history(changes))?;
        let durations = saved.as_ref().map(|saved| saved.durations(plan)).transpose()?;
        let from = Continuation {
            checkpoint: saved.as_ref().map(|saved| &saved.checkpoint),
            time: clock.time,
            changes: &changes,
            redefinitions: saved.as_ref().map_or(&[], |saved| &saved.redefinitions),
        };
        let writer = folder.open_outputs(plan, &provenance, &from, warnings)?;
        warnings.extend(unwritten::foreseen(plan));
        let checkpoints = plan.checkpoints.unwrap_or_default();
        let intervals =
            [checkpoints.every.map(Interval::Time), checkpoints.every_steps.map(Interval::Steps)];
        let schedule = |interval| Schedule::new(interval, plan.timing.start).after(clock);
        Ok(Self {
            recorder: Recorder::new(plan, writer, clock, durations.as_deref()),
            folder,
            provenance,
            changes,
            schedules: intervals.into_iter().flatten().map(schedule).collect(),
            last_checkpoint: Instant::now(),
            being_written: None,
        })
    }

    pub fn is_checkpoint_due(&self, plan: &Plan, clock: &Clock) -> bool {
        let wall_time = plan.checkpoints.and_then(|checkpoints| checkpoints.every_wall_time);
        self.schedules.iter().any(|schedule| schedule.is_due(clock))
            || wall_time
                .is_some_and(|seconds| self.last_checkpoint.elapsed().as_secs_f64() >= seconds)
    }

    /// Writes a checkpoint. The records that are due must have been finished.
    pub fn write_checkpoint(
        &mut self,
        plan: &Plan,
        clock: &Clock,
        solver: &mut dyn Solver,
    ) -> Result<PathBuf> {
        let checkpoint = self.next_checkpoint(plan, clock)?;
        self.write_from_solver(checkpoint, clock, solver)
    }

    fn write_from_solver(
        &mut self,
        (next, contents): (NextCheckpoint, Contents),
        clock: &Clock,
        solver: &mut dyn Solver,
    ) -> Result<PathBuf> {
        let marks = self.recorder.writer.sync()?;
        let path = next.write(&marks, |to| {
            contents.save(to, &marks, |array, take| {
                solver.read_in_pieces(Readable::StateArray(array.source), array.piece(), take)
            })
        })?;
        self.note_checkpoint(clock);
        Ok(path)
    }

    /// Writes a checkpoint from a copy of the state while the run steps on, if the host has room for that.
    pub fn start_checkpoint(
        &mut self,
        plan: &Plan,
        clock: &Clock,
        solver: &mut dyn Solver,
    ) -> Result<()> {
        // There is only ever one copy, and its memory serves each checkpoint in turn.
        let returned = self.being_written.take().and_then(|written| written.recv().ok());
        self.recorder.writer.check()?;
        let (next, contents) = self.next_checkpoint(plan, clock)?;
        let mut copies = returned.unwrap_or_default();
        copies.resize(contents.arrays.len(), Vec::new());
        let lengths = || contents.arrays.iter().map(|array| array.source.length(&plan.model));
        let lacking = lengths().zip(&copies).filter(|(length, copy)| *length != copy.len());
        if !has_room_to_spare(lacking.map(|(length, _)| length * size_of::<f64>()).sum()) {
            drop(copies);
            return self.write_from_solver((next, contents), clock, solver).map(drop);
        }
        for ((array, length), copy) in contents.arrays.iter().zip(lengths()).zip(&mut copies) {
            if copy.len() != length {
                *copy = vec![0.0; length];
            }
            solver.read_into(array.source, copy)?;
        }
        let (give_back, written) = mpsc::channel();
        self.being_written = Some(written);
        self.note_checkpoint(clock);
        self.recorder.writer.after_sync(move |marks| {
            let mut unwritten = copies.iter().map(Vec::as_slice);
            let read = |array: &StoredArray, take: &mut Take| {
                unwritten.next().unwrap_or_default().chunks(array.piece()).try_for_each(take)
            };
            next.write(&marks, |to| contents.save(to, &marks, read))?;
            give_back.send(copies).ok();
            Ok(())
        })
    }

    fn next_checkpoint(
        &mut self,
        plan: &Plan,
        clock: &Clock,
    ) -> Result<(NextCheckpoint, Contents)> {
        let bytes = checkpoint::checkpoint_bytes(plan, self.provenance.precision);
        let keep = plan.checkpoints.unwrap_or_default().keep;
        Ok((
            self.folder.next_checkpoint((clock.time, clock.steps), bytes, keep)?,
            Contents::new(plan, &self.provenance, &self.changes, clock, &self.recorder.durations()),
        ))
    }

    fn note_checkpoint(&mut self, clock: &Clock) {
        self.schedules.iter_mut().for_each(|schedule| *schedule = schedule.after(clock));
        self.last_checkpoint = Instant::now();
    }

    /// Leaves what a resumed run needs to see that this one has ended. Gives any warnings.
    pub fn finish(
        &mut self,
        plan: &Plan,
        clock: &Clock,
        solver: &mut dyn Solver,
    ) -> Result<Vec<String>> {
        let marks = self.recorder.writer.sync()?;
        let wants_checkpoint = plan.checkpoints.is_some()
            || self.folder.existing == Existing::Resume
            || !self.folder.checkpoints()?.is_empty();
        if wants_checkpoint {
            self.write_checkpoint(plan, clock, solver)?;
        }
        self.recorder.writer.close()?;
        if !wants_checkpoint {
            self.folder.mark_finished(plan, &marks)?;
        }
        Ok(unwritten::found(plan, clock, &marks))
    }
}
