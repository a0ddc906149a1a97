//! The reference backend, in safe Rust.
//!
//! Every value is computed by one thread in a fixed order, and sums are added level by level, so
//! the bits do not depend on the number of threads.
//!
//! Each hot loop runs along a row, over slices of one known length, in a function that takes its
//! output as a `&mut` argument: that is what lets it vectorise. `multiversion` compiles the
//! function a second time for AVX2 with FMA and picks one at run time, so what the loop calls
//! must be inlined.
#![allow(clippy::needless_range_loop, reason = "the index is shared with the stencils")]

/// The multiply-add of the target that the enclosing `multiversion` function is compiled for.
macro_rules! target_fma {
    () => {
        crate::real::Fma(multiversion::target::target_cfg_f!(any(
            target_feature = "fma",
            target_arch = "aarch64"
        )))
    };
}

mod array;
mod carrier;
mod cosine;
mod flow;
mod flux;
mod forces;
mod formulas;
mod fourier;
mod halo;
mod pressure;
mod survey;
mod tendency;
mod tridiagonal;

use std::sync::Arc;

use array::Array;
use flow::Flow;
use halo::Halo;
use pressure::Projection;

use tendency::Stage;

use crate::error::{Error, Result};
use crate::model::{Backgrounds, Layout, Location, Model, U};
use crate::real::{Precision, Real};
use crate::solver::{Solver, Step, Survey};

const ROW_ALIGNMENT: usize = 4;

/// The bytes that a solver for `model` holds.
pub(crate) fn memory_needed(model: &Model, precision: Precision) -> u64 {
    let arrays = 3 * model.fields.len() + model.terms.stored_arrays;
    let fields = arrays * Layout::new(model, ROW_ALIGNMENT).length;
    let values = fields + pressure::values_needed(&model.grid) + Backgrounds::plan(model).length;
    (values * precision.bytes() + model.terms.profiles.length * size_of::<f64>()) as u64
}

pub(crate) struct CpuSolver<T: Real> {
    threads: Arc<rayon::ThreadPool>,
    flow: Flow<T>,
    next: Vec<Array<T>>,
    tendencies: Vec<Array<T>>,
    projection: Projection<T>,
    survey: Option<Survey>,
    copies: Vec<Option<Vec<f64>>>,
}

impl<T: Real> CpuSolver<T> {
    pub fn new(model: Arc<Model>, threads: Arc<rayon::ThreadPool>) -> Result<Self> {
        let layout = Layout::new(&model, ROW_ALIGNMENT);
        let fields = model.fields.len();
        let [state, next, tendencies] = [0, 1, 2].map(|set| {
            (0..fields)
                .map(|field| Array::new(layout.length, set * fields + field))
                .collect::<Result<_>>()
        });
        Ok(Self {
            flow: threads.install(|| Flow::new(model.clone(), layout, state?))?,
            next: next?,
            tendencies: tendencies?,
            projection: Projection::new(&model.grid)?,
            survey: None,
            copies: vec![None; model.quantities().len()],
            threads,
        })
    }
}

impl<T: Real> Solver for CpuSolver<T> {
    fn load(&mut self, field: usize, values: &[f64]) -> Result<()> {
        let (layout, model) = (&self.flow.layout, &self.flow.model);
        let [length, rows, _] = model.shape(field);
        let stored = &mut self.flow.state[field];
        for (row, values) in values.chunks(length).enumerate() {
            let start = layout.row(row % rows, row / rows);
            stored[start..].iter_mut().zip(values).for_each(|(to, from)| *to = T::of(*from));
        }
        self.threads.install(|| Halo::new(&model.grid, layout, Location::of(field)).fill(stored));
        Ok(())
    }

    fn project(&mut self) -> Result<()> {
        self.threads.install(|| self.projection.project(&mut self.flow, &mut self.next[U]));
        Ok(())
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.threads.install(|| self.flow.prepare(time));
        Ok(())
    }

    fn advance(&mut self, step: Step) -> Result<()> {
        self.threads.install(|| {
            for (stage, end) in Stage::all(step.dt).into_iter().zip(step.stage_ends()) {
                tendency::advance(&self.flow, stage, &mut self.next, &mut self.tendencies);
                std::mem::swap(&mut self.flow.state, &mut self.next);
                self.projection.project(&mut self.flow, &mut self.next[U]);
                self.flow.prepare(end);
            }
        });
        Ok(())
    }

    fn start_survey(&mut self) -> Result<()> {
        let survey = || Survey { readings: self.flow.readings(), ..survey::survey(&self.flow) };
        self.survey = Some(self.threads.install(survey));
        Ok(())
    }

    fn finish_survey(&mut self) -> Result<Survey> {
        self.survey.take().ok_or_else(|| Error::other("no survey was started"))
    }

    fn start_copy(&mut self, quantity: usize) -> Result<()> {
        let flow = &mut self.flow;
        self.copies[quantity] =
            Some(self.threads.install(|| match quantity.checked_sub(flow.state.len()) {
                Some(diagnostic) => {
                    flow.prepare_output();
                    flow.diagnose(&flow.model.terms.diagnostics[diagnostic])
                }
                None => flow.copy(quantity),
            }));
        Ok(())
    }

    fn finish_copy(&mut self, quantity: usize) -> Result<Vec<f64>> {
        self.copies[quantity].take().ok_or_else(|| Error::other("no copy was started"))
    }
}
