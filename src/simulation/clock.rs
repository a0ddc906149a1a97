//! Model time, and how steps land on the times that matter.

use crate::dynamics::Step;

#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    pub time: f64,
    pub steps: u64,
    /// The length of the last step.
    pub dt: f64,
    pub longest_dt: f64,
    /// The limit that the last step was held to.
    pub allowed_dt: f64,
    pub start: f64,
    /// When the steps became `dt` long, and how many there have been since. Multiplying, rather
    /// than adding up, keeps round-off from growing.
    run_of_steps: (f64, u64),
}

impl Clock {
    pub fn new(start: f64) -> Self {
        let (time, run_of_steps) = (start, (start, 0));
        Self { time, steps: 0, dt: 0.0, longest_dt: 0.0, allowed_dt: 0.0, start, run_of_steps }
    }

    /// The times and the counts that a checkpoint stores.
    pub fn to_numbers(self) -> ([f64; 6], [u64; 2]) {
        let Self { time, steps, dt, longest_dt, allowed_dt, start, run_of_steps: (since, count) } =
            self;
        ([time, dt, longest_dt, allowed_dt, start, since], [steps, count])
    }

    pub fn from_numbers(times: [f64; 6], [steps, count]: [u64; 2]) -> Self {
        let [time, dt, longest_dt, allowed_dt, start, since] = times;
        Self { time, steps, dt, longest_dt, allowed_dt, start, run_of_steps: (since, count) }
    }

    pub fn step_to(&self, next: &Self) -> Step {
        Step { start: self.time, dt: next.dt, end: next.time }
    }

    fn round_off(&self, event: f64, dt: f64) -> f64 {
        1e-9 * dt + 8.0 * f64::EPSILON * event.abs().max(self.start.abs())
    }

    pub fn has_reached(&self, event: f64) -> bool {
        event - self.time <= self.round_off(event, self.dt)
    }

    pub fn has_passed(&self, event: f64) -> bool {
        self.time - event > self.round_off(event, self.dt)
    }

    /// This clock, if the step that led to it from `before` were only `dt` long.
    pub fn cut_short(self, before: &Self, dt: f64) -> Self {
        Self { allowed_dt: self.allowed_dt, ..before.after_step(dt, self.time) }
    }

    /// The clock after a step of at most `longest` that does not pass `event`. One of the two must
    /// be finite.
    pub fn after_step(self, longest: f64, event: f64) -> Self {
        let remaining = event - self.time;
        let steps = self.steps + 1;
        let after = |time, dt, run_of_steps| Self {
            time,
            steps,
            dt,
            longest_dt: self.longest_dt.max(dt),
            allowed_dt: longest,
            run_of_steps,
            ..self
        };
        let landed = |dt| after(event, dt, (event, 0));
        if event.is_finite() && longest.is_finite() {
            // Round-off alone must neither shorten a step nor leave a sliver after it.
            if (remaining - longest).abs() <= self.round_off(event, longest) {
                return landed(longest);
            }
        }
        if remaining < longest {
            return landed(remaining);
        }
        let dt = if remaining < 1.25 * longest { 0.5 * remaining } else { longest };
        let (since, count) = if dt == self.dt { self.run_of_steps } else { (self.time, 0) };
        after(since + (count + 1) as f64 * dt, dt, (since, count + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps_to(start: f64, longest: f64, event: f64) -> Vec<f64> {
        let (mut clock, mut steps) = (Clock::new(start), Vec::new());
        while !clock.has_reached(event) {
            clock = clock.after_step(longest, event);
            steps.push(clock.dt);
        }
        assert_eq!(clock.time, event);
        steps
    }

    #[test]
    fn round_off_does_not_alter_a_fixed_step() {
        assert_eq!(steps_to(0.0, 0.1, 0.3), [0.1; 3]);
        assert_eq!(steps_to(200.0 * 86_400.0, 0.1, 200.0 * 86_400.0 + 0.7), [0.1; 7]);
        assert_eq!(steps_to(0.0, 0.1, 100_000.0), vec![0.1; 1_000_000]);
    }

    #[test]
    fn the_last_step_is_shortened_but_never_to_a_sliver() {
        assert_eq!(steps_to(0.0, 25.0, 60.0), [25.0, 25.0, 10.0]);
        assert_eq!(steps_to(0.0, 25.0, 51.0), [25.0, 13.0, 13.0]);
        assert_eq!(steps_to(0.0, f64::INFINITY, 51.0), [51.0]);
    }
}
