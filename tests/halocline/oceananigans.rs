//! The cases in validation/oceananigans, against what Oceananigans.jl computed.

use halocline::{Backend, Case, Precision};

use crate::support::{build, relative_error, values};

on_both_backends!(
    every_case_matches_after_1_and_10_steps,
    f32_matches_to_its_round_off,
    eddy_coefficients_match
);

fn compare_all(backend: Backend, precision: Precision, tolerance: f64) {
    let mut folders: Vec<_> = std::fs::read_dir("validation/oceananigans")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    folders.retain(|path| path.is_dir());
    folders.sort();
    assert_eq!(folders.len(), 22);
    for folder in folders {
        let mut simulation =
            build(&Case::from_file(folder.join("case.toml")).unwrap(), backend, precision);
        let reference = hdf5::File::open(folder.join("reference.h5")).unwrap();
        let names = reference.group("step10").unwrap().member_names().unwrap();
        assert!(names.len() >= 3);
        for steps in [1, 10] {
            while simulation.steps() < steps {
                simulation.step().unwrap();
            }
            let errors = names.iter().map(|name| {
                let expected =
                    reference.dataset(&format!("step{steps}/{name}")).unwrap().read_raw().unwrap();
                relative_error(&values(&mut simulation, name), &expected)
            });
            let worst = errors.fold(0.0, f64::max);
            println!(
                "{} on {backend:?} in {precision}, step {steps}: {worst:.1e}",
                folder.display()
            );
            assert!(worst < tolerance);
        }
    }
}

fn every_case_matches_after_1_and_10_steps(backend: Backend) {
    compare_all(backend, Precision::F64, 1e-12);
}

/// f64 stays within 1e-13, which is 450 of its epsilons. As many of f32's make 5e-5.
fn f32_matches_to_its_round_off(backend: Backend) {
    compare_all(backend, Precision::F32, 5e-5);
}

fn eddy_coefficients_match(backend: Backend) {
    let viscosity = ("nu", "eddy_viscosity");
    for (folder, pairs) in [
        ("10_smagorinsky_lilly", &[viscosity][..]),
        ("11_amd", &[viscosity]),
        (
            "19_amd_flat_y",
            &[viscosity, ("kappa_b", "eddy_diffusivity_b"), ("kappa_c", "eddy_diffusivity_c")],
        ),
    ] {
        let folder = std::path::Path::new("validation/oceananigans").join(folder);
        let listed = "['eddy_viscosity', 'eddy_diffusivity(b)', 'eddy_diffusivity(c)']";
        let case = Case::from_file(folder.join("case.toml")).unwrap();
        let mut simulation =
            build(&case.set("output.state.fields", listed).unwrap(), backend, Precision::F64);
        let reference = hdf5::File::open(folder.join("reference.h5")).unwrap();
        for (theirs, ours) in pairs {
            let expected =
                reference.dataset(&format!("initial_eddy/{theirs}")).unwrap().read_raw().unwrap();
            assert!(relative_error(&values(&mut simulation, ours), &expected) < 1e-12, "{ours}");
        }
    }
}
