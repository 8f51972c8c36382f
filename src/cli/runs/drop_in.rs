//! `firth word2vec` and `firth fasttext`: those tools' flags, defaults and output files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;

use crate::cli::analysis::fasttext_queries;
use crate::cli::terminal::console::{Console, print_now};
use crate::{Config, Corpus, Error, Format, Matrix, Method, Model, Objective, Result, Vectors};

const WORD2VEC: &str = "train output size window sample hs negative threads iter min-count alpha classes debug binary save-vocab read-vocab cbow device";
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
    config.run.checkpoint_every = 0.0;
    let trained = crate::cli::runs::train::train(&config, console).and_then(|report| Ok((report, Model::open(&path)?)));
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
    crate::files::write_file(path, &text)
}

impl DropIn {
    /// Whether fastText's `-verbose 0` or word2vec's `-debug 0` is given.
    pub fn is_quiet(&self) -> bool {
        self.arguments.windows(2).any(|pair| ["-verbose", "-debug"].contains(&&*pair[0]) && pair[1] == "0")
    }

    fn asks_for_help(&self) -> bool {
        self.arguments.iter().any(|argument| ["-h", "-help", "--help"].contains(&argument.as_str()))
    }

    pub fn word2vec(self, console: &Console) -> Result<()> {
        if self.asks_for_help() {
            return print_now(format!("The flags are -{}\n", WORD2VEC.replace(' ', " -")).as_bytes());
        }
        let flags = Flags::parse(&self.arguments, WORD2VEC)?;
        let mut config = Config { corpus: vec![flags.required("train")?], ..Default::default() };
        // Scripts name more threads than most machines have, which would only slow them.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        config.run.threads = Some(flags.get("threads", 12)?.min(cores));
        config.run.device = flags.get("device", crate::Device::Auto)?;
        config.read_verbatim();
        let settings = &mut config.settings;
        settings.dim = flags.get("size", 100)?;
        settings.window = flags.get("window", 5)?;
        settings.epochs = flags.get("iter", 5)?;
        settings.min_count = flags.get("min-count", 5)?;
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

    pub fn fasttext(self, console: &Console) -> Result<()> {
        let (command, arguments) = (self.arguments[0].as_str(), &self.arguments[1..]);
        let method = match command {
            "skipgram" => Method::Skipgram,
            "cbow" => Method::Cbow,
            "supervised" => Method::Classifier,
            query => return fasttext_queries::run(query, arguments),
        };
        if self.asks_for_help() {
            let usage = format!("usage: firth fasttext {command} -input FILE -output NAME [FLAGS]\n");
            return print_now((usage + &crate::fasttext::usage(method)).as_bytes());
        }
        let mut flags = Flags::parse_any(arguments)?;
        let stem = flags.required("output")?;
        flags.required("input")?;
        flags.0.remove("output");
        let saves_outputs = flags.0.remove("saveOutput").is_some();
        let mut config = Config::default();
        crate::fasttext::keys(method, &flags.0)?.iter().try_for_each(|(key, value)| config.set(key, value))?;
        config.read_verbatim();
        if saves_outputs && config.settings.objective == Objective::HierarchicalSoftmax {
            let problem = "-saveOutput is not supported with -loss hs, whose outputs are not words or labels";
            return Err(Error::Setting(problem.into()));
        }
        let [bin, vec, output] = ["bin", "vec", "output"].map(|extension| stem.with_added_extension(extension));
        config.check_outputs([&bin, &vec].into_iter().chain(saves_outputs.then_some(&output)))?;
        train(config, &bin, console, |model| {
            let vectors = Vectors::of(model, Matrix::Target)?;
            vectors.export(&bin, Format::Fasttext)?;
            vectors.export(vec, Format::Word2vecText)?;
            if !saves_outputs {
                return Ok(());
            }
            let outputs = match vectors.classifier() {
                Some(classifier) => classifier.label_vectors()?,
                None => Vectors::of(model, Matrix::Context)?,
            };
            outputs.export(output, Format::Word2vecText)
        })
    }
}
