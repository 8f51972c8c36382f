//! Queries from the lines of standard input.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use firth::{Error, Result};
use serde_json::json;

use crate::embeddings::session::{Answer, FileWatch, split};
use crate::terminal::console::Console;

/// The most bytes in a query.
const LONGEST_LINE: u64 = 1 << 20;
const MOST_AT_ONCE: usize = 4096;

pub type Answerer<'a> = &'a dyn Fn(&[Vec<&[u8]>]) -> Result<Vec<Result<Answer>>>;
/// Cuts a line into a query's words or texts.
pub type Splitter = fn(&[u8]) -> Vec<&[u8]>;

/// A line without a tab is cut into words.
pub fn split_at_tabs(line: &[u8]) -> Vec<&[u8]> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if !line.trim_ascii().contains(&b'\t') {
        return split(line);
    }
    line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii).filter(|text| !text.is_empty()).collect()
}

/// The next line of standard input, if there is one.
pub fn read_line(input: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let read = input.take(LONGEST_LINE + 1).read_until(b'\n', &mut line);
    let len = read.map_err(|error| Error::Data(format!("cannot read standard input: {error}")))?;
    if len as u64 > LONGEST_LINE {
        return Err(Error::Data("a line of standard input is longer than a query may be (1 MiB)".into()));
    }
    Ok((len > 0).then_some(line))
}

/// Lines that have arrived are answered together, so a program that waits for each answer is never kept waiting.
/// Text is printed as it is answered, and JSON as one document at the end.
pub fn run(answer: Answerer, split: Splitter, file: &FileWatch, model: &Path, console: &Console) -> Result<()> {
    let mut input = BufReader::with_capacity(LONGEST_LINE as usize, io::stdin().lock());
    let (mut records, mut failed, mut read) = (Vec::new(), 0, 0u64);
    while let Some(first) = read_line(&mut input)? {
        let mut lines = vec![first];
        while lines.len() < MOST_AT_ONCE && input.buffer().contains(&b'\n') {
            lines.extend(read_line(&mut input)?);
        }
        let numbered = (read + 1..).zip(lines.iter().map(|line| split(line)));
        let (numbers, queries): (Vec<u64>, Vec<_>) = numbered.filter(|(_, words)| !words.is_empty()).unzip();
        read += lines.len() as u64;
        if let Some(number) = numbers.first().filter(|_| file.has_changed()) {
            let model = model.display();
            return Err(Error::Data(format!(
                "{model} was written to before line {number} was answered; run the batch again"
            )));
        }

        let mut text = String::new();
        for ((number, words), answer) in numbers.iter().zip(&queries).zip(answer(&queries)?) {
            let query = String::from_utf8_lossy(&words.join(&b' ')).into_owned();
            match answer {
                Ok(answer) if console.json => records.push(json!({ "query": query, "answer": answer })),
                Ok(Answer::Words(found)) => {
                    text.extend(found.iter().map(|near| format!("{query}\t{}\t{:.4}\n", near.word, near.score)))
                }
                Ok(answer) => text += &format!("{query}\t{}", answer.text()),
                Err(error) => {
                    tracing::warn!("line {number}: {error}");
                    failed += 1;
                    records.extend(console.json.then(|| json!({ "query": query, "error": error.to_string() })));
                }
            }
        }
        if !console.json {
            console.print(&(), || text)?;
        }
    }
    console.print(&records, String::new)?;
    if failed == 0 { Ok(()) } else { Err(Error::Data(format!("{failed} queries failed, for the reasons above"))) }
}
