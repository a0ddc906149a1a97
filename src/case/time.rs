//! Reads `[time]`.

use toml::value::{Datetime, Offset};

use super::calendar;
use super::document::{Node, Value};
use super::plan::{CLOCK_RESOLUTION, Stepping, Timing};
use crate::advection::Scheme;
use crate::error::Result;
use crate::formula::Scope;

pub(super) fn read(
    node: &Node,
    numbers: &Scope,
    scheme: Scheme,
    warnings: &mut Vec<String>,
) -> Result<Timing> {
    let time = node
        .section("[time]", &["start", "stop", "steps", "dt", "cfl", "min_dt", "max_dt", "epoch"])?;
    time.at_most_one_of("cfl", "dt")?;
    let on_clock = |node| calendar::on_clock(node, time.get("epoch"), numbers);
    let start = time.optional("start", on_clock)?.unwrap_or(0.0);
    let stop = time.optional("stop", |node| match on_clock(node)? {
        stop if stop < start => Err(node.error(format!("`stop` is before the start, {start} s"))),
        stop => Ok(stop),
    })?;
    let steps = time.optional("steps", |node| node.whole(numbers, 0, u64::MAX))?;
    if stop.is_none() && steps.is_none() {
        return Err(time.lacks("`stop` or `steps`"));
    }
    let clock = Timing::latest_between(start, stop);
    let max_dt =
        time.optional("max_dt", |node| span(node, numbers, clock))?.unwrap_or(f64::INFINITY);
    let min_dt = time
        .optional("min_dt", |node| match span(node, numbers, clock)? {
            min_dt if min_dt > max_dt => {
                Err(node.error(format!("`min_dt` is above `max_dt`, which is {max_dt} s")))
            }
            min_dt => Ok(min_dt),
        })?
        .unwrap_or(0.0);
    let stepping = match time.get("dt") {
        Some(node) => match span(node, numbers, clock)? {
            dt if dt > max_dt => {
                return Err(node.error(format!("`dt` is above `max_dt`, which is {max_dt} s")));
            }
            dt if dt < min_dt => {
                return Err(node.error(format!("`dt` is below `min_dt`, which is {min_dt} s")));
            }
            dt => Stepping::Fixed { dt },
        },
        None => {
            let (name, default, limit) = (scheme.name(), scheme.default_cfl(), scheme.stable_cfl());
            let cfl = time.optional("cfl", |node| node.positive(numbers))?.unwrap_or(default);
            if cfl > limit {
                warnings.push(format!(
                    "a cfl of {cfl} may be unstable: {name} is stable up to {limit}, and its default is {default}"
                ));
            }
            Stepping::Adaptive { cfl, min_dt, max_dt }
        }
    };
    Ok(Timing { start, stop, steps, stepping })
}

/// A date, with or without a time, as the CF conventions write it. Any time zone is kept, since
/// checkpoints hold a hash of this text. Output files give it in UTC.
pub(super) fn epoch(node: &Node) -> Result<String> {
    let given: Option<Datetime> = match &node.value {
        Value::Date(date) => Some(*date),
        Value::Text(text) => text.trim().parse().ok(),
        _ => None,
    };
    let Some(Datetime { date: Some(date), time, offset }) = given else {
        return Err(node.error("expected a date, such as 2020-06-21 or 2020-06-21T12:00:00"));
    };
    let time = time.map_or("00:00".into(), |time| time.to_string());
    let seconds = if time.len() == "00:00".len() { ":00" } else { "" };
    let zone =
        offset.filter(|zone| *zone != Offset::Z).map_or(String::new(), |zone| format!(" {zone}"));
    Ok(format!("{date} {time}{seconds}{zone}"))
}

/// A length of time that the clock can resolve throughout a run.
pub(super) fn span_within(node: &Node, numbers: &Scope, timing: &Timing) -> Result<f64> {
    span(node, numbers, Timing::latest_between(timing.start, timing.stop))
}

/// A length of time that a clock can still resolve when it reads `clock`.
fn span(node: &Node, numbers: &Scope, clock: f64) -> Result<f64> {
    match node.positive(numbers)? {
        length if length < CLOCK_RESOLUTION * clock => {
            Err(node.error(format!("{length:e} s is lost in round-off beside a time of {clock} s")))
        }
        length => Ok(length),
    }
}
