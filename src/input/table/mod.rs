//! Named columns of a text table or a NetCDF file: a profile, a time series, or particles.

mod delimited;
mod header;
mod label;
mod netcdf;
mod number;
mod particles;
mod raw;
mod rows;
mod series;
mod source;
#[cfg(test)]
mod tests;
mod text;

use std::fmt::Display;
use std::io::Read;

pub(crate) use particles::read_columns;
use raw::RawColumns;
pub(crate) use series::{Series, TableSource, read_table};
use source::{ColumnSource, Purpose};

use super::open_regular_file;
use crate::error::Result;
use crate::human;

const MOST_TEXT_BYTES: u64 = 64 << 20;
const NETCDF_SIGNATURES: [&[u8]; 4] = [b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"];

fn read(source: &ColumnSource) -> Result<RawColumns> {
    let unreadable = |cause| source.unreadable(cause);
    let file = open_regular_file(source.path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    (&file).take(4).read_to_end(&mut bytes).map_err(unreadable)?;
    if NETCDF_SIGNATURES.contains(&&bytes[..]) {
        return netcdf::read(source);
    }
    if file.metadata().map_err(unreadable)?.len() > MOST_TEXT_BYTES {
        let limit = human::bytes(MOST_TEXT_BYTES);
        let help = match source.purpose {
            Purpose::Table => "keep only the rows and columns that the run needs",
            Purpose::Particles => "save so many particles as NetCDF",
        };
        return Err(source
            .error(format!("is larger than {limit}, the limit for a text table"))
            .help(help));
    }
    file.take(MOST_TEXT_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    delimited::read(source, &text::decode(source, &bytes)?)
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
