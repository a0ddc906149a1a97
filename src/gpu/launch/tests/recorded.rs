//! Records what a run asks of the device, and checks the record for races. No GPU is needed.
//!
//! The check shares no code with the queue's clocks: it takes accesses from the raw operations, and
//! searches the graph of what happens before what.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::super::device::{Device, Memory, Operation, StrayAccess};
use super::super::work::TransformShape;
use super::super::{Argument, Element, Parameter, Program, Queue, Region, Route, Stream};
use super::{VARIANTS, Variant, case, simulation};
use crate::Result;
use crate::dynamics::{Sampling, Solver, Step};
use crate::gpu::launch::Capacity;
use crate::gpu::{Gpu, GpuSolver};
use crate::ranks::{Communicator, Interrupted, Message, Place, Ranks};

/// A stream, or `None` for the host.
type Actor = Option<Stream>;

/// Stands for the host memory that an upload reads.
const UPLOAD_SOURCE: usize = usize::MAX;

#[derive(Clone, Debug)]
enum Entry {
    Work { actor: Actor, name: String, reads: Vec<usize>, writes: Vec<usize> },
    Wait { actor: Actor, on: Stream },
    Allocation,
}

#[derive(Clone, Default)]
struct Recorder {
    log: Arc<Mutex<Vec<Entry>>>,
    memory: Vec<Vec<u64>>,
    sequences: Vec<Vec<Entry>>,
    /// Where in the log the sequence being captured starts.
    capture_start: usize,
}

impl Recorder {
    fn push(&self, entry: Entry) -> Result<()> {
        self.log.lock().unwrap().push(entry);
        Ok(())
    }

    fn work(&self, actor: Actor, name: &str, reads: Vec<usize>, writes: Vec<usize>) -> Result<()> {
        self.push(Entry::Work { actor, name: name.into(), reads, writes })
    }
}

impl Device for Recorder {
    fn capacity(&self) -> Capacity {
        Capacity::A100
    }

    fn memory(&mut self) -> Result<(u64, u64)> {
        Ok((u64::MAX, u64::MAX))
    }

    fn allocate(&mut self, _: Memory, element: Element, length: usize) -> Result<()> {
        self.memory.push(vec![0; (length * element.bytes()).div_ceil(8)]);
        self.push(Entry::Allocation)
    }

    fn free(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn start_loading(&mut self, _: Program) {}

    fn finish_loading(&mut self) -> Result<()> {
        Ok(())
    }

    fn start_capture(&mut self, _: Stream) -> Result<()> {
        self.capture_start = self.log.lock().unwrap().len();
        Ok(())
    }

    fn finish_capture(&mut self, _: Stream) -> Result<usize> {
        self.sequences.push(self.log.lock().unwrap().split_off(self.capture_start));
        Ok(self.sequences.len() - 1)
    }

    fn mark_time(&mut self, _: Stream) -> Result<()> {
        Ok(())
    }

    fn marked_intervals(&mut self) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    fn plan(&mut self, _: TransformShape) -> Result<(usize, usize)> {
        Ok((0, 0))
    }

    fn submit(&mut self, stream: Stream, operation: &Operation) -> Result<()> {
        // By its next submission, the host may have freed what it last uploaded.
        self.work(None, "host", vec![], vec![UPLOAD_SOURCE])?;
        let actor = Some(stream);
        match *operation {
            Operation::Kernel { kernel, arguments } => {
                let (mut reads, mut writes) = (Vec::new(), Vec::new());
                for argument in arguments {
                    match argument {
                        Argument::Read(buffer) => reads.push(buffer.id),
                        Argument::Write(buffer) => writes.push(buffer.id),
                        Argument::Integer(_) | Argument::Number(_) => {}
                    }
                }
                self.work(actor, &kernel.name, reads, writes)
            }
            Operation::Transform { buffer, .. } => self.work(actor, "cufft", vec![], vec![buffer]),
            Operation::Upload { to, .. } => {
                self.work(actor, "upload", vec![UPLOAD_SOURCE], vec![to])
            }
            Operation::Duplicate { from, to, .. } => {
                self.work(actor, "duplicate", vec![from], vec![to])
            }
            Operation::Replay { sequence } => {
                self.sequences[sequence].iter().try_for_each(|entry| self.push(entry.clone()))
            }
            Operation::Download { from, to, .. } => {
                self.work(actor, "download", vec![from], vec![to])
            }
        }
    }

    fn stream_wait(&mut self, waiter: Stream, on: Stream) -> Result<()> {
        self.push(Entry::Wait { actor: Some(waiter), on })
    }

    fn host_wait(&mut self, on: Stream) -> Result<()> {
        self.push(Entry::Wait { actor: None, on })
    }

    fn host_bytes(&mut self, buffer: usize) -> &[u8] {
        self.work(None, "host", vec![buffer], vec![]).unwrap();
        bytemuck::cast_slice(&self.memory[buffer])
    }

    fn exchange(&mut self, [from, to]: [usize; 2], _: &Ranks, _: &[Route]) -> Result<()> {
        self.work(None, "exchange", vec![from], vec![to])
    }

    fn stray_access(&mut self) -> Option<StrayAccess> {
        None
    }
}

/// The log of a whole run, and where in it the steps begin.
fn record(variant: Variant) -> (Vec<Entry>, usize) {
    let (recorder, folder) = (Recorder::default(), tempfile::tempdir().unwrap());
    let mut simulation =
        simulation(variant, Queue::over(Box::new(recorder.clone()), false), folder.path()).unwrap();
    let set_up = recorder.log.lock().unwrap().len();
    simulation.run().unwrap();
    let log = recorder.log.lock().unwrap().clone();
    (log, set_up)
}

fn actor(entry: &Entry) -> Actor {
    match entry {
        Entry::Work { actor, .. } | Entry::Wait { actor, .. } => *actor,
        Entry::Allocation => None,
    }
}

fn last_by(log: &[Entry], who: Actor) -> Option<usize> {
    log.iter().rposition(|entry| actor(entry) == who)
}

/// `happens_before(log)[later][earlier]`.
fn happens_before(log: &[Entry]) -> Vec<Vec<bool>> {
    let mut ancestors: Vec<Vec<bool>> = Vec::new();
    for (index, entry) in log.iter().enumerate() {
        let awaited = if let Entry::Wait { on, .. } = entry { Some(*on) } else { None };
        let mut own = vec![false; index];
        // Each entry follows its own stream, the host that submitted it, and what it waits for.
        for parent in
            [actor(entry), None, awaited].iter().filter_map(|who| last_by(&log[..index], *who))
        {
            own[parent] = true;
            own.iter_mut().zip(&ancestors[parent]).for_each(|(own, inherited)| *own |= inherited);
        }
        ancestors.push(own);
    }
    ancestors
}

fn first_race(log: &[Entry]) -> Option<String> {
    let ordered = happens_before(log);
    let unordered =
        (0..log.len()).flat_map(|b| (0..b).map(move |a| (a, b))).filter(|(a, b)| !ordered[*b][*a]);
    unordered.into_iter().find_map(|(a, b)| {
        let Entry::Work { name: first, reads: first_reads, writes: first_writes, .. } = &log[a]
        else {
            return None;
        };
        let Entry::Work { name, reads, writes, .. } = &log[b] else { return None };
        let conflict = writes.iter().any(|buffer| first_reads.contains(buffer))
            || reads.iter().chain(writes).any(|buffer| first_writes.contains(buffer));
        conflict.then(|| format!("{first} ({a}) races with {name} ({b})"))
    })
}

#[test]
fn a_run_has_no_unordered_conflicts() {
    for variant in VARIANTS {
        assert_eq!(first_race(&record(variant).0), None);
    }
}

#[test]
fn removing_any_wait_makes_a_race_unless_it_is_redundant() {
    let mut needed = BTreeSet::new();
    for variant in VARIANTS {
        let (log, _) = record(variant);
        for (index, entry) in log.iter().enumerate() {
            let Entry::Wait { actor: waiter, on } = *entry else { continue };
            let mut without = log.clone();
            without.remove(index);
            if first_race(&without).is_some() {
                needed.insert(format!("{waiter:?} waits for {on:?}"));
                continue;
            }
            let awaited = last_by(&without[..index], Some(on)).unwrap();
            let is_waiting =
                |entry: &Entry| matches!(entry, Entry::Work { actor, .. } if *actor == waiter);
            let next = index + without[index..].iter().position(is_waiting).unwrap();
            assert!(happens_before(&without)[next][awaited], "wait {index} orders work needlessly");
        }
    }
    let expected = [
        "None waits for Copy",
        "None waits for Reduce",
        "Some(Compute) waits for Reduce",
        "Some(Reduce) waits for Compute",
    ];
    assert_eq!(needed.into_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn a_step_allocates_nothing_and_never_stops_the_host_for_the_compute_stream() {
    for (variant, staging) in VARIANTS.into_iter().zip([0, 1, 2, 2]) {
        let (log, set_up) = record(variant);
        let count = |wanted: fn(&&Entry) -> bool| log[set_up..].iter().filter(wanted).count();
        assert_eq!(
            count(|entry| matches!(entry, Entry::Wait { actor: None, on: Stream::Compute })),
            0
        );
        // The first checkpoint takes pinned memory for a field, and for any sums.
        assert_eq!(count(|entry| matches!(entry, Entry::Allocation)), staging);
    }
}

#[test]
fn reductions_and_records_overlap_the_next_tendencies() {
    let (log, set_up) = record(VARIANTS[1]);
    let find = |stream, wanted: &str| {
        let is_it = |entry: &Entry| matches!(entry, Entry::Work { actor, name, .. } if *actor == Some(stream) && name == wanted);
        set_up + log[set_up..].iter().position(is_it).unwrap()
    };
    let before_tendency = &happens_before(&log)[find(Stream::Compute, "tendency_0")];
    assert!(!before_tendency[find(Stream::Reduce, "survey_tiles")]);
    assert!(!before_tendency[find(Stream::Reduce, "extract_0")]);
}

/// Other ranks that never fail, and send nothing but zeros.
struct Silence;

impl Communicator for Silence {
    fn transfer(&self, _: &mut [Message]) -> Result<(), Interrupted> {
        Ok(())
    }

    fn raise_alarm(&self) {}

    fn largest(&self, values: [u64; 2]) -> [u64; 2] {
        values
    }

    fn broadcast(&self, _: usize, _: &mut [u8]) {}

    fn drain(&self) {}
}

#[test]
fn messages_are_ordered_like_other_work_and_travel_beside_the_inner_tendencies() {
    for (variant, takes_device_pointers) in
        VARIANTS.into_iter().flat_map(|variant| [(variant, false), (variant, true)])
    {
        let mut plan = case(variant).set("grid.size", "[40, 20, 30]").unwrap().plan().unwrap();
        plan.split(1, 3).unwrap();
        let place = Place { takes_device_pointers, ..Place::of_thread(1, 3) };
        let (ranks, recorder) = (Ranks::over(Box::new(Silence), place), Recorder::default());
        let gpu = Gpu(Queue::over(Box::new(recorder.clone()), false));
        let mut solver = GpuSolver::<f64>::new(plan.model.clone(), ranks, gpu).unwrap();
        solver.project().and_then(|()| solver.prepare(0.0)).unwrap();
        solver.start_reductions().unwrap();
        (0..plan.model.output_variables.len())
            .for_each(|n| solver.start_sample(n, Sampling::Snapshot).unwrap());
        let before = recorder.log.lock().unwrap().len();
        solver.advance(Step { start: 0.0, dt: 1.0, end: 1.0 }).unwrap();

        let log = recorder.log.lock().unwrap().clone();
        assert_eq!(first_race(&log), None);
        let all = |wanted: &'static str| {
            let log = &log;
            (before..log.len())
                .filter(move |at| matches!(&log[*at], Entry::Work { name, .. } if name == wanted))
        };
        let ordered = happens_before(&log);
        for stage in 0..3 {
            let [neighbour, inner] =
                [0, 1].map(|part| all("tendency_0").nth(2 * stage + part).unwrap());
            let exchange = all("exchange").find(|at| *at > neighbour).unwrap();
            assert!(ordered[exchange][neighbour] && exchange > inner && !ordered[exchange][inner]);
        }
    }
}

#[test]
fn work_that_does_not_match_its_declaration_never_reaches_the_device() {
    let recorder = Recorder::default();
    let mut queue = Queue::over(Box::new(recorder.clone()), false);
    let mut program = Program::default();
    let kernel = program.declare("writer", &[Parameter::Write(Element::F64)], (1, [1, 1]));
    let mut buffer = queue.allocate("short", Element::F64, 4).unwrap();
    let mut narrow = queue.allocate("narrow", Element::F32, 4).unwrap();
    let mut host = queue.allocate_host(Element::F64, 8).unwrap();
    for refused in [
        queue.launch(Stream::Compute, &kernel, &[Argument::Read(&buffer)]),
        queue.launch(Stream::Compute, &kernel, &[Argument::Write(&mut narrow)]),
        queue.launch(Stream::Compute, &kernel, &[]),
        queue.upload(&[0.0_f64; 5], &mut buffer, Region::flat(5)),
        queue.download(Stream::Copy, &buffer, Region::flat(5), &mut host),
    ] {
        assert!(refused.unwrap_err().to_string().contains("was refused"));
    }
    assert!(recorder.log.lock().unwrap().iter().all(|entry| matches!(entry, Entry::Allocation)));
}
