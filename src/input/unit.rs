//! The unit of a coordinate, as a file words it.

use crate::units;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    /// A unit of this many seconds or metres.
    Size(f64),
    /// Months or years, whose length varies.
    Calendar,
    Decibars,
    DegreesEast,
    DegreesNorth,
    Unknown,
}

impl Unit {
    pub fn parse(text: &str) -> Self {
        let text = text.to_lowercase();
        let direction = ["degrees", "degree"].iter().find_map(|start| text.strip_prefix(start));
        match direction.map(|rest| rest.trim_start_matches(['_', ' '])) {
            Some("east" | "e") => return Self::DegreesEast,
            Some("north" | "n") => return Self::DegreesNorth,
            _ => {}
        }
        let mut words =
            text.split([' ', '_', '\n', '(', ')', '[', ']', ',']).filter(|word| !word.is_empty());
        let first = words.next().unwrap_or_default();
        // `m below surface` is a length, but `cm s-1` is not.
        let origins = ["since", "after", "from", "of", "below", "above", "positive", "utc"];
        if words.next().is_some_and(|second| !origins.contains(&second)) {
            return Self::Unknown;
        }
        match first.trim_end_matches('s') {
            "month" | "year" | "yr" => Self::Calendar,
            "db" | "dbar" | "decibar" => Self::Decibars,
            _ => units::in_file(first).map_or(Self::Unknown, |(_, size)| Self::Size(size)),
        }
    }
}

/// The date in a unit such as `hours since 2020-06-01`, as it is written.
pub(super) fn origin_of(unit: &str) -> Option<String> {
    let unit = unit.to_lowercase().replace('_', " ");
    let (_, origin) = ["since", "after", "from"].iter().find_map(|word| unit.split_once(word))?;
    let is_time = unit.split_whitespace().next().and_then(units::seconds_in).is_some();
    (is_time && origin.contains(|letter: char| letter.is_ascii_digit()))
        .then(|| origin.trim().into())
}
