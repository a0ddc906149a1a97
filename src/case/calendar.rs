//! Reads dates, and puts them on the run's clock.

use toml::value::Datetime;

use super::document::{Node, Value};
use super::time;
use crate::dates::{self, Date};
use crate::error::Result;
use crate::formula::Scope;

/// Whether a value is a date, with or without quotes.
pub(super) fn is_date(node: &Node) -> bool {
    match &node.value {
        Value::Text(text) => text.trim().parse::<Datetime>().is_ok(),
        value => matches!(value, Value::Date(_)),
    }
}

pub(super) fn date(node: &Node) -> Result<Date> {
    dates::parse(&time::epoch(node)?).ok_or_else(|| node.error("there is no such date"))
}

/// A number of seconds, or a date, which counts from the `epoch`.
pub(super) fn on_clock(node: &Node, epoch: Option<&Node>, numbers: &Scope) -> Result<f64> {
    if !is_date(node) {
        return node.number(numbers);
    }
    let (own, help) = (date(node)?, "set time.epoch to the date at t = 0");
    let epoch =
        epoch.ok_or_else(|| node.error("this is a date, but the case has no epoch").help(help))?;
    Ok(dates::seconds_between(date(epoch)?, own))
}
