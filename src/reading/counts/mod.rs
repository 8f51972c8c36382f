//! Sparse matrices of counts, their weightings, and their truncated SVD.

mod cooccurrence;
pub mod market;
mod sparse;
pub mod svd;
mod table;
mod weighting;

use std::path::Path;
use std::sync::Arc;

use crate::basics::error::{Error, Result};
use crate::basics::files::{Lines, Opened, foreign};
use crate::basics::ranks::Ranks;
use crate::basics::words::Words;
use crate::config::Config;
use crate::reading::corpus::Corpus;
pub use sparse::{Builder as SparseBuilder, Rows as SparseRows, Sparse};
pub use weighting::{term_weight, weigh};

/// Counts of words against contexts or documents.
pub struct Counts {
    pub matrix: Sparse,
    pub words: Arc<Words>,
    /// The names of the columns.
    pub labels: Words,
    /// How often each word occurs.
    pub totals: Vec<u64>,
    pub corpus_words: u64,
    /// A CRC-32 of what was counted.
    pub checksum: u32,
}

impl Counts {
    /// Counts the corpus, or reads the user's own matrix.
    pub fn of(config: &Config) -> Result<Self> {
        let counts = match &config.count_matrix {
            Some(path) => Self::read(path, config)?,
            None => Self::count(&Corpus::read_after(config, None, Ranks::ALONE)?, config)?,
        };
        if counts.matrix.len() == 0 {
            return Err(Error::Data("there are no pairs to count: no line has two words of the vocabulary; put a sentence on each line, or lower min-count".into()));
        }
        tracing::info!(
            "{} words × {} columns, with {} counts",
            counts.words.len(),
            counts.labels.len(),
            counts.matrix.len()
        );
        Ok(counts)
    }

    pub fn count(corpus: &Corpus, config: &Config) -> Result<Self> {
        let checksum = corpus.checksum();
        let (matrix, labels) = if config.settings.model.has_documents() {
            (cooccurrence::in_documents(corpus, config)?, corpus.documents.ids.clone())
        } else {
            (cooccurrence::in_windows(corpus, config)?, Words::clone(&corpus.words))
        };
        Ok(Self {
            matrix,
            words: Arc::clone(&corpus.words),
            labels,
            totals: corpus.counts.clone(),
            corpus_words: corpus.token_count(),
            checksum,
        })
    }

    fn read(path: &Path, config: &Config) -> Result<Self> {
        let input = Opened::open(path)?.without_mark()?;
        foreign::check_text(path, &input.start, "a matrix of counts")?;
        let mut blocks = Lines::new(input, 64);
        let first = blocks.next_filled_block()?.unwrap_or_default();
        let read = if market::recognises(&first.text) { market::read } else { table::read };
        let Listed { words, labels, mut cells } = read(path, first, &mut blocks)?;
        if cells.iter().all(|cell| cell.2 == 0.0) {
            return Err(Error::format(path, "all of its counts are zero"));
        }
        for list in [&words, &labels] {
            if let Some((_, name)) = list.iter().enumerate().find(|&(at, name)| list.find(name) != Some(at)) {
                return Err(Error::format(
                    path,
                    format!("two rows or two columns are named {}", crate::basics::error::quote(name)),
                ));
            }
        }
        cells.sort_by_key(|&(row, column, _)| (row, column));
        let mut builder = sparse::Builder::new(labels.len(), &config.run.temp_folder())?;
        let (mut rest, mut totals) = (&cells[..], Vec::new());
        for row in 0..words.len() as u32 {
            let own = rest.split_off(..rest.partition_point(|cell| cell.0 == row)).unwrap_or_default();
            let mut rows = sparse::Rows::default();
            own.chunk_by(|a, b| a.1 == b.1)
                .for_each(|same| rows.push(same[0].1, same.iter().map(|cell| f64::from(cell.2)).sum()));
            rows.end_row();
            builder.add(&rows)?;
            totals.push(own.iter().map(|cell| f64::from(cell.2)).sum::<f64>().round() as u64);
        }
        let corpus_words = totals.iter().fold(0u64, |sum, &total| sum.saturating_add(total)).clamp(1, 1 << 44);
        Ok(Self {
            matrix: builder.finish()?,
            words: words.into(),
            labels,
            totals,
            corpus_words,
            checksum: blocks.checksum.finalize(),
        })
    }
}

/// A matrix as a file lists it. Cells are a row, a column and a count, and those that repeat add up.
struct Listed {
    words: Words,
    labels: Words,
    cells: Vec<(u32, u32, f32)>,
}

fn count(field: &[u8], path: &Path, line: u64) -> Result<f32> {
    let count = fast_float2::parse(field).ok().filter(|count| (0.0..=1e30).contains(count));
    count.ok_or_else(|| {
        Error::at_line(
            path,
            line,
            format!("{} is not a count: a number from 0 to 1e30", crate::basics::error::quote(field)),
        )
    })
}
