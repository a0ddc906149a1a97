//! Quantities as people read them.

/// A model time, in the largest unit that it fills.
pub(crate) fn duration(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3_600.0, "hours"), (600.0, "min")];
    match units.into_iter().find(|(least, _)| seconds.abs() >= *least) {
        Some((_, "min")) => format!("{} min", number(seconds / 60.0)),
        Some((length, _)) if seconds == length => {
            if length > 3_600.0 { "1 day" } else { "1 hour" }.to_owned()
        }
        Some((length, unit)) => format!("{} {unit}", number(seconds / length)),
        None => format!("{} s", number(seconds)),
    }
}

/// Four significant digits, without trailing zeros.
pub(crate) fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

pub(crate) fn bytes(count: u64) -> String {
    indicatif::HumanBytes(count).to_string()
}

/// A count with its thousands separated.
pub(crate) fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// Sizes along several axes.
pub(crate) fn shape(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" × ")
}

/// Where a run is, given the `hardware` of its first rank.
pub(crate) fn on_ranks(ranks: usize, hardware: &str) -> String {
    if ranks > 1 { format!("{ranks} ranks, the first on {hardware}") } else { hardware.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_the_largest_unit() {
        let printed = [0.25, 196.875, 1800.0, 3600.0, 86_400.0, 864_000.0].map(duration);
        assert_eq!(printed, ["0.25 s", "196.9 s", "30 min", "1 hour", "1 day", "10 days"]);
    }

    #[test]
    fn numbers_keep_four_digits() {
        let printed = [-0.0, 1e-4, 3.90625, 1.23456e7].map(number);
        assert_eq!(printed, ["0", "1e-4", "3.906", "1.235e7"]);
    }
}
