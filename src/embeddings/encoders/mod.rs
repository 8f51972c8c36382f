//! Models that turn any text into a vector: pretrained ones, and functions of the caller's.

mod passage;
#[cfg(feature = "encoders")]
pub(crate) mod pretrained;
mod prompts;

use std::path::Path;
use std::sync::Arc;

use crate::basics::error::{Error, Result};
use crate::basics::stop::Stop;
pub use passage::Passage;
use prompts::Prompts;

/// What names a model on the Hugging Face hub.
const HUB_PREFIX: &str = "hf:";
/// A text that every encoder can read.
const PROBE: &str = "a word is known by the company it keeps";

/// How to open an [`Encoder`].
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct EncoderOptions {
    /// Take a transformer's vectors from this layer and not its last. Layer 0 is its embeddings.
    pub layer: Option<usize>,
    /// The default is the cores available.
    pub threads: Option<usize>,
    /// Hears how far long work has come, from any thread.
    pub listener: Option<Listener>,
    /// Goes before each text, in place of the model's default prompt. An empty one takes that away.
    pub prompt: Option<String>,
    /// The same, by its name among the model's own prompts.
    pub prompt_name: Option<String>,
    /// Lets another thread end a download or an encoding.
    pub stop: Stop,
}

/// See [`EncoderOptions::listener`].
pub type Listener = Arc<dyn Fn(Activity) + Send + Sync>;

/// What an encoder is busy with.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Activity<'a> {
    /// The file that it downloads. Without one it encodes texts.
    pub file: Option<&'a str>,
    /// Bytes or texts so far.
    pub done: u64,
    /// Zero if that is not known.
    pub total: u64,
}

type Function = dyn Fn(&[&str]) -> Result<Vec<Vec<f32>>> + Send + Sync;

/// A transformer, a model2vec table or a function, which gives any text a vector.
pub struct Encoder {
    name: String,
    pub(crate) layer: Option<usize>,
    pub(crate) engine: Engine,
    prompts: Prompts,
    prompt: String,
    /// The vector of [`PROBE`], which tells one encoder from another.
    pub(crate) probe: Vec<f32>,
}

pub(crate) enum Engine {
    Function(Box<Function>),
    #[cfg(feature = "encoders")]
    Transformer(Box<pretrained::Transformer>),
    #[cfg(feature = "encoders")]
    Table(Box<pretrained::PieceTable>),
}

impl Encoder {
    /// Whether this names an encoder, as `hf:OWNER/NAME` and folders do, and not a file of vectors.
    pub fn recognises(name: impl AsRef<Path>) -> bool {
        hub_id(name.as_ref()).is_some() || name.as_ref().is_dir()
    }

    /// Opens a local folder, or downloads `hf:OWNER/NAME` or `hf:OWNER/NAME@REVISION` into the hub's cache.
    /// No code of the model's is run.
    pub fn open(name: impl AsRef<Path>, options: &EncoderOptions) -> Result<Self> {
        let name = name.as_ref();
        if !Self::recognises(name) {
            let name = name.display();
            return Err(Error::Setting(format!("{name} is not an encoder; give a folder, or hf:OWNER/NAME")));
        }
        let (engine, prompts) = open_pretrained(name, options)?;
        Self::new(name.display().to_string(), engine, prompts, options)
    }

    /// An encoder that calls `encode` on the caller's thread. That must return a vector for each text.
    pub fn from_fn(
        name: impl Into<String>,
        encode: impl Fn(&[&str]) -> Result<Vec<Vec<f32>>> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(name.into(), Engine::Function(Box::new(encode)), Prompts::default(), &EncoderOptions::default())
    }

    fn new(name: String, engine: Engine, prompts: Prompts, options: &EncoderOptions) -> Result<Self> {
        let prompt = prompts.choose(options.prompt.as_deref(), options.prompt_name.as_deref())?;
        let mut encoder = Self { name, layer: options.layer, engine, prompts, prompt, probe: Vec::new() };
        encoder.probe = encoder.matrix(&[PROBE])?;
        Ok(encoder)
    }

    /// What goes before each text. It may be empty.
    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// One of the model's own prompts.
    pub fn prompt_named(&self, name: &str) -> Result<&str> {
        self.prompts.get(name)
    }

    /// The model's own prompts for a query and for the documents, if it has either.
    pub fn search_prompts(&self) -> Option<[&str; 2]> {
        self.prompts.for_search()
    }

    /// As it was opened.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The length of a text's vector.
    pub fn dim(&self) -> usize {
        self.probe.len()
    }

    /// Whether a word's vector depends on the words around it, so that [`in_context`](Self::in_context) works.
    pub fn is_contextual(&self) -> bool {
        match self.engine {
            Engine::Function(_) => false,
            #[cfg(feature = "encoders")]
            Engine::Transformer(_) => true,
            #[cfg(feature = "encoders")]
            Engine::Table(_) => false,
        }
    }

    /// A vector for each text. Texts that are too long for the model are cut, with a warning.
    pub fn texts(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>> {
        Ok(self.matrix(texts)?.chunks(self.dim()).map(<[f32]>::to_vec).collect())
    }

    /// As [`texts`](Self::texts), row after row. This is quicker for a static model.
    pub fn matrix(&self, texts: &[impl AsRef<str>]) -> Result<Vec<f32>> {
        self.matrix_after(&self.prompt, texts)
    }

    /// As [`matrix`](Self::matrix), with another prompt.
    pub fn matrix_after(&self, prompt: &str, texts: &[impl AsRef<str>]) -> Result<Vec<f32>> {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let rows = match &self.engine {
            Engine::Function(_) if texts.is_empty() => Vec::new(),
            Engine::Function(encode) => with_prompt(prompt, &texts, encode)?,
            #[cfg(feature = "encoders")]
            Engine::Transformer(transformer) => transformer.texts(&texts, prompt)?,
            #[cfg(feature = "encoders")]
            Engine::Table(table) => return with_prompt(prompt, &texts, |texts| table.texts(texts)),
        };
        self.check(&rows, texts.len())?;
        Ok(rows.concat())
    }

    /// A vector for each word alone. A transformer's are not normalised, since their lengths tell how much they say.
    pub fn words(&self, words: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>> {
        #[cfg(feature = "encoders")]
        if let Engine::Transformer(transformer) = &self.engine {
            let rows = transformer.words(&words.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &self.prompt)?;
            self.check(&rows, words.len())?;
            return Ok(rows);
        }
        self.texts(words)
    }

    /// A vector for each marked word of each passage: the mean of its pieces' hidden states.
    /// It is zero for a word that was cut off.
    #[cfg_attr(not(feature = "encoders"), expect(unused_variables))]
    pub fn in_context(&self, passages: &[Passage]) -> Result<Vec<Vec<f32>>> {
        #[cfg(feature = "encoders")]
        if let Engine::Transformer(transformer) = &self.engine {
            let rows = transformer.in_context(passages, &self.prompt)?;
            self.check_finite(&rows)?;
            return Ok(rows);
        }
        Err(self.needs_transformer("a word's vector in its sentence"))
    }

    pub(crate) fn needs_transformer(&self, what: &str) -> Error {
        Error::Setting(format!("{what} takes a transformer that firth runs itself, and {} is none", self.name))
    }

    fn check(&self, rows: &[Vec<f32>], texts: usize) -> Result<()> {
        let refuse = |problem: String| Err(Error::Data(format!("{} gave {problem}", self.name)));
        if rows.len() != texts {
            return refuse(format!("{} vectors for {texts} texts", rows.len()));
        }
        let has_probe = !self.probe.is_empty();
        match rows.iter().find(|row| row.is_empty() || has_probe && row.len() != self.dim()) {
            Some(row) if has_probe => refuse(format!("a vector of {} values after one of {}", row.len(), self.dim())),
            Some(_) => refuse("an empty vector".into()),
            None => self.check_finite(rows),
        }
    }

    fn check_finite(&self, rows: &[Vec<f32>]) -> Result<()> {
        if rows.iter().all(|row| row.iter().fold(true, |finite, value| finite & value.is_finite())) {
            Ok(())
        } else {
            Err(Error::Data(format!("{} gave values that are not finite; its weights may be damaged", self.name)))
        }
    }
}

fn with_prompt<T>(prompt: &str, texts: &[&str], encode: impl Fn(&[&str]) -> T) -> T {
    if prompt.is_empty() {
        return encode(texts);
    }
    let joined: Vec<String> = texts.iter().map(|text| [prompt, text].concat()).collect();
    encode(&joined.iter().map(String::as_str).collect::<Vec<_>>())
}

fn hub_id(name: &Path) -> Option<&str> {
    name.to_str()?.strip_prefix(HUB_PREFIX)
}

#[cfg(feature = "encoders")]
use pretrained::open as open_pretrained;

#[cfg(not(feature = "encoders"))]
fn open_pretrained(name: &Path, _: &EncoderOptions) -> Result<(Engine, Prompts)> {
    Err(Error::needs_feature(format!("the encoder {}", name.display()), "encoders"))
}
