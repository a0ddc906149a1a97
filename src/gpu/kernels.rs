//! The kernels of kernels/, assembled for one case, and the shape of each launch.

use super::constants;
use super::launch::Parameter::{Integer, Number, Read, Write};
use super::launch::{Element, Kernel, Program};
use super::storage::Storage;
use super::toolkit::Source;
use crate::model::{Model, Scheme, X, Y, Z};
use crate::real::{Precision, Real};

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../kernels/", $name)))),*] };
}

/// In the order that they are included, with case.cuh after the first.
const FILES: [(&str, &str); 11] = embed![
    "types.cuh",
    "array.cuh",
    "grid.cuh",
    "reconstruction.cuh",
    "flux.cuh",
    "forces.cuh",
    "tendency.cu",
    "halo.cu",
    "projection.cu",
    "tridiagonal.cu",
    "survey.cu"
];

const WARP: usize = 32;
const FIELDS_A_KERNEL: usize = 4;
const PLAIN_THREADS: usize = 256;

/// The fields that one tendency kernel steps.
pub(super) struct Group {
    pub first: usize,
    pub count: usize,
}

impl Group {
    pub fn kernel_name(&self) -> String {
        format!("tendency_{}", self.first / FIELDS_A_KERNEL)
    }
}

/// What one block of each kernel covers.
pub(super) struct Tiling {
    pub groups: Vec<Group>,
    pub tendency: [usize; 3],
    /// How many tendency blocks should fit a multiprocessor, which caps their registers.
    pub tendency_blocks: usize,
    pub projection: [usize; 3],
    /// Modes, segments, and the levels of a segment.
    pub solve: [usize; 3],
    pub survey: [usize; 3],
}

fn tiles(size: [usize; 3], tile: [usize; 3]) -> usize {
    [X, Y, Z].map(|axis| size[axis].div_ceil(tile[axis])).iter().product()
}

impl Tiling {
    fn new(model: &Model, precision: Precision) -> Self {
        let (size, fields) = (model.grid.size, model.fields.len());
        // A long march amortises its first level, but a small grid needs many blocks to fill a GPU.
        let marching = |rows, longest: usize| {
            let depths = (1..=longest.ilog2()).rev().map(|power| 1 << power);
            let mut candidates = depths.map(|levels| [WARP, rows, levels]);
            candidates.find(|tile| tiles(size, *tile) >= 2048).unwrap_or([WARP, rows, 2])
        };
        let segment_levels = 8;
        let segments = size[Z].div_ceil(segment_levels).min(32);
        Self {
            groups: (0..fields)
                .step_by(FIELDS_A_KERNEL)
                .map(|first| Group { first, count: FIELDS_A_KERNEL.min(fields - first) })
                .collect(),
            tendency: marching(7, 32),
            tendency_blocks: match (precision, model.scheme) {
                (Precision::F64, Scheme::Centered2) => 3,
                (Precision::F64, _) => 2,
                (Precision::F32, _) => 4,
            },
            projection: [WARP, 8, 4],
            solve: [PLAIN_THREADS / segments.next_power_of_two(), segments, segment_levels],
            survey: marching(8, 32),
        }
    }
}

pub(super) struct Kernels {
    pub set_step: Kernel,
    pub tendencies: Vec<Kernel>,
    pub fill_halos: Kernel,
    pub divergence: Kernel,
    pub factorise: Kernel,
    pub solve_columns: Kernel,
    pub subtract_gradient: Kernel,
    pub survey_tiles: Kernel,
    pub merge_surveys: Kernel,
    /// How many summaries `survey_tiles` leaves.
    pub surveyed_tiles: usize,
}

impl Kernels {
    pub fn assemble<T: Real>(
        model: &Model,
        storage: &Storage,
        check_bounds: bool,
    ) -> (Program, Self) {
        let tiling = Tiling::new(model, T::PRECISION);
        let mut includes = FILES.map(|(name, text)| (name, text.to_owned())).to_vec();
        includes
            .insert(1, ("case.cuh", constants::header::<T>(model, storage, &tiling, check_bounds)));
        let main = includes.iter().map(|(name, _)| format!("#include \"{name}\"\n")).collect();
        let mut program = Program::new(Source { main, includes });

        let (reads, writes) = (Read(T::PRECISION), Write(T::PRECISION));
        let (reads_f64, writes_f64) = (Read(Element::F64), Write(Element::F64));
        let tiled = |tile: [usize; 3]| (tiles(model.grid.size, tile), [tile[X], tile[Y]]);
        let plain = |threads: usize| (threads.div_ceil(PLAIN_THREADS), [PLAIN_THREADS, 1]);
        let mut declare = |name: &str, parameters: &[_], (blocks, threads)| {
            program.declare(name, parameters, blocks, threads)
        };
        let (tendency_tiles, [columns, rows]) = tiled(tiling.tendency);
        let [modes, segments, _] = tiling.solve;
        let survey = tiled(tiling.survey);
        let kernels = Self {
            set_step: declare("set_step", &[writes_f64, Number], (1, [1, 1])),
            tendencies: (tiling.groups.iter())
                .map(|group| {
                    let parameters = [reads, reads, reads, reads_f64, Integer, writes, writes];
                    declare(
                        &group.kernel_name(),
                        &parameters,
                        (tendency_tiles, [columns, rows + 1]),
                    )
                })
                .collect(),
            fill_halos: declare("fill_halos", &[writes], plain(storage.halo_points())),
            divergence: declare("divergence", &[reads, reads, writes], tiled(tiling.projection)),
            factorise: declare("factorise", &[reads, writes], plain(storage.distinct_modes())),
            solve_columns: declare(
                "solve_columns",
                &[reads, reads, writes],
                (storage.transform.modes().div_ceil(modes), [modes, segments]),
            ),
            subtract_gradient: declare(
                "subtract_gradient",
                &[reads, reads, writes],
                tiled(tiling.projection),
            ),
            survey_tiles: declare("survey_tiles", &[reads, reads, reads, writes_f64], survey),
            merge_surveys: declare(
                "merge_surveys",
                &[reads_f64, writes_f64],
                (1, [survey.1[X] * survey.1[Y], 1]),
            ),
            surveyed_tiles: survey.0,
        };
        (program, kernels)
    }
}
