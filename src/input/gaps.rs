//! Numbers that stand for gaps, and how gaps in an array are filled.

use std::collections::VecDeque;

/// What no measurement is: NaN, the huge fills of NetCDF and models, and Sea-Bird's bad flag.
pub(super) fn is_fill(number: f64) -> bool {
    number.is_nan() || number.abs() >= 1e30 || number == -9.99e-29
}

/// The first number such as -999 that lies far outside the rest.
pub(super) fn stray_marker(numbers: &[f64]) -> Option<usize> {
    const MARKERS: [f64; 14] = [
        99.0, 99.9, 99.99, 99.999, 999.0, 999.9, 999.99, 999.999, 9_999.0, 9_999.9, 99_999.0,
        999_999.0, 32_767.0, 1e20,
    ];
    let is_marker = |number: f64| {
        let size = number.abs();
        size >= 1e30 || size >= 99.0 && MARKERS.iter().any(|marker| *marker as f32 == size as f32)
    };
    let rest = numbers.iter().filter(|number| !is_marker(**number));
    let [least, most] = rest.fold([f64::MAX, f64::MIN], |[least, most], number| {
        [least.min(*number), most.max(*number)]
    });
    let margin = 0.5 * (most - least).max(0.0);
    let near = least - margin..=most + margin;
    numbers.iter().position(|number| is_marker(*number) && !near.contains(number))
}

/// Interpolates linearly across the NaNs along one axis of an array. That axis has these `points`,
/// whose values lie `stride` apart. If `holds_ends`, the first and the last value continue outward.
pub(super) fn bridge(values: &mut [f64], points: &[f64], stride: usize, holds_ends: bool) {
    for block in values.chunks_mut(points.len() * stride) {
        for first in 0..stride {
            let line = &mut block[first..];
            let known: Vec<usize> =
                (0..points.len()).filter(|at| !line[at * stride].is_nan()).collect();
            for pair in known.windows(2) {
                fill_between(line, points, stride, [pair[0], pair[1]]);
            }
            if let (true, Some(low), Some(high)) = (holds_ends, known.first(), known.last()) {
                for at in (0..*low).chain(high + 1..points.len()) {
                    line[at * stride] = line[at.clamp(*low, *high) * stride];
                }
            }
        }
    }
}

/// Puts the values between `low` and `high` on the straight line through those two.
pub(super) fn fill_between(
    line: &mut [f64],
    points: &[f64],
    stride: usize,
    [low, high]: [usize; 2],
) {
    let (from, to) = (line[low * stride], line[high * stride]);
    for at in low + 1..high {
        let share = (points[at] - points[low]) / (points[high] - points[low]);
        line[at * stride] = from + share * (to - from);
    }
}

/// Gives each NaN of a level the nearest value, counting steps along rows of this `width` and
/// across them.
pub(super) fn spread(level: &mut [f64], width: usize) {
    if !level.iter().any(|value| value.is_nan()) {
        return;
    }
    let mut front: VecDeque<usize> = (0..level.len()).filter(|at| !level[*at].is_nan()).collect();
    while let Some(at) = front.pop_front() {
        let neighbours = [
            (at % width > 0).then(|| at - 1),
            (at % width + 1 < width).then(|| at + 1),
            at.checked_sub(width),
            Some(at + width).filter(|north| *north < level.len()),
        ];
        for next in neighbours.into_iter().flatten() {
            if level[next].is_nan() {
                level[next] = level[at];
                front.push_back(next);
            }
        }
    }
}
