//! The file that is read, the columns that are wanted of it, and errors that name it.

use std::fmt::Display;
use std::path::Path;

use super::label;
use crate::error::Error;
use crate::grid::AXIS_NAMES;

pub(super) const MOST_PARTICLES: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The required columns are those of `by`, those of `select`, and last `column`.
    Table,
    /// The required columns are coordinates, and the optional ones are state.
    Particles,
}

pub(super) struct ColumnSource<'a> {
    pub path: &'a Path,
    pub purpose: Purpose,
    /// The names of the columns that must exist, of which there is at least one.
    pub required: &'a [&'a str],
    pub optional: &'a [&'a str],
}

impl ColumnSource<'_> {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.required.iter().chain(self.optional).copied()
    }

    /// How many of the first columns hold positions, whose units are converted.
    pub fn count_axes(&self) -> usize {
        match self.purpose {
            Purpose::Table => self.required.len() - 1,
            Purpose::Particles => self.required.len(),
        }
    }

    /// The labels that fit `name` best.
    pub fn matches(&self, labels: &[String], name: &str) -> Vec<usize> {
        let mut found = label::matches(labels, name);
        if self.is_case_sensitive(name) {
            found.retain(|at| label::is_spelt(&labels[*at], name));
        }
        found
    }

    /// `Z` is not `z` where both have a meaning, and a state `T` is hardly the column `t`.
    fn is_case_sensitive(&self, name: &str) -> bool {
        let is_twin = |other: &str| other != name && other.eq_ignore_ascii_case(name);
        let is_symbol = name.chars().count() == 1 && !AXIS_NAMES.contains(&name);
        self.purpose == Purpose::Particles && (is_symbol || self.names().any(is_twin))
    }

    /// The first two names that have led to the same column, and that column.
    pub fn find_shared<T: PartialEq + Copy>(&self, found: &[Option<T>]) -> Option<(String, T)> {
        let names: Vec<&str> = self.names().collect();
        found.iter().enumerate().find_map(|(second, column)| {
            let shared = (*column)?;
            let first = found[..second].iter().position(|earlier| earlier == column)?;
            let pair = match self.purpose {
                Purpose::Table if second + 1 == names.len() => ["by", "column"],
                _ => [names[first], names[second]],
            };
            Some((listed(&pair), shared))
        })
    }

    pub fn error(&self, complaint: impl Display) -> Error {
        Error::input(format!("{} {complaint}", self.path.display()))
    }

    pub fn unreadable(&self, cause: impl Display) -> Error {
        self.error(format!("cannot be read: {cause}"))
    }

    pub fn describe(&self, place: Place, complaint: impl Display) -> String {
        format!("{}, {place}: {complaint}", self.path.display())
    }

    pub fn error_at(&self, place: Place, complaint: impl Display) -> Error {
        Error::input(self.describe(place, complaint))
    }
}

/// Lists names for a message, as in "`x`, `y` and `z`".
pub(super) fn listed(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => {
            format!("`{}` and `{last}`", others.join("`, `"))
        }
        _ => format!("`{}`", names.concat()),
    }
}

#[derive(Clone, Copy)]
pub(super) enum Place {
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
