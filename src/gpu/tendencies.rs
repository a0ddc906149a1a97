//! The tendency kernels, and the launches that cover the grid with them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::assembly::{Assembly, File, embed};
use super::constants::Header;
use super::emit::Formula;
use super::launch::Parameter::{Integer, Read, Write};
use super::launch::{Element, Kernel};
use super::tiling::{Group, TendencyTiling};
use crate::dynamics::{Levels, Stage};
use crate::formula::{Array, Input};

const TENDENCY: [File; 8] = embed![
    "shared_memory.cuh",
    "ring.cuh",
    "gradient.cuh",
    "tile.cuh",
    "flux.cuh",
    "forces.cuh",
    "update.cuh",
    "tendency.cu"
];

/// On a grid this large, it pays to compile each stage apart.
const CELLS_FOR_STAGES: usize = 1 << 22;

/// The kernel of one group of fields, and the rows and the levels that it steps.
pub(super) struct Launch {
    pub kernel: Kernel,
    pub rows: Range<usize>,
    pub part: Levels,
}

pub(super) struct Tendencies {
    /// For each stage, the launches that other ranks wait for, and the rest.
    stages: [[Vec<Launch>; 2]; 3],
}

impl Tendencies {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        let (storage, tilings) = (assembly.storage, assembly.tiling.tendencies.clone());
        let ([columns, rows, _], slab) = (storage.layout.size, storage.layout.slab);
        let is_small = assembly.model.own_size().iter().product::<usize>() < CELLS_FOR_STAGES;
        let for_any_stage = is_small.then(|| kernels(assembly, &tilings, None));
        let of_stage = |stage: Stage| {
            let kernels =
                for_any_stage.clone().unwrap_or_else(|| kernels(assembly, &tilings, Some(stage)));
            // kernels/update.cuh explains the order of the strips.
            let strips: Vec<Range<usize>> = match stage {
                Stage::First | Stage::Trial => std::iter::once(0..rows).collect(),
                Stage::Second => storage.stages.strips.iter().rev().cloned().collect(),
                Stage::Third => storage.stages.strips.clone(),
            };
            let mut launches = [Vec::new(), Vec::new()];
            for (number, strip) in strips.iter().enumerate() {
                // The next strip of the second stage writes over the state that this one reads.
                let must_finish = stage == Stage::Second && number + 1 < strips.len();
                for (kernel, tiling) in kernels.iter().zip(&tilings) {
                    let tiles = tiling.layer(columns, strip.len());
                    let inner =
                        tiling.layers(tiles, slab.own().len().saturating_sub(2 * slab.edge()));
                    let parts = [
                        (Levels::Edges, 2 * usize::from(!slab.is_whole())),
                        (Levels::Interior, inner),
                    ];
                    for (part, layers) in parts.into_iter().filter(|(_, layers)| *layers > 0) {
                        let when = if must_finish { Levels::Edges } else { part };
                        let kernel = kernel.with_blocks(layers * tiles);
                        launches[when as usize].push(Launch { kernel, rows: strip.clone(), part });
                    }
                }
            }
            launches
        };
        Self { stages: Stage::OF_A_STEP.map(of_stage) }
    }

    /// A trial step is launched like a first stage.
    pub fn launches(&self, stage: Stage, levels: Levels) -> &[Launch] {
        &self.stages[stage as usize % self.stages.len()][levels as usize]
    }
}

/// The kernel of each group, for one stage or for any.
fn kernels(
    assembly: &mut Assembly,
    tilings: &[TendencyTiling],
    stage: Option<Stage>,
) -> Vec<Kernel> {
    let (reads, writes, reads_f64) =
        (Read(assembly.precision), Write(assembly.precision), Read(Element::F64));
    let inputs = [reads, reads, reads_f64, reads, reads, reads_f64, reads];
    let parameters = [&inputs[..], &[Integer; 4], &[writes; 3], &[Write(Element::F32)]].concat();
    let declare = |(number, tiling): (usize, &TendencyTiling)| {
        let group @ Group { first, count } = tiling.group;
        let (name, bytes) = (format!("tendency_{number}"), tiling.shared_bytes());
        let mut header = formulas(assembly, group);
        header.constant("int TENDENCY_BLOCKS", tiling.blocks);
        header.constant("int ROWS_A_THREAD", tiling.rows_a_thread);
        header.constant("int LEVELS_AHEAD", tiling.levels_ahead);
        header.constant("int LEVELS_BEHIND", tiling.levels_behind);
        header.constant("int POTENTIAL_AHEAD", tiling.potential_ahead);
        header.constant("int OWN_STAGE", stage.map_or(-1, |stage| stage as i32));
        let kernel = format!("TENDENCY_KERNEL({name}, {first}, {count}, {bytes})");
        assembly.add_unit_with(&header.0, &TENDENCY, &kernel);
        assembly.program.declare_sharing(&name, &parameters, (0, tiling.threads()), bytes)
    };
    tilings.iter().enumerate().map(declare).collect()
}

/// A group's sources and fluxes.
fn formulas(assembly: &Assembly, group: Group) -> Header {
    let (routines, gathered) = (&assembly.model.routines, &assembly.storage.stages.gathered);
    let mut source = assembly.sources(|field| group.fields().contains(&field) && !gathered[field]);
    let mut arrays = BTreeSet::new();
    for field in group.fields() {
        for (axis, routine) in routines.fluxes[field].iter().enumerate() {
            let Some(routine) = routine else { continue };
            let declaration = format!("template <> struct ExtraFlux<{field}, {axis}>");
            source += &Formula::new(declaration, routine, false).source(&routines.lookup_table);
            arrays.extend(routine.inputs().filter_map(|input| match input {
                Input::Load { array: Array::Auxiliary(array), .. } => Some(array),
                _ => None,
            }));
        }
    }
    // The kernel fetches the eddy coefficients ahead of their use.
    let mut header = Header(source);
    let ends = arrays.first().zip(arrays.last()).map_or([0, 0], |(first, last)| [*first, last + 1]);
    header.constant("Extent MIXING_ARRAYS", format!("{{{}, {}}}", ends[0], ends[1]));
    header
}
