//! The real device, through the CUDA driver.
//!
//! It uses cudarc's thin layer rather than its safe one, whose destructors unwrap after a fault and
//! whose own event tracking would stand between the queue and the streams.
#![allow(unsafe_code)]

mod context;
mod memory;
mod modules;
mod transform;

use std::ffi::c_void;

use context::Context;
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUevent_flags, CUevent_wait_flags};
use memory::Block;
use modules::{Compilation, Modules};
use transform::Plans;

use super::device::{Device, MOST_ARGUMENTS, Memory, Operation, StrayAccess};
use super::inventory::{DeviceInfo, driver_error};
use super::work::{Argument, Element, Kernel, Program, Route, Stream, TransformShape};
use crate::error::{Error, Result};
use crate::gpu::launch::Capacity;
use crate::gpu::toolkit::Version;
use crate::ranks::{Direction, Message, Ranks};

const NO_STRAY: i64 = i64::MIN;

/// Laid out as `Array` in kernels/array.cuh. A scalar argument uses the first bytes alone.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct RawArray {
    data: u64,
    length: i64,
    stray_index: u64,
}

/// Fields are dropped in order, so the context goes last.
pub(super) struct CudaDevice {
    capability: Version,
    capacity: Capacity,
    /// Each stream, with the event by which others wait for it.
    streams: Vec<(sys::CUstream, sys::CUevent)>,
    compilation: Option<Compilation>,
    graphs: Vec<sys::CUgraphExec>,
    time_marks: Vec<sys::CUevent>,
    modules: Modules,
    plans: Vec<Plans>,
    blocks: Vec<Block>,
    /// For each argument, the index at which a kernel last strayed from it.
    strays: Block,
    _peers: Vec<Context>,
    context: Context,
}

// SAFETY: CUDA's handles belong to no thread, and each method makes the context current first.
unsafe impl Send for CudaDevice {}

impl CudaDevice {
    pub fn open(ordinal: usize, peers: &[usize]) -> Result<Self> {
        let DeviceInfo { capability, capacity, .. } = DeviceInfo::usable(ordinal)?;
        let context = Context::retain(ordinal).map_err(|error| {
            Error::gpu(format!("cannot use GPU {ordinal}: {}", driver_error(error)))
                .help("another process may hold it, or all of its memory; see nvidia-smi")
        })?;
        context.enter()?;
        let mut strays = Block::allocate(Memory::PinnedHost, Element::F64, MOST_ARGUMENTS)?;
        bytemuck::cast_slice_mut(strays.host_bytes()).fill(NO_STRAY);
        let mut device = Self {
            capability,
            capacity,
            streams: Vec::new(),
            compilation: None,
            graphs: Vec::new(),
            time_marks: Vec::new(),
            modules: Modules::default(),
            plans: Vec::new(),
            blocks: Vec::new(),
            strays,
            _peers: peers.iter().filter_map(|peer| context.reach(*peer)).collect(),
            context,
        };
        for _ in Stream::ALL {
            let stream = result::stream::create(result::stream::StreamKind::NonBlocking);
            let event = result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING);
            device.streams.push((stream.map_err(driver_error)?, event.map_err(driver_error)?));
        }
        Ok(device)
    }

    fn stream(&self, stream: Stream) -> sys::CUstream {
        self.streams[stream as usize].0
    }

    fn launch(&self, stream: Stream, kernel: &Kernel, arguments: &[Argument]) -> Result<()> {
        let mut raw = [RawArray::default(); MOST_ARGUMENTS];
        for (position, (raw, argument)) in raw.iter_mut().zip(arguments).enumerate() {
            let array = |id: usize| RawArray {
                data: self.blocks[id].address,
                length: self.blocks[id].length as i64,
                stray_index: self.strays.address + (position * size_of::<i64>()) as u64,
            };
            match argument {
                Argument::Read(buffer) => *raw = array(buffer.id),
                Argument::Write(buffer) => *raw = array(buffer.id),
                Argument::Integer(value) => raw.data = u64::from(value.cast_unsigned()),
                Argument::Number(value) => raw.data = value.to_bits(),
            }
        }
        let mut pointers = raw.each_mut().map(|raw| std::ptr::from_mut(raw).cast::<c_void>());
        let blocks = u32::try_from(kernel.blocks).unwrap_or(u32::MAX);
        let threads = (kernel.threads[0] as u32, kernel.threads[1] as u32, 1);
        let shared = kernel.shared_bytes as u32;
        let (function, stream) = (self.modules.functions[kernel.id], self.stream(stream));
        // SAFETY: the queue has matched the arguments to the kernel's declaration, and the compiler
        // that declaration to the kernel. The buffers live until the streams have drained.
        unsafe {
            result::launch_kernel(function, (blocks, 1, 1), threads, shared, stream, &mut pointers)
        }
        .map_err(driver_error)
    }

    /// Holds up a stream, so that tests can provoke any race that the ordering allows.
    #[cfg(test)]
    pub fn delay(&self, stream: Stream) {
        unsafe extern "C" fn sleep(_: *mut c_void) {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        self.context.enter().unwrap();
        // SAFETY: `sleep` ignores its argument and makes no CUDA call.
        unsafe {
            result::stream::launch_host_function(self.stream(stream), sleep, std::ptr::null_mut())
        }
        .unwrap();
    }

    /// A buffer's address and length as kernels see them, so that tests can plant a fault.
    #[cfg(test)]
    pub fn placement(&mut self, buffer: usize) -> (&mut u64, &mut usize) {
        let block = &mut self.blocks[buffer];
        (&mut block.address, &mut block.length)
    }
}

impl Device for CudaDevice {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn memory(&mut self) -> Result<(u64, u64)> {
        self.context.enter()?;
        result::mem_get_info()
            .map(|(free, total)| (free as u64, total as u64))
            .map_err(driver_error)
    }

    fn allocate(&mut self, memory: Memory, element: Element, length: usize) -> Result<()> {
        self.context.enter()?;
        self.blocks.push(Block::allocate(memory, element, length)?);
        Ok(())
    }

    fn free(&mut self, buffer: usize) -> Result<()> {
        self.context.enter()?;
        self.blocks[buffer] = Block::NONE;
        Ok(())
    }

    fn start_loading(&mut self, program: Program) {
        self.compilation = Some(Compilation::start(program, self.capability));
    }

    fn finish_loading(&mut self) -> Result<()> {
        self.context.enter()?;
        if let Some(compilation) = self.compilation.take() {
            self.modules = Modules::load(compilation)?;
        }
        Ok(())
    }

    fn plan(&mut self, shape: TransformShape) -> Result<(usize, usize)> {
        self.context.enter()?;
        let plans = Plans::new(shape)?;
        let planned = (self.plans.len(), plans.work_bytes);
        self.plans.push(plans);
        Ok(planned)
    }

    fn submit(&mut self, stream: Stream, operation: &Operation) -> Result<()> {
        self.context.enter()?;
        let raw_stream = self.stream(stream);
        match *operation {
            Operation::Kernel { kernel, arguments } => self.launch(stream, kernel, arguments),
            // SAFETY: the queue has checked the buffer's type and length against the plan.
            Operation::Transform { transform, direction, buffer } => unsafe {
                self.plans[transform].execute(direction, self.blocks[buffer].address, raw_stream)
            },
            // SAFETY: the queue has checked both lengths, and waits before `bytes` can go away.
            Operation::Upload { bytes, to, region } => unsafe {
                self.blocks[to].upload(bytes.as_ptr() as u64, region, raw_stream)
            },
            // SAFETY: the queue has checked both lengths, and waits before the host reads.
            Operation::Download { from, region, to } => unsafe {
                self.blocks[from].download(self.blocks[to].address, region, raw_stream)
            },
            // SAFETY: the queue has checked that both are long enough, and of one type.
            Operation::Duplicate { from, to, starts: [source, destination], length } => unsafe {
                let (source, bytes) = self.blocks[from].part(source..source + length);
                let (destination, _) = self.blocks[to].part(destination..destination + length);
                sys::cuMemcpyAsync(destination, source, bytes, raw_stream)
                    .result()
                    .map_err(driver_error)
            },
            // SAFETY: each part was checked when it was captured, and its buffers still live.
            Operation::Replay { sequence } => unsafe {
                result::graph::launch(self.graphs[sequence], raw_stream).map_err(driver_error)
            },
        }
    }

    fn start_capture(&mut self, stream: Stream) -> Result<()> {
        self.context.enter()?;
        // Other modes would make other threads' CUDA calls fail meanwhile.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream lives as long as `self`.
        unsafe { result::stream::begin_capture(self.stream(stream), mode) }.map_err(driver_error)
    }

    fn finish_capture(&mut self, stream: Stream) -> Result<usize> {
        self.context.enter()?;
        let mut runnable = std::ptr::null_mut();
        // SAFETY: the graph is destroyed only after its runnable form, a copy, has been made.
        unsafe {
            let graph = result::stream::end_capture(self.stream(stream)).map_err(driver_error)?;
            let made = sys::cuGraphInstantiateWithFlags(&mut runnable, graph, 0).result();
            made.and(result::graph::destroy(graph)).map_err(driver_error)?;
        }
        self.graphs.push(runnable);
        Ok(self.graphs.len() - 1)
    }

    fn mark_time(&mut self, stream: Stream) -> Result<()> {
        self.context.enter()?;
        let event = result::event::create(CUevent_flags::CU_EVENT_DEFAULT).map_err(driver_error)?;
        self.time_marks.push(event);
        // SAFETY: the event has just been made, and the stream lives as long as `self`.
        unsafe { result::event::record(event, self.stream(stream)) }.map_err(driver_error)
    }

    fn marked_intervals(&mut self) -> Result<Vec<f64>> {
        self.context.enter()?;
        let marks = std::mem::take(&mut self.time_marks);
        // SAFETY: both events were recorded, and are destroyed once, after their last use.
        let intervals = marks.chunks_exact(2).map(|pair| unsafe {
            let elapsed = result::event::synchronize(pair[1])
                .and_then(|()| result::event::elapsed(pair[0], pair[1]));
            result::event::destroy(pair[0]).and(result::event::destroy(pair[1])).and(elapsed)
        });
        intervals
            .map(|milliseconds| Ok(1e-3 * f64::from(milliseconds.map_err(driver_error)?)))
            .collect()
    }

    fn stream_wait(&mut self, waiter: Stream, on: Stream) -> Result<()> {
        self.context.enter()?;
        let ((stream, event), waiter) = (self.streams[on as usize], self.stream(waiter));
        // SAFETY: the handles live as long as `self`. A wait captures the event as it is now, so
        // recording it again later changes nothing.
        unsafe {
            result::event::record(event, stream).and_then(|()| {
                result::stream::wait_event(waiter, event, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
            })
        }
        .map_err(driver_error)
    }

    fn host_wait(&mut self, on: Stream) -> Result<()> {
        self.context.enter()?;
        // SAFETY: the stream lives as long as `self`.
        unsafe { result::stream::synchronize(self.stream(on)) }.map_err(driver_error)
    }

    fn host_bytes(&mut self, buffer: usize) -> &[u8] {
        self.blocks[buffer].host_bytes()
    }

    fn exchange(&mut self, [from, to]: [usize; 2], ranks: &Ranks, routes: &[Route]) -> Result<()> {
        self.context.enter()?;
        let stream = self.stream(Stream::Copy);
        // SAFETY: both ends are on loan until this returns. The driver tells their GPUs by address.
        let copy = |to, from, bytes| unsafe {
            let started = sys::cuMemcpyAsync(to, from, bytes, stream).result();
            started.and_then(|()| result::stream::synchronize(stream)).map_err(driver_error)
        };
        let lend = |route: &Route| {
            [(from, &route.sent, Direction::Out), (to, &route.received, Direction::In)].map(
                |(buffer, elements, direction)| {
                    let (address, bytes) = self.blocks[buffer].part(elements.clone());
                    // SAFETY: the queue has checked the routes, and waited for all work on both
                    // buffers. They are on the device only if the ranks take that.
                    unsafe { Message::at(address as *mut u8, bytes, direction, route.peer) }
                        .copied_by(&copy)
                },
            )
        };
        ranks.exchange(&mut routes.iter().flat_map(lend).collect::<Vec<_>>())
    }

    fn stray_access(&mut self) -> Option<StrayAccess> {
        let indices: &[i64] = bytemuck::cast_slice(self.strays.host_bytes());
        let argument = indices.iter().position(|index| *index != NO_STRAY)?;
        Some(StrayAccess { argument, index: indices[argument] })
    }
}

/// After a fault every call fails the same way, and that has been reported, so errors are dropped.
impl Drop for CudaDevice {
    fn drop(&mut self) {
        self.context.enter().ok();
        // SAFETY: each handle is destroyed once, after the work that uses it has ended.
        unsafe {
            for &(stream, _) in &self.streams {
                result::stream::synchronize(stream).ok();
            }
            self.plans.clear();
            for &(stream, event) in &self.streams {
                result::event::destroy(event).ok();
                result::stream::destroy(stream).ok();
            }
            for &graph in &self.graphs {
                result::graph::exec_destroy(graph).ok();
            }
        }
    }
}
