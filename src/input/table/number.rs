//! Numbers in cells, and which decimal mark they use.

use super::source::{ColumnSource, Place};
use crate::error::Result;
use crate::input::excerpt;

const POINT: usize = 0;
const COMMA: usize = 1;
const MARK_NAMES: [&str; 2] = ["point", "comma"];

/// A finite number, with either decimal mark.
pub(super) fn parse(cell: &str) -> Option<f64> {
    let plain = |letter| match letter {
        ',' => '.',
        '\u{2212}' | '\u{2013}' => '-',
        'd' | 'D' => 'e',
        other => other,
    };
    let value = cell.parse().or_else(|_| cell.chars().map(plain).collect::<String>().parse());
    value.ok().filter(|value: &f64| value.is_finite())
}

/// Whether a cell is a word for a missing value, or a spreadsheet's error such as `#DIV/0!`.
pub(super) fn is_gap_marker(cell: &str) -> bool {
    let is_error = cell.strip_prefix('#').is_some_and(|code| {
        code.starts_with(|first: char| first.is_uppercase() || "#¡¿".contains(first))
            && !code.contains(|letter: char| letter.is_lowercase() || letter == ' ')
    });
    let words = ["nan", "-nan", "na", "n/a", "null", "none", "missing"];
    is_error || words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(super) fn is_gap(cell: &str) -> bool {
    cell.is_empty() || is_gap_marker(cell)
}

pub(super) fn is_date_or_clock(cell: &str) -> bool {
    let digit_groups =
        cell.split(|letter: char| !letter.is_ascii_digit()).filter(|group| !group.is_empty());
    match digit_groups.count() {
        0 | 1 => false,
        2 => cell.contains([':', '/']) || cell.trim_start_matches('-').contains('-'),
        _ => {
            cell.contains([':', '/', '-'])
                || cell.contains(char::is_alphabetic)
                || cell.matches('.').count() == 2 && !cell.contains(',')
        }
    }
}

/// A number's mark, and whether it could as well separate thousands.
fn mark_of(number: &str) -> Option<(usize, bool)> {
    let (whole, fraction) = number.split_once(['.', ','])?;
    let whole = whole.trim_start_matches(|sign: char| !sign.is_ascii_digit());
    let is_doubtful = (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && fraction.len() == 3
        && fraction.bytes().all(|digit| digit.is_ascii_digit());
    Some((if number.contains(',') { COMMA } else { POINT }, is_doubtful))
}

/// What a file's numbers have shown of its decimal mark.
#[derive(Default)]
pub(super) struct DecimalMarks {
    /// The first needed number that has a mark, with its place and that mark.
    first: Option<(String, Place, usize)>,
    is_settled: bool,
    /// The marks that are surely decimal in any column.
    seen: [bool; 2],
}

impl DecimalMarks {
    pub fn observe(&mut self, cell: &str) {
        if let Some((mark, false)) = mark_of(cell) {
            self.seen[mark] = self.seen[mark] || parse(cell).is_some();
        }
    }

    pub fn admit(&mut self, source: &ColumnSource, place: Place, number: &str) -> Result<()> {
        let Some((mark, is_doubtful)) = mark_of(number) else { return Ok(()) };
        let (first, first_place, first_mark) =
            self.first.get_or_insert_with(|| (excerpt(number), place, mark));
        if mark != *first_mark {
            let (number, ours, theirs) =
                (excerpt(number), MARK_NAMES[mark], MARK_NAMES[*first_mark]);
            let complaint =
                format!("`{number}` has a {ours}, but `{first}` in {first_place} has a {theirs}");
            let help = "use one decimal mark, and no thousands separators";
            return Err(source.error_at(place, complaint).help(help));
        }
        self.is_settled |= !is_doubtful;
        Ok(())
    }

    pub fn check_is_clear(&self, source: &ColumnSource, delimiter: u8) -> Result<()> {
        let Some((number, place, mark)) = &self.first else { return Ok(()) };
        // Semicolons come from the countries that write a thousand as 1.000.
        let is_usual = *mark == POINT && delimiter != b';';
        if self.is_settled || !self.seen[1 - mark] && (self.seen[*mark] || is_usual) {
            return Ok(());
        }
        let mark = MARK_NAMES[*mark];
        let complaint = format!("the {mark} in `{number}` could mark decimals or thousands");
        let help =
            format!("for decimals write `{number}0`; otherwise remove the thousands separators");
        Err(source.error_at(*place, complaint).help(help))
    }
}
