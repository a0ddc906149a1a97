//! The cases in validation/oceananigans, against what Oceananigans.jl computed.

use halocline::{Backend, Case, Precision};

use crate::support::{build, relative_error, values};

on_both_backends!(every_case_matches_after_1_and_10_steps, f32_matches_to_its_round_off);

fn compare_all(backend: Backend, precision: Precision, tolerance: f64) {
    let mut folders: Vec<_> = std::fs::read_dir("validation/oceananigans")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    folders.retain(|path| path.is_dir());
    folders.sort();
    assert_eq!(folders.len(), 12);
    for folder in folders {
        let mut simulation =
            build(&Case::from_file(folder.join("case.toml")).unwrap(), backend, precision);
        let reference = hdf5::File::open(folder.join("reference.h5")).unwrap();
        let names = reference.group("step10").unwrap().member_names().unwrap();
        assert!(names.len() >= 4);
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
