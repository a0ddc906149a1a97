//! The kernels of a step, assembled for one case, and the shape of each launch.

use super::assembly::{Assembly, File, embed, plain};
use super::boundary::BoundaryKernels;
use super::hooks::HookKernels;
use super::implicit::ImplicitKernels;
use super::launch::Parameter::{Number, Write};
use super::launch::{Capacity, Element, Kernel, Program};
use super::output_kernels::{OutputKernels, assemble_budgets};
use super::particle_kernels::ParticleKernels;
use super::pass_kernels::PassKernels;
use super::poisson::PoissonKernels;
use super::positive::ClipKernel;
use super::reductions::SurveyKernels;
use super::storage::Storage;
use super::tendencies::Tendencies;
use super::toolkit::{Target, Version, compile};
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::real::{Precision, Real};

const STEP: [File; 2] = embed!["halo.cuh", "step.cu"];

pub(super) struct StepKernels {
    pub set_step: Kernel,
    pub tendencies: Tendencies,
    pub fill_halos: Kernel,
}

/// A case's program, and its kernels by their jobs.
pub(super) struct Assembled {
    pub program: Program,
    pub kernels: StepKernels,
    pub survey: SurveyKernels,
    pub poisson: PoissonKernels,
    pub boundary: Option<BoundaryKernels>,
    /// The part of the table of levels that says which levels of each tile are near the solid.
    pub near_solid: Vec<f64>,
    pub passes: PassKernels,
    pub implicit: Vec<ImplicitKernels>,
    pub clip: Option<ClipKernel>,
    pub particles: Vec<ParticleKernels>,
    pub hooks: HookKernels,
    pub output_variables: Vec<Option<OutputKernels>>,
    pub budgets: Vec<Option<Kernel>>,
}

impl StepKernels {
    pub fn assemble<T: Real>(
        model: &DiscreteModel,
        storage: &Storage,
        check_bounds: bool,
    ) -> Assembled {
        let mut assembly = Assembly::new::<T>(model, storage, check_bounds);
        let (writes, writes_f64) = (Write(T::PRECISION), Write(Element::F64));

        let tendencies = Tendencies::assemble(&mut assembly);

        assembly.add_unit(&STEP, "");
        let clock = [writes_f64, Number, Number, Number, Number, Number];
        let set_step = assembly.program.declare("set_step", &clock, (1, [1, 1]));
        let fill_halos =
            assembly.program.declare("fill_halos", &[writes], plain(storage.halo_points()));

        Assembled {
            kernels: Self { set_step, tendencies, fill_halos },
            survey: SurveyKernels::assemble(&mut assembly),
            poisson: PoissonKernels::assemble(&mut assembly),
            boundary: BoundaryKernels::assemble(&mut assembly),
            near_solid: assembly.tiling.tendencies[0].levels_near_solid(model, storage),
            passes: PassKernels::assemble(&mut assembly),
            implicit: (0..model.routines.columns.len())
                .map(|number| ImplicitKernels::assemble(&mut assembly, number))
                .collect(),
            clip: ClipKernel::assemble(&mut assembly),
            particles: (0..model.particles.len())
                .map(|set| ParticleKernels::assemble(&mut assembly, set))
                .collect(),
            hooks: HookKernels::assemble(&mut assembly),
            output_variables: OutputKernels::assemble(&mut assembly),
            budgets: assemble_budgets(&mut assembly),
            program: assembly.program,
        }
    }
}

/// Compiles one unit of a model afresh, for a GPU of this capability. It needs no GPU.
pub(crate) fn try_compiler(model: &DiscreteModel, capability: Version) -> Result<()> {
    let storage = Storage::new(model, Precision::F64, Capacity::A100);
    let units = StepKernels::assemble::<f64>(model, &storage, false).program.units;
    compile(&units[0], Target::for_device(capability)?).map(drop)
}
