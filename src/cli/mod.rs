//! The command line: it parses arguments, calls the library and prints.

mod analysis;
mod arguments;
mod embeddings;
mod reading;
mod runs;
mod terminal;

use std::time::Duration;

use analysis::{bias, change, classify, documents, eval, plot, recommend, search, senses};
use arguments::{job, source};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use embeddings::session::Question;
use embeddings::{export, inspect, lists, query};
use reading::corpus;
use runs::{bench, demo, distil, drop_in, report, sweep, train};
use terminal::console::{self, Console, print_now};
use terminal::{help, signals};

use crate::basics::ranks::{Launch, Ranks};
use crate::{Error, Result};

/// Fast, repeatable word embeddings on any GPU or CPU.
#[derive(Parser)]
#[command(
    name = "firth",
    version,
    args_override_self = true,
    after_help = "New here? Try `firth demo`. `firth COMMAND -h` explains a command."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    console: console::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model on text, labelled texts, a table or a graph
    #[command(allow_negative_numbers = true)]
    Train(Box<train::Train>),
    /// Train a grid of settings from one config, and rank them
    #[command(mut_args = job::without_what_sweeps_set)]
    Sweep(Box<sweep::Sweep>),
    /// Learn static vectors for a corpus's words from a pretrained encoder
    #[command(alias = "distill")]
    Distil(Box<distil::Distil>),
    /// Count a corpus's words
    #[command(mut_args = job::only_reading, mut_arg("output", |flag| flag.value_name("FILE").help("Save the counts, for `train --vocab`")))]
    Vocab(Box<corpus::Survey>),
    /// Find collocations such as new_york
    #[command(allow_negative_numbers = true, mut_args = job::only_reading)]
    #[command(mut_arg("output", |flag| flag.value_name("FILE").help("Write the corpus with its phrases joined")))]
    #[command(mut_arg("phrases", |flag| flag.visible_alias("passes").default_value("1")))]
    Phrases(Box<corpus::Survey>),
    /// List the words nearest to a word, or to a sum such as: king - man + woman
    #[command(mut_args = query::without_encoders)]
    Similar(query::Query),
    /// A is to B as C is to what?
    #[command(mut_args = query::without_encoders)]
    Analogy(query::Query),
    /// Compare two words or two texts
    #[command(mut_args = query::without_lists, mut_args = source::or_encoder)]
    Score(query::Query),
    /// Find the odd one out of some words
    #[command(mut_args = query::without_lists_or_metric, mut_args = query::without_encoders)]
    Odd(query::Query),
    /// Print a word's vector, or the mean of a sentence's
    #[command(mut_args = query::without_lists_or_metric, mut_args = source::or_encoder)]
    Vector(query::Query),
    /// Write every word's nearest words as a table
    #[command(alias = "neighbors")]
    Neighbours(lists::Neighbours),
    /// List a word's top contexts or documents in a sparse model
    Contexts(lists::Entries),
    /// List a document's top terms in a sparse model
    Terms(lists::Entries),
    /// Load a model once, and answer queries as they are typed
    Prompt(query::Options),
    /// Give texts their labels, with a classifier
    Classify(classify::Classify),
    /// Give new documents their vectors
    Infer(documents::Infer),
    /// Rank documents against texts or other documents
    Search(search::Search),
    /// Find the pairs of documents that are nearly the same
    Duplicates(search::Duplicates),
    /// List the best next items for every user, or after one history
    Recommend(recommend::Recommend),
    /// Score a model on word pairs, analogies, labelled texts, events or edges
    Eval(eval::Eval),
    /// Group a word's uses in a corpus by sense, with an encoder
    Senses(senses::FindSenses),
    /// Measure bias, or remove a direction
    #[command(subcommand)]
    Bias(bias::Bias),
    /// Find the words that moved between periods, or follow one
    Change(change::Change),
    /// Turn one model's vectors into another's space
    Align(change::Align),
    /// Draw words, analogies, change or losses
    Plot(plot::Plot),
    /// Write one HTML page about a model or a sweep
    Report(report::Report),
    /// Train with word2vec.c's flags
    Word2vec(drop_in::DropIn),
    /// Train, test and predict with fastText's commands and flags
    Fasttext(drop_in::DropIn),
    /// Write a model's vectors for other tools
    Export(export::Export),
    /// Describe a model, and check it for damage
    Info(inspect::Info),
    /// List the devices that can train
    Devices,
    /// Train on a generated corpus for a few seconds; needs no file and no network
    Demo(demo::Demo),
    /// Time each stage of training on this machine; needs no file
    #[command(allow_negative_numbers = true, mut_args = job::only_computing)]
    Bench(Box<bench::Bench>),
    /// Print a script that completes firth's commands and flags in a shell
    #[command(after_help = "For bash, put this in ~/.bashrc: source <(firth completions bash)")]
    Completions {
        #[arg(value_enum, ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn run(command: Command, matches: &ArgMatches, console: &Console) -> Result<()> {
    match command {
        Command::Train(train) => train.run(matches, console),
        Command::Sweep(sweep) => sweep.run(matches, console),
        Command::Distil(distil) => distil.run(console),
        Command::Vocab(survey) => survey.vocab(matches, console),
        Command::Phrases(survey) => survey.phrases(matches, console),
        Command::Similar(query) => query.run(Question::Similar, console),
        Command::Analogy(query) => query.run(Question::Analogy, console),
        Command::Score(query) => query.run(Question::Score, console),
        Command::Odd(query) => query.run(Question::Odd, console),
        Command::Vector(query) => query.run(Question::Vector, console),
        Command::Neighbours(neighbours) => neighbours.run(console),
        Command::Contexts(entries) => entries.contexts(console),
        Command::Terms(entries) => entries.terms(console),
        Command::Prompt(options) => options.prompt(console),
        Command::Classify(classify) => classify.run(console),
        Command::Infer(infer) => infer.run(console),
        Command::Search(search) => search.run(matches, console),
        Command::Duplicates(duplicates) => duplicates.run(matches, console),
        Command::Recommend(recommend) => recommend.run(console),
        Command::Senses(senses) => senses.run(console),
        Command::Bias(bias) => bias.run(console),
        Command::Change(change) => change.run(console),
        Command::Align(align) => align.run(console),
        Command::Plot(plot) => plot.run(console),
        Command::Report(report) => report.run(console),
        Command::Word2vec(flags) => flags.word2vec(console),
        Command::Fasttext(flags) => flags.fasttext(console),
        Command::Eval(eval) => eval.run(console),
        Command::Export(export) => export.run(console),
        Command::Info(info) => info.run(console),
        Command::Devices => inspect::devices(console),
        Command::Demo(demo) => demo.run(console),
        Command::Bench(bench) => bench.run(matches, console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "firth", &mut script);
            print_now(&script)
        }
    }
}

/// Runs the command that this process's last arguments give, and returns its exit status. An interpreter's come before them.
pub fn run_command(arguments: usize) -> u8 {
    signals::explain_file_faults();
    let skipped = std::env::args_os().len().saturating_sub(arguments);
    if !cfg!(windows) {
        return parse_and_run(skipped);
    }
    // The main thread's stack is an eighth of this there.
    let thread = std::thread::Builder::new().name("main".into()).stack_size(8 << 20);
    match thread.spawn(move || parse_and_run(skipped)) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => parse_and_run(skipped),
    }
}

fn parse_and_run(skipped: usize) -> u8 {
    // No shell expands `*.txt` on Windows, so `wild` does there.
    let arguments = ["firth".into()].into_iter().chain(wild::args_os().skip(skipped));
    let matches = help::with_groups(Cli::command()).get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let launch = match cli.command {
        Command::Train(_) => Launch::join(),
        Command::Sweep(_) | Command::Distil(_) | Command::Word2vec(_) | Command::Fasttext(_) => {
            Launch::refuse_ranks().map(|()| None)
        }
        _ => Ok(None),
    };
    let ranks = launch.iter().flatten().next().map_or(Ranks::ALONE, |launch| launch.ranks);
    let mut options = cli.console;
    if let Command::Word2vec(drop_in) | Command::Fasttext(drop_in) = &cli.command {
        options.quiet |= drop_in.is_quiet();
    }
    let console = Console::start(options, ranks);
    if matches!(cli.command, Command::Train(_)) && launch.is_ok() && ranks.is_first() {
        Launch::advise(ranks);
    }
    let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    match launch {
        Ok(Some(launch)) => end_together(launch, run(cli.command, matches, &console), &console),
        Ok(None) => end(run(cli.command, matches, &console), &console),
        Err(error) => end(Err(error), &console),
    }
}

/// Shows any error, and returns the exit status.
fn end(result: Result<()>, console: &Console) -> u8 {
    match result {
        Ok(()) => 0,
        Err(Error::Io { source, .. }) if source.kind() == std::io::ErrorKind::BrokenPipe => 0,
        Err(error) => {
            console.fail(&error);
            status_of(&error)
        }
    }
}

fn status_of(error: &Error) -> u8 {
    match error {
        Error::Setting(_) => 2,
        Error::Interrupted(_) => 130,
        _ => 1,
    }
}

/// All ranks know of a finished or an interrupted run. After any other error, the others may be waiting for this one.
fn end_together(launch: Launch, result: Result<()>, console: &Console) -> u8 {
    /// Most errors strike every rank. This lets the first rank tell of it, once, and end the others.
    const HEAD_START: Duration = Duration::from_secs(1);
    let is_first = launch.ranks.is_first();
    let status = match result {
        Err(error @ Error::Interrupted(_)) if !is_first => status_of(&error),
        Ok(()) | Err(Error::Interrupted(_)) => end(result, console),
        Err(_) => {
            if !is_first {
                std::thread::sleep(HEAD_START);
            }
            launch.abort(end(result, console))
        }
    };
    launch.finish();
    status
}
