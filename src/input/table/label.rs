//! The name and the unit in a column's label.

use crate::input::unit::Unit;

/// The name and the unit of `depth (m)`, `time [h]`, `depth, m`, `depth_m` or plain `hours`.
pub(super) fn split(label: &str) -> (&str, Option<&str>) {
    let is_unit = |text| Unit::parse(text) != Unit::Unknown;
    if let Some((name, rest)) = label.split_once(['(', '[']).or_else(|| label.split_once(',')) {
        return (name.trim(), rest.split([')', ']']).next().map(str::trim));
    }
    // A lone `h`, `d` or `m` is a name.
    if is_unit(label) && (label.len() > 3 || label.eq_ignore_ascii_case("day")) {
        return (label, Some(label));
    }
    for (at, _) in label.match_indices(['_', '/', ' ', '\n']).take(8) {
        let (name, unit) = (label[..at].trim(), label[at + 1..].trim());
        let words = name.to_lowercase();
        // `depth_min`, `u_ms` and `time_of_day` do not end in their units.
        let is_time = words == "t" || words.contains("time");
        let is_doubtful =
            ["min", "ms", "ns", "s", "h", "d"].contains(&unit.to_lowercase().as_str());
        let is_phrase = matches!(words.rsplit(['_', ' ']).next(), Some("of" | "per"));
        if is_unit(unit) && (is_time || !is_doubtful) && !is_phrase {
            return (name, Some(unit));
        }
    }
    (label, None)
}

/// Whether a label is `name` in its own letter case, with or without a unit.
pub(super) fn is_spelt(label: &str, name: &str) -> bool {
    label == name || split(label).0 == name
}

/// The labels that fit `wanted` best: in its own letter case before another, and whole before
/// without a unit.
pub(super) fn matches(labels: &[String], wanted: &str) -> Vec<usize> {
    let (wanted, lowercase) = (wanted.trim(), wanted.trim().to_lowercase());
    let rank = |label: &String| {
        let forms = [label.as_str(), split(label).0];
        let exact = forms.iter().position(|form| *form == wanted);
        exact.or_else(|| Some(2 + forms.iter().position(|form| form.to_lowercase() == lowercase)?))
    };
    let ranks: Vec<Option<usize>> = labels.iter().map(rank).collect();
    let best = ranks.iter().flatten().min().copied();
    (0..labels.len()).filter(|at| best.is_some() && ranks[*at] == best).collect()
}
