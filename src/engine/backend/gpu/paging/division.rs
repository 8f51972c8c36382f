//! Dividing the device's memory among each matrix's hot rows and its cache.

use crate::config::Side;
use crate::engine::backend::gpu::layout::Layout;
use crate::engine::backend::gpu::residence::Residence;
use crate::engine::backend::{MEAN_ROWS, advice};
use crate::engine::batch::Plan;

/// One in this many of the device's rows is cache. More would give longer rounds, but fewer hot rows and more traffic.
const CACHE_SHARE: usize = 8;

pub struct Division {
    pub residences: [Residence; 2],
    /// The share of all uses that fall on rows which are not hot.
    pub cold_share: f64,
}

/// `layout` is that of the whole model. `None` if `room` bytes cannot hold even a step.
pub fn divide(plan: &Plan, layout: &Layout, room: u64) -> Option<Division> {
    let rows = layout.rows;
    let step_rows = Side::BOTH.map(|side| layout.slots(side));
    let total = rows_that_fit(layout, room);
    let cache = [0, 1].map(|side| {
        let wanted = (total / CACHE_SHARE * step_rows[side] / (step_rows[0] + step_rows[1])).max(step_rows[side]);
        // A matrix that is hardly larger than its cache stays on the device whole.
        if wanted + MEAN_ROWS >= rows[side] { 0 } else { wanted }
    });

    let uses = plan.expected_uses();
    let mut priorities = uses.clone();
    let mut essential = 0;
    for (side, start) in plan.mean_starts().into_iter().enumerate() {
        let staying = if cache[side] == 0 { 0..rows[side] } else { start..rows[side].min(start + MEAN_ROWS) };
        essential += staying.len();
        priorities[side][staying].fill(f32::INFINITY);
    }
    let hot_rows = total.checked_sub(cache[0] + cache[1]).filter(|&hot_rows| hot_rows >= essential)?;
    let hot = highest(&priorities, hot_rows);

    let residences = [0, 1].map(|side| {
        // A cache needs no more rows than are cold.
        Residence::new(rows[side], cache[side].min(rows[side] - hot[side].len()), &hot[side])
    });
    let all_uses: f64 = uses.iter().flatten().copied().map(f64::from).sum();
    let hot_uses: f64 =
        uses.iter().zip(&hot).flat_map(|(uses, hot)| hot.iter().map(|&row| f64::from(uses[row as usize]))).sum();
    Some(Division { residences, cold_share: (1.0 - hot_uses / all_uses).max(0.0) })
}

/// The rows of both matrices together, beside the workspace.
fn rows_that_fit(layout: &Layout, room: u64) -> usize {
    let room = room - room / 32;
    let fits = |total: usize| {
        // However the rows are divided, neither matrix has more than this, and more rows never need less workspace.
        let largest = Layout { rows: layout.rows.map(|rows| rows.min(total)), ..*layout };
        let workspace = largest.bytes() - largest.bytes_of_rows(largest.rows[0] + largest.rows[1]);
        workspace + largest.bytes_of_rows(total) <= room
    };
    advice::largest_below(layout.rows[0] + layout.rows[1], fits).unwrap_or(0)
}

/// The `count` rows with the highest priorities, ascending, for each matrix. Of equal ones the first are taken.
fn highest(priorities: &[Vec<f32>; 2], count: usize) -> [Vec<u32>; 2] {
    let mut all = priorities.concat();
    let (above, &mut lowest, _) = all.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a));
    let mut equal_places = count - above.iter().filter(|&&priority| priority > lowest).count();
    priorities.each_ref().map(|priorities| {
        let mut rows = Vec::new();
        for (row, &priority) in (0..).zip(priorities) {
            let takes_equal_place = priority == lowest && equal_places > 0;
            equal_places -= usize::from(takes_equal_place);
            if priority > lowest || takes_equal_place {
                rows.push(row);
            }
        }
        rows
    })
}
