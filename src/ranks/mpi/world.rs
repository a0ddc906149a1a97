//! Transfers through MPI, which an alarm can interrupt.
//!
//! MPI cannot cancel a send or a collective. So each rank counts those that it has started, and a
//! drain completes whichever another rank has left unmatched.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::ffi::{self, MPI_Request};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator as _, CommunicatorCollectives, Root, Source};

use crate::ranks::{Communicator, Direction, Interrupted, Message};

/// MPI counts in 32 bits.
const LONGEST_MESSAGE: usize = 1 << 30;
/// The tags of messages.
const DATA: c_int = 0;
const ALARM: c_int = 1;

pub(super) struct World(Mutex<State>);

struct State {
    /// For what no alarm interrupts, which must not be matched with an all-to-all that one has. It
    /// is freed before MPI is shut down.
    session: Option<(SimpleCommunicator, Universe)>,
    /// The requests that have not been waited for. A receive has its sender.
    pending: Vec<(MPI_Request, Option<usize>)>,
    /// For each peer, how many sends and receives have been started.
    sent: Vec<usize>,
    received: Vec<usize>,
    /// How many all-to-alls have been started, and the bytes in a block of the last.
    all_to_alls: [usize; 2],
}

// SAFETY: MPI was started for calls from any thread, one at a time, which the lock sees to.
unsafe impl Send for State {}

impl World {
    pub fn new(universe: Universe) -> Self {
        let (world, none) = (universe.world(), vec![0; universe.world().size() as usize]);
        Self(Mutex::new(State {
            session: Some((world.duplicate(), universe)),
            pending: Vec::new(),
            sent: none.clone(),
            received: none,
            all_to_alls: [0; 2],
        }))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// # Safety
    /// The bytes must be on loan until the request has been waited for.
    unsafe fn start(
        &mut self,
        way: Direction,
        peer: usize,
        tag: c_int,
        (at, bytes): (*mut u8, usize),
    ) {
        let (at, bytes, rank) = (at.cast(), bytes as c_int, peer as c_int);
        // SAFETY: the caller's promise.
        unsafe {
            let (kind, world) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_COMM_WORLD);
            let mut request = ffi::RSMPI_REQUEST_NULL;
            if way == Direction::Out {
                ffi::MPI_Isend(at, bytes, kind, rank, tag, world, &mut request);
                self.sent[peer] += 1;
            } else {
                ffi::MPI_Irecv(at, bytes, kind, rank, tag, world, &mut request);
                self.received[peer] += 1;
            }
            self.pending.push((request, (way == Direction::In).then_some(peer)));
        }
    }

    /// # Safety
    /// As for [`Self::start`].
    unsafe fn start_all_to_all(&mut self, outgoing: &[u8], incoming: &mut [u8]) {
        let block = outgoing.len() / self.sent.len();
        self.all_to_alls = [self.all_to_alls[0] + 1, block];
        let (from, to, block) =
            (outgoing.as_ptr().cast(), incoming.as_mut_ptr().cast(), block as c_int);
        // SAFETY: the caller's promise.
        unsafe {
            let (kind, world) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_COMM_WORLD);
            let mut request = ffi::RSMPI_REQUEST_NULL;
            ffi::MPI_Ialltoall(from, block, kind, to, block, kind, world, &mut request);
            self.pending.push((request, None));
        }
    }

    fn is_done(&mut self) -> bool {
        while let Some((request, _)) = self.pending.last_mut() {
            let mut is_complete = 0;
            // SAFETY: the request is live, and is forgotten once it is complete.
            unsafe { ffi::MPI_Test(request, &mut is_complete, ffi::RSMPI_STATUS_IGNORE) };
            if is_complete == 0 {
                return false;
            }
            self.pending.pop();
        }
        true
    }

    fn wait(&mut self) -> Result<(), Interrupted> {
        let world = SimpleCommunicator::world();
        while !self.is_done() {
            if world.any_process().immediate_probe_with_tag(ALARM).is_some() {
                return Err(Interrupted::Alarm);
            }
        }
        Ok(())
    }

    /// The last goes first, or an earlier message could land in it.
    fn cancel_receives(&mut self) {
        let receives = self.pending.iter_mut().rev();
        for (request, peer) in receives.filter_map(|(request, peer)| Some((request, (*peer)?))) {
            let (mut status, mut is_cancelled) = (MaybeUninit::uninit(), 0);
            // SAFETY: the request is live, and the wait fills in the status and leaves it null.
            unsafe {
                ffi::MPI_Cancel(request);
                ffi::MPI_Wait(request, status.as_mut_ptr());
                ffi::MPI_Test_cancelled(status.as_ptr(), &mut is_cancelled);
            }
            self.received[peer] -= usize::from(is_cancelled != 0);
        }
    }
}

impl Communicator for World {
    fn transfer(&self, messages: &mut [Message]) -> Result<(), Interrupted> {
        let mut state = self.lock();
        for way in [Direction::In, Direction::Out] {
            for message in messages.iter().filter(|message| message.direction == way) {
                for start in (0..message.bytes).step_by(LONGEST_MESSAGE) {
                    let bytes = LONGEST_MESSAGE.min(message.bytes - start);
                    let part = (message.address.wrapping_add(start), bytes);
                    // SAFETY: the message lends these bytes until the wait, or else the drain.
                    unsafe { state.start(way, message.peer, DATA, part) };
                }
            }
        }
        state.wait()
    }

    fn all_to_all(
        &self,
        outgoing: &[u8],
        incoming: &mut [u8],
        _: usize,
    ) -> Result<(), Interrupted> {
        let mut state = self.lock();
        // SAFETY: both are on loan until the wait, or else the drain.
        unsafe { state.start_all_to_all(outgoing, incoming) };
        state.wait()
    }

    fn raise_alarm(&self) {
        let mut state = self.lock();
        for peer in 0..state.sent.len() {
            // SAFETY: an alarm has no bytes.
            unsafe { state.start(Direction::Out, peer, ALARM, (std::ptr::dangling_mut(), 0)) };
        }
    }

    fn largest(&self, values: [u64; 2]) -> [u64; 2] {
        let mut largest = values;
        if let Some((all, _)) = &self.lock().session {
            all.all_reduce_into(&values, &mut largest, SystemOperation::max());
        }
        largest
    }

    fn broadcast(&self, from: usize, bytes: &mut [u8]) {
        if let Some((all, _)) = &self.lock().session {
            let root = all.process_at_rank(from as mpi::Rank);
            bytes.chunks_mut(LONGEST_MESSAGE).for_each(|part| root.broadcast_into(part));
        }
    }

    fn drain(&self) {
        let mut state = self.lock();
        state.cancel_receives();
        let [started, block] = state.all_to_alls;
        let own: Vec<usize> = state.sent.iter().flat_map(|sent| [*sent, started, block]).collect();
        let mut others = own.clone();
        state.session.iter().for_each(|(all, _)| all.all_to_all_into(&own[..], &mut others[..]));
        let world = SimpleCommunicator::world();
        for (peer, other) in others.chunks(3).enumerate() {
            for _ in state.received[peer]..other[0] {
                world.process_at_rank(peer as mpi::Rank).receive_vec::<u8>();
            }
            state.received[peer] = other[0];
        }
        // No rank ends an all-to-all before all have started it, so none is more than one behind.
        let missed = others.chunks(3).find(|other| other[1] > started);
        let zeros = vec![0; missed.map_or(0, |other| other[2] * state.sent.len())];
        let mut ignored = zeros.clone();
        if missed.is_some() {
            // SAFETY: both outlive the wait below.
            unsafe { state.start_all_to_all(&zeros, &mut ignored) };
        }
        while !state.is_done() {}
    }

    fn abort(&self, status: u8) {
        SimpleCommunicator::world().abort(status.into())
    }

    fn finalize(&self) {
        self.lock().session = None;
    }
}
