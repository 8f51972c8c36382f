//! Rows of events, grouped and ordered into sequences of items.

use foldhash::HashMap;

use super::hold_out::HoldOut;
use super::incomplete::Incomplete;
use super::sorting::{Event, Sorted, Sorter};
use super::times::{self, Time};
use super::{EventLog, Names, names};
use crate::basics::error::{Error, Result};
use crate::basics::frame::CellKind;
use crate::basics::random::{Key, Purpose};
use crate::basics::words::Words;
use crate::config::{Config, TwinLabels};
use crate::reading::source::Source;
use crate::reading::table::{self, Rows, Wanted};
use crate::reading::text::Spelling;

/// A group's events, or those of one of its sessions.
pub struct Sequence<'a> {
    /// Empty unless the model has documents.
    pub group: &'a [u8],
    pub events: &'a [Event],
    /// How many of them are not held out.
    pub known: usize,
}

/// Returns the names of the items, and what is held out, which depends on nothing but the table and those settings.
pub fn read(
    config: &Config,
    sources: &[Source],
    mut take: impl FnMut(Sequence) -> Result<()>,
) -> Result<(Words, HoldOut)> {
    let (mut groups, key) = (HashMap::<u64, Vec<u8>>::default(), Key::new(0, Purpose::Name));
    let keeps_twins = config.input.twin_labels == Some(TwinLabels::Keep);
    let (sorted, items) = gather(config, sources, |name, _| {
        let digest = key.with_name(&names::key(name, keeps_twins)).bits();
        if config.settings.model.has_documents() {
            groups.entry(digest).or_insert_with(|| name.to_vec());
        }
        Ok(digest)
    })?;
    let gap = config.settings.session_gap.map_or(f64::INFINITY, |gap| gap.length);
    let mut hold_out = HoldOut::choose(&config.settings, &sorted, gap)?;
    sorted.each_sequence(gap, |events| {
        config.run.stop.check()?;
        let group = groups.get(&events[0].group).map_or(&[][..], Vec::as_slice);
        take(Sequence { group, events, known: hold_out.known(events) })
    })?;
    Ok((items, hold_out))
}

impl EventLog {
    /// Each user's events, whatever the pauses between them, and the users' names in the order of their first rows.
    pub fn of_users(config: &Config, sources: &[Source]) -> Result<(Self, Words)> {
        let mut users = Names::new(&config.input);
        let (sorted, items) = gather(config, sources, |name, kind| {
            users.words.expect(kind);
            users.number(name).map(u64::from)
        })?;
        let mut log = Self::default();
        sorted.each_sequence(f64::INFINITY, |events| log.push(events))?;
        Ok((log.finish(items), users.finish()))
    }
}

/// `group_of` gives a group's name the number that it is sorted by.
fn gather(
    config: &Config,
    sources: &[Source],
    mut group_of: impl FnMut(&[u8], CellKind) -> Result<u64>,
) -> Result<(Sorted, Words)> {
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
    Ok((sorter.finish()?, items.finish()))
}
