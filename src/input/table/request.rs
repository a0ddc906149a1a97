//! What a case asks of a table's file, and the rows that answer it.

use std::path::Path;

use super::raw::RawColumns;
use super::source::{ColumnSource, Purpose};
use super::{delimited, file, formats, netcdf};
use crate::error::Result;
use crate::model::{Frame, Pick};

pub(crate) struct TableFile<'a> {
    pub path: &'a Path,
    /// The names of one to three coordinates.
    pub by: &'a [&'a str],
    pub column: &'a str,
    pub select: &'a [(String, Pick)],
    pub bridges_gaps: bool,
    pub frame: Frame,
}

impl TableFile<'_> {
    /// Calls `read` with the coordinates and the values as the wanted columns.
    pub(super) fn with_source<T>(
        &self,
        read: impl FnOnce(&ColumnSource) -> Result<T>,
    ) -> Result<T> {
        let required = &[self.by, &[self.column]].concat();
        let source =
            ColumnSource { path: self.path, purpose: Purpose::Table, required, optional: &[] };
        let names: Vec<Option<&str>> = source.names().map(Some).collect();
        match source.find_shared(&names) {
            Some((keys, name)) => Err(source.error(format!("has `{name}` as both {keys}"))),
            None => read(&source),
        }
    }

    /// A column for each coordinate, and then the values.
    pub(super) fn read_rows(&self, source: &ColumnSource) -> Result<RawColumns> {
        if !file::is_netcdf(source)? {
            return self.rows_of_text(source, &file::read_text(source)?);
        }
        let mut raw = netcdf::read_table(source, self)?;
        raw.mark_gaps(source);
        Ok(raw)
    }

    /// In text, each key of `select` is a column. The rows that have its nearest value are kept.
    pub(super) fn rows_of_text(&self, source: &ColumnSource, text: &str) -> Result<RawColumns> {
        let keys: Vec<&str> = self.select.iter().map(|(key, _)| key.as_str()).collect();
        let wider =
            ColumnSource { required: &[self.by, &keys, &[self.column]].concat(), ..*source };
        let mut raw =
            formats::read(&wider, text).unwrap_or_else(|| delimited::read(&wider, text))?;
        for (at, (_, pick)) in (self.by.len()..).zip(self.select) {
            let key = raw.coordinate(&wider, at);
            let nearest = key.values[key.nearest(*pick, self.frame)?];
            raw.keep_rows(&key.values.iter().map(|value| *value == nearest).collect::<Vec<_>>());
        }
        raw.columns.drain(self.by.len()..self.by.len() + keys.len());
        raw.mark_gaps(source);
        Ok(raw)
    }
}
