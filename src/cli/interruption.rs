//! What asks a run to stop early: a signal, or the end of its wall time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

use crate::error::{Error, Result};
use crate::formula::constant;
use crate::ranks::Ranks;

pub(super) struct Interruption {
    started: Instant,
    wall_time: Option<f64>,
    signalled: [Arc<AtomicBool>; 2],
}

/// Seconds, from a formula such as `11h`, or from Slurm's `[days-]hours:minutes:seconds`.
pub(super) fn parse_wall_time(text: &str) -> Result<f64, String> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let parts: Option<Vec<u32>> =
        [days].into_iter().chain(clock.split(':')).map(|part| part.parse().ok()).collect();
    let seconds = match parts.as_deref() {
        Some(parts @ [_, _, _, _]) => Some(
            parts
                .iter()
                .zip([86_400.0, 3_600.0, 60.0, 1.0])
                .map(|(count, unit)| f64::from(*count) * unit)
                .sum(),
        ),
        _ if text.contains('-') && !text.contains("e-") => None,
        _ => constant("--wall-time", text).ok(),
    };
    // `30m` is thirty metres to a formula, and would pass for thirty seconds.
    let is_a_length = text.trim_end().ends_with('m');
    (seconds.filter(|seconds| *seconds > 0.0 && !is_a_length))
        .ok_or_else(|| "expected a time such as 11h, 90min or 11:30:00".into())
}

impl Interruption {
    /// A signal only sets a flag, so that the step is finished. A second Ctrl-C ends the process.
    pub fn watch(wall_time: Option<f64>) -> Result<Self> {
        let [interrupted, terminated] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
        flag::register_conditional_default(SIGINT, interrupted.clone())
            .and_then(|_| flag::register(SIGINT, interrupted.clone()))
            .and_then(|_| flag::register(SIGTERM, terminated.clone()))
            // A limit on the size of files then fails the write, as a full disk does.
            .and_then(|_| flag::register(SIGXFSZ, Arc::default()))
            .map_err(|error| Error::other(format!("cannot catch signals: {error}")))?;
        Ok(Self { started: Instant::now(), wall_time, signalled: [interrupted, terminated] })
    }

    pub fn is_signalled(&self) -> bool {
        self.signalled.iter().any(|flag| flag.load(Ordering::Relaxed))
    }

    /// Why the run should stop now, if it should.
    pub fn reason(&self, ranks: &Ranks) -> Option<&'static str> {
        if self.is_signalled() || ranks.is_signalled() {
            return Some("a signal");
        }
        self.wall_time
            .filter(|limit| self.started.elapsed().as_secs_f64() >= *limit)
            .map(|_| "the wall time")
    }
}
