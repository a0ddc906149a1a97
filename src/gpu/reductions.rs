//! The reductions over the state and the largest stability rates, which share one sweep.

use super::assembly::{Assembly, File, embed};
use super::emit::Formula;
use super::formulas::StateView;
use super::launch::Argument::{Read, Write};
use super::launch::Stream::Reduce;
use super::launch::{Buffer, Element, HostBuffer, Kernel, Parameter, Queue};
use super::tiling::BLOCK_THREADS;
use crate::discretisation::DiscreteModel;
use crate::dynamics::Reductions;
use crate::error::Result;
use crate::grid::{X, Y, Z};

const REDUCTIONS: [File; 2] = embed!["sweep.cuh", "reductions.cu"];
/// How many of the results in kernels/reductions.cu come before the stability rates.
const RESULTS_OF_FIELDS: usize = 8;

pub(super) struct SurveyKernels {
    sweep: Kernel,
    merge: Kernel,
    results: usize,
    tiles: usize,
}

impl SurveyKernels {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        let routines = &assembly.model.routines;
        let rates = match &routines.max_rates {
            Some(routine) => {
                Formula::new("struct StabilityRates", routine, false).source(&routines.lookup_table)
            }
            None => "using StabilityRates = NoFormula;\n".into(),
        };
        assembly.add_unit_with(&rates, &REDUCTIONS, "");
        let [reads, reads_f64] = [assembly.precision, Element::F64].map(Parameter::Read);
        let writes_f64 = Parameter::Write(Element::F64);
        let parameters = [reads, reads, reads_f64, reads, reads, writes_f64];
        let shape @ (tiles, _) = assembly.tiled(assembly.tiling.sweep);
        let results =
            RESULTS_OF_FIELDS + routines.max_rates.as_ref().map_or(0, |all| all.results.len());
        let (program, each_result) = (&mut assembly.program, (results, [BLOCK_THREADS, 1]));
        Self {
            sweep: program.declare("survey_tiles", &parameters, shape),
            merge: program.declare("merge_surveys", &[reads_f64, writes_f64], each_result),
            results,
            tiles,
        }
    }
}

pub(super) struct Survey {
    kernels: SurveyKernels,
    parts: Buffer,
    /// A kernel writes them straight to the host, where an adaptive step waits.
    results: HostBuffer,
}

impl Survey {
    pub fn new(queue: &mut Queue, kernels: SurveyKernels) -> Result<Self> {
        let length = kernels.results * kernels.tiles;
        Ok(Self {
            parts: queue.allocate("parts of the reductions", Element::F64, length)?,
            results: queue.allocate_host(Element::F64, kernels.results)?,
            kernels,
        })
    }

    pub fn start(
        &mut self,
        queue: &mut Queue,
        view: StateView,
        [levels, backgrounds]: [&Buffer; 2],
    ) -> Result<()> {
        let Self { kernels, parts, results } = self;
        let arguments = view.reading([Read(levels), Read(backgrounds), Write(parts)]);
        queue.launch(Reduce, &kernels.sweep, &arguments)?;
        queue.launch(Reduce, &kernels.merge, &[Read(parts), Write(&mut results.0)])
    }

    /// All the reductions but those of the particles and of the pressure.
    pub fn finish(&self, queue: &mut Queue, model: &DiscreteModel) -> Result<Reductions> {
        let (of_fields, max_rates) = queue.read(&self.results)?.split_at(RESULTS_OF_FIELDS);
        let [advection_rate, buoyancy_gradient, horizontal_gradient, energy, from_end, u, v, w] =
            std::array::from_fn::<f64, RESULTS_OF_FIELDS, _>(|result| of_fields[result]);
        let grid = &model.grid;
        let non_finite = (from_end > 0.0).then(|| {
            let position = model.fields.len() * grid.cells() - from_end as usize;
            (position / grid.cells(), position % grid.cells())
        });
        Ok(Reductions {
            advection_rate,
            buoyancy_gradient,
            horizontal_gradient,
            kinetic_energy: energy / ((grid.size[X] * grid.size[Y]) as f64 * grid.length(Z)),
            fastest: [u, v, w],
            non_finite,
            max_rates: max_rates.to_vec(),
            ..Reductions::default()
        })
    }
}
