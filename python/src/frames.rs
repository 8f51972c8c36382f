//! The columns of a pandas or Polars frame, as the engine's cells.

use std::sync::Arc;

use firth::frame::{BETWEEN_ELEMENTS, CellKind, Frame, float_text};
use firth::{Config, Error, Words};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyString};

/// What `firth._frames.Columns` is.
#[derive(Debug, FromPyObject)]
pub struct Columns {
    header: Vec<Vec<u8>>,
    /// From a column's place to an array of integers, or to a list of any values.
    values: Py<PyAny>,
}

/// Has `config` read the columns, if there are any, in place of files.
pub fn attach(config: &mut Config, columns: Option<Columns>) {
    config.read_frame(columns.map(|columns| Arc::new(columns) as Arc<dyn Frame>));
}

impl Frame for Columns {
    fn header(&self) -> &[Vec<u8>] {
        &self.header
    }

    fn column(&self, place: usize) -> firth::Result<(Words, CellKind)> {
        Python::attach(|py| cells(&self.values.bind(py).call1((place,))?)).map_err(|error| {
            Error::Data(format!("the column {} cannot be read: {error}", firth::quote(&self.header[place])))
        })
    }
}

/// The name that each of some values has in a model.
#[pyfunction]
pub fn names_of(values: &Bound<'_, PyAny>) -> PyResult<Vec<Vec<u8>>> {
    Ok(cells(values)?.0.iter().map(<[u8]>::to_vec).collect())
}

fn cells(values: &Bound<'_, PyAny>) -> PyResult<(Words, CellKind)> {
    if let Ok(integers) = values.extract::<PyReadonlyArray1<i64>>() {
        return Ok((integers.as_array().iter().map(i64::to_string).collect(), CellKind::Integer));
    }
    let (mut cells, mut kind, mut cell) = (Words::default(), CellKind::Integer, Vec::new());
    for value in values.try_iter()? {
        cell.clear();
        let value = value?;
        let is_number = value.is_none() || value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>();
        if push(&value, &mut cell)? {
            kind = CellKind::List;
        } else if !is_number && kind == CellKind::Integer {
            kind = CellKind::Text;
        }
        cells.push(&cell);
    }
    Ok((cells, kind))
}

/// Appends a value as text, and returns whether it is a list.
fn push(value: &Bound<'_, PyAny>, cell: &mut Vec<u8>) -> PyResult<bool> {
    if let Ok(text) = value.cast::<PyString>() {
        match text.to_str() {
            Ok(text) => cell.extend_from_slice(text.as_bytes()),
            Err(_) => return push(&text.call_method1("encode", ("utf-8", "surrogateescape"))?, cell),
        }
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        cell.extend_from_slice(bytes.as_bytes());
    } else if let Ok(number) = value.cast::<PyFloat>() {
        cell.extend(float_text(number.value(), number.value()).bytes());
    } else if value.is_instance_of::<PyDict>() {
        return Err(PyTypeError::new_err("it holds dicts, and not texts, numbers or lists of them"));
    } else if value.get_type().hasattr("__iter__")? {
        for element in value.try_iter()? {
            push(&element?, cell)?;
            cell.push(BETWEEN_ELEMENTS);
        }
        cell.pop_if(|last| *last == BETWEEN_ELEMENTS);
        return Ok(true);
    } else if !value.is_none() {
        return push(value.str()?.as_any(), cell);
    }
    Ok(false)
}
