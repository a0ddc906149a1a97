//! Compiles the kernels for the A100 and the H100, across the options. This needs NVRTC but no GPU.

use rayon::prelude::*;

use super::kernels::StepKernels;
use super::launch::{Capacity, Element, Parameter, Program};
use super::storage::Storage;
use super::toolkit::{Target, Version, compile};
use crate::advection::Scheme;
use crate::real::Real;
use crate::{Case, ErrorKind, Hook};

const A100: Target = Target::Native(Version { major: 8, minor: 0 });
const H100: Target = Target::Native(Version { major: 9, minor: 0 });

fn program<T: Real>(example: &str, overrides: &[(&str, &str)], check_bounds: bool) -> Program {
    program_of_rank::<T>(example, overrides, check_bounds, [0, 1])
}

fn program_of_rank<T: Real>(
    example: &str,
    overrides: &[(&str, &str)],
    check_bounds: bool,
    [rank, ranks]: [usize; 2],
) -> Program {
    let case = overrides
        .iter()
        .try_fold(Case::example(example).unwrap(), |case, (key, value)| case.set(key, value));
    let mut plan = case.unwrap().plan().unwrap();
    plan.split(rank, ranks).unwrap();
    let model = plan.model;
    StepKernels::assemble::<T>(
        &model,
        &Storage::new(&model, T::PRECISION, Capacity::A100),
        check_bounds,
    )
    .program
}

fn programs<T: Real>() -> Vec<Program> {
    let mut programs = Vec::new();
    for (scheme, _) in Scheme::NAMES {
        let mut program = program::<T>("eady", &[("physics.advection", scheme)], false);
        // Only the tendencies depend on the scheme.
        program.units.truncate(1);
        programs.push(program);
    }
    let everything = [
        ("grid.size", "[13, 17, 700]"),
        ("fields.v.background", "sin(x) * y * z"),
        ("fields.w.background", "z * (z + H)"),
        ("fields.c.background", "x"),
        ("fields.d.initial", "1"),
        ("physics.buoyancy", "b - 2*d"),
        ("physics.weno_epsilon", "1e-8"),
        ("physics.weno_precision", "f32"),
    ];
    let formulas = [
        ("grid.size", "[40, 20, 9]"),
        (
            "output.a",
            "{ every = 1, fields = ['pressure', 'dissipation'], mean = ['x', 'z'], time_mean = true }",
        ),
        (
            "output.b",
            "{ every = 1, fields = ['potential_vorticity', 'lost'], mean = ['y'], slice.z = 0 }",
        ),
        ("define.lost", "boundary_total(S, 'top')"),
        ("grid.topology", "['bounded', 'bounded', 'bounded']"),
        ("physics.advection", "upwind3"),
        ("closure", "[{ kind = 'smagorinsky' }, { kind = 'biharmonic', viscosity = '1 + t * x' }]"),
        ("fields.v.west.value", "sin(t) + 1e-300 * erf(u) + mod(w, 2)^S + (T > 1 or sign(S) == 1)"),
    ];
    programs.push(program::<T>("wind_convection", &formulas, true));
    programs.push(program::<T>("wind_convection", &[], false));
    let floats = (
        "particles.floats",
        "{ x = 1, y = '2 km', z = -3, sample = ['w'], every = 1, sinking = 'abs(in_cell(u))', \
         diffusivity = 'u^2', release = 1, at_bottom = 'settle' }",
    );
    programs.push(program::<T>("headland_wake", &[("grid.size", "[64, 32, 16]"), floats], false));
    let diagnosed = [
        ("output", "{ a = { every = 1, budget = ['b_variance'], mean = ['x', 'y'] } }"),
        (
            "output.b",
            "{ every = 1, max = ['x', 'z'], fields.h = 'expint(column_integral(sorted_height))' }",
        ),
    ];
    programs.push(program::<T>("eady", &diagnosed, false));
    programs.push(program::<T>("internal_tide", &[("physics.advection", "upwind3")], true));
    let drifters = [
        ("grid.size", "[64, 64, 32]"),
        ("grid.topology", "['periodic', 'bounded', 'bounded']"),
        ("particles.floats", "{ x = 1, y = 2, z = -3, sample = ['w', 'pressure'], every = 1 }"),
    ];
    let is_single = T::PRECISION.bytes() == 4;
    let mut biology = program_of_rank::<T>(
        "eady_lobster",
        &drifters,
        is_single,
        if is_single { [1, 3] } else { [0, 1] },
    );
    // The last two tendency kernels add nothing new.
    biology.units.drain(2..4);
    programs.push(biology);
    let mixed = [
        ("grid.size", "[32, 8, 300]"),
        ("closure", "[{ kind = 'k_epsilon' }]"),
        ("output.a", "{ every = 1, fields = ['pressure'] }"),
    ];
    programs.push(program_of_rank::<T>(
        "benchmark",
        &mixed,
        is_single,
        [0, 1 + usize::from(is_single)],
    ));
    let fused = [("grid.size", "[64, 48, 30]")];
    programs.push(program_of_rank::<T>(
        if is_single { "headland_wake" } else { "benchmark" },
        &fused,
        false,
        [1, 3],
    ));
    let floats = ("particles.floats", "{ x = 0, y = 0, z = 0, sample = ['w'], every = 1 }");
    programs.push(program::<T>("wave_packet", &[floats], is_single));
    let periodic = [
        ("grid.size", "[35, 48, 30]"),
        ("grid.topology", "['bounded', 'periodic', 'periodic']"),
        ("output.a", "{ every = 1, budget = 'tke', mean = ['x'] }"),
    ];
    programs.push(program::<T>("benchmark", &periodic, is_single));
    let nothing =
        [("grid.size", "[1, 1, 1]"), ("physics", "{}"), ("fields", "{}"), ("closure", "[]")];
    let odd =
        [("grid.size", "[45, 49, 17]"), ("grid.topology", "['bounded', 'bounded', 'bounded']")];
    programs.push(program::<T>("benchmark", &odd, true));
    programs.push(program::<T>("eady", &everything, true));
    programs.push(program::<T>("benchmark", &nothing, false));
    programs.push(program::<T>("benchmark", &[("grid.size", "[2048, 2048, 1024]")], false));
    programs
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_option_for_both_architectures() {
    let programs: Vec<Program> = programs::<f64>().into_iter().chain(programs::<f32>()).collect();
    programs.par_iter().flat_map(|program| &program.units).for_each(|unit| {
        for target in [A100, H100] {
            assert!(compile(unit, target).unwrap().starts_with(b"\x7fELF"));
        }
    });
    let portable = compile(&programs[0].units[0], Target::Portable).unwrap();
    assert!(String::from_utf8(portable).unwrap().contains(".target sm_80"));
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_refuses_a_kernel_that_writes_what_it_declares_it_reads() {
    let mut program = program::<f64>("benchmark", &[], false);
    program.declare("merge_surveys", &[Parameter::Read(Element::F64); 2], (1, [1, 1]));
    let message = compile(program.units.last().unwrap(), A100).unwrap_err().to_string();
    assert!(message.contains("merge_surveys is misdeclared"), "{message}");
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_a_hook_or_blames_it() {
    let compiled_on = |ranks: usize, body: &str| {
        let cuda = format!("void tendency(Column column) {{\n{body}\n}}");
        let hook = Hook::new("grazing", &cuda, |_| {}).reads(["u"]).writes(["b"]);
        let case = Case::example("internal_tide").unwrap();
        let model = case.plan_with(&[hook]).unwrap().model.for_rank(0, ranks).unwrap();
        let program = StepKernels::assemble::<f32>(
            &model,
            &Storage::new(&model, f32::PRECISION, Capacity::A100),
            false,
        )
        .program;
        compile(program.units.iter().find(|unit| unit.hook.is_some()).unwrap(), Target::Portable)
    };
    let sound = r#"column.add("b", 1, column.neighbour("u", 1, 0, 0) * column.x() * column.y() * column.z(1) / column.dz(1) * column.is_fluid(2));"#;
    for ranks in [1, 2] {
        let assembly = String::from_utf8(compiled_on(ranks, sound).unwrap()).unwrap();
        assert!(!assembly.contains("1099511628211"), "a name is hashed as the kernel runs");
    }
    for (body, expected) in
        [("columns.add();", "hook.cu(2)"), ("column.rates[0] = 1;", "inaccessible")]
    {
        let error = compiled_on(1, body).unwrap_err();
        let message = error.to_string();
        assert!(
            error.kind() == ErrorKind::Input
                && message.contains("the hook `grazing`")
                && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn no_text_of_a_case_reaches_the_source() {
    let overrides = [
        ("title", "zebra"),
        ("parameters.zebra_rate", "2"),
        ("define.zebra_mean", "horizontal_mean(zebra) * t"),
        (
            "fields.zebra",
            "{ forcing = { zebra_term = 'zebra_rate * zebra_mean' }, units = 'zebra' }",
        ),
        ("positive", "[{ tracers = 'zebra' }]"),
        ("particles.zebra_herd", "{ x = 0, y = 0, z = 0, state.zebra_age.rate = 1, every = 1 }"),
        ("output.zebras", "{ every = 1, fields = ['zebra_mean'] }"),
    ];
    let units = program::<f64>("eady", &overrides, false).units;
    let texts = || {
        units.iter().flat_map(|unit| unit.includes.iter().map(|file| &file.1).chain([&unit.main]))
    };
    assert!(texts().any(|text| text.contains("struct Sources")));
    assert!(!texts().any(|text| text.contains("zebra")));
}
