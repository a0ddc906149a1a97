//! All communication between the ranks of one run, which are processes or threads.
//!
//! Every rank makes its exchanges in the same order, and waits only for those that it exchanges with.
//! A rank that fails raises an alarm, which interrupts the others wherever they wait. All then agree
//! on one error, and discard the messages in flight, so nobody is left waiting.

mod collectives;
mod communicator;
mod launcher;
mod message;
#[cfg(feature = "mpi")]
mod mpi;
#[cfg(test)]
mod tests;
mod threads;
mod values;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub(crate) use communicator::{Communicator, Interrupted};
pub(crate) use launcher::{has_joined, join};
pub(crate) use message::{Direction, Message, Place};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// What one rank has sent, and how long it has spent on exchanges, waiting included.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Traffic {
    pub messages: u64,
    pub bytes: u64,
    /// The exchanges that no rank can leave before all have come.
    pub synchronisations: u64,
    pub seconds: f64,
}

impl Traffic {
    fn add(&mut self, lengths: impl Iterator<Item = usize>, synchronises: bool) {
        for bytes in lengths {
            self.messages += 1;
            self.bytes += bytes as u64;
        }
        self.synchronisations += u64::from(synchronises);
    }
}

#[derive(Default)]
struct State {
    /// A failure that every rank has heard of. It is kept until they conclude the work.
    failure: Option<Error>,
    is_signalled: bool,
    traffic: Traffic,
}

struct Group {
    communicator: Box<dyn Communicator>,
    place: Place,
    state: Mutex<State>,
}

/// One rank's link to the others. The default is a rank on its own, for which no call communicates.
#[derive(Clone, Default)]
pub(crate) struct Ranks(Option<Arc<Group>>);

impl std::fmt::Debug for Ranks {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.place().fmt(formatter)
    }
}

impl Group {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a `transfer`. If that is interrupted, the ranks drain before its memory is given back.
    fn transfer(
        &self,
        state: &mut State,
        transfer: impl FnOnce(&dyn Communicator) -> Result<(), Interrupted>,
    ) -> Result<()> {
        state.failure.clone().map_or(Ok(()), Err)?;
        match transfer(&*self.communicator) {
            Ok(()) => Ok(()),
            Err(Interrupted::Alarm) => self.agree(state, None),
            Err(Interrupted::Failed(error)) => self.agree(state, Some(&error)),
        }
    }

    /// Waits for every rank, and fails with the error of the lowest that has one.
    fn agree(&self, state: &mut State, own: Option<&Error>) -> Result<()> {
        state.failure.clone().map_or(Ok(()), Err)?;
        let (Place { rank, count, .. }, communicator) = (self.place, &self.communicator);
        own.iter().for_each(|_| communicator.raise_alarm());
        let claim = own.map_or(0, |_| count - rank) as u64;
        let [claim, signals] = communicator.largest([claim, state.is_signalled.into()]);
        state.is_signalled = signals > 0;
        state.traffic.synchronisations += 1;
        if claim == 0 {
            return Ok(());
        }
        communicator.drain();
        let (failed, mut report) =
            (count - claim as usize, own.map(Error::to_bytes).unwrap_or_default());
        let mut length = report.len();
        communicator.broadcast(failed, bytemuck::bytes_of_mut(&mut length));
        report.resize(length, 0);
        communicator.broadcast(failed, &mut report);
        let failure = own.filter(|_| failed == rank).cloned();
        let failure = failure.unwrap_or_else(|| Error::of_rank(failed, &report));
        Err(state.failure.insert(failure).clone())
    }
}

impl Ranks {
    pub fn over(communicator: Box<dyn Communicator>, place: Place) -> Self {
        Self(Some(Arc::new(Group { communicator, place, state: Mutex::default() })))
    }

    pub fn place(&self) -> Place {
        self.0.as_ref().map_or(Place::of_thread(0, 1), |group| group.place)
    }

    pub fn rank(&self) -> usize {
        self.place().rank
    }

    pub fn count(&self) -> usize {
        self.place().count
    }

    pub fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    /// Does and times `work`, unless this rank is alone.
    fn in_group(&self, work: impl FnOnce(&Group, &mut State) -> Result<()>) -> Result<()> {
        let Some(group) = &self.0 else { return Ok(()) };
        let (mut state, started) = (group.lock(), Instant::now());
        let result = work(group, &mut state);
        state.traffic.seconds += started.elapsed().as_secs_f64();
        result
    }

    /// Sends and receives. It counts as a synchronisation if every rank is heard from, this one too.
    pub fn exchange(&self, messages: &mut [Message]) -> Result<()> {
        self.in_group(|group, state| {
            let (Place { rank, count, .. }, all) = (group.place, messages.iter());
            let hears =
                |peer| all.clone().any(|it| it.direction == Direction::In && it.peer == peer);
            let leaving =
                all.clone().filter(|it| it.direction == Direction::Out && it.peer != rank);
            state.traffic.add(leaving.map(|message| message.bytes), (0..count).all(hears));
            group.transfer(state, |communicator| communicator.transfer(messages))
        })
    }

    /// Ends a piece of shared work. If any rank has failed in it or before, all get the same error.
    pub fn conclude<T>(&self, result: Result<T>) -> Result<T> {
        let agreed = self.in_group(|group, state| {
            let agreed = group.agree(state, result.as_ref().err());
            state.failure = None;
            agreed
        });
        agreed.and(result)
    }

    /// Ends a piece of shared work without waiting. Others hear of a failure when they next wait.
    pub fn conclude_if_failed<T>(&self, result: Result<T>) -> Result<T> {
        result.or_else(|error| self.conclude(Err(error)))
    }

    /// Notes that this rank has been signalled. The others learn of it when they next conclude.
    pub fn note_signal(&self) {
        self.0.iter().for_each(|group| group.lock().is_signalled = true);
    }

    pub fn is_signalled(&self) -> bool {
        self.0.as_ref().is_some_and(|group| group.lock().is_signalled)
    }

    /// This rank's traffic since the last call.
    pub fn take_traffic(&self) -> Traffic {
        self.0.as_ref().map(|group| std::mem::take(&mut group.lock().traffic)).unwrap_or_default()
    }

    /// Ends every rank at once, after a failure that leaves them unable to keep in step.
    pub fn abort(&self, status: u8) {
        self.0.iter().for_each(|group| group.communicator.abort(status));
    }

    /// Shuts MPI down. Nothing may be exchanged afterwards.
    pub fn finalize(&self) {
        self.0.iter().for_each(|group| group.communicator.finalize());
    }
}
