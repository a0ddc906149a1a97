//! Reads initial fields and the floor from HDF5 or NetCDF files, and tables and particles from those or text.

mod arrangement;
mod classic_header;
mod coordinate;
mod encoding;
mod field;
mod floor;
mod gaps;
mod hdf5_source;
mod interpolated;
mod netcdf_attributes;
mod netcdf_axes;
mod netcdf_file;
mod netcdf_source;
mod orientation;
mod record;
mod regular_file;
mod remap;
mod saved_run;
mod table;
mod unit;

use std::fmt::Display;

pub(crate) use coordinate::{Placed, Zero};
pub(crate) use field::{FieldFile, saved_run};
pub(crate) use floor::read_floor;
pub(crate) use saved_run::SavedRun;
pub(crate) use table::{TableFile, read_columns};

use crate::error::{Error, Result};
use crate::model::FileVariable;

impl FileVariable {
    pub(crate) fn describe(&self, complaint: impl Display) -> String {
        format!("`{}` in {} {complaint}", self.variable, self.path.display())
    }

    pub(crate) fn error(&self, complaint: impl Display) -> Error {
        self.span.error(self.describe(complaint))
    }

    fn unreadable(&self, cause: impl Display) -> Error {
        explain_unreadable(cause, |complaint| self.error(complaint))
    }

    fn check_has_no_time(&self) -> Result<()> {
        self.time.map_or(Ok(()), |_| Err(self.error("has no time axis")))
    }
}

fn explain_unreadable(cause: impl Display, complain: impl Fn(&str) -> Error) -> Error {
    let cause = cause.to_string();
    if ["plugin", "filter"].iter().any(|sign| cause.to_lowercase().contains(sign)) {
        return complain("is compressed in an unsupported way").help("use gzip, or none");
    }
    complain(&format!("cannot be read: {cause}"))
}

/// A file's own text, short and plain enough for a message.
fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let plain = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    plain.take(LONGEST).chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}
