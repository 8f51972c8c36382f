//! Every word's neighbours as a table.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, FloatType, Int32Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::basics::error::{Error, Result};
use crate::basics::files::{self, as_text};
use crate::basics::words::Words;
use crate::embeddings::vectors::{Finder, Hit};

const SCHEMA: &str = "message neighbours {
    required binary word (STRING); required int32 rank; required binary neighbour (STRING); required float score;
}";
const ROWS_IN_A_GROUP: usize = 1 << 19;

/// A word's position, a rank from 1, and the neighbour.
type Row = (usize, i32, Hit);

impl Finder {
    /// Writes the columns `word`, `rank`, `neighbour` and `score` for every word, replacing `path` atomically.
    /// A name that ends in `.parquet` gives Parquet, and any other TSV. `progress` gets the words done.
    pub fn write_neighbours(&self, path: impl AsRef<Path>, mut progress: impl FnMut(usize)) -> Result<()> {
        let (path, words) = (path.as_ref(), &*self.vectors().words);
        let fail = Error::io("write", path);
        let mut each = |write: &mut dyn FnMut(&[Row]) -> io::Result<()>| {
            let mut rows = Vec::new();
            for positions in self.stretches(words.len())? {
                for (word, hits) in positions.clone().zip(self.of_words(positions.clone())?) {
                    rows.extend((1..).zip(hits).map(|(rank, hit)| (word, rank, hit)));
                }
                if rows.len() >= ROWS_IN_A_GROUP || positions.end == words.len() {
                    write(&std::mem::take(&mut rows)).map_err(fail)?;
                }
                progress(positions.end);
            }
            Ok(())
        };
        files::replace_packed(path, |out| {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet")) {
                out.write_all(b"word\trank\tneighbour\tscore\n").map_err(fail)?;
                return each(&mut |rows| write_tsv(out, words, rows));
            }
            let mut writer = start_parquet().map_err(fail)?;
            each(&mut |rows| write_parquet(out, &mut writer, words, rows))?;
            writer.into_inner().map_err(io::Error::from).and_then(|rest| out.write_all(&rest)).map_err(fail)
        })
    }
}

fn write_tsv(out: &mut dyn Write, words: &Words, rows: &[Row]) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(out);
    for &(word, rank, hit) in rows {
        let [word, neighbour] = [word, hit.position].map(|id| as_text(words.text(id)));
        writer.write_record([word, rank.to_string(), neighbour, hit.score.to_string()])?;
    }
    writer.flush()
}

fn start_parquet() -> io::Result<SerializedFileWriter<Vec<u8>>> {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    Ok(SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(SCHEMA)?), Arc::new(properties))?)
}

/// The library wants a sink of its own, which is emptied into `out` after each group.
fn write_parquet(
    out: &mut dyn Write,
    writer: &mut SerializedFileWriter<Vec<u8>>,
    words: &Words,
    rows: &[Row],
) -> io::Result<()> {
    let text = |id: usize| ByteArray::from(words.text(id).into_bytes());
    let mut group = writer.next_row_group()?;
    write_column::<ByteArrayType>(&mut group, rows.iter().map(|row| text(row.0)))?;
    write_column::<Int32Type>(&mut group, rows.iter().map(|row| row.1))?;
    write_column::<ByteArrayType>(&mut group, rows.iter().map(|row| text(row.2.position)))?;
    write_column::<FloatType>(&mut group, rows.iter().map(|row| row.2.score))?;
    group.close()?;
    out.write_all(&std::mem::take(writer.inner_mut()))
}

fn write_column<T: DataType>(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    values: impl Iterator<Item = T::T>,
) -> io::Result<()> {
    let mut column = group.next_column()?.ok_or_else(|| io::Error::other("the schema has too few columns"))?;
    column.typed::<T>().write_batch(&values.collect::<Vec<_>>(), None, None)?;
    Ok(column.close()?)
}
