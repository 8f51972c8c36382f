//! The flags of `train` that say how a corpus is read, for the other commands that read one.

use std::ffi::OsString;
use std::marker::PhantomData;
use std::sync::LazyLock;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use firth::{Config, ReadingPart, Result};

/// What a command reads.
pub trait Kind {
    const PARTS: &[ReadingPart];
    /// That of the flags in the help.
    const HEADING: &str;
    const READS_SEQUENCES: bool = false;
    /// The keys of those parts that have no bearing on it.
    const LEFT_OUT: &[&str] = &[];
}

/// Lines of text, as they stand.
pub struct Lines;
/// Text, for its vocabulary.
pub struct Words;
pub struct Documents;
/// Events, edges or labelled texts to score on.
pub struct Sequences;
/// Events, as the users' histories.
pub struct Histories;

impl Kind for Lines {
    const PARTS: &[ReadingPart] = &[ReadingPart::Files, ReadingPart::Text];
    const HEADING: &str = "Reading the corpus";
}

impl Kind for Words {
    const PARTS: &[ReadingPart] = ReadingPart::WORDS;
    const HEADING: &str = "Reading the corpus";
}

impl Kind for Documents {
    const PARTS: &[ReadingPart] = &[ReadingPart::Files, ReadingPart::Text, ReadingPart::Documents, ReadingPart::Tokens];
    const HEADING: &str = "Reading the documents; a firth model knows its own tokens";
}

impl Kind for Sequences {
    const PARTS: &[ReadingPart] = &[ReadingPart::Files, ReadingPart::Text, ReadingPart::Labels, ReadingPart::Sequences];
    const HEADING: &str = "Events, edges and labelled texts, by default as a firth model's corpus was read";
    const READS_SEQUENCES: bool = true;
}

impl Kind for Histories {
    const PARTS: &[ReadingPart] = &[ReadingPart::Files, ReadingPart::Sequences];
    const HEADING: &str = "Reading the events, by default as a firth model's corpus was read";
    const READS_SEQUENCES: bool = true;
    const LEFT_OUT: &[&str] = &["graph", "directed", "weighted", "adjacency", "bipartite", "hold-out", "session-gap"];
}

/// The flags that were typed.
pub struct Reading<K> {
    keys: Vec<String>,
    values: Box<Config>,
    kind: PhantomData<K>,
}

impl<K: Kind> Reading<K> {
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    pub fn over(&self, mut config: Config) -> Result<Config> {
        config.override_with(&self.values, self.keys.iter().map(String::as_str))?;
        Ok(config)
    }

    fn flags() -> Vec<Arg> {
        let mut keys = ReadingPart::keys(K::PARTS);
        keys.retain(|key| !K::LEFT_OUT.contains(&key.as_str()));
        let is_offered = |flag: &&Arg| {
            let is_of_sequences = flag.get_help_heading() == Some(firth::SEQUENCES);
            keys.iter().any(|key| flag.get_long() == Some(key)) && (K::READS_SEQUENCES || !is_of_sequences)
        };
        let placed = |flag: &Arg| flag.clone().help_heading(K::HEADING).allow_negative_numbers(true);
        ALL_FLAGS.get_arguments().filter(is_offered).map(placed).collect()
    }
}

/// Built once, since every start of firth sets up all commands.
static ALL_FLAGS: LazyLock<Command> =
    LazyLock::new(|| Config::augment_args(Command::new("firth").no_binary_name(true)));

impl<K: Kind> Args for Reading<K> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::flags())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<K: Kind> FromArgMatches for Reading<K> {
    /// A `Config` can be made only from all of its flags, so the typed ones are parsed again among those.
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let (mut keys, mut typed) = (Vec::new(), Vec::new());
        for flag in Self::flags() {
            let (id, key) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let mut argument = OsString::from(format!("--{key}="));
                argument.extend(matches.get_raw(id).into_iter().flatten());
                keys.push(key.into());
                typed.push(argument);
            }
        }
        let values = Config::from_arg_matches(&ALL_FLAGS.clone().try_get_matches_from(typed)?)?;
        Ok(Self { keys, values: Box::new(values), kind: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
