//! Which runs the benchmark makes.

use crate::advection::Scheme;
use crate::case::{Case, Plan};
use crate::error::Result;
use crate::grid::VELOCITY_NAMES;
use crate::real::Precision;

/// Cubes, flat ocean shapes, and sizes that are no powers of two, by number of cells.
const SIZES: [[usize; 3]; 15] = [
    [32, 32, 32],
    [64, 64, 32],
    [64, 64, 64],
    [128, 128, 32],
    [128, 128, 128],
    [256, 256, 64],
    [256, 256, 256],
    [384, 384, 128],
    [500, 500, 100],
    [512, 512, 256],
    [1024, 1024, 128],
    [2048, 2048, 64],
    [1024, 1024, 512],
    [1024, 1024, 1024],
    [2048, 2048, 512],
];

/// Where every scheme and more tracers are tried, on a GPU and on the CPU.
const DETAILED_SIZES: [[usize; 3]; 2] = [[512, 512, 256], [128, 128, 32]];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Configuration {
    pub size: [usize; 3],
    pub precision: Precision,
    pub scheme: Scheme,
    /// The case gets passive tracers until it has this many.
    pub tracers: usize,
    /// How many of the listed devices it takes.
    pub devices: usize,
    /// Whether the levels have grown with those devices, as in weak scaling.
    pub is_weak: bool,
}

/// What the user asked for. An empty list leaves the choice to the benchmark.
pub(crate) struct Sweep {
    pub sizes: Vec<[usize; 3]>,
    pub precisions: Vec<Precision>,
    pub schemes: Vec<Scheme>,
    pub tracers: Vec<usize>,
    /// How many devices are listed.
    pub devices: usize,
}

fn or_default<T: Clone>(chosen: &[T], default: &[T]) -> Vec<T> {
    if chosen.is_empty() { default } else { chosen }.to_vec()
}

impl Sweep {
    pub fn configurations(&self, on_gpu: bool) -> Vec<Configuration> {
        if self.devices == 1 {
            return self.on_one_device(on_gpu);
        }
        let first = Self {
            sizes: or_default(&self.sizes, &[DETAILED_SIZES[usize::from(!on_gpu)]]),
            precisions: or_default(&self.precisions, &[Precision::F64]),
            schemes: or_default(&self.schemes, &[Scheme::Weno5]),
            tracers: self.tracers.clone(),
            devices: 1,
        };
        let counts =
            || (1..=self.devices).filter(|count| count.is_power_of_two() || *count == self.devices);
        let scaled = |first: Configuration| {
            let [nx, ny, nz] = first.size;
            let weak = move |devices| Configuration {
                size: [nx, ny, nz.saturating_mul(devices)],
                devices,
                is_weak: true,
                ..first
            };
            counts()
                .map(move |devices| Configuration { devices, ..first })
                .chain(counts().skip(1).map(weak))
        };
        first.on_one_device(on_gpu).into_iter().flat_map(scaled).collect()
    }

    fn on_one_device(&self, on_gpu: bool) -> Vec<Configuration> {
        let is_open = self.sizes.is_empty() && self.schemes.is_empty() && self.tracers.is_empty();
        let mut configurations = Vec::new();
        for size in or_default(&self.sizes, &SIZES) {
            let mut variants = Vec::new();
            for scheme in or_default(&self.schemes, &[Scheme::Centered2, Scheme::Weno5]) {
                variants.extend(
                    or_default(&self.tracers, &[1]).into_iter().map(|count| (scheme, count)),
                );
            }
            if is_open && size == DETAILED_SIZES[usize::from(!on_gpu)] {
                variants = Scheme::NAMES.map(|(_, scheme)| (scheme, 1)).to_vec();
                variants.extend([(Scheme::Weno5, 5), (Scheme::Weno5, 10)]);
            }
            for precision in or_default(&self.precisions, &[Precision::F64, Precision::F32]) {
                let configuration = |&(scheme, tracers)| Configuration {
                    size,
                    precision,
                    scheme,
                    tracers,
                    devices: 1,
                    is_weak: false,
                };
                configurations.extend(variants.iter().map(configuration));
            }
        }
        configurations
    }
}

impl Configuration {
    pub fn cells(&self) -> usize {
        self.size.iter().product()
    }

    /// The run on one device that this one scales up.
    pub fn unscaled(self) -> Self {
        let [nx, ny, nz] = self.size;
        let size = [nx, ny, if self.is_weak { nz / self.devices } else { nz }];
        Self { size, devices: 1, is_weak: false, ..self }
    }

    /// `case` in this configuration, with no end and no output. The configuration comes back with
    /// the case's own number of tracers, if that is more.
    pub fn plan(self, case: &Case) -> Result<(Self, Plan)> {
        let mut case = (case.clone())
            .set("grid.size", format!("{:?}", self.size))?
            .set("physics.advection", self.scheme.name())?;
        let own_tracers = case.plan()?.model.fields.len() - VELOCITY_NAMES.len();
        for tracer in own_tracers..self.tracers {
            case = case.set(&format!("fields.passive_{tracer}.initial"), "rand()")?;
        }
        let tracers = self.tracers.max(own_tracers);
        Ok((Self { tracers, ..self }, case.plan()?.for_steps(u64::MAX)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_planned_configuration_counts_the_tracers_that_will_run() {
        let case = Case::example("benchmark").unwrap().set("fields.c.initial", 1).unwrap();
        for (asked, expected) in [(1, 2), (5, 5)] {
            let (precision, scheme) = (Precision::F64, Scheme::Weno5);
            let wanted = Configuration {
                size: [4; 3],
                precision,
                scheme,
                tracers: asked,
                devices: 1,
                is_weak: false,
            };
            let (planned, plan) = wanted.plan(&case).unwrap();
            assert_eq!((planned.tracers, plan.model.fields.len()), (expected, 3 + expected));
        }
    }
}
