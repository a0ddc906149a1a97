//! The kernels and buffers of the iteration over topography. kernels/boundary.cuh lays them out.

use super::assembly::{Assembly, File, embed, plain};
use super::constants::Header;
use super::launch::Argument::{self, Integer, Number, Read, Write};
use super::launch::Stream::Compute;
use super::launch::{Buffer, Element, HostBuffer, Kernel, Parameter, Queue, Region};
use super::poisson::FUSED_SOLVE;
use super::tiling::BLOCK_THREADS;
use super::transfers::{buffer_of, zeros};
use crate::discretisation::DiscreteModel;
use crate::dynamics::{REMEMBERED, Vector};
use crate::error::Result;
use crate::grid::{BoundaryCell, X, Y, Z};

const VECTORS: [File; 3] = embed!["sweep.cuh", "boundary.cuh", "boundary.cu"];
const ALONG_X: [File; 4] =
    embed!["boundary.cuh", "forward_x.cuh", "inverse_x.cuh", "boundary_x.cu"];

pub(super) struct BoundaryKernels {
    add_sources: Kernel,
    clear_sides: Kernel,
    gather_potential: Kernel,
    add_multiple: Kernel,
    subtract_from_basins: Kernel,
    chunk_products: Kernel,
    /// The transforms of the sources and of φ, if the solve is fused.
    along_x: Option<[Kernel; 2]>,
}

pub(super) struct Boundary {
    kernels: BoundaryKernels,
    table: Buffer,
    pub vectors: Buffer,
    amounts: Buffer,
    products: HostBuffer,
    cells: usize,
    chunks: usize,
}

/// The lists of the table, each with the name of the constant that says where it starts.
fn lists(model: &DiscreteModel) -> [(&'static str, Vec<usize>); 5] {
    let (boundary, [nx, ny, _]) = (model.boundary(), model.grid.size);
    let packed = |BoundaryCell { point, is_closed, .. }: &BoundaryCell| {
        let dense = (point[Z] * ny + point[Y]) * nx + point[X];
        is_closed
            .as_flattened()
            .iter()
            .rev()
            .fold(dense, |bits, is_closed| 2 * bits + usize::from(*is_closed))
    };
    let chunks = || boundary.chunks.iter();
    [
        ("CELL_CODES", boundary.cells.iter().map(packed).collect()),
        ("PLACES", boundary.places.clone()),
        ("ROW_STARTS", boundary.row_starts.clone()),
        ("CHUNK_STARTS", chunks().map(|chunk| chunk.start).chain([boundary.cells.len()]).collect()),
        ("CHUNK_BASINS", chunks().map(|chunk| boundary.basin_of(chunk)).collect()),
    ]
}

pub(super) fn bytes_needed(model: &DiscreteModel) -> usize {
    let boundary = model.boundary();
    ((Vector::COUNT + 2) * boundary.cells.len() + boundary.row_starts.len()) * size_of::<f64>()
}

impl BoundaryKernels {
    pub fn assemble(assembly: &mut Assembly) -> Option<Self> {
        use Parameter::{Integer, Number, Read, Write};
        let (model, mut header) = (assembly.model, Header::default());
        model.grid.solid.as_ref()?;
        lists(model).iter().fold(0, |start, (name, list)| {
            header.constant(&format!("Index {name}"), start);
            start + list.len()
        });
        let boundary = model.boundary();
        header.constant("Index BOUNDARY_CELLS", boundary.cells.len());
        header.constant("int REMEMBERED", REMEMBERED);
        let (reads, writes, real) = (Read(Element::F64), Write(Element::F64), assembly.precision);

        let along_x = assembly.storage.fused.map(|tiling| {
            assembly.add_unit_with(&header.0, &[&FUSED_SOLVE[..], &ALONG_X].concat(), "");
            let ([_, ny, nz], batch) = (model.own_size(), tiling.potential);
            let shape = (ny.div_ceil(batch.lines) * nz, [batch.threads, 1]);
            let mut declare = |name, parameters: &[_]| {
                assembly.program.declare_sharing(name, parameters, shape, batch.shared_bytes)
            };
            [
                declare("sources_x", &[reads, reads, Integer, Integer, Read(real), Write(real)]),
                declare("boundary_potential_x", &[reads, Read(real), Write(real)]),
            ]
        });
        assembly.add_unit_with(&header.0, &VECTORS, "");
        // A slab may have no boundary cell.
        let (each, chunks) =
            (plain(boundary.cells.len().max(1)), (boundary.chunks.len(), [BLOCK_THREADS, 1]));
        let program = &mut assembly.program;
        Some(Self {
            add_sources: program.declare(
                "add_sources",
                &[reads, reads, Integer, Write(real)],
                each,
            ),
            clear_sides: program.declare(
                "clear_sides",
                &[Write(real)],
                plain(model.own_size().iter().product()),
            ),
            gather_potential: program.declare(
                "gather_potential",
                &[reads, Read(real), Read(real), Integer, Integer, writes],
                each,
            ),
            add_multiple: program.declare(
                "add_multiple",
                &[Integer, Number, Integer, Number, writes],
                each,
            ),
            subtract_from_basins: program.declare(
                "subtract_from_basins",
                &[reads, reads, Integer, writes],
                chunks,
            ),
            chunk_products: program.declare(
                "chunk_products",
                &[reads, Read(real), reads, Integer, Number, Integer, writes],
                chunks,
            ),
            along_x,
        })
    }
}

fn number(vector: Vector) -> Argument<'static> {
    Integer(vector.number() as i32)
}

impl Boundary {
    pub fn new(queue: &mut Queue, model: &DiscreteModel, kernels: BoundaryKernels) -> Result<Self> {
        let table: Vec<f64> =
            lists(model).into_iter().flat_map(|list| list.1).map(|value| value as f64).collect();
        let (cells, chunks) = (model.boundary().cells.len(), model.boundary().chunks.len());
        let basins = model.grid.solid.as_ref().map_or(0, |solid| solid.basins);
        Ok(Self {
            table: buffer_of::<f64>(queue, "boundary cells", &table)?,
            vectors: zeros::<f64>(queue, "boundary vectors", Vector::COUNT * cells)?,
            amounts: queue.allocate("means of basins", Element::F64, basins)?,
            products: queue.allocate_host(Element::F64, chunks * (2 + REMEMBERED))?,
            kernels,
            cells,
            chunks,
        })
    }

    pub fn region(&self, vector: Vector) -> Region {
        Region { start: vector.number() * self.cells, ..Region::flat(self.cells) }
    }

    /// Adds `sources` to the right-hand sides that cuFFT will transform, or else sets those to them.
    pub fn add_sources(
        &self,
        queue: &mut Queue,
        sources: Vector,
        adds: bool,
        scratch: &mut Buffer,
    ) -> Result<()> {
        if !adds {
            queue.launch(Compute, &self.kernels.clear_sides, &[Write(scratch)])?;
        }
        queue.launch(
            Compute,
            &self.kernels.add_sources,
            &[Read(&self.table), Read(&self.vectors), number(sources), Write(scratch)],
        )
    }

    /// Transforms `sources` along x for the fused solve, and `adds` them to its spectrum or sets that.
    pub fn transform_sources(
        &self,
        queue: &mut Queue,
        sources: Vector,
        adds: bool,
        roots: &Buffer,
        scratch: &mut Buffer,
    ) -> Result<()> {
        let arguments = [
            Read(&self.table),
            Read(&self.vectors),
            number(sources),
            Integer(adds.into()),
            Read(roots),
            Write(scratch),
        ];
        self.kernels
            .along_x
            .iter()
            .try_for_each(|[kernel, _]| queue.launch(Compute, kernel, &arguments))
    }

    /// `roots` are those of a fused solve, whose φ has yet to be transformed along x.
    pub fn gather_potential(
        &mut self,
        queue: &mut Queue,
        [values, leak]: [Vector; 2],
        levels: &Buffer,
        roots: Option<&Buffer>,
        scratch: &mut Buffer,
    ) -> Result<()> {
        if let Some(([_, kernel], roots)) = self.kernels.along_x.as_ref().zip(roots) {
            queue.launch(Compute, kernel, &[Read(&self.table), Read(roots), Write(scratch)])?;
        }
        let arguments = [
            Read(&self.table),
            Read(levels),
            Read(scratch),
            number(values),
            number(leak),
            Write(&mut self.vectors),
        ];
        queue.launch(Compute, &self.kernels.gather_potential, &arguments)
    }

    pub fn add_multiple(
        &mut self,
        queue: &mut Queue,
        target: Vector,
        keep: f64,
        source: Vector,
        factor: f64,
    ) -> Result<()> {
        let arguments = [
            number(target),
            Number(keep),
            number(source),
            Number(factor),
            Write(&mut self.vectors),
        ];
        queue.launch(Compute, &self.kernels.add_multiple, &arguments)
    }

    pub fn subtract_from_basins(
        &mut self,
        queue: &mut Queue,
        vector: Vector,
        amounts: &[f64],
    ) -> Result<()> {
        if self.chunks == 0 {
            return Ok(());
        }
        queue.upload(amounts, &mut self.amounts, Region::flat(amounts.len()))?;
        let arguments =
            [Read(&self.table), Read(&self.amounts), number(vector), Write(&mut self.vectors)];
        queue.launch(Compute, &self.kernels.subtract_from_basins, &arguments)
    }

    pub fn chunk_products(
        &mut self,
        queue: &mut Queue,
        vector: Vector,
        others: &[Vector],
        levels: &Buffer,
    ) -> Result<Vec<f64>> {
        if self.chunks == 0 {
            return Ok(Vec::new());
        }
        let packed =
            Number(others.iter().rev().fold(0, |bits, other| 32 * bits + other.number()) as f64);
        let (count, results) = (Integer(others.len() as i32), Write(&mut self.products.0));
        let arguments = [
            Read(&self.table),
            Read(levels),
            Read(&self.vectors),
            number(vector),
            packed,
            count,
            results,
        ];
        queue.launch(Compute, &self.kernels.chunk_products, &arguments)?;
        Ok(queue.read::<f64>(&self.products)?[..self.chunks * (2 + others.len())].to_vec())
    }
}
