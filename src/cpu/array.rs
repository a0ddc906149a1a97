//! Storage for the arrays that are as large as the grid, and for working space.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::error::{Error, Result};

const PAGE_BYTES: usize = 4096;
pub(super) const LINE_BYTES: usize = 64;
/// An odd number of cache lines, so that the slots spread over a whole page.
const SLOT_BYTES: usize = 5 * LINE_BYTES;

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

/// Working space that starts as zeros, on a cache line, so that no vector straddles two.
pub(super) struct Scratch<T> {
    values: Vec<T>,
    first: usize,
}

impl<T: Pod> Scratch<T> {
    pub fn new(length: usize) -> Self {
        let mut values = vec![T::zeroed(); length + LINE_BYTES / size_of::<T>()];
        let first = values.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>();
        values.truncate(first + length);
        Self { values, first }
    }
}

impl<T: Pod> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl<T> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.first..]
    }
}

impl<T> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.first..]
    }
}
