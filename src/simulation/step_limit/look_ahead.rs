//! The limits that formulas of t set, from bounds on each of their parts over the coming step.
//!
//! Unlike samples, bounds cannot miss a pulse, or take a whole number of periods for a constant.

use super::switches::{Search, Switch};
use super::time_parts::{Form, Part, Region, TIME_MEAN, TimeParts};
use super::{Culprit, StepLimit};
use crate::formula::Operator::*;
use crate::formula::{Expression, Interval, Kind};
use crate::grid::Grid;
use crate::model::Model;
use crate::simulation::clock::Clock;

/// The most that a phase may turn in a step, and the most that any other part may change, as a share
/// of its size. The trapezoidal rule of a time mean is then right to about 0.1%.
const MAX_CHANGE_PER_STEP: f64 = 0.1;
/// An exponential above this is taken to be switching something off, as in 1/cosh or a logistic.
const SATURATED: f64 = 1e17;
/// How often a box is halved before its centre stands for it.
const MOST_HALVINGS: usize = 8;
/// The stability rates at a step's start serve for all of it, unless a part changes by this factor.
const NOTABLE_FACTOR: f64 = 1.25;

pub(in crate::simulation) struct LookAhead {
    parts: TimeParts,
    whole_box: Region,
    cells: [usize; 3],
    start: f64,
    /// Whether a mixing coefficient rests on the records of a map, whose sizes `parts` does not know.
    mixes_by_map: bool,
}

/// Where a step must end.
pub(in crate::simulation) struct Landing {
    pub time: f64,
    /// Whether the step is the sliver that crosses a jump.
    pub crosses_jump: bool,
}

/// One length of step that is being tried.
struct Trial<'a> {
    times: [f64; 2],
    /// The range of each part, from the start of the run to the end of the longest step.
    sizes: &'a [Interval],
}

impl LookAhead {
    /// Gives `None` if nothing depends on time.
    pub fn new(model: &Model) -> Option<Self> {
        let (parts, grid): (_, &Grid) = (TimeParts::new(model), &model.grid);
        let (whole_box, cells, start) = (TimeParts::whole_box(grid), grid.size, model.start);
        let is_record = |part: &Expression| matches!(part.kind(), Kind::Gridded(_, Some(_)));
        let mut coefficients = model.physics.coefficients.iter();
        let mixes_by_map = coefficients.any(|it| it.formula.expression.any_part(is_record));
        (!parts.roots.is_empty()).then_some(Self { parts, whole_box, cells, start, mixes_by_map })
    }

    /// A step from `time` that follows every part, if one of `longest` does not.
    pub fn limit(&self, time: f64, longest: f64) -> StepLimit {
        let sizes = self.parts.ranges([self.start, time + longest], &self.whole_box);
        let too_fast = |dt: f64| {
            let trial = Trial { times: [time, time + dt], sizes: &sizes };
            self.too_fast(&trial, self.whole_box, 0).map(|part| part.cause)
        };
        let cause = Some(longest).filter(|dt| dt.is_finite()).and_then(too_fast);
        let Some(mut cause) = cause else { return StepLimit::NONE };
        let (mut dt, shortest) = (0.5 * longest, self.sliver(time, longest));
        while let Some(still) = too_fast(dt).filter(|_| dt > shortest) {
            (dt, cause) = (0.5 * dt, still);
        }
        for share in [1.5, 1.2, 1.1] {
            dt *= if too_fast(share * dt).is_none() && share * dt < longest { share } else { 1.0 };
        }
        StepLimit { dt, cause, culprit: Culprit::Time }
    }

    /// A part that changes too much within a `region`. Bounds over a large one may be loose, so
    /// its halves get a second chance.
    fn too_fast(&self, trial: &Trial, region: Region, halvings: usize) -> Option<&Part> {
        let bounds = self.parts.bounds(trial.times, &region);
        let mut acting = self.parts.acting(&bounds).peekable();
        let mut sweeps = None;
        let (_, part) = acting.find(|(own, part)| {
            if halvings == 0 && self.sweeps_too_far(part, trial, &bounds) {
                sweeps = Some(*part);
            }
            sweeps.is_some() || self.changes_too_much(*own, trial, &bounds)
        })?;
        let cells = |axis: &usize| {
            region[*axis].width() / self.whole_box[*axis].width() * self.cells[*axis] as f64
        };
        let widest = part.uses.axes().max_by(|a, b| cells(a).total_cmp(&cells(b)));
        let Some(axis) = widest.filter(|axis| sweeps.is_none() && cells(axis) > 0.0) else {
            return Some(part);
        };
        let middle = |side: Interval| side.low.midpoint(side.high);
        if halvings >= MOST_HALVINGS || cells(&axis) <= 1.0 {
            return self.too_fast(
                trial,
                region.map(|side| Interval::point(middle(side))),
                halvings + 1,
            );
        }
        [region[axis].low, region[axis].high].into_iter().find_map(|end| {
            let (mut half, middle) = (region, middle(region[axis]));
            half[axis] = Interval::steady(end.min(middle), end.max(middle));
            self.too_fast(trial, half, halvings + 1)
        })
    }

    fn changes_too_much(&self, own: usize, trial: &Trial, bounds: &[Interval]) -> bool {
        let (parts, dt) = (&self.parts.parts, trial.times[1] - trial.times[0]);
        let exceeds = |part: usize, size: f64| bounds[part].change(dt) > MAX_CHANGE_PER_STEP * size;
        let outruns =
            |part: usize| parts[part].is_algebraic && exceeds(part, trial.sizes[part].most());
        let [a, b, _] = parts[own].operands;
        // A tail that a step spans many e-foldings of is integrated badly, so it must be all the smaller.
        let spans = (2.0 * bounds[a].change(dt)).max(1.0);
        let tail = spans.powi(4).min(1e3 * spans);
        let by_its_form = match parts[own].form {
            Form::Apply(Sin | Cos | Tan) => exceeds(a, 1.0),
            Form::Apply(Tanh | Erf) => exceeds(own, 1.0 / tail),
            Form::Apply(Asin | Acos | Atan | Log | Log10) => exceeds(own, 1.0),
            Form::Apply(Exp | Sinh | Cosh) => {
                bounds[own].least() < SATURATED && exceeds(own, bounds[own].least().max(1.0) / tail)
            }
            Form::Apply(Multiply) => {
                parts[a].is_timed() && parts[b].is_timed() && (outruns(a) || outruns(b))
            }
            Form::Apply(Power) if parts[b].is_timed() => exceeds(own, trial.sizes[own].most()),
            Form::Apply(Power | Sqrt) => outruns(a) || outruns(own),
            Form::Apply(Divide) => parts[b].is_timed() && outruns(own),
            Form::Apply(Atan2) => outruns(a) || outruns(b),
            _ => false,
        };
        by_its_form || self.parts.roots.contains(&own) && outruns(own)
    }

    /// Whether a switch that moves through the box, as x < c t does, crosses more than about a cell.
    fn sweeps_too_far(&self, part: &Part, trial: &Trial, bounds: &[Interval]) -> bool {
        let counts = |own: &Switch| own.may_turn() && (own.is_jump || part.is_algebraic);
        let switch = Switch::of(part, bounds).filter(|own| !part.is_uniform() && counts(own));
        switch.zip(Switch::of(part, trial.sizes)).is_some_and(|(Switch { gap, .. }, whole)| {
            let cells = part.uses.axes().map(|axis| self.cells[axis]).fold(10, usize::max);
            let spread = gap.width().max(1e-3 * whole.gap.most());
            gap.change(trial.times[1] - trial.times[0]) * cells as f64 > spread
        })
    }

    /// A length of time that no result depends on, and that is still well above the clock's round-off.
    fn sliver(&self, time: f64, dt: f64) -> f64 {
        1e-8 * (time - self.start).max(0.1 * dt) + 64.0 * f64::EPSILON * time.abs()
    }

    /// Where a step of at most `longest` must end, if not at the `event` that is next due.
    ///
    /// Steps end just before a jump, and cross it in a sliver. So each stage, and each end of a time
    /// mean's trapezoid, sees one side alone, whichever side the instant itself belongs to.
    pub fn landing(&self, clock: &Clock, longest: f64, event: f64) -> Landing {
        let (search, now) = (Search { parts: &self.parts, region: &self.whole_box }, clock.time);
        let end = event.min(now + longest);
        let (mut time, mut crosses_jump, mut last) = (event, false, end);
        if let Some(jump) = search.first([now, end], true) {
            let sliver = self.sliver(jump, end - now);
            crosses_jump = jump - now <= 3.0 * sliver;
            time = event.min(if crosses_jump { jump + sliver } else { jump - sliver });
            last = time.min(end);
        }
        let sliver = self.sliver(last, end - now);
        if last - now > 2.0 * sliver {
            let kink = search.first([now + sliver, last], false).unwrap_or(last);
            let kink = search.kink_of_tables([now, kink]);
            if kink < last - sliver {
                time = kink.max(now + sliver);
            }
        }
        Landing { time, crosses_jump }
    }

    /// Whether something that is stepped changes so much within a span, for its size at the start,
    /// that the limits there may not hold at its end.
    pub fn changes_notably(&self, times: [f64; 2]) -> bool {
        if self.mixes_by_map {
            return true;
        }
        let [first, whole] =
            [[times[0]; 2], times].map(|times| self.parts.bounds(times, &self.whole_box));
        self.parts.roots.iter().any(|root| {
            let (first, whole) = (first[*root], whole[*root]);
            self.parts.parts[*root].cause != TIME_MEAN
                && (whole.most() > NOTABLE_FACTOR * first.most()
                    || NOTABLE_FACTOR * whole.least() < first.least())
        })
    }
}
