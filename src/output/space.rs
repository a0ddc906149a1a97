//! Finds a full disk before HDF5 does, since HDF5 cannot back out of a failed write.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

/// Room for HDF5's own structures, besides a share of the data.
const OVERHEAD: u64 = 64 << 10;

/// Sets aside room for `bytes` of data past the end of `file`, where its file system can.
pub(super) fn reserve(file: &File, bytes: u64) -> io::Result<()> {
    let (length, more) = (file.metadata()?.len(), bytes + bytes / 256 + OVERHEAD);
    // Only growing the file meets a limit on its size.
    file.set_len(length + more)?;
    file.set_len(length)?;
    match fallocate(file, FallocateFlags::KEEP_SIZE, length, more) {
        Err(full @ (Errno::NOSPC | Errno::DQUOT)) => Err(full.into()),
        _ => Ok(()),
    }
}

/// Fails if there is no room now for a new file of that much data at `path`.
pub(super) fn check_room(path: &Path, bytes: u64) -> io::Result<()> {
    let reserved = reserve(&File::create(path)?, bytes);
    std::fs::remove_file(path).and(reserved)
}
