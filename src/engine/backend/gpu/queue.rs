//! Keeping the device busy. Builder threads fill, upload and record whole steps, so that all that
//! is left for one thread is to submit them in order and to collect their results, some steps behind.
//!
//! Steps go to the builders in turn, and to the staging buffers in turn. A builder that is ahead waits
//! for its step's staging buffer, so the pool never grows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, Sender};

use wgpu::MapMode;

use super::commands::{Commands, Outline, Recorded};
use super::layout::{Needs, SUBMISSIONS};
use super::shaders::parameters::Results;
use super::timeline::{Clock, Stopwatch, Timeline};
use super::upload::{Upload, Uploader, stamp_of};
use super::workspace::{Staging, Workspace};
use super::{Gpu, record};
use crate::basics::error::Result;
use crate::device::Mapping;
use crate::engine::backend::Outcome;
use crate::engine::batch::Work;

/// What some steps did.
#[derive(Default)]
pub struct Taken {
    pub outcomes: Vec<Outcome>,
    /// The needs of the next step, if the workspace is too small for it.
    pub outgrown: Option<Needs>,
    /// The commands of the last step.
    pub outline: Outline,
}

/// A recorded step, less its commands.
struct Step {
    number: u64,
    outline: Outline,
    tiles: usize,
    outcome: Outcome,
}

enum Built {
    Step(Recorded, Box<Step>),
    TooLarge(Needs),
}

/// The submitting thread's ends of the channels to one builder.
struct BuilderThread {
    /// Says that the staging buffer of its next step is free.
    free: Sender<()>,
    built: Receiver<Result<Built>>,
}

struct Submission {
    index: wgpu::SubmissionIndex,
    mappings: Vec<Mapping>,
    steps: Vec<Step>,
}

pub struct Queue<'a> {
    pub gpu: &'a Gpu,
    pub space: &'a Workspace,
    pub pool: &'a [Staging],
    pub clock: Option<&'a Clock>,
}

impl Queue<'_> {
    /// Takes `steps`, up to the first that the workspace is too small for.
    pub fn run(
        &self,
        work: Work,
        steps: Range<u64>,
        uploaders: &mut [Uploader],
        timeline: Option<&mut Timeline>,
    ) -> Result<Taken> {
        let count = uploaders.len();
        std::thread::scope(|scope| {
            let mut builders = Vec::new();
            for (index, uploader) in uploaders.iter_mut().enumerate() {
                let (free, when_free) = mpsc::channel();
                let (send_built, built) = mpsc::channel();
                let own_steps = steps.clone().filter(move |step| *step as usize % count == index);
                scope.spawn(move || self.build_all(work, own_steps, uploader, &when_free, &send_built));
                builders.push(BuilderThread { free, built });
            }
            // The builders end when their channels are dropped here, however this returns.
            self.submit_all(steps, &builders, timeline)
        })
    }

    fn staging(&self, step: u64) -> &Staging {
        &self.pool[step as usize % self.pool.len()]
    }

    fn stopwatch(&self, step: u64) -> Option<Stopwatch<'_>> {
        self.clock.map(|clock| clock.stopwatch(step as usize % self.pool.len()))
    }

    fn build_all(
        &self,
        work: Work,
        steps: impl Iterator<Item = u64>,
        uploader: &mut Uploader,
        when_free: &Receiver<()>,
        send_built: &Sender<Result<Built>>,
    ) {
        let layout = &self.gpu.layout;
        for step in steps {
            let upload = uploader.build(work, step, layout, self.gpu.residences.as_deref());
            if when_free.recv().is_err() {
                return;
            }
            let built = upload.and_then(|upload| {
                let fits = layout.room.max(upload.needs) == layout.room;
                if fits { self.record(step, &upload) } else { Ok(Built::TooLarge(upload.needs)) }
            });
            if send_built.send(built).is_err() {
                return;
            }
        }
    }

    fn record(&self, number: u64, upload: &Upload) -> Result<Built> {
        let Gpu { context, layout, matrices, pipelines, .. } = self.gpu;
        let staging = self.staging(number);
        let mut view = staging.upload.get_mapped_range_mut(..).map_err(|error| context.failed(error))?;
        let mut bytes = 0;
        for section in &upload.sections {
            view.slice(bytes..bytes + section.len()).copy_from_slice(section);
            bytes += section.len();
        }
        drop(view);
        staging.upload.unmap();

        let mut commands = Commands::new(context, pipelines, self.space, staging, number, self.stopwatch(number));
        record::step(&mut commands, layout, matrices, self.space, upload);
        let (recorded, outline) = commands.finish(bytes);
        #[cfg(test)]
        let recorded = Recorded { parts: self.gpu.faults.befall(context, number, recorded.parts), ..recorded };
        context.check()?;
        Ok(Built::Step(recorded, Step { number, outline, tiles: upload.needs.tiles, outcome: upload.outcome }.into()))
    }

    fn submit_all(
        &self,
        mut steps: Range<u64>,
        builders: &[BuilderThread],
        mut timeline: Option<&mut Timeline>,
    ) -> Result<Taken> {
        let builder_of = |step: u64| &builders[step as usize % builders.len()];
        let free_staging_for = |step: u64| {
            // A builder that has no steps left does not listen.
            let _ = builder_of(step).free.send(());
        };
        steps.clone().take(self.pool.len()).for_each(free_staging_for);

        let mut taken = Taken::default();
        let mut under_way = VecDeque::new();
        loop {
            while under_way.len() < SUBMISSIONS && !steps.is_empty() && taken.outgrown.is_none() {
                let mut ready = Vec::new();
                for step in steps.by_ref().take(self.gpu.layout.steps_per_submission()) {
                    match builder_of(step).built.recv().map_err(|error| self.gpu.context.failed(error))?? {
                        Built::Step(recorded, step) => ready.push((recorded, *step)),
                        Built::TooLarge(needs) => {
                            taken.outgrown = Some(needs);
                            break;
                        }
                    }
                }
                under_way.push_back(self.submit(ready)?);
            }
            let Some(oldest) = under_way.pop_front() else { return Ok(taken) };
            self.gpu.context.wait(oldest.index, oldest.mappings)?;
            for step in oldest.steps {
                taken.outcomes.push(self.collect(&step, timeline.as_deref_mut())?);
                free_staging_for(step.number + self.pool.len() as u64);
                taken.outline = step.outline;
            }
        }
    }

    fn submit(&self, ready: Vec<(Recorded, Step)>) -> Result<Submission> {
        let context = &self.gpu.context;
        let (mut uploads, mut others, mut steps) = (VecDeque::new(), Vec::new(), Vec::new());
        for (Recorded { upload, opening, parts }, step) in ready {
            uploads.push_back(upload);
            others.push((opening, parts));
            steps.push(step);
        }
        let overlaps = self.gpu.layout.overlaps_uploads;
        let mut waiting = Vec::new();
        for (index, (opening, parts)) in others.into_iter().enumerate() {
            if index == 0 || !overlaps {
                waiting.extend(uploads.pop_front());
            }
            waiting.push(opening);
            if overlaps {
                waiting.extend(uploads.pop_front());
            }
            for (index, part) in parts.into_iter().enumerate() {
                if index > 0 {
                    context.submit(waiting.drain(..))?;
                }
                waiting.push(part);
            }
        }
        let index = context.submit(waiting)?;

        let mut mappings = Vec::new();
        for step in &steps {
            let staging = self.staging(step.number);
            mappings.push(context.map(&staging.upload, MapMode::Write));
            mappings.push(context.map(&staging.results, MapMode::Read));
            mappings.extend(self.stopwatch(step.number).map(|watch| context.map(watch.readback, MapMode::Read)));
        }
        Ok(Submission { index, mappings, steps })
    }

    fn collect(&self, step: &Step, timeline: Option<&mut Timeline>) -> Result<Outcome> {
        let context = &self.gpu.context;
        let (results, loss) = context.take(&self.staging(step.number).results, |bytes| {
            let (results, losses) = bytes.split_at(size_of::<Results>());
            let losses = &bytemuck::cast_slice::<_, f32>(losses)[..step.tiles];
            (*bytemuck::from_bytes::<Results>(results), losses.iter().copied().map(f64::from).sum())
        })?;
        if results.stamp != stamp_of(step.number) || results.parts as usize != step.outline.parts {
            return Err(context.failed(format_args!(
                "it dropped step {} without an error, as drivers do when the GPU is reset or short of memory",
                step.number + 1
            )));
        }
        if let (Some(watch), Some(timeline)) = (self.stopwatch(step.number), timeline) {
            let tick = f64::from(context.queue.get_timestamp_period()) * 1e-9;
            let add = |bytes: &[u8]| timeline.add(&step.outline.dispatches, bytemuck::cast_slice(bytes), tick);
            context.take(watch.readback, add)?;
        }
        Ok(Outcome { loss, ..step.outcome })
    }
}
