//! The commands of `firth fasttext` that use a model, with fastText's arguments and formats.

use std::path::Path;

use crate::cli::terminal::console::print_now;
use crate::files::{LONGEST_RECORD, Lines, Opened, fields};
use crate::{Benchmark, Choice, Classifier, Error, LabelScore, Prediction, Result, Vectors};

const COMMANDS: &str = "supervised, skipgram, cbow, test, test-label, predict, predict-prob, print-word-vectors and print-sentence-vectors";
/// Bounds the memory for short lines.
const LINES_AT_ONCE: usize = 1 << 14;

pub fn run(command: &str, arguments: &[String]) -> Result<()> {
    match (command, arguments) {
        ("test" | "test-label", [model, file, rest @ ..]) if rest.len() <= 2 => {
            test(&Classifier::open(model)?, file, rest, command == "test-label")
        }
        ("predict" | "predict-prob", [model, file, rest @ ..]) if rest.len() <= 2 => {
            predict(&Classifier::open(model)?, file, &choice(rest)?, command == "predict-prob")
        }
        ("test" | "test-label" | "predict" | "predict-prob", _) => {
            Err(Error::Setting(format!("{command} takes MODEL FILE [K [THRESHOLD]]; the file may be -")))
        }
        ("print-word-vectors", [model]) => print_word_vectors(&Vectors::open(model)?),
        ("print-sentence-vector" | "print-sentence-vectors", [model]) => print_sentence_vectors(&Vectors::open(model)?),
        ("print-word-vectors" | "print-sentence-vector" | "print-sentence-vectors", _) => {
            Err(Error::Setting(format!("{command} takes MODEL, and reads standard input")))
        }
        ("quantize", _) => Err(Error::Setting(crate::fasttext::INSTEAD_OF_QUANTIZE.into())),
        ("nn", _) => Err(Error::Setting("in place of nn, use `firth similar MODEL WORD`".into())),
        ("analogies", _) => Err(Error::Setting("in place of analogies, use `firth analogy MODEL A B C`".into())),
        _ => Err(Error::Setting(format!("fastText's {command} is not supported, only {COMMANDS}"))),
    }
}

fn choice(arguments: &[String]) -> Result<Choice> {
    let refuse =
        |name: &str, text: &str, expected: &str| Error::Setting(format!("{name} is {text:?}, but must be {expected}"));
    let top = match arguments.first().map_or("1", String::as_str) {
        "-1" => usize::MAX,
        text => {
            text.parse().ok().filter(|&top| top > 0).ok_or_else(|| refuse("k", text, "at least 1, or -1 for all"))?
        }
    };
    let text = arguments.get(1).map_or("0", String::as_str);
    let threshold = text.parse().ok().filter(|own: &f32| own.is_finite());
    Ok(Choice::new(top, threshold.ok_or_else(|| refuse("the threshold", text, "a number"))?))
}

fn test(classifier: &Classifier, file: &str, arguments: &[String], shows_labels: bool) -> Result<()> {
    let scores = Benchmark::held_out(&classifier.config_as_fasttext().with_corpus(file))?
        .label_scores(classifier, &choice(arguments)?)?;
    let mut text = String::new();
    for LabelScore { label, precision, recall, f1, .. } in scores.labels.iter().filter(|_| shows_labels) {
        for (name, score) in [("F1-Score", f1), ("Precision", precision), ("Recall", recall)] {
            text += &format!("{name} : {}  ", score.map_or("--------".into(), |score| format!("{score:.6}")));
        }
        text += &format!(" {}{label}\n", classifier.label_prefix());
    }
    let shown = |score: Option<f64>| match score {
        None => "nan".into(),
        Some(score) if shows_labels => format!("{score:.3}"),
        Some(score) => general(score, 3),
    };
    let (k, overall) = (arguments.first().map_or("1", String::as_str), &scores.overall);
    text += &format!("N\t{}\nP@{k}\t{}\nR@{k}\t{}\n", scores.texts, shown(overall.precision), shown(overall.recall));
    print_now(text.as_bytes())
}

fn predict(classifier: &Classifier, file: &str, choice: &Choice, shows_probabilities: bool) -> Result<()> {
    answer_lines(file, classifier.texts_at_once(choice), |lines, out| {
        for predictions in classifier.predict_many(lines, choice) {
            for (at, &Prediction { position, probability, .. }) in predictions.iter().enumerate() {
                out.extend((at > 0).then_some(b' '));
                out.extend_from_slice(classifier.label_prefix().as_bytes());
                out.extend_from_slice(classifier.label(position));
                if shows_probabilities {
                    out.push(b' ');
                    out.extend(general(probability.into(), 6).bytes());
                }
            }
            out.push(b'\n');
        }
    })
}

fn print_word_vectors(vectors: &Vectors) -> Result<()> {
    answer_lines("-", LINES_AT_ONCE, |lines, out| {
        for word in lines.iter().flat_map(|line| fields(line)) {
            out.extend_from_slice(word);
            out.push(b' ');
            push_vector(out, &vectors.vector_or_zeros(word));
        }
    })
}

fn print_sentence_vectors(vectors: &Vectors) -> Result<()> {
    answer_lines("-", LINES_AT_ONCE, |lines, out| {
        lines.iter().for_each(|line| push_vector(out, &vectors.fasttext_sentence(line)))
    })
}

fn push_vector(out: &mut Vec<u8>, vector: &[f32]) {
    for &value in vector {
        out.extend(general(value.into(), 5).bytes());
        out.push(b' ');
    }
    out.push(b'\n');
}

/// Answers whatever lines have arrived, so that another program can ask one at a time through a pipe.
fn answer_lines(file: &str, at_once: usize, mut answer: impl FnMut(&[&[u8]], &mut Vec<u8>)) -> Result<()> {
    let mut lines = Lines::new(Opened::open_as(Path::new(file), None, !Path::new(file).is_file())?, LONGEST_RECORD);
    while let Some(block) = lines.next_block()? {
        for some in block.every_line().map(|(_, line)| line).collect::<Vec<_>>().chunks(at_once) {
            let mut out = Vec::new();
            answer(some, &mut out);
            print_now(&out)?;
        }
    }
    Ok(())
}

/// As C's `%g` shows a number, with this many significant digits.
fn general(value: f64, digits: usize) -> String {
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text.to_owned() }
    };
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if (-4..digits as i32).contains(&exponent) {
        trimmed(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_shown_as_c_shows_them() {
        let shown =
            [0.0, 1.00001, 0.9999996, 0.000123456789, 1e-5, -123456.7, 1234567.0, 100.0].map(|own| general(own, 6));
        assert_eq!(shown, ["0", "1.00001", "1", "0.000123457", "1e-05", "-123457", "1.23457e+06", "100"]);
    }
}
