//! The pause that ends a session.

use std::fmt;
use std::str::FromStr;

const UNITS: [(&str, f64); 5] = [("d", 86_400.0), ("h", 3600.0), ("m", 60.0), ("min", 60.0), ("s", 1.0)];

/// As text: a time such as `30m`, or a plain number, which is in the unit of the column, and for dates in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    /// In seconds, if it has a unit.
    pub(crate) length: f64,
    pub(crate) has_unit: bool,
}

impl Gap {
    pub(crate) const EXPECTED: &str = "a time such as 90s, 30m, 2h or 1d, or a plain number, and not negative";
}

impl FromStr for Gap {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let with_unit = UNITS.iter().find_map(|&(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
        let (number, seconds) = with_unit.unwrap_or((&text, 1.0));
        match number.trim().parse().map(|number: f64| number * seconds) {
            Ok(length @ 0.0..=1e19) => Ok(Self { length, has_unit: with_unit.is_some() }),
            _ => Err(format!("expected {}", Self::EXPECTED)),
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.length, if self.has_unit { "s" } else { "" })
    }
}
