//! Finds the row of names among titles and comments, and with it the delimiter.

use super::number;
use super::rows::{DELIMITERS, Row, SPACES, joined, rows};
use super::source::{ColumnSource, Place, listed};
use crate::error::{Error, Result};
use crate::input::excerpt;

const MOST_LINES_ABOVE: usize = 1000;
const MOST_BYTES_ABOVE: usize = 1 << 18;
/// A spreadsheet's label may hold line breaks.
const MOST_HEADER_LINES: usize = 32;

pub(super) struct Header {
    pub row: Row,
    pub delimiter: u8,
    /// Where the column of each name is. The required ones come first, and all exist.
    pub columns: Vec<Option<usize>>,
    pub required: Vec<usize>,
}

/// The row that starts on each line at the top of the text, as each delimiter would split it.
fn readings(text: &str) -> impl Iterator<Item = (Row, u8)> {
    let top = &text[..text.floor_char_boundary(MOST_BYTES_ABOVE)];
    let lines: Vec<&str> = top.split_inclusive('\n').take(MOST_LINES_ABOVE).collect();
    (0..lines.len()).flat_map(move |at| {
        let mut start = String::new();
        for line in lines[at..].iter().take(MOST_HEADER_LINES) {
            start.push_str(line);
            if start.matches('"').count().is_multiple_of(2) {
                break;
            }
        }
        DELIMITERS.into_iter().filter_map(move |delimiter| {
            let is_used = delimiter == SPACES || start.contains(char::from(delimiter));
            let mut row = is_used.then(|| rows(&start, at + 1, delimiter).next())??;
            if delimiter == SPACES {
                row.cells = joined(row.cells, |_, unit| unit.starts_with(['(', '[']));
                let names = row.cells.iter().filter_map(|cell| cell.split(['(', '[']).next());
                let mut names = names.filter(|name| number::parse(name).is_none());
                if names.any(|name| name.contains([',', ';', '|'])) {
                    return None;
                }
            }
            Some((row, delimiter))
        })
    })
}

impl Header {
    /// A title or a comment may hold the names too, so the header is the best row above the data:
    /// no comment if possible, then not split by mere spaces, then with most names, then the last.
    pub fn find(source: &ColumnSource, text: &str) -> Result<Self> {
        let rank = |header: &Self| {
            (!header.row.is_comment, header.delimiter != SPACES, header.found().count())
        };
        let mut best: Option<Self> = None;
        for (row, delimiter) in readings(text) {
            if let Some(header) = &mut best {
                if header.row.line == row.line {
                    continue;
                }
                if header.is_above(&row, delimiter) {
                    header.delimiter = delimiter;
                    break;
                }
            }
            if let Some(header) = Self::in_row(source, row, delimiter)
                && best.as_ref().is_none_or(|best| rank(&header) >= rank(best))
            {
                best = Some(header);
            }
        }
        let header = best.ok_or_else(|| explain_absence(source, text))?;
        header.check_is_unambiguous(source)?;
        Ok(header)
    }

    fn in_row(source: &ColumnSource, row: Row, delimiter: u8) -> Option<Self> {
        let first_match = |name: &str| source.matches(&row.cells, name).first().copied();
        let required = source.required.iter().map(|name| first_match(name));
        let required = required.collect::<Option<_>>()?;
        let columns = source.names().map(first_match).collect();
        Some(Self { row, delimiter, columns, required })
    }

    /// The wanted columns that exist.
    pub fn found(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().flatten().copied()
    }

    /// Whether `row` is the start of this header's data.
    fn is_above(&self, row: &Row, delimiter: u8) -> bool {
        let has_number = |column: &usize| row.has_number(*column);
        let is_as_wide = row.cells.len() == self.row.cells.len();
        match delimiter {
            _ if row.is_comment => false,
            // A header in a comment is typed by hand, often with another delimiter than the data's.
            _ if delimiter != self.delimiter => {
                self.row.is_comment && is_as_wide && row.count_numbers() == row.cells.len()
            }
            SPACES => self.required.iter().all(has_number),
            _ => self.required.iter().any(has_number),
        }
    }

    fn check_is_unambiguous(&self, source: &ColumnSource) -> Result<()> {
        let (place, label) = (Place::Row(self.row.line), |column| excerpt(self.row.cell(column)));
        for name in source.names() {
            if let [first, second, ..] = source.matches(&self.row.cells, name)[..] {
                let [first, second] =
                    [first, second].map(|at| format!("column {} (`{}`)", at + 1, label(at)));
                return Err(source
                    .error_at(place, format!("`{name}` could be {first} or {second}"))
                    .help("give the whole label, or rename one of the columns"));
            }
        }
        if let Some((names, column)) = source.find_shared(&self.columns) {
            return Err(source.error_at(place, format!("{names} are both `{}`", label(column))));
        }
        Ok(())
    }
}

/// Names what the likeliest header lacks.
fn explain_absence(source: &ColumnSource, text: &str) -> Error {
    let has = |row: &Row, name: &str| !source.matches(&row.cells, name).is_empty();
    let has_any = |row: &Row| source.required.iter().any(|name| has(row, name));
    let first_mention = readings(text).find(|(row, _)| has_any(row)).map_or(0, |(row, _)| row.line);
    let data = readings(text).find(|(row, delimiter)| {
        // A title such as `Cast 7` is half numbers too.
        let least = (row.cells.len() + usize::from(*delimiter == SPACES)).div_ceil(2);
        row.line > first_mention
            && !row.is_comment
            && row.cells.len() > 1
            && row.count_numbers() >= least
    });
    let likeliest = readings(text)
        .filter(|(_, delimiter)| data.as_ref().is_none_or(|data| data.1 == *delimiter))
        .map(|(row, _)| row)
        .take_while(|row| data.as_ref().is_none_or(|data| row.line < data.0.line))
        .filter(|row| !row.is_blank())
        .max_by_key(|row| {
            let is_as_wide =
                data.as_ref().is_some_and(|data| data.0.cells.len() == row.cells.len());
            (has_any(row), is_as_wide, row.cells.concat().len())
        });
    let Some(row) = likeliest else {
        let complaint = format!("has no header that names {}", listed(source.required));
        return source.error(complaint).help("put a row of column names above the numbers");
    };
    let absent = source.required.iter().find(|name| !has(&row, name));
    let absent = absent.unwrap_or(&source.required[source.required.len() - 1]);
    let labels = row.cells.iter().filter(|cell| !cell.is_empty()).take(50);
    source
        .error_at(Place::Row(row.line), format!("there is no column `{absent}`"))
        .suggest(absent, labels.map(|label| excerpt(label)))
}
