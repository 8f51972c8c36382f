//! Setting up GloVe.

use std::collections::BTreeMap;

use super::checkpoint::Checkpoint;
use super::run::{self, Subject};
use super::{Job, Listener, Report, lone_words, start};
use crate::basics::error::{Error, Result};
use crate::basics::words::Words;
use crate::config::{Shape, Side};
use crate::engine::backend::Backend;
use crate::engine::batch::Work;
use crate::engine::batch::cells::Cells;
use crate::reading::counts::Counts;

pub(super) fn train(job: Job, resumed: Option<Checkpoint>, listener: &mut Listener) -> Result<Report> {
    let settings = &job.config.settings.resolve();
    let counts = Counts::of(job.config)?;
    if counts.words.parts() != counts.labels.parts() {
        return Err(Error::Data(
            "GloVe needs a count matrix with the same words for its rows and its columns, in the same order".into(),
        ));
    }
    lone_words::warn_of_empty_rows(&counts);
    let Counts { matrix, words, totals, corpus_words, checksum, .. } = counts;
    let cells = Cells::new(settings, &matrix, corpus_words, &job.config.run.temp_folder())?;
    drop(matrix);

    let subject = Subject {
        settings: &job.config.settings.with_model_defaults(),
        words: &words,
        counts: &totals,
        labels: &Words::default(),
        label_counts: &[],
        corpus_words,
        inputs: BTreeMap::from([("corpus".to_owned(), checksum)]),
        merging: None,
        fixed_point: false,
        shared_negatives: None,
        seen: Default::default(),
        buckets: None,
        bucket_start: None,
        exchanged: None,
        item_counts: None,
        blend: None,
    };
    // Both matrices start at random, and the state after each vector at zero.
    let begin = |backend: &mut dyn Backend, shape: &Shape| {
        for side in Side::BOTH {
            start::fill(backend, shape, side, |row, values| {
                start::random_row(settings, 2 * row + side as usize, &mut values[..settings.dim]);
            })?;
        }
        Ok(())
    };
    run::run(job, Work::Cells(&cells), &subject, resumed, begin, listener)
}
