//! The colours that stand for values.

use plotters::style::RGBColor;

use super::extremes::{Extremes, opened};
use super::image::Rgb;

pub(super) const LINE: RGBColor = RGBColor(0, 94, 162);
const MISSING: Rgb = [160; 3];

/// A field is signed if its lesser side reaches this much of its greater. Undershoots do not.
const LEAST_SIGNED_SHARE: f64 = 0.05;

#[derive(Clone, Copy)]
pub(super) struct ColourMap {
    pub range: [f64; 2],
    pub is_diverging: bool,
    /// Whether it is in greys, to lie under colours.
    is_grey: bool,
}

impl ColourMap {
    pub fn new(extremes: Extremes, asked: Option<[f64; 2]>) -> Self {
        let [low, high] = opened(asked.or(extremes.robust()).unwrap_or_default());
        let (reach, is_grey) = (high.max(-low), false);
        match asked {
            Some(_) => Self { range: [low, high], is_diverging: low < 0.0 && high > 0.0, is_grey },
            None if high.min(-low) >= LEAST_SIGNED_SHARE * reach => {
                Self { range: [-reach, reach], is_diverging: true, is_grey }
            }
            None => Self { range: [low, high], is_diverging: false, is_grey },
        }
    }

    pub fn in_greys(self) -> Self {
        Self { is_grey: true, ..self }
    }

    pub fn rgb(self, value: f64) -> Rgb {
        let [low, high] = self.range;
        match value.clamp(low, high) {
            _ if !value.is_finite() => MISSING,
            value if self.is_diverging => self.at(0.5 + 0.5 * value / high.max(-low)),
            value => self.at((value - low) / (high - low)),
        }
    }

    pub fn colour(self, value: f64) -> RGBColor {
        let [red, green, blue] = self.rgb(value);
        RGBColor(red, green, blue)
    }

    /// The 256 colours of an animation. Its frames share them, so that none flickers.
    pub fn palette(self) -> Vec<Rgb> {
        let shades = |ink: Rgb| (0..16).map(move |n| ink.map(|full| 255 - n * ((255 - full) / 15)));
        let inks = [[0; 3], [LINE.0, LINE.1, LINE.2]].into_iter().flat_map(shades);
        inks.chain([MISSING]).chain((0..223).map(|n| self.at(f64::from(n) / 222.0))).collect()
    }

    fn at(self, fraction: f64) -> Rgb {
        match self.is_diverging {
            _ if self.is_grey => [(250.0 - 190.0 * fraction) as u8; 3],
            true => colorous::RED_BLUE.eval_continuous(1.0 - fraction).into_array(),
            false => colorous::VIRIDIS.eval_continuous(fraction).into_array(),
        }
    }
}
