//! Checks each operation, orders it against the others, and explains a fault.

use std::sync::Arc;

use super::cuda::CudaDevice;
use super::device::{Device, MOST_ARGUMENTS, Memory, Operation, StrayAccess};
use super::order::{Access, Order, Stamp};
use super::work::{
    Argument, Buffer, Direction, Element, HostBuffer, Kernel, Parameter, Program, Region, Stream,
    Transform, TransformShape,
};
use crate::error::{Error, Result};
use crate::real::Real;

struct Allocation {
    name: &'static str,
    element: Element,
    length: usize,
}

pub(crate) struct Queue {
    device: Box<dyn Device>,
    /// Whether to wait after each launch, so that a fault names its kernel.
    debug: bool,
    order: Order,
    allocations: Vec<Allocation>,
    /// The latest launch of each name, oldest first.
    launches: Vec<(Arc<str>, Stamp)>,
    transfer_names: [Arc<str>; 2],
    transform_names: [Arc<str>; 2],
    /// After a fault the context is lost, so every later call gives the same error.
    fault: Option<Error>,
}

impl Queue {
    pub fn open(ordinal: usize, debug: bool) -> Result<Self> {
        Ok(Self::over(Box::new(CudaDevice::open(ordinal)?), debug))
    }

    pub(super) fn over(device: Box<dyn Device>, debug: bool) -> Self {
        Self {
            device,
            debug,
            order: Order::default(),
            allocations: Vec::new(),
            launches: Vec::new(),
            transfer_names: ["upload", "download"].map(Arc::from),
            transform_names: ["cufft_forward", "cufft_inverse"].map(Arc::from),
            fault: None,
        }
    }

    pub fn is_debugging(&self) -> bool {
        self.debug
    }

    pub fn free_bytes(&mut self) -> Result<u64> {
        self.device.free_bytes()
    }

    fn reserve(&mut self, memory: Memory, allocation: Allocation) -> Result<usize> {
        self.check_healthy()?;
        self.device.allocate(memory, allocation.element, allocation.length)?;
        self.order.add_buffer();
        self.allocations.push(allocation);
        Ok(self.allocations.len() - 1)
    }

    /// The contents start undefined.
    pub(in crate::gpu) fn allocate(
        &mut self,
        name: &'static str,
        element: Element,
        length: usize,
    ) -> Result<Buffer> {
        self.reserve(Memory::Device, Allocation { name, element, length }).map(|id| Buffer { id })
    }

    pub(in crate::gpu) fn allocate_host(
        &mut self,
        element: Element,
        length: usize,
    ) -> Result<HostBuffer> {
        let allocation = Allocation { name: "pinned", element, length };
        self.reserve(Memory::PinnedHost, allocation).map(|id| HostBuffer { id })
    }

    pub(in crate::gpu) fn load(&mut self, program: &Program) -> Result<()> {
        self.device.load(program)
    }

    pub(in crate::gpu) fn plan(&mut self, shape: TransformShape) -> Result<Transform> {
        let (id, work_bytes) = self.device.plan(shape)?;
        let buffer_length = shape.work_start() + work_bytes.div_ceil(shape.element.bytes());
        Ok(Transform { id, buffer_length, element: shape.element })
    }

    pub(in crate::gpu) fn launch(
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
        let accesses = arguments.iter().filter_map(Argument::access);
        self.submit(
            stream,
            kernel.name.clone(),
            &Operation::Kernel { kernel, arguments },
            accesses,
        )?;
        match self.debug.then(|| self.device.stray_access()).flatten() {
            Some(stray) => Err(self.fail_on_stray(kernel, arguments, stray)),
            None => Ok(()),
        }
    }

    pub(in crate::gpu) fn transform(
        &mut self,
        stream: Stream,
        transform: &Transform,
        direction: Direction,
        buffer: &mut Buffer,
    ) -> Result<()> {
        let name = self.transform_names[direction as usize].clone();
        self.check_fits(&name, buffer.id, transform.element, transform.buffer_length)?;
        let operation =
            Operation::Transform { transform: transform.id, direction, buffer: buffer.id };
        self.submit(stream, name, &operation, [(buffer.id, Access::Write)].into_iter())
    }

    /// Returns once `values` have been copied.
    pub(in crate::gpu) fn upload<T: Real>(
        &mut self,
        values: &[T],
        to: &mut Buffer,
        region: Region,
    ) -> Result<()> {
        let name = self.transfer_names[0].clone();
        if values.len() != region.length() {
            return Err(misuse(&name, "the wrong number of values"));
        }
        self.check_fits(&name, to.id, T::PRECISION, region.end())?;
        let operation =
            Operation::Upload { bytes: bytemuck::cast_slice(values), to: to.id, region };
        self.submit(Stream::Copy, name, &operation, [(to.id, Access::Write)].into_iter())?;
        self.wait(None, Stream::Copy)
    }

    pub(in crate::gpu) fn download(
        &mut self,
        stream: Stream,
        from: &Buffer,
        region: Region,
        to: &mut HostBuffer,
    ) -> Result<()> {
        let (name, element) = (self.transfer_names[1].clone(), self.allocations[to.id].element);
        self.check_fits(&name, from.id, element, region.end())?;
        self.check_fits(&name, to.id, element, region.length())?;
        let operation = Operation::Download { from: from.id, region, to: to.id };
        let accesses = [(from.id, Access::Read), (to.id, Access::Write)];
        self.submit(stream, name, &operation, accesses.into_iter())
    }

    /// Waits for the download into `buffer`, on that stream alone.
    pub(in crate::gpu) fn read<T: Real>(&mut self, buffer: &HostBuffer) -> Result<&[T]> {
        self.check_healthy()?;
        self.check_fits("read", buffer.id, T::PRECISION, 0)?;
        self.clear_the_way(None, buffer.id, Access::Read)?;
        Ok(bytemuck::cast_slice(self.device.host_bytes(buffer.id)))
    }

    fn submit(
        &mut self,
        stream: Stream,
        name: Arc<str>,
        operation: &Operation,
        accesses: impl Iterator<Item = (usize, Access)> + Clone,
    ) -> Result<()> {
        self.check_healthy()?;
        for (buffer, access) in accesses.clone() {
            self.clear_the_way(Some(stream), buffer, access)?;
        }
        self.launches.retain(|launch| launch.0 != name);
        self.launches.push((name, self.order.issue(stream, accesses)));
        self.device.submit(stream, operation).map_err(|error| self.fail(&error))?;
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

    /// CUDA reports a fault at some later call, so every launch not seen to finish is a suspect.
    fn fail(&mut self, cause: &Error) -> Error {
        let suspects = self.launches.iter().filter(|launch| !self.order.is_finished(launch.1));
        let suspects: Vec<&str> = suspects.map(|launch| &*launch.0).collect();
        let cause = cause.summary();
        let error = match suspects.as_slice() {
            [culprit] if self.debug => Error::gpu(format!("GPU fault in `{culprit}`: {cause}")),
            _ => Error::gpu(format!(
                "GPU fault: {cause}\n  launched since the last good point: {}",
                suspects.join(", ")
            ))
            .help("run again with --debug-gpu, which names the kernel at fault"),
        };
        self.fault.insert(error).clone()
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

impl Argument<'_> {
    fn access(&self) -> Option<(usize, Access)> {
        match self {
            Self::Read(buffer) => Some((buffer.id, Access::Read)),
            Self::Write(buffer) => Some((buffer.id, Access::Write)),
            Self::Integer(_) | Self::Number(_) => None,
        }
    }
}

fn misuse(name: &str, given: &str) -> Error {
    Error::gpu(format!("`{name}` was refused: it was given {given}"))
}
