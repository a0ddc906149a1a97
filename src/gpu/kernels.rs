//! The kernels of kernels/, assembled for one case, and the shape of each launch.

use super::constants;
use super::launch::Parameter::{Integer, Number, Read, Write};
use super::launch::{Element, Kernel, Program};
use super::storage::Storage;
use super::tiling::{BLOCK_THREADS, Group, Tiling, tiles};
use super::toolkit::Source;
use crate::model::{Model, X, Y};
use crate::real::Real;

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../kernels/", $name)))),*] };
}

/// Included by every unit, in this order, with case.cuh after the first.
const COMMON: [(&str, &str); 3] = embed!["types.cuh", "array.cuh", "grid.cuh"];
const TENDENCY: [(&str, &str); 4] =
    embed!["reconstruction.cuh", "flux.cuh", "forces.cuh", "tendency.cu"];
const PROJECTION: [(&str, &str); 2] = embed!["projection.cu", "halo.cu"];
const TRIDIAGONAL: [(&str, &str); 1] = embed!["tridiagonal.cu"];
const SURVEY: [(&str, &str); 1] = embed!["survey.cu"];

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
    /// The program has several units, so that they can be compiled side by side.
    pub fn assemble<T: Real>(
        model: &Model,
        storage: &Storage,
        check_bounds: bool,
    ) -> (Program, Self) {
        let tiling = Tiling::new(model, T::PRECISION);
        let case = constants::header::<T>(model, storage, &tiling, check_bounds);
        let unit = |files: &[(&'static str, &str)], more: &str| {
            let all = [&COMMON[..1], &[("case.cuh", case.as_str())], &COMMON[1..], files].concat();
            let main: String =
                all.iter().map(|(name, _)| format!("#include \"{name}\"\n")).collect();
            let includes = all.into_iter().map(|(name, text)| (name, text.to_owned())).collect();
            Source { main: main + more, includes }
        };
        let (reads, writes) = (Read(T::PRECISION), Write(T::PRECISION));
        let (reads_f64, writes_f64) = (Read(Element::F64), Write(Element::F64));
        let tiled = |tile: [usize; 3]| (tiles(model.grid.size, tile), [tile[X], tile[Y]]);
        let plain = |threads: usize| (threads.div_ceil(BLOCK_THREADS), [BLOCK_THREADS, 1]);
        let mut program = Program::default();

        let (blocks, [columns, rows]) = tiled(tiling.tendency);
        let mut tendencies = Vec::new();
        for group @ Group { first, count } in &tiling.groups {
            let name = group.kernel_name();
            program
                .add_unit(unit(&TENDENCY, &format!("TENDENCY_KERNEL({name}, {first}, {count})\n")));
            let parameters = [reads, reads, reads, reads_f64, Integer, writes, writes];
            tendencies.push(program.declare(&name, &parameters, (blocks, [columns, rows + 1])));
        }
        let set_step = program.declare("set_step", &[writes_f64, Number], (1, [1, 1]));

        program.add_unit(unit(&PROJECTION, ""));
        let [divergence, subtract_gradient] = ["divergence", "subtract_gradient"]
            .map(|name| program.declare(name, &[reads, reads, writes], tiled(tiling.projection)));
        let fill_halos = program.declare("fill_halos", &[writes], plain(storage.halo_points()));

        program.add_unit(unit(&TRIDIAGONAL, ""));
        let factorise =
            program.declare("factorise", &[reads, writes], plain(storage.distinct_modes()));
        let [modes, segments, _] = tiling.solve;
        let by_modes = (storage.transform.modes().div_ceil(modes), [modes, segments]);
        let solve_columns = program.declare("solve_columns", &[reads, reads, writes], by_modes);

        program.add_unit(unit(&SURVEY, ""));
        let survey = tiled(tiling.survey);
        let kernels = Self {
            survey_tiles: program.declare(
                "survey_tiles",
                &[reads, reads, reads, writes_f64],
                survey,
            ),
            merge_surveys: program.declare("merge_surveys", &[reads_f64, writes_f64], plain(1)),
            surveyed_tiles: survey.0,
            set_step,
            tendencies,
            fill_halos,
            divergence,
            factorise,
            solve_columns,
            subtract_gradient,
        };
        (program, kernels)
    }
}
