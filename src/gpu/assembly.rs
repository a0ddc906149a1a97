//! Puts the files of kernels/ together, with what is generated for a case, into units to compile.

use super::constants;
use super::emit::Formula;
use super::launch::{Program, Shape};
use super::storage::Storage;
use super::tiling::{BLOCK_THREADS, Tiling, tiles};
use super::toolkit::Unit;
use crate::discretisation::DiscreteModel;
use crate::grid::{X, Y};
use crate::real::{Precision, Real};

/// A file's name and text.
pub(super) type File<'a> = (&'static str, &'a str);

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)))),*] };
}
pub(super) use embed;

/// The files that every unit includes, in this order, with case.cuh after the first.
const COMMON: [File; 5] =
    embed!["types.cuh", "array.cuh", "arithmetic.cuh", "grid.cuh", "solid.cuh"];
const FORMULA: [File; 3] = embed!["weno.cuh", "reconstruction.cuh", "formula.cuh"];

/// A program in the making. It has several units, so that they can be compiled side by side.
pub(super) struct Assembly<'a> {
    pub model: &'a DiscreteModel,
    pub storage: &'a Storage,
    pub tiling: Tiling,
    pub precision: Precision,
    pub program: Program,
    case: String,
}

impl<'a> Assembly<'a> {
    pub fn new<T: Real>(
        model: &'a DiscreteModel,
        storage: &'a Storage,
        check_bounds: bool,
    ) -> Self {
        let tiling = Tiling::new(model, storage);
        let case = constants::header::<T>(model, storage, &tiling, check_bounds);
        Self { model, storage, tiling, precision: T::PRECISION, program: Program::default(), case }
    }

    /// Adds a unit of these files, followed by the text of its `kernels`.
    pub fn add_unit(&mut self, files: &[File], kernels: &str) {
        let all = [&COMMON[..1], &[("case.cuh", self.case.as_str())], &COMMON[1..], files].concat();
        let main: String = all.iter().map(|(name, _)| format!("#include \"{name}\"\n")).collect();
        let includes = all.into_iter().map(|(name, text)| (name, text.to_owned())).collect();
        self.program.add_unit(Unit { main: format!("{main}{kernels}\n"), includes, hook: None });
    }

    /// Adds a unit that has generated `formulas` before the files.
    pub fn add_unit_with(&mut self, formulas: &str, files: &[File], kernels: &str) {
        self.add_unit(&[&FORMULA[..], &[("generated.cuh", formulas)], files].concat(), kernels);
    }

    /// The type `Sources`, with every field's. The compiler keeps those that are used.
    pub fn sources(&self, is_used: impl Fn(usize) -> bool) -> String {
        let routines = &self.model.routines;
        let is_needed =
            (0..self.model.fields.len()).any(|field| is_used(field) && routines.has_source(field));
        match routines.sources.as_ref().filter(|_| is_needed) {
            Some(routine) => {
                Formula::new("struct Sources", routine, false).source(&routines.lookup_table)
            }
            None => "using Sources = NoFormula;\n".into(),
        }
    }

    /// A thread for each whole column.
    pub fn columns(&self) -> Shape {
        plain(self.model.grid.size[X] * self.model.grid.size[Y])
    }

    /// A thread for each column of each tile of the slab.
    pub fn tiled(&self, tile: [usize; 3]) -> Shape {
        self.tiled_over(self.model.slab.own().len(), tile)
    }

    pub fn tiled_over(&self, levels: usize, tile: [usize; 3]) -> Shape {
        let [columns, rows, _] = self.storage.layout.size;
        (tiles([columns, rows, levels], tile), [tile[X], tile[Y]])
    }
}

pub(super) fn plain(threads: usize) -> Shape {
    (threads.div_ceil(BLOCK_THREADS), [BLOCK_THREADS, 1])
}
