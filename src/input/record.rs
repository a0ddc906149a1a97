//! Picks the record of a stored field.

use super::arrangement::Dimension;
use super::unit::Unit;
use crate::dates;
use crate::error::Result;
use crate::model::{FileVariable, Frame, Pick};

/// The record at the case's `time`, or else the last, and a warning if that is in doubt.
pub(super) fn choose(
    origin: &FileVariable,
    records: Option<&Dimension>,
) -> Result<(usize, Option<String>)> {
    let Some(records) = records else { return origin.check_has_no_time().map(|()| (0, None)) };
    let last = records.length.checked_sub(1).ok_or_else(|| origin.error("has no records"))?;
    let Some(wanted) = origin.time else { return Ok((last, None)) };
    let untimed = || origin.error("has no times for its records").help("leave `time` out");
    let times = records.coordinate.as_ref().ok_or_else(untimed)?;
    let size = match times.unit() {
        Unit::Size(size) => size,
        _ if times.unit.is_empty() => 1.0,
        _ => {
            let complaint = format!("has times in `{}`, which is not a known unit", times.unit);
            return Err(origin.error(complaint));
        }
    };
    let is_f32 = times.values.iter().all(|time| f64::from(*time as f32) == *time || time.is_nan());
    let matching = |distances: &[f64]| {
        let away = |record: usize| distances[record].abs();
        let tolerance =
            |record: usize| size * times.values[record].abs() * if is_f32 { 1e-7 } else { 1e-12 };
        let nearest = (0..=last).min_by(|a, b| away(*a).total_cmp(&away(*b)));
        nearest.filter(|record| away(*record) <= tolerance(*record))
    };
    // A number of seconds is on the run's clock. Failing that, it counts from the file's own origin.
    let from_origin = times.distances_from(wanted, Frame::default());
    let from_origin = from_origin.map_err(|error| error.at(&origin.span))?;
    let on_clock =
        times.distances_from(wanted, origin.frame).unwrap_or_else(|_| from_origin.clone());
    let note = |start: &str| origin.describe(format!("is read at {wanted} s after {start}"));
    match (matching(&on_clock), matching(&from_origin)) {
        (Some(record), Some(other)) if record != other => {
            Ok((record, Some(note("time.epoch, not after the file's own origin"))))
        }
        (Some(record), _) => Ok((record, None)),
        (None, Some(record)) => {
            Ok((record, Some(note("the file's own origin, not after time.epoch"))))
        }
        (None, None) => {
            let [from, to] = [on_clock[0], on_clock[last]].map(|distance| match wanted {
                Pick::Number(seconds) => (seconds + distance).to_string(),
                Pick::Date(date) => dates::describe(date, distance),
            });
            let unit = if matches!(wanted, Pick::Number(_)) { " s" } else { "" };
            let help = format!("its {} records run from {from} to {to}{unit}", last + 1);
            Err(origin.error(format!("has no record at {wanted}{unit}")).help(help))
        }
    }
}
