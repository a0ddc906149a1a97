//! The text formats of instruments, archives and models. Each is told by its own marks.

mod exchange;
mod gotm;
mod listing;
mod ndbc;
mod raw_cast;
mod seabird;
#[cfg(test)]
mod tests;
mod xbt;

use super::raw::RawColumns;
use super::source::ColumnSource;
use crate::error::Result;

/// Gives `None` if the text is in none of these formats.
pub(super) fn read(source: &ColumnSource, text: &str) -> Option<Result<RawColumns>> {
    let lines = text.lines().map(str::trim_end).zip(1..);
    let lines = lines.map(|(text, number)| Line { number, text });
    let lines: Vec<Line> = lines.filter(|line| !line.text.is_empty()).collect();
    let readers = [seabird::read, exchange::read, xbt::read, ndbc::read, gotm::read];
    readers.into_iter().find_map(|read| read(source, &lines))
}

/// A line that is not blank.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

impl<'a> Line<'a> {
    fn words(self) -> Vec<&'a str> {
        self.text.split_whitespace().collect()
    }
}
