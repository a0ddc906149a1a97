//! The CPU backend on the Eady front at 128 x 128 x 32: `cargo bench --bench cpu`.

use std::num::NonZero;
use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use halocline::{Backend, Case, Result, Simulation};

const SIZE: [u64; 3] = [128, 128, 32];

fn eady(scheme: &str, threads: usize) -> Result<Simulation> {
    let case = Case::example("eady")?
        .set("grid.size", format!("{SIZE:?}"))?
        .set("physics.advection", scheme)?
        .set("output", "{}")?
        // A finished simulation's steps do nothing, so the end must be out of reach.
        .set("time.stop", "10000 days")?;
    Simulation::builder(&case).backend(Backend::Cpu).threads(threads).build()
}

/// Times `work` on one thread and on all of them.
fn time(
    criterion: &mut Criterion,
    name: &str,
    scheme: &str,
    work: fn(&mut Simulation) -> Result<()>,
) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(SIZE.iter().product()));
    let mut thread_counts = vec![1, std::thread::available_parallelism().map_or(1, NonZero::get)];
    thread_counts.dedup();
    for threads in thread_counts {
        let mut simulation = eady(scheme, threads).expect("the case is valid");
        group.bench_function(BenchmarkId::new("threads", threads), |bencher| {
            bencher.iter(|| work(&mut simulation).expect("the run is stable"));
        });
    }
    group.finish();
}

fn step(criterion: &mut Criterion) {
    for scheme in ["centered2", "weno5"] {
        time(criterion, &format!("step_{scheme}"), scheme, Simulation::step);
    }
}

fn pressure_solve(criterion: &mut Criterion) {
    time(criterion, "pressure_solve", "centered2", Simulation::project);
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    targets = step, pressure_solve
}
criterion_main!(benches);
