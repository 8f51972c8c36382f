//! `firth word2vec` and `firth fasttext`: those tools' flags, defaults and output files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use firth::{Config, Corpus, Error, Format, Matrix, Method, Model, Objective, Result, Vectors};

use crate::analysis::fasttext_queries;
use crate::terminal::console::Console;

const WORD2VEC: &str = "train output size window sample hs negative threads iter min-count alpha classes debug binary save-vocab read-vocab cbow device";
const FASTTEXT: &str = "input output lr lrUpdateRate dim ws epoch minCount neg wordNgrams loss bucket minn maxn thread t verbose pretrainedVectors saveOutput seed device";
/// The flags that take no value.
const SWITCHES: [&str; 4] = ["saveOutput", "qnorm", "qout", "retrain"];

#[derive(Args)]
pub struct DropIn {
    /// The other tool's own arguments, and -device
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

struct Flags<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Flags<'a> {
    fn parse(arguments: &'a [String], known: &str) -> Result<Self> {
        let flags = Self::parse_any(arguments)?;
        match flags.0.keys().find(|name| !known.split(' ').any(|own| own == **name)) {
            Some(name) => {
                Err(Error::Setting(format!("-{name} is not supported; the flags are -{}", known.replace(' ', " -"))))
            }
            None => Ok(flags),
        }
    }

    fn parse_any(arguments: &'a [String]) -> Result<Self> {
        let (mut flags, mut rest) = (BTreeMap::new(), arguments.iter());
        while let Some(flag) = rest.next() {
            let refusal = || Error::Setting(format!("{flag} is not supported; a flag starts with a dash"));
            let name = flag.strip_prefix('-').ok_or_else(refusal)?;
            let value = if SWITCHES.contains(&name) { Some("1") } else { rest.next().map(String::as_str) };
            flags.insert(name, value.ok_or_else(|| Error::Setting(format!("{flag} needs a value")))?);
        }
        Ok(Self(flags))
    }

    fn get<T: FromStr<Err: std::fmt::Display>>(&self, name: &str, default: T) -> Result<T> {
        self.0.get(name).map_or(Ok(default), |value| {
            value.parse().map_err(|why| Error::Setting(format!("-{name} cannot be {value:?}: {why}")))
        })
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(name).map(PathBuf::from)
    }

    fn required(&self, name: &str) -> Result<PathBuf> {
        self.path(name).ok_or_else(|| Error::Setting(format!("-{name} FILE is needed")))
    }

    /// The settings that both tools have, under these names.
    fn config(&self, [corpus, dim, window, epochs, min_count, threads]: [&str; 6]) -> Result<Config> {
        let mut config = Config::default();
        config.corpus = vec![self.required(corpus)?];
        let settings = &mut config.settings;
        (settings.dim, settings.window, settings.epochs, settings.min_count) =
            (self.get(dim, 100)?, self.get(window, 5)?, self.get(epochs, 5)?, self.get(min_count, 5)?);
        // Scripts name more threads than most machines have, which would only slow them.
        config.run.threads =
            Some(self.get(threads, 12)?.min(std::thread::available_parallelism().map_or(1, usize::from)));
        config.run.device = self.get("device", firth::Device::Auto)?;
        config.run.checkpoint_every = 0.0;
        config.read_verbatim();
        Ok(config)
    }
}

/// Trains into a temporary model, and lets `export` write the tool's own files from it.
fn train(
    mut config: Config,
    beside: &Path,
    console: &Console,
    export: impl FnOnce(&Model) -> Result<()>,
) -> Result<()> {
    let parent = beside
        .parent()
        .filter(|parent| parent.is_dir() && !parent.starts_with("/dev"))
        .map_or_else(std::env::temp_dir, Path::to_owned);
    let path = parent.join(format!(".firth-{}", std::process::id()));
    config.output = Some(path.clone());
    config.run.restart = true;
    let trained = crate::runs::train::train(&config, console).and_then(|report| Ok((report, Model::open(&path)?)));
    // The model stays mapped. Where a mapped file cannot be removed, the second try does it.
    let tidy = || [path.clone(), path.with_added_extension("checkpoint")].map(std::fs::remove_file);
    let _ = tidy();
    let (report, model) = trained.map_err(|error| match error {
        Error::Interrupted(_) => Error::Interrupted("interrupted; only `firth train` keeps a checkpoint".into()),
        other => other,
    })?;
    let exported = export(&model);
    drop(model);
    let _ = tidy();
    exported?;
    console.print(&report, String::new)
}

fn save_lines<'a>(path: &Path, lines: impl Iterator<Item = (&'a [u8], u64)>) -> Result<()> {
    let text: Vec<u8> = lines.flat_map(|(word, number)| [word, format!(" {number}\n").as_bytes()].concat()).collect();
    firth::files::write_file(path, &text)
}

impl DropIn {
    pub fn word2vec(self, console: &Console) -> Result<()> {
        let flags = Flags::parse(&self.arguments, WORD2VEC)?;
        let mut config = flags.config(["train", "size", "window", "iter", "min-count", "threads"])?;
        let settings = &mut config.settings;
        let is_cbow = flags.get("cbow", 1)? != 0;
        settings.model = if is_cbow { Method::Cbow } else { Method::Skipgram };
        settings.sample = Some(flags.get("sample", 1e-3)?);
        settings.learning_rate = Some(flags.get("alpha", if is_cbow { 0.05 } else { 0.025 })?);
        match (flags.get("hs", 0)?, flags.get("negative", 5)?) {
            (0, negatives) => settings.negatives = negatives,
            (_, 0) => settings.objective = Objective::HierarchicalSoftmax,
            _ => {
                return Err(Error::Setting(
                    "-hs 1 together with negative sampling is not supported; add -negative 0".into(),
                ));
            }
        }
        let (is_binary, classes) = (flags.get("binary", 0)? != 0, flags.get("classes", 0)?);
        flags.get("debug", 2)?;
        config.vocab = flags.path("read-vocab");
        let vocab = flags.path("save-vocab");
        let outputs: Vec<PathBuf> = vocab.iter().cloned().chain(flags.path("output")).collect();
        outputs.iter().for_each(|path| console.expect_output(path));
        config.check_outputs(outputs)?;
        if let (Some(path), None) = (&vocab, flags.path("output")) {
            return save_lines(path, Corpus::read(&config)?.counts());
        }
        let output = flags.required("output")?;
        train(config, &output, console, |model| {
            let vectors = Vectors::of(model, Matrix::Target)?;
            vocab.iter().try_for_each(|path| save_lines(path, vectors.words().zip(model.counts()?.iter().copied())))?;
            if classes > 0 {
                save_lines(
                    &output,
                    vectors
                        .words()
                        .zip(vectors.classes(vectors.len().min(classes))?.into_iter().map(|class| class as u64)),
                )
            } else {
                vectors.export(&output, if is_binary { Format::Word2vecBinary } else { Format::Word2vecText })
            }
        })
    }

    fn supervised(self, console: &Console) -> Result<()> {
        let mut flags = Flags::parse_any(&self.arguments[1..])?;
        let stem = flags.required("output")?;
        flags.required("input")?;
        flags.0.remove("output");
        let saves_labels = flags.0.remove("saveOutput").is_some();
        let keys = firth::fasttext::supervised(&flags.0)?;
        let mut config = Config::default();
        keys.iter().try_for_each(|(key, value)| config.set(key, value))?;
        config.run.checkpoint_every = 0.0;
        config.read_verbatim();
        if saves_labels && config.settings.objective == Objective::HierarchicalSoftmax {
            return Err(Error::Setting(
                "-saveOutput is not supported with -loss hs, whose outputs are not labels".into(),
            ));
        }
        let [bin, vec, output] = ["bin", "vec", "output"].map(|extension| stem.with_added_extension(extension));
        config.check_outputs([&bin, &vec].into_iter().chain(saves_labels.then_some(&output)))?;
        train(config, &bin, console, |model| {
            let vectors = Vectors::of(model, Matrix::Target)?;
            vectors.export(&bin, Format::Fasttext)?;
            vectors.export(vec, Format::Word2vecText)?;
            match vectors.classifier().filter(|_| saves_labels) {
                Some(classifier) => classifier.label_vectors()?.export(output, Format::Word2vecText),
                None => Ok(()),
            }
        })
    }

    pub fn fasttext(self, console: &Console) -> Result<()> {
        let model = match self.arguments[0].as_str() {
            "skipgram" => Method::Skipgram,
            "cbow" => Method::Cbow,
            "supervised" => return self.supervised(console),
            query => return fasttext_queries::run(query, &self.arguments[1..]),
        };
        let flags = Flags::parse(&self.arguments[1..], FASTTEXT)?;
        let mut config = flags.config(["input", "dim", "ws", "epoch", "minCount", "thread"])?;
        let settings = &mut config.settings;
        (settings.model, settings.noise_exponent, settings.negatives, settings.seed) =
            (model, 0.5, flags.get("neg", 5)?, flags.get("seed", 0)?);
        (settings.sample, settings.learning_rate) = (Some(flags.get("t", 1e-4)?), Some(flags.get("lr", 0.05)?));
        settings.objective = flags.get("loss", Objective::NegativeSampling)?;
        let (min, max, buckets) =
            (flags.get("minn", 3u32)?.max(1), flags.get("maxn", 6)?, flags.get("bucket", 2_000_000)?);
        if min <= max && buckets > 0 {
            settings.subwords = format!("{min}-{max}")
                .parse()
                .map_err(|why| Error::Setting(format!("-maxn cannot be {max}: {why}")))?;
            settings.buckets = buckets;
        }
        if flags.get("wordNgrams", 1)? != 1 {
            return Err(Error::Setting(
                "-wordNgrams above 1 is not supported; fastText uses it only in classifiers".into(),
            ));
        }
        // The rate falls at every step, and progress is always shown.
        flags.get("lrUpdateRate", 100).and(flags.get("verbose", 2))?;
        let saves_contexts = flags.path("saveOutput").is_some();
        if saves_contexts && settings.objective == Objective::HierarchicalSoftmax {
            return Err(Error::Setting(
                "-saveOutput is not supported with -loss hs, whose outputs are not words".into(),
            ));
        }
        // This brings the defaults that go with them.
        config.set("subwords", config.settings.subwords)?;
        config.start_from = flags.path("pretrainedVectors");
        let stem = flags.required("output")?;
        let [bin, vec, output] = ["bin", "vec", "output"].map(|extension| stem.with_added_extension(extension));
        config.check_outputs([&bin, &vec].into_iter().chain(saves_contexts.then_some(&output)))?;
        train(config, &bin, console, |model| {
            let vectors = Vectors::of(model, Matrix::Target)?;
            vectors.export(&bin, Format::Fasttext)?;
            vectors.export(vec, Format::Word2vecText)?;
            if saves_contexts {
                Vectors::of(model, Matrix::Context)?.export(output, Format::Word2vecText)
            } else {
                Ok(())
            }
        })
    }
}
