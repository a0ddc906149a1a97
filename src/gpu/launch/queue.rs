//! Checks each operation, and orders it against the others.

use std::slice;
use std::sync::Arc;

use super::cuda::CudaDevice;
use super::device::{Device, MOST_ARGUMENTS, Memory, Operation, StrayAccess};
use super::order::Order;
use super::trail::Trail;
use super::work::{
    Access, Argument, Buffer, Capacity, Direction, Element, HostBuffer, Kernel, Parameter, Program,
    Region, Route, Sequence, Stream, Transform, TransformShape,
};
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::real::Real;

struct Allocation {
    name: &'static str,
    element: Element,
    length: usize,
}

/// The names of the operations that are not kernels.
struct Names {
    upload: Arc<str>,
    download: Arc<str>,
    duplicate: Arc<str>,
    transforms: [Arc<str>; 2],
}

pub(in crate::gpu) struct Queue {
    device: Box<dyn Device>,
    /// Whether to wait after each launch, so that a fault names its kernel.
    debug: bool,
    checks_bounds: bool,
    order: Order,
    trail: Trail,
    allocations: Vec<Allocation>,
    names: Names,
    capturing: Option<Sequence>,
    /// While operations are being timed, their names.
    timed: Option<Vec<Arc<str>>>,
    /// After a fault the context is lost, so every later call gives the same error.
    fault: Option<Error>,
}

impl Queue {
    pub fn open(ordinal: usize, peers: &[usize], debug: bool) -> Result<Self> {
        Ok(Self::over(Box::new(CudaDevice::open(ordinal, peers)?), debug))
    }

    pub(super) fn over(device: Box<dyn Device>, debug: bool) -> Self {
        Self {
            device,
            debug,
            checks_bounds: debug,
            order: Order::default(),
            trail: Trail::default(),
            allocations: Vec::new(),
            names: Names {
                upload: "upload".into(),
                download: "download".into(),
                duplicate: "duplicate".into(),
                transforms: ["cufft_forward", "cufft_inverse"].map(Arc::from),
            },
            capturing: None,
            timed: None,
            fault: None,
        }
    }

    /// Whether each launch is awaited or timed by itself, which rules out a graph.
    pub fn watches_each_launch(&self) -> bool {
        self.debug || self.timed.is_some()
    }

    pub fn checks_bounds(&self) -> bool {
        self.checks_bounds
    }

    /// Waits after each launch, with the kernels of an ordinary run.
    #[cfg(test)]
    pub(super) fn waiting(device: Box<dyn Device>) -> Self {
        Self { checks_bounds: false, ..Self::over(device, true) }
    }

    pub fn capacity(&self) -> Capacity {
        self.device.capacity()
    }

    /// The bytes that are free on the device, and its bytes in all.
    pub fn memory(&mut self) -> Result<(u64, u64)> {
        self.device.memory()
    }

    fn reserve(&mut self, memory: Memory, allocation: Allocation) -> Result<usize> {
        self.check_healthy()?;
        self.device.allocate(memory, allocation.element, allocation.length)?;
        self.order.add_buffer();
        self.allocations.push(allocation);
        Ok(self.allocations.len() - 1)
    }

    /// The contents start undefined.
    pub fn allocate(
        &mut self,
        name: &'static str,
        element: Element,
        length: usize,
    ) -> Result<Buffer> {
        self.reserve(Memory::Device, Allocation { name, element, length }).map(|id| Buffer { id })
    }

    pub fn allocate_host(&mut self, element: Element, length: usize) -> Result<HostBuffer> {
        let allocation = Allocation { name: "pinned", element, length };
        self.reserve(Memory::PinnedHost, allocation).map(|id| HostBuffer(Buffer { id }))
    }

    /// Gives a buffer on the device another length, and undefined contents.
    pub fn reallocate(&mut self, buffer: &mut Buffer, length: usize) -> Result<()> {
        self.replace(Memory::Device, buffer, length)
    }

    /// The same for pinned memory, unless it has that length already.
    pub fn fit_host(&mut self, HostBuffer(buffer): &mut HostBuffer, length: usize) -> Result<()> {
        if self.allocations[buffer.id].length == length {
            return Ok(());
        }
        self.replace(Memory::PinnedHost, buffer, length)
    }

    fn replace(&mut self, memory: Memory, buffer: &mut Buffer, length: usize) -> Result<()> {
        self.check_healthy()?;
        self.clear_the_way(None, buffer.id, Access::Write)?;
        let Allocation { name, element, .. } = self.allocations[buffer.id];
        let made = self
            .device
            .free(buffer.id)
            .and_then(|()| self.reserve(memory, Allocation { name, element, length }));
        // Without its buffer, no later work could be launched.
        made.map(|id| buffer.id = id).map_err(|error| self.fault.insert(error).clone())
    }

    /// Compiles `program`, and does `meanwhile` while it waits.
    pub fn load<R>(
        &mut self,
        program: Program,
        meanwhile: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        self.device.start_loading(program);
        let result = meanwhile(self);
        self.device.finish_loading().and(result)
    }

    pub fn plan(&mut self, shape: TransformShape) -> Result<Transform> {
        let (id, work_bytes) = self.device.plan(shape)?;
        let buffer_length = shape.work_start() + work_bytes.div_ceil(shape.element.bytes());
        Ok(Transform { id, buffer_length, element: shape.element })
    }

    pub fn launch(
        &mut self,
        stream: Stream,
        kernel: &Kernel,
        arguments: &[Argument],
    ) -> Result<()> {
        let parameters = arguments.iter().map(|argument| match argument {
            Argument::Read(buffer) => Parameter::Read(self.allocations[buffer.id].element),
            Argument::Write(buffer) => Parameter::Write(self.allocations[buffer.id].element),
            Argument::Integer(_) => Parameter::Integer,
            Argument::Number(_) => Parameter::Number,
        });
        if arguments.len() > MOST_ARGUMENTS || !parameters.eq(kernel.parameters.iter().copied()) {
            return Err(misuse(&kernel.name, "arguments that do not match its declaration"));
        }
        let (operation, names) =
            (Operation::Kernel { kernel, arguments }, slice::from_ref(&kernel.name));
        self.submit(stream, names, &operation, arguments.iter().filter_map(Argument::access))?;
        match self.debug.then(|| self.device.stray_access()).flatten() {
            Some(stray) => Err(self.fail_on_stray(kernel, arguments, stray)),
            None => Ok(()),
        }
    }

    pub fn transform(
        &mut self,
        stream: Stream,
        transform: &Transform,
        direction: Direction,
        buffer: &mut Buffer,
    ) -> Result<()> {
        let name = self.names.transforms[direction as usize].clone();
        self.check_fits(&name, buffer.id, transform.element, transform.buffer_length)?;
        let operation =
            Operation::Transform { transform: transform.id, direction, buffer: buffer.id };
        self.submit(stream, &[name], &operation, [(buffer.id, Access::Write)])
    }

    /// Returns once `values` have been copied.
    pub fn upload<T: Real>(&mut self, values: &[T], to: &mut Buffer, region: Region) -> Result<()> {
        let name = self.names.upload.clone();
        if values.len() != region.length() {
            return Err(misuse(&name, "the wrong number of values"));
        }
        self.check_fits(&name, to.id, T::PRECISION, region.end())?;
        let operation =
            Operation::Upload { bytes: bytemuck::cast_slice(values), to: to.id, region };
        self.submit(Stream::Copy, &[name], &operation, [(to.id, Access::Write)])?;
        self.wait(None, Stream::Copy)
    }

    pub fn download(
        &mut self,
        stream: Stream,
        from: &Buffer,
        region: Region,
        HostBuffer(to): &mut HostBuffer,
    ) -> Result<()> {
        let (name, element) = (self.names.download.clone(), self.allocations[to.id].element);
        self.check_fits(&name, from.id, element, region.end())?;
        self.check_fits(&name, to.id, element, region.length())?;
        let operation = Operation::Download { from: from.id, region, to: to.id };
        self.submit(stream, &[name], &operation, [(from.id, Access::Read), (to.id, Access::Write)])
    }

    /// Copies `length` elements. Each buffer comes with the first of them.
    pub fn duplicate(
        &mut self,
        stream: Stream,
        (from, source): (&Buffer, usize),
        (to, destination): (&mut Buffer, usize),
        length: usize,
    ) -> Result<()> {
        let (name, element) = (self.names.duplicate.clone(), self.allocations[from.id].element);
        self.check_fits(&name, from.id, element, source + length)?;
        self.check_fits(&name, to.id, element, destination + length)?;
        let operation = Operation::Duplicate {
            from: from.id,
            to: to.id,
            starts: [source, destination],
            length,
        };
        self.submit(stream, &[name], &operation, [(from.id, Access::Read), (to.id, Access::Write)])
    }

    /// Waits for the last write to `buffer`, on that stream alone.
    pub fn read<T: Real>(&mut self, HostBuffer(buffer): &HostBuffer) -> Result<&[T]> {
        self.check_healthy()?;
        self.check_fits("read", buffer.id, T::PRECISION, 0)?;
        self.clear_the_way(None, buffer.id, Access::Read)?;
        Ok(bytemuck::cast_slice(self.device.host_bytes(buffer.id)))
    }

    /// Waits until the host may read `from` and write `to`.
    pub(super) fn claim(&mut self, from: &Buffer, to: &mut Buffer) -> Result<()> {
        self.check_healthy()?;
        self.clear_the_way(None, from.id, Access::Read)?;
        self.clear_the_way(None, to.id, Access::Write)
    }

    /// Returns once the elements have gone and arrived. Other work on the device goes on meanwhile.
    pub fn exchange(
        &mut self,
        from: &Buffer,
        to: &mut Buffer,
        ranks: &Ranks,
        routes: &[Route],
    ) -> Result<()> {
        let element = self.allocations[from.id].element;
        for route in routes {
            self.check_fits("exchange", from.id, element, route.sent.end)?;
            self.check_fits("exchange", to.id, element, route.received.end)?;
        }
        self.claim(from, to)?;
        nvtx::range_push!("exchange");
        let exchanged = self.device.exchange([from.id, to.id], ranks, routes);
        nvtx::range_pop!();
        exchanged
    }

    /// Until [`Self::finish_sequence`], launches on `stream` are kept rather than run.
    pub fn start_sequence(&mut self, stream: Stream) -> Result<()> {
        self.device.start_capture(stream).map_err(|error| self.fail(&error))?;
        self.capturing = Some(Sequence { id: 0, stream, names: Vec::new(), accesses: Vec::new() });
        Ok(())
    }

    pub fn finish_sequence(&mut self) -> Result<Sequence> {
        let sequence = self.capturing.take().ok_or_else(|| misuse("finish_sequence", "none"))?;
        let id = self.device.finish_capture(sequence.stream).map_err(|error| self.fail(&error))?;
        Ok(Sequence { id, ..sequence })
    }

    /// A sequence is ordered as one operation, which makes every access of its parts.
    pub fn replay(&mut self, sequence: &Sequence) -> Result<()> {
        let (operation, accesses) =
            (Operation::Replay { sequence: sequence.id }, sequence.accesses.iter());
        self.submit(sequence.stream, &sequence.names, &operation, accesses.copied())
    }

    /// Times every operation until [`Self::finish_timing`].
    pub fn start_timing(&mut self) {
        self.timed = Some(Vec::new());
    }

    /// The name of each operation, and its seconds on the device.
    pub fn finish_timing(&mut self) -> Result<Vec<(String, f64)>> {
        let names = self.timed.take().unwrap_or_default();
        let seconds = self.device.marked_intervals().map_err(|error| self.fail(&error))?;
        Ok(names.iter().map(ToString::to_string).zip(seconds).collect())
    }

    fn submit(
        &mut self,
        stream: Stream,
        names: &[Arc<str>],
        operation: &Operation,
        accesses: impl IntoIterator<Item = (usize, Access)> + Clone,
    ) -> Result<()> {
        self.check_healthy()?;
        let label = if let [only] = names { only } else { "graph" };
        if let Some(sequence) = &mut self.capturing {
            if stream != sequence.stream {
                return Err(misuse(label, "another stream than its sequence"));
            }
            add_new(&mut sequence.names, names.iter().cloned());
            add_new(&mut sequence.accesses, accesses);
            return self.device.submit(stream, operation).map_err(|error| self.fail(&error));
        }

        for (buffer, access) in accesses.clone() {
            self.clear_the_way(Some(stream), buffer, access)?;
        }
        let stamp = self.order.issue(stream, accesses.into_iter());
        names.iter().for_each(|name| self.trail.note(name, stamp));
        let device = &mut self.device;
        nvtx::range_push!("{label}");
        let submitted = match &mut self.timed {
            Some(timed) => {
                timed.push(label.into());
                (device.mark_time(stream))
                    .and_then(|()| device.submit(stream, operation))
                    .and_then(|()| device.mark_time(stream))
            }
            None => device.submit(stream, operation),
        };
        nvtx::range_pop!();
        submitted.map_err(|error| self.fail(&error))?;
        if self.debug { self.wait(None, stream) } else { Ok(()) }
    }

    fn clear_the_way(
        &mut self,
        waiter: Option<Stream>,
        buffer: usize,
        access: Access,
    ) -> Result<()> {
        while let Some(blocker) = self.order.blocker(waiter, buffer, access) {
            self.wait(waiter, blocker)?;
        }
        Ok(())
    }

    fn wait(&mut self, waiter: Option<Stream>, on: Stream) -> Result<()> {
        match waiter {
            Some(stream) => self.device.stream_wait(stream, on),
            None => self.device.host_wait(on),
        }
        .map_err(|error| self.fail(&error))?;
        self.order.waited(waiter, on);
        Ok(())
    }

    fn check_healthy(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    fn check_fits(&self, name: &str, buffer: usize, element: Element, length: usize) -> Result<()> {
        let allocation = &self.allocations[buffer];
        if allocation.element == element && allocation.length >= length {
            return Ok(());
        }
        Err(misuse(name, &format!("`{}`, which is too short or of another type", allocation.name)))
    }

    fn fail(&mut self, cause: &Error) -> Error {
        self.fault.insert(self.trail.explain(cause, &self.order, self.debug)).clone()
    }

    fn fail_on_stray(
        &mut self,
        kernel: &Kernel,
        arguments: &[Argument],
        stray: StrayAccess,
    ) -> Error {
        let buffer = arguments.get(stray.argument).and_then(Argument::access);
        let (name, length) = buffer
            .map_or(("?", 0), |(id, _)| (self.allocations[id].name, self.allocations[id].length));
        let error = Error::gpu(format!(
            "GPU fault in `{}`: it went out of bounds, at element {} of `{name}` ({length} long)",
            kernel.name, stray.index,
        ));
        self.fault.insert(error).clone()
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

fn misuse(name: &str, given: &str) -> Error {
    Error::gpu(format!("`{name}` was refused: it was given {given}"))
}
