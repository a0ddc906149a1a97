//! The host's part in sampling the variables of outputs.

use super::finishing;
use super::fluid_means::fluid_shares;
use super::kernels::Kernels;
use super::solver::Sampling;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::real::ValuesMut;

pub(super) struct Sampler {
    /// What each value of each sample is divided by, if anything.
    fluid_shares: Vec<Vec<f64>>,
    /// For each variable that is finished on the host, the sums of its time mean and its result.
    finished: Vec<Option<[Vec<f64>; 2]>>,
}

impl Sampler {
    pub fn new(model: &DiscreteModel) -> Result<Self> {
        let finished = model.samples.iter().enumerate().map(|(number, sample)| {
            let variable = sample.is_unfinished.then(|| &model.output_variables[number])?;
            Some([
                vec![0.0; variable.own_length(model) * usize::from(variable.is_time_mean)],
                Vec::new(),
            ])
        });
        Ok(Self { fluid_shares: fluid_shares(model)?, finished: finished.collect() })
    }

    /// The sums of a variable's time mean, if the host keeps them.
    pub fn sums(&mut self, variable: usize) -> Option<&mut Vec<f64>> {
        self.finished[variable].as_mut().map(|[sums, _]| sums)
    }

    pub fn start(
        &mut self,
        k: &mut impl Kernels,
        model: &DiscreteModel,
        number: usize,
        sampling: Sampling,
    ) -> Result<()> {
        if self.finished[number].is_none() {
            return k.start_sample(number, sampling);
        }
        let (variable, mut values) =
            (&model.output_variables[number], vec![0.0; model.samples[number].own_length(model)]);
        k.start_sample(number, Sampling::Snapshot)?;
        self.take(k, number, ValuesMut::F64(&mut values))?;
        let values = finishing::finish(k, model, variable, values)?;
        if let Some([sums, result]) = &mut self.finished[variable.owner_of_sums(number)] {
            sampling.apply(values, sums).into_iter().for_each(|values| *result = values);
        }
        Ok(())
    }

    pub fn finish(&mut self, k: &mut impl Kernels, number: usize, to: ValuesMut) -> Result<()> {
        let Some([_, result]) = &mut self.finished[number] else { return self.take(k, number, to) };
        to.copy_from(&std::mem::take(result));
        Ok(())
    }

    /// The backend's result, with means taken over the fluid.
    fn take(&self, k: &mut impl Kernels, number: usize, to: ValuesMut) -> Result<()> {
        let shares = &self.fluid_shares[number];
        if shares.is_empty() {
            return k.finish_sample(number, to);
        }
        let mut means = vec![0.0; shares.len()];
        k.finish_sample(number, ValuesMut::F64(&mut means))?;
        // A mean over no fluid is 0/0, the fill value.
        means.iter_mut().zip(shares).for_each(|(mean, share)| *mean /= share);
        to.copy_from(&means);
        Ok(())
    }
}
