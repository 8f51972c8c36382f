//! Proof that a submission ran. Some drivers drop one without an error, and a read then gives zeros or old values.

use wgpu::{Buffer, CommandEncoder, MapMode, SubmissionIndex};

use super::context::{Context, Mapping};
use crate::basics::error::Result;

const STAMP: [u8; 4] = *b"done";

/// A submission that is under way.
#[must_use = "only waiting tells whether it ran"]
pub struct Receipt {
    submission: SubmissionIndex,
    stamped: Buffer,
    mapping: Mapping,
}

impl Context {
    /// Submits the commands, with the buffers that were written since the last submission.
    pub fn submit_stamped(&self, mut encoder: CommandEncoder) -> Result<Receipt> {
        // The stamp goes the way of both, into a buffer that is new and so holds zeros.
        let (written, stamped) = (self.storage("stamp", STAMP.len()), self.readback(STAMP.len()));
        self.queue.write_buffer(&written, 0, &STAMP);
        encoder.copy_buffer_to_buffer(&written, 0, &stamped, 0, STAMP.len() as u64);
        let commands = Some(encoder.finish());
        #[cfg(test)]
        let commands = commands.filter(|_| !self.drops_transfers.load(std::sync::atomic::Ordering::Relaxed));
        let submission = self.submit(commands)?;
        Ok(Receipt { submission, mapping: self.map(&stamped, MapMode::Read), stamped })
    }

    /// Waits for it, and for the mappings asked for since it was made.
    pub fn redeem(&self, receipt: Receipt, mappings: impl IntoIterator<Item = Mapping>) -> Result<()> {
        self.wait(receipt.submission, mappings.into_iter().chain([receipt.mapping]))?;
        if self.take(&receipt.stamped, |bytes| bytes.starts_with(&STAMP))? {
            return Ok(());
        }
        Err(self
            .failed("it dropped a transfer without an error, as drivers do when the GPU is reset or short of memory"))
    }
}
