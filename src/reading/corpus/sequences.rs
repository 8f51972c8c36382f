//! Events and walks as a corpus. Their tokens are numbered already, so they never become text.

use super::{Documents, Draft, LINE_START, Vocabulary};
use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::basics::words::Words;
use crate::config::description::{Events, Graph};
use crate::config::{Description, RunOptions};
use crate::reading::sequences::graph::EdgeList;
use crate::reading::sequences::{events, walks};
use crate::reading::text::Source;

pub fn of_events(sources: &[Source], layout: &Events, description: &Description, run: &RunOptions) -> Result<Draft> {
    gather(description, run, |add| {
        events::read(sources, layout, description, run, |sequence| add(sequence.group, sequence.items))
    })
}

pub fn of_walks(sources: &[Source], layout: &Graph, description: &Description, run: &RunOptions) -> Result<Draft> {
    gather(description, run, |add| {
        let list = EdgeList::read(sources, &layout.edges, description, &run.stop)?;
        tracing::info!("walking on {} nodes and {} edges", list.names.len(), list.edges.len());
        let (names, graph) = list.into_graph(layout.edges.hold_out);
        walks::each(&graph, &layout.walks, |walk| add(&[], walk))?;
        Ok(names)
    })
}

/// Takes a sequence's group and its ids.
type Add<'a> = &'a mut dyn FnMut(&[u8], &[u32]) -> Result<()>;

/// `read` adds every sequence, and returns the names of the ids.
fn gather(description: &Description, run: &RunOptions, read: impl FnOnce(Add) -> Result<Words>) -> Result<Draft> {
    let (mut ids, mut counts, mut len) = (Spill::new(&run.temp_folder())?, Vec::new(), 0);
    let (mut groups, mut starts) = (Words::default(), Vec::new());
    let words = read(&mut |group, line| {
        run.stop.check()?;
        if description.documents.is_some() {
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
    let sorted = Vocabulary::sorted(words.iter().zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect());
    let mut draft = Draft {
        vocabulary: Vocabulary { words, counts },
        ids: ids.finish_mut()?,
        documents: Documents::new(&groups, starts),
    };
    draft.renumber(sorted);
    Ok(draft)
}
