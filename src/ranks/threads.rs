//! Ranks that are threads of one process. A receiver copies straight from the sender's memory.

use std::collections::VecDeque;
use std::sync::{Arc, Barrier, Condvar, Mutex, MutexGuard, PoisonError};

use super::message::Offer;
use super::{Communicator, Direction, Interrupted, Message, Place, Ranks};

#[derive(Default)]
struct Mailboxes {
    /// For each receiver and sender, the messages that wait.
    offers: Vec<Vec<VecDeque<Offer>>>,
    /// For each sender, how many of its messages have not been copied yet.
    uncopied: Vec<usize>,
    has_alarm: bool,
    /// Each rank's part in a collective.
    contributions: Vec<Vec<u8>>,
}

struct Shared {
    mailboxes: Mutex<Mailboxes>,
    /// One for each rank, which is woken when its messages change.
    changed: Vec<Condvar>,
    barrier: Barrier,
}

struct Thread {
    rank: usize,
    shared: Arc<Shared>,
}

impl Ranks {
    /// Gives `count` ranks, each of which needs a thread of its own.
    pub fn of_threads(count: usize) -> Vec<Self> {
        let shared = Arc::new(Shared {
            mailboxes: Mutex::new(Mailboxes {
                offers: vec![vec![VecDeque::new(); count]; count],
                uncopied: vec![0; count],
                has_alarm: false,
                contributions: vec![Vec::new(); count],
            }),
            changed: (0..count).map(|_| Condvar::new()).collect(),
            barrier: Barrier::new(count),
        });
        let join = |rank| {
            Self::over(
                Box::new(Thread { rank, shared: shared.clone() }),
                Place::of_thread(rank, count),
            )
        };
        (0..count).map(join).collect()
    }
}

impl Thread {
    fn lock(&self) -> MutexGuard<'_, Mailboxes> {
        self.shared.mailboxes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_for<T>(
        &self,
        mut found: impl FnMut(&mut Mailboxes) -> Option<T>,
    ) -> Result<T, Interrupted> {
        let (mut mailboxes, changed) = (self.lock(), &self.shared.changed[self.rank]);
        loop {
            if let Some(found) = found(&mut mailboxes) {
                return Ok(found);
            }
            if mailboxes.has_alarm {
                return Err(Interrupted::Alarm);
            }
            mailboxes = changed.wait(mailboxes).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Shows every rank the bytes of all.
    fn share(&self, own: &[u8], look: impl FnOnce(&[Vec<u8>])) {
        self.lock().contributions[self.rank] = own.to_vec();
        self.shared.barrier.wait();
        look(&self.lock().contributions);
        self.shared.barrier.wait();
    }
}

impl Communicator for Thread {
    fn transfer(&self, messages: &mut [Message]) -> Result<(), Interrupted> {
        let (own, changed) = (self.rank, &self.shared.changed);
        for message in messages.iter().filter(|message| message.direction == Direction::Out) {
            let mut mailboxes = self.lock();
            mailboxes.offers[message.peer][own].push_back(message.offer());
            mailboxes.uncopied[own] += 1;
            changed[message.peer].notify_one();
        }
        for message in messages.iter_mut().filter(|message| message.direction == Direction::In) {
            let offer =
                self.wait_for(|mailboxes| mailboxes.offers[own][message.peer].pop_front())?;
            #[allow(unsafe_code)]
            // SAFETY: the sender waits below until this copy is counted. If it is interrupted, its
            // loan lasts until the drain, to which this rank comes only after the copy.
            unsafe { message.take(offer) }.map_err(Interrupted::Failed)?;
            self.lock().uncopied[message.peer] -= 1;
            changed[message.peer].notify_one();
        }
        self.wait_for(|mailboxes| (mailboxes.uncopied[own] == 0).then_some(()))
    }

    fn raise_alarm(&self) {
        self.lock().has_alarm = true;
        self.shared.changed.iter().for_each(Condvar::notify_one);
    }

    fn largest(&self, values: [u64; 2]) -> [u64; 2] {
        let mut largest = values;
        self.share(bytemuck::bytes_of(&values), |all| {
            for other in all.iter().map(|bytes| bytemuck::pod_read_unaligned::<[u64; 2]>(bytes)) {
                largest = [0, 1].map(|n| largest[n].max(other[n]));
            }
        });
        largest
    }

    fn broadcast(&self, from: usize, bytes: &mut [u8]) {
        let own = if from == self.rank { bytes.to_vec() } else { Vec::new() };
        self.share(&own, |all| bytes.copy_from_slice(&all[from]));
    }

    fn drain(&self) {
        let mut mailboxes = self.lock();
        mailboxes.offers[self.rank].iter_mut().for_each(VecDeque::clear);
        (mailboxes.uncopied[self.rank], mailboxes.has_alarm) = (0, false);
        drop(mailboxes);
        self.shared.barrier.wait();
    }
}
