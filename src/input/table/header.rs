//! Finds the row of names among titles and comments, and with it the delimiter.

use super::rows::{DELIMITERS, Row, SPACES, joined, rows};
use super::{Place, TableSource, excerpt, label, number};
use crate::error::{Error, Result};

const MOST_LINES_ABOVE: usize = 1000;
const MOST_BYTES_ABOVE: usize = 1 << 18;
/// A spreadsheet's label may hold line breaks.
const MOST_HEADER_LINES: usize = 32;

pub(super) struct Header {
    pub row: Row,
    pub delimiter: u8,
    /// Where `by` and `column` are.
    pub columns: [usize; 2],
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
    /// A title or a comment may hold both names too, so the header is the best row above the data:
    /// no comment if possible, then not split by mere spaces, then the last.
    pub fn find(source: &TableSource, text: &str) -> Result<Self> {
        let rank = |header: &Self| (!header.row.is_comment, header.delimiter != SPACES);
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
            let [by, column] = source.names().map(|name| label::matches(&row.cells, name));
            if let ([first, ..], [second, ..]) = (&by[..], &column[..]) {
                let header = Self { row, delimiter, columns: [*first, *second] };
                if best.as_ref().is_none_or(|best| rank(&header) >= rank(best)) {
                    best = Some(header);
                }
            }
        }
        let header = best.ok_or_else(|| explain_absence(source, text))?;
        header.check_is_unambiguous(source)?;
        Ok(header)
    }

    /// Whether `row` is the start of this header's data.
    fn is_above(&self, row: &Row, delimiter: u8) -> bool {
        let [by, value] = self.columns.map(|column| row.has_number(column));
        let is_as_wide = row.cells.len() == self.row.cells.len();
        match delimiter {
            _ if row.is_comment => false,
            // A header in a comment is typed by hand, often with another delimiter than the data's.
            _ if delimiter != self.delimiter => {
                self.row.is_comment && is_as_wide && row.count_numbers() == row.cells.len()
            }
            SPACES => by && value,
            _ => by || value,
        }
    }

    fn check_is_unambiguous(&self, source: &TableSource) -> Result<()> {
        let (place, label) = (Place::Row(self.row.line), |column| excerpt(self.row.cell(column)));
        for name in source.names() {
            if let [first, second, ..] = label::matches(&self.row.cells, name)[..] {
                let [first, second] =
                    [first, second].map(|at| format!("column {} (`{}`)", at + 1, label(at)));
                return Err(source
                    .error_at(place, format!("`{name}` could be {first} or {second}"))
                    .help("give the whole label, or rename one of the columns"));
            }
        }
        if self.columns[0] == self.columns[1] {
            let label = label(self.columns[0]);
            return Err(source.error_at(place, format!("`by` and `column` are both `{label}`")));
        }
        Ok(())
    }
}

/// Names what the likeliest header lacks.
fn explain_absence(source: &TableSource, text: &str) -> Error {
    let has = |row: &Row, name| !label::matches(&row.cells, name).is_empty();
    let has_either = |row: &Row| has(row, source.by) || has(row, source.column);
    let first_mention =
        readings(text).find(|(row, _)| has_either(row)).map_or(0, |(row, _)| row.line);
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
            (has_either(row), is_as_wide, row.cells.concat().len())
        });
    let Some(row) = likeliest else {
        return source
            .error(format!("has no header that names `{}` and `{}`", source.by, source.column))
            .help("put a row of column names above the numbers");
    };
    let absent = if has(&row, source.by) { source.column } else { source.by };
    let labels = row.cells.iter().filter(|cell| !cell.is_empty()).take(50);
    source
        .error_at(Place::Row(row.line), format!("there is no column `{absent}`"))
        .suggest(absent, labels.map(|label| excerpt(label)))
}
