//! What a model stores of a table whose columns were given by number. In another file, a number may be any column.

use std::ops::ControlFlow;

use super::columns::{self, Place};
use super::{Reader, Row, Rows, Wanted};
use crate::config::{Config, Input};
use crate::reading::source::Source;

/// `config.input` with the names that the first file has for such columns, or else with its separator.
pub fn settled(config: &Config) -> Input {
    let mut input = config.input.clone();
    let Input { column, group_by, order_by, label, id_field, separator, .. } = &mut input;
    let rows = match (&group_by, &label, &id_field) {
        (Some(_), ..) => Rows::Records,
        (None, None, None) => Rows::Numbered,
        _ => Rows::Identified,
    };
    let mut chosen: Vec<&mut String> = [column, group_by, order_by, label, id_field].into_iter().flatten().collect();
    if !chosen.iter().any(|name| name.parse::<usize>().is_ok()) {
        return input;
    }
    let sources = Source::of(config).unwrap_or_default();
    let Some(source) = sources.iter().find(|source| source.file().is_some()) else { return input };

    let given: Vec<String> = chosen.iter().map(|name| (*name).clone()).collect();
    let given: Vec<&str> = given.iter().map(String::as_str).collect();
    let look = |row: &Row| {
        if row.names.is_empty() && separator.is_none() {
            separator.clone_from(&row.separator);
        }
        for name in &mut chosen {
            if let Some(own) = name_in_header(row, name) {
                **name = own;
            }
        }
        ControlFlow::Break(())
    };
    Reader::new(config, Wanted { names: &given, rows }).peek(source, None, look);
    input
}

/// Unless it is empty, or not the only column of that name.
fn name_in_header(row: &Row, given: &str) -> Option<String> {
    let place = |name: &str| {
        let wanted = Wanted { names: &[name], rows: Rows::Numbered };
        match columns::find(row.path, Some(&row.names), row.names.len(), wanted).ok()?[..] {
            [Place::Column(at)] => Some(at),
            _ => None,
        }
    };
    let at = place(given)?;
    let name = String::from_utf8(row.names[at].clone()).ok()?;
    (!name.is_empty() && place(&name) == Some(at)).then_some(name)
}
