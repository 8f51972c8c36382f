//! The text in one column of a table. Each row is a line, and a document.

use rayon::prelude::*;

use super::hints::Hints;
use super::{Piece, Source, Spelling};
use crate::basics::error::{Result, quote};
use crate::basics::stop::Stop;
use crate::config::Description;
use crate::reading::table::{self, Wanted};

/// Bytes that a thread takes at once.
const BLOCK: usize = 1 << 20;

/// Each row's text, after its id if the model has documents.
type Rows = Vec<(Option<Vec<u8>>, Vec<u8>)>;

pub fn read(
    sources: &[Source],
    column: &str,
    description: &Description,
    stop: &Stop,
    mut take: impl FnMut(&[Piece]) -> Result<()>,
) -> Result<()> {
    let columns: Vec<&str> = [column].into_iter().chain(description.id_field()).collect();
    let rows = if description.id_field().is_some() { table::Rows::Identified } else { table::Rows::Numbered };
    let mut reader = table::Reader::new(&description.files, Wanted { names: &columns, rows }, stop);
    let (spelling, mut hints) = (Spelling::new(&description.tokenising), Hints::default());
    let prepare = |rows: &Rows| {
        let mut piece = Piece { starts_file: true, ..Piece::default() };
        for (id, text) in rows {
            piece.documents.extend(id.clone().map(|id| (piece.text.len(), id)));
            piece.text.to_mut().extend_from_slice(&spelling.splitting.apply(text.into(), description.marks_breaks()));
            piece.text.to_mut().push(b'\n');
        }
        piece
    };
    for source in sources {
        let (mut blocks, mut bytes, mut number) = (vec![Rows::new()], 0, 0u64);
        let mut flush = |blocks: &mut Vec<Rows>| {
            let first: Vec<&[u8]> = blocks[0].iter().take(100).map(|(_, text)| &text[..]).collect();
            hints.look(source.name(), &first.join(&b'\n'), description);
            take(&blocks.par_drain(..).map(|rows| prepare(&rows)).collect::<Vec<_>>())
        };
        reader.read(source.path(), |row| {
            if bytes >= BLOCK {
                if blocks.len() >= rayon::current_num_threads() {
                    flush(&mut blocks)?;
                }
                blocks.push(Rows::new());
                bytes = 0;
            }
            number += 1;
            let id = match row.cells.get(1) {
                Some(id) if id.is_empty() => return Err(row.error(format!("the id {} is empty", quote(columns[1])))),
                Some(id) => Some(id.clone()),
                None if description.documents.is_none() => None,
                None if sources.len() > 1 => Some(format!("{}:{number}", source.label).into()),
                None => Some(number.to_string().into()),
            };
            bytes += row.cells[0].len() + 1;
            let last = blocks.len() - 1;
            blocks[last].push((id, row.cells[0].clone()));
            Ok(())
        })?;
        flush(&mut blocks)?;
    }
    reader.finish()
}
