//! Cases, and Python's values as TOML.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyList, PyMapping, PyString, PyTuple};
use toml::Value;

use crate::errors::{InputError, exception};

/// Deeper than any case, so that a list which holds itself is an error.
const DEEPEST: usize = 16;

#[pyclass(frozen, module = "halocline._native")]
pub struct Case(pub halocline::Case);

#[pymethods]
impl Case {
    #[staticmethod]
    fn from_file(path: PathBuf) -> PyResult<Self> {
        halocline::Case::from_file(path).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn example(name: &str) -> PyResult<Self> {
        halocline::Case::example(name).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn from_mapping(keys: &Bound<'_, PyMapping>) -> PyResult<Self> {
        let text = toml::to_string(&to_toml(keys, "case", 0)?);
        let text = text.map_err(|error| InputError::new_err(error.to_string()))?;
        halocline::Case::from_toml(&text).map(Self).map_err(exception)
    }

    fn set(&self, key: &str, value: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.0.clone().set(key, to_toml(value, key, 0)?).map(Self).map_err(exception)
    }
}

fn to_toml(value: &Bound<'_, PyAny>, key: &str, depth: usize) -> PyResult<Value> {
    let inner = |value: &Bound<'_, PyAny>, key: &str| to_toml(value, key, depth + 1);
    if depth > DEEPEST {
        return Err(InputError::new_err(format!("`{key}` is nested too deeply")));
    }
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(text.to_str()?.into());
    }
    if let Ok(flag) = value.cast::<PyBool>() {
        return Ok(flag.is_true().into());
    }
    if let Ok(mapping) = value.cast::<PyMapping>() {
        let entries = mapping.items()?.into_iter().map(|item| {
            let (name, value): (String, Bound<'_, PyAny>) = item.extract()?;
            inner(&value, &format!("{key}.{name}")).map(|value| (name, value))
        });
        return entries.collect::<PyResult<_>>().map(Value::Table);
    }
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        return value
            .try_iter()?
            .map(|item| inner(&item?, key))
            .collect::<PyResult<_>>()
            .map(Value::Array);
    }
    // NumPy's arrays and numbers, dates and paths each have a plain form.
    for plain in ["tolist", "isoformat", "__fspath__"] {
        if value.hasattr(plain)? {
            return inner(&value.call_method0(plain)?, key);
        }
    }
    match (value.extract::<i64>(), value.extract::<f64>()) {
        (Ok(whole), _) if value.is_instance_of::<PyInt>() => Ok(whole.into()),
        (_, Ok(number)) => Ok(number.into()),
        _ => Err(InputError::new_err(format!(
            "`{key}` cannot be a {}: a case holds numbers, formulas as strings, lists and dicts",
            value.get_type().name()?,
        ))),
    }
}
