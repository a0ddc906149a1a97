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
            _ => drop(ranks.gather(vec![own; 50_000])?),
        }
    }
    Ok(value[0])
}

/// Every rank hears of a failure anywhere, and the next work is sound.
fn fail_everywhere(ranks: &Ranks) {
    let count = ranks.count();
    for failure in (0..count).flat_map(|rank| (0..=EXCHANGES).map(move |at| [rank, at])) {
        let error = ranks.conclude(work(ranks, Some(failure))).unwrap_err();
        assert_eq!(error.to_string(), format!("{} before {}", failure[0], failure[1]));
        let sum = ranks.conclude(work(ranks, None)).unwrap();
        assert_eq!(sum, (count * count * (count - 1) / 2) as f64);
    }
}

#[test]
fn threads_recover_from_a_failure_anywhere() {
    for all in (2..=4).map(Ranks::of_threads) {
        thread::scope(|scope| {
            all.iter().for_each(|ranks| drop(scope.spawn(|| fail_everywhere(ranks))))
        });
    }
}

/// Each process runs this same test.
#[cfg(feature = "mpi")]
#[test]
fn processes_recover_from_a_failure_anywhere() {
    let ranks = super::join().unwrap();
    if !ranks.is_alone() {
        fail_everywhere(&ranks);
        return ranks.finalize();
    }
    let folder = tempfile::tempdir().unwrap();
    let job = std::process::Command::new("mpirun")
        .args(
            "--allow-run-as-root --oversubscribe --timeout 120 --mca mpi_yield_when_idle 1 -n 3"
                .split(' '),
        )
        .arg(std::env::current_exe().unwrap())
        .arg("processes_recover_from_a_failure_anywhere")
        .env("TMPDIR", folder.path())
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&job.stdout);
    assert!(job.status.success() && log.matches("1 passed").count() == 3, "{job:?}");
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
