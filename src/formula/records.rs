//! The values of a table of several coordinates, a record at a time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Result;

/// Enough for the two records around a time, and for a second call at another time.
const BLOCKS_KEPT: usize = 4;

/// The values at one point of the first coordinate. The last coordinate changes fastest, and a gap is NaN.
pub(crate) type Record = Arc<[f64]>;
type Read = Box<dyn Fn(Range<usize>) -> Result<Vec<f64>> + Send + Sync>;

pub(crate) enum Records {
    Held(Vec<Record>),
    /// Blocks of records are read when they are needed, and the latest are kept with their numbers.
    Streamed {
        count: usize,
        per_block: usize,
        read: Read,
        kept: Mutex<VecDeque<(usize, Vec<Record>)>>,
    },
}

fn split(values: &[f64], count: usize) -> Vec<Record> {
    values.chunks(values.len() / count).map(Into::into).collect()
}

impl Records {
    pub fn held(values: &[f64], count: usize) -> Self {
        Self::Held(split(values, count))
    }

    pub fn streamed(
        count: usize,
        per_block: usize,
        read: impl Fn(Range<usize>) -> Result<Vec<f64>> + Send + Sync + 'static,
    ) -> Self {
        Self::Streamed { count, per_block, read: Box::new(read), kept: Mutex::default() }
    }

    pub fn is_streamed(&self) -> bool {
        matches!(self, Self::Streamed { .. })
    }

    pub fn get(&self, record: usize) -> Result<Record> {
        let (count, per_block, read, kept) = match self {
            Self::Held(all) => return Ok(all[record].clone()),
            Self::Streamed { count, per_block, read, kept } => (*count, *per_block, read, kept),
        };
        let (block, within) = (record / per_block, record % per_block);
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, records)) = kept.iter().find(|known| known.0 == block) {
            return Ok(records[within].clone());
        }
        let wanted = block * per_block..count.min((block + 1) * per_block);
        let records = split(&read(wanted.clone())?, wanted.len());
        kept.truncate(BLOCKS_KEPT - 1);
        kept.push_front((block, records));
        Ok(kept[0].1[within].clone())
    }

    /// The records that stand for the table in its hash: all that are held, or the first and the last.
    pub(super) fn sample(&self) -> Result<Vec<Record>> {
        match self {
            Self::Held(all) => Ok(all.clone()),
            Self::Streamed { count, .. } => Ok(vec![self.get(0)?, self.get(count - 1)?]),
        }
    }
}

impl std::fmt::Debug for Records {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Records").field("is_streamed", &self.is_streamed()).finish()
    }
}
