//! How long a classic NetCDF file must be, by its header. The library reads zeros past the end of
//! one that was cut short. The NetCDF User Guide gives the grammar of CDF-1, CDF-2 and CDF-5.

use std::fs::File;
use std::io::{self, BufReader, Read};

/// The bytes of a value of each type, by the type's number.
const TYPE_BYTES: [u64; 12] = [0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8];

struct Header {
    file: BufReader<File>,
    count_bytes: usize,
}

/// A variable's data, or its part of the first record.
struct Extent {
    begin: u64,
    bytes: u64,
    has_records: bool,
}

/// Whether a file is classic NetCDF, and ends before its last value.
pub(super) fn is_cut_short(file: File) -> io::Result<bool> {
    let length = file.metadata()?.len();
    let mut header = Header { file: BufReader::new(file), count_bytes: 4 };
    let Ok(magic) = header.number(4) else { return Ok(false) };
    let [.., b'C', b'D', b'F', version @ (1 | 2 | 5)] = magic.to_be_bytes() else {
        return Ok(false);
    };
    header.count_bytes = if version == 5 { 8 } else { 4 };
    match header.needed_length(if version == 1 { 4 } else { 8 }) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(true),
        needed => Ok(needed? > length),
    }
}

impl Header {
    fn needed_length(&mut self, offset_bytes: usize) -> io::Result<u64> {
        // A file that is being streamed has all bits set in place of its count of records.
        let records =
            Some(self.count()?).filter(|count| *count != u64::from(u32::MAX)).unwrap_or(0);
        let dimensions = self.list(Self::count)?;
        self.attributes()?;
        let extents = self.list(|header| header.variable(&dimensions, offset_bytes))?;
        let sizes: Vec<u64> =
            extents.iter().filter(|it| it.has_records).map(|it| it.bytes).collect();
        let record_bytes = match sizes[..] {
            [only] => only,
            _ => sizes.iter().fold(0, |sum: u64, bytes| sum.saturating_add(padded(*bytes))),
        };
        let end = |extent: &Extent| {
            let earlier = if extent.has_records { records.checked_sub(1)? } else { 0 };
            let start = earlier.saturating_mul(record_bytes).saturating_add(extent.begin);
            Some(start.saturating_add(extent.bytes))
        };
        Ok(extents.iter().filter_map(end).max().unwrap_or(0))
    }

    fn variable(&mut self, dimensions: &[u64], offset_bytes: usize) -> io::Result<Extent> {
        let (mut values, mut has_records) = (1_u64, false);
        for _ in 0..self.count()? {
            match dimensions.get(self.count()? as usize).ok_or(io::ErrorKind::InvalidData)? {
                0 => has_records = true,
                length => values = values.saturating_mul(*length),
            }
        }
        self.attributes()?;
        let bytes = values.saturating_mul(self.type_bytes()?);
        // The size that the header states is capped at 4 GiB.
        self.count()?;
        Ok(Extent { begin: self.number(offset_bytes)?, bytes, has_records })
    }

    fn attributes(&mut self) -> io::Result<Vec<()>> {
        self.list(|header| header.type_bytes().and_then(|each| header.skip_values(each)))
    }

    /// A list of named items.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> io::Result<T>) -> io::Result<Vec<T>> {
        self.number(4)?;
        (0..self.count()?).map(|_| self.skip_values(1).and_then(|()| item(self))).collect()
    }

    fn skip_values(&mut self, bytes_each: u64) -> io::Result<()> {
        let bytes = padded(self.count()?.saturating_mul(bytes_each));
        io::copy(&mut (&mut self.file).take(bytes), &mut io::sink()).map(drop)
    }

    fn type_bytes(&mut self) -> io::Result<u64> {
        Ok(*TYPE_BYTES.get(self.number(4)? as usize).ok_or(io::ErrorKind::InvalidData)?)
    }

    fn count(&mut self) -> io::Result<u64> {
        self.number(self.count_bytes)
    }

    fn number(&mut self, bytes: usize) -> io::Result<u64> {
        let mut number = [0; 8];
        self.file.read_exact(&mut number[8 - bytes..])?;
        Ok(u64::from_be_bytes(number))
    }
}

fn padded(bytes: u64) -> u64 {
    bytes.saturating_add(3) & !3
}
