//! Scoring recommendations on the items that users took next.

use foldhash::HashMap;

use super::cooccurrence;
use super::overlap::{self, Origin};
use super::{Benchmark, Evaluation, Kind, Protocol, Subscore, statistics};
use crate::analysis::recommend::{ItemVectors, Recommender};
use crate::basics::error::{Error, Result, quote};
use crate::config::{Config, Device, Rule};
use crate::embeddings::vectors::Vectors;
use crate::reading::corpus::seen;
use crate::reading::sequences::events::{self, Histories, MOST_QUESTIONS};
use crate::reading::source::Source;

/// The events that co-occurrence is counted on.
const MOST_COUNTED_EVENTS: usize = 20_000_000;
/// Users whose rankings are held at once.
const QUESTIONS_AT_ONCE: usize = 8192;

/// Users' histories, and what they took next. Items are places in `names`.
#[derive(Clone, Debug, PartialEq)]
pub struct NextItems {
    pub(super) names: Vec<Vec<u8>>,
    pub(super) questions: Vec<Question>,
    /// Sequences without any answer, for the baseline.
    counted: Vec<Vec<u32>>,
    answers: Answers,
}

/// Where the answers come from.
#[derive(Clone, Debug, PartialEq)]
enum Answers {
    LastItems(Origin),
    /// A table of later events. With how often each item occurs in the earlier table, and in that.
    Future(Vec<[u64; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub history: Vec<u32>,
    /// All different.
    pub answers: Vec<u32>,
}

/// How good one list of items is.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    recall: f64,
    reciprocal_rank: f64,
    pub ndcg: f64,
}

impl Marks {
    /// From whether each of up to `top` items is one of so many answers.
    fn of(list: impl Iterator<Item = bool>, answers: usize, top: usize) -> Self {
        let gain = |place: usize| (place as f64 + 2.0).log2().recip();
        let hits: Vec<usize> =
            list.take(top).enumerate().filter_map(|(place, is_hit)| is_hit.then_some(place)).collect();
        Self {
            recall: hits.len() as f64 / answers as f64,
            reciprocal_rank: hits.first().map_or(0.0, |&place| 1.0 / (place + 1) as f64),
            ndcg: hits.iter().map(|&place| gain(place)).fold(0.0, |sum, own| sum + own)
                / (0..answers.min(top)).map(gain).sum::<f64>(),
        }
    }
}

/// Keeps sequences while there is room.
#[derive(Default)]
struct Counted {
    sequences: Vec<Vec<u32>>,
    events: usize,
}

impl Counted {
    fn add(&mut self, sequence: &[u32]) {
        if self.events < MOST_COUNTED_EVENTS {
            self.events += sequence.len();
            self.sequences.push(sequence.to_vec());
        }
    }
}

impl NextItems {
    /// The last items that `hold-out` keeps back, or those of all sequences if that is 0.
    pub fn held_out(config: &Config, sources: &[Source]) -> Result<Self> {
        let mut asked = config.clone();
        if asked.settings.hold_out == 0.0 {
            asked.settings.hold_out = 1.0;
        }
        let (mut questions, mut counts, mut counted) = (Vec::new(), Vec::new(), Counted::default());
        let names = events::read(&asked, sources, |sequence| {
            for &id in sequence.items.iter().chain(&sequence.answer) {
                counts.resize(counts.len().max(id as usize + 1), 0);
                counts[id as usize] += 1;
            }
            counted.add(sequence.items);
            questions.extend(
                sequence.answer.map(|answer| Question { history: sequence.items.to_vec(), answers: vec![answer] }),
            );
            Ok(())
        })?;
        if questions.is_empty() {
            return Err(Error::Data(
                "no item is held out: that needs sequences of two or more, and a hold-out high enough; \
                 give a table of later events as --future FILE, beside the table of the earlier ones"
                    .into(),
            ));
        }
        Ok(Self {
            names: names.iter().map(<[u8]>::to_vec).collect(),
            questions,
            counted: counted.sequences,
            answers: Answers::LastItems(Origin::new(config, names, Some(counts))),
        })
    }

    /// All items of each user in the corpus of `later`, in any order, after that user's history in the corpus of `config`.
    pub fn future(later: &Config, config: &Config) -> Result<Self> {
        let mut unordered = later.clone();
        unordered.input.order_by = None;
        unordered.input.date_format = None;
        unordered.settings.session_gap = None;
        let (past, future) = (Source::to_read(config)?, Source::to_read(&unordered)?);
        let (later_name, earlier_name) = (future[0].name().display(), past[0].name().display());
        let (later, later_users, later_items) = Histories::read(&unordered, &future)?;
        let (earlier, users, items) = Histories::read(config, &past)?;
        if later_items.iter().all(|item| items.find_id(item).is_none()) {
            let [new, old] = [&later_items, &items].map(|own| quote(own.get(0)));
            return Err(Error::Data(format!(
                "no item of {later_name}, such as {new}, is among those of {earlier_name}, such as {old}; save them alike"
            )));
        }
        let mut names: Vec<Vec<u8>> = items.iter().map(<[u8]>::to_vec).collect();
        let mut number = |item: &[u8]| {
            items.find_id(item).unwrap_or_else(|| {
                names.push(item.to_vec());
                names.len() - 1
            }) as u32
        };
        let ids: Vec<u32> = later_items.iter().map(&mut number).collect();

        let mut counts = vec![[0; 2]; names.len()];
        let (mut answers_of, mut newcomers) = (HashMap::<usize, Vec<u32>>::default(), 0);
        let spacing = later_users.len().div_ceil(MOST_QUESTIONS);
        later.each(|later_user, later_items| {
            let answers: Vec<u32> = later_items.iter().map(|&item| ids[item as usize]).collect();
            answers.iter().for_each(|&item| counts[item as usize][1] += 1);
            match users.find_id(later_users.get(later_user)) {
                Some(user) if later_user.is_multiple_of(spacing) => answers_of.entry(user).or_default().extend(answers),
                Some(_) => {}
                None => newcomers += 1,
            }
            Ok(())
        })?;
        let (mut questions, mut counted) = (Vec::new(), Counted::default());
        earlier.each(|user, history| {
            counted.add(history);
            history.iter().for_each(|&item| counts[item as usize][0] += 1);
            if let Some(mut answers) = answers_of.remove(&user) {
                answers.sort_unstable();
                answers.dedup();
                questions.push(Question { history: history.to_vec(), answers });
            }
            Ok(())
        })?;

        if questions.is_empty() {
            return Err(Error::Data(format!("no user of {later_name} has a history in {earlier_name}")));
        }
        if newcomers > 0 {
            tracing::warn!(
                "{newcomers} users of {later_name} have no history in {earlier_name}, and are not asked about"
            );
        }
        if spacing > 1 {
            tracing::info!("asking about one in {spacing} of the users of {later_name}");
        }
        Ok(Self { names, questions, counted: counted.sequences, answers: Answers::Future(counts) })
    }

    pub fn is_held_out(&self) -> bool {
        matches!(&self.answers, Answers::LastItems(origin) if origin.hold_out > 0.0)
    }

    pub(super) fn positions(&self, vectors: &Vectors) -> Vec<Option<usize>> {
        self.names.iter().map(|name| vectors.position_of_id(name)).collect()
    }

    /// The share of the answers that their user has had before.
    pub(super) fn share_of_repeats(&self) -> f64 {
        let each = self.questions.iter().flat_map(|own| own.answers.iter().map(|answer| own.history.contains(answer)));
        let (repeats, answers) =
            each.fold((0, 0), |(repeats, answers), is_repeat| (repeats + u32::from(is_repeat), answers + 1));
        f64::from(repeats) / f64::from(answers)
    }

    /// An answer without a vector is a miss, so that a smaller vocabulary gains nothing.
    pub fn evaluate(&self, set: &Benchmark, vectors: &ItemVectors, protocol: &Protocol) -> Evaluation {
        let (top, total, given) = (protocol.top.max(1), self.questions.len(), &vectors.given);
        let rule = protocol.rule.unwrap_or(vectors.rule);
        let positions = self.positions(given);
        let can_ask =
            self.questions.iter().flat_map(|own| &own.history).any(|&item| positions[item as usize].is_some());
        let own = Recommender::of(vectors, &rule, top, &Device::Cpu)
            .and_then(|recommender| marks(&recommender, &self.questions, &positions, top))
            .inspect_err(|error| tracing::warn!("{error}"));
        let own = own.ok().filter(|_| can_ask).unwrap_or_default();
        let popular = self.marks_of_popularity(given, &positions, &rule, top);
        let histories: Vec<&[u32]> = self.questions.iter().map(|own| &own.history[..]).collect();
        let lists = cooccurrence::rank(&self.counted, self.names.len(), &histories, rule.repeats, top);
        let mark = |(list, question): (&Vec<u32>, &Question)| {
            Marks::of(list.iter().map(|item| question.answers.contains(item)), question.answers.len(), top)
        };
        let together: Vec<Marks> = lists.iter().zip(&self.questions).map(mark).collect();

        let mean = |name: &str, all: &[Marks], measure: fn(&Marks) -> f64| -> Subscore {
            statistics::mean(&format!("{name}@{top}"), &all.iter().map(measure).collect::<Vec<_>>(), total)
        };
        let alternatives = vec![
            mean("MRR", &own, |own| own.reciprocal_rank),
            mean("popularity, recall", &popular, |own| own.recall),
            mean("popularity, MRR", &popular, |own| own.reciprocal_rank),
            mean("NDCG", &own, |own| own.ndcg),
            mean("popularity, NDCG", &popular, |own| own.ndcg),
            mean("co-occurrence, recall", &together, |own| own.recall),
            mean("co-occurrence, MRR", &together, |own| own.reciprocal_rank),
            mean("co-occurrence, NDCG", &together, |own| own.ndcg),
        ];
        let scored = set.evaluation(Kind::NextItem, given.len(), mean("", &own, |own| own.recall));
        let percent = 100.0 * self.share_of_repeats();
        if percent > 1.0 && !rule.repeats {
            tracing::warn!(
                "{percent:.0}% of the test items are already in their user's history; only --repeats offers those"
            );
        }
        Evaluation {
            measure: format!("recall@{top}"),
            alternatives,
            warning: self.warning(set, given, &positions),
            ..scored
        }
    }

    fn marks_of_popularity(
        &self,
        vectors: &Vectors,
        positions: &[Option<usize>],
        rule: &Rule,
        top: usize,
    ) -> Vec<Marks> {
        let mut popular: Vec<usize> = (0..vectors.len()).collect();
        popular.sort_by(|&a, &b| vectors.popularity(b).total_cmp(&vectors.popularity(a)));
        let mark = |question: &Question| {
            let [history, answers] = [&question.history, &question.answers].map(|items| known(items, positions));
            let offered = popular.iter().filter(|item| rule.repeats || !history.contains(item));
            Marks::of(offered.map(|item| answers.contains(item)), question.answers.len(), top)
        };
        self.questions.iter().map(mark).collect()
    }

    fn warning(&self, set: &Benchmark, vectors: &Vectors, positions: &[Option<usize>]) -> Option<String> {
        let digest = |question: &Question| {
            let is_known = |id: &&u32| positions[**id as usize].is_some();
            question.answers.last().filter(is_known)?;
            let sequence = question.history.iter().chain(&question.answers).filter(is_known);
            seen::sequence_digest(sequence.map(|&id| seen::name_digest(&self.names[id as usize])))
        };
        match &self.answers {
            Answers::LastItems(origin) => origin.warning(set, vectors, self.questions.iter().filter_map(digest)),
            Answers::Future(counts) => overlap::of_future(set, vectors, counts, positions),
        }
    }
}

fn known(items: &[u32], positions: &[Option<usize>]) -> Vec<usize> {
    items.iter().filter_map(|&item| positions[item as usize]).collect()
}

pub fn marks(
    recommender: &Recommender,
    questions: &[Question],
    positions: &[Option<usize>],
    top: usize,
) -> Result<Vec<Marks>> {
    let mut all = Vec::new();
    for questions in questions.chunks(QUESTIONS_AT_ONCE) {
        let histories: Vec<Vec<usize>> = questions.iter().map(|own| known(&own.history, positions)).collect();
        for (question, hits) in questions.iter().zip(recommender.rank(&histories)?) {
            let answers = known(&question.answers, positions);
            all.push(Marks::of(hits.iter().map(|hit| answers.contains(&hit.position)), question.answers.len(), top));
        }
    }
    Ok(all)
}
