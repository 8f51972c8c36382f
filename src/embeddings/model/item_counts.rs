//! The counted events in a model of items. All their tensors are of four bytes, so they fit anywhere among the others.

use std::borrow::Cow;

use bytemuck::cast_slice;
use safetensors::Dtype;

use super::Model;
use crate::basics::container::Entry;
use crate::basics::error::{Error, Result};
use crate::basics::lists::Lists;
use crate::basics::words::Words;
use crate::reading::sequences::{Companions, ItemCounts};

/// Each with its bytes.
pub(super) fn tensors(own: &ItemCounts) -> [(Entry<'static>, Cow<'_, [u8]>); 4] {
    let facts = |item: usize| {
        let followers = own.followers.items.get(item as u32).len();
        [own.counts[item], own.recent[item], followers as u32, own.items.get(item).len() as u32]
    };
    let facts: Vec<u8> = (0..own.items.len()).flat_map(facts).flat_map(u32::to_le_bytes).collect();
    let mut names = own.items.parts().0.to_vec();
    names.resize(names.len().next_multiple_of(4), 0);
    let followers = own.followers.weights.len();
    [
        (("items", Dtype::U32, vec![own.items.len(), 4]), facts.into()),
        (("followers", Dtype::U32, vec![followers]), cast_slice(own.followers.items.items()).into()),
        (("follower_weights", Dtype::F32, vec![followers]), cast_slice(&own.followers.weights).into()),
        (("item_names", Dtype::U8, vec![names.len()]), names.into()),
    ]
}

impl Model {
    /// `None` unless it has them.
    pub(crate) fn item_counts(&self) -> Result<Option<ItemCounts>> {
        if !self.file.has("items") {
            return Ok(None);
        }
        let damaged = || Error::format(self.path(), "its counts of items are damaged");
        let facts: &[[u32; 4]] = self.file.vector("items", Dtype::U32)?.as_chunks().0;
        let mut names: &[u8] = self.file.vector("item_names", Dtype::U8)?;
        let mut followers: &[u32] = self.file.vector("followers", Dtype::U32)?;
        let weights: &[f32] = self.file.vector("follower_weights", Dtype::F32)?;
        let are_sound = weights.len() == followers.len()
            && followers.iter().all(|&item| (item as usize) < facts.len())
            && weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0);
        if !are_sound {
            return Err(damaged());
        }
        let (mut items, mut lists) = (Words::default(), Lists::default());
        items.kind = self.words.kind;
        for &[_, _, own_followers, name_len] in facts {
            items.push(names.split_off(..name_len as usize).ok_or_else(damaged)?);
            lists.push(followers.split_off(..own_followers as usize).ok_or_else(damaged)?.iter().copied());
        }
        Ok(Some(ItemCounts {
            items: items.into(),
            counts: facts.iter().map(|own| own[0]).collect(),
            recent: facts.iter().map(|own| own[1]).collect(),
            followers: Companions { items: lists, weights: weights.to_vec() },
            last_time: self.training.last_time,
        }))
    }
}
