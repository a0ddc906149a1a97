//! Generates the kernels that compute the variables of outputs.

use std::ops::Range;

use super::assembly::{Assembly, File, embed, plain};
use super::emit::Formula;
use super::launch::{Element, Kernel, Parameter, WARP};
use super::particle_kernels::{constants, probing};
use crate::discretisation::DiscreteModel;
use crate::formula::Routine;
use crate::grid::{X, Y, Z};
use crate::model::Selection;
use crate::real::Precision;

const VARIABLE: [File; 1] = embed!["output.cu"];
const SAMPLE: [File; 1] = embed!["probe.cuh"];
/// Each unit repeats the cost of the headers, but units are compiled side by side.
const VARIABLES_A_UNIT: usize = 4;

pub(super) struct OutputKernels {
    /// Sums each row first, where x is averaged, unless it is a term of a budget.
    pub rows: Option<Kernel>,
    pub deliver: Kernel,
    /// The set at whose particles it is taken.
    pub set: Option<usize>,
    /// The variable whose sums it adds to.
    pub sums: usize,
}

fn rows_of(model: &DiscreteModel, number: usize) -> usize {
    let ranges = model.slab.points(&model.routines.output_variables[number].ranges);
    ranges[Y].len() * ranges[Z].len()
}

/// The row sums of the budgets' terms come first, since they are kept until each is sampled. Any
/// other variable has its own after those.
fn first_row(model: &DiscreteModel, number: usize) -> usize {
    let terms = model.routines.budgets.iter().flat_map(|(terms, _)| terms.clone());
    terms.take_while(|term| *term != number).map(|term| rows_of(model, term)).sum()
}

pub(super) fn row_sums_length(model: &DiscreteModel) -> usize {
    let by_rows = (0..model.samples.len()).filter(|it| model.samples[*it].is_reduced_along(X));
    by_rows.map(|number| first_row(model, number) + rows_of(model, number)).fold(0, usize::max)
}

fn inputs(real: Precision) -> [Parameter; 4] {
    [real, real, Element::F64, real].map(Parameter::Read)
}

/// Declares the kernel that sums the rows of the variable with this `number`, or of its budget.
fn declare_rows(assembly: &mut Assembly, name: &str, number: usize) -> Kernel {
    let parameters = [&inputs(assembly.precision)[..], &[Parameter::Write(Element::F64)]].concat();
    assembly.program.declare(name, &parameters, plain(WARP * rows_of(assembly.model, number)))
}

pub(super) fn assemble_budgets(assembly: &mut Assembly) -> Vec<Option<Kernel>> {
    let model = assembly.model;
    let assemble = |(terms, routine): &(Range<usize>, Routine)| {
        let (first, name) = (terms.start, format!("budget_{}_rows", terms.start));
        (model.samples[first].own_length(model) > 0).then(|| {
            let formula = formula(model, first, routine, false);
            let kernel = format!("ROW_KERNEL({name}, Variable{first})\n");
            assembly.add_unit_with(&formula, &VARIABLE, &kernel);
            declare_rows(assembly, &name, first)
        })
    };
    model.routines.budgets.iter().map(assemble).collect()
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
        let (mut source, mut macros) = (constants(&model.particles[set]).0, String::new());
        for number in numbers {
            let routine = &model.routines.output_variables[*number];
            let formula = Formula::new(format!("struct Variable{number}"), routine, true);
            source += &formula.source(&model.routines.lookup_table);
            macros += &format!("SAMPLE_KERNEL(extract_{number}, Variable{number})\n");
        }
        assembly.add_unit_with(&source, &SAMPLE, &macros);
        let parameters = probing(real, &[Parameter::Read(Element::F64), Parameter::Write(real)]);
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
        for unit in numbers.chunks(VARIABLES_A_UNIT) {
            let (formulas, macros): (String, String) =
                unit.iter().map(|n| source(model, *n, real)).unzip();
            assembly.add_unit_with(&formulas, &VARIABLE, &macros);
            for &number in unit {
                let variable = &model.samples[number];
                let rows = sums_own_rows(model, number)
                    .then(|| declare_rows(assembly, &format!("extract_{number}_rows"), number));
                let threads = if variable.is_reduced_along(X) { WARP } else { 1 };
                let shape = plain(variable.own_length(model) * threads);
                let results = Write(variable.precision(real));
                let rest =
                    [Read(Element::F64), Write(Element::F64), results, Integer, Number, Number];
                let parameters = [&inputs(real)[..], &rest].concat();
                let deliver =
                    assembly.program.declare(&format!("extract_{number}"), &parameters, shape);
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

fn sums_own_rows(model: &DiscreteModel, number: usize) -> bool {
    model.samples[number].is_reduced_along(X) && model.routines.budget_of(number).is_none()
}

/// The type `Variable` with this `number`, as kernels/output.cu describes it.
fn formula(
    model: &DiscreteModel,
    number: usize,
    routine: &Routine,
    counts_rounding_errors: bool,
) -> String {
    let variable = &model.samples[number];
    let ranges = model.slab.points(&routine.ranges);
    let list = |item: &dyn Fn(usize) -> usize| format!("{{{}, {}, {}}}", item(X), item(Y), item(Z));
    let constants = format!(
        "static constexpr int FIRST[3] = {}, COUNT[3] = {}, REDUCED[3] = {};\n\
         static constexpr bool IS_MAX = {}, COUNTS_ROUNDING_ERRORS = {counts_rounding_errors};\n\
         static constexpr Index FIRST_ROW = {};\n",
        list(&|axis| ranges[axis].start),
        list(&|axis| ranges[axis].len()),
        list(&|axis| variable.is_reduced_along(axis).into()),
        variable.selections.contains(&Selection::Max),
        first_row(model, number),
    );
    Formula { constants, ..Formula::new(format!("struct Variable{number}"), routine, true) }
        .source(&model.routines.lookup_table)
}

/// An output variable's formula, and the macros that make its kernels.
fn source(model: &DiscreteModel, number: usize, real: Precision) -> (String, String) {
    let (variable, routine) = (&model.samples[number], &model.routines.output_variables[number]);
    let result = variable.precision(real).c_type();
    let mut macros = format!("VARIABLE_KERNEL(extract_{number}, Variable{number}, {result})\n");
    if sums_own_rows(model, number) {
        macros += &format!("ROW_KERNEL(extract_{number}_rows, Variable{number})\n");
    }
    let counts = variable.counts_rounding_errors(model.fields.len(), real);
    (formula(model, number, routine, counts), macros)
}
