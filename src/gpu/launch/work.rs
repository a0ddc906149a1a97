//! The terms in which work is asked of a queue.

use std::ops::Range;
use std::sync::Arc;

use crate::gpu::toolkit::Unit;
use crate::real::Precision;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::gpu) enum Stream {
    /// Tendencies and the projection.
    Compute,
    /// Step control, health checks and means.
    Reduce,
    /// Transfers of fields.
    Copy,
}

impl Stream {
    pub const ALL: [Self; 3] = [Self::Compute, Self::Reduce, Self::Copy];
}

pub(in crate::gpu) type Element = Precision;

pub(in crate::gpu) const WARP: usize = 32;

/// What a GPU has for running blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub multiprocessors: usize,
    /// The most shared memory that one block may ask for.
    pub shared_bytes: usize,
}

impl Capacity {
    pub const A100: Self = Self { multiprocessors: 108, shared_bytes: 163 << 10 };

    /// Whether a block may take so much shared memory.
    pub fn fits(self, bytes: usize) -> bool {
        bytes <= self.shared_bytes
    }

    /// How many of the `wanted` blocks fit a multiprocessor, if each takes so much shared memory.
    pub fn blocks(self, wanted: usize, bytes: usize) -> usize {
        // The driver keeps 1 KiB for each block.
        wanted.min((self.shared_bytes + 1024) / (bytes + 1024)).clamp(1, 16)
    }

    /// How many of the `levels`, up to the `longest`, each block should march through, to finish soonest.
    /// A layer has so many `tiles`, and a multiprocessor runs so many `blocks` at once.
    pub fn marched_levels(
        self,
        [levels, longest]: [usize; 2],
        tiles: usize,
        blocks: usize,
    ) -> usize {
        // Starting a march costs about as much as two levels.
        let time = |march: &usize| {
            (tiles * levels.div_ceil(*march)).div_ceil(blocks * self.multiprocessors) * (march + 2)
        };
        (1..=longest).min_by_key(time).unwrap_or(1)
    }
}

/// Device memory. It lives as long as its queue, so it outlasts every use.
#[derive(Debug)]
pub(in crate::gpu) struct Buffer {
    pub(super) id: usize,
}

impl Buffer {
    /// A second handle, for a kernel that is given the buffer twice, and keeps the two uses apart.
    pub fn again(&mut self) -> Self {
        Self { id: self.id }
    }
}

/// Pinned host memory, which a download or a kernel fills.
#[derive(Debug)]
pub(in crate::gpu) struct HostBuffer(pub Buffer);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::gpu) enum Parameter {
    Read(Element),
    Write(Element),
    Integer,
    Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

pub(in crate::gpu) enum Argument<'a> {
    Read(&'a Buffer),
    Write(&'a mut Buffer),
    Integer(i32),
    Number(f64),
}

impl Argument<'_> {
    pub(super) fn access(&self) -> Option<(usize, Access)> {
        match self {
            Self::Read(buffer) => Some((buffer.id, Access::Read)),
            Self::Write(buffer) => Some((buffer.id, Access::Write)),
            Self::Integer(_) | Self::Number(_) => None,
        }
    }
}

/// The blocks of a launch, and the threads of each.
pub(in crate::gpu) type Shape = (usize, [usize; 2]);

/// A kernel of a program, with the shape of its launches.
#[derive(Clone, Debug)]
pub(in crate::gpu) struct Kernel {
    pub(super) id: usize,
    pub(super) unit: usize,
    pub(super) name: Arc<str>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) blocks: usize,
    pub(super) threads: [usize; 2],
    pub(super) shared_bytes: usize,
}

impl Kernel {
    /// This kernel, launched with so many blocks.
    pub fn with_blocks(&self, blocks: usize) -> Self {
        Self { blocks, ..self.clone() }
    }

    /// Gives it another name in messages and timings than it has in the source.
    pub fn known_as(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }
}

/// Units of CUDA source, with a declaration of each kernel that will be launched.
#[derive(Default)]
pub(in crate::gpu) struct Program {
    pub units: Vec<Unit>,
    pub(super) kernels: Vec<Kernel>,
}

impl Program {
    pub fn add_unit(&mut self, source: Unit) {
        self.units.push(source);
    }

    /// Declares a kernel of the last unit, which then compiles only if the kernel has these
    /// `parameters`. So a kernel that is declared to read a buffer cannot write to it.
    pub fn declare(&mut self, name: &str, parameters: &[Parameter], shape: Shape) -> Kernel {
        self.declare_sharing(name, parameters, shape, 0)
    }

    /// Declares a kernel whose blocks each get so much shared memory when they are launched.
    pub fn declare_sharing(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        (blocks, threads): Shape,
        shared_bytes: usize,
    ) -> Kernel {
        let types: Vec<String> = parameters.iter().map(|parameter| parameter.c_type()).collect();
        if let Some(unit) = self.units.last_mut() {
            unit.main += &format!(
                "static_assert(same_type<decltype(&{name}), void (*)({})>, \"{name} is misdeclared\");\n",
                types.join(", "),
            );
        }
        let (id, unit) = (self.kernels.len(), self.units.len().saturating_sub(1));
        let parameters = parameters.to_vec();
        self.kernels.push(Kernel {
            id,
            unit,
            name: name.into(),
            parameters,
            blocks,
            threads,
            shared_bytes,
        });
        self.kernels[id].clone()
    }
}

/// Operations on one stream, captured once as a CUDA graph so that they launch as one.
#[derive(Debug)]
pub(in crate::gpu) struct Sequence {
    pub(super) id: usize,
    pub(super) stream: Stream,
    pub(super) names: Vec<Arc<str>>,
    pub(super) accesses: Vec<(usize, Access)>,
}

impl Parameter {
    fn c_type(self) -> String {
        match self {
            Self::Read(element) => format!("In<{}>", element.c_type()),
            Self::Write(element) => format!("Out<{}>", element.c_type()),
            Self::Integer => "int".into(),
            Self::Number => "double".into(),
        }
    }
}

/// The elements that go to one rank, and those that its answer fills.
#[derive(Clone, Debug)]
pub(in crate::gpu) struct Route {
    pub peer: usize,
    pub sent: Range<usize>,
    pub received: Range<usize>,
}

/// A box of elements within a buffer. On the host it is dense.
#[derive(Clone, Copy, Debug)]
pub(in crate::gpu) struct Region {
    pub start: usize,
    pub shape: [usize; 3],
    pub row_stride: usize,
    pub rows_a_level: usize,
}

impl Region {
    pub fn flat(length: usize) -> Self {
        Self { start: 0, shape: [length, 1, 1], row_stride: length, rows_a_level: 1 }
    }

    pub fn of(elements: Range<usize>) -> Self {
        Self { start: elements.start, ..Self::flat(elements.len()) }
    }

    pub fn length(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn end(&self) -> usize {
        let [nx, ny, nz] = self.shape;
        self.start + ((nz - 1) * self.rows_a_level + ny - 1) * self.row_stride + nx
    }
}

/// A batch of real-to-complex transforms, each of `slow` rows of `fast` points.
#[derive(Clone, Copy, Debug)]
pub(in crate::gpu) struct TransformShape {
    pub element: Element,
    pub fast: usize,
    pub slow: usize,
    pub batch: usize,
    /// Whether each pair of real values is taken as a complex one, as kernels/packed.cuh explains.
    pub is_packed: bool,
    /// How many planes of real values to leave room for, ahead of those that are transformed.
    pub lead: usize,
    /// The elements that the buffer has in any case. A work area that exceeds them is allocated apart.
    pub room: usize,
}

/// The transforms work within one buffer: the real values, the spectrum, then cuFFT's work area.
impl TransformShape {
    /// In elements. cuFFT wants each part aligned like an allocation.
    const ALIGNMENT: usize = 128;

    pub fn modes(&self) -> usize {
        (self.fast / 2 + 1) * self.slow
    }

    pub fn real_start(&self) -> usize {
        (self.fast * self.slow * self.lead).next_multiple_of(Self::ALIGNMENT)
    }

    pub fn spectrum_start(&self) -> usize {
        self.real_start() + (self.fast * self.slow * self.batch).next_multiple_of(Self::ALIGNMENT)
    }

    pub fn work_start(&self) -> usize {
        self.spectrum_start() + (2 * self.modes() * self.batch).next_multiple_of(Self::ALIGNMENT)
    }
}

/// Planned transforms, in both directions.
#[derive(Debug)]
pub(in crate::gpu) struct Transform {
    pub(super) id: usize,
    /// The elements that a buffer must have to be transformed.
    pub buffer_length: usize,
    pub(super) element: Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::gpu) enum Direction {
    Forward,
    Inverse,
}
