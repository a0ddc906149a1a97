//! Sends values of any type and size, such as orders.

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Message, Ranks};
use crate::error::{Error, Result};

/// The bytes of the first message, which starts with the length. Most values need no second.
const HEAD: usize = 256;
const LENGTH: usize = size_of::<usize>();

impl Ranks {
    pub fn send(&self, peers: Range<usize>, value: &impl Serialize) -> Result<()> {
        let body = postcard::to_allocvec(value)
            .map_err(|error| Error::other(format!("cannot send: {error}")))?;
        let mut bytes = [&body.len().to_ne_bytes(), &body[..]].concat();
        bytes.resize(bytes.len().max(HEAD), 0);
        let parts = [&bytes[..HEAD], &bytes[HEAD..]];
        let to = |peer| {
            parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .map(move |part| Message::to(peer, part))
        };
        self.exchange(&mut peers.flat_map(to).collect::<Vec<_>>())
    }

    pub fn receive<T: DeserializeOwned>(&self, peer: usize) -> Result<T> {
        let mut bytes = vec![0_u8; HEAD];
        self.exchange(&mut [Message::from(peer, &mut bytes)])?;
        let length = LENGTH + bytemuck::pod_read_unaligned::<usize>(&bytes[..LENGTH]);
        if length > HEAD {
            bytes.resize(length, 0);
            self.exchange(&mut [Message::from(peer, &mut bytes[HEAD..])])?;
        }
        postcard::from_bytes(&bytes[LENGTH..length]).map_err(|_| {
            Error::other("the ranks do not understand each other")
                .help("start the same version of Halocline on every node")
        })
    }
}
