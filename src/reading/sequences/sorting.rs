//! Sorting more events than fit in memory: sorted runs go to a file, and are merged from there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;
use rayon::prelude::*;

use super::times::Time;
use crate::basics::error::Result;
use crate::basics::files::{self, Spill};

/// The least that is worth a run.
const FEWEST_IN_A_RUN: usize = if cfg!(test) { 7 } else { 1 << 16 };

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Event {
    /// A digest of the group's name, so that no list of the groups is needed.
    pub group: u64,
    whole: i64,
    billionths: u32,
    pub item: u32,
}

impl Event {
    pub fn new(group: u64, Time { whole, billionths }: Time, item: u32) -> Self {
        Self { group, whole, billionths, item }
    }

    pub fn time(&self) -> Time {
        Time { whole: self.whole, billionths: self.billionths }
    }

    fn key(&self) -> (u64, Time) {
        (self.group, self.time())
    }
}

/// Events that are equal in group and time keep their order.
pub struct Sorter {
    held: Vec<Event>,
    most_held: usize,
    file: Spill,
    runs: Vec<Range<usize>>,
}

impl Sorter {
    pub fn new(memory: u64, folder: &Path) -> Result<Self> {
        // Sorting takes as much again, and half is left for the names.
        let most_held = (memory as usize / 4 / size_of::<Event>()).max(FEWEST_IN_A_RUN);
        Ok(Self { held: Vec::new(), most_held, file: Spill::new(folder)?, runs: Vec::new() })
    }

    pub fn push(&mut self, event: Event) -> Result<()> {
        self.held.push(event);
        if self.held.len() < self.most_held { Ok(()) } else { self.end_run() }
    }

    fn end_run(&mut self) -> Result<()> {
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + self.held.len());
        self.held.par_sort_by_key(Event::key);
        self.file.write(&self.held)?;
        self.held.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sorted> {
        if self.runs.is_empty() {
            self.held.par_sort_by_key(Event::key);
            return Ok(Sorted::Held(self.held));
        }
        self.end_run()?;
        Ok(Sorted::Runs { file: self.file.finish()?, runs: self.runs, most_held: self.most_held })
    }
}

pub enum Sorted {
    Held(Vec<Event>),
    Runs { file: Mmap, runs: Vec<Range<usize>>, most_held: usize },
}

impl Sorted {
    /// Hands on each group's events, which a pause longer than `gap` cuts apart.
    pub fn each_sequence(&self, gap: f64, mut take: impl FnMut(&[Event]) -> Result<()>) -> Result<()> {
        let mut sequence: Vec<Event> = Vec::new();
        self.each(|event| {
            if sequence.last().is_some_and(|last| last.group != event.group || event.time().since(last.time()) > gap) {
                take(&sequence)?;
                sequence.clear();
            }
            sequence.push(*event);
            Ok(())
        })?;
        if sequence.is_empty() { Ok(()) } else { take(&sequence) }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Held(events) => events.len(),
            Self::Runs { runs, .. } => runs.iter().map(Range::len).sum(),
        }
    }

    fn each(&self, mut take: impl FnMut(&Event) -> Result<()>) -> Result<()> {
        let (file, runs, most_held) = match self {
            Self::Held(events) => return events.iter().try_for_each(take),
            Self::Runs { file, runs, most_held } => (file, runs, *most_held),
        };
        let events: &[Event] = bytemuck::cast_slice(file);
        let heads = runs.iter().filter(|run| !run.is_empty());
        let mut heads: BinaryHeap<_> =
            heads.map(|run| Reverse((events[run.start].key(), run.start, run.end))).collect();
        for taken in 1usize.. {
            let Some(mut head) = heads.peek_mut() else { break };
            let Reverse((_, at, end)) = *head;
            take(&events[at])?;
            if at + 1 < end {
                *head = Reverse((events[at + 1].key(), at + 1, end));
            } else {
                PeekMut::pop(head);
            }
            if taken.is_multiple_of(most_held) {
                files::release(file, 0..file.len());
            }
        }
        Ok(())
    }
}
