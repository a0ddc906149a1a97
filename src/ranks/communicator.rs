//! What carries messages between ranks: MPI between processes, or copies between threads.

use super::Message;
use crate::error::Error;

/// Why a transfer was given up. Its memory stays on loan until the ranks have drained.
pub(crate) enum Interrupted {
    /// Another rank has failed.
    Alarm,
    Failed(Error),
}

pub(crate) trait Communicator: Send + Sync {
    /// Returns when every message has gone or arrived. Two ranks match their messages in order.
    fn transfer(&self, messages: &mut [Message]) -> Result<(), Interrupted>;

    /// Block r of `outgoing` goes to rank r of `count`, and block r of `incoming` comes from it.
    fn all_to_all(
        &self,
        outgoing: &[u8],
        incoming: &mut [u8],
        count: usize,
    ) -> Result<(), Interrupted> {
        let block = outgoing.len() / count;
        self.transfer(&mut Message::with_each(outgoing.chunks(block), incoming.chunks_mut(block)))
    }

    /// Interrupts the other ranks in the transfer that they wait in, or in their next.
    fn raise_alarm(&self);

    // Every rank must come to the next three, since no alarm interrupts them.

    /// The maximum of each value over all ranks.
    fn largest(&self, values: [u64; 2]) -> [u64; 2];

    /// Gives every rank the `bytes` of one.
    fn broadcast(&self, from: usize, bytes: &mut [u8]);

    /// Discards the alarms, and the messages of interrupted transfers.
    fn drain(&self);

    /// Ends the other processes at once, if there are any.
    fn abort(&self, _status: u8) {}

    fn finalize(&self) {}
}
