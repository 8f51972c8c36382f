//! Many short lists of rows, end to end.

use std::ops::Range;

use rayon::prelude::*;

use super::ranges::split;

/// Lists that a thread builds at once.
const LISTS_PER_TASK: usize = 4096;

#[derive(Clone)]
pub struct Lists {
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl Lists {
    /// `fill` appends the items of one list.
    pub fn build(len: usize, mut fill: impl FnMut(usize, &mut Vec<u32>)) -> Self {
        let mut lists = Self::default();
        for list in 0..len {
            fill(list, &mut lists.items);
            lists.starts.push(lists.items.len());
        }
        lists
    }

    pub fn build_in_parallel(len: usize, fill: impl Fn(usize, &mut Vec<u32>) + Sync) -> Self {
        let mut all = Self::default();
        let tasks: Vec<_> = split(0..len, LISTS_PER_TASK).collect();
        for round in tasks.chunks(4 * rayon::current_num_threads()) {
            let build = |lists: &Range<usize>| Self::build(lists.len(), |at, items| fill(lists.start + at, items));
            for part in round.par_iter().map(build).collect::<Vec<_>>() {
                all.starts.extend(part.starts[1..].iter().map(|start| all.items.len() + start));
                all.items.extend(part.items);
            }
        }
        all
    }

    pub fn push(&mut self, items: impl IntoIterator<Item = u32>) {
        self.items.extend(items);
        self.starts.push(self.items.len());
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The items of all lists.
    pub fn items(&self) -> &[u32] {
        &self.items
    }

    pub fn items_mut(&mut self) -> &mut [u32] {
        &mut self.items
    }

    #[inline(always)]
    pub fn get(&self, list: u32) -> &[u32] {
        &self.items[self.places(list)]
    }

    /// Where a list is among all items.
    #[inline(always)]
    pub fn places(&self, list: u32) -> Range<usize> {
        self.starts[list as usize]..self.starts[list as usize + 1]
    }

    /// For each number below `len`, the lists that hold it, as often as they do.
    pub fn inverted(&self, len: usize) -> Self {
        self.by_item(len, |list, _| list)
    }

    /// The same with its places among all items.
    pub fn places_by_item(&self, len: usize) -> Self {
        self.by_item(len, |_, place| place as u32)
    }

    fn by_item(&self, len: usize, entry: impl Fn(u32, usize) -> u32) -> Self {
        let mut starts = vec![0; len + 1];
        for &item in &self.items {
            starts[item as usize + 1] += 1;
        }
        for item in 0..len {
            starts[item + 1] += starts[item];
        }
        let (mut next, mut items) = (starts.clone(), vec![0; self.items.len()]);
        for list in 0..self.len() as u32 {
            for (place, &item) in self.places(list).zip(self.get(list)) {
                items[next[item as usize]] = entry(list, place);
                next[item as usize] += 1;
            }
        }
        Self { starts, items }
    }

    pub fn longest(&self) -> usize {
        self.starts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0)
    }
}
