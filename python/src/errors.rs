//! Halocline's errors as exceptions.

use halocline::ErrorKind;
use pyo3::create_exception;
use pyo3::exceptions::{PyException, PyUserWarning};
use pyo3::prelude::*;

create_exception!(halocline, Error, PyException, "Any error of Halocline's.");
create_exception!(
    halocline,
    InputError,
    Error,
    "Bad input, or a grid that does not fit in memory."
);
create_exception!(halocline, BlowUpError, Error, "The solution is no longer finite.");
create_exception!(halocline, GpuError, Error, "The GPU faulted, or there is none.");
create_exception!(halocline, RunWarning, PyUserWarning, "Something that is probably not meant.");

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let classes = [
        py.get_type::<Error>(),
        py.get_type::<InputError>(),
        py.get_type::<BlowUpError>(),
        py.get_type::<GpuError>(),
        py.get_type::<RunWarning>(),
    ];
    classes.iter().try_for_each(|class| module.add(class.name()?, class))
}

pub fn exception(error: halocline::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Input => InputError::new_err(message),
        ErrorKind::BlowUp => BlowUpError::new_err(message),
        ErrorKind::Gpu => GpuError::new_err(message),
        _ => Error::new_err(message),
    }
}
