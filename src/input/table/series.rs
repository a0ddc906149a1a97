//! The checks that the numbers of any table must pass.

use super::label::Unit;
use super::{Place, TableSource, excerpt};
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct Series {
    /// At least two, finite and strictly ascending. Times are in seconds and lengths in metres.
    pub points: Vec<f64>,
    pub values: Vec<f64>,
    pub warnings: Vec<String>,
}

/// The numbers as the file has them.
#[derive(Default)]
pub(super) struct Columns {
    pub places: Vec<Place>,
    pub points: Vec<f64>,
    pub values: Vec<f64>,
    /// The unit of the points.
    pub unit: Option<String>,
}

impl Columns {
    pub fn into_series(mut self, source: &TableSource) -> Result<Series> {
        if self.points.len() < 2 {
            let count = if self.points.is_empty() { "no values" } else { "only one value" };
            return Err(source
                .error(format!("has {count} of `{}`; a table needs at least two", source.column)));
        }
        let mut warnings = Vec::new();
        for (name, numbers) in source.names().into_iter().zip([&self.points, &self.values]) {
            if let Some(at) = numbers.iter().position(|number| is_fill(*number)) {
                let fill = if numbers[at].is_nan() {
                    "a fill value or NaN".into()
                } else {
                    format!("the fill value {:e}", numbers[at])
                };
                return Err(source
                    .error_at(self.places[at], format!("`{name}` has a gap ({fill})"))
                    .help("fill the gap, or delete the point to interpolate across it"));
            }
            if let Some(at) = stray_marker(numbers) {
                let complaint = format!(
                    "`{name}` is {}, which may mark a gap; it is used as a number",
                    numbers[at]
                );
                warnings.push(source.describe(self.places[at], complaint));
            }
        }
        let scale = self.scale(source, &mut warnings)?;
        let mut points: Vec<f64> = self.points.iter().map(|point| point * scale).collect();
        let ascends = points[0] < points[1];
        let is_out_of_order = |pair: &[f64]| pair[0] == pair[1] || (pair[0] < pair[1]) != ascends;
        if let Some(at) = points.windows(2).position(is_out_of_order) {
            let (name, before, point, earlier) =
                (source.by, self.points[at], self.points[at + 1], self.places[at]);
            let complaint = if points[at] == points[at + 1] {
                format!("`{name}` repeats the {before} of {earlier}")
            } else {
                format!("`{name}` turns back to {point} from the {before} of {earlier}")
            };
            return Err(source.error_at(self.places[at + 1], complaint).help(
                "it must only ascend or only descend: keep one cast, and average repeated points",
            ));
        }
        if !ascends {
            points.reverse();
            self.values.reverse();
        }
        Ok(Series { points, values: self.values, warnings })
    }

    /// The factor from the points to seconds or metres.
    fn scale(&self, source: &TableSource, warnings: &mut Vec<String>) -> Result<f64> {
        let (name, unit) = (source.by, self.unit.as_deref().unwrap_or_default());
        let stated = format!("`{name}` is in `{}`", excerpt(unit));
        match Unit::parse(unit) {
            Unit::Size(size) => return Ok(size),
            Unit::Calendar => {
                return Err(source
                    .error(format!("says that {stated}, whose length varies"))
                    .help("give the times in days, hours or seconds"));
            }
            Unit::Unknown if self.points.iter().all(|point| is_packed_date(*point)) => {
                let complaint = format!(
                    "`{name}` is {}, a date, but `by` needs numbers of seconds, hours or days",
                    self.points[0]
                );
                return Err(source
                    .error_at(self.places[0], complaint)
                    .help("if these are not dates, state their unit"));
            }
            Unit::Unknown if unit.contains(char::is_alphabetic) => warnings.push(format!(
                "{} says that {stated}, which is no known time or length; it is not converted",
                source.path.display(),
            )),
            Unit::Unknown => {}
        }
        Ok(1.0)
    }
}

/// What no measurement is: NaN, the huge fills of NetCDF and models, and Sea-Bird's bad flag.
fn is_fill(number: f64) -> bool {
    number.is_nan() || number.abs() >= 1e30 || number == -9.99e-29
}

/// Whether a number reads as YYYYMMDD.
fn is_packed_date(number: f64) -> bool {
    let digits = number as u32;
    f64::from(digits) == number
        && (1900..2200).contains(&(digits / 10_000))
        && (1..=12).contains(&(digits / 100 % 100))
        && (1..=31).contains(&(digits % 100))
}

/// The first number such as -999 that lies far outside the rest.
fn stray_marker(numbers: &[f64]) -> Option<usize> {
    const MARKERS: [f64; 14] = [
        99.0, 99.9, 99.99, 99.999, 999.0, 999.9, 999.99, 999.999, 9_999.0, 9_999.9, 99_999.0,
        999_999.0, 32_767.0, 1e20,
    ];
    let is_marker =
        |number: f64| MARKERS.iter().any(|marker| *marker as f32 == number.abs() as f32);
    let rest = numbers.iter().filter(|number| !is_marker(**number));
    let [least, most] = rest.fold([f64::MAX, f64::MIN], |[least, most], number| {
        [least.min(*number), most.max(*number)]
    });
    let margin = 0.5 * (most - least).max(0.0);
    numbers
        .iter()
        .position(|number| is_marker(*number) && !(least - margin..=most + margin).contains(number))
}
