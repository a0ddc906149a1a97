//! The whole life of a rank other than the first.

use super::member::Member;
use super::{Order, Setup, fingerprint};
use crate::case::Case;
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::real::Precision;
use crate::simulation::initial::InitialState;
use crate::simulation::{Backend, Settings};

/// Carries out rank 0's orders until it is dismissed. Rank 0 reports what goes wrong in them.
pub(crate) fn follow(ranks: &Ranks, is_signalled: impl Fn() -> bool) -> Result<()> {
    let mut member: Option<Member> = None;
    loop {
        let result = match ranks.listen()? {
            Order::Start(setup) => start(ranks, *setup).map(|started| member = Some(started)),
            Order::Work(task) => member.as_mut().map_or(Ok(()), |member| member.perform(task)),
            Order::Stop => {
                member = None;
                Ok(())
            }
            Order::Exit => return Ok(()),
        };
        if is_signalled() {
            ranks.note_signal();
        }
        ranks.conclude(result).ok();
    }
}

fn start(ranks: &Ranks, setup: Setup) -> Result<Member> {
    let Setup { threads, device, debug_gpu, .. } = setup;
    let unlike = |cause: &str| {
        Error::input(format!("rank {} cannot read the same case as rank 0: {cause}", ranks.rank()))
            .help("every rank needs the same program, working folder and files")
    };
    let mut plan = Case::follow(&setup.recipe)
        .and_then(|case| case.plan())
        .map_err(|error| unlike(error.summary()))?;
    if fingerprint(&plan) != setup.fingerprint {
        return Err(unlike("its keys or tables differ"));
    }
    plan.split(ranks.rank(), ranks.count())?;
    let settings = Settings {
        backend: if setup.is_gpu { Backend::Gpu } else { Backend::Cpu },
        precision: if setup.is_single_precision { Precision::F32 } else { Precision::F64 },
        ranks: ranks.clone(),
        threads,
        device,
        debug_gpu,
        ..Settings::default()
    };
    let threads = settings.thread_pool()?;
    let open = || threads.install(|| InitialState::open(&plan.model, settings.precision));
    let initial = setup.starts_afresh.then(open).transpose()?;
    let backend =
        settings.start_backend(&plan, settings.acquire(&threads)?.1, &threads, initial.as_ref())?;
    Ok(Member { model: plan.model.clone(), ranks: ranks.clone(), backend })
}
