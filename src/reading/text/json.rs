//! The fields of each line of JSON.

use std::path::Path;

use serde_json::Value;

use crate::basics::error::{Error, Result, quote, quote_all};

/// A line for each record, with its [text](Fields::text).
pub fn extract(records: &[u8], field: &str, path: &Path, first_line: u64) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(records.len());
    for (at, line) in (first_line..).zip(String::from_utf8_lossy(records).split('\n')) {
        if line.trim_start_matches('\u{feff}').trim().is_empty() {
            continue;
        }
        text.extend(Fields::parse(line.as_bytes(), path, at)?.text(field)?);
        text.push(b'\n');
    }
    Ok(text)
}

/// A record's id.
pub fn id(record: &[u8], field: &str, path: &Path, line: u64) -> Result<Vec<u8>> {
    Fields::parse(record, path, line)?.id(field)
}

/// One record, whose fields can each be taken once. Dots in a field's name lead into nested objects.
pub struct Fields<'a> {
    record: Value,
    path: &'a Path,
    line: u64,
}

impl<'a> Fields<'a> {
    pub fn parse(record: &[u8], path: &'a Path, line: u64) -> Result<Self> {
        let record = serde_json::from_str(String::from_utf8_lossy(record).trim_start_matches('\u{feff}'));
        let record = record.map_err(|error| {
            let reason = error.to_string().replace(" at line 1 ", " at ");
            Error::at_line(path, line, format!("each line must be one JSON object ({reason})"))
        })?;
        Ok(Self { record, path, line })
    }

    /// A string is taken as it is, a list is a list of tokens, and null is empty.
    pub fn text(&mut self, field: &str) -> Result<Vec<u8>> {
        let as_token = |token: &Value| match token.as_str() {
            Some(words) => words.split_whitespace().collect::<Vec<_>>().join("_") + " ",
            None => token.to_string() + " ",
        };
        match self.take(field)? {
            Value::String(words) => Ok(words.into()),
            Value::Array(tokens) if tokens.iter().all(|token| token.is_string() || token.is_number()) => {
                Ok(tokens.iter().map(as_token).collect::<String>().into())
            }
            Value::Null => Ok(Vec::new()),
            _ => {
                Err(self.error(format!("the field {} must be a string, or a list of strings or numbers", quote(field))))
            }
        }
    }

    pub fn id(&mut self, field: &str) -> Result<Vec<u8>> {
        match self.take(field)? {
            Value::String(id) if !id.is_empty() => Ok(id.into_bytes()),
            Value::Number(id) => Ok(id.to_string().into_bytes()),
            other => Err(self.error(format!("the id {} is {other}, but must be some text or a number", quote(field)))),
        }
    }

    /// One label or a list of them. Null is none.
    pub fn labels(&mut self, field: &str) -> Result<Vec<String>> {
        let values = match self.take(field)? {
            Value::Array(values) => values,
            one => vec![one],
        };
        let label = |value: Value| match value {
            Value::String(label) => Ok(label),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(self.error(format!("the field {} must be a label, or a list of labels", quote(field)))),
        };
        values.into_iter().filter(|value| !value.is_null()).map(label).collect()
    }

    fn take(&mut self, field: &str) -> Result<Value> {
        let found = match self.record.get(field) {
            Some(_) => self.record.get_mut(field),
            None => field.split('.').try_fold(&mut self.record, |value, key| value.get_mut(key)),
        };
        found.map(Value::take).ok_or_else(|| {
            let fields: Vec<_> =
                self.record.as_object().into_iter().flat_map(|object| object.keys().take(20)).collect();
            self.error(format!("there is no field {}; this record has {}", quote(field), quote_all(fields)))
        })
    }

    fn error(&self, problem: String) -> Error {
        Error::at_line(self.path, self.line, problem)
    }
}
