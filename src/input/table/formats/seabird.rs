//! Sea-Bird's converted data, `.cnv`: a header that names a column on each line, `*END*`, and
//! then a row for each scan or bin.

use std::collections::HashMap;

use super::listing::Listing;
use super::{Line, raw_cast};
use crate::error::Result;
use crate::input::table::number;
use crate::input::table::raw::RawColumns;
use crate::input::table::source::ColumnSource;

/// A number that fills its column runs into the one before.
const COLUMN_WIDTH: usize = 11;

/// The key and the value of a line such as `# nvalues = 24`.
fn setting<'a>(line: &Line<'a>) -> Option<(&'a str, &'a str)> {
    let (key, value) = line.text.trim_start().strip_prefix('#')?.split_once('=')?;
    Some((key.trim(), value.trim()))
}

pub(super) fn read(source: &ColumnSource, lines: &[Line]) -> Option<Result<RawColumns>> {
    let end = lines.iter().position(|line| line.text.trim_start() == "*END*")?;
    let settings: Vec<_> = lines[..end].iter().filter_map(setting).collect();
    settings
        .iter()
        .any(|it| it.0 == "name 0")
        .then(|| read_scans(source, &settings, &lines[end + 1..]))
}

fn read_scans(
    source: &ColumnSource,
    settings: &[(&str, &str)],
    lines: &[Line],
) -> Result<RawColumns> {
    let stated = |key| number::parse(settings.iter().find(|it| it.0 == key)?.1);
    // A column is described as in `depSM: Depth [salt water, m]`.
    let described = settings.iter().filter(|it| it.0.starts_with("name "));
    let (labels, descriptions): (Vec<&str>, Vec<&str>) =
        described.map(|it| it.1.split_once(':').unwrap_or((it.1, ""))).unzip();
    let unit = |at: usize| {
        let (bracket, _) = descriptions[at].split_once('[')?.1.split_once(']')?;
        bracket.rsplit(',').next().map(|unit| unit.trim().into())
    };
    // A quantity that was derived twice is there twice. The second is offered as `name_2`.
    let mut seen = HashMap::new();
    let names =
        labels.iter().map(|label| match *seen.entry(label).and_modify(|n| *n += 1).or_insert(1) {
            1 => label.trim().into(),
            nth => format!("{}_{nth}", label.trim()),
        });
    let mut listing = Listing::new(source, names.collect(), unit)?;
    let (bad_flag, flags) = (stated("bad_flag"), labels.iter().position(|label| *label == "flag"));
    for &line in lines {
        let mut cells = line.words();
        if cells.len() < labels.len() && line.text.len() == COLUMN_WIDTH * labels.len() {
            let column =
                |at| line.text.get(at * COLUMN_WIDTH..(at + 1) * COLUMN_WIDTH).map(str::trim);
            cells = (0..labels.len()).filter_map(column).collect();
        }
        listing.check_width(line, cells.len(), labels.len())?;
        // Loop Edit marks the scans in which the instrument stalled or rose. They are no part of the cast.
        if bad_flag.is_some() && flags.and_then(|at| number::parse(cells[at])) == bad_flag {
            continue;
        }
        listing.push(line, |listing, at| {
            let value = listing.number(line, at, cells[at])?;
            Ok(if Some(value) == bad_flag { f64::NAN } else { value })
        })?;
    }
    if let Some(count) = stated("nvalues").filter(|count| *count > lines.len() as f64) {
        listing
            .warn(&format!("has {} of its {count} rows, and may have been cut short", lines.len()));
    }
    let by = descriptions[listing.wanted[0]].trim().to_lowercase();
    if ["pressure", "depth"].iter().any(|word| by.starts_with(word)) && source.required.len() == 2 {
        raw_cast::keep_one_pass(&mut listing);
    }
    Ok(listing.raw)
}
