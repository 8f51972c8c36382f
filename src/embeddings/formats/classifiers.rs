//! Opening a classifier, and saving it in another format.

use std::ops::Range;
use std::path::Path;

use super::write::{check_range, stage};
use super::{Format, Quantisation, quantise, supervised};
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Opened};
use crate::config::{Objective, Settings, Shape, Side, Storage};
use crate::embeddings::model::{Contents, Model, Training};
use crate::embeddings::vectors::classifier::Parts;
use crate::embeddings::vectors::{Classifier, Values, Vectors};

impl Format {
    /// Whether it can hold a whole classifier. Any other takes only its word vectors.
    pub fn holds_classifiers(self) -> bool {
        matches!(
            self,
            Self::Fasttext | Self::FasttextTokenised | Self::Firth | Self::FirthF16 | Self::FirthInt8 | Self::FirthPq
        )
    }
}

impl Classifier {
    /// Opens a firth model, or a supervised `.bin` or `.ftz` of fastText's.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if Model::recognises(path)? {
            return Self::of(&Model::open(path)?);
        }
        let input = Opened::open(path)?;
        if !supervised::recognises(&input.start) {
            let problem = "this is no classifier: neither a firth model, nor a supervised .bin or .ftz of fastText's";
            return Err(Error::format(&input.name, problem));
        }
        supervised::read(path, input)
    }

    /// Whether a file is one that [`open`](Self::open) takes. A pipe is not looked at, which would use it up.
    pub fn recognises(path: impl AsRef<Path>) -> Result<bool> {
        let path = path.as_ref();
        if !path.is_file() {
            return Ok(false);
        }
        if Model::recognises(path)? {
            return Ok(Model::open(path)?.settings().model.has_labels());
        }
        Ok(supervised::recognises(&Opened::open(path)?.start))
    }

    /// Saves it in a format that [holds classifiers](Format::holds_classifiers), replacing `path` atomically.
    pub fn export(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        let path = path.as_ref();
        self.check_not_pruned()?;
        match format {
            Format::Fasttext => self.check_plain_tokens().and_then(|()| self.save_for_fasttext(path)),
            Format::FasttextTokenised => self.save_for_fasttext(path),
            Format::Firth => self.save(path, Storage::F32),
            Format::FirthF16 => self.save(path, Storage::F16),
            Format::FirthInt8 => self.export_quantised(path, Quantisation::Int8),
            Format::FirthPq => self.export_quantised(path, Quantisation::Product(None)),
            _ => Err(Error::Setting("only the formats fasttext and firth's own hold a classifier".into())),
        }
    }

    /// Saves it as a small firth model, replacing `path` atomically.
    pub fn export_quantised(&self, path: impl AsRef<Path>, quantisation: Quantisation) -> Result<()> {
        self.check_not_pruned()?;
        files::check_writable(path.as_ref())?;
        let inputs = quantise::encode_classifier(self, quantisation)?;
        self.with_contents(Storage::F32, |contents| {
            contents.save_quantised(path.as_ref(), &inputs, &self.parts.outputs)
        })
    }

    /// Each label's row of C, under its name with the prefix. A hierarchical softmax has none.
    pub fn label_vectors(&self) -> Result<Vectors> {
        let Parts { settings, outputs, .. } = &self.parts;
        if settings.objective == Objective::HierarchicalSoftmax {
            return Err(Error::Setting("a hierarchical softmax has no vectors for its labels".into()));
        }
        let names = self.labels().map(|label| [self.label_prefix().as_bytes(), label].concat());
        Vectors::new(names, settings.dim, outputs.clone())
    }

    /// C as fastText has it.
    #[doc(hidden)]
    pub fn output_matrix(&self) -> Vec<f32> {
        supervised::reverse_tree(&self.parts.outputs, self.settings())
    }

    fn check_not_pruned(&self) -> Result<()> {
        match self.kept_buckets() {
            Some(_) => Err(Error::Setting("only a .ftz can hold a pruned classifier; use that file as it is".into())),
            None => Ok(()),
        }
    }

    fn check_plain_tokens(&self) -> Result<()> {
        if self.takes_plain_tokens() {
            return Ok(());
        }
        Err(Error::Setting(
            "fastText splits only at spaces and keeps letter case, so it would give other labels than this model; \
             train with --tokenizer whitespace, or give --format fasttext-tokenised and tokenise its texts yourself"
                .into(),
        ))
    }

    fn save_for_fasttext(&self, path: &Path) -> Result<()> {
        let Parts { words, labels, .. } = &self.parts;
        words.refuse(b"\0", "a zero byte")?;
        labels.refuse(b"\0", "a zero byte")?;
        stage(path, |out| supervised::write(self, out))?.publish()
    }

    fn save(&self, path: &Path, precision: Storage) -> Result<()> {
        let Parts { settings, words, labels, inputs, outputs, .. } = &self.parts;
        let dim = settings.dim;
        let (inputs, stored) = match inputs {
            Values::Thinned { stored, buckets, .. } => (&**stored, Some(buckets.clone())),
            all => (all, None),
        };
        let read = |side: Side, rows: Range<usize>| {
            let values = match side {
                Side::Input => inputs.rows(dim, rows, &mut Vec::new()).to_vec(),
                Side::Output => outputs[rows.start * dim..rows.end * dim].to_vec(),
            };
            check_range(&values, precision)?;
            Ok(values)
        };
        let buckets = settings.hashing().map_or(0, |hashing| hashing.buckets as usize);
        let buckets = stored.as_ref().map_or(buckets, |stored| stored.numbers.len());
        let shape = Shape { rows: [words.len() + buckets, labels.len()], dim, precision };
        self.with_contents(precision, |contents| {
            Contents { buckets: stored, ..contents.clone() }.save(path, &shape, &[], read)
        })
    }

    fn with_contents(&self, precision: Storage, save: impl FnOnce(&Contents) -> Result<()>) -> Result<()> {
        let Parts { settings, input, words, counts, labels, label_counts, .. } = &self.parts;
        let settings = Settings { precision: precision.precision(), ..settings.clone() };
        settings.check_stored_ranges()?;
        let device = "none: an exported classifier".into();
        let training =
            Training { device, input: input.clone(), usual_rows: self.parts.usual_rows, ..Training::default() };
        save(&Contents {
            words,
            counts,
            labels,
            label_counts,
            settings: &settings,
            training,
            checkpoint: None,
            buckets: None,
            item_counts: None,
        })
    }
}
