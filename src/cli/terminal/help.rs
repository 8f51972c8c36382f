//! The first help that a newcomer sees: the commands by their jobs, and the everyday flags of `train`.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Everyday", &["train", "similar", "classify", "recommend", "search", "eval", "export", "info", "demo"]),
    ("Ask about words", &["analogy", "score", "odd", "vector", "neighbours", "prompt", "contexts", "terms"]),
    ("Texts", &["infer", "duplicates", "vocab", "phrases"]),
    ("Other ways to train", &["sweep", "distil", "word2vec", "fasttext"]),
    ("Studies and pictures", &["plot", "report", "bias", "change", "align", "senses"]),
    ("This machine", &["devices", "bench", "completions"]),
];

pub const TRAIN: &str = "\
Train a model on text, labelled texts, a table or a graph

  firth train corpus.txt -o words.firth --lowercase
  firth train labelled.txt -o topics.firth --model classifier
  firth train tickets.csv -o topics.firth --model classifier --column text --label topic
  firth train events.csv -o items.firth --column item --group-by user --order-by time
  firth train edges.txt -o nodes.firth --graph

  -o, --output MODEL   Where to save the model
  --model NAME         skipgram (the default), cbow, classifier, pv-dbow, glove and others
  --preset fast|best   Settings for speed, or for quality
  --dim N              The length of each vector
  --epochs N           Passes over the corpus
  --min-count N        Leave out words seen fewer times than this
  --hold-out SHARE     Score on this share of the labelled texts, users or edges
  --device NAME        auto, cpu or gpu
  --reproducible       On the CPU, give the same bytes in every run
  --resume             Continue from the checkpoint of a run that was stopped
  --config FILE.toml   Read settings from a file
  --print-config       Show every setting that the run would have, and stop

`firth train --help` has all the flags.
";

/// Lists the commands under headings.
pub fn with_groups(command: Command) -> Command {
    let styles = command.get_styles();
    let (heading_style, name_style) = (styles.get_header(), styles.get_literal());
    let mut template = StyledStr::from("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        // Writing to memory cannot fail.
        let _ = writeln!(template, "\n{heading_style}{heading}:{heading_style:#}");
        for member in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let (name, about) = (member.get_name(), member.get_about().cloned().unwrap_or_default());
            let _ = writeln!(template, "  {name_style}{name:12}{name_style:#} {about}");
        }
    }
    let _ = write!(template, "\n{heading_style}Options:{heading_style:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}
