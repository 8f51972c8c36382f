//! Building steps for no device, so that the host can be timed by itself.

use super::blueprint::{Options, lay_out};
use super::census::Census;
use super::layout::Layout;
use super::upload::Uploader;
use crate::basics::error::Result;
use crate::engine::batch::Work;

/// Its steps are those that a card with the largest bindings would take.
pub struct Feeder {
    layout: Layout,
    uploader: Uploader,
    /// Stands for a staging buffer.
    bytes: Vec<u8>,
}

impl Feeder {
    pub fn new(work: Work) -> Result<Self> {
        let layout = lay_out(work.shape(), work, Options::default(), i32::MAX as usize)?;
        Ok(Self { layout, uploader: Uploader::default(), bytes: Vec::new() })
    }

    /// Builds a step's bytes, and returns its corpus words.
    pub fn build(&mut self, work: Work, step: u64) -> Result<u64> {
        let upload = self.uploader.build(work, step, &self.layout, None)?;
        self.bytes.clear();
        upload.sections.iter().for_each(|section| self.bytes.extend_from_slice(section));
        std::hint::black_box(&self.bytes);
        Ok(upload.outcome.words)
    }

    pub fn census(&mut self, work: Work, step: u64) -> Result<Census> {
        Ok(Census::of(&self.uploader.build(work, step, &self.layout, None)?, &self.layout))
    }
}
