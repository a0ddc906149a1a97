//! Storage for the arrays that are as large as the grid.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::error::{Error, Result};

const PAGE_BYTES: usize = 4096;
/// An odd number of cache lines, so that the slots spread over a whole page.
const SLOT_BYTES: usize = 5 * 64;

/// Starts as zeros, on huge pages if the system has them: a stencil reads many pages at once.
pub(super) struct Array<T> {
    pages: MmapMut,
    first_byte: usize,
    values: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    /// Arrays in different slots start at different places in a page, so that their values for one
    /// point do not compete for one set of the cache.
    pub fn new(length: usize, slot: usize) -> Result<Self> {
        let first_byte = slot * SLOT_BYTES % PAGE_BYTES;
        let pages = MmapMut::map_anon(first_byte + length * size_of::<T>())
            .map_err(|error| Error::other(format!("cannot allocate an array: {error}")))?;
        // A refusal costs only speed.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self { pages, first_byte, values: PhantomData })
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages[self.first_byte..])
    }
}

impl<T: Pod> DerefMut for Array<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages[self.first_byte..])
    }
}
