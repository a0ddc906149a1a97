//! Interval arithmetic: bounds on a formula's value over a span of time and space, and on how fast
//! it changes there.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2, LOG10_E, PI, TAU};

use super::operator::Operator::{self, *};
use super::table::DataTable;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
    /// The most that the value changes in a second, but for jumps.
    pub rate: f64,
}

/// A product in which zero wins over infinity.
fn times(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

impl Interval {
    pub fn steady(low: f64, high: f64) -> Self {
        Self { low, high, rate: 0.0 }
    }

    pub fn point(value: f64) -> Self {
        Self::steady(value, value)
    }

    fn around(values: impl IntoIterator<Item = f64>, rate: f64) -> Self {
        let ends = (f64::NAN, f64::NAN);
        let (low, high) =
            values.into_iter().fold(ends, |(low, high), value| (value.min(low), value.max(high)));
        Self { low, high, rate }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The largest magnitude.
    pub fn most(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// The smallest magnitude.
    pub fn least(self) -> f64 {
        self.low.max(-self.high).max(0.0)
    }

    /// The most that the value at one place changes within a span of so many `seconds`.
    pub fn change(self, seconds: f64) -> f64 {
        (self.rate * seconds).min(self.width())
    }

    /// Whether it is other than zero, if that is the same throughout.
    pub fn truth(self) -> Option<bool> {
        (self.least() > 0.0 || self.most() == 0.0).then(|| self.most() > 0.0)
    }

    fn of_truth(is_certain: bool, is_possible: bool) -> Self {
        Self::steady(is_certain.into(), is_possible.into())
    }

    fn joined(self, other: Self) -> Self {
        Self::around([self.low, self.high, other.low, other.high], self.rate.max(other.rate))
    }

    /// A monotonic function of it, whose slope is at most `slope`.
    fn through(self, operator: Operator, slope: f64) -> Self {
        let ends = [self.low, self.high].map(|end| operator.apply([end, 0.0, 0.0]));
        Self::around(ends, times(slope, self.rate))
    }

    fn within(self, low: f64, high: f64) -> Self {
        Self { low: self.low.max(low), high: self.high.min(high), ..self }
    }

    /// Whether it holds `phase` plus any multiple of `period`.
    fn holds_phase(self, phase: f64, period: f64) -> bool {
        ((self.high - phase) / period).floor() >= ((self.low - phase) / period).ceil()
    }

    fn power(self, exponent: Self) -> Self {
        let p = exponent.low;
        if exponent.width() > 0.0 {
            return self.unary(Log).binary(Multiply, exponent).unary(Exp);
        }
        if p < 0.0 {
            return Self::point(1.0).binary(Divide, self.power(Self::point(-p)));
        }
        let base = match p % 2.0 {
            0.0 => self.unary(Abs),
            1.0 => self,
            _ => self.within(0.0, f64::INFINITY),
        };
        let slope = p * libm::pow(if p < 1.0 { base.least() } else { base.most() }, p - 1.0);
        Self::around([base.low, base.high].map(|end| libm::pow(end, p)), times(slope, base.rate))
    }

    pub fn unary(self, operator: Operator) -> Self {
        self.binary(operator, Self::default())
    }

    pub fn binary(self, operator: Operator, other: Self) -> Self {
        Self::apply(operator, [self, other, Self::default()])
    }

    pub fn apply(operator: Operator, [a, b, c]: [Self; 3]) -> Self {
        let anything = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, rate: f64::INFINITY };
        match operator {
            Add => Self { low: a.low + b.low, high: a.high + b.high, rate: a.rate + b.rate },
            Subtract => a.binary(Add, b.unary(Negate)),
            Multiply => {
                let corners = [a.low, a.high].map(|end| [times(end, b.low), times(end, b.high)]);
                let rate = times(a.most(), b.rate) + times(b.most(), a.rate);
                Self::around(corners.into_iter().flatten(), rate)
            }
            Divide if b.least() == 0.0 => anything,
            Divide => {
                let corners = [a.low, a.high].map(|end| [end / b.low, end / b.high]);
                let rate = (a.rate + times(a.most() / b.least(), b.rate)) / b.least();
                Self::around(corners.into_iter().flatten(), rate)
            }
            Power => a.power(b),
            Sqrt => a.power(Self::point(0.5)),
            Negate | Held => a.through(operator, 1.0),
            Abs => Self { low: a.least(), high: a.most(), ..a },
            Less => Self::of_truth(a.high < b.low, a.low < b.high),
            LessOrEqual => Self::of_truth(a.high <= b.low, a.low <= b.high),
            Greater => b.binary(Less, a),
            GreaterOrEqual => b.binary(LessOrEqual, a),
            Equal | NotEqual => {
                let differs = a.binary(Subtract, b).truth();
                let holds = differs.map(|differs| differs == (operator == NotEqual));
                Self::of_truth(holds == Some(true), holds != Some(false))
            }
            And | Or => {
                let [a, b] = [a, b].map(|side| side.binary(NotEqual, Self::default()));
                a.binary(if operator == And { Min } else { Max }, b)
            }
            If => a.truth().map_or(b.joined(c), |holds| if holds { b } else { c }),
            Min => a.unary(Negate).binary(Max, b.unary(Negate)).unary(Negate),
            Max if a.low >= b.high => a,
            Max if b.low >= a.high => b,
            Max => Self { low: a.low.max(b.low), ..a.joined(b) },
            Clamp => a.binary(Max, b).binary(Min, c),
            Sign | Floor => a.through(operator, 0.0),
            Mod => match a.binary(Divide, b).unary(Floor) {
                turns if turns.width() == 0.0 => a.binary(Subtract, b.binary(Multiply, turns)),
                _ => Self::around([0.0, b.low, b.high], a.rate),
            },
            Sin | Cos => {
                let crest = if operator == Sin { FRAC_PI_2 } else { 0.0 };
                let ends = a.through(operator, 1.0);
                Self {
                    low: if a.holds_phase(crest + PI, TAU) { -1.0 } else { ends.low },
                    high: if a.holds_phase(crest, TAU) { 1.0 } else { ends.high },
                    ..ends
                }
            }
            Tan => a.unary(Sin).binary(Divide, a.unary(Cos)),
            Tanh => a.through(Tanh, libm::cosh(a.least()).powi(-2)),
            Sinh => a.through(Sinh, libm::cosh(a.most())),
            Cosh => a.unary(Abs).through(Cosh, libm::sinh(a.most())),
            Exp => a.through(Exp, libm::exp(a.high)),
            Log => a.within(0.0, f64::INFINITY).through(Log, 1.0 / a.least()),
            Log10 => a.unary(Log).binary(Multiply, Self::point(LOG10_E)),
            Erf | Erfc => a.through(operator, FRAC_2_SQRT_PI * libm::exp(-a.least().powi(2))),
            Expint => {
                a.within(0.0, f64::INFINITY).through(Expint, libm::exp(-a.least()) / a.least())
            }
            Asin | Acos => {
                let a = a.within(-1.0, 1.0);
                a.through(operator, 1.0 / (1.0 - a.most().powi(2)).sqrt())
            }
            Atan => a.through(Atan, 1.0 / (1.0 + a.least().powi(2))),
            Atan2 => {
                let rate = (a.rate + b.rate) / a.least().hypot(b.least());
                let corners = [a.low, a.high].map(|y| [b.low, b.high].map(|x| libm::atan2(y, x)));
                match a.least() == 0.0 && b.low <= 0.0 {
                    true => Self { low: -PI, high: PI, rate },
                    false => Self::around(corners.into_iter().flatten(), rate),
                }
            }
        }
    }

    /// The values of a `table` at these points.
    pub fn look_up(self, table: &DataTable) -> Self {
        let ends = [self.low, self.high].map(|end| table.interpolate(end));
        let inside = table.points[table.points_between(self.low, self.high)].iter();
        let all = inside.map(|point| table.interpolate(*point)).chain(ends);
        all.map(|[value, slope]| Self::around([value], times(slope.abs(), self.rate)))
            .reduce(Self::joined)
            .unwrap_or_default()
    }
}

impl DataTable {
    /// The indices of the points that lie strictly between two others.
    pub fn points_between(&self, low: f64, high: f64) -> std::ops::Range<usize> {
        let first = self.points.partition_point(|point| *point <= low);
        first..self.points.partition_point(|point| *point < high).max(first)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::operator::FUNCTIONS;
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// Each operand moves steadily from one end of its interval to the other, in a second.
        #[test]
        fn values_and_their_rates_stay_within_the_bounds(
            starts in prop::array::uniform3(-4.0..4.0_f64),
            changes in prop::array::uniform3(prop_oneof![Just(0.0), -0.1..0.1, -3.0..3.0]),
            exponent in prop::sample::select(vec![-3.0, -2.0, -0.5, 0.5, 2.0, 3.0]),
            time in 0.0..0.999_f64,
        ) {
            let signs = [Add, Subtract, Multiply, Divide, Power, Negate, Less, GreaterOrEqual, And, Or];
            for operator in FUNCTIONS.map(|function| function.1).into_iter().chain(signs) {
                let (mut starts, mut changes) = (starts, changes);
                if operator == Power {
                    (starts[1], changes[1]) = (exponent, 0.0);
                }
                let at = |time: f64| [0, 1, 2].map(|n| starts[n] + time * changes[n]);
                let operands = [0, 1, 2].map(|n| Interval::around([starts[n], at(1.0)[n]], changes[n].abs()));
                let bounds = Interval::apply(operator, operands);
                let [value, later] = [time, time + 1e-6].map(|time| operator.apply(at(time)));
                if value.is_finite() && later.is_finite() {
                    let slack = 1e-12 * value.abs().max(1.0);
                    prop_assert!((bounds.low - slack..=bounds.high + slack).contains(&value), "{operator:?}");
                    let is_slower = (later - value).abs() <= 1.001e-6 * bounds.rate + slack;
                    prop_assert!(is_slower || operator == Mod, "{operator:?}");
                }
            }
        }
    }
}
