//! A coordinate as a file has it, and where its points lie on the run's clock and grid.

use std::fmt::Display;
use std::ops::Range;

use super::excerpt;
use super::unit::{Unit, origin_of};
use crate::dates::{self, Date};
use crate::error::{Error, Result};
use crate::model::{Frame, Pick};

/// The Earth's mean radius, times π/180.
const METRES_PER_DEGREE: f64 = 6_371_000.0 * std::f64::consts::PI / 180.0;

#[derive(Clone, Default)]
pub(super) struct Coordinate {
    /// The file's path, for messages.
    pub file: String,
    pub name: String,
    /// A missing one is NaN.
    pub values: Vec<f64>,
    pub unit: String,
    pub calendar: Option<String>,
    /// Whether the file writes out each date. The values then count seconds from 1970.
    pub is_written_as_dates: bool,
}

/// What the points of a dated coordinate count from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Zero {
    Date(Date),
    /// A date that has no place in the Gregorian calendar, in words.
    Other(String),
}

impl Display for Zero {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Date(date) => date.fmt(formatter),
            Self::Other(words) => words.fmt(formatter),
        }
    }
}

/// Points in seconds or metres.
#[derive(Debug, Default)]
pub(crate) struct Placed {
    pub points: Vec<f64>,
    pub zero: Option<Zero>,
    pub warning: Option<String>,
}

/// Points that strictly ascend, each with its index in the file.
#[derive(Clone, Default)]
pub(super) struct Ascending {
    pub points: Vec<f64>,
    pub indices: Vec<usize>,
}

impl Ascending {
    /// The part of the file's dimension that holds all the points.
    pub fn span(&self) -> Range<usize> {
        let indices = || self.indices.iter().copied();
        indices().min().unwrap_or(0)..indices().max().map_or(0, |last| last + 1)
    }

    /// Where each point lies in an array that starts with the span, and has this `stride`.
    pub fn offsets(&self, stride: usize) -> Vec<usize> {
        let first = self.span().start;
        self.indices.iter().map(|index| (index - first) * stride).collect()
    }
}

impl Coordinate {
    pub fn error(&self, complaint: impl Display) -> Error {
        Error::input(self.describe(complaint))
    }

    fn describe(&self, complaint: impl Display) -> String {
        format!("`{}` in {} {complaint}", self.name, self.file)
    }

    /// Many files say just `degrees`, or nothing, of a longitude or a latitude.
    pub fn unit(&self) -> Unit {
        let name = self.name.to_lowercase();
        let is_called = |names: [&str; 2]| name.split('_').any(|word| names.contains(&word));
        let may_be_degrees = self.unit.is_empty() || self.unit.to_lowercase().starts_with("deg");
        match Unit::parse(&self.unit) {
            _ if self.is_written_as_dates => Unit::Size(1.0),
            Unit::Unknown if may_be_degrees && is_called(["lon", "longitude"]) => Unit::DegreesEast,
            Unit::Unknown if may_be_degrees && is_called(["lat", "latitude"]) => Unit::DegreesNorth,
            unit => unit,
        }
    }

    pub fn is_in_degrees(&self) -> bool {
        matches!(self.unit(), Unit::DegreesEast | Unit::DegreesNorth)
    }

    /// Degrees become x = R cos φ₀ (λ − λ₀) and y = R (φ − φ₀).
    pub fn place(&self, frame: Frame) -> Result<Placed> {
        let unit = excerpt(&self.unit);
        let (mut zero, mut warning) = (None, None);
        let points = match (self.unit(), frame.origin) {
            (Unit::Size(size), _) => {
                let offset;
                (zero, offset) = self.zero(frame.epoch)?;
                warning = self.doubt_about_zone();
                self.values.iter().map(|value| value * size + offset).collect()
            }
            (Unit::DegreesEast, Some([longitude, latitude])) => {
                let size = METRES_PER_DEGREE * latitude.to_radians().cos();
                degrees_east_of(longitude, &self.values).iter().map(|east| size * east).collect()
            }
            (Unit::DegreesNorth, Some([_, latitude])) => {
                self.values.iter().map(|north| METRES_PER_DEGREE * (north - latitude)).collect()
            }
            (Unit::Calendar, _) => {
                let error = self.error(format!("is in `{unit}`, whose length varies"));
                return Err(error.help("give the times in days, hours or seconds"));
            }
            (Unit::Decibars, _) => {
                let note = "is a pressure in decibars, and is taken as a depth at 1 m a decibar";
                warning = Some(self.describe(note));
                self.values.clone()
            }
            _ => {
                let note = format!(
                    "is in `{unit}`, which is no known time or length; it is not converted"
                );
                warning = unit.contains(char::is_alphabetic).then(|| self.describe(note));
                self.values.clone()
            }
        };
        Ok(Placed { points, zero, warning })
    }

    /// A label such as `time (PST)` does not move the dates under it.
    fn doubt_about_zone(&self) -> Option<String> {
        let unit = self.unit.to_lowercase();
        let is_harmless = ["", "-", "z", "utc", "gmt"].contains(&&*unit)
            || ["yy", "iso"].iter().any(|layout| unit.contains(layout));
        let unit = excerpt(&self.unit);
        let note = format!("is labelled `{unit}`, but a date without an offset is taken as UTC");
        (self.is_written_as_dates && !is_harmless).then(|| self.describe(note))
    }

    /// What a dated coordinate counts from once it is placed, and the seconds that this adds.
    fn zero(&self, epoch: Option<Date>) -> Result<(Option<Zero>, f64)> {
        if self.is_written_as_dates && epoch.is_none() {
            let first = self.values.iter().copied().fold(f64::INFINITY, f64::min);
            let first = dates::describe(Date::default(), first).replace(' ', "T");
            let help = format!("say which date t = 0 is, as in time.epoch = {first}");
            return Err(self.error("holds dates, but the case has no epoch").help(help));
        }
        let origin = match origin_of(&self.unit) {
            _ if self.is_written_as_dates => Ok(Date::default()),
            Some(text) => self.gregorian(&text),
            None => return Ok((None, 0.0)),
        };
        match (origin, epoch) {
            (Ok(origin), Some(epoch)) => {
                Ok((Some(Zero::Date(epoch)), dates::seconds_between(epoch, origin)))
            }
            (Ok(origin), None) => Ok((Some(Zero::Date(origin)), 0.0)),
            (Err(words), None) => Ok((Some(Zero::Other(words)), 0.0)),
            (Err(words), Some(_)) => Err(self
                .error(format!("counts from {words}, which cannot be set against a Gregorian date"))
                .help("convert the file's times, or leave time.epoch out to count from there")),
        }
    }

    /// The moment that `origin` is in the file's calendar, or else what it is in words.
    fn gregorian(&self, origin: &str) -> Result<Date, String> {
        let calendar = self.calendar.as_deref().unwrap_or("standard").trim().to_lowercase();
        let date = dates::parse(origin).filter(|_| !is_ambiguous(origin));
        let date = match calendar.as_str() {
            "standard" | "gregorian" => date.and_then(dates::in_standard_calendar),
            "proleptic_gregorian" => date,
            _ => None,
        };
        date.ok_or_else(|| {
            format!("`{}` in the `{}` calendar", excerpt(origin), excerpt(&calendar))
        })
    }

    fn is_dated(&self) -> bool {
        self.is_written_as_dates || origin_of(&self.unit).is_some()
    }

    /// How far each point lies past `pick`, in seconds or metres if the unit has such a size.
    pub fn distances_from(&self, pick: Pick, frame: Frame) -> Result<Vec<f64>> {
        let past = |points: &[f64], wanted| points.iter().map(|point| point - wanted).collect();
        Ok(match (pick, self.unit()) {
            (Pick::Date(date), _) if self.is_dated() => {
                self.place(Frame { epoch: Some(date), ..frame })?.points
            }
            (Pick::Date(_), _) => return Err(self.error("holds no dates to pick from")),
            (Pick::Number(wanted), Unit::Size(_)) => past(&self.place(frame)?.points, wanted),
            (Pick::Number(wanted), Unit::DegreesEast) => degrees_east_of(wanted, &self.values),
            (Pick::Number(wanted), _) => past(&self.values, wanted),
        })
    }

    /// The index of the nearest point. A pick far outside the points is more likely a slip.
    pub fn nearest(&self, pick: Pick, frame: Frame) -> Result<usize> {
        let distances = self.distances_from(pick, frame)?;
        let is_round = self.unit() == Unit::DegreesEast;
        let away =
            |at: usize| if is_round { within_180(distances[at]) } else { distances[at] }.abs();
        let mut known: Vec<usize> =
            (0..distances.len()).filter(|at| away(*at).is_finite()).collect();
        known.sort_by(|a, b| distances[*a].total_cmp(&distances[*b]));
        let nearest = known.iter().copied().min_by(|a, b| away(*a).total_cmp(&away(*b)));
        let nearest = nearest.ok_or_else(|| self.error("has no values to pick from"))?;
        let steps = known.windows(2).map(|pair| distances[pair[1]] - distances[pair[0]]);
        let widest = steps.fold(0.0, f64::max);
        let describe = |at: usize| match pick {
            Pick::Date(date) => dates::describe(date, distances[at]),
            Pick::Number(wanted) => crate::human::rounded(wanted + distances[at], 7),
        };
        if widest > 0.0 && away(nearest) > widest {
            let [first, last] = [known[0], known[known.len() - 1]].map(describe);
            return Err(self.error(format!("runs from {first} to {last}, far from {pick}")));
        }
        // Whole numbers without a unit are labels, such as a station's.
        let is_whole = |at: &usize| self.values[*at].fract() == 0.0;
        let allowed = match pick {
            Pick::Number(_)
                if self.unit.is_empty()
                    && self.unit() == Unit::Unknown
                    && known.iter().all(is_whole) =>
            {
                0.0
            }
            _ if widest > 0.0 => widest,
            // A lone point has no step to go by.
            Pick::Date(_) => 86_400.0,
            Pick::Number(_) => 1.0,
        };
        if away(nearest) > allowed {
            return Err(
                self.error(format!("has no {pick}; its nearest value is {}", describe(nearest)))
            );
        }
        Ok(nearest)
    }

    /// Puts the placed `points` in order, without those that are missing. A whole circle of
    /// longitudes is cut opposite the origin.
    pub fn ascending(&self, points: &[f64]) -> Result<Ascending> {
        let mut pairs: Vec<(f64, usize)> =
            points.iter().copied().zip(0..).filter(|pair| pair.0.is_finite()).collect();
        if pairs.first() > pairs.last() {
            pairs.reverse();
        }
        if !pairs.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(self.error("neither ascends nor descends").help("sort the file along it"));
        }
        if let (Unit::DegreesEast, [first, second, .., last]) = (self.unit(), &pairs[..]) {
            let degrees = within_180(self.values[second.1] - self.values[first.1]).abs();
            let (period, west, span) =
                (360.0 * (second.0 - first.0) / degrees, first.0, last.0 - first.0);
            let step = span / (pairs.len() - 1) as f64;
            if span > period - 1.5 * step {
                pairs.retain(|pair| pair.0 - west < period - 0.5 * step);
                pairs.iter_mut().for_each(|pair| pair.0 -= period * (pair.0 / period).round());
                pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
            }
        }
        let (points, indices) = pairs.into_iter().unzip();
        Ok(Ascending { points, indices })
    }

    /// The points in metres. A coordinate that has no unit is in metres already.
    pub fn in_metres(&self, frame: Frame) -> Result<Placed> {
        let is_time = self.unit.split_whitespace().next().and_then(crate::units::seconds_in);
        let help = match self.unit() {
            Unit::Size(_) | Unit::Decibars if is_time.is_none() => return self.place(frame),
            _ if self.is_in_degrees() && frame.origin.is_some() => return self.place(frame),
            _ if self.unit.is_empty() => return self.place(frame),
            _ if self.is_in_degrees() => ORIGIN_ADVICE,
            _ => "the grid is in metres",
        };
        Err(self.error(format!("is in {}, which is no length", excerpt(&self.unit))).help(help))
    }
}

pub(super) const ORIGIN_ADVICE: &str =
    "say where x = y = 0 lies, with grid.origin = { longitude = ..., latitude = ... }";

/// In `01/02/03`, any of the three may be the year.
fn is_ambiguous(date: &str) -> bool {
    date.split_once('/').is_some_and(|(year, _)| year.len() != 4)
}

fn within_180(degrees: f64) -> f64 {
    degrees - 360.0 * (degrees / 360.0).round()
}

/// `longitudes` relative to `origin`, with no jump where they pass 180° or 360°.
fn degrees_east_of(origin: f64, longitudes: &[f64]) -> Vec<f64> {
    let mut east: Vec<f64> = longitudes.iter().map(|longitude| longitude - origin).collect();
    let mut unbroken = east.clone();
    for at in 1..unbroken.len() {
        unbroken[at] -= 360.0 * ((unbroken[at] - unbroken[at - 1]) / 360.0).round();
    }
    if unbroken.is_sorted() || unbroken.iter().rev().is_sorted() {
        east = unbroken;
    }
    let [least, most] = [f64::min, f64::max].map(|end| east.iter().copied().fold(f64::NAN, end));
    let turns = ((least + most) / 720.0).round();
    east.iter().map(|degrees| degrees - 360.0 * turns).collect()
}
