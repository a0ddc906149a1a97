//! The wanted columns of a text table.

use super::header::Header;
use super::label;
use super::number::{self, DecimalMarks};
use super::raw::{ADVICE_ON_GAP, RawColumn, RawColumns};
use super::rows::{Row, SPACES, rows};
use super::source::{ColumnSource, Place, Purpose};
use crate::dates::seconds_from_1970;
use crate::error::{Error, Result};
use crate::input::excerpt;
use crate::input::unit::Unit;

pub(super) fn read(source: &ColumnSource, text: &str) -> Result<RawColumns> {
    let header = Header::find(source, text)?;
    let axes = &header.required[..source.count_axes()];
    let start: usize = text.split_inclusive('\n').take(header.row.line - 1).map(str::len).sum();
    let empty = |at| RawColumn {
        unit: label::split(header.row.cell(at)).1.map(Into::into),
        ..RawColumn::default()
    };
    let mut columns: Vec<Option<RawColumn>> =
        header.columns.iter().map(|at| at.map(empty)).collect();
    let mut lines = Vec::new();
    let mut marks = DecimalMarks::default();
    let (mut has_units_row, mut has_plain_row) = (false, false);
    for row in rows(&text[start..], header.row.line, header.delimiter) {
        let place = Place::Row(row.line);
        check_quotes(source, &header, &row)?;
        if row.line == header.row.line || row.is_blank() {
            continue;
        }
        if lines.is_empty() && !has_units_row && is_units_row(&header, axes, &row) {
            has_units_row = true;
            for (at, column) in axes.iter().zip(columns.iter_mut().flatten()) {
                column.unit = agreed_unit(source, place, column.unit.take(), row.cell(*at))?;
            }
            continue;
        }
        let is_header = || {
            let matches = |name: &&str| source.matches(&row.cells, name);
            !row.has_number(axes[0])
                && matches(&source.required[0]).contains(&axes[0])
                && source.required[1..].iter().all(|name| !matches(name).is_empty())
        };
        if (!row.is_comment || row.cells == header.row.cells) && is_header() {
            let complaint = "a second header starts another table";
            return Err(source.error_at(place, complaint).help("keep one table in each file"));
        }
        if row.is_comment {
            continue;
        }
        match summary_label(&row) {
            Some(label) if has_plain_row => {
                let complaint = format!("`{label}` marks a summary of the rows above");
                return Err(source.error_at(place, complaint).help("delete the row"));
            }
            label => has_plain_row = label.is_none(),
        }
        check_width(source, &header, &row)?;
        check_clock_is_with_date(source, &header, &row, axes)?;
        for (at, column) in header.found().zip(columns.iter_mut().flatten()) {
            let cell = row.cell(at);
            let value = value_of(source, column, cell, axes.contains(&at));
            column.numbers.push(value.ok_or_else(|| not_a_value(source, &header, &row, at))?);
            if !column.is_written_as_dates {
                marks.admit(source, place, cell)?;
            }
        }
        row.cells.iter().for_each(|cell| marks.observe(cell));
        lines.push(row.line);
    }
    marks.check_is_clear(source, header.delimiter)?;
    Ok(RawColumns { columns, lines, labels: header.row.cells, warnings: Vec::new() })
}

/// The number in the next `cell` of a column. In a table a gap is NaN, and the first point says
/// whether a coordinate holds numbers or dates.
fn value_of(
    source: &ColumnSource,
    column: &mut RawColumn,
    cell: &str,
    is_axis: bool,
) -> Option<f64> {
    let is_table = source.purpose == Purpose::Table;
    match number::parse(cell) {
        Some(number) => (!column.is_written_as_dates).then_some(number),
        None if number::is_gap(cell) => is_table.then_some(f64::NAN),
        None => {
            let seconds = seconds_from_1970(cell).filter(|_| is_table && is_axis)?;
            column.is_written_as_dates =
                column.is_written_as_dates || column.numbers.iter().all(|number| number.is_nan());
            column.is_written_as_dates.then_some(seconds)
        }
    }
}

/// A stray quote would swallow the rows below it.
fn check_quotes(source: &ColumnSource, header: &Header, row: &Row) -> Result<()> {
    let is_data = |line: &str| {
        let cells = line.split(char::from(header.delimiter)).map(str::trim);
        let mut cells = cells.filter(|cell| header.delimiter != SPACES || !cell.is_empty());
        let point = |cell| number::parse(cell).or_else(|| seconds_from_1970(cell));
        cells.nth(header.required[0]).and_then(point).is_some()
    };
    if row.cells.iter().flat_map(|cell| cell.lines().skip(1)).any(is_data) {
        return Err(source.error_at(Place::Row(row.line), "a quote is not closed in its row"));
    }
    Ok(())
}

/// A time of day in a column of its own would be passed over.
fn check_clock_is_with_date(
    source: &ColumnSource,
    header: &Header,
    row: &Row,
    axes: &[usize],
) -> Result<()> {
    let is_apart = |at: &&usize| {
        let (date, clock) = (row.cell(**at), row.cell(**at + 1));
        clock.contains(':')
            && clock.contains(|digit| ('1'..='9').contains(&digit))
            && label::split(header.row.cell(**at + 1)).0.eq_ignore_ascii_case("time")
            && seconds_from_1970(&format!("{date} {clock}")).is_some()
    };
    axes.iter().find(is_apart).map_or(Ok(()), |_| {
        let error =
            source.error_at(Place::Row(row.line), "the time of day has a column of its own");
        Err(error.help("write it with the date, as 2020-06-21 12:00"))
    })
}

fn summary_label(row: &Row) -> Option<&str> {
    let first = row.cells.iter().find(|cell| !cell.is_empty())?.trim_end_matches(':');
    let words = ["total", "totals", "grand total", "sum", "mean", "average"];
    words.iter().any(|word| first.eq_ignore_ascii_case(word)).then_some(first)
}

fn is_units_row(header: &Header, axes: &[usize], row: &Row) -> bool {
    let mut positions = axes.iter().map(|at| row.cell(*at));
    let mut cells = header.found().map(|at| row.cell(at));
    let is_aligned = row.cells.len() == header.row.cells.len();
    if !is_aligned && (row.is_comment || header.delimiter == SPACES) {
        return false;
    }
    // The unit of a salinity is often `1` or `1e-3`.
    if positions.clone().any(|cell| Unit::parse(cell) != Unit::Unknown) {
        return positions.all(|cell| number::parse(cell).is_none())
            && cells
                .all(|cell| number::parse(cell).is_none_or(|unit| [1.0, 1e-3].contains(&unit)));
    }
    let is_word = |cell: &str| number::parse(cell).is_none() && !number::is_gap_marker(cell);
    // A lone word among numbers is more likely a slip than a unit.
    let are_several = header.found().count() > 1;
    !row.is_comment
        && cells.all(is_word)
        && positions.all(|cell| {
            !cell.starts_with(|first: char| first.is_ascii_digit())
                && (are_several && cell.contains(char::is_alphabetic) || row.count_numbers() == 0)
        })
}

fn agreed_unit(
    source: &ColumnSource,
    place: Place,
    in_header: Option<String>,
    in_row: &str,
) -> Result<Option<String>> {
    let Some(in_header) = in_header else { return Ok(Some(in_row.into())) };
    match [&in_header, in_row].map(Unit::parse) {
        [_, Unit::Unknown] => Ok(Some(in_header)),
        [first, second] if first == second || first == Unit::Unknown => Ok(Some(in_row.into())),
        _ => {
            let [in_header, in_row] = [&in_header, in_row].map(excerpt);
            let complaint = format!("the unit is `{in_row}`, but the header says `{in_header}`");
            Err(source.error_at(place, complaint))
        }
    }
}

fn check_width(source: &ColumnSource, header: &Header, row: &Row) -> Result<()> {
    let filled =
        |row: &Row| row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let (found, named) = (filled(row), filled(&header.row));
    // A number under a header's trailing comma may be the decimals of the one before it.
    let is_spilled = header.delimiter == b',' && found > named && row.has_number(named);
    let help = match header.delimiter {
        SPACES if found != named => {
            "spaces cannot show an empty cell or a name of two words: use commas"
        }
        b',' if found > header.row.cells.len() || is_spilled => {
            "name every column; a decimal comma needs quotes, or semicolons between the cells"
        }
        _ if found > header.row.cells.len() => "name every column",
        _ => return Ok(()),
    };
    let line = header.row.line;
    let complaint = format!("the header in row {line} has {named} cells, but this row has {found}");
    Err(source.error_at(Place::Row(row.line), complaint).help(help))
}

fn not_a_value(source: &ColumnSource, header: &Header, row: &Row, column: usize) -> Error {
    let (name, cell) = (excerpt(header.row.cell(column)), excerpt(row.cell(column)));
    let error = |complaint| source.error_at(Place::Row(row.line), complaint);
    let axes = &header.required[..source.count_axes()];
    let is_by = source.purpose == Purpose::Table && axes.contains(&column);
    if number::is_gap(&cell) {
        let gap = if cell.is_empty() { "an empty cell".into() } else { format!("`{cell}`") };
        error(format!("`{name}` has a gap ({gap})")).help(ADVICE_ON_GAP)
    } else if is_by && number::parse(&cell).or_else(|| seconds_from_1970(&cell)).is_some() {
        error(format!("`{name}` is `{cell}`, and so mixes dates with numbers"))
    } else if is_by && number::is_date_or_clock(&cell) {
        error(format!("`{name}` is `{cell}`, a date or a time of day that is not in ISO form"))
            .help("write it in one column, with the year first, as 2020-06-21 or 2020-06-21 12:00")
    } else {
        error(format!("`{name}` is `{cell}`, which is not a finite number")).help(
            "write numbers as -1234.5, with no unit or thousands separator; start a note with #",
        )
    }
}
