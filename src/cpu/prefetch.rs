//! Asks for memory ahead of a sweep. The processor's own prefetching falls behind a loop that turns
//! from array to array.

use super::array::LINE_BYTES;

/// Far enough to hide the wait for memory, and near enough that the values stay in the cache.
const BYTES_AHEAD: usize = 2048;
const SECOND_LEVEL_CACHE: i32 = 1;

/// Starts loading as many values as `row` has, from further on. That is harmless past the array's end.
#[inline(always)]
pub(super) fn beyond<T>(row: &[T]) {
    for byte in (0..size_of_val(row)).step_by(LINE_BYTES) {
        let address = row.as_ptr().wrapping_byte_add(BYTES_AHEAD + byte);
        branches::prefetch_read_data::<T, SECOND_LEVEL_CACHE>(address);
    }
}
