//! The buffers and launches that compute the variables of outputs.

use super::formulas::StateView;
use super::launch::{Argument, Buffer, Element, HostBuffer, Kernel, Queue, Stream};
use super::output_kernels::{OutputKernels, row_sums_length};
use super::particles::{Particles, over};
use super::transfers::zeros;
use crate::discretisation::DiscreteModel;
use crate::dynamics::Sampling;
use crate::dynamics::particles::first_slots;
use crate::error::Result;
use crate::real::Precision;

pub(super) struct OutputSampler {
    /// The kernels of each variable, or `None` for one that lies outside the slab.
    kernels: Vec<Option<OutputKernels>>,
    /// The kernel that sums the rows of each of the routines' `budgets`, if it lies in the slab.
    budgets: Vec<Option<Kernel>>,
    row_sums: Buffer,
    /// The sums of each variable, which are empty unless it is a time mean.
    pub sums: Vec<Buffer>,
    pub results: Vec<HostBuffer>,
}

impl OutputSampler {
    pub fn new(
        queue: &mut Queue,
        model: &DiscreteModel,
        real: Precision,
        (kernels, budgets): (Vec<Option<OutputKernels>>, Vec<Option<Kernel>>),
    ) -> Result<Self> {
        let row_sums = queue.allocate("row sums", Element::F64, row_sums_length(model))?;
        let (mut sums, mut results) = (Vec::new(), Vec::new());
        for variable in model.samples.iter() {
            let slots = |(set, _): (usize, _)| first_slots(model, &model.particles[set]);
            let length = variable.particles.map_or(variable.own_length(model), slots);
            let summed = if variable.is_time_mean { length } else { 0 };
            sums.push(zeros::<f64>(queue, "time sums", summed)?);
            results.push(queue.allocate_host(variable.precision(real), length)?);
        }
        Ok(Self { kernels, budgets, row_sums, sums, results })
    }

    pub fn sum_budget_rows(
        &mut self,
        queue: &mut Queue,
        view: StateView,
        budget: usize,
    ) -> Result<()> {
        let arguments =
            view.reading([Argument::Read(view.state), Argument::Write(&mut self.row_sums)]);
        self.budgets[budget]
            .iter()
            .try_for_each(|rows| queue.launch(Stream::Reduce, rows, &arguments))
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
            return queue.launch(Stream::Reduce, &over(set.slots, deliver), &view.probing(own));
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
