//! Dates, as ISO 8601 and the CF conventions write them.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

/// A moment in UTC, in the Gregorian calendar.
pub(crate) type Date = NaiveDateTime;

/// Reads year-month-day, and any time of day and time zone after it, as in `1992-10-8 15:15 -6:00`.
pub(crate) fn parse(text: &str) -> Option<Date> {
    let text = text.trim().replace('/', "-");
    let (day, rest) = NaiveDate::parse_and_remainder(&text, "%Y-%m-%d").ok()?;
    let rest = if rest.starts_with(|next: char| next.is_ascii_digit()) { None } else { Some(rest) };
    let rest = rest?.trim_start_matches(['T', 't', ' ']);
    let is_clock = |letter: char| letter.is_ascii_digit() || ":.".contains(letter);
    let (clock, zone) = rest.split_at(rest.find(|letter| !is_clock(letter)).unwrap_or(rest.len()));
    let ahead = match zone.trim().to_uppercase().as_str() {
        "" | "Z" | "UTC" | "GMT" => TimeDelta::zero(),
        zone if zone.starts_with('-') => -since_midnight(&zone[1..])?,
        zone => since_midnight(zone.trim_start_matches('+'))?,
    };
    Date::from(day).checked_add_signed(since_midnight(clock)? - ahead)
}

/// The seconds, the minutes or the whole of a time of day may be left out.
fn since_midnight(clock: &str) -> Option<TimeDelta> {
    let whole = match (clock.matches(':').count(), clock.split_at_checked(2)) {
        _ if clock.is_empty() => return Some(TimeDelta::zero()),
        (0, Some((hours, minutes))) if minutes.len() == 2 => format!("{hours}:{minutes}:00"),
        (colons, _) => format!("{clock}{}", ":00".repeat(2_usize.saturating_sub(colons))),
    };
    Some(NaiveTime::parse_from_str(&whole, "%H:%M:%S%.f").ok()? - NaiveTime::MIN)
}

/// The seconds from 1970 to a date that can be read only one way.
pub(crate) fn seconds_from_1970(text: &str) -> Option<f64> {
    parse_unambiguous(text).map(|date| seconds_between(Date::default(), date))
}

/// A date that starts with a year of four digits, so that it can be read only one way.
fn parse_unambiguous(text: &str) -> Option<Date> {
    let (year, rest) = text.trim().split_at_checked(4)?;
    let has_year = year.bytes().all(|digit| digit.is_ascii_digit()) && rest.starts_with(['-', '/']);
    has_year.then(|| parse(text))?
}

/// The moment that a date means in the CF `standard` calendar, which is Julian before 15 October
/// 1582 and has no year 0.
pub(crate) fn in_standard_calendar(date: Date) -> Option<Date> {
    if date.date() >= NaiveDate::from_ymd_opt(1582, 10, 15)? {
        return Some(date);
    }
    let year = i64::from(date.year() - i32::from(date.month() <= 2));
    (date.year() > 0).then(|| date + TimeDelta::days(year / 100 - year / 400 - 2))
}

pub(crate) fn seconds_between(from: Date, to: Date) -> f64 {
    (to - from).as_seconds_f64()
}

/// The date so many `seconds` after `zero`, to the second.
pub(crate) fn describe(zero: Date, seconds: f64) -> String {
    let later = TimeDelta::try_seconds(seconds.round() as i64);
    let date = later.and_then(|later| zero.checked_add_signed(later));
    date.map_or_else(|| format!("{seconds} s after {zero}"), |date| date.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_the_same_moment() {
        for text in [
            "2015-07-01T06:00:00Z",
            "2015-7-1 6:0:0.0",
            "2015-07-01 06",
            "2015-07-01 06:00:00 UTC",
            "2015-07-01T11:30+0530",
            "2015-07-01 06:00:00 0:00",
            "2015-07-01 -6:00",
            "2015-06-30 23:00:00 -07",
        ] {
            assert_eq!(parse(text).unwrap().to_string(), "2015-07-01 06:00:00", "{text}");
        }
        for text in ["2015-02-30", "2015-07-01 25:00", "2015-07-01 06:00 PST", "01-07-2015"] {
            assert_eq!(parse(text), None, "{text}");
        }
        assert_eq!(parse_unambiguous("15-07-01"), None);
    }

    /// The NCEP reanalysis counted 17,067,072 hours from the year 1 to 1948.
    #[test]
    fn the_standard_calendar_starts_as_the_julian() {
        let origin = in_standard_calendar(parse("1-1-1 00:00:0.0").unwrap()).unwrap();
        assert_eq!(describe(origin, 17_067_072.0 * 3600.0), "1948-01-01 00:00:00");
    }
}
