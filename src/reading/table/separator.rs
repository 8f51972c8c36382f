//! Choosing the separator of a table that has no header to tell by.

use std::path::Path;

use super::columns::{Rows, Wanted, listed};
use super::dialect::shown;
use super::edges;
use super::sample::{Reading, Row};
use crate::basics::error::{Error, Result};
use crate::config::Separator;

pub fn candidates() -> Vec<Separator> {
    let texts = ["\t", "::", ";", "|", ","].map(|text| Separator::Text(text.into()));
    texts.into_iter().chain([Separator::Whitespace]).collect()
}

/// `readings` has one for each candidate, or only that of the given separator.
pub fn choose<'a, 'b>(path: &Path, readings: &'a [Reading<'b>], wanted: Wanted) -> Result<&'a Reading<'b>> {
    let [.., by_commas, by_spaces] = readings else { return Ok(&readings[0]) };
    let cuts = |reading: &&Reading| match wanted.rows {
        Rows::Lists => reading.body().iter().any(|row| row.cells.filled() > 1),
        _ => reading.is_table(),
    };
    let tables: Vec<&Reading> = readings.iter().filter(cuts).collect();
    let is_explained = |own: &Reading, other: &Reading| {
        let is_sound = wanted.rows == Rows::Lists || other.fits_throughout();
        let is_named_better = own.separator == Separator::Whitespace && other.separator != Separator::Whitespace;
        is_sound && !other.leaves(&own.separator) && (is_named_better || own.leaves(&other.separator))
    };
    // A separator that another reading finds only within quotes or numbers is none.
    let tables: Vec<&Reading> =
        tables.iter().copied().filter(|own| !tables.iter().any(|other| is_explained(own, other))).collect();
    if wanted.rows == Rows::Lists {
        let has_several = |reading: &Reading| reading.body().iter().any(|row| row.cells.filled() > 2);
        return match tables[..] {
            [first, ..] if first.separator.is("\t") && has_several(first) => Ok(first),
            [first, second, ..] => Err(two_readings(path, first, second)),
            _ => Ok(tables.first().copied().unwrap_or(by_spaces)),
        };
    }

    let is_spaced = |reading: &&Reading| reading.separator == Separator::Whitespace;
    let (spaced, marked): (Vec<&Reading>, Vec<&Reading>) = tables.into_iter().partition(is_spaced);
    let throughout: Vec<&Reading> = marked.iter().copied().filter(|reading| reading.fits_throughout()).collect();
    let best = match (marked.first(), &throughout[..]) {
        // Text is full of the other separators, but hardly has tabs.
        (Some(&first), _) if first.separator.is("\t") => Some(first),
        (_, [first, second, ..]) => return Err(two_readings(path, first, second)),
        (_, [only]) => Some(*only),
        (_, []) => marked.iter().copied().rev().max_by_key(|reading| reading.rows_that_fit()),
    };
    let wants_one_column = wanted.names.iter().all(|name| *name == "1") && !wanted.rows.are_of_graph();
    let skips_titles = |reading: &Reading| reading.below_titles().len() < reading.body().len();
    match (best, spaced.first().copied()) {
        // The first line may be a title, or the header of one column of prose.
        (Some(best), _) if wants_one_column && !best.separator.is("\t") && skips_titles(best) => {
            Err(two_readings(path, best, &readings[0]))
        }
        (Some(best), Some(spaced)) if wanted.rows.are_of_graph() => {
            let has_spaces = |row: &&Row| row.cells.iter().take(2).any(|node| node.contains(&b' '));
            // Names have spaces far more often than commas.
            let is_likelier = edges::may_be_edges(best) && spaced.width.least == 2;
            if edges::must_be_edges(spaced) {
                Ok(spaced)
            } else if edges::may_be_edges(spaced) && !is_likelier && best.below_titles().iter().any(has_spaces) {
                Err(two_readings(path, best, spaced))
            } else {
                Ok(best)
            }
        }
        (Some(best), Some(spaced)) => {
            let may_have_decimals = best.separator.is(",") && edges::must_be_edges(spaced);
            let skips_less = spaced.rows_that_fit() == spaced.body().len() && skips_titles(best);
            if may_have_decimals || skips_less { Err(two_readings(path, best, spaced)) } else { Ok(best) }
        }
        (Some(best), None) => Ok(best),
        (None, Some(spaced)) if wants_one_column => Err(two_readings(path, by_commas, spaced)),
        (None, Some(spaced)) => Ok(spaced),
        (None, None) if wants_one_column => Ok(by_commas),
        // No reading fits. That of the first row gives the clearest error.
        (None, None) => {
            let cuts_first = |reading: &&Reading| reading.body().first().is_some_and(|row| row.cells.len() > 1);
            Ok(readings.iter().find(cuts_first).unwrap_or(by_commas))
        }
    }
}

fn two_readings(path: &Path, first: &Reading, second: &Reading) -> Error {
    let [first, second] = [first, second].map(|reading| {
        let rows = reading.below_titles();
        let (line, cells) = rows.first().map(|row| (row.line, row.cells.names())).unwrap_or_default();
        format!("with --separator {}, line {line} has the cells {}", shown(&reading.separator), listed(&cells))
    });
    Error::format(path, format!("two readings fit, so choose one: {first}; {second}"))
}
