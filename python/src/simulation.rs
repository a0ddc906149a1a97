//! A simulation's methods, each as a job for its worker.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use halocline::{Backend, Every, Precision};
use numpy::{IntoPyArray, PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::case::Case;
use crate::errors::InputError;
use crate::worker::{Listener, Worker};

const BACKENDS: [(&str, Backend); 3] =
    [("auto", Backend::Auto), ("gpu", Backend::Gpu), ("cpu", Backend::Cpu)];
const PRECISIONS: [(&str, Precision); 2] = [("f64", Precision::F64), ("f32", Precision::F32)];

#[pyclass(frozen, module = "halocline._native")]
pub struct Simulation(Worker);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    output: Option<PathBuf>,
    backend: String,
    precision: String,
    threads: Option<usize>,
    /// None stands for all of them.
    devices: Option<Vec<usize>>,
    overwrite: bool,
    resume: bool,
    debug_gpu: bool,
}

fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        InputError::new_err(format!(
            "unknown {what} `{name}`\n  help: expected one of: {}",
            names.join(", ")
        ))
    })
}

fn listener<'py>(call_back: Bound<'py, PyAny>, wants_to_stop: Bound<'py, PyAny>) -> Listener<'py> {
    Listener { call_back, wants_to_stop, stop: Arc::new(AtomicBool::new(false)) }
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(py: Python<'_>, case: &Case, options: Options) -> PyResult<Self> {
        if options.overwrite && options.resume {
            return Err(InputError::new_err("a run takes `overwrite` or `resume`, not both"));
        }
        let mut builder = halocline::Simulation::builder(&case.0)
            .backend(choose("backend", &options.backend, &BACKENDS)?)
            .precision(choose("precision", &options.precision, &PRECISIONS)?)
            .overwrite(options.overwrite)
            .resume(options.resume)
            .debug_gpu(options.debug_gpu);
        builder = match options.devices {
            Some(devices) => builder.devices(devices),
            None => builder.all_devices(),
        };
        if let Some(threads) = options.threads {
            builder = builder.threads(threads);
        }
        if let Some(folder) = options.output {
            builder = builder.output(std::path::absolute(folder)?);
        }
        Worker::start(py, builder).map(Self)
    }

    fn advance(
        &self,
        steps: Option<u64>,
        call_back: Bound<'_, PyAny>,
        wants_to_stop: Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let listener = listener(call_back, wants_to_stop);
        let stop = listener.stop.clone();
        self.0.ask(listener.call_back.py(), Some(&listener), move |simulation, line| {
            for _ in 0..steps.unwrap_or(u64::MAX) {
                simulation.step()?;
                line.pass_on_warnings(simulation);
                if simulation.is_finished() || stop.load(Ordering::Relaxed) {
                    break;
                }
                if line.is_closed() {
                    // Python is exiting. A run with no folder has no checkpoint to write.
                    return simulation.checkpoint().map(drop).or(Ok(()));
                }
            }
            Ok(())
        })
    }

    fn checkpoint(
        &self,
        call_back: Bound<'_, PyAny>,
        wants_to_stop: Bound<'_, PyAny>,
    ) -> PyResult<PathBuf> {
        let listener = listener(call_back, wants_to_stop);
        self.0
            .ask(listener.call_back.py(), Some(&listener), |simulation, _| simulation.checkpoint())
    }

    fn add_callback(
        &self,
        py: Python<'_>,
        number: usize,
        every: &str,
        by_steps: bool,
    ) -> PyResult<()> {
        let every = if by_steps {
            Every::Steps(
                every
                    .parse()
                    .map_err(|_| InputError::new_err(format!("`every_steps` cannot be {every}")))?,
            )
        } else {
            Every::time(every).map_err(crate::errors::exception)?
        };
        self.0.ask(py, None, move |simulation, line| {
            let line = line.clone();
            simulation.add_callback(every, move |simulation| {
                if line.call_back(number, simulation) {
                    Ok(())
                } else {
                    Err("it raised an exception".into())
                }
            })
        })
    }

    /// The time, the steps, and whether it has finished.
    fn progress(&self, py: Python<'_>) -> PyResult<(f64, u64, bool)> {
        self.0.ask(py, None, |simulation, _| {
            Ok((simulation.time(), simulation.steps(), simulation.is_finished()))
        })
    }

    /// The backend, the hardware in words, and the fields.
    fn describe(&self, py: Python<'_>) -> PyResult<(&'static str, String, Vec<String>)> {
        self.0.ask(py, None, |simulation, _| {
            let backend = if simulation.backend() == Backend::Gpu { "gpu" } else { "cpu" };
            Ok((
                backend,
                simulation.hardware(),
                simulation.field_names().map(String::from).collect(),
            ))
        })
    }

    fn field<'py>(&self, py: Python<'py>, name: String) -> PyResult<Bound<'py, PyDict>> {
        let field = self.0.ask(py, None, move |simulation, _| simulation.field(&name))?;
        let (described, coordinates) = (PyDict::new(py), PyDict::new(py));
        for (dimension, points) in
            field.dimensions().into_iter().zip([field.z(), field.y(), field.x()])
        {
            coordinates.set_item(dimension, PyArray1::from_slice(py, points))?;
        }
        described.set_item("coordinates", coordinates)?;
        described.set_item("units", field.units())?;
        described.set_item("long_name", field.long_name())?;
        let shape = field.shape();
        described.set_item("values", field.into_values().into_pyarray(py).reshape(shape)?)?;
        Ok(described)
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        formula: String,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let field = self.0.ask(py, None, move |simulation, _| simulation.evaluate(&formula))?;
        let shape = field.shape();
        field.into_values().into_pyarray(py).reshape(shape)
    }

    fn parameter(&self, py: Python<'_>, name: String) -> PyResult<f64> {
        self.0.ask(py, None, move |simulation, _| simulation.parameter(&name))
    }

    fn set_parameter(&self, py: Python<'_>, name: String, value: f64) -> PyResult<()> {
        self.0.ask(py, None, move |simulation, _| simulation.set_parameter(&name, value))
    }

    fn set_field(
        &self,
        py: Python<'_>,
        name: String,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<()> {
        let values = values.as_array().to_vec();
        self.0.ask(py, None, move |simulation, _| simulation.set_field(&name, &values))
    }

    fn particles<'py>(
        &self,
        py: Python<'py>,
        set: String,
        variable: String,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let values =
            self.0.ask(py, None, move |simulation, _| simulation.particles(&set, &variable))?;
        Ok(values.into_pyarray(py))
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }
}
