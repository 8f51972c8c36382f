//! Setting up a classifier.

use std::collections::BTreeMap;
use std::time::Instant;

use super::checkpoint::Checkpoint;
use super::origin::Origin;
use super::predicted::{SOFTMAX_WORDS, check_rows};
use super::run::{self, Subject};
use super::{Job, Listener, Report, fixed_point, start};
use crate::basics::error::{Error, Result, quote};
use crate::config::{Config, Resolved, Shape, Weighting};
use crate::embeddings::model::Start;
use crate::engine::backend::Backend;
use crate::engine::batch::{Plan, Work};
use crate::reading::corpus::{Corpus, Texts, Vocabulary};
use crate::reading::text::labelled::MOST_LABELS_OF_A_TEXT;
use crate::reading::text::labels;

/// The most texts in a step.
const LARGEST_BATCH: usize = 65_536;

pub(super) fn train(job: Job, resumed: Option<Checkpoint>, listener: &mut Listener) -> Result<Report> {
    let config = job.config;
    if let Some(size) = config.settings.batch_size.filter(|&size| size > LARGEST_BATCH) {
        return Err(Error::Setting(format!("batch-size is {size}, but a classifier allows {LARGEST_BATCH} texts")));
    }
    let origin = config.start_from.as_deref().map(|path| Origin::open(path, config)).transpose()?;
    let clock = Instant::now();
    let (corpus, vocabulary, checksum) = read(config, origin.as_ref())?;
    let (words, corpus_words) = (&vocabulary.words, corpus.token_count());
    let mut config = config.clone();
    config.follow_length_of_documents(corpus_words, corpus.documents.stretch_count());
    let stored_settings = config.settings_for(corpus_words, words.len());
    let settings = &stored_settings.resolve();
    check_rows(words.len(), settings.hashing.map_or(0, |hashing| hashing.buckets as usize))?;
    let earlier_labels = origin.as_ref().map(Origin::labels).unwrap_or_default();
    let texts = Texts::new(settings, corpus.tokens(), &corpus.documents, &corpus.words, words, &earlier_labels);
    let labels = texts.labels.clone();
    tracing::info!(
        "read {} texts with {corpus_words} tokens in {:.1} s; they have {} labels, and {} words get vectors",
        texts.len(),
        clock.elapsed().as_secs_f64(),
        labels.words.len(),
        words.len()
    );
    config.log_settings_for(corpus_words, words.len());
    check_labels(
        &texts,
        settings,
        config.provenance.is_verbatim || config.provenance.named.contains("min-label-count"),
    )?;
    if resumed.is_none() && !config.run.forget && !config.provenance.is_verbatim {
        check_none_is_forgotten(&texts)?;
    }

    let mut plan = Plan::of_texts(settings, texts);
    plan.level = config.run.simd.level()?;
    let mut inputs = BTreeMap::from([("corpus".to_owned(), checksum)]);
    if let Some(origin) = &origin {
        plan.frozen = origin.frozen_rows(words, plan.rows());
        inputs.extend(origin.checksums());
        // So that it starts from the same probabilities.
        plan.text_rule.usual_rows = plan.text_rule.usual_rows.map(|rows| origin.usual_rows().unwrap_or(rows));
    }
    let starts_at_zero = settings.weighting == Weighting::Tfidf;
    let bucket_start = match &origin {
        Some(origin) => origin.bucket_start(),
        None => starts_at_zero.then_some(Start::ZERO),
    };
    let subject = Subject {
        settings: &stored_settings,
        words,
        counts: &vocabulary.counts,
        labels: &labels.words,
        label_counts: &labels.counts,
        corpus_words,
        inputs,
        merging: None,
        fixed_point: fixed_point::is_chosen(job, &plan, corpus_words, resumed.as_ref())?,
        shared_negatives: None,
        seen: Default::default(),
        buckets: None,
        bucket_start,
        exchanged: None,
        item_counts: None,
        blend: None,
    };
    let begin = |backend: &mut dyn Backend, shape: &Shape| match origin {
        Some(origin) => origin.load(backend, shape, &subject, settings),
        None if starts_at_zero => start::randomise_labels(backend, shape, settings),
        None => start::randomise(backend, shape, settings),
    };
    run::run(job, Work::Tiles(&plan), &subject, resumed, begin, listener)
}

/// The corpus, the words that get vectors, and a digest of both.
pub(super) fn read(config: &Config, origin: Option<&Origin>) -> Result<(Corpus, Vocabulary, u32)> {
    let (mut corpus, vocabulary) = Corpus::read_whole(config, origin.map(|origin| &origin.vocabulary))?;
    if !labels::are_exact(config) {
        corpus.documents.join_twin_labels(&origin.map(Origin::labels).unwrap_or_default().words, &config.input)?;
    }
    let checksum = corpus.checksum() ^ crc32fast::hash(vocabulary.words.parts().0);
    Ok((corpus, vocabulary, checksum))
}

/// Fails if a classifier that is continued has labels that no text has. Every text would then speak against them.
fn check_none_is_forgotten(texts: &Texts) -> Result<()> {
    let labels = &texts.labels.words;
    let absent: Vec<usize> = (0..labels.len()).filter(|&label| texts.label_counts[label] == 0).collect();
    let Some(&first) = absent.first() else { return Ok(()) };
    Err(Error::Data(format!(
        "{} of the model's labels, such as {}, have no text here, and would be forgotten; \
         add some of their earlier texts, or give --forget",
        absent.len(),
        quote(labels.get(first))
    )))
}

/// Fails if the labels cannot be learned, or are probably a mistake, and counts what is left out.
fn check_labels(texts: &Texts, settings: &Resolved, is_count_named: bool) -> Result<()> {
    let refuse = |problem: String| Err(Error::Data(problem));
    let (labels, fewest) = (&texts.labels.words, settings.min_label_count);
    if labels.len() < 2 && texts.rare_labels > 0 {
        return refuse(format!("fewer than two labels are seen {fewest} times; lower min-label-count"));
    }
    if labels.len() < 2 {
        let only = quote(labels.get(0));
        return refuse(format!("every text has the label {only}, but a classifier needs two labels or more"));
    }
    if settings.objective.scores_all() && labels.len() > SOFTMAX_WORDS {
        return refuse(format!(
            "there are {} labels, but objective {} allows {SOFTMAX_WORDS}; \
             raise min-label-count, or set objective to hierarchical-softmax",
            labels.len(),
            settings.objective
        ));
    }
    let labels_of_each = || (0..texts.len()).map(|text| texts.get(text).1.len());
    if let Some(most) = labels_of_each().max().filter(|&most| most > MOST_LABELS_OF_A_TEXT) {
        return refuse(format!("a text has {most} labels, but may have {MOST_LABELS_OF_A_TEXT}"));
    }
    if texts.rare_labels > 0 {
        let left_out = labels_of_each().filter(|&labels| labels == 0).count();
        tracing::warn!(
            "min-label-count {fewest} leaves out {} labels, and {left_out} texts with no other",
            texts.rare_labels
        );
    }
    let seen_once = texts.labels.counts.iter().filter(|&&count| count == 1).count();
    if 10 * seen_once > 9 * labels.len() && labels.len() > 10 && !is_count_named {
        return refuse(format!(
            "{seen_once} of the {} labels, such as {}, are on one text only; check that label names the right column, set label-separator if a cell holds several, or set min-label-count to 1",
            labels.len(),
            quote(labels.get(labels.len() - 1))
        ));
    }
    Ok(())
}
