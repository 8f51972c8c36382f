//! `firth similar`, `analogy`, `score`, `odd`, `vector` and `prompt`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;

use clap::{Arg, Args};

use crate::cli::arguments::encoder::{EncoderFlags, Shown};
use crate::cli::arguments::source::{self, Source};
use crate::cli::arguments::titles::Show;
use crate::cli::embeddings::batch::{self, Splitter, split_at_tabs};
use crate::cli::embeddings::encoded::EncoderSession;
use crate::cli::embeddings::session::{Answer, FileWatch, Question, Session, split};
use crate::cli::terminal::console::{Console, print_now};
use crate::{Config, Device, Embedder, Encoder, Error, Finder, Metric, Result, Search};

const PROMPT_HELP: &str = "\
king - man + woman        the nearest words
:analogy man king woman   A is to B as C is to what?
:score cat dog            the score of a pair
:odd tea coffee car       the odd one out, first
:vector any text          its vector
:quit
";

#[derive(Args)]
pub struct Query {
    #[command(flatten)]
    session: Options,

    #[arg(required_unless_present = "batch", value_name = "WORD")]
    words: Vec<OsString>,

    /// Read a query from each line of standard input
    #[arg(long, conflicts_with = "words")]
    batch: bool,

    /// Where a batch is searched: auto, cpu, gpu, or an index or part of a name from `firth devices`
    #[arg(long, default_value = "auto", conflicts_with = "words")]
    device: Device,

    /// With a transformer, take the word as it stands in this sentence; once for each word
    #[arg(long = "in", value_name = "SENTENCE", conflicts_with = "batch")]
    sentences: Vec<String>,

    #[command(flatten)]
    show: Show,

    #[command(flatten)]
    encoder_flags: EncoderFlags,
}

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    source: Source,

    /// How many words to list [default: 10]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    /// How vectors compare
    #[arg(long, value_enum, ignore_case = true, default_value = "cosine")]
    metric: Metric,

    /// Multiply cosines (3CosMul) and not add vectors (3CosAdd)
    #[arg(long, conflicts_with = "metric")]
    multiply: bool,

    /// Let the words of the query be answers
    #[arg(long)]
    allow_given: bool,

    /// Look only among these words: a file, or a,b,c
    #[arg(long, value_name = "LIST")]
    among: Option<String>,
}

/// Hides the flags of the queries that take an encoder.
pub fn without_encoders(flag: Arg) -> Arg {
    let hidden =
        flag.is_hide_set() || ["sentences", "layer", "prompt", "prompt_name"].contains(&flag.get_id().as_str());
    flag.hide(hidden)
}

/// Hides the flags of the queries that list words.
pub fn without_lists(flag: Arg) -> Arg {
    let hidden =
        ["top", "multiply", "allow_given", "among", "device", "show", "titles"].contains(&flag.get_id().as_str());
    flag.hide(hidden)
}

pub fn without_lists_or_metric(flag: Arg) -> Arg {
    if flag.get_id() == "metric" { flag.hide(true) } else { without_lists(flag) }
}

impl Options {
    fn open(&self) -> Result<Session> {
        let among = self.among.as_deref().map(source::words).transpose()?;
        let file = FileWatch::new(&self.source.model);
        let vectors = self.source.open()?;
        let mut search = Search::top(self.top.map_or(10, NonZeroUsize::get));
        search.metric = self.metric;
        search.multiply = self.multiply;
        search.allow_given = self.allow_given;
        search.among = among.map(|words| vectors.positions(&words)).transpose()?;
        Ok(Session { embedder: Embedder::centroids(vectors.clone()), vectors, search, file })
    }

    fn check_usable_for(&self, question: Question) -> Result<()> {
        let has_list_flags = self.top.is_some() || self.multiply || self.allow_given || self.among.is_some();
        let is_usable = match question {
            Question::Similar | Question::Analogy => true,
            Question::Score => !has_list_flags,
            Question::Odd | Question::Vector => !has_list_flags && self.metric == Metric::Cosine,
        };
        if is_usable {
            return Ok(());
        }
        Err(Error::Setting(
            "--top, --multiply, --allow-given and --among are for similar and analogy, and --metric also for score"
                .into(),
        ))
    }

    pub fn prompt(self, console: &Console) -> Result<()> {
        let mut session = self.open()?;
        let is_typed = io::stdin().is_terminal();
        tracing::info!("{} words; :help lists the queries", session.vectors.len());
        let show_prompt = || {
            if is_typed {
                eprint!("> ");
            }
        };
        show_prompt();
        let mut lines = batch::lines()?;
        while let Some(block) = lines.next_block()? {
            for (_, line) in block.lines() {
                let words = split(line);
                let (question, words) = match &words[..] {
                    [b":quit" | b":q", ..] => return Ok(()),
                    [b":analogy", rest @ ..] => (Question::Analogy, rest),
                    [b":score", rest @ ..] => (Question::Score, rest),
                    [b":odd", rest @ ..] => (Question::Odd, rest),
                    [b":vector", rest @ ..] => (Question::Vector, rest),
                    [word, ..] if word.starts_with(b":") && session.vectors.position(word).is_none() => {
                        console.print(&PROMPT_HELP, || PROMPT_HELP)?;
                        continue;
                    }
                    all => (Question::Similar, all),
                };
                match self.reopen_if_changed(&mut session).and_then(|()| session.answer(question, words)) {
                    Ok(answer) => print_now(&console.shown(&answer, || answer.text()))?,
                    Err(error) => console.fail(&error),
                }
            }
            show_prompt();
        }
        Ok(())
    }

    fn reopen_if_changed(&self, session: &mut Session) -> Result<()> {
        if session.file.has_changed() {
            tracing::info!("{} has changed, so it is opened again", self.source.model.display());
            *session = self.open()?;
        }
        Ok(())
    }
}

impl Query {
    pub fn run(self, question: Question, console: &Console) -> Result<()> {
        self.session.check_usable_for(question)?;
        if self.show.show.is_some() && (self.batch || !matches!(question, Question::Similar | Question::Analogy)) {
            return Err(Error::Setting("--show is for one query of similar or analogy".into()));
        }
        let Options { source, metric, .. } = &self.session;
        if Encoder::recognises(&source.model) {
            EncoderSession::check(question)?;
            source.selection.check_unused()?;
            let encoder = self.encoder_flags.open(&source.model, None, Shown::Downloads, console)?;
            let session = EncoderSession { encoder, metric: *metric, sentences: &self.sentences };
            let answer = |texts: &[&[u8]]| session.answer(question, texts);
            return self.ask(&answer, split_at_tabs, &FileWatch::new(&source.model), console);
        }
        self.encoder_flags.check_unused()?;
        if !self.sentences.is_empty() {
            return Err(Error::Setting(
                "--in is for a transformer; a static vector is the same in every sentence".into(),
            ));
        }
        let session = self.session.open()?;
        if self.show.show.is_some() {
            let mut config = Config::default();
            session.vectors.lend_layout(&mut config);
            let words: Vec<&[u8]> = self.words.iter().map(|word| word.as_encoded_bytes()).collect();
            if let Answer::Words(found) = session.answer(question, &words)? {
                return self.show.print(&found, "word", self.show.read(&config)?.as_ref(), console);
            }
        }
        if !self.batch || !matches!(question, Question::Similar | Question::Analogy) {
            let split = if question == Question::Score { split_at_tabs } else { split };
            return self.ask(&|words| session.answer(question, words), split, &session.file, console);
        }
        let finder = Finder::new(&session.vectors, &session.search, &self.device)?;
        batch::run(
            &|queries| session.list_many(&finder, question, queries),
            split,
            &session.file,
            &source.model,
            console,
        )
    }

    fn ask(
        &self,
        answer: &dyn Fn(&[&[u8]]) -> Result<Answer>,
        split: Splitter,
        file: &FileWatch,
        console: &Console,
    ) -> Result<()> {
        if self.batch {
            let each = |queries: &[Vec<&[u8]>]| Ok(queries.iter().map(|words| answer(words)).collect());
            return batch::run(&each, split, file, &self.session.source.model, console);
        }
        let answer = answer(&self.words.iter().map(|word| word.as_encoded_bytes()).collect::<Vec<_>>())?;
        console.print(&answer, || answer.text())
    }
}
