//! The CPU backend on the Eady front and in a column of plankton: `cargo bench --bench cpu`.

use std::num::NonZero;
use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use halocline::{Backend, Case, Result, Simulation};

const BOX: [u64; 3] = [128, 128, 32];

fn eady(size: [u64; 3], scheme: &str) -> Result<Case> {
    Case::example("eady")?
        .set("grid.size", format!("{size:?}"))?
        .set("physics.advection", scheme)?
        .set("output", "{}")
}

/// Times `work` on one thread and on all of them.
fn time(
    criterion: &mut Criterion,
    name: &str,
    case: Result<Case>,
    work: fn(&mut Simulation) -> Result<()>,
) {
    // A finished simulation's steps do nothing, so the end must be out of reach.
    let case = case.and_then(|case| case.set("time.stop", "1e6 days")).expect("the case is valid");
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    let mut thread_counts = vec![1, std::thread::available_parallelism().map_or(1, NonZero::get)];
    thread_counts.dedup();
    for threads in thread_counts {
        let builder = Simulation::builder(&case).backend(Backend::Cpu).threads(threads);
        let mut simulation = builder.build().expect("the case is valid");
        let cells = simulation.field("u").expect("every case has u").values().len();
        group.throughput(Throughput::Elements(cells as u64));
        group.bench_function(BenchmarkId::new("threads", threads), |bencher| {
            bencher.iter(|| work(&mut simulation).expect("the run is stable"));
        });
    }
    group.finish();
}

fn step(criterion: &mut Criterion) {
    for scheme in ["centered2", "weno5"] {
        time(criterion, &format!("step_{scheme}"), eady(BOX, scheme), Simulation::step);
    }
    for (name, size) in [("step_section", [1, 512, 128]), ("step_shallow", [256, 256, 1])] {
        time(criterion, name, eady(size, "weno5"), Simulation::step);
    }
    let column = Case::from_toml(include_str!("cases/column.toml"));
    time(criterion, "step_column", column, Simulation::step);
}

fn pressure_solve(criterion: &mut Criterion) {
    time(criterion, "pressure_solve", eady(BOX, "centered2"), Simulation::project);
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    targets = step, pressure_solve
}
criterion_main!(benches);
