//! Recording a step: its upload, its dispatches, and the way back for its results.

use wgpu::{Buffer, BufferTransition, BufferUses, CommandBuffer, CommandEncoder, ComputePass};

use super::shaders::parameters::StampPass;
use super::shaders::{Pipelines, Shader};
use super::timeline::Stopwatch;
use super::workspace::{PEAK_BYTES, Staging, Workspace};
use crate::device::Context;

/// What a step's commands do.
#[derive(Default)]
pub struct Outline {
    /// In order.
    pub dispatches: Vec<Shader>,
    pub passes: usize,
    /// Command buffers. A step with several is too long for one submission.
    pub parts: usize,
    /// Each dispatch in full, for a test that repeats them elsewhere.
    #[cfg(test)]
    pub replay: Vec<Dispatch>,
}

#[cfg(test)]
pub struct Dispatch {
    pub shader: Shader,
    pub bound: Vec<Buffer>,
    pub job: Vec<u8>,
    pub workgroups: [usize; 2],
}

/// A step's command buffers, in their order. The next step's `upload` may go between `opening` and `parts`.
pub struct Recorded {
    pub upload: CommandBuffer,
    /// Has all the barriers that wait for copies, so that the parts need not wait for that upload.
    pub opening: CommandBuffer,
    pub parts: Vec<CommandBuffer>,
}

pub struct Commands<'a> {
    context: &'a Context,
    pipelines: &'a Pipelines,
    space: &'a Workspace,
    staging: &'a Staging,
    batch: &'a Buffer,
    stopwatch: Option<Stopwatch<'a>>,
    encoder: CommandEncoder,
    /// A pass costs native command buffers of its own, so all dispatches of a part share one unless they are timed.
    pass: Option<ComputePass<'static>>,
    finished: Vec<CommandBuffer>,
    outline: Outline,
}

impl<'a> Commands<'a> {
    pub fn new(
        context: &'a Context,
        pipelines: &'a Pipelines,
        space: &'a Workspace,
        staging: &'a Staging,
        step: u64,
        stopwatch: Option<Stopwatch<'a>>,
    ) -> Self {
        let (batch, encoder) = (&space.batches[step as usize % 2], context.encoder());
        let (finished, outline) = Default::default();
        Self { context, pipelines, space, staging, batch, stopwatch, encoder, pass: None, finished, outline }
    }

    /// For copies, which end the current pass.
    pub fn encoder(&mut self) -> &mut CommandEncoder {
        self.pass = None;
        &mut self.encoder
    }

    /// Binds the batch, and then `buffers` in order.
    pub fn dispatch(&mut self, shader: Shader, buffers: &[&Buffer], job: &impl bytemuck::Pod, workgroups: [usize; 2]) {
        if self.stopwatch.is_some() {
            self.pass = None;
        }
        let pass = self.pass.get_or_insert_with(|| {
            self.outline.passes += 1;
            let timestamp_writes = self.stopwatch.and_then(|watch| watch.writes(self.outline.dispatches.len()));
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            self.encoder.begin_compute_pass(&descriptor).forget_lifetime()
        });
        let buffers = [&[self.batch], buffers].concat();
        let [x, y] = workgroups;
        self.pipelines.get(self.context, shader).dispatch(self.context, pass, &buffers, job, [x, y, 1]);
        self.outline.dispatches.push(shader);
        #[cfg(test)]
        self.outline.replay.push(Dispatch {
            shader,
            bound: buffers.into_iter().cloned().collect(),
            job: bytemuck::bytes_of(job).into(),
            workgroups,
        });
    }

    fn stamp(&mut self) {
        let job = StampPass { part: self.finished.len() as u32 };
        self.dispatch(Shader::Stamp, &[&self.space.results], &job, [1, 1]);
        self.pass = None;
    }

    /// What follows goes in a submission of its own.
    pub fn end_part(&mut self) {
        self.stamp();
        let full = std::mem::replace(&mut self.encoder, self.context.encoder());
        self.finished.push(full.finish());
    }

    /// The batch is the first `bytes` of the staging buffer.
    pub fn finish(mut self, bytes: usize) -> (Recorded, Outline) {
        self.stamp();
        let Self { context, space, staging, batch, stopwatch, mut encoder, mut finished, outline, .. } = self;
        encoder.copy_buffer_to_buffer(&space.results, 0, &staging.results, 0, space.results.size());
        if let Some(stopwatch) = stopwatch {
            stopwatch.resolve(&mut encoder, outline.dispatches.len());
        }
        finished.push(encoder.finish());

        let (mut upload, mut opening) = (context.encoder(), context.encoder());
        upload.copy_buffer_to_buffer(&staging.upload, 0, batch, 0, bytes as u64);
        opening.clear_buffer(&space.summary, 0, Some(PEAK_BYTES as u64));
        let states = [
            (batch, BufferUses::STORAGE_READ_ONLY),
            (&space.summary, BufferUses::STORAGE_READ_WRITE),
            (&space.results, BufferUses::STORAGE_READ_WRITE),
        ];
        opening.transition_resources(
            states.into_iter().map(|(buffer, state)| BufferTransition { buffer, state }),
            std::iter::empty(),
        );
        let outline = Outline { parts: finished.len(), ..outline };
        (Recorded { upload: upload.finish(), opening: opening.finish(), parts: finished }, outline)
    }
}
