//! Events and walks as a corpus. Their tokens are numbered already, so they never become text.

use super::{Documents, Draft, LINE_START, Vocabulary};
use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::basics::words::Words;
use crate::config::Config;
use crate::reading::sequences::graph::EdgeList;
use crate::reading::sequences::{events, walks};
use crate::reading::source::Source;

pub fn read(config: &Config, sources: &[Source]) -> Result<Draft> {
    if !config.settings.graph {
        return gather(config, |add| events::read(config, sources, |sequence| add(sequence.group, sequence.items)));
    }
    gather(config, |add| {
        let list = EdgeList::read(config, sources)?;
        tracing::info!("walking on {} nodes and {} edges", list.names.len(), list.edges.len());
        let (names, graph) = list.into_graph(config.settings.hold_out);
        walks::each(&graph, &config.settings, |walk| add(&[], walk))?;
        Ok(names)
    })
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
