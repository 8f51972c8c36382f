//! Users' histories and what they took next, from a table's held-out events or from a later table.

use std::sync::{Arc, OnceLock};

use super::overlap::Origin;
use crate::basics::error::{Error, Result, quote};
use crate::basics::words::Words;
use crate::config::{Config, HoldOutBy};
use crate::reading::sequences::hold_out::{HoldOut, MOST_ITEMS_IN_QUESTIONS, MOST_QUESTIONS};
use crate::reading::sequences::{EventLog, ItemCounts, events};
use crate::reading::source::Source;

/// Fewer users may all happen to repeat themselves.
const FEWEST_TO_TELL_A_LEAK: usize = 50;

/// Items are places in `names`.
pub struct NextItems {
    /// Those of `past`, and then those that only the answers have.
    pub(super) names: Words,
    /// A new user's history is empty.
    pub(super) questions: Vec<Question>,
    /// Those that are never reported on, since they fit the weights.
    pub(super) for_fitting: Vec<Question>,
    /// All events but the answers.
    pub(super) past: EventLog,
    counts_of_past: OnceLock<Arc<ItemCounts>>,
    pub(super) answers: Answers,
}

/// Where the answers come from.
pub(super) enum Answers {
    /// With all of the table's events, if `hold-out` has kept some back.
    HeldOut(Box<Origin>, Option<Box<EventLog>>),
    /// A table of later events. With how often each item occurs in the earlier table, and in that.
    Future(Vec<[u64; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub history: Vec<u32>,
    /// All different.
    pub answers: Vec<u32>,
}

impl Question {
    fn new(history: Vec<u32>, mut answers: Vec<u32>) -> Self {
        answers.sort_unstable();
        answers.dedup();
        Self { history, answers }
    }

    pub fn is_answer(&self, item: u32) -> bool {
        self.answers.binary_search(&item).is_ok()
    }

    /// With only the answers that the history lacks.
    pub fn of_new_items(&self) -> Self {
        let own: foldhash::HashSet<u32> = self.history.iter().copied().collect();
        Self::new(self.history.clone(), self.answers.iter().copied().filter(|item| !own.contains(item)).collect())
    }
}

impl PartialEq for NextItems {
    fn eq(&self, other: &Self) -> bool {
        self.names.parts() == other.names.parts() && self.questions == other.questions
    }
}

impl std::fmt::Debug for NextItems {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "NextItems({} questions)", self.questions.len())
    }
}

/// The names of `known` and then of any others, and each of `items`' place among them.
fn joined(known: &Words, items: &Words, find: impl Fn(&Words, &[u8]) -> Option<usize>) -> (Words, Vec<u32>) {
    let mut names = known.clone();
    let mut number = |item: &[u8]| {
        find(known, item).unwrap_or_else(|| {
            names.push(item);
            names.len() - 1
        }) as u32
    };
    let numbers = items.iter().map(&mut number).collect();
    (names, numbers)
}

impl NextItems {
    /// The events that `hold-out` keeps back, or the last item of every sequence if that is 0.
    pub fn held_out(config: &Config, sources: &[Source]) -> Result<Self> {
        let (mut asked, is_held_out) = (config.clone(), config.settings.hold_out > 0.0);
        if !is_held_out {
            asked.settings.hold_out = 1.0;
            asked.settings.hold_out_by = HoldOutBy::LastItem;
        }
        let (mut past, mut whole) = (EventLog::default(), EventLog::default());
        let (mut questions, mut items_in_questions) = (Vec::new(), 0);
        let (items, hold_out) = events::read(&asked, sources, |sequence| {
            let (known, later) = sequence.events.split_at(sequence.known);
            if !later.is_empty() && questions.len() < MOST_QUESTIONS && items_in_questions < MOST_ITEMS_IN_QUESTIONS {
                items_in_questions += known.len();
                questions.push([known, later].map(|part| part.iter().map(|event| event.item).collect::<Vec<_>>()));
            }
            whole.push(sequence.events)?;
            if known.is_empty() { Ok(()) } else { past.push(known) }
        })?;
        if questions.is_empty() {
            return Err(Error::Data(
                "no item is held out: that needs sequences of two or more, and a hold-out high enough; \
                 give a table of later events as --future FILE, beside the table of the earlier ones"
                    .into(),
            ));
        }
        let is_split = asked.settings.hold_out_by == HoldOutBy::Time;
        let (held, all) = (whole.len() - past.len(), whole.len());
        match hold_out {
            HoldOut::Period(_) => tracing::info!("held out: the latest {held} of {all} events"),
            HoldOut::Last { .. } if is_split => tracing::info!(
                "held out: the last events of {} sequences, since the table has no latest period that many of them span",
                questions.len()
            ),
            HoldOut::Last { .. } => {}
        }

        let counts =
            EventLog { items: items.clone(), sequences: whole.sequences.clone(), times: Vec::new() }.counts(|_| true);
        let origin = Origin::new(config, items.clone(), Some(counts.into_iter().map(u64::from).collect()));
        let past = past.finish(items.clone());
        let (names, numbers) = joined(&past.items, &items, Words::find);
        let whole = is_held_out.then(|| whole.finish(items).into());
        let mut parts = [Vec::new(), Vec::new()];
        for (at, both) in questions.into_iter().enumerate() {
            let [history, answers] = both.map(|own| own.iter().map(|&item| numbers[item as usize]).collect());
            parts[if is_split { at % 2 } else { 0 }].push(Question::new(history, answers));
        }
        let [questions, for_fitting] = parts;
        let answers = Answers::HeldOut(origin.into(), whole);
        Ok(Self { names, questions, for_fitting, past, counts_of_past: OnceLock::new(), answers })
    }

    /// All items of each user in the corpus of `later`, in any order, after that user's history in the corpus of `config`.
    pub fn future(later: &Config, config: &Config) -> Result<Self> {
        let mut unordered = later.clone();
        unordered.input.order_by = None;
        unordered.input.date_format = None;
        unordered.settings.session_gap = None;
        let (earlier, future) = (Source::to_read(config)?, Source::to_read(&unordered)?);
        let (later_name, earlier_name) = (future[0].name().display(), earlier[0].name().display());
        let (later, later_users) = EventLog::of_users(&unordered, &future)?;
        let (past, users) = EventLog::of_users(config, &earlier)?;
        let (names, numbers) = joined(&past.items, &later.items, Words::find_id);
        if names.len() == past.items.len() + later.items.len() {
            let [new, old] = [&later, &past].map(|own| quote(own.items.get(0)));
            return Err(Error::Data(format!(
                "no item of {later_name}, such as {new}, is among those of {earlier_name}, such as {old}; save them alike"
            )));
        }
        let mut counts = vec![[0; 2]; names.len()];
        past.sequences.items().iter().for_each(|&item| counts[item as usize][0] += 1);
        later.sequences.items().iter().for_each(|&item| counts[numbers[item as usize] as usize][1] += 1);

        let spacing = later_users.len().div_ceil(MOST_QUESTIONS);
        let question = |user: usize| {
            let history = users.find_id(later_users.get(user)).map(|earlier| past.sequences.get(earlier as u32));
            let answers = later.sequences.get(user as u32).iter().map(|&item| numbers[item as usize]);
            Question::new(history.unwrap_or_default().to_vec(), answers.collect())
        };
        let questions: Vec<Question> = (0..later_users.len()).step_by(spacing).map(question).collect();
        if questions.iter().all(|own| own.history.is_empty()) {
            return Err(Error::Data(format!("no user of {later_name} has a history in {earlier_name}")));
        }
        // An answer stands for any number of events, so this looks a little further back.
        let ends_with_answers = |own: &&Question| {
            let latest = Question::new(
                Vec::new(),
                own.history[own.history.len().saturating_sub(4 * own.answers.len())..].into(),
            );
            own.answers.iter().all(|&item| latest.is_answer(item))
        };
        let has_them = questions.iter().filter(ends_with_answers).count();
        if questions.len() >= FEWEST_TO_TELL_A_LEAK && 20 * has_them > 19 * questions.len() {
            return Err(Error::Data(format!(
                "the histories in {earlier_name} already end with the events of {later_name}; give a table without those"
            )));
        }
        if spacing > 1 {
            tracing::info!("asking about one in {spacing} of the users of {later_name}");
        }
        let answers = Answers::Future(counts);
        Ok(Self { names, questions, for_fitting: Vec::new(), past, counts_of_past: OnceLock::new(), answers })
    }

    /// All events of a table that `hold-out` keeps some back from.
    pub fn whole_table(&self) -> Option<&EventLog> {
        match &self.answers {
            Answers::HeldOut(_, whole) => whole.as_deref(),
            Answers::Future(_) => None,
        }
    }

    /// The items that only the answers have.
    pub fn new_items(&self) -> impl Iterator<Item = &[u8]> {
        self.names.iter().skip(self.past.items.len())
    }

    pub(super) fn counts_of_past(&self) -> Arc<ItemCounts> {
        Arc::clone(self.counts_of_past.get_or_init(|| ItemCounts::of(&self.past).into()))
    }
}
