//! The export data files, `.edf`, of Sippican's MK12 and MK21 recorders of XBTs and XCTDs.
//!
//! The newer layout names a column on each line, as `Field3 : Depth (m)`. The older one has a single
//! line, `Depth (m) - Temperature (°C)`.

use super::Line;
use super::listing::Listing;
use crate::error::Result;
use crate::input::table::label;
use crate::input::table::raw::RawColumns;
use crate::input::table::source::ColumnSource;

pub(super) fn read(source: &ColumnSource, lines: &[Line]) -> Option<Result<RawColumns>> {
    let is_title = |line: &Line| {
        line.text.trim_start().starts_with("//") && line.text.contains("EXPORT DATA FILE")
    };
    lines.iter().any(is_title).then(|| read_drop(source, lines))
}

fn field<'a>(line: &Line<'a>) -> Option<&'a str> {
    let (key, label) = line.text.split_once(':')?;
    key.trim().strip_prefix("Field")?.parse::<usize>().ok().map(|_| label.trim())
}

fn read_drop(source: &ColumnSource, lines: &[Line]) -> Result<RawColumns> {
    let is_heading = |line: &Line| line.text.contains("Depth (") && !line.text.contains([':', '=']);
    let (header, labels): (usize, Vec<&str>) = match (
        lines.iter().rposition(|line| field(line).is_some()),
        lines.iter().rposition(is_heading),
    ) {
        (Some(last), _) => (last, lines.iter().filter_map(field).collect()),
        (None, Some(at)) => {
            (at, lines[at].text.split(" - ").flat_map(|it| it.split('\t')).collect())
        }
        (None, None) => return Err(source.error("is an XBT export, but does not name its columns")),
    };
    let names = labels.iter().map(|label| label.trim().into()).collect();
    let mut listing = Listing::new(source, names, |at| label::split(labels[at]).1.map(Into::into))?;
    for &line in lines[header + 1..].iter().filter(|line| !line.text.trim_start().starts_with("//"))
    {
        let cells = line.words();
        listing.check_width(line, cells.len(), labels.len())?;
        listing.push(line, |listing, at| listing.number(line, at, cells[at]))?;
    }
    Ok(listing.raw)
}
