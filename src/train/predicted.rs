//! Setting up a predictive model.

use std::collections::BTreeMap;
use std::time::Instant;

use super::checkpoint::Checkpoint;
use super::origin::Origin;
use super::run::{self, Subject};
use super::{Job, Listener, Report, start};
use crate::backend::{Backend, Shape};
use crate::batch::{LONGEST_LINE, Plan, Window, Work};
use crate::corpus::{Corpus, LINE_START};
use crate::settings::{Objective, WindowKind};
use crate::{Error, Result};

/// The most words that the full softmax takes.
const SOFTMAX_WORDS: usize = 100_000;

pub(super) fn train(job: Job, listener: &mut Listener) -> Result<Report> {
    let config = job.config;
    let resumed = Checkpoint::find(job.output, config)?;
    let origin = config.start_from.as_deref().map(|path| Origin::open(path, config)).transpose()?;
    let clock = Instant::now();
    let mut corpus = Corpus::read_after(config, origin.as_ref().map(|origin| &origin.vocabulary))?;
    origin.iter().for_each(|origin| origin.keep_documents(&mut corpus.documents.ids));
    let (words, corpus_words) = (&*corpus.words, corpus.token_count());
    tracing::info!(
        "read {corpus_words} tokens in {:.1} s; {} words get vectors",
        clock.elapsed().as_secs_f64(),
        words.len()
    );

    let settings = &config.settings.for_corpus(corpus_words);
    let documents = settings.model.has_documents().then_some(&corpus.documents);
    let mut plan = Plan::new(settings, corpus.tokens(), &corpus.counts).with_rows(words, documents);
    check_pairs(&plan, &corpus)?;
    check_size(&plan)?;
    let mut counts = corpus.counts.clone();
    let mut inputs = BTreeMap::from([("corpus".to_owned(), corpus.checksum())]);
    if let Some(origin) = &origin {
        plan.frozen = origin.frozen_rows(words, plan.rows());
        for (count, word) in counts.iter_mut().zip(words.iter()) {
            *count = count.saturating_add(origin.vocabulary.count_of(word));
        }
        inputs.extend([
            ("start-from".into(), origin.checksum()),
            ("freeze".into(), crc32fast::hash(origin.frozen.parts().0)),
        ]);
    }
    let subject = Subject { words, counts: &counts, labels: &corpus.documents.ids, corpus_words, inputs };
    let begin = |backend: &mut dyn Backend, shape: &Shape| match origin {
        Some(origin) => origin.load(backend, shape, &subject, settings.seed),
        None => start::randomise(backend, shape, settings.seed),
    };
    run::run(job, Work::Tiles(&plan), &subject, resumed, begin, listener)
}

fn check_pairs(plan: &Plan, corpus: &Corpus) -> Result<()> {
    let mut known = 0;
    let makes_a_pair = |token: &u32| {
        known = if token & LINE_START == 0 { known } else { 0 }
            + u32::from(((token & !LINE_START) as usize) < corpus.words.len());
        known == 2
    };
    if !plan.settings.model.has_documents() && !corpus.tokens().iter().any(makes_a_pair) {
        return Err(Error::Data("there are no pairs to train: no line has two words of the vocabulary; put a sentence on each line, or lower min-count".into()));
    }
    tracing::debug!(
        "{} steps of about {} tokens, with a heat of {:.1} in a tile",
        plan.steps(),
        plan.batch_size,
        plan.tile_heat()
    );
    if plan.kept_share() < 0.25 {
        let (sample, percent) = (plan.settings.sample(), 100.0 * plan.kept_share());
        tracing::warn!(
            "sample {sample} and min-count keep only {percent:.1}% of the tokens; for a small vocabulary, raise sample or set it to 0"
        );
    }
    Ok(())
}

/// Checks that a batch's places fit the fields that hold them.
pub fn check_size(plan: &Plan) -> Result<()> {
    let (settings, words, reach) = (plan.settings, plan.rows()[1], plan.widest_reach());
    let longest = LONGEST_LINE.min(usize::from(u16::MAX) / plan.depth().max(1));
    let largest_batch = (1 << Window::CENTRE_BITS) / plan.places_per_token().max(1);
    Err(Error::Data(match settings.objective {
        Objective::Softmax if words > SOFTMAX_WORDS => format!(
            "the vocabulary has {words} words, but the full softmax allows {SOFTMAX_WORDS}; set max-vocab, or change the objective"
        ),
        Objective::HierarchicalSoftmax if !(1..64).contains(&plan.depth()) => {
            "hierarchical softmax needs at least two words, in a tree less than 64 deep; change min-count".into()
        }
        _ if settings.window_kind() == WindowKind::Line && reach > longest => {
            format!("a line has {reach} tokens, but a whole line as the window allows {longest}; split such lines")
        }
        _ if plan.batch_size > largest_batch => {
            format!("batch-size is {}, but these settings allow {largest_batch}; lower it", plan.batch_size)
        }
        _ => return Ok(()),
    }))
}
