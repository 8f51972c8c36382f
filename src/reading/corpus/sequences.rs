//! Events and walks as a corpus. Their tokens are numbered already, so they never become text.

use super::{Documents, Draft, LINE_START, Vocabulary};
use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::basics::words::Words;
use crate::config::{Config, HoldOutBy};
use crate::reading::sequences::graph::EdgeList;
use crate::reading::sequences::{events, walks};
use crate::reading::source::Source;

pub fn read(config: &Config, sources: &[Source]) -> Result<Draft> {
    if !config.settings.graph {
        return gather(config, |add| read_events(config, sources, add));
    }
    gather(config, |add| {
        let list = EdgeList::read(config, sources)?;
        tracing::info!("walking on {} nodes and {} edges", list.names.len(), list.edges.len());
        let (names, graph) = list.into_graph(config.settings.hold_out);
        walks::each(&graph, &config.settings, |walk| add(&[], walk))?;
        Ok(names)
    })
}

fn read_events(config: &Config, sources: &[Source], add: Add) -> Result<Words> {
    let (mut is_trained, mut line) = (Vec::new(), Vec::new());
    let (items, _) = events::read(config, sources, |sequence| {
        line.clear();
        line.extend(sequence.events[..sequence.known].iter().map(|event| event.item));
        for &item in &line {
            is_trained.resize(is_trained.len().max(item as usize + 1), false);
            is_trained[item as usize] = true;
        }
        if line.is_empty() { Ok(()) } else { add(sequence.group, &line) }
    })?;
    // An item of the held-out events alone needs a row too. On a line of its own, it teaches nothing.
    if config.settings.hold_out_by == HoldOutBy::Time && !config.settings.model.has_documents() {
        is_trained.resize(items.len(), false);
        (0..items.len()).filter(|&item| !is_trained[item]).try_for_each(|item| add(&[], &[item as u32]))?;
    }
    Ok(items)
}

/// Takes a sequence's group and its ids.
type Add<'a> = &'a mut dyn FnMut(&[u8], &[u32]) -> Result<()>;

/// `read` adds every sequence, and returns the names of the ids.
fn gather(Config { settings, run, .. }: &Config, read: impl FnOnce(Add) -> Result<Words>) -> Result<Draft> {
    let (mut ids, mut counts, mut len) = (Spill::new(&run.temp_folder())?, Vec::new(), 0);
    let (mut groups, mut starts) = (Words::default(), Vec::new());
    let words = read(&mut |group, line| {
        run.stop.check()?;
        if settings.model.has_documents() {
            groups.push(group);
            starts.push(len);
        }
        for &id in line {
            counts.resize(counts.len().max(id as usize + 1), 0);
            counts[id as usize] += 1;
        }
        len += line.len() as u64;
        ids.write(&[line[0] | LINE_START])?;
        ids.write(&line[1..])
    })?;

    counts.resize(words.len(), 0);
    let mut sorted =
        Vocabulary::sorted(words.iter().zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect());
    sorted.words.kind = words.kind;
    let mut draft = Draft {
        vocabulary: Vocabulary { words, counts },
        ids: ids.finish_mut()?,
        documents: Documents::new(&groups, starts),
    };
    draft.renumber(sorted);
    Ok(draft)
}
