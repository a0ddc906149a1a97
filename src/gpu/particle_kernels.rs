//! Generates the kernels of a set of particles.

use super::assembly::{Assembly, File, embed, plain};
use super::constants::Header;
use super::emit::Formula;
use super::launch::{Element, Kernel, Parameter};
use super::sorting::SortKernels;
use super::tiling::BLOCK_THREADS;
use crate::dynamics::particles::first_slots;
use crate::model::ParticleSet;

const PARTICLES: [File; 6] =
    embed!["sweep.cuh", "probe.cuh", "reflection.cuh", "random.cuh", "deposit.cuh", "particles.cu"];
pub(super) const MAXIMA: usize = 2;

pub(super) struct ParticleKernels {
    pub advance: Kernel,
    pub arrive: Kernel,
    /// The kernels that add up the deposits of each cell, and then hand them to it.
    pub deposit: Option<[Kernel; 2]>,
    pub reductions: [Kernel; 2],
    pub count_crowds: Option<Kernel>,
    pub sorting: Option<SortKernels>,
}

/// What kernels/probe.cuh needs of a set.
pub(super) fn constants(set: &ParticleSet) -> Header {
    let mut header = Header::default();
    header.constant("Index COUNT", set.count);
    header.constant("int VARIABLES", set.variables.len());
    header
}

/// The parameters of a kernel that reads the fields at particles, followed by its `own`.
pub(super) fn probing(real: Element, own: &[Parameter]) -> Vec<Parameter> {
    let inputs = [real, real, Element::F64, Element::F64].map(Parameter::Read);
    [&inputs, own].concat()
}

impl ParticleKernels {
    pub fn assemble(assembly: &mut Assembly, number: usize) -> Self {
        use Parameter::{Integer, Read, Write};
        let (model, real, name) =
            (assembly.model, assembly.precision, format!("particles_{number}"));
        let (set, routines) = (&model.particles[number], &model.routines.particles[number]);
        let mut header = constants(set);
        header.constant("int DEPOSITS", set.deposits.len());
        header.list("int RECEIVERS", set.deposits.iter().map(|deposit| deposit.0));
        header.constant("bool COUNTS_CROWDS", routines.counts_crowds());
        header.constant("int BITS", 62 - set.count.next_power_of_two().ilog2());
        let (motion, walk) = (&set.motion, set.motion.walk.as_ref());
        let stops = motion.stops().into_iter().rev().fold(0, |bits, own| 2 * bits + u8::from(own));
        let [first_key, second_key] = walk.map_or([0; 2], |walk| walk.random.words());
        header.constant("int STOPS", stops);
        header.constant("bool SETTLES", motion.settles);
        header.constant("int RELEASE", motion.release.unwrap_or(0));
        header.constant("int COUNTER", walk.map_or(0, |walk| walk.counter));
        header.constant("unsigned FIRST_KEY", first_key);
        header.constant("unsigned SECOND_KEY", second_key);
        for (declaration, routine) in
            [("struct Motion", &routines.motion), ("struct Stiffness", &routines.stiffness)]
        {
            header.0 +=
                &Formula::new(declaration, routine, true).source(&model.routines.lookup_table);
        }
        let mut kernels = format!("PARTICLE_KERNELS({name})\n");
        if !set.deposits.is_empty() {
            kernels += &format!("DEPOSIT_KERNELS({name})");
        }
        assembly.add_unit_with(&header.0, &PARTICLES, &kernels);

        let (reads, writes, owners) =
            (Read(Element::F64), Write(Element::F64), Write(Element::F32));
        let mut declare = |ending: &str, parameters: &[Parameter], shape| {
            assembly.program.declare(&format!("{name}{ending}"), parameters, shape)
        };
        let each = plain(first_slots(model, set));
        let stepping =
            probing(real, &[reads, reads, Integer, writes, writes, writes, writes, owners]);
        Self {
            advance: declare("", &stepping, each),
            arrive: declare("_arrive", &[reads, Integer, writes, writes], each),
            deposit: (!set.deposits.is_empty()).then(|| {
                [
                    declare("_add_up", &[Integer, writes, owners, Write(real)], each),
                    declare("_deposit", &[Integer, writes, owners, reads, Write(real)], each),
                ]
            }),
            reductions: [
                declare("_survey", &probing(real, &[reads, owners, writes]), each),
                declare("_survey_finish", &[reads, writes], (MAXIMA, [BLOCK_THREADS, 1])),
            ],
            count_crowds: routines
                .counts_crowds()
                .then(|| declare("_crowds", &[reads, reads, Integer, owners], each)),
            sorting: SortKernels::assemble(assembly, set, constants(set)),
        }
    }
}
