//! The kernels that sweep the grid for a case's formulas.

use super::assembly::{Assembly, File, embed, plain};
use super::emit::Formula;
use super::launch::Parameter::{Integer, Read, Write};
use super::launch::{Element, Kernel, Parameter};
use super::tiling::BLOCK_THREADS;
use crate::discretisation::AuxiliaryPass;
use crate::formula::Routine;
use crate::grid::{Y, Z};
use crate::lowering::Filling;

const PASSES: [File; 3] = embed!["halo.cuh", "sweep.cuh", "passes.cu"];
const READS_F64: Parameter = Read(Element::F64);
const WRITES_F64: Parameter = Write(Element::F64);

/// A sweep, and the kernel that completes it.
pub(super) enum PassKernel {
    Store {
        sweep: Kernel,
        /// Adds the other slabs to an integral.
        above: Option<Kernel>,
        /// Whether its formula is of the next state.
        reads_next: bool,
        halos: Kernel,
    },
    Mean {
        sweep: Kernel,
        finish: Kernel,
        /// How many values go from one to the other.
        parts: usize,
    },
    /// The kernels before and after the trial stage and its solve.
    Pressure { force: Kernel, keep: Kernel, halos: Kernel },
}

pub(super) struct PassKernels {
    pub update_profiles: Option<Kernel>,
    /// The kernels of each pass, in the order of `Routines::passes`.
    pub passes: Vec<PassKernel>,
    pub sources: Option<Kernel>,
    pub flux_integrals: Vec<Kernel>,
}

impl PassKernels {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        let routines = &assembly.model.routines;
        let passes = routines.passes.iter().enumerate();
        let integrals = 0..routines.flux_integrals.len();
        Self {
            update_profiles: assembly.update_profiles(),
            passes: passes.map(|(number, pass)| assembly.pass(number, pass)).collect(),
            sources: assembly.gather_sources(),
            flux_integrals: integrals.filter_map(|number| assembly.integral(number)).collect(),
        }
    }
}

impl Assembly<'_> {
    fn add_pass(&mut self, routine: &Routine, precise: bool, kernels: &str) {
        let formula = Formula::new("struct Formula", routine, precise);
        self.add_unit_with(&formula.source(&self.model.routines.lookup_table), &PASSES, kernels);
    }

    /// The parameters of a sweep that reads every input.
    fn sweep_into(&self, result: Parameter) -> [Parameter; 4] {
        [Read(self.precision), Read(self.precision), READS_F64, result]
    }

    fn update_profiles(&mut self) -> Option<Kernel> {
        let lookup_table = &self.model.routines.lookup_table;
        let longest = lookup_table.unsteady.iter().map(|profile| profile.length).max()?;
        let formulas = lookup_table.unsteady.iter().enumerate().map(|(number, profile)| {
            let (start, length) = (profile.start, profile.length);
            let constants = format!("static constexpr Index START = {start}, LENGTH = {length};\n");
            let declaration = format!("template <> struct Profile<{number}>");
            Formula { constants, ..Formula::new(declaration, &profile.routine, true) }
                .source(lookup_table)
        });
        let kernel = format!("PROFILE_KERNEL(update_profiles, {})", lookup_table.unsteady.len());
        self.add_unit_with(&formulas.collect::<String>(), &PASSES, &kernel);
        let parameters = [READS_F64, Integer, WRITES_F64];
        Some(self.program.declare("update_profiles", &parameters, plain(longest)))
    }

    fn gather_sources(&mut self) -> Option<Kernel> {
        self.storage.stages.gathered.contains(&true).then(|| {
            let sources = self.sources(|field| self.storage.stages.gathered[field]);
            self.add_unit_with(&sources, &PASSES, "SOURCE_KERNEL(sources)");
            let (parameters, shape) =
                (self.sweep_into(Write(self.precision)), self.tiled(self.tiling.sweep));
            self.program.declare("sources", &parameters, shape)
        })
    }

    fn pass(&mut self, number: usize, pass: &AuxiliaryPass) -> PassKernel {
        let (tiles, halos) = (self.tiled(self.tiling.sweep), plain(self.storage.halo_points()));
        match pass {
            AuxiliaryPass::Store { first, filling, routine } => {
                let (kind, cells) = match filling {
                    Filling::Integral => ("integral", self.columns()),
                    Filling::ColumnTotal => ("column", self.columns()),
                    _ => ("store", tiles),
                };
                let (name, real) = (format!("{kind}_{number}"), self.precision);
                let kernels = format!("{}_KERNELS({name}, {first})", kind.to_uppercase());
                self.add_pass(
                    routine,
                    matches!(filling, Filling::Precise | Filling::Sorted),
                    &kernels,
                );
                let needs_above = filling.is_integral() && !self.model.slab.is_whole();
                let mut declare = |ending: &str, parameters: &[_], shape| {
                    self.program.declare(&format!("{name}{ending}"), parameters, shape)
                };
                PassKernel::Store {
                    reads_next: pass.moment().is_some(),
                    above: needs_above.then(|| declare("_above", &[Write(real)], tiles)),
                    sweep: declare("", &[Read(real), Write(real), READS_F64], cells),
                    halos: declare("_halos", &[Write(real)], halos),
                }
            }
            AuxiliaryPass::Mean { routine, .. } => {
                let (name, slab) = (format!("mean_{number}"), self.model.slab);
                let levels = slab.share(&routine.ranges[Z]).len();
                let parts = levels * self.model.grid.size[Y].div_ceil(self.tiling.mean_rows);
                let [_, own] = pass.means(slab).unwrap_or_default();
                let (first, means) = (own.start, own.len());
                let kernels =
                    format!("MEAN_KERNELS({name}, {first}, {means}, {})", parts / means.max(1));
                self.add_pass(routine, true, &kernels);
                let (parameters, program) = (self.sweep_into(WRITES_F64), &mut self.program);
                let sweep = program.declare(&name, &parameters, (parts, [BLOCK_THREADS, 1]));
                let name = format!("{name}_finish");
                let finish = program.declare(&name, &[READS_F64, WRITES_F64], plain(means));
                PassKernel::Mean { sweep, finish, parts }
            }
            AuxiliaryPass::Pressure { array, routine } => {
                let is_pressure =
                    |other: &AuxiliaryPass| matches!(other, AuxiliaryPass::Pressure { .. });
                let is_first = !self.model.routines.passes[..number].iter().any(is_pressure);
                let name = if is_first { "pressure".into() } else { format!("pressure_{number}") };
                self.add_pass(routine, true, &format!("PRESSURE_KERNELS({name}, {array})"));
                let (real, parameters) = (self.precision, self.sweep_into(Write(self.precision)));
                PassKernel::Pressure {
                    force: self.program.declare(&format!("{name}_force"), &parameters, tiles),
                    keep: self.program.declare(&name, &[Read(real), Write(real)], tiles),
                    halos: self.program.declare(&format!("{name}_halos"), &[Write(real)], halos),
                }
            }
        }
    }

    /// The kernel of a flux integral, or `None` if its wall is not in the slab.
    fn integral(&mut self, number: usize) -> Option<Kernel> {
        let ((integral, routine), name) =
            (&self.model.routines.flux_integrals[number], format!("tally_{number}"));
        let own = Some(integral.own_values(&self.model.grid, self.model.slab))
            .filter(|own| !own.is_empty())?;
        let cells = self.model.slab.points(&routine.ranges);
        let ([i, j, k], [nx, ny, nz]) =
            (cells.clone().map(|range| range.start), cells.map(|range| range.len()));
        let place = format!("{}, {{{i}, {j}, {k}}}, {{{nx}, {ny}, {nz}}}", own.start);
        self.add_pass(routine, true, &format!("FLUX_INTEGRAL_KERNEL({name}, {place})"));
        let parameters =
            [Read(self.precision), Read(self.precision), WRITES_F64, READS_F64, Parameter::Number];
        Some(self.program.declare(&name, &parameters, plain(own.len())))
    }
}
