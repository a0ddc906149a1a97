//! A variable in a file, and how its dates and degrees are laid on the run.

use std::path::PathBuf;

use crate::dates::Date;
use crate::error::Span;

#[derive(Debug)]
pub(crate) struct FileVariable {
    pub path: PathBuf,
    pub variable: String,
    /// The record to take. The default is the last.
    pub time: Option<Pick>,
    pub select: Vec<(String, Pick)>,
    pub frame: Frame,
    pub span: Span,
}

/// A place along a dimension of a file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pick {
    /// A value of its coordinate, or an index if it has none.
    Number(f64),
    Date(Date),
}

impl std::fmt::Display for Pick {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Date(date) => date.fmt(formatter),
        }
    }
}

/// Where the run lies in time and on the Earth, as far as the case says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Frame {
    /// The date at t = 0.
    pub epoch: Option<Date>,
    /// The longitude and the latitude at x = y = 0, in degrees.
    pub origin: Option<[f64; 2]>,
}
