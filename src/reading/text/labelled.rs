//! Labelled texts. In a corpus, each is a line that ends in fastText's `</s>`, and a document that is named by its labels.

use rayon::prelude::*;

use super::labels::BETWEEN_LABELS;
use super::split::words;
use super::{Piece, Spelling, records};
use crate::basics::error::{Error, Result, quote};
use crate::basics::random::{Key, Purpose};
use crate::basics::subwords::END_OF_LINE;
use crate::config::{Config, Input};
use crate::reading::source::Source;

pub const MOST_LABELS_OF_A_TEXT: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labelled {
    /// Without their prefix, and each once.
    pub labels: Vec<Vec<u8>>,
    /// Its words between single spaces, without the labels.
    pub text: Vec<u8>,
}

impl Labelled {
    /// The labels are those of `cell` if the input has a column for them, and else those among the line's words.
    fn new(line: &[u8], cell: &[u8], input: &Input) -> Self {
        let mut own = Self { labels: Vec::new(), text: Vec::with_capacity(line.len()) };
        for word in words(line) {
            match word.strip_prefix(input.label_prefix().as_bytes()) {
                Some(label) if input.label.is_none() => own.add_label(label),
                Some(_) => {}
                None => {
                    own.text.extend_from_slice(word);
                    own.text.push(b' ');
                }
            }
        }
        own.text.pop();
        cell.split(|&byte| byte == BETWEEN_LABELS).for_each(|label| own.add_label(label));
        own
    }

    fn add_label(&mut self, label: &[u8]) {
        // A text with more is refused, and must not take long to get there.
        let is_repeated = self.labels.iter().take(MOST_LABELS_OF_A_TEXT).any(|own| own == label);
        if !label.is_empty() && !is_repeated {
            self.labels.push(label.to_vec());
        }
    }

    /// It goes by the text alone, so that no copy of a held-out text is trained on.
    pub fn is_held_out(&self, share: f64) -> bool {
        share > 0.0 && Key::new(0, Purpose::Name).with_name(&self.text).fraction() < share
    }
}

/// Hands on the records that have a text and a label, and warns of the others.
pub fn read(config: &Config, sources: &[Source], mut take: impl FnMut(Vec<Labelled>) -> Result<()>) -> Result<()> {
    let input = &config.input;
    // How many were skipped, and where the first is.
    let (mut unlabelled, mut empty) = ((0u64, None), (0u64, None));
    let mut has_labels = false;
    let noun = if input.field().is_some() { "row" } else { "line" };
    records::read(config, sources, |source, records| {
        let labelled = |at| Labelled::new(records.texts.get(at), records.labels.get(at), input);
        let all: Vec<Labelled> = (0..records.len()).into_par_iter().map(labelled).collect();
        let mut whole = Vec::with_capacity(all.len());
        for (own, number) in all.into_iter().zip(&records.numbers) {
            has_labels |= !own.labels.is_empty();
            if own.labels.is_empty() != own.text.is_empty() {
                let (count, first) = if own.labels.is_empty() { &mut unlabelled } else { &mut empty };
                *count += 1;
                first.get_or_insert_with(|| format!("{noun} {number} of {}", source.name().display()));
            } else if !own.text.is_empty() {
                whole.push(own);
            }
        }
        take(whole)
    })?;
    if !has_labels {
        let cause = match &input.label {
            Some(label) => format!("{} is empty throughout", quote(label)),
            None => format!(
                "no word starts with {}; for a table or JSON Lines give --column TEXT --label COLUMN",
                input.label_prefix()
            ),
        };
        return Err(Error::format(sources[0].name(), format!("there are no labels: {cause}")));
    }
    for ((count, first), lack) in [(unlabelled, "a label"), (empty, "a text")] {
        if let Some(first) = first {
            tracing::warn!("skipped {count} of the {noun}s, which lack {lack}; the first is {first}");
        }
    }
    Ok(())
}

/// Those that are not held out, as a corpus.
pub(super) fn read_pieces(
    config: &Config,
    sources: &[Source],
    mut take: impl FnMut(&[Piece]) -> Result<()>,
) -> Result<()> {
    let (spelling, share) = (Spelling::of(&config.settings), config.settings.hold_out);
    let prepare = |texts: &[Labelled]| {
        let (mut text, mut documents) = (Vec::new(), Vec::new());
        for own in texts.iter().filter(|own| !own.is_held_out(share)) {
            documents.push((text.len(), own.labels.join(&BETWEEN_LABELS)));
            text.extend_from_slice(&spelling.split(&own.text));
            text.push(b' ');
            text.extend_from_slice(END_OF_LINE);
            text.push(b'\n');
        }
        Piece { text: text.into(), starts_file: true, documents, ..Piece::default() }
    };
    let mut texts = 0;
    read(config, sources, |block| {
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
