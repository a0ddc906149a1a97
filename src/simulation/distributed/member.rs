//! Each rank's part in a task.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::threads::without_panic;
use crate::discretisation::DiscreteModel;
use crate::dynamics::{Give, Readable, Reductions, Sampling, Solver, StateArray, Step, Take};
use crate::error::Result;
use crate::grid::Partition;
use crate::ranks::{Message, Ranks, Traffic};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Task {
    Load(StateArray),
    LoadParticles(usize),
    Read {
        source: Readable,
        piece: usize,
    },
    Project,
    Prepare {
        time: f64,
    },
    Advance(Step),
    KeepState,
    RestoreState {
        time: f64,
    },
    StartReductions,
    FinishReductions,
    StartSample(usize, Sampling),
    TakeTraffic,
    /// Waits for every rank.
    Conclude,
}

pub(super) struct Member {
    pub model: Arc<DiscreteModel>,
    pub ranks: Ranks,
    pub backend: Box<dyn Solver>,
}

impl Member {
    /// Does the `work` of a task. The ranks agree once a step that none has failed.
    pub fn take_part<T>(
        &mut self,
        task: Task,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let result = without_panic(|| work(self));
        match task {
            Task::Advance(_) | Task::Conclude => self.ranks.conclude(result),
            _ => self.ranks.conclude_if_failed(result),
        }
    }

    /// Does this rank's part of a task, without giving or taking any values of the whole grid.
    pub fn perform(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Load(array) => self.load(array, &|_| Ok(Vec::new())),
            Task::LoadParticles(set) => self.backend.load_particles(set, &[]),
            Task::Read { source, piece } => self.read(source, piece, &mut |_| Ok(())),
            Task::Project => self.backend.project(),
            Task::Prepare { time } => self.backend.prepare(time),
            Task::Advance(step) => self.backend.advance(step),
            Task::KeepState => self.backend.keep_state(),
            Task::RestoreState { time } => self.backend.restore_state(time),
            Task::StartReductions => self.backend.start_reductions(),
            Task::FinishReductions => self.finish_reductions().map(drop),
            Task::StartSample(variable, sampling) => self.backend.start_sample(variable, sampling),
            Task::TakeTraffic => self.take_traffic().map(drop),
            Task::Conclude => Ok(()),
        }
    }

    pub fn finish_reductions(&mut self) -> Result<Reductions> {
        let all = self.ranks.gather(self.backend.finish_reductions()?)?;
        Ok(all.into_iter().reduce(Reductions::merge).unwrap_or_default())
    }

    pub fn take_traffic(&mut self) -> Result<Traffic> {
        let all = self.ranks.gather(self.ranks.take_traffic())?;
        let most = |count: fn(&Traffic) -> u64| all.iter().map(count).fold(0, u64::max);
        Ok(Traffic {
            messages: most(|own| own.messages),
            bytes: most(|own| own.bytes),
            synchronisations: most(|own| own.synchronisations),
            seconds: all.iter().map(|own| own.seconds).sum::<f64>() / all.len() as f64,
        })
    }

    /// Loads an array on every rank. Rank 0 gets each rank's part from `give`, and sends it on.
    pub fn load(&mut self, array: StateArray, give: &Give) -> Result<()> {
        let (partition, slab) = (array.partition(&self.model), self.model.slab);
        let mut own = vec![0.0; partition.part(slab).len()];
        if let Partition::Stacked { .. } = partition {
            for other in slab.all().skip(1) {
                let part = partition.part(other);
                match slab.rank {
                    0 => self.ranks.exchange(&mut [Message::to(other.rank, &give(part)?)]),
                    _ if other == slab => self.ranks.exchange(&mut [Message::from(0, &mut own)]),
                    _ => Ok(()),
                }?;
            }
        }
        // Rank 0 takes the whole of a value that is summed over ranks, and the others keep zero.
        if slab.rank == 0 {
            own = give(partition.part(slab))?;
        }
        if let StateArray::Guess(_) | StateArray::Parameter(_) = array {
            self.ranks.broadcast(0, &mut own)?;
        }
        self.backend.load(array, &own)
    }

    /// Reads an array in pieces. Rank 0 collects each from the ranks, and hands it to `take`.
    pub fn read(&mut self, source: Readable, piece: usize, take: &mut Take) -> Result<()> {
        if source.particles(&self.model).is_some() {
            return self.backend.read_in_pieces(source, piece, take);
        }
        let (partition, own) = (source.partition(&self.model), self.own_values(source)?);
        for start in (0..partition.length()).step_by(piece) {
            let wanted = start..partition.length().min(start.saturating_add(piece));
            take(&self.collect(&partition, &own, wanted)?)?;
        }
        Ok(())
    }

    /// This rank's part of an array. Every rank has a parameter, so all but one give zero for it.
    fn own_values(&mut self, source: Readable) -> Result<Vec<f64>> {
        let Self { model, backend, .. } = self;
        let mut values = source.own_values(model, &mut **backend)?;
        if matches!(source, Readable::StateArray(StateArray::Parameter(_))) && model.slab.rank > 0 {
            values.fill(0.0);
        }
        Ok(values)
    }

    /// Collects the `wanted` values on rank 0. The other ranks get an empty list.
    fn collect(
        &self,
        partition: &Partition,
        own: &[f64],
        wanted: Range<usize>,
    ) -> Result<Vec<f64>> {
        let (slab, mut incoming) = (self.model.slab, Vec::new());
        let mut values = vec![0.0; if slab.rank == 0 { wanted.len() } else { 0 }];
        for other in slab.all() {
            let part = partition.part(other);
            let (start, end) = (part.start.max(wanted.start), part.end.min(wanted.end));
            if start >= end {
                continue;
            }
            let within = start - part.start..end - part.start;
            let arrived = match (slab.rank, other.rank) {
                (0, 0) => &own[within],
                (0, peer) => {
                    incoming.resize(within.len(), 0.0);
                    self.ranks.exchange(&mut [Message::from(peer, &mut incoming)])?;
                    &incoming
                }
                (rank, peer) if rank == peer => {
                    self.ranks.exchange(&mut [Message::to(0, &own[within])])?;
                    continue;
                }
                _ => continue,
            };
            let place = &mut values[start - wanted.start..end - wanted.start];
            match partition {
                Partition::Stacked { .. } => place.copy_from_slice(arrived),
                Partition::Summed(_) => {
                    place.iter_mut().zip(arrived).for_each(|(sum, term)| *sum += term)
                }
            }
        }
        Ok(values)
    }
}
