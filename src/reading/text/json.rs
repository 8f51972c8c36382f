//! The text in one field of each line of JSON.

use std::path::Path;

use serde_json::Value;

use crate::basics::error::{Error, Result, quote, quote_all};

/// A line for each record. A string is taken as it is, a list is a list of tokens, and null is empty.
/// Dots in `field` lead into nested objects.
pub fn extract(records: &[u8], field: &str, path: &Path, first_line: u64) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(records.len());
    for (at, line) in (first_line..).zip(String::from_utf8_lossy(records).split('\n')) {
        if line.trim_start_matches('\u{feff}').trim().is_empty() {
            continue;
        }
        match value(line, field, path, at)? {
            Value::String(words) => text.extend_from_slice(words.as_bytes()),
            Value::Array(tokens) if tokens.iter().all(|token| token.is_string() || token.is_number()) => {
                for token in tokens {
                    let token = token.as_str().map_or_else(
                        || token.to_string(),
                        |token| token.split_whitespace().collect::<Vec<_>>().join("_"),
                    );
                    text.extend(token.bytes().chain([b' ']));
                }
            }
            Value::Null => {}
            _ => {
                return Err(Error::at_line(
                    path,
                    at,
                    format!("the field {} must be a string, or a list of strings or numbers", quote(field)),
                ));
            }
        }
        text.push(b'\n');
    }
    Ok(text)
}

/// A record's id.
pub fn id(record: &[u8], field: &str, path: &Path, line: u64) -> Result<Vec<u8>> {
    match value(&String::from_utf8_lossy(record), field, path, line)? {
        Value::String(id) if !id.is_empty() => Ok(id.into_bytes()),
        Value::Number(id) => Ok(id.to_string().into_bytes()),
        other => Err(Error::at_line(
            path,
            line,
            format!("the id {} is {other}, but must be some text or a number", quote(field)),
        )),
    }
}

fn value(record: &str, field: &str, path: &Path, line: u64) -> Result<Value> {
    let mut record: Value = serde_json::from_str(record.trim_start_matches('\u{feff}')).map_err(|error| {
        let reason = error.to_string().replace(" at line 1 ", " at ");
        Error::at_line(path, line, format!("each line must be one JSON object ({reason})"))
    })?;
    let found = record.get_mut(field).map(Value::take);
    found
        .or_else(|| field.split('.').try_fold(&mut record, |value, key| value.get_mut(key)).map(Value::take))
        .ok_or_else(|| {
            let fields: Vec<_> = record.as_object().into_iter().flat_map(|object| object.keys().take(20)).collect();
            Error::at_line(
                path,
                line,
                format!("there is no field {}; this record has {}", quote(field), quote_all(fields)),
            )
        })
}
