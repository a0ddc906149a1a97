//! A measured profile or time series, from a text table or a NetCDF file.

mod delimited;
mod header;
mod label;
mod netcdf;
mod number;
mod rows;
mod series;
#[cfg(test)]
mod tests;
mod text;

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

pub(crate) use series::Series;

use super::open_regular_file;
use crate::error::{Error, Result};
use crate::human;

const MOST_TEXT_BYTES: u64 = 64 << 20;
const NETCDF_SIGNATURES: [&[u8]; 4] = [b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"];

pub(crate) struct TableSource<'a> {
    pub path: &'a Path,
    /// The column or variable of the independent quantity.
    pub by: &'a str,
    pub column: &'a str,
}

pub(crate) fn read_table(source: &TableSource) -> Result<Series> {
    if source.by == source.column {
        return Err(source.error(format!("has `{}` as both `by` and `column`", source.by)));
    }
    let unreadable = |cause| source.unreadable(cause);
    let file = open_regular_file(source.path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    (&file).take(4).read_to_end(&mut bytes).map_err(unreadable)?;
    if NETCDF_SIGNATURES.contains(&&bytes[..]) {
        return netcdf::read(source);
    }
    if file.metadata().map_err(unreadable)?.len() > MOST_TEXT_BYTES {
        let limit = human::bytes(MOST_TEXT_BYTES);
        return Err(source
            .error(format!("is larger than {limit}, the limit for a text table"))
            .help("keep only the rows and columns that the run needs"));
    }
    file.take(MOST_TEXT_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    delimited::read(source, &text::decode(source, &bytes)?)
}

impl TableSource<'_> {
    fn names(&self) -> [&str; 2] {
        [self.by, self.column]
    }

    fn error(&self, complaint: impl Display) -> Error {
        Error::input(format!("{} {complaint}", self.path.display()))
    }

    fn unreadable(&self, cause: impl Display) -> Error {
        self.error(format!("cannot be read: {cause}"))
    }

    fn describe(&self, place: Place, complaint: impl Display) -> String {
        format!("{}, {place}: {complaint}", self.path.display())
    }

    fn error_at(&self, place: Place, complaint: impl Display) -> Error {
        Error::input(self.describe(place, complaint))
    }
}

#[derive(Clone, Copy)]
enum Place {
    /// A line of text, counted from 1.
    Row(usize),
    /// A position along a NetCDF dimension, counted from 0.
    Index(usize),
}

impl Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Row(line) => write!(formatter, "row {line}"),
            Self::Index(index) => write!(formatter, "index {index}"),
        }
    }
}

/// A file's own text, short and plain enough for a message.
fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let plain = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    plain.take(LONGEST).chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}
