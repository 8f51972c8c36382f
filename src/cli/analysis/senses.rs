//! `firth senses`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::encoder::{EncoderFlags, Shown};
use crate::cli::arguments::output::check_outputs;
use crate::cli::arguments::reading::{only_texts, without_ids};
use crate::cli::terminal::console::Console;
use crate::{Config, Figure, Input, Projection, Result, SenseOptions, Senses};

/// On each side of the word, in an example.
const WORDS_SHOWN: usize = 6;

#[derive(Args)]
#[command(mut_args = only_texts, mut_args = without_ids)]
pub struct FindSenses {
    /// A transformer: hf:OWNER/NAME, or a folder
    encoder: PathBuf,

    /// The word, in any letter case
    word: String,

    /// The text: files, folders, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,

    /// [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    /// Draw the uses as FILE.svg or FILE.png
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[arg(long, value_enum, ignore_case = true, default_value = "pca", requires = "output")]
    by: Projection,

    /// How many groups to make [default: the number from 2 to 6 that separates the uses best]
    #[arg(long, value_name = "N")]
    senses: Option<usize>,

    /// The most uses to draw from the corpus
    #[arg(long, value_name = "N", default_value_t = SenseOptions::default().uses)]
    uses: usize,

    /// How many uses to show of each sense
    #[arg(long, value_name = "N", default_value = "3")]
    top: usize,

    /// Which uses are drawn
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,

    #[command(flatten)]
    encoder_flags: EncoderFlags,

    #[command(flatten)]
    input: Input,
}

impl FindSenses {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut config = Config { corpus: self.corpus, input: self.input, ..Default::default() };
        config.run.threads = self.threads;
        config.settings.seed = self.seed;
        check_outputs(console, &self.output, &config.corpus)?;
        self.output.iter().try_for_each(Figure::check_name)?;
        let options = SenseOptions { uses: self.uses, senses: self.senses, ..Default::default() };

        let encoder = self.encoder_flags.open(&self.encoder, config.run.threads, Shown::DownloadsAndTexts, console)?;
        let found = Senses::find(&encoder, &self.word, &config, &options)?;
        if let Some(output) = &self.output {
            Figure::senses(&found, self.by)?.save(output)?;
        }
        console.print(&found, || describe(&found, self.top))
    }
}

fn describe(found: &Senses, top: usize) -> String {
    let drawn: usize = found.senses.iter().map(|sense| sense.uses.len()).sum();
    let Senses { word, occurrences, separation, .. } = found;
    let mut text = format!("{drawn} of {occurrences} uses of {word}, with a separation of {separation:.2}\n");
    for sense in &found.senses {
        text += &format!("\n{:.0}%  {}\n", 100.0 * sense.uses.len() as f64 / drawn as f64, sense.words.join(", "));
        text.extend(sense.uses.iter().take(top).map(|one| format!("  {}\n", one.excerpt(WORDS_SHOWN))));
    }
    text
}
