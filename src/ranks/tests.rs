//! Failures at every point of a run of exchanges.

use std::thread;

use super::{Message, Ranks};
use crate::error::{Error, Result};

const EXCHANGES: usize = 8;

/// Halos round a ring, sums and a gather. One rank gives up before one of them.
fn work(ranks: &Ranks, failure: Option<[usize; 2]>) -> Result<f64> {
    let (rank, count) = (ranks.rank(), ranks.count());
    let mut value = [rank as f64];
    for exchange in 0..=EXCHANGES {
        if failure == Some([rank, exchange]) {
            return Err(Error::input(format!("{rank} before {exchange}")));
        }
        let own = value;
        match exchange % 4 {
            0 if exchange == EXCHANGES => {}
            0 | 1 => ranks.exchange(&mut [
                Message::to((rank + 1) % count, &own),
                Message::from((rank + count - 1) % count, &mut value),
            ])?,
            2 => ranks.total(&mut value)?,
            _ => drop(ranks.gather(vec![own; 100])?),
        }
    }
    Ok(value[0])
}

#[test]
fn every_rank_hears_of_a_failure_anywhere_and_the_next_work_is_sound() {
    for count in 2..=4 {
        let live = |ranks: Ranks| {
            for failure in (0..count).flat_map(|rank| (0..=EXCHANGES).map(move |at| [rank, at])) {
                let error = ranks.conclude(work(&ranks, Some(failure))).unwrap_err();
                assert_eq!(error.to_string(), format!("{} before {}", failure[0], failure[1]));
                let sum = ranks.conclude(work(&ranks, None)).unwrap();
                assert_eq!(sum, (count * count * (count - 1) / 2) as f64);
            }
        };
        thread::scope(|scope| {
            Ranks::of_threads(count)
                .into_iter()
                .for_each(|ranks| drop(scope.spawn(|| live(ranks))));
        });
    }
}

#[test]
fn neighbours_exchange_without_waiting_for_the_rest() {
    let [first, second, _absent] = &Ranks::of_threads(3)[..] else { unreachable!() };
    thread::scope(|scope| {
        scope.spawn(|| first.send(1..2, &"halo").unwrap());
        assert_eq!(second.receive::<String>(0).unwrap(), "halo");
    });
    assert_eq!(first.take_traffic().synchronisations, 0);
}
