//! The sets whose layout is their own: SCWS, TOEFL, MSR and BATS.

use std::ffi::OsStr;
use std::path::Path;

use super::{Items, Section, parse, sentences};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files;
use crate::embeddings::encoders::Passage;
use crate::reading::source::Source;
use crate::reading::table::small::{self, number};

const MAX_MEBIBYTES: u64 = 64;
/// The pairs in a BATS file, each of which is asked about with every other.
const MAX_BATS_PAIRS: usize = 500;

pub fn read(path: &Path) -> Result<Items> {
    if path.is_dir() {
        return bats_folder(path);
    }
    let as_written = read_set(path)?;
    let text = as_written.to_lowercase();
    let lines: Vec<(u64, &str)> = lines(&text).collect();
    let [toefl_answers, msr_answers] = files::answer_files(path);
    let most = |is: fn(&str) -> bool| 2 * lines.iter().filter(|(_, line)| is(line)).count() > lines.len();
    if most(|line| line.contains("<b>")) {
        scws(path, &as_written)
    } else if let Some(pairs) = sentences::read(path, &as_written) {
        pairs.map(Items::Sentences)
    } else if most(|line| choice(line).is_some()) {
        toefl(path, &lines, &toefl_answers)
    } else if most(|line| words(line).len() == 3 && line.chars().all(|c| !c.is_ascii_digit())) && msr_answers.exists() {
        msr(path, &lines, &msr_answers)
    } else if most(|line| words(line).len() == 2 && number(words(line)[1]).is_none()) {
        Ok(Items::Analogies(vec![bats(path, &text)?]))
    } else {
        parse::parse(path, &text)
    }
}

fn read_set(path: &Path) -> Result<String> {
    small::read_text(path, "an evaluation set", MAX_MEBIBYTES)
}

/// In lower case.
fn text_of(path: &Path) -> Result<String> {
    Ok(read_set(path)?.to_lowercase())
}

/// Each file is a section, but for those that describe the set.
fn bats_folder(folder: &Path) -> Result<Items> {
    let is_one_of = |part: Option<&OsStr>, names: &[&str]| {
        part.is_some_and(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
    };
    let mut sections = Vec::new();
    for source in Source::list(&[folder.to_owned()])? {
        let path = source.name();
        let describes_set = is_one_of(path.file_stem(), &["readme", "license", "licence", "metadata"])
            || is_one_of(path.extension(), &["json", "md", "pdf", "html", "bib", "yaml", "yml"]);
        if !describes_set {
            sections.push(bats(path, &text_of(path)?)?);
        }
    }
    if sections.is_empty() {
        return Err(Error::format(
            folder,
            "the folder holds no BATS files, with a word, a tab and answers on each line",
        ));
    }
    Ok(Items::Analogies(sections))
}

fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let lines = files::lines(text.as_bytes()).filter_map(|(at, line)| Some((at, std::str::from_utf8(line).ok()?)));
    lines.filter(|(_, line)| !line.starts_with('#') && !words(line).is_empty())
}

fn words(line: &str) -> Vec<&str> {
    line.split([' ', '\t', ',', ';', '|', '"']).filter(|word| !word.is_empty()).collect()
}

fn wrong(path: &Path, (at, line): (u64, &str), expected: &str) -> Error {
    Error::at_line(path, at, format!("expected {expected}, but found {}", quote(line)))
}

/// An id, two words with their tags, two contexts with the word in `<b>`, and the mean rating.
fn scws(path: &Path, text: &str) -> Result<Items> {
    let text = text.replace("<B>", "<b>").replace("</B>", "</b>");
    let around = |context: &str| {
        let (before, rest) = context.split_once("<b>")?;
        let (word, after) = rest.split_once("</b>")?;
        Some(Passage::around(before, word.trim(), after))
    };
    let item = |line: &str| match line.split('\t').map(|cell| cell.trim().trim_matches('"')).collect::<Vec<_>>()[..] {
        [_, a, _, b, _, first, second, rating, ..] => {
            Some((([a, b].map(str::to_lowercase), number(rating)?), [around(first)?, around(second)?]))
        }
        _ => None,
    };
    let items = lines(&text).skip_while(|(_, line)| !line.contains("<b>"));
    let (pairs, contexts) = items
        .map(|line| item(line.1).ok_or_else(|| wrong(path, line, "SCWS's eight or more fields between tabs")))
        .collect::<Result<_>>()?;
    Ok(Items::Pairs(pairs, contexts))
}

/// The letter and the word of a line such as `a. quickly`.
fn choice(line: &str) -> Option<(u8, &str)> {
    match line.as_bytes() {
        [letter @ b'a'..=b'h', b'.' | b')', b' ' | b'\t', ..] => Some((*letter, line[2..].trim())),
        _ => None,
    }
}

/// Reads a file with an answer on each line.
fn answers(path: &Path, questions: usize) -> Result<Vec<String>> {
    let answers: Vec<String> = lines(&text_of(path)?).map(|(_, line)| line.to_owned()).collect();
    let problem = format!("it has {} answers, but there are {questions} questions", answers.len());
    if answers.len() == questions { Ok(answers) } else { Err(Error::format(path, problem)) }
}

/// A numbered prompt and lettered choices. The right letter ends its line of the .ans file, or is that line's fourth field.
fn toefl(path: &Path, lines: &[(u64, &str)], answers_file: &Path) -> Result<Items> {
    let questions: Vec<_> =
        lines.chunk_by(|_, (_, next)| choice(next).is_some()).skip_while(|lines| lines.len() == 1).collect();
    let question = |(lines, answer): (&&[(u64, &str)], String)| {
        let prompt =
            lines[0].1.split_whitespace().nth(1).ok_or_else(|| wrong(path, lines[0], "a number and a word"))?;
        let letter = answer.split('\t').nth(3).or(answer.split_whitespace().last()).unwrap_or_default().trim();
        let (right, others): (Vec<_>, Vec<_>) =
            lines[1..].iter().filter_map(|(_, line)| choice(line)).partition(|(own, _)| letter.as_bytes() == [*own]);
        if right.len() != 1 {
            return Err(Error::at_line(
                path,
                lines[0].0,
                format!("the answer {} is not one of this question's letters", quote(letter)),
            ));
        }
        Ok([prompt].into_iter().chain(right.iter().chain(&others).map(|(_, word)| *word)).map(String::from).collect())
    };
    questions
        .iter()
        .zip(answers(answers_file, questions.len())?)
        .map(question)
        .collect::<Result<_>>()
        .map(Items::Choices)
}

/// Three words on each line, with a tag and the answer on the same line of the .answers file.
fn msr(path: &Path, lines: &[(u64, &str)], answers_file: &Path) -> Result<Items> {
    let question = |(&line, answer): (&(u64, &str), String)| match (&words(line.1)[..], &words(&answer)[..]) {
        ([a, b, c], [tag, d]) => Ok(((*tag).to_owned(), [a, b, c, d].map(|word| (*word).to_owned()).to_vec())),
        _ => Err(wrong(path, line, "three words, with a tag and a word as their answer")),
    };
    lines.iter().zip(answers(answers_file, lines.len())?).map(question).collect::<Result<_>>().map(parse::in_sections)
}

/// A word and its answers between slashes on each line. Each line is asked about with each other one as the example.
fn bats<'a>(path: &Path, text: &'a str) -> Result<Section> {
    let pair = |line: (u64, &'a str)| match words(line.1)[..] {
        [word, answers] if answers.split('/').any(|answer| !answer.is_empty()) => {
            Ok((word, answers.split('/').filter(|answer| !answer.is_empty()).collect::<Vec<_>>()))
        }
        _ => Err(wrong(path, line, "BATS's word, tab and answers")),
    };
    let pairs = lines(text).map(pair).collect::<Result<Vec<_>>>()?;
    if !(2..=MAX_BATS_PAIRS).contains(&pairs.len()) {
        return Err(Error::format(
            path,
            format!("it has {} pairs without ratings, but a BATS file has from 2 to {MAX_BATS_PAIRS}", pairs.len()),
        ));
    }
    let mut questions = Vec::new();
    for (example, (a, shown)) in pairs.iter().enumerate() {
        for (_, (b, answers)) in pairs.iter().enumerate().filter(|&(asked, _)| asked != example) {
            questions.push([a, &shown[0], b].into_iter().chain(answers).map(|word| (*word).to_owned()).collect());
        }
    }
    Ok((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), questions))
}
