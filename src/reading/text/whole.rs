//! Documents as their own text, for models that split it themselves.

use super::read;
use crate::basics::error::{Error, Result};
use crate::basics::ranks::Ranks;
use crate::basics::words::Words;
use crate::config::{Config, Method, Settings};
use crate::reading::source::Source;

/// The ids and the texts of the documents of `config.corpus`. Texts with the same id are one document.
pub fn documents(config: &Config) -> Result<(Words, Vec<String>)> {
    let mut config = config.clone();
    config.settings =
        Settings { model: Method::TermDocument, documents: config.settings.documents, ..Settings::default() };
    config.check_combination()?;

    let (mut places, mut ids, mut texts) = (foldhash::HashMap::default(), Words::default(), Vec::<Vec<u8>>::new());
    let (mut current, mut parts) = (0, 0);
    read(&config, &Source::to_read(&config)?, Ranks::ALONE, |pieces| {
        for piece in pieces {
            let mut taken = 0;
            for (start, id) in &piece.documents {
                if let Some(text) = texts.get_mut(current) {
                    text.extend_from_slice(&piece.text[taken..*start]);
                    text.push(b' ');
                }
                taken = *start;
                parts += 1;
                current = *places.entry(id.clone()).or_insert(texts.len());
                if current == texts.len() {
                    ids.expect(piece.id_kind);
                    ids.push(id);
                    texts.push(Vec::new());
                }
            }
            if let Some(text) = texts.get_mut(current) {
                text.extend_from_slice(&piece.text[taken..]);
            }
        }
        Ok(())
    })?;
    let texts: Vec<String> = texts.into_iter().map(|text| single_spaced(&text)).collect();
    if texts.iter().all(String::is_empty) {
        return Err(Error::Data("the corpus is empty: it holds no text".into()));
    }
    warn_of_shared_ids(&config, parts, ids.len());
    Ok((ids, texts))
}

/// For so many texts that have made so many documents.
pub fn warn_of_shared_ids(config: &Config, texts: usize, documents: usize) {
    if let Some(field) = config.input.id_field.as_ref().filter(|_| texts > documents) {
        tracing::warn!(
            "{} texts have the {field} of an earlier one, and are joined to it as one document",
            texts - documents
        );
    }
}

/// So that neither the kind of line ends nor the width of lines changes a vector.
fn single_spaced(text: &[u8]) -> String {
    String::from_utf8_lossy(text).split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
