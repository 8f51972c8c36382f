//! What a real driver can do to a step, for the tests to bring about.

use wgpu::CommandBuffer;

use crate::device::Context;

#[derive(Default)]
pub struct Faults {
    /// The step at which the device is lost.
    pub lost_at: Option<u64>,
    /// A step, and the part of it that never runs.
    pub dropped: Option<(u64, usize)>,
}

impl Faults {
    /// The parts of a step that reach the device.
    pub fn befall(&self, context: &Context, step: u64, mut parts: Vec<CommandBuffer>) -> Vec<CommandBuffer> {
        if self.lost_at == Some(step) {
            context.device.destroy();
        }
        if let Some((_, part)) = self.dropped.filter(|&(dropped, _)| dropped == step) {
            parts.remove(part);
        }
        parts
    }
}
