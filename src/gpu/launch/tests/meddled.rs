//! Runs on a real GPU with streams delayed, waits dropped, or a fault planted.

use std::process::Command;
use std::sync::Arc;

use super::super::cuda::CudaDevice;
use super::super::device::{Device, Memory, Operation, StrayAccess};
use super::super::work::TransformShape;
use super::super::{Argument, Element, Program, Queue, Route, Stream};
use super::{VARIANTS, Variant, case, hooks, simulation};
use crate::Result;
use crate::dynamics::{Solver, StateArray, Step};
use crate::gpu::launch::Capacity;
use crate::gpu::{Gpu, GpuSolver};
use crate::ranks::Ranks;

#[derive(Clone, Copy, Default)]
struct Meddling {
    /// Every operation on this stream starts late.
    delayed: Option<Stream>,
    /// The first stream never waits for the second.
    dropped: Option<(Stream, Stream)>,
    /// Spoils the address or length of the buffer that `tendency_1` reads in the 7th step.
    planted: Option<fn(&mut u64, &mut usize)>,
    /// The GPU seems to have only this.
    capacity: Option<Capacity>,
}

struct Meddler {
    device: CudaDevice,
    meddling: Meddling,
    steps: usize,
}

impl Meddler {
    fn open(meddling: Meddling) -> Box<dyn Device> {
        Box::new(Self { device: CudaDevice::open(0, &[]).unwrap(), meddling, steps: 0 })
    }
}

impl Device for Meddler {
    fn capacity(&self) -> Capacity {
        self.meddling.capacity.unwrap_or(self.device.capacity())
    }

    fn memory(&mut self) -> Result<(u64, u64)> {
        self.device.memory()
    }

    fn allocate(&mut self, memory: Memory, element: Element, length: usize) -> Result<()> {
        self.device.allocate(memory, element, length)
    }

    fn free(&mut self, buffer: usize) -> Result<()> {
        self.device.free(buffer)
    }

    fn start_loading(&mut self, program: Program) {
        self.device.start_loading(program);
    }

    fn finish_loading(&mut self) -> Result<()> {
        self.device.finish_loading()
    }

    fn start_capture(&mut self, stream: Stream) -> Result<()> {
        self.device.start_capture(stream)
    }

    fn finish_capture(&mut self, stream: Stream) -> Result<usize> {
        self.device.finish_capture(stream)
    }

    fn mark_time(&mut self, stream: Stream) -> Result<()> {
        self.device.mark_time(stream)
    }

    fn marked_intervals(&mut self) -> Result<Vec<f64>> {
        self.device.marked_intervals()
    }

    fn plan(&mut self, shape: TransformShape) -> Result<(usize, usize)> {
        self.device.plan(shape)
    }

    fn submit(&mut self, stream: Stream, operation: &Operation) -> Result<()> {
        if self.meddling.delayed == Some(stream) {
            self.device.delay(stream);
        }
        if let Operation::Kernel {
            kernel,
            arguments: [Argument::Read(state), _, _, _, _, _, _, Argument::Integer(0), ..],
        } = operation
            && &*kernel.name == "tendency_1"
        {
            self.steps += 1;
            if let Some(spoil) = self.meddling.planted.filter(|_| self.steps == 7) {
                let (address, length) = self.device.placement(state.id);
                let sound = (*address, *length);
                spoil(address, length);
                let submitted = self.device.submit(stream, operation);
                let (address, length) = self.device.placement(state.id);
                (*address, *length) = sound;
                return submitted;
            }
        }
        self.device.submit(stream, operation)
    }

    fn stream_wait(&mut self, waiter: Stream, on: Stream) -> Result<()> {
        if self.meddling.dropped == Some((waiter, on)) {
            return Ok(());
        }
        self.device.stream_wait(waiter, on)
    }

    fn host_wait(&mut self, on: Stream) -> Result<()> {
        self.device.host_wait(on)
    }

    fn host_bytes(&mut self, buffer: usize) -> &[u8] {
        self.device.host_bytes(buffer)
    }

    fn exchange(&mut self, buffers: [usize; 2], ranks: &Ranks, routes: &[Route]) -> Result<()> {
        self.device.exchange(buffers, ranks, routes)
    }

    fn stray_access(&mut self) -> Option<StrayAccess> {
        self.device.stray_access()
    }
}

/// The bits of every reduction and every record of a run, and of u in any checkpoint.
fn bits(variant: Variant, meddling: Meddling) -> Result<Vec<u64>> {
    bits_on(variant, Queue::over(Meddler::open(meddling), false))
}

fn bits_on(variant: Variant, queue: Queue) -> Result<Vec<u64>> {
    let folder = tempfile::tempdir().unwrap();
    let mut simulation = simulation(variant, queue, folder.path())?;
    let mut values = Vec::new();
    while !simulation.is_finished() {
        simulation.step()?;
        let reductions = simulation.reductions();
        values.extend([
            reductions.advection_rate,
            reductions.buoyancy_gradient,
            reductions.horizontal_gradient,
            reductions.kinetic_energy,
        ]);
        values.extend(&reductions.max_rates);
    }
    for output in &simulation.plan().outputs {
        for variable in netcdf::open(folder.path().join(output.file_name())).unwrap().variables() {
            values.extend(variable.get_values::<f64, _>(..).unwrap());
        }
    }
    if let Ok(file) = hdf5::File::open(folder.path().join("checkpoints/step_0000000007.h5")) {
        values.extend(file.dataset("u").unwrap().read_raw::<f64>().unwrap());
    }
    Ok(values.into_iter().map(f64::to_bits).collect())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bits_with_each_stream_delayed_are_those_of_waiting_after_every_launch() {
    for variant in VARIANTS {
        let patient = bits_on(variant, Queue::waiting(Meddler::open(Meddling::default()))).unwrap();
        for stream in Stream::ALL.map(Some).into_iter().chain([None]) {
            let delayed = bits(variant, Meddling { delayed: stream, ..Meddling::default() });
            assert!(delayed.unwrap() == patient, "{stream:?} delayed, with {variant:?}");
        }
    }
}

/// With less shared memory, the kernels take fewer fields each and hold fewer levels of φ.
#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_same_values_on_the_tiles_of_an_a100() {
    const LARGE: Variant = &[
        ("grid.size", "[136, 75, 48]"),
        ("physics.advection", "weno5"),
        ("time.dt", "20"),
        ("fields.d.initial", "rand()"),
        ("fields.q1.initial", "rand()"),
        ("fields.q2.initial", "rand()"),
        ("fields.q3.initial", "rand()"),
    ];
    let [own, on_a100] = [None, Some(Capacity::A100)].map(|capacity| {
        let bits = bits(LARGE, Meddling { capacity, ..Meddling::default() }).unwrap();
        bits.into_iter().map(f64::from_bits).collect::<Vec<_>>()
    });
    assert!(own.len() == on_a100.len() && own.len() > 9 * 136 * 75 * 48);
    for (own, other) in own.into_iter().zip(on_a100) {
        assert!((own - other).abs() <= 1e-13 + 1e-11 * own.abs(), "{own:e} and {other:e}");
    }
}

/// The bits of every field on each of three ranks, after two steps.
fn bits_of_ranks(variant: Variant, meddling: impl Fn(usize) -> Meddling + Sync) -> Vec<Vec<u64>> {
    let plan =
        case(variant).set("grid.size", "[16, 12, 18]").unwrap().plan_with(&hooks(variant)).unwrap();
    let live = |ranks: Ranks| {
        let model = Arc::new(plan.model.for_rank(ranks.rank(), ranks.count())?);
        let gpu = Gpu(Queue::over(Meddler::open(meddling(ranks.rank())), false));
        let mut solver = GpuSolver::<f64>::new(model.clone(), ranks, gpu)?;
        let fields = || (0..model.fields.len()).map(StateArray::Field);
        for field in fields() {
            let values = field.partition(&model).part(model.slab).map(|n| 1e-3 * (n as f64).sin());
            solver.load(field, &values.collect::<Vec<_>>())?;
        }
        for (set, particles) in model.particles.iter().enumerate() {
            let starts = particles.starts(&model.grid, 0)?;
            solver.load_particles(set, if model.slab.rank == 0 { &starts } else { &[] })?;
        }
        solver.project().and_then(|()| solver.prepare(0.0))?;
        for start in [0.0, 1.0] {
            solver.start_reductions()?;
            solver.advance(Step { start, dt: 1.0, end: start + 1.0 })?;
            assert!(solver.finish_reductions()?.is_finite());
        }
        let all = fields().map(|field| solver.read(field)).collect::<Result<Vec<_>>>()?;
        Ok(all.concat().into_iter().map(f64::to_bits).collect())
    };
    std::thread::scope(|scope| {
        let start =
            |ranks: Ranks| scope.spawn(move || ranks.conclude(live(ranks.clone())).unwrap());
        let threads: Vec<_> = Ranks::of_threads(3).into_iter().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_ranks_give_the_same_bits_whichever_streams_are_delayed() {
    for variant in VARIANTS {
        let undisturbed = bits_of_ranks(variant, |_| Meddling::default());
        for turn in 0..Stream::ALL.len() {
            let delayed = |rank| Some(Stream::ALL[(rank + turn) % Stream::ALL.len()]);
            let bits = bits_of_ranks(variant, |rank| Meddling {
                delayed: delayed(rank),
                ..Meddling::default()
            });
            assert!(bits == undisturbed, "turn {turn}, with {variant:?}");
        }
    }
}

/// Shows that the test with delayed streams can fail.
#[test]
#[ignore = "needs a GPU"]
fn gpu_delays_expose_each_kind_of_missing_wait() {
    let undisturbed = bits(VARIANTS[1], Meddling::default()).unwrap();
    let (compute, reduce) = (Stream::Compute, Stream::Reduce);
    for (waiter, on) in [(compute, reduce), (reduce, compute)] {
        let meddling =
            Meddling { delayed: Some(on), dropped: Some((waiter, on)), ..Meddling::default() };
        let differs = !bits(VARIANTS[1], meddling).is_ok_and(|bits| bits == undisturbed);
        assert!(differs, "nothing changed when {waiter:?} did not wait for {on:?}");
    }
}

/// A fault ruins the process's context, so each is planted in a child that runs this same test.
#[test]
#[ignore = "needs a GPU"]
fn gpu_faults_give_one_message_and_status_4() {
    const VARIABLE: &str = "HALOCLINE_TEST_FAULT";
    if let Ok(fault) = std::env::var(VARIABLE) {
        let wild: fn(&mut u64, &mut usize) = |address, _| *address = 0x10;
        let short: fn(&mut u64, &mut usize) = |_, length| *length = 100;
        let planted = Some(if fault.contains("wild") { wild } else { short });
        let device = Meddler::open(Meddling { planted, ..Meddling::default() });
        let (queue, folder) =
            (Queue::over(device, fault.contains("debug")), tempfile::tempdir().unwrap());
        // The simulation is dropped before the report, so a cascade from clean-up would show.
        let error = simulation(VARIANTS[1], queue, folder.path())
            .and_then(|mut simulation| simulation.run())
            .unwrap_err();
        let records =
            netcdf::open(folder.path().join("snapshots.nc")).unwrap().dimension_len("time");
        assert_eq!(records, Some(2));
        drop(folder);
        std::process::exit(crate::cli::report_failure(&error).into());
    }
    for (fault, expected) in [
        (
            "wild",
            &["illegal memory access", "since the last good point", "tendency_1", "--debug-gpu"][..],
        ),
        ("wild, debug", &["GPU fault in `tendency_1`", "illegal memory access"]),
        ("short, debug", &["GPU fault in `tendency_1`", "out of bounds", "of `state`"]),
    ] {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--nocapture", "gpu_faults_give_one_message_and_status_4"])
            .env(VARIABLE, fault)
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&child.stderr);
        println!("{message}");
        assert_eq!(child.status.code(), Some(4));
        assert_eq!(message.matches("error: ").count(), 1);
        assert!(message.lines().count() <= 3 && expected.iter().all(|part| message.contains(part)));
    }
}
