//! The thread that owns a simulation.
//!
//! It steps without the GIL, while Python's thread waits, looks for signals and runs the callbacks.
//! What a callback asks for is served from within the step that called it.

use std::any::Any;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use halocline::{Simulation, SimulationBuilder};
use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;

use crate::errors::{Error, InputError, RunWarning, exception};

const LOOK_FOR_SIGNALS_EVERY: Duration = Duration::from_millis(20);
/// Formulas are placed on the grid by recursion.
const STACK_BYTES: usize = 16 << 20;

type Answer = Box<dyn Any + Send>;
type Job = Box<dyn FnOnce(&mut Simulation, &Line) -> Answer + Send>;

enum Request {
    Job(Job),
    /// A callback has returned, or raised.
    Resume {
        has_succeeded: bool,
    },
}

enum Event {
    Done(Answer),
    Callback(usize),
    Warning(String),
}

/// The worker's end of the channels.
#[derive(Clone)]
pub struct Line {
    requests: Arc<Mutex<Receiver<Request>>>,
    events: Sender<Event>,
    is_closed: Arc<AtomicBool>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Line {
    /// Has Python call one of its callbacks, and gives whether that succeeded.
    pub fn call_back(&self, number: usize, simulation: &mut Simulation) -> bool {
        self.events.send(Event::Callback(number)).is_ok() && self.serve(simulation)
    }

    /// Whether the simulation has been closed, in the middle of a job.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub fn pass_on_warnings(&self, simulation: &mut Simulation) {
        simulation
            .take_warnings()
            .into_iter()
            .for_each(|text| drop(self.events.send(Event::Warning(text))));
    }

    fn serve(&self, simulation: &mut Simulation) -> bool {
        loop {
            let request = lock(&self.requests).recv();
            match request {
                Ok(Request::Job(job)) => {
                    let answer = job(simulation, self);
                    self.pass_on_warnings(simulation);
                    self.events.send(Event::Done(answer)).ok();
                }
                Ok(Request::Resume { has_succeeded }) => return has_succeeded,
                Err(_) => return false,
            }
        }
    }
}

/// Python's end of the channels. One thread may use it at a time, but any may close it.
pub struct Worker {
    /// `None` once the simulation is closed.
    running: Mutex<Option<(Sender<Request>, JoinHandle<()>)>>,
    events: Mutex<Receiver<Event>>,
    is_closed: Arc<AtomicBool>,
}

/// What Python does for a job that may step.
pub struct Listener<'py> {
    /// The function that calls one of the user's callbacks, given its number.
    pub call_back: Bound<'py, PyAny>,
    pub wants_to_stop: Bound<'py, PyAny>,
    pub stop: Arc<AtomicBool>,
}

impl Worker {
    pub fn start(py: Python<'_>, builder: SimulationBuilder) -> PyResult<Self> {
        let ((requests, inbox), (outbox, events)) = (channel(), channel());
        let is_closed = Arc::new(AtomicBool::new(false));
        let line = Line {
            requests: Arc::new(Mutex::new(inbox)),
            events: outbox,
            is_closed: is_closed.clone(),
        };
        let work = move || {
            let mut built = builder.build();
            built.iter_mut().for_each(|simulation| line.pass_on_warnings(simulation));
            let outcome: halocline::Result<()> = built.as_ref().map(drop).map_err(Clone::clone);
            line.events.send(Event::Done(Box::new(outcome))).ok();
            built.map(|mut simulation| line.serve(&mut simulation)).ok();
        };
        let thread = std::thread::Builder::new().name("halocline".into()).stack_size(STACK_BYTES);
        let running = Mutex::new(Some((requests, thread.spawn(work)?)));
        let worker = Self { running, events: Mutex::new(events), is_closed };
        worker.wait::<()>(py, None).map(|()| worker)
    }

    pub fn ask<R: Send + 'static>(
        &self,
        py: Python<'_>,
        listener: Option<&Listener>,
        job: impl FnOnce(&mut Simulation, &Line) -> halocline::Result<R> + Send + 'static,
    ) -> PyResult<R> {
        self.send(Request::Job(Box::new(|simulation, line| Box::new(job(simulation, line)))))?;
        self.wait(py, listener)
    }

    fn send(&self, request: Request) -> PyResult<()> {
        let running = lock(&self.running);
        let (requests, _) =
            running.as_ref().ok_or_else(|| InputError::new_err("the simulation is closed"))?;
        requests.send(request).map_err(|_| stopped())
    }

    /// The job is always seen to its end. An exception meanwhile stops it early, and is raised then.
    fn wait<R: 'static>(&self, py: Python<'_>, listener: Option<&Listener>) -> PyResult<R> {
        let mut raised = None;
        let answer = loop {
            let mut resume = None;
            let handled = match py
                .detach(|| lock(&self.events).recv_timeout(LOOK_FOR_SIGNALS_EVERY))
            {
                Ok(Event::Done(answer)) => break answer,
                Ok(Event::Callback(number)) => {
                    let called = listener
                        .iter()
                        .try_for_each(|listener| listener.call_back.call1((number,)).map(drop));
                    resume = Some(Request::Resume { has_succeeded: called.is_ok() });
                    called
                }
                Ok(Event::Warning(text)) => {
                    // Stepping lies one call deeper below the user's own line.
                    let (text, depth) =
                        (CString::new(text).unwrap_or_default(), 2 + i32::from(listener.is_some()));
                    PyErr::warn(py, &py.get_type::<RunWarning>(), &text, depth)
                }
                Err(RecvTimeoutError::Timeout) => py.check_signals(),
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            };
            let stop = handled.and_then(|()| {
                listener.map_or(Ok(false), |listener| listener.wants_to_stop.call0()?.is_truthy())
            });
            if let Some(listener) = listener.filter(|_| !matches!(stop, Ok(false))) {
                listener.stop.store(true, Ordering::Relaxed);
            }
            // The worker goes on only now, or it could take a step before it was told to stop.
            resume.into_iter().try_for_each(|request| self.send(request))?;
            raised = raised.or(stop.err());
        };
        // Only Python's exit closes a simulation during a job. The waiting thread then ends quietly.
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(PySystemExit::new_err(()));
        }
        let result = answer.downcast::<halocline::Result<R>>().map_err(|_| stopped())?;
        raised.map_or_else(|| result.map_err(exception), Err)
    }

    /// Closes the files and frees the GPU, once any step that is under way has ended.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        let running = lock(&self.running).take();
        if let Some((requests, thread)) = running {
            drop(requests);
            thread.join().ok();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.close();
    }
}

fn stopped() -> PyErr {
    Error::new_err("a bug in Halocline stopped the run\n  help: please report it, with the case")
}
