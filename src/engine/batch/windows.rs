//! Drawing the windows of a chunk's tokens, and filling up their last tile.

use std::ops::Range;

use super::{Bag, Batch, Plan, TILE, Window};
use crate::basics::random::Key;
use crate::basics::simd::LINE;
use crate::config::WindowKind;
use crate::reading::corpus::LINE_START;

/// The sources of a chunk's random choices.
#[derive(Clone, Copy)]
pub struct Keys {
    pub subsampling: Key,
    pub radii: Key,
}

/// Gives each token of `centres` a window within its line. `base` is the place of `kept` in the outputs.
#[inline(always)]
pub fn draw_windows(kept: &[u32], centres: Range<usize>, base: u32, plan: &Plan, key: Key, windows: &mut [Window]) {
    let reach = plan.settings.reach as u32;
    let smallest_radius = if plan.settings.window_kind == WindowKind::Dynamic { reach.min(1) } else { reach };
    let choices = reach + 1 - smallest_radius;
    let mut line_start = 0;
    while line_start < centres.end {
        let line_end = line_start + 1 + tokens_before_line_start(&kept[line_start + 1..]);
        let in_line = line_start.max(centres.start)..line_end.clamp(centres.start, centres.end);
        let windows = &mut windows[in_line.start - centres.start..in_line.end - centres.start];
        for (offset, window) in windows.iter_mut().enumerate() {
            let at = (in_line.start + offset) as u32;
            // Twenty random bits scaled to the choices. The product fits 32 bits, so the loop vectorises.
            let radius = smallest_radius + (((key.at(at) >> 12) * choices) >> 20);
            let before = radius.min(at - line_start as u32);
            let after = radius.min(line_end as u32 - 1 - at);
            *window = Window::new(base + at, before, 1, after);
        }
        line_start = line_end;
    }
}

/// Lines are long, so whole vectors of tokens are passed over first.
#[inline(always)]
fn tokens_before_line_start(tokens: &[u32]) -> usize {
    let has_no_start = |run: &&[u32; LINE]| run.iter().fold(0, |all, token| all | token) < LINE_START;
    let passed = LINE * tokens.as_chunks::<LINE>().0.iter().take_while(has_no_start).count();
    passed + tokens[passed..].iter().take_while(|&&token| token < LINE_START).count()
}

/// Fills up the newest tile with inputs that predict nothing.
#[inline(always)]
pub fn pad(batch: &mut Batch) {
    let Some(last) = batch.windows.last() else { return };
    let padded = batch.windows.len().next_multiple_of(TILE);
    batch.windows.resize(padded, Window::new(last.centre(), 0, 0, 0));
    if let Some(&Bag { start, .. }) = batch.bags.last() {
        batch.bags.resize(padded, Bag { start, hole: start, resume: start, end: start, document: Bag::NO_DOCUMENT });
    } else {
        batch.inputs.resize(padded, batch.inputs[batch.inputs.len() - 1]);
    }
}
