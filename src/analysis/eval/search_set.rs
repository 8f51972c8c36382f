//! Reading a test of search: a folder with documents, queries and relevance judgements, as TREC's or BEIR's files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use tracing::subscriber::{NoSubscriber, with_default};

use super::Subscore;
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::Opened;
use crate::basics::frame::{CellKind, Frame};
use crate::basics::words::Words;
use crate::config::{Config, DocumentKind};
use crate::reading::source::Source;
use crate::reading::table::{is_json, small};
use crate::reading::text::{trec, whole};

const MAX_MEBIBYTES: u64 = 256;
/// Parts of the names for the query, the document and the grade.
const NAMES_OF_COLUMNS: [[&str; 3]; 3] =
    [["quer", "qid", "topic"], ["doc", "corpus", "pid"], ["score", "rel", "grade"]];

#[derive(Debug)]
pub struct SearchSet {
    pub documents: Arc<Documents>,
    /// Those that have a relevant document.
    pub queries: Vec<Judged>,
    /// That of BM25, which no model changes.
    pub(super) baseline: OnceLock<[Subscore; 3]>,
}

#[derive(Debug)]
pub struct Documents {
    header: [Vec<u8>; 1],
    pub texts: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Judged {
    pub text: String,
    /// The relevant documents' places and grades, the highest first. One that the collection lacks has no place.
    pub relevant: Vec<(Option<usize>, f64)>,
}

impl PartialEq for SearchSet {
    fn eq(&self, other: &Self) -> bool {
        self.queries == other.queries && self.documents.texts == other.documents.texts
    }
}

impl Frame for Documents {
    fn header(&self) -> &[Vec<u8>] {
        &self.header
    }

    fn column(&self, _: usize) -> Result<(Words, CellKind)> {
        Ok((self.texts.iter().collect(), CellKind::Text))
    }
}

/// Each query's documents and their grades.
type Grades = HashMap<String, HashMap<String, f64>>;

/// In TREC's layout or BEIR's, unless a header names the columns.
fn read_grades(path: &Path) -> Result<Grades> {
    let written = small::read_text(path, "a file of judgements", MAX_MEBIBYTES)?;
    let cells_of = |line: &str| -> Vec<String> {
        let cells = if line.trim().contains(char::is_whitespace) {
            line.replace('\t', " ")
        } else {
            line.replace([',', ';'], " ")
        };
        cells.split_whitespace().map(|cell| cell.trim_matches('"').to_owned()).collect()
    };
    let mut lines = (1..).zip(written.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
    let first = lines.peek().map(|(_, line)| cells_of(&line.to_lowercase())).unwrap_or_default();
    let mut columns = if first.len() == 4 { [0, 2, 3] } else { [0, 1, 2] };
    if first.iter().all(|cell| cell.parse::<i32>().is_err()) {
        lines.next();
        let named = |parts: [&str; 3]| first.iter().position(|name| parts.iter().any(|part| name.contains(part)));
        if let [Some(query), Some(document), Some(grade)] = NAMES_OF_COLUMNS.map(named) {
            columns = [query, document, grade];
        }
    }
    let mut grades = Grades::default();
    for (number, line) in lines {
        let cells = cells_of(line);
        let grade = cells.get(columns[2]).and_then(|cell| cell.parse::<f64>().ok());
        let Some(grade) = grade.filter(|grade| grade.is_finite() && cells.len() == first.len()) else {
            let problem = format!("expected a query, a document and a grade, but found {}", quote(line));
            return Err(Error::at_line(path, number, problem));
        };
        grades.entry(cells[columns[0]].clone()).or_default().insert(cells[columns[1]].clone(), grade);
    }
    Ok(grades)
}

/// The ids and the texts of a file of documents or queries.
fn read_texts(paths: &[PathBuf]) -> Result<(Words, Vec<String>)> {
    let start = Opened::open(&paths[0])?.start;
    let mut config = Config { corpus: paths.to_vec(), ..Config::default() };
    if !is_json(&start) && !start.trim_ascii_start().starts_with(b"{") {
        config.settings.documents = if trec::has_documents(&start) { DocumentKind::Trec } else { DocumentKind::Tagged };
        return whole::documents(&config);
    }
    config.input.id_field = Some("_id".into());
    config.input.json_field = Some("text".into());
    let (ids, mut texts) = whole::documents(&config)?;
    // Queries have no titles, nor have some sets' documents.
    config.input.json_field = Some("title".into());
    if let Ok((_, titles)) = with_default(NoSubscriber::default(), || whole::documents(&config)) {
        texts.iter_mut().zip(titles).for_each(|(text, title)| *text = format!("{title} {text}").trim().to_owned());
    }
    Ok((ids, texts))
}

impl SearchSet {
    /// `None` unless the folder has a file with `qrel` in its path.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let paths: Vec<PathBuf> = Source::list(&[folder.to_owned()])?.iter().map(|own| own.path().to_owned()).collect();
        let with = |parts: &[&str]| -> Vec<PathBuf> {
            let name = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy().to_lowercase();
            paths.iter().filter(|path| parts.iter().any(|part| name(path).contains(part))).cloned().collect()
        };
        let all_judgements = with(&["qrel"]);
        let of_tests: Vec<PathBuf> = with(&["test"]).into_iter().filter(|path| all_judgements.contains(path)).collect();
        let judgements = match (&all_judgements[..], &of_tests[..]) {
            ([], _) => return Ok(None),
            ([only], _) | (_, [only]) => only,
            _ => return Err(Error::format(folder, "it has several files of judgements; keep one, or name it test")),
        };
        let other = |paths: Vec<PathBuf>| paths.into_iter().filter(|path| !all_judgements.contains(path));
        let queries: Vec<PathBuf> = other(with(&["quer", "qry", "topic"])).collect();
        let has_documents = |path: &PathBuf| Opened::open(path).is_ok_and(|file| trec::has_documents(&file.start));
        let mut documents: Vec<PathBuf> = paths.iter().filter(|path| has_documents(path)).cloned().collect();
        if documents.is_empty() {
            documents = other(with(&["corpus.", "collection."])).collect();
        }
        if let [first, second, ..] = &queries[..] {
            let problem = format!("both {} and {} may hold its queries; keep one", first.display(), second.display());
            return Err(Error::format(folder, problem));
        }
        if queries.is_empty() || documents.is_empty() {
            let problem = "beside its judgements it needs one file with queries or topics in its name, \
                           and TREC's <DOC> files, corpus.jsonl or collection.tsv";
            return Err(Error::format(folder, problem));
        }
        tracing::info!(
            "{}: searching for {}, as judged in {}",
            folder.display(),
            queries[0].display(),
            judgements.display()
        );
        let (ids, texts) = read_texts(&documents)?;
        let queries = judged(&queries, judgements, &ids)?;
        let documents = Arc::new(Documents { header: [b"text".to_vec()], texts });
        Ok(Some(Self { documents, queries, baseline: OnceLock::new() }))
    }
}

fn judged(queries: &[PathBuf], path: &Path, documents: &Words) -> Result<Vec<Judged>> {
    let written = small::read_text(&queries[0], "a file of queries", MAX_MEBIBYTES)?;
    let (mut ids, mut texts): (Words, Vec<String>) = Default::default();
    for (id, title) in trec::topics(written.as_bytes()) {
        ids.push(id);
        texts.push(String::from_utf8_lossy(title).split_whitespace().collect::<Vec<_>>().join(" "));
    }
    if texts.is_empty() {
        (ids, texts) = read_texts(queries)?;
    }
    let grades = read_grades(path)?;
    if let Some(missing) = grades.keys().filter(|query| ids.find(query.as_bytes()).is_none()).min() {
        let places: Words = (1..=ids.len()).map(|place| place.to_string()).collect();
        if grades.len() != places.len() || grades.keys().any(|query| places.find(query.as_bytes()).is_none()) {
            return Err(Error::format(
                path,
                format!("its query {} is not in {}", quote(missing), queries[0].display()),
            ));
        }
        tracing::info!("{} numbers the queries by their order, as Cranfield's does", path.display());
        ids = places;
    }
    let mut all = Vec::new();
    for (id, text) in ids.iter().zip(texts) {
        let own = grades.get(&*String::from_utf8_lossy(id)).into_iter().flatten().filter(|(_, grade)| **grade > 0.0);
        let mut relevant: Vec<_> = own.map(|(document, &grade)| (documents.find(document.as_bytes()), grade)).collect();
        relevant.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        all.extend((!relevant.is_empty()).then_some(Judged { text, relevant }));
    }
    if all.len() < ids.len() {
        tracing::info!("{} of the {} queries have a relevant document, and only those are asked", all.len(), ids.len());
    }
    let relevant = || all.iter().flat_map(|query| &query.relevant);
    match relevant().filter(|(place, _)| place.is_none()).count() {
        lacking if lacking == relevant().count() => {
            return Err(Error::format(path, "the collection has no document that it calls relevant"));
        }
        0 => {}
        lacking => tracing::warn!(
            "{}: {lacking} relevant documents are not in the collection, and count as missed",
            path.display()
        ),
    }
    Ok(all)
}
