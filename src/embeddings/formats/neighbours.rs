//! Every word's neighbours as a table.

use std::path::Path;

use crate::basics::error::Result;
use crate::basics::files::table_writer::{Cell, ColumnKind, Heading, save_table};
use crate::embeddings::vectors::Finder;

const COLUMNS: [(&str, ColumnKind); 4] = [
    ("word", ColumnKind::Text),
    ("rank", ColumnKind::Rank),
    ("neighbour", ColumnKind::Text),
    ("score", ColumnKind::Score),
];

impl Finder {
    /// Writes the columns `word`, `rank`, `neighbour` and `score` for every word, replacing `path` atomically.
    /// A name that ends in `.csv` or `.parquet` gives that format, and any other TSV. `progress` gets the words done.
    pub fn write_neighbours(&self, path: impl AsRef<Path>, mut progress: impl FnMut(usize)) -> Result<()> {
        let words = &*self.vectors().words;
        save_table(path.as_ref(), &COLUMNS, Heading::Always, |table| {
            for positions in self.stretches(words.len())? {
                for (word, hits) in positions.clone().zip(self.of_words(positions.clone())?) {
                    let word = words.text(word);
                    for (rank, hit) in (1..).zip(hits) {
                        let neighbour = words.text(hit.position);
                        let [word, neighbour] = [&word, &neighbour].map(|text| Cell::Text(text.as_bytes()));
                        table.add([word, Cell::Rank(rank), neighbour, Cell::Score(hit.score)])?;
                    }
                }
                progress(positions.end);
            }
            Ok(())
        })
    }
}
