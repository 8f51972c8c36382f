//! Queries from the lines of standard input.

use std::path::Path;

use serde_json::{Value, json};

use crate::cli::embeddings::session::{Answer, FileWatch};
use crate::cli::terminal::console::Console;
use crate::files::{Cell, Column, ColumnKind, Lines, Opened, TableWriter, fields};
use crate::{Error, Result};

const MOST_AT_ONCE: usize = 4096;
const COLUMNS: [Column; 3] = [("query", ColumnKind::Text), ("answer", ColumnKind::Text), ("error", ColumnKind::Text)];

pub type Answerer<'a> = &'a dyn Fn(&[Vec<&[u8]>]) -> Result<Vec<Result<Answer>>>;
/// Cuts a line into a query's words or texts.
pub type Splitter = fn(&[u8]) -> Vec<&[u8]>;

/// A line without a tab is cut into words.
pub fn split_at_tabs(line: &[u8]) -> Vec<&[u8]> {
    if !line.trim_ascii().contains(&b'\t') {
        return fields(line).collect();
    }
    line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii).filter(|text| !text.is_empty()).collect()
}

/// The lines of standard input, as they arrive.
pub fn lines() -> Result<Lines> {
    let mut lines = Lines::new(Opened::open_as(Path::new("-"), None, true)?, 1);
    lines.too_long = "the line is longer than a query may be (1 MiB)".into();
    Ok(lines)
}

/// Lines that have arrived are answered together, so a program that waits for each answer is never kept waiting.
pub fn run(answer: Answerer, split: Splitter, file: &FileWatch, model: &Path, console: &Console) -> Result<()> {
    let (mut lines, mut failed) = (lines()?, 0);
    console.print_rows(&COLUMNS, |table| {
        while let Some(block) = lines.next_block()? {
            for some in block.lines().collect::<Vec<_>>().chunks(MOST_AT_ONCE) {
                if file.has_changed() {
                    let (model, number) = (model.display(), some[0].0);
                    return Err(Error::Data(format!(
                        "{model} was written to before line {number} was answered; run the batch again"
                    )));
                }
                let queries: Vec<Vec<&[u8]>> = some.iter().map(|(_, line)| split(line)).collect();
                for (((number, _), words), answer) in some.iter().zip(&queries).zip(answer(&queries)?) {
                    if let Err(error) = &answer {
                        tracing::warn!("line {number}: {error}");
                        failed += 1;
                    }
                    print(Cell::Text(&words.join(&b' ')), answer, console.json, table)?;
                }
                table.flush()?;
            }
        }
        Ok(())
    })?;
    if failed == 0 { Ok(()) } else { Err(Error::Data(format!("{failed} queries failed, for the reasons above"))) }
}

fn print(query: Cell, answer: Result<Answer>, is_json: bool, table: &mut TableWriter) -> Result<()> {
    match answer {
        Ok(answer) if is_json => table.add(&[query, Cell::Json(&json!(answer))]),
        Err(error) if is_json => {
            table.add(&[query, Cell::Json(&Value::Null), Cell::Text(error.to_string().as_bytes())])
        }
        Ok(Answer::Words(found)) => found
            .iter()
            .try_for_each(|near| table.add(&[query, Cell::Text(near.word.as_bytes()), Cell::Score(near.score)])),
        Ok(Answer::Score { score }) => table.add(&[query, Cell::Score(score)]),
        Ok(Answer::Vector(values)) => table.add(&[query, Cell::Vector(&values)]),
        Err(_) => Ok(()),
    }
}
