//! Packed and missing values, as the CF conventions and the NetCDF User Guide mark them.

use crate::error::{Error, Result};

pub(super) enum Attribute {
    Integers(Vec<f64>),
    Floats(Vec<f64>),
    Text(String),
}

/// How a variable's numbers are stored.
#[derive(Clone, Copy, Default)]
pub(super) struct Storage {
    /// The bits of an integer type.
    pub bits: Option<i32>,
    /// What the format leaves where nothing was written.
    pub default_fill: Option<f64>,
}

pub(super) struct Encoding {
    /// What is added to a negative integer that is meant as unsigned.
    wrap: f64,
    missing: Vec<f64>,
    /// The least and the greatest valid value: as stored, and once unpacked.
    valid: [[f64; 2]; 2],
    scale: f64,
    offset: f64,
}

impl Attribute {
    /// Some writers store a number as text.
    fn numbers(&self) -> Option<Vec<f64>> {
        match self {
            Self::Integers(numbers) | Self::Floats(numbers) => Some(numbers.clone()),
            Self::Text(text) => (text.split([' ', ',']).filter(|word| !word.is_empty()))
                .map(|word| word.strip_suffix('f').unwrap_or(word).parse().ok())
                .collect(),
        }
    }
}

impl Encoding {
    pub fn new(
        complain: impl Fn(&str) -> Error,
        attribute: impl Fn(&str) -> Option<Attribute>,
        storage: Storage,
    ) -> Result<Self> {
        let is_unsigned = match attribute("_Unsigned") {
            Some(Attribute::Text(text)) => text.trim().eq_ignore_ascii_case("true"),
            _ => false,
        };
        let wrap = storage.bits.filter(|_| is_unsigned).map_or(0.0, |bits| 2_f64.powi(bits));
        let numbers = |name| attribute(name)?.numbers();
        let single = |name, default| match (attribute(name), numbers(name).as_deref()) {
            (None, _) => Ok(default),
            (_, Some([value])) => Ok(*value),
            _ => Err(complain(&format!("has a `{name}` that is not one number"))),
        };
        // The default fill of a signed type lies in the middle of the unsigned range.
        let default_fill = storage.default_fill.filter(|_| wrap == 0.0);
        let fill = numbers("_FillValue").unwrap_or(default_fill.into_iter().collect());
        let markers = [fill, numbers("missing_value").unwrap_or_default()].concat();
        let mut encoding = Self {
            wrap,
            missing: markers.into_iter().map(|marker| unsigned(marker, wrap)).collect(),
            valid: [[f64::NEG_INFINITY, f64::INFINITY]; 2],
            scale: single("scale_factor", 1.0)?,
            offset: single("add_offset", 0.0)?,
        };
        for (name, ends) in [("valid_range", 0..2), ("valid_min", 0..1), ("valid_max", 1..2)] {
            let Some(limits) = numbers(name).filter(|it| it.len() == ends.len()) else { continue };
            // Limits in floats, on values that are packed in integers, are of the unpacked values.
            let is_unpacked =
                storage.bits.is_some() && matches!(attribute(name), Some(Attribute::Floats(_)));
            for (end, limit) in ends.zip(limits) {
                encoding.valid[usize::from(is_unpacked)][end] =
                    if is_unpacked { limit } else { unsigned(limit, wrap) };
            }
        }
        Ok(encoding)
    }

    pub fn decode(&self, values: &mut [f64]) {
        // A marker or a limit is often given in f64 for values that are stored in f32, or the reverse.
        let is_within = |value: f64, [least, most]: [f64; 2]| {
            (least as f32..=most as f32).contains(&(value as f32))
        };
        for value in values {
            let stored = unsigned(*value, self.wrap);
            let unpacked = stored * self.scale + self.offset;
            let is_marker = |marker: &f64| stored == *marker || stored == f64::from(*marker as f32);
            let is_valid = is_within(stored, self.valid[0]) && is_within(unpacked, self.valid[1]);
            *value =
                if is_valid && !self.missing.iter().any(is_marker) { unpacked } else { f64::NAN };
        }
    }
}

fn unsigned(value: f64, wrap: f64) -> f64 {
    if value < 0.0 { value + wrap } else { value }
}
