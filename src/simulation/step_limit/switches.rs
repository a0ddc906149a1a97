//! The times at which formulas of t jump or have a kink, so that steps can land on them.

use super::time_parts::{Form, Part, Region, TimeParts};
use crate::formula::Operator::*;
use crate::formula::{DataTable, Interval};

/// A step passes over the kinks of a table if a straight line is this close to it, as a share of
/// the range of its values.
const KINK_THAT_MATTERS: f64 = 1e-3;
/// Bounds can fail to rule a switch out however short a span is. After looking into this many spans,
/// the search trusts the values at their ends.
const MOST_SPANS: usize = 400;

/// A part that takes one branch or another.
pub(super) struct Switch {
    /// What decides the branch.
    pub gap: Interval,
    /// A number for the branch, which has no width if that is the same throughout.
    branch: Interval,
    /// Whether the value jumps, rather than only its slope.
    pub is_jump: bool,
}

impl Switch {
    pub fn of(part: &Part, bounds: &[Interval]) -> Option<Self> {
        let (Form::Apply(operator), [a, b, _]) = (&part.form, part.operands.map(|n| bounds[n]))
        else {
            return None;
        };
        let (gap, branch) = match operator {
            Less | LessOrEqual | Greater | GreaterOrEqual | Sign | Floor => {
                (a.binary(Subtract, b), a.binary(*operator, b))
            }
            Min | Max | Abs => (a.binary(Subtract, b), a.binary(Less, b)),
            Mod => (a.binary(Divide, b), a.binary(Divide, b).unary(Floor)),
            _ => return None,
        };
        Some(Self { gap, branch, is_jump: !matches!(operator, Min | Max | Abs) })
    }

    pub fn may_turn(&self) -> bool {
        self.branch.width() > 0.0
    }
}

/// Looks for switches that happen everywhere at once.
pub(super) struct Search<'a> {
    pub parts: &'a TimeParts,
    pub region: &'a Region,
}

impl Search<'_> {
    /// The first time within a span at which a jump has happened, or else a kink.
    pub fn first(&self, span: [f64; 2], is_jump: bool) -> Option<f64> {
        let (mut waiting, mut spans) = (vec![span], 0);
        while let Some([from, to]) = waiting.pop() {
            let bounds = self.parts.bounds([from, to], self.region);
            let suspects: Vec<&Part> = (self.parts.acting(&bounds).map(|(_, part)| part))
                .filter(|part| {
                    let may_turn = |own: Switch| own.is_jump == is_jump && own.may_turn();
                    part.is_uniform() && Switch::of(part, &bounds).is_some_and(may_turn)
                })
                .collect();
            if suspects.is_empty() {
                continue;
            }
            spans += 1;
            let middle = from.midpoint(to);
            let is_shortest =
                middle == from || middle == to || to - from < 1e-16 * (span[1] - span[0]);
            if (is_shortest || spans > MOST_SPANS) && !self.has_turned(&suspects, [from, to]) {
                continue;
            }
            if is_shortest {
                return Some(to);
            }
            waiting.extend([[middle, to], [from, middle]]);
        }
        None
    }

    fn has_turned(&self, switches: &[&Part], times: [f64; 2]) -> bool {
        let [before, after] = times.map(|time| self.parts.bounds([time; 2], self.region));
        let branch = |part, bounds| Switch::of(part, bounds).map(|switch| switch.branch.low);
        switches.iter().any(|part| branch(part, &before) != branch(part, &after))
    }

    /// The time within a span up to which every table is as good as straight.
    pub fn kink_of_tables(&self, span @ [from, to]: [f64; 2]) -> f64 {
        let ends = span.map(|time| self.parts.bounds([time; 2], self.region));
        let bounds = self.parts.bounds(span, self.region);
        let kinks = self.parts.acting(&bounds).filter_map(|(_, part)| {
            let Form::Table(table, all) = &part.form else { return None };
            let [first, last] = [0, 1].map(|end| ends[end][part.operands[0]].low);
            let reached = straight_until(table, [first, last], KINK_THAT_MATTERS * all.width());
            (reached != last).then(|| from + (reached - first) / (last - first) * (to - from))
        });
        kinks.fold(to, f64::min)
    }
}

/// `last`, or else a point before it up to which a straight line from `first` is within `tolerance`.
fn straight_until(table: &DataTable, [first, mut last]: [f64; 2], tolerance: f64) -> f64 {
    loop {
        let [start, end] = [first, last].map(|point| table.interpolate(point)[0]);
        let off_line = table.points_between(first.min(last), first.max(last)).map(|n| {
            let line = start + (end - start) * (table.points[n] - first) / (last - first);
            ((table.values[n] - line).abs(), table.points[n])
        });
        match off_line.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((distance, point)) if distance > tolerance => last = point,
            _ => return last,
        }
    }
}
