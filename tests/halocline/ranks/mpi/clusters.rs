//! What clusters differ in: their MPI and their GPUs.

use std::process::Command;

use super::{PROGRAM, mpirun};
use crate::support::{finish, halocline};

/// The two queries of an MPICH before version 4 that takes device pointers.
const OLD_MPICH: &str = "
    #include <stdlib.h>
    int MPIX_Query_cuda_support(void) { abort(); }
    int MPIX_GPU_query_support(int type, int* is_supported) { *is_supported = type == 0; return 0; }";

#[test]
fn mpich_is_asked_by_the_query_that_cannot_abort() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mpich.c"), OLD_MPICH).unwrap();
    let compile = ["-shared", "-fPIC", "mpich.c", "-o", "mpich.so"];
    assert_eq!(finish(Command::new("cc").args(compile).current_dir(folder.path())).status, 0);
    let mut job = mpirun(folder.path());
    job.args(["-n", "2", "-x", "LD_PRELOAD=./mpich.so", PROGRAM, "bench", "--backend=cpu"]);
    job.args(["--size=8x8x8", "--scheme=centered2", "--precision=f64", "--json"]);
    let report = finish(&mut job).json().to_string();
    assert!(report.contains(r#""mpi_takes_device_pointers":true"#), "{report}");
}

#[test]
fn every_slab_of_the_scaling_job_fits_a_40_gb_a100() {
    let folder = tempfile::tempdir().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/a100-ranks.sbatch");
    let mut job = Command::new("bash");
    job.args(["-c", r#"srun() { echo "$@"; }; . "$0""#, script]);
    job.envs([("SLURM_NTASKS", "64"), ("SLURM_NTASKS_PER_NODE", "8"), ("SLURM_JOB_ID", "1")]);
    let launches = finish(&mut job).stdout;
    assert_eq!(launches.lines().count(), 7);
    for launch in launches.lines() {
        let after = |flag| launch.split(flag).nth(1).unwrap().split(' ').next().unwrap();
        let ranks: usize = after("--ntasks=").parse().unwrap();
        for size in after("--size ").split(',') {
            let size: Vec<usize> = size.split('x').map(|count| count.parse().unwrap()).collect();
            // WENO5 needs four levels a rank, and holds up to four of each neighbour's.
            let levels = size[2] / ranks;
            let slab = format!("--set=grid.size=[{},{},{}]", size[0], size[1], levels + 8);
            let report = halocline(folder.path(), &["check", "benchmark", &slab, "--json"]).json();
            let bytes = report["gpu_memory_bytes"].as_f64().unwrap();
            assert!(levels >= 4 && bytes < 39e9, "{size:?} on {ranks} ranks: {bytes}");
        }
    }
}
