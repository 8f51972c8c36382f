//! Keeping the device busy. Builder threads fill, upload and record whole steps, so that all that
//! is left for one thread is to submit them in order and to collect their losses, some steps behind.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, PoisonError};

use wgpu::{BufferUsages, MapMode};

use super::Gpu;
use super::memory::{Needs, sections};
use super::record::{self, Clock, MAX_STAMPS, Staging};
use super::shaders::Shader;
use crate::basics::error::Result;
use crate::device::Mapping;
use crate::engine::backend::Outcome;
use crate::engine::batch::{Batch, Builder, Plan, Slots};

/// More builders than this only hold more memory: they already outrun any card.
const MAX_BUILDERS: usize = 32;
/// Steps in a submission: enough to hide its cost, few enough for Windows's watchdog.
const STEPS_PER_FLIGHT: usize = 4;
/// Submissions under way, so that the device has work while one is collected.
const FLIGHTS: usize = 3;

/// Where the device's time went, by its own clock.
#[derive(Debug, Default)]
pub struct Timeline {
    steps: u32,
    /// Seconds in the upload, then in each shader.
    busy: [f64; 1 + Shader::ALL.len()],
    /// The first and last timestamps, in seconds.
    span: Option<(f64, f64)>,
}

impl Timeline {
    fn add(&mut self, stamps: &[u64], shaders: &[Shader], tick: f64) {
        let stages = std::iter::once(0).chain(shaders.iter().map(|&shader| 1 + shader as usize));
        for (stage, pair) in stages.zip(stamps.windows(2)) {
            self.busy[stage] += pair[1].saturating_sub(pair[0]) as f64 * tick;
        }
        let start = self.span.map_or(stamps[0] as f64 * tick, |(start, _)| start);
        self.span = Some((start, stamps[shaders.len() + 1] as f64 * tick));
        self.steps += 1;
    }

    /// Each stage's name and its seconds in a step. Empty where the device has no clock.
    pub fn stages(&self) -> Vec<(String, f64)> {
        let names = std::iter::once("upload".to_owned()).chain(Shader::ALL.map(Shader::name));
        names
            .zip(self.busy)
            .filter(|&(_, busy)| busy > 0.0)
            .map(|(name, busy)| (name, busy / f64::from(self.steps)))
            .collect()
    }

    /// The share of the time that lay between steps.
    pub fn idle(&self) -> Option<f64> {
        self.span.map(|(start, end)| 1.0 - self.busy.iter().sum::<f64>() / (end - start))
    }
}

/// A recorded step, less its commands.
struct Step {
    staging: Staging,
    shaders: Vec<Shader>,
    tiles: usize,
    outcome: Outcome,
}

/// Steps in one submission.
struct Flight {
    submission: wgpu::SubmissionIndex,
    mappings: Vec<Mapping>,
    steps: Vec<Step>,
}

type Built = Result<(wgpu::CommandBuffer, Step)>;

struct Feeder<'a> {
    gpu: &'a Gpu,
    timed: bool,
    /// Parcels that the device is done with, mapped for writing.
    spare: Mutex<Vec<Staging>>,
}

pub fn run(gpu: &Gpu, plan: &Plan, steps: Range<u64>, timeline: Option<&mut Timeline>) -> Result<Vec<Outcome>> {
    let timed = timeline.is_some() && gpu.context.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
    let feeder = &Feeder { gpu, timed, spare: Mutex::default() };
    let builders = rayon::current_num_threads().min(MAX_BUILDERS);
    std::thread::scope(|scope| {
        let start_builder = |offset: usize| {
            let (sender, receiver) = mpsc::sync_channel(1);
            let own = steps.clone().skip(offset).step_by(builders);
            scope.spawn(move || {
                let mut builder = Builder::default();
                for step in own {
                    let built = builder.build(plan, step).and_then(|()| feeder.build(&builder.batch, &builder.slots));
                    if sender.send(built).is_err() {
                        return;
                    }
                }
            });
            receiver
        };
        feeder.submit_all((0..builders).map(start_builder).collect(), timeline)
    })
}

impl Feeder<'_> {
    fn build(&self, batch: &Batch, slots: &Slots) -> Built {
        let context = &self.gpu.context;
        let needs = Needs::of(batch, slots);
        let space = self.gpu.workspace(needs);
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let fits = |staging: &Staging| {
            staging.upload.size() >= needs.batch_bytes as u64 && staging.losses.size() >= 4 * needs.tiles as u64
        };
        let staging = spare.filter(fits).unwrap_or_else(|| self.staging(&space.room));
        context.check()?;

        let mut view = staging.upload.get_mapped_range_mut(..).map_err(|error| context.failed(error))?;
        let mut at = 0;
        for section in sections(batch, slots) {
            view.slice(at..at + section.len()).copy_from_slice(section);
            at += section.len();
        }
        drop(view);
        staging.upload.unmap();
        let recording = record::step(self.gpu, &space, batch, slots, &staging);
        context.check()?;
        Ok((
            recording.commands,
            Step { staging, shaders: recording.shaders, tiles: needs.tiles, outcome: Outcome::of(batch, 0.0) },
        ))
    }

    fn staging(&self, room: &Needs) -> Staging {
        let context = &self.gpu.context;
        let clock = || Clock {
            queries: context.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: MAX_STAMPS,
            }),
            resolved: context.buffer(
                "timestamps",
                8 * u64::from(MAX_STAMPS),
                BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            ),
            readback: context.readback(8 * u64::from(MAX_STAMPS)),
        };
        let upload = wgpu::BufferDescriptor {
            label: Some("upload"),
            size: room.batch_bytes as u64,
            usage: BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        };
        Staging {
            upload: context.device.create_buffer(&upload),
            losses: context.readback(4 * room.tiles as u64),
            clock: self.timed.then(clock),
        }
    }

    /// Takes steps from the builders in turn until they run out.
    fn submit_all(&self, builders: Vec<Receiver<Built>>, mut timeline: Option<&mut Timeline>) -> Result<Vec<Outcome>> {
        let mut built = builders.iter().cycle().map_while(|builder| builder.recv().ok()).fuse();
        let mut flights = VecDeque::new();
        let (mut stop, mut outcomes) = (false, Vec::new());

        loop {
            while !stop && flights.len() < FLIGHTS {
                let (commands, steps): (Vec<_>, Vec<_>) =
                    built.by_ref().take(STEPS_PER_FLIGHT).collect::<Result<_>>()?;
                stop = steps.is_empty();
                flights.push_back(self.submit(commands, steps)?);
            }
            let Some(Flight { submission, mappings, steps }) = flights.pop_front() else { return Ok(outcomes) };
            self.gpu.context.wait(submission, mappings)?;
            for step in steps {
                outcomes.push(self.collect(step, timeline.as_deref_mut())?);
            }
        }
    }

    fn submit(&self, commands: Vec<wgpu::CommandBuffer>, steps: Vec<Step>) -> Result<Flight> {
        let context = &self.gpu.context;
        let submission = context.submit(commands)?;
        let mut mappings = Vec::new();
        for Step { staging, .. } in &steps {
            mappings.push(context.map(&staging.upload, MapMode::Write));
            mappings.push(context.map(&staging.losses, MapMode::Read));
            mappings.extend(staging.clock.as_ref().map(|clock| context.map(&clock.readback, MapMode::Read)));
        }
        Ok(Flight { submission, mappings, steps })
    }

    fn collect(&self, step: Step, timeline: Option<&mut Timeline>) -> Result<Outcome> {
        let context = &self.gpu.context;
        let sum =
            |bytes: &[u8]| bytemuck::cast_slice::<_, f32>(bytes)[..step.tiles].iter().copied().map(f64::from).sum();
        let loss = context.take(&step.staging.losses, sum)?;
        if let (Some(clock), Some(timeline)) = (&step.staging.clock, timeline) {
            let tick = f64::from(context.queue.get_timestamp_period()) * 1e-9;
            context.take(&clock.readback, |bytes| timeline.add(bytemuck::cast_slice(bytes), &step.shaders, tick))?;
        }
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).push(step.staging);
        Ok(Outcome { loss, ..step.outcome })
    }
}
