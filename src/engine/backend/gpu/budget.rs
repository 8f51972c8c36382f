//! Allocating on the device, within what the user, the host and the driver allow.

use super::layout::Layout;
use super::shaders::Variant;
use crate::basics::error::{Error, Result};
use crate::basics::memory::host_memory;
use crate::config::{Shape, Size};
use crate::device::Context;
use crate::engine::backend::advice;

#[derive(Clone, Copy)]
pub struct Budget {
    /// From `gpu-memory`.
    pub allowed: Option<Size>,
    /// Of the host's, if that is the device's memory too.
    pub shared_memory: Option<u64>,
    /// What the adapter really allows in one binding.
    pub binding: usize,
}

impl Budget {
    pub fn of(adapter: &wgpu::Adapter, allowed: Option<Size>) -> Self {
        let shared_memory = crate::device::share_of_host(&adapter.get_info(), host_memory());
        Self { allowed, shared_memory, binding: crate::device::binding_limit(adapter) as usize }
    }

    /// Refuses a layout that is known not to fit.
    pub fn check(&self, context: &Context, layout: &Layout) -> Result<()> {
        if layout.largest_whole_buffer() > self.binding {
            return Err(Error::TooBig(format!(
                "a step needs {} in one piece, more than {} allows; lower --batch-size",
                Size::rounded(layout.largest_whole_buffer() as u64),
                context.name
            )));
        }
        let limits =
            [(self.allowed.map(|size| size.0), "gpu-memory allows"), (self.shared_memory, "this machine can spare")];
        for (limit, why) in limits {
            if let Some(limit) = limit.filter(|&limit| layout.bytes() > limit) {
                return Err(too_big(context, layout, why, limit));
            }
        }
        Ok(())
    }

    /// The bytes that a part of a model may take, where the whole does not fit.
    pub fn room_for_part(&self, context: &Context, whole: &Layout) -> u64 {
        let allowed = self.allowed.map(|size| size.0);
        match self.shared_memory {
            // Rows on the host would take the same memory, so only the user's limit is a reason to page.
            Some(shared) => allowed.unwrap_or(0).min(shared),
            None => free_memory(context, whole.bytes().min(allowed.unwrap_or(u64::MAX))) / 100 * USABLE_PERCENT,
        }
    }
}

/// The allocator wastes a little, and uploads need room too.
const USABLE_PERCENT: u64 = 97;

/// How much of `wanted` is free. wgpu cannot ask, so this allocates until it cannot.
fn free_memory(context: &Context, wanted: u64) -> u64 {
    context.release_dropped_buffers();
    let (mut pieces, mut free) = (Vec::new(), 0);
    for size in [128 << 20, 32 << 20, 8 << 20] {
        while free < wanted {
            let len = (wanted - free).min(size);
            let Some(piece) = context.try_allocate(|| context.storage("probe", len.next_multiple_of(4) as usize))
            else {
                break;
            };
            pieces.push(piece);
            free += len;
        }
    }
    drop(pieces);
    context.release_dropped_buffers();
    free
}

/// The error after an allocation has failed, while `held` bytes of the layout stay allocated.
pub fn out_of_memory(context: &Context, layout: &Layout, held: u64) -> Error {
    let room = (held + free_memory(context, layout.bytes().saturating_sub(held))) / 100 * USABLE_PERCENT;
    too_big(context, layout, "it has room for about", room)
}

/// Staging buffers come from a heap of their own, which is small on a card without Resizable BAR.
pub fn no_room_to_upload(context: &Context, layout: &Layout) -> Error {
    Error::TooBig(format!(
        "{} has no room for {} of upload buffers; lower --batch-size, or turn on Resizable BAR",
        context.name,
        Size::rounded(layout.staging_bytes() as u64)
    ))
}

fn too_big(context: &Context, layout: &Layout, why: &str, available: u64) -> Error {
    let shape = Shape { rows: layout.rows, dim: layout.variant.dim, precision: layout.variant.precision };
    let size = |&Shape { rows, dim, precision }: &Shape| {
        Layout { rows, variant: Variant { dim, precision, ..layout.variant }, ..*layout }.bytes()
    };
    Error::TooBig(format!(
        "the model needs {} on {}, but {why} {}; {}",
        Size::rounded(layout.bytes()),
        context.name,
        Size::rounded(available),
        advice::to_fit(&shape, available, size)
    ))
}
