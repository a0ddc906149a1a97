//! The kernels that solve for the mixing along z, and the buffer by which slabs are joined.

use super::assembly::{Assembly, File, embed};
use super::constants::Header;
use super::emit::Formula;
use super::formulas::StateView;
use super::launch::Argument::{Integer, Read, Write};
use super::launch::Stream::Compute;
use super::launch::{Buffer, Element, Kernel, Parameter, Queue, Region};
use super::transfers::{Staging, read_in_pieces};
use crate::discretisation::{AuxiliaryPass, DiscreteModel};
use crate::dynamics::Stage;
use crate::error::Result;
use crate::grid::{W, X, Y};

const IMPLICIT: [File; 2] = embed!["sweep.cuh", "implicit.cu"];
/// The columns of a block. In f64 they fill a cache line.
const SHEET_COLUMNS: usize = 16;
/// The segments of a block must fit its shared memory, and the levels of each a thread's registers.
const MOST_SEGMENTS: usize = 32;
const MOST_LEVELS_IN_REGISTERS: usize = 16;
/// A short column is cut into this many segments, to have threads enough.
const FEWEST_SEGMENTS: usize = 8;
const NUMBERS_A_SEGMENT: usize = 8;

pub(super) struct ImplicitKernels {
    mix: Kernel,
    /// Set if the run is split among ranks.
    reduce: Option<Kernel>,
    /// Set if a trial step needs the field's rate.
    trial: Option<Kernel>,
}

pub(super) struct Implicit {
    /// An entry for each of the model's `columns`.
    kernels: Vec<ImplicitKernels>,
    /// The slab's segments on their way out, and then the values beyond it.
    ends: Buffer,
    ends_length: usize,
}

pub(super) fn ends_length(model: &DiscreteModel) -> usize {
    let is_needed = model.has_implicit_mixing() && !model.slab.is_whole();
    NUMBERS_A_SEGMENT * model.grid.size[X] * model.grid.size[Y] * usize::from(is_needed)
}

impl ImplicitKernels {
    pub fn assemble(assembly: &mut Assembly, number: usize) -> Self {
        use Parameter::{Integer, Read, Write};
        let (model, real, routines) =
            (assembly.model, assembly.precision, &assembly.model.routines);
        let ((field, routine), levels) = (&routines.columns[number], model.slab.own().len());
        let each = levels
            .div_ceil(FEWEST_SEGMENTS)
            .min(MOST_LEVELS_IN_REGISTERS)
            .max(levels.div_ceil(MOST_SEGMENTS));
        let (segments, mut header) = (levels.div_ceil(each), Header::default());
        let blocks = MOST_SEGMENTS / segments.max(MOST_SEGMENTS / 2);
        for (name, value) in [
            ("FIELD", *field),
            ("SEGMENTS", segments),
            ("SEGMENT_LEVELS", each),
            ("SHEET_COLUMNS", SHEET_COLUMNS),
            ("SHEET_BLOCKS", blocks),
            ("RESIDENT_BLOCKS", blocks * assembly.storage.capacity.multiprocessors),
        ] {
            header.constant(&format!("int {name}"), value);
        }
        header.0 += &Formula::new("struct Formula", routine, true).source(&routines.lookup_table);
        let is_diagnosed = routines.diagnoses_tendencies()
            || *field <= W
                && routines
                    .passes
                    .iter()
                    .any(|pass| matches!(pass, AuxiliaryPass::Pressure { .. }));
        let [mix, reduce, trial] =
            ["", "_reduce", "_trial"].map(|ending| format!("implicit_{field}{ending}"));
        let macros = [
            ("MIXING", &mix, true),
            ("REDUCING", &reduce, !model.slab.is_whole()),
            ("TRIAL", &trial, is_diagnosed),
        ];
        let used = macros
            .iter()
            .filter(|it| it.2)
            .map(|(kind, name, _)| format!("{kind}_KERNEL({name})\n"));
        assembly.add_unit_with(&header.0, &IMPLICIT, &used.collect::<String>());

        let (numbers, columns, tiles) =
            (Read(Element::F64), assembly.columns(), assembly.tiled(assembly.tiling.sweep));
        let sheets = (
            (model.grid.size[X] * model.grid.size[Y]).div_ceil(SHEET_COLUMNS),
            [SHEET_COLUMNS, segments],
        );
        let mut declare = |name: &str, own: &[Parameter], shape| {
            assembly.program.declare(
                name,
                &[&[Read(real), Read(real), numbers], own].concat(),
                shape,
            )
        };
        Self {
            mix: declare(
                &mix,
                &[numbers, Integer, numbers, Write(real), Write(real), Write(Element::F32)],
                sheets,
            ),
            reduce: (!model.slab.is_whole()).then(|| {
                declare(&reduce, &[numbers, Integer, Read(real), Write(Element::F64)], columns)
            }),
            trial: is_diagnosed.then(|| declare(&trial, &[Write(real)], tiles)),
        }
    }
}

impl Implicit {
    pub fn new(
        queue: &mut Queue,
        model: &DiscreteModel,
        kernels: Vec<ImplicitKernels>,
    ) -> Result<Self> {
        let ends_length = ends_length(model);
        Ok(Self {
            kernels,
            ends: queue.allocate("ends of columns", Element::F64, ends_length)?,
            ends_length,
        })
    }

    pub fn reduce(
        &mut self,
        (queue, staging): (&mut Queue, &mut Staging),
        (stage, number): (Stage, usize),
        view: StateView,
        [clock, next]: [&Buffer; 2],
    ) -> Result<Vec<[[f64; 4]; 2]>> {
        let arguments =
            view.reading([Read(clock), Integer(stage as i32), Read(next), Write(&mut self.ends)]);
        self.kernels[number]
            .reduce
            .iter()
            .try_for_each(|kernel| queue.launch(Compute, kernel, &arguments))?;
        let numbers = read_in_pieces(queue, staging, &self.ends, 0..self.ends_length)?;
        Ok(bytemuck::cast_slice(&numbers).to_vec())
    }

    pub fn set_beyond(&mut self, queue: &mut Queue, beyond: &[[f64; 2]]) -> Result<()> {
        match beyond.as_flattened() {
            [] => Ok(()),
            values => queue.upload(values, &mut self.ends, Region::flat(values.len())),
        }
    }

    pub fn mix(
        &self,
        queue: &mut Queue,
        (stage, number): (Stage, usize),
        view: StateView,
        clock: &Buffer,
        [next, increments, negatives]: [&mut Buffer; 3],
    ) -> Result<()> {
        let kernels = &self.kernels[number];
        if let (Stage::Trial, Some(kernel)) = (stage, &kernels.trial) {
            return queue.launch(Compute, kernel, &view.reading([Write(next)]));
        }
        let own = [
            Read(clock),
            Integer(stage as i32),
            Read(&self.ends),
            Write(next),
            Write(increments),
            Write(negatives),
        ];
        queue.launch(Compute, &kernels.mix, &view.reading(own))
    }
}
