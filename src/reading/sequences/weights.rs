//! The weights of edges. A comma in one may be a decimal comma or part thousands, and only other rows can tell.

use crate::basics::error::{Error, Result, quote};
use crate::reading::table::Row;
use crate::reading::table::small::number;

/// The first weight of each spelling in a file, with its place.
#[derive(Default)]
pub struct Weights {
    with_point: Option<String>,
    with_comma: Option<String>,
    /// Such as `1,000`.
    doubtful: Option<String>,
}

impl Weights {
    pub fn read(&mut self, row: &Row, cell: &[u8]) -> Result<f32> {
        let text = String::from_utf8_lossy(cell);
        let weight = number(&text).filter(|weight| (0.0..=1e20).contains(weight)).ok_or_else(|| {
            row.error(format!("the weight is {}, but must be a plain number from 0 to 1e20", quote(cell)))
        })?;
        let first = match text.split_once(',') {
            Some((whole, rest)) if rest.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') => {
                &mut self.doubtful
            }
            Some(_) => &mut self.with_comma,
            None if text.contains('.') => &mut self.with_point,
            None => return Ok(weight as f32),
        };
        first.get_or_insert_with(|| format!("{} ({})", quote(cell), row.place()));
        Ok(weight as f32)
    }

    /// Fails unless every comma was surely a decimal one.
    pub fn check(self) -> Result<()> {
        let advice = "save the weights with a decimal point, and nothing between their thousands";
        match (self.doubtful, self.with_comma, self.with_point) {
            (_, Some(comma), Some(point)) => {
                Err(Error::Data(format!("the weight {comma} has a decimal comma, but {point} a point; {advice}")))
            }
            (Some(weight), None, _) => {
                Err(Error::Data(format!("the comma in the weight {weight} may part thousands or decimals; {advice}")))
            }
            _ => Ok(()),
        }
    }
}
