//! Rows of events, grouped and ordered into sequences of items.

use foldhash::HashMap;

use super::Names;
use super::incomplete::Incomplete;
use super::sorting::{Event, Sorter};
use super::times::{self, Time};
use crate::basics::error::{Error, Result};
use crate::basics::frame::CellKind;
use crate::basics::random::{Key, Purpose};
use crate::basics::words::Words;
use crate::config::Config;
use crate::reading::source::Source;
use crate::reading::table::{self, Rows, Wanted};
use crate::reading::text::Spelling;

/// Enough for a score, and few enough to keep in memory.
pub const MOST_QUESTIONS: usize = 100_000;
const MOST_ITEMS_IN_QUESTIONS: usize = 10_000_000;

/// A group's items, or those of one of its sessions.
pub struct Sequence<'a> {
    /// Empty unless the model has documents.
    pub group: &'a [u8],
    pub items: &'a [u32],
    /// The last item, if it is held out.
    pub answer: Option<u32>,
}

/// Returns the names of the items. Which sequences lose their last item depends on nothing but the table and `hold-out`.
pub fn read(config: &Config, sources: &[Source], mut take: impl FnMut(Sequence) -> Result<()>) -> Result<Words> {
    let (mut groups, key) = (HashMap::<u64, Vec<u8>>::default(), Key::new(0, Purpose::Name));
    let (sorter, items) = gather(config, sources, |name, _| {
        let digest = key.with_name(name).bits();
        if config.settings.model.has_documents() {
            groups.entry(digest).or_insert_with(|| name.to_vec());
        }
        Ok(digest)
    })?;
    let (mut questions, mut items_in_questions) = (0, 0);
    let mut end = |last: &Event, sequence: &mut Vec<u32>| {
        config.run.stop.check()?;
        let is_chosen =
            Key::new(last.group, Purpose::Name).with(last.time().whole as u64).fraction() < config.settings.hold_out;
        let has_room = questions < MOST_QUESTIONS && items_in_questions < MOST_ITEMS_IN_QUESTIONS;
        let answer = if is_chosen && has_room && sequence.len() > 1 { sequence.pop() } else { None };
        if answer.is_some() {
            questions += 1;
            items_in_questions += sequence.len();
        }
        take(Sequence { group: groups.get(&last.group).map_or(&[], Vec::as_slice), items: sequence, answer })?;
        sequence.clear();
        Ok::<_, Error>(())
    };

    let gap = config.settings.session_gap.map_or(f64::INFINITY, |gap| gap.length);
    let (mut sequence, mut previous) = (Vec::new(), None::<Event>);
    sorter.finish(|event| {
        if let Some(last) = previous.filter(|last| last.group != event.group || event.time().since(last.time()) > gap) {
            end(&last, &mut sequence)?;
        }
        sequence.push(event.item);
        previous = Some(*event);
        Ok(())
    })?;
    previous.map(|last| end(&last, &mut sequence)).transpose()?;
    Ok(items)
}

/// Each user's items in order, whatever the pauses between them. Users are numbered in the order of their first rows.
pub struct Histories(Sorter);

impl Histories {
    /// Returns the names of the users and of the items too.
    pub fn read(config: &Config, sources: &[Source]) -> Result<(Self, Words, Words)> {
        let mut users = Names::new(&config.input);
        let (sorter, items) = gather(config, sources, |name, kind| {
            users.words.expect(kind);
            users.number(name).map(u64::from)
        })?;
        Ok((Self(sorter), users.finish(), items))
    }

    pub fn each(self, mut take: impl FnMut(usize, &[u32]) -> Result<()>) -> Result<()> {
        let (mut user, mut items) = (0, Vec::new());
        self.0.finish(|event| {
            if event.group as usize != user {
                take(user, &items)?;
                user = event.group as usize;
                items.clear();
            }
            items.push(event.item);
            Ok(())
        })?;
        take(user, &items)
    }
}

/// `group_of` gives a group's name the number that it is sorted by.
fn gather(
    config: &Config,
    sources: &[Source],
    mut group_of: impl FnMut(&[u8], CellKind) -> Result<u64>,
) -> Result<(Sorter, Words)> {
    let Config { input, settings, run, .. } = config;
    let Some((item, group)) = input.field().zip(input.group_by.as_deref()) else {
        return Err(Error::Setting("name the items' column with column, and the users' with group-by".into()));
    };
    let columns: Vec<&str> = [item, group].into_iter().chain(input.order_by.as_deref()).collect();
    let mut reader = table::Reader::new(config, Wanted { names: &columns, rows: Rows::Records });
    let mut times = times::Reader::new(input.date_format.as_deref(), settings.session_gap)?;
    let mut sorter = Sorter::new(run.memory.0, &run.temp_folder())?;
    let (mut items, spelling) = (Names::new(input), Spelling::of(settings));
    let mut incomplete = Incomplete::default();
    for source in sources {
        reader.read(source, |row| {
            if let Some(at) = row.first_missing(input.missing.as_deref()) {
                incomplete.add(row, columns[at], at);
                return Ok(());
            }
            row.check_names()?;
            let time =
                row.cells.get(2).map(|cell| times.read(cell.trim_ascii())).transpose().map_err(|why| row.error(why))?;
            let group = group_of(&row.cells[1], row.kinds[1])?;
            items.words.expect(row.kinds[0]);
            sorter.push(Event::new(
                group,
                time.unwrap_or(Time::default()),
                items.number(&spelling.token(&row.cells[0]))?,
            ))
        })?;
    }
    reader.finish()?;
    incomplete.warn();
    if items.words.is_empty() {
        return Err(Error::Data("the table has no events: no row has all the wanted cells".into()));
    }
    Ok((sorter, items.finish()))
}
