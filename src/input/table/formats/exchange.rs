//! WHP-exchange, the format of CTD casts and bottle samples at the CCHDO: a stamp, comments and
//! headers, a row of parameters, a row of units, the data, and `END_DATA`.

use super::Line;
use super::listing::Listing;
use crate::error::Result;
use crate::input::table::number;
use crate::input::table::raw::RawColumns;
use crate::input::table::source::ColumnSource;

const FILL: f64 = -999.0;
/// The WOCE flags for questionable, bad, not reported and not sampled.
const BAD_FLAGS: [f64; 4] = [3.0, 4.0, 5.0, 9.0];

const PRESSURE: &str = "CTDPRS";

/// The format has commas, but a spreadsheet may have saved it with semicolons or tabs.
fn cells(line: Line<'_>) -> Vec<&str> {
    let delimiter = ['\t', ';'].into_iter().find(|mark| line.text.contains(*mark)).unwrap_or(',');
    line.text.split(delimiter).map(|cell| cell.trim().trim_matches('"').trim()).collect()
}

fn starts_with(line: &Line, word: &str) -> bool {
    let text = line.text.trim_start_matches([' ', '"', ',', ';', '\t']);
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

pub(super) fn read(source: &ColumnSource, lines: &[Line]) -> Option<Result<RawColumns>> {
    let end = lines.iter().position(|line| starts_with(line, "END_DATA"));
    let is_marked = |line| starts_with(line, "NUMBER_HEADERS") || starts_with(line, "BOTTLE,");
    if end.is_none() && !lines.iter().any(is_marked) {
        return None;
    }
    let is_data =
        |line: &Line| !starts_with(line, "#") && cells(*line).iter().any(|it| !it.is_empty());
    let lines: Vec<Line> =
        lines[..end.unwrap_or(lines.len())].iter().copied().filter(is_data).collect();
    let is_header = |line: &Line| cells(*line).iter().any(|it| it.eq_ignore_ascii_case(PRESSURE));
    let header = lines.iter().position(is_header)?;
    Some(read_cast(source, &lines[header..], end.is_some()))
}

/// The `lines` start with the row of parameters.
fn read_cast(source: &ColumnSource, lines: &[Line], is_whole: bool) -> Result<RawColumns> {
    let width =
        |cells: &[&str]| cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |it| it + 1);
    let labels = cells(lines[0]);
    let labels: Vec<String> = labels[..width(&labels)].iter().map(|it| it.to_uppercase()).collect();
    let units = lines.get(1).copied().map(cells).unwrap_or_default();
    let has_unit =
        |(label, unit): (&String, &&str)| label == PRESSURE && number::parse(unit).is_none();
    if !labels.iter().zip(&units).any(has_unit) {
        return Err(source.error("is WHP-exchange, but has no row of units under its parameters"));
    }
    let names = labels.clone();
    let mut listing = Listing::new(source, names, |at| units.get(at).map(|unit| unit.to_string()))?;
    let flag_of =
        |at: usize| labels.iter().position(|it| it.strip_suffix("_FLAG_W") == Some(&labels[at]));
    for (at, column) in listing.columns() {
        column.flags = flag_of(at).map(|flag| (labels[flag].clone(), Vec::new()));
    }
    for &line in &lines[2..] {
        let cells = cells(line);
        listing.check_width(
            line,
            width(&cells).max(labels.len().min(cells.len())),
            labels.len(),
        )?;
        let is_bad = |at| {
            flag_of(at)
                .is_some_and(|flag| cells[flag].parse().is_ok_and(|it| BAD_FLAGS.contains(&it)))
        };
        listing.push(line, |listing, at| {
            let value = listing.number(line, at, cells[at])?;
            Ok(if value == FILL || is_bad(at) { f64::NAN } else { value })
        })?;
        for (at, column) in listing.columns() {
            column.flags.iter_mut().for_each(|flags| flags.1.push(is_bad(at)));
        }
    }
    if !is_whole {
        listing.warn("has no END_DATA, and may have been cut short");
    }
    Ok(listing.raw)
}
