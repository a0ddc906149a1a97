//! Tells NetCDF from text by its content, and decodes text.

use std::io::Read;

use encoding_rs::{UTF_8, WINDOWS_1252};

use super::source::{ColumnSource, Purpose};
use crate::error::Result;
use crate::human;
use crate::input::regular_file::open_regular_file;

pub(super) const MOST_TEXT_BYTES: u64 = 64 << 20;
const NETCDF_SIGNATURES: [&[u8]; 4] = [b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"];

pub(super) fn is_netcdf(source: &ColumnSource) -> Result<bool> {
    let mut start = Vec::new();
    let read = open_regular_file(source.path).and_then(|file| file.take(4).read_to_end(&mut start));
    read.map_err(|cause| source.unreadable(cause))?;
    Ok(NETCDF_SIGNATURES.contains(&&start[..]))
}

pub(super) fn read_text(source: &ColumnSource) -> Result<String> {
    let unreadable = |cause| source.unreadable(cause);
    let (file, mut bytes) = (open_regular_file(source.path).map_err(unreadable)?, Vec::new());
    if file.metadata().map_err(unreadable)?.len() > MOST_TEXT_BYTES {
        let limit = human::bytes(MOST_TEXT_BYTES);
        let help = match source.purpose {
            Purpose::Table => "keep only the rows and columns that the run needs",
            Purpose::Particles => "save so many particles as NetCDF",
        };
        let complaint = format!("is larger than {limit}, the limit for a text table");
        return Err(source.error(complaint).help(help));
    }
    file.take(MOST_TEXT_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    decode(source, &bytes)
}

/// Bytes as text, with every line ended by `\n`.
pub(super) fn decode(source: &ColumnSource, bytes: &[u8]) -> Result<String> {
    // The byte-order mark of UTF-16 overrides the encoding that is given.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let (text, ..) = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }.decode(bytes);
    if text.contains('\0') {
        let help = "save a spreadsheet as CSV, and unpack a compressed file";
        return Err(source.error("is neither text nor NetCDF").help(help));
    }
    if text.trim().is_empty() {
        return Err(source.error("is empty"));
    }
    // A line end of one byte, added to UTF-16, is half a character.
    Ok(text.trim_end_matches('\u{fffd}').replace("\r\n", "\n").replace('\r', "\n"))
}
