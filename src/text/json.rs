//! The text in one field of each line of JSON.

use std::path::Path;

use serde_json::Value;

use crate::{Error, Result};

/// A line for each record. A string is taken as it is, a list is a list of tokens, and null is empty.
/// Dots in `field` lead into nested objects.
pub fn extract(records: &[u8], field: &str, path: &Path, first_line: u64) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(records.len());
    for (at, line) in (first_line..).zip(String::from_utf8_lossy(records).split('\n')) {
        let line = line.trim_start_matches('\u{feff}');
        if line.trim().is_empty() {
            continue;
        }
        let record: Value = serde_json::from_str(line).map_err(|error| {
            let reason = error.to_string().replace(" at line 1 ", " at ");
            Error::at_line(path, at, format!("each line must be one JSON object ({reason})"))
        })?;
        match record.get(field).or_else(|| field.split('.').try_fold(&record, |value, key| value.get(key))) {
            Some(Value::String(words)) => text.extend_from_slice(words.as_bytes()),
            Some(Value::Array(tokens)) if tokens.iter().all(|token| token.is_string() || token.is_number()) => {
                for token in tokens {
                    let token = token.as_str().map_or_else(
                        || token.to_string(),
                        |token| token.split_whitespace().collect::<Vec<_>>().join("_"),
                    );
                    text.extend(token.bytes().chain([b' ']));
                }
            }
            Some(Value::Null) => {}
            Some(_) => {
                return Err(Error::at_line(
                    path,
                    at,
                    format!("the field {field:?} must be a string, or a list of strings or numbers"),
                ));
            }
            None => {
                let fields: Vec<_> = record.as_object().into_iter().flat_map(|object| object.keys().take(20)).collect();
                return Err(Error::at_line(
                    path,
                    at,
                    format!("there is no field {field:?}; this record has {fields:?}"),
                ));
            }
        }
        text.push(b'\n');
    }
    Ok(text)
}
