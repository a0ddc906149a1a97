//! Shows how a run is going: a bar on a terminal, and plain lines in a log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressStyle};

use super::report;
use crate::human;
use crate::simulation::Simulation;

const BAR_LENGTH: u64 = 1000;
const BAR_INTERVAL: Duration = Duration::from_millis(100);
/// A log gets a line this often, and at each tenth of the run.
const LINE_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
    last_shown: Instant,
    tenths_shown: Option<u32>,
    /// The steps, and the share of the run, that were done before this process began.
    inherited: (u64, f64),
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
        Self {
            bar,
            started: now,
            last_shown: now,
            tenths_shown: None,
            inherited: (simulation.steps(), share_done(simulation)),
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
        let elapsed = self.started.elapsed().as_secs_f64();
        let left = Duration::try_from_secs_f64(
            (elapsed * (1.0 - done) / (done - self.inherited.1)).round(),
        );
        let pace = format!(
            "{} ms a step, {} left",
            human::number(1e3 * elapsed / (simulation.steps() - self.inherited.0) as f64),
            left.map_or("?".to_owned(), |left| FormattedDuration(left).to_string()),
        );
        let state = format!(
            "t = {}, step {}, dt = {}, CFL {:.2}, energy {} m²/s²",
            human::duration(simulation.time()),
            simulation.steps(),
            human::duration(simulation.dt()),
            simulation.dt() * simulation.survey().advection_rate,
            human::number(simulation.survey().kinetic_energy),
        );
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

fn share_done(simulation: &Simulation) -> f64 {
    let timing = &simulation.plan().timing;
    let of_time =
        timing.stop.map(|stop| (simulation.time() - timing.start) / (stop - timing.start));
    let of_steps = timing.steps.map(|steps| simulation.steps() as f64 / steps as f64);
    let share = of_time.into_iter().chain(of_steps).fold(0.0, f64::max);
    if simulation.is_finished() { 1.0 } else { share }
}
