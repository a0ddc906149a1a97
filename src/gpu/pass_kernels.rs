//! The kernels that sweep the grid for a case's formulas.

use super::assembly::{Assembly, File, embed, plain};
use super::emit::Formula;
use super::launch::Parameter::{Integer, Read, Write};
use super::launch::{Element, Kernel, Parameter};
use super::tiling::BLOCK_THREADS;
use crate::formula::Routine;
use crate::model::{Pass, Y, Z};

const PASSES: [File; 2] = embed!["halo.cuh", "passes.cu"];
const READS_F64: Parameter = Read(Element::F64);
const WRITES_F64: Parameter = Write(Element::F64);

/// A sweep, and the kernel that completes it.
pub(super) enum PassKernel {
    Store { sweep: Kernel, halos: Kernel },
    Mean(Reduction),
}

pub(super) struct Reduction {
    pub sweep: Kernel,
    pub finish: Kernel,
    /// How many values go from one to the other.
    pub parts: usize,
}

pub(super) struct PassKernels {
    pub update_profiles: Option<Kernel>,
    /// In the order of `Terms::passes`.
    pub passes: Vec<PassKernel>,
    pub gauges: Option<Reduction>,
    pub diagnostics: Vec<Kernel>,
}

impl PassKernels {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        let terms = &assembly.model.terms;
        let passes = terms.passes.iter().enumerate();
        let diagnostics = terms.diagnostics.iter().enumerate();
        Self {
            update_profiles: assembly.update_profiles(),
            passes: passes.map(|(number, pass)| assembly.pass(number, pass)).collect(),
            gauges: terms.readings.as_ref().map(|routine| assembly.gauges(routine)),
            diagnostics: diagnostics
                .map(|(number, routine)| assembly.diagnostic(number, routine))
                .collect(),
        }
    }
}

impl Assembly<'_> {
    fn add_pass(&mut self, routine: &Routine, precise: bool, kernels: &str) {
        let formula = Formula::new("struct Formula", routine, precise);
        self.add_unit_with(&formula.source(&self.model.terms.profiles), &PASSES, kernels);
    }

    /// The parameters of a sweep that reads every input.
    fn sweep_into(&self, result: Parameter) -> [Parameter; 4] {
        [Read(self.precision), Read(self.precision), READS_F64, result]
    }

    fn update_profiles(&mut self) -> Option<Kernel> {
        let profiles = &self.model.terms.profiles;
        let longest = profiles.unsteady.iter().map(|profile| profile.length).max()?;
        let formulas = profiles.unsteady.iter().enumerate().map(|(number, profile)| {
            let (start, length) = (profile.start, profile.length);
            let constants = format!("static constexpr Index START = {start}, LENGTH = {length};\n");
            let declaration = format!("template <> struct Profile<{number}>");
            Formula { constants, ..Formula::new(declaration, &profile.routine, true) }
                .source(profiles)
        });
        let kernel = format!("PROFILE_KERNEL(update_profiles, {})", profiles.unsteady.len());
        self.add_unit_with(&formulas.collect::<String>(), &PASSES, &kernel);
        Some(self.program.declare(
            "update_profiles",
            &[READS_F64, Integer, WRITES_F64],
            plain(longest),
        ))
    }

    fn pass(&mut self, number: usize, pass: &Pass) -> PassKernel {
        match pass {
            Pass::Store { first, precise, routine } => {
                let (name, real) = (format!("store_{number}"), self.precision);
                self.add_pass(routine, *precise, &format!("STORE_KERNELS({name}, {first})"));
                let (cells, halos) =
                    (self.tiled(self.tiling.survey), plain(self.storage.halo_points()));
                PassKernel::Store {
                    sweep: self.program.declare(
                        &name,
                        &[Read(real), Write(real), READS_F64],
                        cells,
                    ),
                    halos: self.program.declare(&format!("{name}_halos"), &[Write(real)], halos),
                }
            }
            Pass::Mean { start, routine } => {
                let (name, levels) = (format!("mean_{number}"), routine.ranges[Z].end() + 1);
                self.add_pass(routine, true, &format!("MEAN_KERNELS({name}, {start}, {levels})"));
                let parts = levels * self.model.grid.size[Y].div_ceil(self.tiling.mean_rows);
                PassKernel::Mean(self.reduction(
                    &name,
                    [(parts, [BLOCK_THREADS, 1]), plain(levels)],
                    parts,
                ))
            }
        }
    }

    fn gauges(&mut self, routine: &Routine) -> Reduction {
        let (shape @ (tiles, _), count) = (self.tiled(self.tiling.survey), routine.results.len());
        self.add_pass(routine, false, &format!("GAUGE_KERNELS(gauges, {tiles})"));
        self.reduction("gauges", [shape, (count, [BLOCK_THREADS, 1])], count * tiles)
    }

    fn reduction(
        &mut self,
        name: &str,
        shapes: [super::assembly::Shape; 2],
        parts: usize,
    ) -> Reduction {
        let parameters = self.sweep_into(WRITES_F64);
        Reduction {
            sweep: self.program.declare(name, &parameters, shapes[0]),
            finish: self.program.declare(
                &format!("{name}_finish"),
                &[READS_F64, WRITES_F64],
                shapes[1],
            ),
            parts,
        }
    }

    fn diagnostic(&mut self, number: usize, routine: &Routine) -> Kernel {
        let name = format!("diagnostic_{number}");
        let [columns, rows, levels] = routine.ranges.each_ref().map(|range| range.end() + 1);
        self.add_pass(routine, true, &format!("DIAGNOSTIC_KERNEL({name}, {columns}, {rows})"));
        let parameters = self.sweep_into(Write(self.precision));
        self.program.declare(&name, &parameters, plain(columns * rows * levels))
    }
}
