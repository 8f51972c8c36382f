//! Settings from flags over a config file, for the commands that read a corpus.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, Id};

use super::reading::{only_texts, without_ids};
use crate::config::SEQUENCES;
use crate::{Config, Input, Method, Result, Settings};

#[derive(Args)]
pub struct ConfigFlags {
    /// Read settings from a TOML file; flags win over it
    #[arg(long = "config", value_name = "FILE.toml")]
    file: Option<PathBuf>,

    #[command(flatten)]
    pub flags: Config,
}

impl ConfigFlags {
    /// Flags, over the file, over a preset, over the settings of a model that is being continued, over the defaults
    /// for the kind of data.
    pub fn resolve(&self, matches: &ArgMatches) -> Result<Config> {
        let settings = &self.flags.settings;
        let has_bundle = matches.contains_id("preset")
            || self.flags.reads_sequences()
            || settings.model.has_labels()
            || (settings.model == Method::Cbow && settings.subwords != Settings::default().subwords);
        if self.file.is_none() && self.flags.start_from.is_none() && !has_bundle {
            let mut config = self.flags.clone();
            config.note_named(typed_keys(matches));
            return Ok(config);
        }
        Config::resolve(|base| {
            let mut config = self.file.iter().try_fold(base, Config::overlay)?;
            apply_typed(&mut config, &self.flags, matches)?;
            Ok(config)
        })
    }
}

/// Takes from `flags` the settings that were really typed, and not those at their defaults.
pub fn apply_typed(config: &mut Config, flags: &Config, matches: &ArgMatches) -> Result<()> {
    config.override_with(flags, typed_keys(matches).iter().map(String::as_str))
}

pub fn typed_keys(matches: &ArgMatches) -> Vec<String> {
    let is_typed = |id: &&Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
    let typed = matches.ids().filter(|id| is_setting(id) && !is_input(id)).filter(is_typed);
    typed.map(|id| id.as_str().replace('_', "-")).collect()
}

fn is_setting(id: &Id) -> bool {
    static ALL: LazyLock<Command> = LazyLock::new(|| Config::augment_args(Command::new("firth")));
    ALL.get_arguments().any(|flag| flag.get_id() == id)
}

fn is_input(id: &Id) -> bool {
    static ALL: LazyLock<Command> = LazyLock::new(|| Input::augment_args(Command::new("firth")));
    ALL.get_arguments().any(|flag| flag.get_id() == id)
}

fn makes_words(flag: &Arg) -> bool {
    Settings::WORD_KEYS.contains(&flag.get_long().unwrap_or_default())
}

fn is_for_reading(flag: &Arg) -> bool {
    let is_of_sequences = flag.get_help_heading() == Some(SEQUENCES) && flag.get_id() != "future";
    is_input(flag.get_id()) || makes_words(flag) || is_of_sequences || is_among(flag, "documents seed")
}

fn is_among(flag: &Arg, ids: &str) -> bool {
    ids.split(' ').any(|id| id == flag.get_id())
}

/// Hides the flags that have no bearing on a generated corpus and a run that is not saved.
pub fn only_computing(flag: Arg) -> Arg {
    let others = "epochs reproducible cache checkpoint_every resume restart metrics eval eval_column eval_label rank_by corpus_digest forget future weighting distance_weight context_smoothing shift singular_exponent drop_top x_max memory word_vectors merge_every";
    let hidden = is_for_reading(&flag) && flag.get_id() != "seed" || is_among(&flag, others);
    flag.hide(hidden)
}

/// Hides the flags that have no bearing on reading a corpus.
pub fn only_reading(flag: Arg) -> Arg {
    let hidden = !is_for_reading(&flag) && !is_among(&flag, "file corpus output threads temp_dir cache top");
    flag.hide(hidden)
}

/// Refuses the settings that have no bearing on a distillation.
pub fn only_distilling(flag: Arg) -> Arg {
    let is_usable = makes_words(&flag)
        || is_among(&flag, "corpus output dim seed threads temp_dir cache checkpoint_every resume restart");
    if is_input(flag.get_id()) {
        without_ids(only_texts(flag))
    } else if is_setting(flag.get_id()) && !is_usable {
        flag.hide(true).conflicts_with("encoder")
    } else {
        flag
    }
}

/// Hides the flags whose values each run of a sweep has of its own.
pub fn without_what_sweeps_set(flag: Arg) -> Arg {
    let hidden = ["metrics", "resume", "restart"].contains(&flag.get_id().as_str());
    flag.hide(hidden)
}
