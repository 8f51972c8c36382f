//! Events and walks as a corpus. Their tokens are numbered already, so they never become text.

use super::{Documents, Draft, LINE_START, Vocabulary};
use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::basics::words::Words;
use crate::config::Config;
use crate::reading::sequences::graph::EdgeList;
use crate::reading::sequences::{events, walks};
use crate::reading::text::Source;

pub fn read(sources: &[Source], config: &Config) -> Result<Draft> {
    let Config { settings, run, .. } = config;
    let (mut ids, mut counts, mut len) = (Spill::new(&run.temp_folder())?, Vec::new(), 0);
    let (mut groups, mut starts) = (Words::default(), Vec::new());
    let mut add = |group: &[u8], line: &[u32]| {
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
    };
    let words = if settings.graph {
        let list = EdgeList::read(sources, config)?;
        tracing::info!("walking on {} nodes and {} edges", list.names.len(), list.edges.len());
        let (names, graph) = list.into_graph(settings.hold_out);
        walks::each(&graph, settings, |walk| add(&[], walk))?;
        names
    } else {
        events::read(sources, config, settings.hold_out, |sequence| add(sequence.group, sequence.items))?
    };

    counts.resize(words.len(), 0);
    let sorted = Vocabulary::sorted(words.iter().zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect());
    let mut draft = Draft {
        vocabulary: Vocabulary { words, counts },
        ids: ids.finish_mut()?,
        documents: Documents::new(&groups, starts),
    };
    draft.renumber(sorted);
    Ok(draft)
}
