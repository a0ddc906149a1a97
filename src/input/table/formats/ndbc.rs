//! The standard meteorological data of the US National Data Buoy Center, real-time or historical.
//! The first four or five columns give the date in UTC, which is offered as the column `time`.

use chrono::NaiveDate;

use super::Line;
use super::listing::Listing;
use crate::dates::{self, Date};
use crate::error::Result;
use crate::input::table::raw::RawColumns;
use crate::input::table::source::{ColumnSource, Place};

const DIRECTIONS: [&str; 5] = ["WDIR", "WD", "MWD", "DIR", "GDR"];

/// Real-time files write `MM` for a gap, and historical ones fill the column with nines. A direction
/// of 99° and a pressure of 999 hPa are real.
fn fill_of(label: &str) -> f64 {
    match label {
        _ if DIRECTIONS.contains(&label) => 999.0,
        "PRES" | "BAR" | "GTIME" => 9999.0,
        "SPD" | "GSP" | "GMN" => 99.0,
        "WSPD" | "GST" | "WVHT" | "DPD" | "APD" | "ATMP" | "WTMP" | "DEWP" | "VIS" | "PTDY"
        | "TIDE" => 99.0,
        _ => f64::INFINITY,
    }
}

pub(super) fn read(source: &ColumnSource, lines: &[Line]) -> Option<Result<RawColumns>> {
    let is_header = |line: &Line| {
        let start = line.text.trim_start_matches(['#', ' ']);
        start.starts_with("YY") && start.split_whitespace().skip(1).take(3).eq(["MM", "DD", "hh"])
    };
    let header = lines.iter().position(is_header)?;
    let labels: Vec<&str> =
        lines[header].text.trim_start_matches(['#', ' ']).split_whitespace().collect();
    // Files of several years are often joined, headers and all.
    let is_data = |line: &&Line| !line.text.trim_start().starts_with('#') && !is_header(line);
    let other =
        lines[header..].iter().find(|it| is_header(it) && it.words() != lines[header].words());
    Some(match other {
        Some(line) => {
            Err(source.error_at(Place::Row(line.number), "a second header has other columns"))
        }
        None => read_rows(source, &labels, lines[header..].iter().filter(is_data).copied()),
    })
}

fn read_rows<'a>(
    source: &ColumnSource,
    labels: &[&str],
    lines: impl Iterator<Item = Line<'a>>,
) -> Result<RawColumns> {
    let names = labels.iter().chain(&["time"]).map(|label| label.to_string()).collect();
    let (mut listing, time) = (Listing::new(source, names, |_| None)?, labels.len());
    listing.columns().for_each(|(at, column)| column.is_written_as_dates = at == time);
    let date_columns = if labels.get(4) == Some(&"mm") { 5 } else { 4 };
    for line in lines {
        let mut cells = line.words();
        // The column of tides was added in the middle of 2000.
        if labels[cells.len().min(labels.len())..] == ["TIDE"] {
            cells.push("MM");
        }
        listing.check_width(line, cells.len(), labels.len())?;
        listing.push(line, |listing, at| match cells.get(at) {
            None => seconds_from_1970(&cells[..date_columns]).ok_or_else(|| {
                source.error_at(Place::Row(line.number), "the row starts with no valid date")
            }),
            Some(&"MM") => Ok(f64::NAN),
            Some(cell) => {
                let value = listing.number(line, at, cell)?;
                Ok(if value >= fill_of(labels[at]) { f64::NAN } else { value })
            }
        })?;
    }
    let is_direction = |at: usize| labels.get(at).is_some_and(|label| DIRECTIONS.contains(label));
    listing
        .columns()
        .filter(|(at, _)| is_direction(*at))
        .for_each(|(_, column)| unwrap(&mut column.numbers));
    Ok(listing.raw)
}

/// Adds whole turns, so that a direction is interpolated the short way round.
fn unwrap(degrees: &mut [f64]) {
    let mut before = None;
    for angle in degrees.iter_mut().filter(|angle| !angle.is_nan()) {
        *angle += before.map_or(0.0, |before: f64| 360.0 * ((before - *angle) / 360.0).round());
        before = Some(*angle);
    }
}

/// Until 1998 a year had two digits, and until 2004 there were no minutes.
fn seconds_from_1970(cells: &[&str]) -> Option<f64> {
    let part =
        |at: usize| cells.get(at).map_or(Some(0), |cell| cell.parse::<u16>().ok().map(u32::from));
    let year = part(0).map(|year| if year < 100 { 1900 + year } else { year })?;
    let date = NaiveDate::from_ymd_opt(year as i32, part(1)?, part(2)?)?.and_hms_opt(
        part(3)?,
        part(4)?,
        0,
    )?;
    Some(dates::seconds_between(Date::default(), date))
}
