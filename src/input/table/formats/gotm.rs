//! The input files of the General Ocean Turbulence Model, which seldom have names for their columns.
//!
//! A time series has a date, a time of day and values on each line. A file of profiles has, for each,
//! a line with its date, its number of levels and their order, and then a line for each level with z
//! and values. The columns are offered as `time`, `z`, `depth`, and the values by number from 1.

use super::Line;
use super::listing::Listing;
use crate::dates;
use crate::error::{Error, Result};
use crate::input::excerpt;
use crate::input::table::raw::RawColumns;
use crate::input::table::source::{ColumnSource, Place};

const COORDINATES: [&str; 3] = ["time", "z", "depth"];

/// The seconds from 1970 at which a line starts, and the words after that date.
fn dated(line: Line<'_>) -> Option<(f64, Vec<&str>)> {
    let words = line.words();
    let [day, clock, rest @ ..] = &words[..] else { return None };
    let time =
        dates::seconds_from_1970(&format!("{day} {clock}")).filter(|_| clock.contains(':'))?;
    Some((time, rest.into()))
}

pub(super) fn read(source: &ColumnSource, lines: &[Line]) -> Option<Result<RawColumns>> {
    let is_data = |line: &Line| !line.text.trim_start().starts_with(['#', '!']);
    let start = lines.iter().position(is_data)?;
    let (_, first) = dated(lines[start])?;
    let header = lines[..start].last().and_then(|line| Header::of(*line, first.len()));
    let lines: Vec<Line> = lines.iter().copied().filter(is_data).collect();
    let is_count = |word: &&str| word.parse::<usize>().is_ok();
    match lines.get(1).filter(|next| dated(**next).is_none()) {
        Some(level) if first.len() == 2 && first.iter().all(is_count) => {
            Some(read_profiles(source, &lines, level.words().len() - 1))
        }
        // A header in a comment may name another column to go by.
        _ => source.required[0]
            .eq_ignore_ascii_case("time")
            .then(|| read_series(source, &lines, first.len(), header)),
    }
}

/// What a comment such as `# time (UTC) wind temp` says of the columns below it.
struct Header<'a> {
    zone: Option<&'a str>,
    names: Vec<&'a str>,
}

impl<'a> Header<'a> {
    fn of(line: Line<'a>, width: usize) -> Option<Self> {
        let words: Vec<&str> =
            line.text.trim_start_matches(['#', '!', ' ']).split_whitespace().collect();
        let is_time = |word: &&&str| ["date", "time"].contains(&&*word.to_lowercase());
        let rest =
            &words[Some(words.iter().take_while(is_time).count()).filter(|count| *count > 0)?..];
        let is_unit = |word: &&str| word.starts_with(['(', '[']);
        let zone = rest
            .first()
            .copied()
            .filter(is_unit)
            .map(|word| word.trim_matches(['(', '[', ']', ')']));
        let names: Vec<&str> = rest.iter().copied().filter(|word| !is_unit(word)).collect();
        (names.len() == width).then_some(Self { zone, names })
    }
}

/// The values come after the first `coordinates` columns. A lone one without a name answers to any.
fn listing<'a>(
    source: &'a ColumnSource,
    coordinates: usize,
    values: usize,
    header: Option<Header>,
) -> Result<Listing<'a>> {
    let wanted = source.required[source.required.len() - 1];
    let is_by_name = wanted.parse::<usize>().is_err() && !COORDINATES.contains(&wanted);
    let label = |n: usize| match &header {
        Some(header) if is_by_name => header.names[n].into(),
        None if is_by_name && values == 1 => wanted.into(),
        _ => (n + 1).to_string(),
    };
    let labels = COORDINATES[..coordinates]
        .iter()
        .map(|name| name.to_string())
        .chain((0..values).map(label));
    let unit = |at| header.as_ref().filter(|_| at == 0)?.zone.map(Into::into);
    let mut listing = Listing::new(source, labels.collect(), unit).map_err(|error| {
        let coordinates = COORDINATES[..coordinates].join("`, `");
        let names = header.iter().map(|it| format!(": `{}`", excerpt(&it.names.join("`, `"))));
        error.help(format!(
            "this GOTM file has `{coordinates}`, and values in the columns 1 to {values}{}",
            names.collect::<String>()
        ))
    })?;
    listing.columns().for_each(|(at, column)| column.is_written_as_dates = at == 0);
    Ok(listing)
}

fn undated(source: &ColumnSource, line: Line) -> Error {
    source.error_at(Place::Row(line.number), "expected a date, as in 2020-06-21 12:00:00")
}

fn read_series(
    source: &ColumnSource,
    lines: &[Line],
    width: usize,
    header: Option<Header>,
) -> Result<RawColumns> {
    let mut listing = listing(source, 1, width, header)?;
    for &line in lines {
        let (time, cells) = dated(line).ok_or_else(|| undated(source, line))?;
        listing.check_width(line, cells.len(), width)?;
        listing.push(line, |listing, at| match at {
            0 => Ok(time),
            _ => listing.number(line, at, cells[at - 1]),
        })?;
    }
    Ok(listing.raw)
}

fn read_profiles(source: &ColumnSource, mut lines: &[Line], width: usize) -> Result<RawColumns> {
    let mut listing = listing(source, COORDINATES.len(), width, None)?;
    while let Some((&head, rest)) = lines.split_first() {
        let (time, counts) = dated(head).ok_or_else(|| undated(source, head))?;
        let count = counts.first().and_then(|count| count.parse().ok());
        let Some((levels, later)) = count.and_then(|count| rest.split_at_checked(count)) else {
            let complaint = "this profile lacks its number of levels, or some of those levels";
            return Err(source.error_at(Place::Row(head.number), complaint));
        };
        for &line in levels {
            let cells = line.words();
            let z = listing.number(line, 1, cells[0])?;
            listing.push(line, |listing, at| match (at, cells.get(at.saturating_sub(2))) {
                (0, _) => Ok(time),
                (1, _) => Ok(z),
                (2, _) => Ok(-z),
                (_, cell) => listing.number(line, at, cell.unwrap_or(&"")),
            })?;
        }
        lines = later;
    }
    Ok(listing.raw)
}
