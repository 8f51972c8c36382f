//! Labelled texts as a corpus. Each is a line that ends in fastText's `</s>`, and a document that is named by its labels.

use rayon::prelude::*;

use super::records::{Record, Records};
use super::{Piece, Source, Spelling};
use crate::basics::error::{Error, Result};
use crate::basics::subwords::END_OF_LINE;

/// What stands between the labels in a document's name. No label holds it.
pub const BETWEEN_LABELS: u8 = b'\n';

pub fn read(sources: &[Source], records: &Records, mut take: impl FnMut(&[Piece]) -> Result<()>) -> Result<()> {
    let (spelling, share) = (Spelling::new(&records.description.tokenising), records.labelling.hold_out);
    let prepare = |records: &[Record]| {
        let (mut text, mut documents) = (Vec::new(), Vec::new());
        for record in records.iter().filter(|record| !record.is_held_out(share)) {
            documents.push((text.len(), record.labels.join(&BETWEEN_LABELS)));
            text.extend_from_slice(&spelling.split(&record.text));
            text.push(b' ');
            text.extend_from_slice(END_OF_LINE);
            text.push(b'\n');
        }
        Piece { text: text.into(), starts_file: true, documents }
    };
    let mut texts = 0;
    records.read_labelled(sources, |block| {
        let each = block.len().div_ceil(rayon::current_num_threads()).max(1);
        let pieces: Vec<Piece> = block.par_chunks(each).map(prepare).collect();
        texts += pieces.iter().map(|piece| piece.documents.len()).sum::<usize>();
        take(&pieces)
    })?;
    if texts == 0 {
        let cause = if share > 0.0 { "lower hold-out" } else { "no line has both a label and a text" };
        return Err(Error::Data(format!("there is nothing to train on; {cause}")));
    }
    Ok(())
}
