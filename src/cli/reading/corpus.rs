//! `firth vocab` and `phrases`.

use clap::{ArgMatches, Args};
use serde_json::json;

use crate::cli::arguments::job::ConfigFlags;
use crate::cli::terminal::console::{Console, table};
use crate::files::{Cell, ColumnKind, check_ending};
use crate::{Corpus, Result};

#[derive(Args)]
pub struct Survey {
    #[command(flatten)]
    job: ConfigFlags,

    /// Print only the first N
    #[arg(long, value_name = "N", help_heading = None)]
    top: Option<usize>,
}

// A config's own output is its model, so only the flag says where these commands write.
impl Survey {
    pub fn vocab(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        let mut config = self.job.resolve(matches)?;
        config.choose_tokenizer()?;
        let output = self.job.flags.output;
        output.iter().for_each(|path| console.expect_output(path));
        let corpus =
            output.as_ref().map_or_else(|| Corpus::read(&config), |path| Corpus::save_vocabulary(&config, path))?;
        tracing::info!("{} words in {} tokens", corpus.counts().len(), corpus.token_count());
        let shown = || corpus.counts().take(self.top.unwrap_or(if output.is_some() { 0 } else { usize::MAX }));
        if !console.json {
            let columns = [("word", ColumnKind::Text), ("count", ColumnKind::Count)];
            return console.print_rows(&columns, |table| {
                shown().try_for_each(|(word, count)| table.add(&[Cell::Text(word), Cell::Integer(count.into())]))
            });
        }
        let words: Vec<_> =
            shown().map(|(word, count)| json!({ "word": String::from_utf8_lossy(word), "count": count })).collect();
        console.print(
            &json!({ "vocabulary": corpus.counts().len(), "corpus_words": corpus.token_count(), "words": words }),
            String::new,
        )
    }

    pub fn phrases(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        let mut config = self.job.resolve(matches)?;
        if let Some(path) = &self.job.flags.output {
            check_ending(path, "txt", "the joined corpus, which is plain text")?;
        }
        config.choose_tokenizer()?;
        config.settings.phrases = config.settings.phrases.max(1);
        let output = self.job.flags.output;
        output.iter().for_each(|path| console.expect_output(path));
        let mut phrases = output
            .as_ref()
            .map_or_else(|| Ok(Corpus::read(&config)?.phrases().to_vec()), |path| Corpus::rewrite(&config, path))?;
        tracing::info!("found {} phrases", phrases.len());
        phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.count));
        phrases.truncate(self.top.unwrap_or(if output.is_some() { 20 } else { usize::MAX }));
        let rows =
            phrases.iter().map(|found| [found.count.to_string(), format!("{:.3}", found.score), found.phrase.clone()]);
        console.print(&phrases, || table([["count", "score", "phrase"].map(String::from)].into_iter().chain(rows)))
    }
}
