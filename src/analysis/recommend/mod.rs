//! Recommending items from users' histories.

mod ranker;
mod titles;

use std::sync::{Arc, OnceLock};

use crate::basics::error::{Error, Result, quote};
use crate::basics::files::Cell;
use crate::basics::frame::CellKind;
use crate::config::{Config, Device, Rule, Settings, WordVectors};
use crate::embeddings::model::Matrix;
use crate::embeddings::vectors::{Hit, Neighbour, Vectors};
use crate::reading::sequences::{Companions, EventLog, ItemCounts};
use crate::reading::source::Source;
pub use ranker::{Ranker, SIGNALS, weights_of};
pub use titles::Titles;

/// A model's vectors, with its W and C if it has trained both.
#[derive(Clone)]
pub struct ItemVectors {
    pub given: Vectors,
    pub matrices: Option<[Vectors; 2]>,
    pub rule: Rule,
    /// Without them, only the vectors and their own counts rank.
    pub counts: Option<Arc<ItemCounts>>,
}

impl ItemVectors {
    pub fn has_matrices(settings: &Settings) -> bool {
        let trains_targets = settings.model.description().word_vectors != WordVectors::Context;
        settings.model.predicts() && trains_targets && settings.has_contexts() && settings.hashing().is_none()
    }

    pub fn of(vectors: &Vectors) -> Result<Self> {
        let model = vectors.model.as_ref().filter(|model| Self::has_matrices(model.settings()) && model.has_contexts());
        let both = |model| Ok::<_, Error>([Vectors::of(model, Matrix::Target)?, Vectors::of(model, Matrix::Context)?]);
        let matrices = model.map(both).transpose()?;
        Ok(Self { given: vectors.clone(), matrices, rule: vectors.rule(), counts: vectors.item_counts()? })
    }

    /// What ranks the items for the users of a table, or without one for any history.
    pub fn counts_for(&self, table: Option<&EventLog>) -> Arc<ItemCounts> {
        let given = &self.given;
        match (&self.counts, table) {
            (Some(own), Some(log)) if own.are_replaced_by(log) => ItemCounts::of(log).into(),
            (Some(own), Some(log)) => own.with(log).into(),
            (Some(own), None) => Arc::clone(own),
            (None, _) => Arc::new(ItemCounts {
                items: Arc::clone(&given.words),
                counts: (0..given.len())
                    .map(|id| given.counts().map_or(1, |all| all[id].min(u32::MAX.into()) as u32))
                    .collect(),
                recent: vec![0; given.len()],
                followers: Companions::build(given.len(), 0, |_| Vec::new()),
                last_time: None,
            }),
        }
    }
}

impl Vectors {
    /// See [`Model::lend_layout`](crate::Model::lend_layout). Other tools' vectors have none to lend.
    pub fn lend_layout(&self, config: &mut Config) {
        self.model.iter().for_each(|model| model.lend_layout(config));
    }

    /// How these recommend: as their model's held-out events chose, or else in the usual way.
    pub fn rule(&self) -> Rule {
        self.model.as_ref().and_then(|model| model.training().recommending).unwrap_or_default()
    }

    /// The same with or without repeats, for which the model may have other weights.
    pub fn rule_with_repeats(&self, repeats: bool) -> Rule {
        let other = self.model.as_ref().and_then(|model| model.training().recommending_otherwise);
        Rule { repeats, ..other.filter(|other| other.repeats == repeats).unwrap_or(self.rule()) }
    }
}

/// Ranks all items for each history.
pub struct Recommender {
    vectors: ItemVectors,
    top: usize,
    device: Device,
    /// By the model's own counts, once a single history has been asked about.
    ranker: OnceLock<Ranker>,
}

impl Recommender {
    /// For the best `top` items. `rule` is usually the [vectors' own](Vectors::rule).
    pub fn new(vectors: &Vectors, rule: &Rule, top: usize, device: &Device) -> Result<Self> {
        rule.check()?;
        vectors.check_dense()?;
        let vectors = ItemVectors { rule: *rule, ..ItemVectors::of(vectors)? };
        Ok(Self { vectors, top, device: device.clone(), ranker: OnceLock::new() })
    }

    fn ranker_for(&self, table: Option<&EventLog>) -> Result<Ranker> {
        Ranker::new(&self.vectors, self.vectors.counts_for(table), self.top, &self.device)
    }

    /// The best items after a history, whose latest item is last. Unknown items are left out, with a warning.
    pub fn after(&self, history: &[impl AsRef<[u8]>]) -> Result<Vec<Neighbour>> {
        let ranker = match self.ranker.get() {
            Some(ranker) => ranker,
            None => self.ranker_for(None).map(|ranker| self.ranker.get_or_init(|| ranker))?,
        };
        let known: Vec<u32> = history.iter().filter_map(|item| ranker.number_of(item.as_ref())).collect();
        if let Some(first) = history.iter().find(|item| ranker.number_of(item.as_ref()).is_none()) {
            let rest = if known.is_empty() { ", so these are the most popular" } else { "" };
            let unknown = history.len() - known.len();
            tracing::warn!("{unknown} of the items, such as {}, are unknown and left out{rest}", quote(first));
        }
        let named = |hit: &Hit| Neighbour { word: ranker.counts.items.text(hit.position), score: hit.score };
        Ok(ranker.rank(&self.vectors.rule, &[known])?[0].iter().map(named).collect())
    }

    /// Hands `take` each user of the events in `config.corpus` with the best items and their scores, in the order of the users' first rows.
    /// Returns what the users' and the items' cells were.
    pub fn each_user(
        &self,
        config: &Config,
        mut take: impl FnMut(Cell, &[(Cell, f32)]) -> Result<()>,
    ) -> Result<[CellKind; 2]> {
        config.check_ranges()?;
        let (log, users) = EventLog::of_users(config, &Source::to_read(config)?)?;
        let items = &log.items;
        if items.iter().all(|item| self.vectors.given.position_of_id(item).is_none()) {
            return Err(Error::Data(format!("the model knows none of these items, such as {}", quote(items.get(0)))));
        }
        match &self.vectors.counts {
            Some(own) if own.are_replaced_by(&log) => tracing::info!("counting on the table's {} events", log.len()),
            Some(_) => tracing::info!(
                "the table has far fewer events than the model counted, so both count for the items; \
                 a user's history is only what the table has, so give the earlier tables too if there is more"
            ),
            None => tracing::info!(
                "these vectors come without counted events, and rank less well than a model that has them"
            ),
        }
        let ranker = self.ranker_for(Some(&log))?;
        let numbers: Vec<Option<u32>> = items.iter().map(|item| ranker.number_of(item)).collect();
        let history = |user: usize| -> Vec<u32> {
            log.sequences.get(user as u32).iter().filter_map(|&item| numbers[item as usize]).collect()
        };
        let item = |hit: &Hit| {
            let (name, words) = (ranker.counts.items.get(hit.position), &self.vectors.given.words);
            let as_trained = words.find_id(name).map_or(name, |id| words.get(id));
            (Cell::id(as_trained, items.kind == CellKind::Integer), hit.score)
        };
        let mut without_history = 0;
        for some in ranker.stretches(users.len())? {
            config.run.stop.check()?;
            let histories: Vec<Vec<u32>> = some.clone().map(history).collect();
            without_history += histories.iter().filter(|history| history.is_empty()).count();
            for (user, hits) in some.zip(ranker.rank(&self.vectors.rule, &histories)?) {
                take(users.cell(user), &hits.iter().map(item).collect::<Vec<_>>())?;
            }
        }
        if let Some(first) = numbers.iter().position(Option::is_none) {
            let of_users = match without_history {
                0 => String::new(),
                _ => format!("; {without_history} users have no other, and get the most popular items"),
            };
            tracing::warn!(
                "{} of the {} items, such as {}, have no vector and are left out{of_users}",
                numbers.iter().filter(|own| own.is_none()).count(),
                items.len(),
                quote(items.get(first))
            );
        }
        Ok([users.kind, items.kind])
    }
}
