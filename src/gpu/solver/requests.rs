//! What a simulation asks of the GPU.

use super::GpuSolver;
use crate::error::{Error, Result};
use crate::gpu::launch::Argument::{Read, Write};
use crate::gpu::launch::{Buffer, Queue, Region, Stream};
use crate::gpu::transfers::{Staging, upload};
use crate::model::{Pass, RK3_STAGES, X, Y, Z};
use crate::real::{Real, ValuesMut};
use crate::solver::{Kept, Sampling, Solver, Step, Survey};

impl<T: Real> GpuSolver<T> {
    /// Where an array lies, with the queue and the pinned memory by which it is reached.
    fn locate(&mut self, kept: Kept) -> Result<(&mut Queue, &mut Staging, &mut Buffer, Region)> {
        let Self { model, storage, formulas, .. } = self;
        let (first, flat) =
            (model.slab.own().start, Region::flat(kept.spread(model).part(model.slab).len()));
        let (buffer, region) = match kept {
            Kept::Field(field) => {
                (&mut self.state, storage.region(field, first, model.own_shape(model.shape(field))))
            }
            Kept::TimeMean(number) => (&mut self.extracts.sums[number], flat),
            Kept::Tally(tally) => {
                (&mut formulas.profiles, Region::of(model.terms.tallies[tally].0.own_values(model)))
            }
            Kept::Clipped(array) => {
                (&mut formulas.stored, storage.region(array, first, model.own_size()))
            }
            Kept::Moved(group) => {
                let clipper =
                    self.clipper.as_mut().ok_or_else(|| Error::other("nothing is clipped"))?;
                let region = clipper.region(group);
                (&mut clipper.moved, region)
            }
            Kept::Particles { set, variable } => (
                &mut self.particles.sets[set].values,
                Region { start: variable * flat.length(), ..flat },
            ),
        };
        let is_like_a_field = matches!(kept, Kept::Field(_) | Kept::Clipped(_));
        let staging =
            if is_like_a_field { &mut self.field_staging } else { &mut self.kept_staging };
        Ok((&mut self.queue, staging, buffer, region))
    }
}

impl<T: Real> Solver for GpuSolver<T> {
    fn load(&mut self, kept: Kept, values: &[f64]) -> Result<()> {
        let (queue, _, buffer, region) = self.locate(kept)?;
        match kept {
            _ if values.is_empty() => Ok(()),
            Kept::Field(_) | Kept::Clipped(_) => upload::<T>(queue, values, buffer, region),
            // The first tile takes it all.
            Kept::Moved(_) => queue.upload(values, buffer, Region { shape: [1; 3], ..region }),
            _ => queue.upload(values, buffer, region),
        }
    }

    fn read(&mut self, kept: Kept) -> Result<Vec<f64>> {
        if let (Kept::Field(_), Some(hooks)) = (kept, &mut self.hooks) {
            hooks.start_check(&mut self.queue)?;
            hooks.finish_check(&mut self.queue, &self.model)?;
        }
        let (queue, staging, buffer, region) = self.locate(kept)?;
        match kept {
            _ if region.length() == 0 => Ok(Vec::new()),
            Kept::Field(_) | Kept::Clipped(_) => staging.read::<T>(queue, buffer, region),
            Kept::Moved(_) => Ok(vec![staging.read::<f64>(queue, buffer, region)?.iter().sum()]),
            _ => staging.read::<f64>(queue, buffer, region),
        }
    }

    fn project(&mut self) -> Result<()> {
        self.exchange_state()?;
        self.remove_divergence()
    }

    fn prepare(&mut self, time: f64) -> Result<()> {
        self.is_prepared.fill(false);
        self.time = time;
        self.exchange_state()?;
        self.set_clock(Step { start: time, dt: 0.0, end: time })?;
        self.launch_end_of_stage(RK3_STAGES.len() - 1)
    }

    fn advance(&mut self, step: Step) -> Result<()> {
        self.launch_start_of_step(step)?;
        let Some(captured) = self.captured_steps.get(usize::from(self.is_swapped)) else {
            return self.launch_rest_of_step();
        };
        self.queue.replay(captured)?;
        self.swap_states();
        Ok(())
    }

    fn advance_timed(&mut self, step: Step) -> Result<Vec<(String, f64)>> {
        self.queue.start_timing();
        self.launch_start_of_step(step)?;
        self.launch_rest_of_step()?;
        self.queue.finish_timing()
    }

    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        self.queue.memory().map(|(free, total)| Some(total - free))
    }

    fn start_survey(&mut self) -> Result<()> {
        self.hooks.iter_mut().try_for_each(|hooks| hooks.start_check(&mut self.queue))?;
        self.particles.start_survey(&mut self.queue, self.formulas.scene(&self.state))?;
        self.formulas.start_readings(&mut self.queue, &self.state)?;
        let Self { queue, kernels, state, levels, backgrounds, tile_summaries, summary, .. } = self;
        let stream = Stream::Reduce;
        let arguments = [Read(state), Read(levels), Read(backgrounds), Write(tile_summaries)];
        queue.launch(stream, &kernels.survey_tiles, &arguments)?;
        queue.launch(stream, &kernels.merge_surveys, &[Read(tile_summaries), Write(&mut summary.0)])
    }

    fn finish_survey(&mut self) -> Result<Survey> {
        self.hooks.iter().try_for_each(|hooks| hooks.finish_check(&mut self.queue, &self.model))?;
        let particles = self.particles.finish_survey(&mut self.queue)?;
        let readings = self.formulas.finish_readings(&mut self.queue)?;
        let summary = self.queue.read::<f64>(&self.summary)?;
        let (grid, fields) = (&self.model.grid, self.model.fields.len());
        let non_finite = (summary[3] > 0.0).then(|| {
            let position = fields * grid.cells() - summary[3] as usize;
            (position / grid.cells(), position % grid.cells())
        });
        Ok(Survey {
            advection_rate: summary[0],
            buoyancy_gradient: summary[1],
            kinetic_energy: summary[2] / ((grid.size[X] * grid.size[Y]) as f64 * grid.length(Z)),
            non_finite,
            readings,
            particles,
        })
    }

    fn start_extract(&mut self, extract: usize, sampling: Sampling) -> Result<()> {
        let model = self.model.clone();
        if let Some(post) = &mut self.post {
            for tally in model.terms.lid_tallies(extract) {
                let values = tally.start..tally.start + tally.length;
                post.broadcast(
                    &mut self.queue,
                    &mut self.formulas.profiles,
                    values,
                    tally.owner(&model),
                )?;
            }
        }
        for &pass in &model.terms.passes_for[extract] {
            match model.terms.passes[pass] {
                _ if std::mem::replace(&mut self.is_prepared[pass], true) => {}
                Pass::Pressure { .. } => self.store_pressure(pass)?,
                _ => self.formulas.run_pass::<T>(
                    &mut self.queue,
                    (&mut self.post, &self.storage),
                    Stream::Reduce,
                    &self.state,
                    pass,
                )?,
            }
        }
        let scene = self.formulas.scene(&self.state);
        self.extracts.start(&mut self.queue, scene, &self.particles, extract, sampling)
    }

    fn finish_extract(&mut self, extract: usize, to: ValuesMut) -> Result<()> {
        self.queue.read::<T>(&self.extracts.results[extract]).map(|results| to.copy_from(results))
    }
}
