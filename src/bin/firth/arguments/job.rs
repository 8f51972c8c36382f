//! Settings from flags over a config file, for the commands that read a corpus.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args};
use firth::{Config, Result};

#[derive(Args)]
pub struct Job {
    /// Read settings from a TOML file; flags win over it
    #[arg(long = "config", value_name = "FILE.toml")]
    file: Option<PathBuf>,

    #[command(flatten)]
    pub flags: Config,
}

impl Job {
    /// Flags, over the file, over a preset, over the settings of a model that is being continued, over the defaults.
    pub fn resolve(&self, matches: &ArgMatches) -> Result<Config> {
        let has_bundle = matches.contains_id("preset") || self.flags.reads_sequences();
        if self.file.is_none() && self.flags.start_from.is_none() && !has_bundle {
            return Ok(self.flags.clone());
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
    let known = Config::augment_args(clap::Command::new("firth"));
    let is_setting = |id: &&clap::Id| known.get_arguments().any(|flag| flag.get_id() == *id);
    let typed = matches
        .ids()
        .filter(is_setting)
        .filter(|id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine));
    let keys: Vec<String> = typed.map(|id| id.as_str().replace('_', "-")).collect();
    config.override_with(flags, keys.iter().map(String::as_str))
}

/// Hides the flags that have no bearing on a generated corpus and a run that is not saved.
pub fn only_computing(flag: Arg) -> Arg {
    let hidden = "tokenizer lowercase phrases phrase_score phrase_threshold min_count max_vocab epochs reproducible encoding json_field cache checkpoint_every resume metrics eval documents weighting distance_weight context_smoothing shift singular_exponent drop_top x_max memory id_field word_vectors merge_every token_pattern strip_markup phrase_breaks connectors";
    let hidden =
        hidden.split(' ').any(|id| id == flag.get_id()) || flag.get_help_heading() == Some("Tables and graphs");
    flag.hide(hidden)
}

/// Hides the flags that have no bearing on reading a corpus.
pub fn only_reading(flag: Arg) -> Arg {
    let shown = "file corpus output tokenizer lowercase phrases phrase_score phrase_threshold min_count max_vocab threads temp_dir encoding json_field cache top token_pattern strip_markup phrase_breaks connectors column";
    let hidden = !shown.split(' ').any(|id| id == flag.get_id());
    flag.hide(hidden)
}

/// Hides the flags whose values each run of a sweep has of its own.
pub fn without_what_sweeps_set(flag: Arg) -> Arg {
    let hidden = ["metrics", "resume"].contains(&flag.get_id().as_str());
    flag.hide(hidden)
}
