//! Rows of JSON: an object on each line, or one list of objects. Only the wanted fields are decoded.

use std::borrow::Cow;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::{Captures, Regex};
use serde::Deserializer;
use serde_json::value::RawValue;

use super::cells::first_line;
use super::row::Passage;
use crate::basics::error::{Error, Result, quote, quote_all};
use crate::basics::files::{LONGEST_RECORD, LineBlock, Lines};
use crate::basics::frame::{BETWEEN_ELEMENTS, CellKind, float_text};

type Object<'a> = foldhash::HashMap<String, &'a RawValue>;
type Cell = (Vec<u8>, CellKind);
/// With what is wrong, for a message.
type Outcome<T> = std::result::Result<T, String>;

pub struct Field {
    /// Dots in it lead into nested objects.
    name: String,
    /// Whether a record may leave it out, which then counts as null.
    is_optional: bool,
}

/// Any but the first may be left out, if `start` has it at all.
pub fn fields<'a>(names: impl Iterator<Item = &'a [u8]>, start: &[u8]) -> Vec<Field> {
    let field = |(at, name)| {
        let name = String::from_utf8_lossy(name).into_owned();
        let key = format!("{}\"", name.rsplit('.').next().unwrap_or_default());
        Field { name, is_optional: at > 0 && memchr::memmem::find(start, key.as_bytes()).is_some() }
    };
    names.enumerate().map(field).collect()
}

/// Whether a text starts with an object on a line of its own, or with a list of objects.
pub fn recognises(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    let starts_object =
        |text: &[u8]| text.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""));
    match text.strip_prefix(b"[") {
        Some(rest) => starts_object(rest.trim_ascii_start()),
        None => starts_object(text) && matches!(first_line(text).0.trim_ascii_end(), [.., b'}'] | b"{"),
    }
}

/// The keys of the first object, in order. A list is made into lines, so that `lines` has an object on each.
pub fn start(lines: &mut Lines, path: &std::path::Path) -> Result<(Vec<Vec<u8>>, Option<LineBlock>)> {
    let mut list = None;
    if lines.rest().trim_ascii_start().starts_with(b"[") {
        while lines.hold_more()? {}
        let text = lines.next_block()?.unwrap_or_default().text;
        let text = String::from_utf8_lossy(&text);
        let text = without_python_numbers(&text);
        let objects: Vec<&RawValue> = serde_json::from_str(&text).map_err(|error| {
            let expected = format!("one JSON object on each line, or one list of them of up to {LONGEST_RECORD} MiB");
            Error::format(path, format!("expected {expected} ({error})"))
        })?;
        let one_a_line: Vec<String> = objects.iter().map(|object| object.get().replace(['\r', '\n'], " ")).collect();
        list = Some(LineBlock { text: one_a_line.join("\n").into(), first_line: 1 });
    }
    let text = list.as_ref().map_or(lines.rest(), |list| &list.text);
    let first = String::from_utf8_lossy(first_line(text.trim_ascii_start()).0);
    // If it is broken, reading it as a row will say how.
    let first = without_python_numbers(&first);
    let mut keys: Vec<(String, &RawValue)> = serde_json::from_str::<Object>(&first).into_iter().flatten().collect();
    keys.sort_by_key(|(_, value)| value.get().as_ptr());
    Ok((keys.into_iter().map(|(key, _)| key.into_bytes()).collect(), list))
}

/// Passes on the rows of a block. `names` has one for each wanted column.
pub fn read(block: &LineBlock, names: &[Field], passage: &mut Passage) -> Result<()> {
    // Bounds the memory for short lines.
    const LINES_AT_ONCE: usize = 1 << 15;
    let mut lines = block.lines().peekable();
    while lines.peek().is_some() {
        let some: Vec<(u64, &[u8])> = lines.by_ref().take(LINES_AT_ONCE).collect();
        let rows: Vec<Outcome<Vec<Cell>>> = some.par_iter().map(|(_, line)| cells(line, names)).collect();
        for (at, (&(number, line), row)) in some.iter().zip(rows).enumerate() {
            let row = row.map_err(|problem| Error::at_line(passage.row.path, number, problem))?;
            passage.set_whole(line);
            passage.row.ordinal = number - 1;
            passage.row.is_last_so_far = at + 1 == some.len();
            passage.pass(number, |wanted| (&row[wanted].0, row[wanted].1))?;
        }
    }
    Ok(())
}

fn cells(line: &[u8], names: &[Field]) -> Outcome<Vec<Cell>> {
    let (line, mended) = (lossy(line), std::cell::OnceCell::new());
    let object: Object = serde_json::from_str(&line)
        .or_else(|_| serde_json::from_str(mended.get_or_init(|| without_python_numbers(&line))))
        .map_err(|error| {
            format!("each line must be one JSON object ({})", error.to_string().replace(" at line 1 ", " at "))
        })?;
    let cell = |Field { name, is_optional }: &Field| {
        let value = field(&object, name).or(is_optional.then_some(RawValue::NULL)).ok_or_else(|| {
            let mut keys: Vec<&String> = object.keys().collect();
            keys.sort();
            format!("there is no field {}; this record has {}", quote(name), quote_all(keys.iter().take(20)))
        })?;
        cell(value).ok_or_else(|| format!("the field {} must be a string, a number or a list of them", quote(name)))
    };
    names.iter().map(cell).collect()
}

/// The standard library's own check is several times slower.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. They become null.
fn without_python_numbers(text: &str) -> Cow<'_, str> {
    static STRING_OR_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|-?Infinity|NaN"#).expect("the pattern is fixed"));
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    STRING_OR_NUMBER.replace_all(text, |found: &Captures| found.get(1).map_or("null", |own| own.as_str()).to_owned())
}

fn field<'a>(object: &Object<'a>, name: &str) -> Option<&'a RawValue> {
    object.get(name).copied().or_else(|| {
        let (outer, inner) = name.split_once('.')?;
        field(&serde_json::from_str(object.get(outer)?.get()).ok()?, inner)
    })
}

/// `None` for an object.
fn cell(value: &RawValue) -> Option<Cell> {
    let text = value.get();
    match text.as_bytes()[0] {
        b'{' => None,
        b'n' => Some((Vec::new(), CellKind::Text)),
        b't' | b'f' => Some((text.into(), CellKind::Text)),
        b'"' => Some((serde_json::Deserializer::from_str(text).deserialize_bytes(Lossy).ok()?, CellKind::Text)),
        b'[' => {
            let elements: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            let elements = elements.into_iter().map(|element| Some(cell(element)?.0));
            Some((elements.collect::<Option<Vec<_>>>()?.join(&BETWEEN_ELEMENTS), CellKind::List))
        }
        _ if text.contains(['.', 'e', 'E']) => Some((float_text(text.parse().ok()?, text).into(), CellKind::Integer)),
        _ => Some((text.into(), CellKind::Integer)),
    }
}

/// Takes a string even if it has half of a surrogate pair, as a text has that was cut within an emoji.
struct Lossy;

impl serde::de::Visitor<'_> for Lossy {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> std::result::Result<Vec<u8>, E> {
        Ok(lossy(bytes).as_bytes().to_vec())
    }
}
