//! Shows how a run is going: a bar on a terminal, and plain lines in a log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressStyle};

use super::report;
use crate::dynamics::Convergence;
use crate::human;
use crate::simulation::Simulation;

const BAR_LENGTH: u64 = 1000;
const BAR_INTERVAL: Duration = Duration::from_millis(100);
/// A log gets a line this often, and at each tenth of the run.
const LINE_INTERVAL: Duration = Duration::from_secs(30);
/// The first steps are short, and slow to start, so the time left waits for this many, and then
/// for this share of the run or this long.
const ESTIMATE_AFTER: (u64, f64, Duration) = (10, 0.02, Duration::from_secs(60));

pub(super) struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
    last_shown: Instant,
    tenths_shown: Option<u32>,
    /// The steps, and the share of the run, that were done before this process began.
    inherited: (u64, f64),
    /// How the pressure had converged when it was last shown.
    convergence: Convergence,
}

/// A bar, if there is a terminal to show it on. It clears itself when dropped.
pub(super) fn bar(length: u64, template: &str) -> Option<ProgressBar> {
    let style = ProgressStyle::with_template(template).ok()?.progress_chars("=> ");
    let bar =
        ProgressBar::new(length).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    (std::io::stdout().is_terminal() && !bar.is_hidden()).then_some(bar)
}

impl Progress {
    pub fn new(simulation: &Simulation) -> Self {
        let now = Instant::now();
        let bar = bar(BAR_LENGTH, "[{wide_bar}] {percent:>3}%  {prefix}\n{msg}");
        let inherited = (simulation.steps(), share_done(simulation));
        Self {
            bar,
            started: now,
            last_shown: now,
            tenths_shown: None,
            inherited,
            convergence: Convergence::default(),
        }
    }

    pub fn update(&mut self, simulation: &Simulation) {
        let done = share_done(simulation);
        let tenths = Some((10.0 * done) as u32);
        let waited = self.last_shown.elapsed();
        let is_due = match self.bar {
            Some(_) => waited >= BAR_INTERVAL,
            None => waited >= LINE_INTERVAL || tenths > self.tenths_shown,
        };
        if !is_due || simulation.steps() == 0 {
            return;
        }
        (self.last_shown, self.tenths_shown) = (Instant::now(), tenths);
        let (elapsed, steps) = (self.started.elapsed(), simulation.steps() - self.inherited.0);
        let left = time_left(elapsed, steps, [self.inherited.1, done]);
        let pace = format!(
            "{} ms a step{}",
            human::number(1e3 * elapsed.as_secs_f64() / steps as f64),
            left.map(|left| format!(", {} left", FormattedDuration(left))).unwrap_or_default(),
        );
        let limit =
            simulation.limited_by().map(|cause| format!(" (set by {cause})")).unwrap_or_default();
        let [u, v, w] = simulation.reductions().fastest.map(human::number);
        let mut state = format!(
            "t = {}, step {}, dt = {}{limit}, CFL {:.2}, max |u|, |v|, |w| = {u}, {v}, {w} m/s, energy {} m²/s²",
            human::duration(simulation.time()),
            simulation.steps(),
            human::duration(simulation.dt()),
            simulation.dt() * simulation.reductions().advection_rate,
            human::number(simulation.reductions().kinetic_energy),
        );
        let now = simulation.reductions().convergence;
        if simulation.plan().model.grid.solid.is_some() && now.steps > self.convergence.steps {
            let before = std::mem::replace(&mut self.convergence, now);
            let each =
                (now.iterations - before.iterations) as f64 / (now.steps - before.steps) as f64;
            state += &format!(", {each:.1} iterations a step, dt |∇·u| {:.1e}", now.divergence);
        }
        match &self.bar {
            Some(bar) => {
                bar.set_prefix(pace);
                bar.set_message(state);
                bar.set_position((done * BAR_LENGTH as f64) as u64);
            }
            None => report::say(format_args!("{:3.0}%  {state}, {pace}", (100.0 * done).floor())),
        }
    }
}

/// The wall time left, if `steps` took the run from the share `from` to `done` in `elapsed`.
fn time_left(elapsed: Duration, steps: u64, [from, done]: [f64; 2]) -> Option<Duration> {
    let (least_steps, least_share, least_time) = ESTIMATE_AFTER;
    let is_known = steps >= least_steps && (done - from >= least_share || elapsed >= least_time);
    let seconds = elapsed.as_secs_f64() * (1.0 - done) / (done - from);
    Duration::try_from_secs_f64(seconds.round()).ok().filter(|_| is_known)
}

fn share_done(simulation: &Simulation) -> f64 {
    let timing = &simulation.plan().timing;
    let of_time =
        timing.stop.map(|stop| (simulation.time() - timing.start) / (stop - timing.start));
    let of_steps = timing.steps.map(|steps| simulation.steps() as f64 / steps as f64);
    let share = of_time.into_iter().chain(of_steps).fold(0.0, f64::max);
    if simulation.is_finished() { 1.0 } else { share }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_waits_for_a_fair_sample_of_the_run() {
        let left = |seconds, steps, shares| {
            time_left(Duration::from_secs(seconds), steps, shares).map(|left| left.as_secs())
        };
        assert_eq!([left(90, 1, [0.0, 0.1]), left(2, 50, [0.5, 0.501])], [None; 2]);
        assert_eq!([left(10, 50, [0.5, 0.6]), left(60, 50, [0.0, 0.01])], [Some(40), Some(5940)]);
    }
}
