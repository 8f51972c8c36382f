//! The text in one column of a table. Each row is a line, and a document.

use rayon::prelude::*;

use super::hints::Hints;
use super::{Piece, Source, Spelling, marks_breaks};
use crate::basics::error::Result;
use crate::config::Config;
use crate::reading::table::{self, Wanted};

/// Bytes that a thread takes at once.
const BLOCK: usize = 1 << 20;

/// Each row's text, after its id if the model has documents.
type Rows = Vec<(Option<Vec<u8>>, Vec<u8>)>;

pub fn read(sources: &[Source], config: &Config, mut take: impl FnMut(&[Piece]) -> Result<()>) -> Result<()> {
    let Config { settings, run, .. } = config;
    let columns: Vec<&str> = [&run.column, &run.id_field].into_iter().flatten().map(String::as_str).collect();
    let (spelling, mut hints) = (Spelling::of(settings), Hints::default());
    let prepare = |rows: &Rows| {
        let mut piece = Piece { starts_file: true, ..Piece::default() };
        for (id, text) in rows {
            piece.documents.extend(id.clone().map(|id| (piece.text.len(), id)));
            piece.text.to_mut().extend_from_slice(&spelling.splitting.apply(text.into(), marks_breaks(settings)));
            piece.text.to_mut().push(b'\n');
        }
        piece
    };
    for source in sources {
        let (mut blocks, mut bytes, mut number, mut invalid) = (vec![Rows::new()], 0, 0u64, 0u64);
        let mut flush = |blocks: &mut Vec<Rows>| {
            let first: Vec<&[u8]> = blocks[0].iter().take(100).map(|(_, text)| &text[..]).collect();
            hints.look(source.name(), &first.join(&b'\n'), config);
            take(&blocks.par_drain(..).map(|rows| prepare(&rows)).collect::<Vec<_>>())
        };
        table::read(source.path(), run, Wanted::Named(&columns), |row| {
            if bytes >= BLOCK {
                if blocks.len() >= rayon::current_num_threads() {
                    flush(&mut blocks)?;
                }
                blocks.push(Rows::new());
                bytes = 0;
            }
            number += 1;
            let id = match row.cells.get(1) {
                Some(id) if id.is_empty() => return Err(row.error(format!("the id {:?} is empty", columns[1]))),
                Some(id) => Some(id.clone()),
                None if !settings.model.has_documents() => None,
                None if sources.len() > 1 => Some(format!("{}:{number}", source.label).into()),
                None => Some(number.to_string().into()),
            };
            bytes += row.cells[0].len() + 1;
            invalid += u64::from(simdutf8::basic::from_utf8(&row.cells[0]).is_err());
            let last = blocks.len() - 1;
            blocks[last].push((id, row.cells[0].clone()));
            Ok(())
        })?;
        flush(&mut blocks)?;
        if invalid > 0 {
            let name = source.name().display();
            tracing::warn!(
                "{invalid} rows of {name} are not valid UTF-8; name its encoding, as in --encoding windows-1252"
            );
        }
    }
    Ok(())
}
