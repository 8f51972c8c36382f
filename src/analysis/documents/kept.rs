//! What a search keeps beside a collection: its vectors in a file, and its texts to show.

use std::path::Path;

use crate::basics::error::{Error, Result};
use crate::basics::words::Words;
use crate::config::{Config, Method};
use crate::embeddings::model::{Matrix, Model};
use crate::embeddings::vectors::Vectors;
use crate::reading::corpus;
use crate::reading::text::whole;

/// The key of an index's digest among a model's inputs.
const INDEX: &str = "index";

/// The documents of a corpus as they were written, with single spaces.
pub struct Texts {
    ids: Words,
    texts: Vec<String>,
}

impl Texts {
    /// Those of `config.corpus`. Of the settings, only those for reading count.
    pub fn read(config: &Config) -> Result<Self> {
        config.check_ranges()?;
        whole::documents(config).map(|(ids, texts)| Self { ids, texts })
    }

    /// The text with this id.
    pub fn get(&self, id: &[u8]) -> Option<&str> {
        self.ids.find(id).map(|position| self.texts[position].as_str())
    }

    /// All of them, in order.
    pub fn all(&self) -> &[String] {
        &self.texts
    }
}

impl Vectors {
    /// The vectors of the documents of `config.corpus`: from the file `index` while that is up to date, and else from
    /// `encode`, after which they are saved there. `encoding` must change whenever `encode` would give other vectors.
    pub fn kept_in(
        index: impl AsRef<Path>,
        config: &Config,
        encoding: &str,
        encode: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        let (path, mut config) = (index.as_ref(), config.clone());
        config.check_output(path)?;
        config.settings.model = Method::TermDocument;
        let digest = crc32fast::hash(format!("{} {encoding}", corpus::key(&config)?).as_bytes());
        if path.metadata().is_ok_and(|found| found.len() > 0) {
            let refusal = || Error::format(path, "this is not a firth index, so it is not replaced; give another name");
            let model = Model::open(path).map_err(|_| refusal())?;
            if *model.training().inputs.get(INDEX).ok_or_else(refusal)? == digest {
                tracing::info!("using the documents' vectors in {}", path.display());
                return Self::of(&model, Matrix::Target);
            }
            tracing::info!("{} is made again, since the texts, the model or a setting has changed", path.display());
        }
        let vectors = encode()?;
        vectors.save_with_input(path, INDEX, digest)?;
        Ok(vectors)
    }
}
