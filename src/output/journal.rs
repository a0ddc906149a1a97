//! Keeps the latest image of an output file beside it, for as long as the file is open.
//!
//! Two slots are written in turn, so that one of them is always whole. Each holds a SHA-256 of the
//! rest, the size of what follows that, a serial number, the run's identity and the image.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::image::{Image, take_number};

/// The same for two runs only if they would write the same records.
pub(super) type Identity = [u8; 32];

pub(super) struct Journal {
    slots: [PathBuf; 2],
    serial: u64,
}

impl Journal {
    /// Its entries will follow any that are there.
    pub fn new(folder: &Path, output: &str) -> Self {
        let slots = [0, 1].map(|slot| folder.join(format!("{output}.journal{slot}")));
        let mut journal = Self { slots, serial: 0 };
        journal.serial = journal.latest().map_or(0, |entry| entry.0 + 1);
        journal
    }

    fn latest(&self) -> Option<(u64, Identity, Image)> {
        let entries = self.slots.iter().filter_map(|slot| decode(&std::fs::read(slot).ok()?));
        entries.max_by_key(|entry| entry.0)
    }

    /// Whether a run left its file open.
    pub fn exists(&self) -> bool {
        self.slots.iter().any(|slot| slot.exists())
    }

    /// The latest entry that is whole.
    pub fn read(&self) -> Option<(Identity, Image)> {
        self.latest().map(|(_, identity, image)| (identity, image))
    }

    pub fn write(&mut self, identity: Identity, image: &Image) -> io::Result<()> {
        let body = [&self.serial.to_le_bytes()[..], &identity, &image.encode()].concat();
        let entry =
            [&Sha256::digest(&body)[..], &(body.len() as u64).to_le_bytes(), &body].concat();
        // Cutting a file short, or renaming over it, makes some file systems wait for the disk.
        let slot = &self.slots[self.serial as usize % 2];
        std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(slot)?
            .write_all_at(&entry, 0)?;
        self.serial += 1;
        Ok(())
    }

    /// The older slot goes first, so that it is never the only one.
    pub fn remove(&self) -> io::Result<()> {
        [self.serial, self.serial + 1].iter().try_for_each(|serial| {
            match std::fs::remove_file(&self.slots[*serial as usize % 2]) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                removed => removed,
            }
        })
    }
}

fn decode(mut entry: &[u8]) -> Option<(u64, Identity, Image)> {
    let digest = entry.split_off(..size_of::<Identity>())?;
    let size = take_number(&mut entry)?;
    let mut body = entry.get(..size as usize).filter(|body| Sha256::digest(body)[..] == *digest)?;
    let (serial, identity) = (take_number(&mut body)?, body.split_off(..size_of::<Identity>())?);
    Some((serial, identity.try_into().ok()?, Image::decode(body)?))
}
