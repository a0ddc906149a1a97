//! Copies between the host and buffers on the device.

use std::ops::Range;

use rayon::prelude::*;

use super::launch::{Buffer, HostBuffer, Queue, Region, Stream};
use crate::error::Result;
use crate::real::{Real, ValuesMut};

pub(super) fn upload<T: Real>(
    queue: &mut Queue,
    values: &[f64],
    to: &mut Buffer,
    region: Region,
) -> Result<()> {
    let narrowed: Vec<T> = values.par_iter().map(|value| T::of(*value)).collect();
    queue.upload(&narrowed, to, region)
}

pub(super) fn buffer_of<T: Real>(
    queue: &mut Queue,
    name: &'static str,
    values: &[f64],
) -> Result<Buffer> {
    let mut buffer = queue.allocate(name, T::PRECISION, values.len())?;
    if !values.is_empty() {
        upload::<T>(queue, values, &mut buffer, Region::flat(values.len()))?;
    }
    Ok(buffer)
}

pub(super) fn zeros<T: Real>(
    queue: &mut Queue,
    name: &'static str,
    length: usize,
) -> Result<Buffer> {
    let mut buffer = queue.allocate(name, T::PRECISION, length)?;
    clear::<T>(queue, &mut buffer, length).map(|()| buffer)
}

pub(super) fn clear<T: Real>(queue: &mut Queue, buffer: &mut Buffer, length: usize) -> Result<()> {
    const PIECE: usize = 1 << 22;
    let zeros = vec![T::zero(); length.min(PIECE)];
    (0..length).step_by(PIECE).try_for_each(|start| {
        let piece = &zeros[..PIECE.min(length - start)];
        queue.upload(piece, buffer, Region { start, ..Region::flat(piece.len()) })
    })
}

/// Pinned memory for so many values, which is allocated when it is first needed.
pub(super) struct Staging {
    length: usize,
    buffer: Option<HostBuffer>,
}

impl Staging {
    pub fn new(length: usize) -> Self {
        Self { length, buffer: None }
    }

    pub fn read<T: Real>(
        &mut self,
        queue: &mut Queue,
        from: &Buffer,
        region: Region,
    ) -> Result<Vec<f64>> {
        let mut values = vec![0.0; region.length()];
        self.read_into::<T>(queue, from, region, &mut values).map(|()| values)
    }

    pub fn read_into<T: Real>(
        &mut self,
        queue: &mut Queue,
        from: &Buffer,
        region: Region,
        to: &mut [f64],
    ) -> Result<()> {
        let staging = match &mut self.buffer {
            Some(staging) => staging,
            None => self.buffer.insert(queue.allocate_host(T::PRECISION, self.length)?),
        };
        queue.download(Stream::Copy, from, region, staging)?;
        ValuesMut::F64(to).copy_from(&queue.read::<T>(staging)?[..region.length()]);
        Ok(())
    }
}

/// Reads any number of elements of a buffer in f64, through as much pinned memory as `staging` has.
pub(super) fn read_in_pieces(
    queue: &mut Queue,
    staging: &mut Staging,
    from: &Buffer,
    elements: Range<usize>,
) -> Result<Vec<f64>> {
    let (mut values, piece) = (Vec::new(), staging.length);
    for start in elements.clone().step_by(piece) {
        let region = Region::of(start..elements.end.min(start + piece));
        values.extend(staging.read::<f64>(queue, from, region)?);
    }
    Ok(values)
}
