//! Bytes as text, with every line ended by `\n`.

use super::ColumnSource;
use crate::error::Result;

pub(super) fn decode(source: &ColumnSource, bytes: &[u8]) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => text.to_owned(),
            Err(_) => rest.iter().copied().map(char::from).collect(),
        },
    };
    if text.contains('\0') {
        return Err(source
            .error("is neither text nor NetCDF")
            .help("save a spreadsheet as CSV, and unpack a compressed file"));
    }
    if text.trim().is_empty() {
        return Err(source.error("is empty"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
