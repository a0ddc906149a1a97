//! Random numbers that depend on the seed, the field, the cell and the call, and on nothing else.

use rand_philox::philox4x32_10;
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Distribution {
    Uniform,
    Normal,
}

/// Selects one field's stream of a counter-based generator.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RandomKey([u32; 2]);

impl RandomKey {
    /// Keyed by name, so that adding or reordering tracers leaves the others' noise alone.
    pub fn new(seed: u64, field: &str) -> Self {
        let hash = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(field).finalize();
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| hash[at + byte]));
        Self([word(0), word(4)])
    }

    /// The key, for the CUDA twin in `kernels/random.cuh`.
    pub fn words(self) -> [u32; 2] {
        self.0
    }

    pub fn draw(self, distribution: Distribution, [i, j, k]: [u32; 3], call: u32) -> f64 {
        let words = philox4x32_10([i, j, k, call], self.0);
        let first = open_unit_interval(words[0], words[1]);
        match distribution {
            Distribution::Uniform => first,
            // The Box-Muller transform.
            Distribution::Normal => {
                let angle = std::f64::consts::TAU * open_unit_interval(words[2], words[3]);
                (-2.0 * libm::log(first)).sqrt() * libm::cos(angle)
            }
        }
    }
}

fn open_unit_interval(high: u32, low: u32) -> f64 {
    let bits = (u64::from(high) << 32 | u64::from(low)) >> 12;
    (bits as f64 + 0.5) / (1_u64 << 52) as f64
}
