//! The whole life of a rank other than the first.

use super::member::Member;
use super::threads::without_panic;
use super::{Setup, Task, fingerprint};
use crate::case::{Case, Plan};
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::real::Precision;
use crate::simulation::initial::InitialState;
use crate::simulation::{Backend, Devices, Settings};

/// Takes part in each run that rank 0 starts in another process, until it is dismissed.
pub(crate) fn follow(ranks: &Ranks, is_signalled: impl Fn() -> bool) -> Result<()> {
    while let Some(setup) = ranks.receive::<Option<Setup>>(0)? {
        work(ranks, || start_from(ranks, setup), &is_signalled);
    }
    Ok(())
}

/// Carries out rank 0's orders, until it orders none. Rank 0 reports what goes wrong in them.
pub(super) fn work(
    ranks: &Ranks,
    start: impl FnOnce() -> Result<Member>,
    is_signalled: impl Fn() -> bool,
) {
    let Ok(mut member) = ranks.conclude(without_panic(start)) else { return };
    loop {
        let order = ranks.conclude_if_failed(ranks.receive::<Option<Task>>(0));
        if is_signalled() {
            ranks.note_signal();
        }
        match order {
            Ok(Some(task)) => drop(member.take_part(task, |member| member.perform(task))),
            Ok(None) => break,
            Err(_) => {}
        }
    }
    let free = || {
        drop(member);
        Ok(())
    };
    ranks.conclude(without_panic(free)).ok();
}

fn start_from(ranks: &Ranks, setup: Setup) -> Result<Member> {
    let Setup { threads, device, debug_gpu, .. } = setup;
    let unlike = |cause: &str| {
        Error::input(format!("rank {} cannot read the same case as rank 0: {cause}", ranks.rank()))
            .help("every rank needs the same program, working folder and files")
    };
    let plan = Case::follow(&setup.recipe)
        .and_then(|case| case.plan())
        .map_err(|error| unlike(error.summary()))?;
    if fingerprint(&plan) != setup.fingerprint {
        return Err(unlike("its keys or tables differ"));
    }
    let settings = Settings {
        backend: if setup.is_gpu { Backend::Gpu } else { Backend::Cpu },
        precision: if setup.is_single_precision { Precision::F32 } else { Precision::F64 },
        ranks: ranks.clone(),
        threads,
        devices: Devices::Listed(vec![device]),
        debug_gpu,
        ..Settings::default()
    };
    start(plan, &settings, setup.starts_afresh)
}

pub(super) fn start(mut plan: Plan, settings: &Settings, starts_afresh: bool) -> Result<Member> {
    let (ranks, threads) = (settings.ranks.clone(), settings.thread_pool()?);
    plan.split(ranks.rank(), ranks.count())?;
    let open = || threads.install(|| InitialState::open(&plan.model, settings.precision));
    let initial = starts_afresh.then(open).transpose()?;
    let backend =
        settings.start_backend(&plan, settings.acquire(&threads)?.1, &threads, initial.as_ref())?;
    Ok(Member { model: plan.model.clone(), ranks, backend })
}
