//! Compiles the kernels for the A100 and the H100, across the options. This needs NVRTC but no GPU.

use rayon::prelude::*;

use super::kernels::Kernels;
use super::launch::{Element, Parameter, Program};
use super::storage::Storage;
use super::toolkit::{Version, compile};
use crate::Case;
use crate::model::Scheme;
use crate::real::Real;

const ARCHITECTURES: [Version; 2] =
    [Version { major: 8, minor: 0 }, Version { major: 9, minor: 0 }];

fn program<T: Real>(example: &str, overrides: &[(&str, &str)], check_bounds: bool) -> Program {
    let case = overrides
        .iter()
        .try_fold(Case::example(example).unwrap(), |case, (key, value)| case.set(key, value));
    let model = case.unwrap().plan().unwrap().model;
    Kernels::assemble::<T>(&model, &Storage::new(&model, T::PRECISION), check_bounds).0
}

fn programs<T: Real>() -> Vec<Program> {
    let mut programs = Vec::new();
    for (scheme, _) in Scheme::NAMES {
        programs.push(program::<T>("eady", &[("physics.advection", scheme)], false));
    }
    let everything = [
        ("grid.size", "[13, 17, 700]"),
        ("fields.v.background", "sin(x) * y * z"),
        ("fields.w.background", "z * (z + H)"),
        ("fields.c.background", "x"),
        ("fields.d.initial", "1"),
        ("physics.buoyancy", "b - 2*d"),
        ("physics.weno_epsilon", "1e-8"),
    ];
    let nothing =
        [("grid.size", "[1, 1, 1]"), ("physics", "{}"), ("fields", "{}"), ("closure", "[]")];
    programs.push(program::<T>("eady", &everything, true));
    programs.push(program::<T>("benchmark", &nothing, false));
    programs.push(program::<T>("benchmark", &[("grid.size", "[2048, 2048, 1024]")], false));
    programs
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_option_for_both_architectures() {
    let programs: Vec<Program> = programs::<f64>().into_iter().chain(programs::<f32>()).collect();
    programs.par_iter().for_each(|program| {
        for architecture in ARCHITECTURES {
            assert!(compile(&program.source, architecture).unwrap().starts_with(b"\x7fELF"));
        }
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_refuses_a_kernel_that_writes_what_it_declares_it_reads() {
    let mut program = program::<f64>("benchmark", &[], false);
    program.declare("fill_halos", &[Parameter::Read(Element::F64)], 1, [1, 1]);
    let message = compile(&program.source, ARCHITECTURES[0]).unwrap_err().to_string();
    assert!(message.contains("fill_halos is misdeclared"), "{message}");
}
