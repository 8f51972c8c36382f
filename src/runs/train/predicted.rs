//! Setting up a predictive model.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Instant;

use super::buckets::UsedBuckets;
use super::checkpoint::Checkpoint;
use super::origin::Origin;
use super::run::{self, Subject};
use super::{Job, Listener, Report, fixed_point, items, lone_words, same_job, start};
use crate::basics::error::{Error, Result};
use crate::basics::words::{MOST_WORDS, Words};
use crate::config::models::InputKind;
use crate::config::{BatchSize, Config, LONGEST_LINE, Objective, Resolved, Settings, Shape, WindowKind};
use crate::embeddings::model::Start;
use crate::engine::backend::Backend;
use crate::engine::backend::exchange::Subwords;
use crate::engine::backend::replicas::Merging;
use crate::engine::batch::{Plan, Window, Work, spellings};
use crate::reading::corpus::Corpus;
use crate::reading::corpus::seen::Seen;
use crate::reading::sampling::Subsampler;

/// The most words that the full softmax takes.
pub(super) const SOFTMAX_WORDS: usize = 100_000;

/// The share of the tokens below which a run gets a warning.
const FEWEST_KEPT: f64 = 0.25;

pub(super) fn train(job: Job, resumed: Option<Checkpoint>, listener: &mut Listener) -> Result<Report> {
    let config = job.config;
    let origin = config.start_from.as_deref().map(|path| Origin::open(path, config)).transpose()?;
    let clock = Instant::now();
    let mut corpus = Corpus::read_after(config, origin.as_ref().map(|origin| &origin.vocabulary), job.ranks)?;
    origin.iter().for_each(|origin| origin.keep_documents(&mut corpus.documents.ids));
    let (words, corpus_words) = (&*corpus.words, corpus.token_count());
    tracing::info!(
        "read {corpus_words} tokens in {:.1} s; {} words get vectors",
        clock.elapsed().as_secs_f64(),
        words.len()
    );

    if config.input.group_by.is_some() && resumed.is_none() && !config.run.forget {
        items::check_none_is_forgotten(origin.as_ref().and_then(Origin::events), corpus_words)?;
    }

    let mut config = config.clone();
    config.follow_length_of_documents(corpus_words, corpus.documents.ids.len());
    let config = &config;
    let stored_settings = config.settings_for(corpus_words, words.len());
    config.log_settings_for(corpus_words, words.len());
    let mut settings = stored_settings.resolve();
    let merging = choose_merging_and_batch(job, &corpus.counts, resumed.as_ref(), &mut settings);
    let raised_shared_negatives = match &resumed {
        Some(resumed) => resumed.shared_negatives(),
        None => config.raised_shared_negatives(corpus_words, words.len()),
    };
    if let Some(shared) = raised_shared_negatives {
        let usual = std::mem::replace(&mut settings.shared_negatives, shared);
        tracing::info!(
            "shared-negatives is {shared}, since the corpus is small; {usual} would be faster, and worse at analogies"
        );
    }
    let settings = &settings;
    let documents = settings.model.has_documents().then_some(&corpus.documents);
    let mut plan = Plan::new(settings, corpus.tokens(), &corpus.counts).with_rows(words, documents);
    if let Some(factor) = merging.and_then(|merging| merging.rate_factor) {
        plan.rates.first *= factor;
    }
    plan.level = config.run.simd.level()?;
    check_size(&plan)?;
    check_pairs(job, &plan, &corpus, origin.as_ref())?;
    warn_of_few_tokens(config, &plan, &corpus);
    tracing::debug!("{} steps of about {} tokens", plan.steps(), plan.batch_size);
    let mut exchanged = settings.exchanged.map(|hashing| {
        let rows = [words.len() + hashing.buckets as usize, words.len()];
        Subwords { spellings: spellings(hashing, words), shape: Shape { rows, ..Work::Tiles(&plan).shape() } }
    });
    let is_on_one_cpu = job.replicas() == 1 && job.places[0].takes_cpu_for(Work::Tiles(&plan));
    let buckets = match &mut exchanged {
        // Vectors that a user supplies may be in any bucket.
        _ if origin.is_some() => None,
        Some(subwords) => Some(UsedBuckets::pack_exchanged(subwords, settings)),
        // A GPU has its own way with rows that are not in use.
        None if settings.hashing.is_some() && is_on_one_cpu => Some(UsedBuckets::pack(&mut plan)),
        None => None,
    };
    let mut counts = Cow::Borrowed(&corpus.counts[..]);
    let mut inputs = BTreeMap::from([("corpus".to_owned(), corpus.checksum())]);
    if let Some(origin) = &origin {
        plan.frozen = origin.frozen_rows(words, plan.rows());
        for (count, word) in counts.to_mut().iter_mut().zip(words.iter()) {
            *count = count.saturating_add(origin.vocabulary.count_of(word));
        }
        inputs.extend(origin.checksums());
    }
    same_job::check_start(job.ranks, &inputs, resumed.as_ref())?;
    let mut seen = if config.reads_sequences() { Seen::of(&corpus, config.settings.graph) } else { Seen::default() };
    if let Some(origin) = &origin {
        seen = seen.joined(origin.seen());
    }
    let subject = Subject {
        settings: &stored_settings,
        words,
        counts: &counts,
        labels: &corpus.documents.ids,
        label_counts: &[],
        corpus_words,
        inputs,
        merging,
        fixed_point: fixed_point::is_chosen(job, &plan, corpus_words, resumed.as_ref())?,
        shared_negatives: raised_shared_negatives,
        seen,
        buckets: buckets.as_ref(),
        bucket_start: stored_settings.hashing().map(|_| {
            origin.as_ref().and_then(Origin::bucket_start).unwrap_or(Start::of_buckets(settings, words.len()))
        }),
        exchanged: exchanged.as_ref(),
        item_counts: items::count(job, &corpus, origin.as_ref().map(Origin::item_counts).transpose()?.flatten()),
        blend: origin.as_ref().and_then(Origin::frozen_blend),
    };
    let begin = |backend: &mut dyn Backend, shape: &Shape| match (origin, &buckets) {
        (Some(origin), _) => origin.load(backend, shape, &subject, settings),
        (None, Some(buckets)) => buckets.randomise(backend, shape),
        (None, None) => start::randomise(backend, shape, settings),
    };
    run::run(job, Work::Tiles(&plan), &subject, resumed, begin, listener)
}

/// Returns how replicas merge, if there are several. A default batch is no larger than their rounds.
/// A resumed run keeps the batches that it began with, on however many replicas.
fn choose_merging_and_batch(
    job: Job,
    counts: &[u64],
    resumed: Option<&Checkpoint>,
    settings: &mut Resolved,
) -> Option<Merging> {
    let kept = Subsampler::new(counts, settings.sample).expected_kept;
    let usual = Settings { learning_rate: None, ..job.config.settings.clone() }.resolve_for(counts.iter().sum());
    let by_default = || Merging::by_default(settings, kept, counts.len(), job.replicas(), usual.rate);
    let merging = (job.replicas() > 1).then(|| job.config.run.merge_every.map_or_else(by_default, Merging::every));
    if settings.batch_size == BatchSize::ByLengthOfRun {
        let fresh = Plan::default_batch_size(settings, kept)
            .min(merging.map_or(usize::MAX, |merging| merging.round_tokens as usize));
        settings.batch_size = BatchSize::Decided(resumed.map_or(fresh, Checkpoint::batch_size));
    }
    merging
}

/// Fails if the corpus has nothing to learn from, and warns of the parts of it that will teach nothing.
fn check_pairs(job: Job, plan: &Plan, corpus: &Corpus, origin: Option<&Origin>) -> Result<()> {
    let model = plan.settings.model;
    // A word that is predicted from its document alone needs no neighbours.
    let mut lone = if plan.prediction.input == InputKind::Document { Vec::new() } else { lone_words::find(corpus) };
    let words_that_occur = corpus.counts.iter().filter(|&&count| count > 0).count();
    if lone.len() == words_that_occur && !model.has_documents() {
        return Err(Error::Data(
            "there are no pairs to train: no line has two words of the vocabulary; put a sentence on each line, or lower min-count".into(),
        ));
    }
    // A word of the earlier model has a vector already.
    lone.retain(|&id| origin.is_none_or(|origin| origin.vocabulary.words.find(corpus.words.get(id)).is_none()));
    // The newest items get theirs at the end.
    let new_items: Words = job.held_out_events().into_iter().flat_map(|set| set.new_items()).collect();
    lone.retain(|&id| new_items.find(corpus.words.get(id)).is_none());
    lone_words::warn(&corpus.words, &lone);
    Ok(())
}

fn warn_of_few_tokens(config: &Config, plan: &Plan, corpus: &Corpus) {
    let sample = plan.settings.sample;
    let tokens = corpus.token_count() as f64;
    let known_share = corpus.counts.iter().sum::<u64>() as f64 / tokens;
    let sampled_share = plan.kept_share() / known_share;
    if plan.kept_share() < FEWEST_KEPT && sampled_share < known_share {
        let percent = 100.0 * sampled_share;
        tracing::warn!("sample {sample} keeps only {percent:.1}% of the tokens; raise it, or set it to 0");
    } else if plan.kept_share() < FEWEST_KEPT {
        let advice = match config.settings.max_vocab {
            Some(most) if most <= corpus.words.len() => format!("raise max-vocab from {most}"),
            _ if config.vocab.is_some() => "add to the list vocab".into(),
            _ => format!("lower min-count from {}", config.settings.min_count),
        };
        tracing::warn!("the vocabulary covers only {:.1}% of the tokens; {advice}", 100.0 * known_share);
    }
}

/// Checks that rows and places fit the fields that hold them.
pub fn check_size(plan: &Plan) -> Result<()> {
    let refuse = |problem: String| Err(Error::Data(problem));
    let settings = plan.settings;
    let [input_rows, words] = plan.rows();
    let exchanged_rows = settings.exchanged.map_or(0, |hashing| hashing.buckets as usize);
    check_rows(words, input_rows - words + exchanged_rows)?;
    if settings.objective == Objective::Softmax && words > SOFTMAX_WORDS {
        return refuse(format!(
            "the vocabulary has {words} words, but the full softmax allows {SOFTMAX_WORDS}; set max-vocab, or change the objective"
        ));
    }
    if settings.objective == Objective::HierarchicalSoftmax && !(1..64).contains(&plan.depth()) {
        return refuse(
            "hierarchical softmax needs at least two words, in a tree less than 64 deep; change min-count".into(),
        );
    }
    let reach = plan.widest_reach();
    let longest = LONGEST_LINE.min(usize::from(u16::MAX) / plan.depth().max(1));
    if settings.window_kind == WindowKind::Line && reach > longest {
        return refuse(format!(
            "a line has {reach} tokens, but a whole line as the window allows {longest}; split such lines"
        ));
    }
    // This refuses early what is too large on average. Each real step is checked again as it is built.
    let largest_batch = (1 << Window::CENTRE_BITS) / plan.places_per_token().max(1);
    if plan.batch_size > largest_batch {
        return refuse(format!(
            "batch-size is {}, but these settings allow {largest_batch}; lower it",
            plan.batch_size
        ));
    }
    Ok(())
}

/// A row's number has 31 bits.
pub(super) fn check_rows(words: usize, buckets_and_documents: usize) -> Result<()> {
    if words + buckets_and_documents <= MOST_WORDS {
        return Ok(());
    }
    Err(Error::Data(format!(
        "{words} words with {buckets_and_documents} buckets or documents are more than the {MOST_WORDS} rows that a model may have; \
         lower max-vocab or buckets"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_buckets_and_documents_stay_below_2_to_the_31() {
        assert!(check_rows(1_647_483_646, 500_000_000).is_ok());
        assert!(check_rows(1_647_483_648, 500_000_000).unwrap_err().to_string().contains("lower max-vocab or buckets"));
    }
}
