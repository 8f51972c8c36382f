//! How a tile's bags are made of *members*: documents, and words.
//!
//! Where bags have many rows, a word is all the rows between two places at which any bag starts or stops. With
//! subwords, those are a token's n-grams. They belong to the same bags, so they need to be added up only once.

use std::ops::Range;

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::sink::Use;
use crate::engine::batch::{Bag, Batch, TILE, inputs_of};

#[derive(Default)]
pub struct Members {
    /// Every row of W that the bags span: their documents', and then their words'.
    pub uses: Vec<Use>,
    /// Where each member's rows start in `uses`, and where the last ends.
    starts: Vec<u32>,
    documents: usize,
    /// For each member, a bit for each bag that holds it.
    holders: Vec<u16>,
    /// For each bag, its members: its document, its words before the hole, and those after.
    pub of_bag: [[Range<usize>; 3]; TILE],
    /// A bit for each place that the words span, and one more.
    edges: Vec<u64>,
    /// For each of those that is an edge, the member that starts there.
    member_at: Vec<u32>,
}

/// The places of some bags' rows, but for their documents.
#[inline(always)]
pub fn span(bags: &[Bag]) -> Range<usize> {
    let (mut start, mut end) = (u32::MAX, 0);
    for bag in bags {
        start = start.min(bag.start);
        end = end.max(bag.end);
    }
    start as usize..end as usize
}

impl Members {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.holders.len()
    }

    /// Some members' part of `uses`.
    #[inline(always)]
    pub fn rows_of(&self, members: Range<usize>) -> Range<usize> {
        self.starts[members.start] as usize..self.starts[members.end] as usize
    }

    /// The bags that hold a member.
    #[inline(always)]
    pub fn holders_of<S: Simd>(&self, simd: S, member: usize) -> mask32x16<S> {
        mask32x16::from_bitmask(simd, self.holders[member].into())
    }

    #[inline(always)]
    pub fn lay_out<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize) {
        let bags = &batch.bags[inputs_of(tile)];
        let words = span(bags);
        self.list_documents(batch, bags);
        self.uses.resize(self.documents + words.len(), Use { place: 0, row: 0 });
        for (offset, (used, &row)) in
            self.uses[self.documents..].iter_mut().zip(&batch.inputs[words.clone()]).enumerate()
        {
            *used = Use { place: (words.start + offset) as u32, row };
        }

        self.starts.clear();
        if batch.has_long_bags {
            self.starts.extend(0..self.documents as u32);
            self.member_at.resize(self.member_at.len().max(words.len() + 1), 0);
            match batch.token_starts.is_empty() {
                true => self.cut_at_edges(bags, &words),
                false => self.cut_at_tokens(&batch.token_starts, &words),
            }
        } else {
            self.starts.extend(0..self.uses.len() as u32 + 1);
        }
        for (members, bag) in self.of_bag.iter_mut().zip(bags) {
            let member_at = |place: u32| match batch.has_long_bags {
                true => self.member_at[place as usize - words.start] as usize,
                false => self.documents + place as usize - words.start,
            };
            members[1] = member_at(bag.start)..member_at(bag.hole);
            members[2] = member_at(bag.resume)..member_at(bag.end);
        }
        self.find_holders(simd);
    }

    #[inline(always)]
    fn list_documents(&mut self, batch: &Batch, bags: &[Bag]) {
        self.uses.clear();
        for (members, bag) in self.of_bag.iter_mut().zip(bags) {
            members[0] = 0..0;
            if let Some(place) = bag.document() {
                if self.uses.last().is_none_or(|last| last.place != place) {
                    self.uses.push(Use { place, row: batch.inputs[place as usize] });
                }
                members[0] = self.uses.len() - 1..self.uses.len();
            }
        }
        self.documents = self.uses.len();
    }

    /// Starts a member wherever a bag starts or stops.
    #[inline(always)]
    fn cut_at_edges(&mut self, bags: &[Bag], words: &Range<usize>) {
        self.edges.clear();
        self.edges.resize(words.len() / 64 + 1, 0);
        for bag in bags {
            for edge in [bag.start, bag.hole, bag.resume, bag.end] {
                let offset = edge as usize - words.start;
                self.edges[offset / 64] |= 1 << (offset % 64);
            }
        }
        for (group, mut bits) in self.edges.iter().copied().enumerate() {
            while bits != 0 {
                let offset = 64 * group + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                self.member_at[offset] = self.starts.len() as u32;
                self.starts.push((self.documents + offset) as u32);
            }
        }
    }

    /// Makes each token a member, so that it is the same one in every tile.
    #[inline(always)]
    fn cut_at_tokens(&mut self, token_starts: &[u32], words: &Range<usize>) {
        let first = token_starts.partition_point(|&start| (start as usize) < words.start);
        for &start in token_starts[first..].iter().take_while(|&&start| start as usize <= words.end) {
            let offset = start as usize - words.start;
            self.member_at[offset] = self.starts.len() as u32;
            self.starts.push(offset as u32);
        }
    }

    /// The number of members at the end that the next tile starts with.
    #[inline(always)]
    pub fn shared_with_next(&self, batch: &Batch, tile: usize) -> usize {
        let [own, next] = [tile, tile + 1].map(|tile| span(&batch.bags[inputs_of(tile)]));
        if batch.token_starts.is_empty() || !own.contains(&next.start) || next.end < own.end {
            return 0;
        }
        self.len() - self.starts.partition_point(|&start| (start as usize) < next.start - own.start)
    }

    #[inline(always)]
    fn find_holders<S: Simd>(&mut self, simd: S) {
        // For each of the three parts, where it starts in each bag, and how long it is.
        let mut parts = [([0; TILE], [0; TILE]); 3];
        for (bag, members) in self.of_bag.iter().enumerate() {
            for ((starts, lens), members) in parts.iter_mut().zip(members) {
                starts[bag] = members.start as u32;
                lens[bag] = members.len() as u32;
            }
        }
        self.holders.resize(self.starts.len() - 1, 0);
        for (member, holders) in self.holders.iter_mut().enumerate() {
            *holders = 0;
            for (starts, lens) in &parts {
                let offsets = u32x16::splat(simd, member as u32) - u32x16::from_slice(simd, starts);
                *holders |= offsets.simd_lt(u32x16::from_slice(simd, lens)).to_bitmask() as u16;
            }
        }
    }
}
