//! Remembers what was launched, in order to explain a fault.

use std::sync::Arc;

use super::order::{Order, Stamp};
use crate::error::Error;

/// The latest launch of each name, oldest first.
#[derive(Default)]
pub(super) struct Trail(Vec<(Arc<str>, Stamp)>);

impl Trail {
    pub fn note(&mut self, name: &Arc<str>, stamp: Stamp) {
        self.0.retain(|launch| launch.0 != *name);
        self.0.push((name.clone(), stamp));
    }

    /// CUDA reports a fault at some later call, so every launch not seen to finish is a suspect.
    pub fn explain(&self, cause: &Error, order: &Order, debugging: bool) -> Error {
        let unfinished = self.0.iter().filter(|launch| !order.is_finished(launch.1));
        let suspects: Vec<&str> = unfinished.map(|launch| &*launch.0).collect();
        let cause = cause.summary();
        match suspects.as_slice() {
            [culprit] if debugging => Error::gpu(format!("GPU fault in `{culprit}`: {cause}")),
            _ => Error::gpu(format!(
                "GPU fault: {cause}\n  launched since the last good point: {}",
                suspects.join(", ")
            ))
            .help("run again with --debug-gpu, or `debug_gpu(true)` in a program, which names the kernel at fault"),
        }
    }
}
