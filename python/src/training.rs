//! Settings, and corpora from Python's lists.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use firth::{Config, Error, Settings};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::{detached, json};

pub fn parse(settings: &str) -> firth::Result<serde_json::Map<String, serde_json::Value>> {
    serde_json::from_str(settings)
        .map_err(|error| Error::Setting(format!("settings must be finite numbers, text or lists of paths ({error})")))
}

/// `settings`, a JSON object, over a config file.
pub fn config(file: Option<PathBuf>, settings: &str) -> firth::Result<Config> {
    let settings = parse(settings)?;
    Config::resolve(|base| {
        let mut config = file.iter().try_fold(base, Config::overlay)?;
        settings.iter().try_for_each(|(key, value)| config.set(key, value))?;
        Ok(config)
    })
}

/// Every setting, checked, and whether the model has documents.
#[pyfunction]
pub fn resolve(py: Python<'_>, file: Option<PathBuf>, settings: &str) -> PyResult<(String, bool)> {
    detached(py, || config(file, settings).map(|config| (json(&config), config.settings.model.has_documents())))
}

/// The settings that say where in files the records are, and those that make a vocabulary of text.
#[pyfunction]
pub fn reading_keys() -> (String, Vec<&'static str>) {
    (json(&firth::Input::default()), Settings::WORD_KEYS.into())
}

/// Writes lists of tokens as a corpus, and returns their number. If `tagged`, each comes in a tuple after its id.
#[pyfunction]
pub fn spool(sentences: &Bound<'_, PyAny>, path: PathBuf, tagged: bool) -> PyResult<usize> {
    // The blank line keeps a first token from passing for the mark of a file format.
    let (mut file, mut text, mut lines) = (File::create(path)?, b"\n".to_vec(), 0);
    for item in sentences.try_iter()? {
        let mut sentence = item?;
        if tagged {
            let id: String;
            (id, sentence) = sentence.extract()?;
            text.extend(id.bytes().chain([b'\t']));
        }
        if sentence.is_instance_of::<PyString>() || sentence.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err(format!(
                "sentence {lines} is a string, but must be a list of tokens, or each letter would become a word; split it, as in text.split(), name a tokenizer, or give files as pathlib.Path"
            )));
        }
        for token in sentence.try_iter()? {
            let token = token?;
            let Ok(token) = token.cast::<PyString>() else {
                return Err(PyTypeError::new_err(format!(
                    "sentence {lines} has the token {token:?}, but tokens must be strings"
                )));
            };
            match token.to_str() {
                Ok(token) => firth::push_token(&mut text, token.as_bytes()),
                Err(_) => firth::push_token(
                    &mut text,
                    token.call_method1("encode", ("utf-8", "surrogateescape"))?.cast::<PyBytes>()?.as_bytes(),
                ),
            }
        }
        text.push(b'\n');
        lines += 1;
        if text.len() > 1 << 20 {
            sentences.py().check_signals()?;
            file.write_all(&text)?;
            text.clear();
        }
    }
    file.write_all(&text)?;
    Ok(lines)
}
