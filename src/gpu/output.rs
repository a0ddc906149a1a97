//! The kernels and buffers that compute the variables of outputs.

use super::assembly::{Assembly, File, embed, plain};
use super::emit::Formula;
use super::formulas::StateView;
use super::launch::{
    Argument, Buffer, Element, HostBuffer, Kernel, Parameter, Queue, Stream, WARP,
};
use super::particles::{self, Particles};
use super::transfers::zeros;
use crate::discretisation::DiscreteModel;
use crate::dynamics::Sampling;
use crate::dynamics::particles::first_slots;
use crate::error::Result;
use crate::grid::{X, Y, Z};
use crate::model::Selection;
use crate::real::Precision;

const VARIABLE: [File; 1] = embed!["output.cu"];
const SAMPLE: [File; 1] = embed!["probe.cuh"];
/// Each unit repeats the cost of the headers, but units are compiled side by side.
const VARIABLES_A_UNIT: usize = 4;

pub(super) struct OutputKernels {
    /// Sums each row first, where x is averaged.
    rows: Option<Kernel>,
    deliver: Kernel,
    /// The set at whose particles it is taken.
    set: Option<usize>,
    /// The variable whose sums it adds to.
    sums: usize,
}

pub(super) struct OutputSampler {
    /// The kernels of each variable, or `None` for one that lies outside the slab.
    kernels: Vec<Option<OutputKernels>>,
    row_sums: Buffer,
    /// The sums of each variable, which are empty unless it is a time mean.
    pub sums: Vec<Buffer>,
    pub results: Vec<HostBuffer>,
}

fn rows_of(model: &DiscreteModel, number: usize) -> usize {
    let ranges = model.slab.points(&model.routines.output_variables[number].ranges);
    ranges[Y].len() * ranges[Z].len()
}

impl OutputKernels {
    pub fn assemble(assembly: &mut Assembly) -> Vec<Option<Self>> {
        let model = assembly.model;
        let set_of = |number: &usize| model.samples[*number].particles.map(|particles| particles.0);
        let is_own = |number: &usize| model.samples[*number].own_length(model) > 0;
        let numbers: Vec<usize> = (0..model.samples.len()).filter(is_own).collect();
        let runs = numbers.chunk_by(|first, second| set_of(first) == set_of(second));
        let assemble = |numbers: &[usize]| match set_of(&numbers[0]) {
            Some(set) => Self::at_particles(assembly, set, numbers),
            None => Self::on_grid(assembly, numbers),
        };
        let mut kernels = runs.flat_map(assemble);
        (0..model.samples.len())
            .map(|number| is_own(&number).then(|| kernels.next()).flatten())
            .collect()
    }

    fn at_particles(assembly: &mut Assembly, set: usize, numbers: &[usize]) -> Vec<Self> {
        let (model, real) = (assembly.model, assembly.precision);
        let (mut source, mut macros) =
            (particles::constants(&model.particles[set]).0, String::new());
        for number in numbers {
            let routine = &model.routines.output_variables[*number];
            let formula = Formula::new(format!("struct Variable{number}"), routine, true);
            source += &formula.source(&model.routines.lookup_table);
            macros += &format!("SAMPLE_KERNEL(extract_{number}, Variable{number})\n");
        }
        assembly.add_unit_with(&source, &SAMPLE, &macros);
        let parameters =
            particles::probing(real, &[Parameter::Read(Element::F64), Parameter::Write(real)]);
        let declare = |number: &usize| {
            let (name, shape) = (format!("extract_{number}"), plain(model.particles[set].count));
            let deliver = assembly.program.declare(&name, &parameters, shape);
            Self { rows: None, deliver, set: Some(set), sums: *number }
        };
        numbers.iter().map(declare).collect()
    }

    fn on_grid(assembly: &mut Assembly, numbers: &[usize]) -> Vec<Self> {
        use Parameter::{Integer, Number, Read, Write};
        let (model, real, mut kernels) = (assembly.model, assembly.precision, Vec::new());
        let inputs = [Read(real), Read(real), Read(Element::F64), Read(real)];
        for unit in numbers.chunks(VARIABLES_A_UNIT) {
            let (formulas, macros): (String, String) =
                unit.iter().map(|n| source(model, *n, real)).unzip();
            assembly.add_unit_with(&formulas, &VARIABLE, &macros);
            for &number in unit {
                let (variable, program) = (&model.samples[number], &mut assembly.program);
                let rows = variable.is_reduced_along(X).then(|| {
                    let parameters = [&inputs[..], &[Write(Element::F64)]].concat();
                    let shape = plain(WARP * rows_of(model, number));
                    program.declare(&format!("extract_{number}_rows"), &parameters, shape)
                });
                let shape =
                    plain(variable.own_length(model) * if rows.is_some() { WARP } else { 1 });
                let results = Write(variable.precision(real));
                let rest =
                    [Read(Element::F64), Write(Element::F64), results, Integer, Number, Number];
                let parameters = [&inputs[..], &rest].concat();
                let deliver = program.declare(&format!("extract_{number}"), &parameters, shape);
                kernels.push(Self {
                    rows,
                    deliver,
                    set: None,
                    sums: variable.owner_of_sums(number),
                });
            }
        }
        kernels
    }
}

/// An output variable's formula, and the macros that make its kernels.
fn source(model: &DiscreteModel, number: usize, real: Precision) -> (String, String) {
    let (variable, routine) = (&model.samples[number], &model.routines.output_variables[number]);
    let ranges = model.slab.points(&routine.ranges);
    let list = |item: &dyn Fn(usize) -> usize| format!("{{{}, {}, {}}}", item(X), item(Y), item(Z));
    let constants = format!(
        "static constexpr int FIRST[3] = {}, COUNT[3] = {}, REDUCED[3] = {};\n\
         static constexpr bool IS_MAX = {}, COUNTS_ROUNDING_ERRORS = {};\n",
        list(&|axis| ranges[axis].start),
        list(&|axis| ranges[axis].len()),
        list(&|axis| variable.is_reduced_along(axis).into()),
        variable.selections.contains(&Selection::Max),
        variable.counts_rounding_errors(model.fields.len(), real),
    );
    let formula =
        Formula { constants, ..Formula::new(format!("struct Variable{number}"), routine, true) };
    let result = variable.precision(real).c_type();
    let mut macros = format!("VARIABLE_KERNEL(extract_{number}, Variable{number}, {result})\n");
    if variable.is_reduced_along(X) {
        macros += &format!("ROW_KERNEL(extract_{number}_rows, Variable{number})\n");
    }
    (formula.source(&model.routines.lookup_table), macros)
}

impl OutputSampler {
    pub fn new(
        queue: &mut Queue,
        model: &DiscreteModel,
        real: Precision,
        kernels: Vec<Option<OutputKernels>>,
    ) -> Result<Self> {
        let by_rows =
            (0..kernels.len()).filter(|number| model.samples[*number].is_reduced_along(X));
        let most_rows = by_rows.map(|number| rows_of(model, number)).fold(0, usize::max);
        let row_sums = queue.allocate("row sums", Element::F64, most_rows)?;
        let (mut sums, mut results) = (Vec::new(), Vec::new());
        for variable in model.samples.iter() {
            let slots = |(set, _): (usize, _)| first_slots(model, &model.particles[set]);
            let length = variable.particles.map_or(variable.own_length(model), slots);
            let summed = if variable.is_time_mean { length } else { 0 };
            sums.push(zeros::<f64>(queue, "time sums", summed)?);
            results.push(queue.allocate_host(variable.precision(real), length)?);
        }
        Ok(Self { kernels, row_sums, sums, results })
    }

    pub fn start(
        &mut self,
        queue: &mut Queue,
        view @ StateView { state, auxiliary, lookup_table, .. }: StateView,
        rounding_errors: Option<&Buffer>,
        particles: &Particles,
        number: usize,
        sampling: Sampling,
    ) -> Result<()> {
        use Argument::{Integer, Number, Read, Write};
        let Some(OutputKernels { rows, deliver, set, sums }) = &self.kernels[number] else {
            return Ok(());
        };
        if let Some(set) = set {
            let set = &particles.sets[*set];
            queue.fit_host(&mut self.results[number], set.slots)?;
            let own = [Read(&set.values), Write(&mut self.results[number].0)];
            return queue.launch(Stream::Reduce, &set.over_slots(deliver), &view.probing(own));
        }
        // Naming the increments where they are not read would hold up the next step.
        let errors = rounding_errors.unwrap_or(state);
        let inputs = [state, auxiliary, lookup_table, errors];
        if let Some(rows) = rows {
            let arguments: Vec<_> =
                inputs.map(Read).into_iter().chain([Write(&mut self.row_sums)]).collect();
            queue.launch(Stream::Reduce, rows, &arguments)?;
        }
        let (kind, weight, duration) = match sampling {
            Sampling::Snapshot => (0, 0.0, 1.0),
            Sampling::Accumulate { weight } => (1, weight, 1.0),
            Sampling::Close { weight, duration } => (2, weight, duration),
        };
        let (sums, results) = (Write(&mut self.sums[*sums]), Write(&mut self.results[number].0));
        let own =
            [Read(&self.row_sums), sums, results, Integer(kind), Number(weight), Number(duration)];
        let arguments: Vec<_> = inputs.map(Read).into_iter().chain(own).collect();
        queue.launch(Stream::Reduce, deliver, &arguments)
    }
}
