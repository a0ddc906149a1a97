//! Memory that is lent for one transfer.
#![allow(unsafe_code)]

use bytemuck::Pod;

use crate::error::{Error, Result};

/// One rank's place among the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub rank: usize,
    pub count: usize,
    pub rank_on_node: usize,
    pub count_on_node: usize,
    /// Whether the ranks are threads.
    pub shares_process: bool,
    pub takes_device_pointers: bool,
}

impl Place {
    pub fn of_thread(rank: usize, count: usize) -> Self {
        let (rank_on_node, count_on_node, is_split) = (rank, count, count > 1);
        Self {
            rank,
            count,
            rank_on_node,
            count_on_node,
            shares_process: is_split,
            takes_device_pointers: is_split,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Out,
    In,
}

/// One message to send or receive. The sender's and the receiver's must be of the same size.
pub(crate) struct Message<'a> {
    pub(super) direction: Direction,
    pub(super) peer: usize,
    pub(super) address: *mut u8,
    pub(super) bytes: usize,
    /// What fills it from another thread's message, if it is on a GPU.
    copy: Option<&'a DeviceCopy<'a>>,
}

/// Copies some bytes to the first address from the second, and waits for them.
pub(crate) type DeviceCopy<'a> = dyn Fn(u64, u64, usize) -> Result<()> + 'a;

/// Where the bytes of an outgoing message lie, for another thread.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    address: usize,
    bytes: usize,
}

impl<'a> Message<'a> {
    pub fn to<T: Pod>(peer: usize, values: &'a [T]) -> Self {
        let address = values.as_ptr().cast_mut().cast();
        // SAFETY: the values are borrowed for as long, and a send only reads them.
        unsafe { Self::at(address, size_of_val(values), Direction::Out, peer) }
    }

    pub fn from<T: Pod>(peer: usize, values: &'a mut [T]) -> Self {
        // SAFETY: the values are borrowed for as long, by nothing else, and any bits are valid.
        unsafe { Self::at(values.as_mut_ptr().cast(), size_of_val(values), Direction::In, peer) }
    }

    /// # Safety
    /// The bytes must last as long as the message. Meanwhile nothing may write them, nor read any
    /// that are coming in. They may be on a GPU only if the ranks take device pointers.
    pub unsafe fn at(address: *mut u8, bytes: usize, direction: Direction, peer: usize) -> Self {
        Self { direction, peer, address, bytes, copy: None }
    }

    pub fn copied_by(self, copy: &'a DeviceCopy<'a>) -> Self {
        Self { copy: Some(copy), ..self }
    }

    /// A message to each rank in turn, and one from each.
    pub(super) fn with_each<T: Pod>(
        outgoing: impl Iterator<Item = &'a [T]>,
        incoming: impl Iterator<Item = &'a mut [T]>,
    ) -> Vec<Self> {
        let outgoing = outgoing.enumerate().map(|(peer, values)| Self::to(peer, values));
        outgoing
            .chain(incoming.enumerate().map(|(peer, values)| Self::from(peer, values)))
            .collect()
    }

    pub(super) fn offer(&self) -> Offer {
        Offer { address: self.address.expose_provenance(), bytes: self.bytes }
    }

    /// Fills an incoming message.
    ///
    /// # Safety
    /// The message that was offered must still exist, and be in the same kind of memory.
    pub(super) unsafe fn take(&mut self, Offer { address, bytes }: Offer) -> Result<()> {
        if bytes != self.bytes {
            return Err(Error::other("a bug in Halocline has put the ranks out of step")
                .help("please report it, with the case"));
        }
        if let Some(copy) = self.copy {
            return copy(self.address.addr() as u64, address as u64, bytes);
        }
        // SAFETY: both are on loan and this long, and the incoming bytes are borrowed by nothing else.
        unsafe { self.address.copy_from(std::ptr::with_exposed_provenance(address), bytes) };
        Ok(())
    }
}
