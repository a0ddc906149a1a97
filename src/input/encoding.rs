//! Packed and missing values, as the CF conventions mark them.

use crate::error::{Error, Result};

pub(super) struct Encoding {
    missing: Vec<f64>,
    scale: f64,
    offset: f64,
}

impl Encoding {
    /// `attribute` gives the numbers in an attribute that exists, which are none if it is text.
    /// `default_fill` is what the format leaves where nothing was written.
    pub fn new(
        complain: impl Fn(&str) -> Error,
        attribute: impl Fn(&str) -> Option<Vec<f64>>,
        default_fill: Option<f64>,
    ) -> Result<Self> {
        if attribute("_Unsigned").is_some() {
            return Err(complain("is packed with `_Unsigned`").help("save it as floats"));
        }
        let single = |name, default| match attribute(name).as_deref() {
            None => Ok(default),
            Some([value]) => Ok(*value),
            Some(_) => Err(complain(&format!("has a `{name}` that is not one number"))),
        };
        let fill = attribute("_FillValue").unwrap_or(default_fill.into_iter().collect());
        Ok(Self {
            missing: [fill, attribute("missing_value").unwrap_or_default()].concat(),
            scale: single("scale_factor", 1.0)?,
            offset: single("add_offset", 0.0)?,
        })
    }

    pub fn decode(&self, values: &mut [f64]) {
        for value in values {
            // A marker is often given in f64 for values that are stored in f32.
            let is_marker = |marker: &f64| *value == *marker || *value == f64::from(*marker as f32);
            *value = if self.missing.iter().any(is_marker) {
                f64::NAN
            } else {
                *value * self.scale + self.offset
            };
        }
    }
}
