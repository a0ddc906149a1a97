//! Exchanges among all the ranks. Sums are added in the order of the ranks, so they repeat exactly.

use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Message, Ranks};
use crate::error::Result;

impl Ranks {
    /// Waits for every rank, and fails if any has failed.
    pub fn barrier(&self) -> Result<()> {
        self.in_group(|group, state| group.agree(state, None))
    }

    pub fn broadcast<T: Pod>(&self, from: usize, values: &mut [T]) -> Result<()> {
        self.in_group(|group, state| {
            group.agree(state, None)?;
            group.communicator.broadcast(from, bytemuck::cast_slice_mut(values));
            Ok(())
        })
    }

    /// Sends block r of `outgoing` to rank r, and fills block r of `incoming` from it. All the blocks
    /// have one length.
    pub fn all_to_all<T: Pod>(&self, outgoing: &[T], incoming: &mut [T]) -> Result<()> {
        if self.is_alone() || outgoing.is_empty() {
            incoming.copy_from_slice(outgoing);
            return Ok(());
        }
        let (outgoing, incoming) =
            (bytemuck::cast_slice(outgoing), bytemuck::cast_slice_mut(incoming));
        let count = self.count();
        self.in_group(|group, state| {
            state.traffic.add(std::iter::repeat_n(outgoing.len() / count, count - 1), true);
            group.transfer(state, |communicator| communicator.all_to_all(outgoing, incoming, count))
        })
    }

    /// Sends each rank a list of any length, and gives the list that each has sent.
    fn trade<T: Pod>(&self, outgoing: &[impl AsRef<[T]>]) -> Result<Vec<Vec<T>>> {
        if self.is_alone() {
            return Ok(vec![outgoing[0].as_ref().to_vec()]);
        }
        let sent: Vec<usize> = outgoing.iter().map(|list| list.as_ref().len()).collect();
        let mut lengths = vec![0; self.count()];
        self.all_to_all(&sent, &mut lengths)?;
        let mut incoming: Vec<_> =
            lengths.iter().map(|length| vec![T::zeroed(); *length]).collect();
        let mut messages = Message::with_each(
            outgoing.iter().map(AsRef::as_ref),
            incoming.iter_mut().map(Vec::as_mut_slice),
        );
        messages.retain(|message| message.bytes > 0);
        self.exchange(&mut messages)?;
        Ok(incoming)
    }

    /// Gives rank 0 the `own` values of all, in the order of the ranks. The others get none.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, own: T) -> Result<Vec<T>> {
        if self.rank() > 0 {
            return self.send(0..1, &own).map(|()| Vec::new());
        }
        std::iter::once(Ok(own)).chain((1..self.count()).map(|peer| self.receive(peer))).collect()
    }

    /// Replaces each of a few values by its sum over the ranks.
    pub fn total(&self, values: &mut [f64]) -> Result<()> {
        let mut all = vec![0.0; values.len() * self.count()];
        self.all_to_all(&values.repeat(self.count()), &mut all)?;
        let (first, others) = all.split_at(values.len());
        values.copy_from_slice(first);
        for other in others.chunks(values.len()) {
            values.iter_mut().zip(other).for_each(|(sum, value)| *sum += value);
        }
        Ok(())
    }

    /// Replaces each value by its sum over the higher ranks, and the lower ones if it `counts_lower`.
    /// Every rank adds up a part of them.
    pub fn sum_over_others(&self, values: &mut [f64], counts_lower: bool) -> Result<()> {
        let block = values.len().div_ceil(self.count());
        let (mut own, mut part) = (values.to_vec(), vec![0.0; block * self.count()]);
        own.resize(part.len(), 0.0);
        self.all_to_all(&own, &mut part)?;
        let all = part.clone();
        for (rank, sums) in part.chunks_mut(block).enumerate() {
            sums.fill(0.0);
            let others = all.chunks(block).enumerate().rev();
            for (_, values) in
                others.filter(|other| other.0 > rank || counts_lower && other.0 < rank)
            {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
        }
        self.all_to_all(&part, &mut own)?;
        values.copy_from_slice(&own[..values.len()]);
        Ok(())
    }

    /// Gives each rank the lists of all, one after another. Only rank 0 gets them unless `is_for_all`.
    pub fn concatenate(&self, own: &[f64], is_for_all: bool) -> Result<Vec<f64>> {
        let list = |rank| if rank == 0 || is_for_all { own } else { &[] };
        Ok(self.trade(&(0..self.count()).map(list).collect::<Vec<_>>())?.concat())
    }

    /// Sends each record of `width` values to its `destination`, and gives those that arrive.
    pub fn route(
        &self,
        records: &[f64],
        width: usize,
        destination: impl Fn(&[f64]) -> usize,
    ) -> Result<Vec<f64>> {
        let mut outgoing = vec![Vec::new(); self.count()];
        records.chunks(width).for_each(|record| outgoing[destination(record)].extend(record));
        Ok(self.trade(&outgoing)?.concat())
    }
}
