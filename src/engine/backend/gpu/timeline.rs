//! Where the device's time goes, by its own clock.

use wgpu::{Buffer, BufferUsages, CommandEncoder, QuerySet};

use super::shaders::Shader;
use crate::device::Context;

/// The most that a query set holds. One set serves all steps, since Metal allows only 32.
const TIMESTAMPS: usize = 4096;

/// Room for the timestamps of all the steps that can be under way.
pub struct Clock {
    queries: QuerySet,
    /// For each staging buffer, one to resolve into and one to read back.
    buffers: Vec<[Buffer; 2]>,
}

impl Clock {
    /// `None` if the device has no timestamps.
    pub fn new(context: &Context, steps: usize) -> Option<Self> {
        if !context.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return None;
        }
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: TIMESTAMPS as u32 };
        let bytes = TIMESTAMPS / steps * size_of::<u64>();
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let buffers = (0..steps).map(|_| [context.buffer("timestamps", bytes, usage), context.readback(bytes)]);
        Some(Self { queries: context.device.create_query_set(&descriptor), buffers: buffers.collect() })
    }

    /// For the step in one staging buffer.
    pub fn stopwatch(&self, staging: usize) -> Stopwatch<'_> {
        let each = TIMESTAMPS / self.buffers.len();
        let [resolved, readback] = &self.buffers[staging];
        Stopwatch { queries: &self.queries, first: (staging * each) as u32, most: each / 2, resolved, readback }
    }
}

/// Takes a timestamp before and after each of a step's dispatches.
#[derive(Clone, Copy)]
pub struct Stopwatch<'a> {
    queries: &'a QuerySet,
    first: u32,
    /// Any further dispatches are not timed.
    most: usize,
    resolved: &'a Buffer,
    pub readback: &'a Buffer,
}

impl<'a> Stopwatch<'a> {
    pub fn writes(self, dispatch: usize) -> Option<wgpu::ComputePassTimestampWrites<'a>> {
        let start = self.first + 2 * dispatch as u32;
        (dispatch < self.most).then_some(wgpu::ComputePassTimestampWrites {
            query_set: self.queries,
            beginning_of_pass_write_index: Some(start),
            end_of_pass_write_index: Some(start + 1),
        })
    }

    pub fn resolve(self, encoder: &mut CommandEncoder, dispatches: usize) {
        let taken = 2 * dispatches.min(self.most) as u32;
        encoder.resolve_query_set(self.queries, self.first..self.first + taken, self.resolved, 0);
        encoder.copy_buffer_to_buffer(self.resolved, 0, self.readback, 0, 8 * u64::from(taken));
    }
}

/// Times are in seconds.
#[derive(Debug, Default)]
pub struct Timeline {
    steps: u32,
    busy: [f64; Shader::ALL.len()],
    /// The first and the last timestamp.
    span: Option<(f64, f64)>,
    /// The shortest time between two steps. A copy has no timestamps, but this is one with no wait for the host.
    upload: Option<f64>,
}

impl Timeline {
    /// `tick` is the unit of the timestamps.
    pub(super) fn add(&mut self, dispatches: &[Shader], timestamps: &[u64], tick: f64) {
        let pairs = timestamps.as_chunks::<2>().0.iter().map(|pair| pair.map(|time| time as f64 * tick));
        for (index, (&shader, [start, end])) in dispatches.iter().zip(pairs).enumerate() {
            let (first, last) = self.span.unwrap_or((start, start));
            if index == 0 && self.span.is_some() {
                let gap = (start - last).max(0.0);
                self.upload = Some(self.upload.map_or(gap, |shortest| shortest.min(gap)));
            }
            // A pass may be said to start while it still waits for the one before.
            self.busy[shader as usize] += (end - start.max(last)).max(0.0);
            self.span = Some((first, end.max(last)));
        }
        self.steps += 1;
    }

    /// Each stage's name and its time in a step. Empty where the device has no clock.
    pub fn stages(&self) -> Vec<(String, f64)> {
        let upload = self.upload.map(|upload| ("upload".to_owned(), upload));
        let used = Shader::ALL.into_iter().zip(self.busy).filter(|&(_, busy)| busy > 0.0);
        upload.into_iter().chain(used.map(|(shader, busy)| (shader.name(), busy / f64::from(self.steps)))).collect()
    }

    /// The share of the time in no stage.
    pub fn idle(&self) -> Option<f64> {
        let (first, last) = self.span?;
        let uploads = self.upload.unwrap_or(0.0) * f64::from(self.steps - 1);
        Some((1.0 - (self.busy.iter().sum::<f64>() + uploads) / (last - first)).max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_between_steps_is_the_upload_and_then_idle() {
        let mut timeline = Timeline::default();
        for timestamps in [[0, 4, 2, 5], [6, 10, 10, 11], [15, 19, 19, 20]] {
            timeline.add(&[Shader::Fused, Shader::Apply], &timestamps, 1.0);
        }
        assert_eq!(timeline.stages(), [("upload", 1.0), ("fused", 4.0), ("apply", 1.0)].map(|(n, t)| (n.into(), t)));
        crate::testing::assert_near(timeline.idle().unwrap(), 0.15, 1e-12);
    }
}
