//! What the tables that firth writes are made of.

use std::borrow::Cow;

use serde_json::Value;

/// A name, and what stands under it.
pub type Column<'a> = (&'a str, ColumnKind);

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    /// Or ids, which may be integers.
    Text,
    Rank,
    Count,
    Score,
    /// A list of floats, which is not empty.
    Vector,
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Text(&'a [u8]),
    Integer(i128),
    Score(f32),
    /// A score that is printed with more digits.
    Probability(f32),
    Vector(&'a [f32]),
    Json(&'a Value),
}

impl<'a> Cell<'a> {
    /// An id that was read as an integer is written as one.
    pub fn id(id: &'a [u8], was_integer: bool) -> Self {
        if was_integer
            && let Ok(number) = String::from_utf8_lossy(id).parse::<i128>()
            && number.to_string().as_bytes() == id
        {
            return Self::Integer(number);
        }
        Self::Text(id)
    }

    pub fn text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Text(text) => text.into(),
            Self::Score(score) | Self::Probability(score) => score.to_string().into_bytes().into(),
            other => other.json().into_bytes().into(),
        }
    }

    pub(super) fn json(self) -> String {
        match self {
            Self::Text(text) => Value::from(String::from_utf8_lossy(text)).to_string(),
            Self::Integer(number) => number.to_string(),
            // These cannot fail. A `Value` would give a float the digits of a double.
            Self::Score(score) | Self::Probability(score) => serde_json::to_string(&score).unwrap_or_default(),
            Self::Vector(values) => serde_json::to_string(values).unwrap_or_default(),
            Self::Json(value) => value.to_string(),
        }
    }
}
