//! `firth similar`, `analogy`, `score`, `odd`, `vector` and `prompt`.

use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal};
use std::num::NonZeroUsize;

use clap::Args;
use firth::{Embedder, Error, Metric, Neighbour, Result, Search, Vectors};
use serde::Serialize;
use serde_json::json;

use crate::console::{Console, table};
use crate::source::{self, Source};

const PROMPT_HELP: &str = "\
king - man + woman        the nearest words
:analogy man king woman   A is to B as C is to what?
:score cat dog            the score of a pair
:odd tea coffee car       the odd one out, first
:vector any text          its vector
:quit
";

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Similar,
    Analogy,
    Score,
    Odd,
    Vector,
}

#[derive(Args)]
pub struct Query {
    #[command(flatten)]
    session: Options,

    #[arg(required_unless_present = "batch", value_name = "WORD")]
    words: Vec<OsString>,

    /// Read a query from each line of standard input
    #[arg(long, conflicts_with = "words")]
    batch: bool,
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

struct Session {
    vectors: Vectors,
    embedder: Embedder,
    search: Search,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Words(Vec<Neighbour>),
    Score { score: f32 },
    Vector(Vec<f32>),
}

impl Answer {
    fn text(&self) -> String {
        match self {
            Self::Words(found) => neighbours(found),
            Self::Score { score } => format!("{score:.4}\n"),
            Self::Vector(values) => values.iter().map(f32::to_string).collect::<Vec<_>>().join(" ") + "\n",
        }
    }
}

pub fn neighbours(found: &[Neighbour]) -> String {
    table(found.iter().map(|neighbour| [neighbour.word.clone(), format!("{:.4}", neighbour.score)]))
}

impl Options {
    fn open(&self) -> Result<Session> {
        let among = self.among.as_deref().map(source::words).transpose()?;
        let vectors = self.source.open()?;
        let mut search = Search::top(self.top.map_or(10, NonZeroUsize::get));
        (search.metric, search.multiply, search.allow_given) = (self.metric, self.multiply, self.allow_given);
        search.among = among.map(|words| vectors.positions(&words)).transpose()?;
        Ok(Session { embedder: Embedder::centroids(vectors.clone()), vectors, search })
    }

    pub fn prompt(self, console: &Console) -> Result<()> {
        let (session, is_typed) = (self.open()?, io::stdin().is_terminal());
        tracing::info!("{} words; :help lists the queries", session.vectors.len());
        let mut lines = input();
        loop {
            if is_typed {
                eprint!("> ");
            }
            let Some(line) = lines.next().transpose()? else { return Ok(()) };
            let words = split(&line);
            let (question, words) = match words.split_first() {
                None => continue,
                Some((&(b":quit" | b":q"), _)) => return Ok(()),
                Some((&b":analogy", rest)) => (Question::Analogy, rest),
                Some((&b":score", rest)) => (Question::Score, rest),
                Some((&b":odd", rest)) => (Question::Odd, rest),
                Some((&b":vector", rest)) => (Question::Vector, rest),
                Some((word, _)) if word.starts_with(b":") && session.vectors.position(word).is_none() => {
                    console.print(&PROMPT_HELP, || PROMPT_HELP)?;
                    continue;
                }
                _ => (Question::Similar, &words[..]),
            };
            match session.answer(question, words) {
                Ok(answer) => console.print(&answer, || answer.text())?,
                Err(error) => console.fail(&error),
            }
        }
    }
}

impl Query {
    pub fn run(self, question: Question, console: &Console) -> Result<()> {
        let Options { top, metric, multiply, allow_given, among, .. } = &self.session;
        let lists = matches!(question, Question::Similar | Question::Analogy);
        if !lists
            && (top.is_some()
                || *multiply
                || *allow_given
                || among.is_some()
                || *metric != Metric::Cosine && question != Question::Score)
        {
            return Err(Error::Setting(
                "--top, --multiply, --allow-given and --among are for similar and analogy, and --metric also for score"
                    .into(),
            ));
        }
        let session = self.session.open()?;
        if !self.batch {
            let answer =
                session.answer(question, &self.words.iter().map(|word| word.as_encoded_bytes()).collect::<Vec<_>>())?;
            return console.print(&answer, || answer.text());
        }
        let (mut all, mut failed) = (Vec::new(), 0);
        for (at, line) in (1..).zip(input()) {
            let line = line?;
            let words = split(&line);
            let query = String::from_utf8_lossy(&words.join(&b' ')).into_owned();
            match session.answer(question, &words) {
                _ if words.is_empty() => {}
                Ok(answer) if console.json => all.push(json!({ "query": query, "answer": answer })),
                Ok(Answer::Words(found)) => console.print(&(), || {
                    found.iter().map(|near| format!("{query}\t{}\t{:.4}\n", near.word, near.score)).collect::<String>()
                })?,
                Ok(answer) => console.print(&(), || format!("{query}\t{}", answer.text()))?,
                Err(error) => {
                    tracing::warn!("line {at}: {error}");
                    all.push(json!({ "query": query, "error": error.to_string() }));
                    failed += 1;
                }
            }
        }
        console.print(&all, String::new)?;
        if failed == 0 { Ok(()) } else { Err(Error::Data(format!("{failed} queries failed, for the reasons above"))) }
    }
}

fn input() -> impl Iterator<Item = Result<Vec<u8>>> {
    io::stdin()
        .lock()
        .split(b'\n')
        .map(|line| line.map_err(|error| Error::Data(format!("cannot read standard input: {error}"))))
}

fn split(line: &[u8]) -> Vec<&[u8]> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect()
}

impl Session {
    fn answer(&self, question: Question, words: &[&[u8]]) -> Result<Answer> {
        let Self { vectors, search, embedder } = self;
        let text = words.join(&b' ');
        Ok(match (question, words) {
            (Question::Similar, _)
                if vectors.position(&text).is_some() && !split(&text).iter().any(is_sign)
                    || words.len() == 1 && is_sign(&words[0]) =>
            {
                Answer::Words(vectors.search(&[text], &[], search)?)
            }
            (Question::Similar, _) => {
                let [plus, minus] = terms(&split(&text));
                Answer::Words(vectors.search(&plus, &minus, search)?)
            }
            (Question::Analogy, &[a, b, c]) => Answer::Words(vectors.search(&[b, c], &[a], search)?),
            (Question::Score, &[a, b]) => Answer::Score { score: vectors.score(a, b, search.metric)? },
            (Question::Odd, [_, _, _, ..]) => Answer::Words(vectors.odd_one_out(words)?),
            (Question::Vector, _) if split(&text).len() == 1 || vectors.position(&text).is_some() => {
                Answer::Vector(vectors.vector(text)?)
            }
            (Question::Vector, _) => {
                let centroid = Some(embedder.text(&text)).filter(|vector| vector.iter().any(|&value| value != 0.0));
                Answer::Vector(centroid.ok_or_else(|| Error::Data("no word of the text is in the vocabulary".into()))?)
            }
            _ => {
                let wanted = match question {
                    Question::Analogy => "three",
                    Question::Score => "two",
                    _ => "at least three",
                };
                return Err(Error::Setting(format!("this query takes {wanted} words, not {}", words.len())));
            }
        })
    }
}

fn is_sign(word: &&[u8]) -> bool {
    matches!(*word, b"+" | b"-")
}

/// What is added and what is taken away. Words with no sign between them are a phrase.
fn terms(words: &[&[u8]]) -> [Vec<Vec<u8>>; 2] {
    let (mut terms, mut is_minus) = ([Vec::new(), Vec::new()], false);
    for run in words.chunk_by(|a, b| !is_sign(a) && !is_sign(b)) {
        if is_sign(&run[0]) {
            is_minus = run[0] == b"-";
        } else {
            terms[usize::from(is_minus)].push(run.join(&b' '));
        }
    }
    terms
}
