//! The compiled part of the Python package. `halocline/_native.pyi` describes it, and the Python
//! files beside that make the public interface of it.

mod case;
mod errors;
mod simulation;
mod worker;

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
fn command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| halocline::command_line(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<case::Case>()?;
    module.add_class::<simulation::Simulation>()?;
    module.add_function(wrap_pyfunction!(command_line, module)?)?;
    errors::add_to(module)
}
