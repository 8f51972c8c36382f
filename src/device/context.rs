//! An open device whose failures become errors and not panics.

use std::sync::{Arc, OnceLock, mpsc};

use wgpu::{Buffer, BufferUsages};

use crate::basics::error::{Error, Result};

const BLOCK: u64 = 8 << 20;

#[derive(Clone)]
pub struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    /// The first failure. wgpu reports them through callbacks, on any thread.
    failure: Arc<OnceLock<String>>,
    /// For each coming call of `try_allocate`, last first: whether it is to fail.
    #[cfg(test)]
    pub failing_allocations: Arc<std::sync::Mutex<Vec<bool>>>,
    /// Whether stamped submissions are to be lost.
    #[cfg(test)]
    pub drops_transfers: Arc<std::sync::atomic::AtomicBool>,
}

/// A request to map a buffer, which completes while the device is polled.
pub struct Mapping(mpsc::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>);

impl Context {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let name = adapter.get_info().name;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES | (adapter.features() & wgpu::Features::TIMESTAMP_QUERY),
            required_limits: adapter.limits(),
            // The budget is checked for a buffer, and not for the block that it comes from, so blocks stay small.
            memory_hints: wgpu::MemoryHints::Manual { suballocated_device_memory_block_size: BLOCK..BLOCK },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| Error::Device(format!("cannot open {name}: {error}")))?;
        let failure = Arc::new(OnceLock::new());
        let (uncaptured, lost) = (Arc::clone(&failure), Arc::clone(&failure));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(uncaptured.set(error.to_string()))));
        device.set_device_lost_callback(move |_, reason| drop(lost.set(format!("the device was lost. {reason}"))));
        Ok(Self {
            device,
            queue,
            name,
            failure,
            #[cfg(test)]
            failing_allocations: Arc::default(),
            #[cfg(test)]
            drops_transfers: Arc::default(),
        })
    }

    /// The error for a call that failed. An earlier failure is its real cause.
    pub fn failed(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.failure.get_or_init(|| cause.to_string());
        Error::Device(format!("{} failed: {}", self.name, cause.split_whitespace().collect::<Vec<_>>().join(" ")))
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(self.failed(cause)))
    }

    pub fn buffer(&self, label: &str, bytes: usize, usage: BufferUsages) -> Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size: bytes.max(16) as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    pub fn storage(&self, label: &str, bytes: usize) -> Buffer {
        self.buffer(label, bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    pub fn readback(&self, bytes: usize) -> Buffer {
        self.buffer("readback", bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }

    /// What `allocate` returns, or `None` if the device ran out of memory.
    pub fn try_allocate<T>(&self, allocate: impl FnOnce() -> T) -> Option<T> {
        #[cfg(test)]
        if self.failing_allocations.lock().unwrap().pop() == Some(true) {
            return None;
        }
        self.unless_out_of_memory(allocate)
    }

    fn unless_out_of_memory<T>(&self, allocate: impl FnOnce() -> T) -> Option<T> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let allocated = allocate();
        pollster::block_on(scope.pop()).is_none().then_some(allocated)
    }

    /// A write whose staging buffer is refused loses the device, so this asks first.
    pub fn has_room_to_write(&self, bytes: usize) -> bool {
        let probe = |bytes: usize| self.buffer("probe", bytes, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
        let ask = || {
            // The first may take the heap's last block, after which the smallest is refused.
            drop([probe(bytes.next_multiple_of(4)), probe(0)]);
            self.release_dropped_buffers();
        };
        self.unless_out_of_memory(ask).is_some()
    }

    /// wgpu frees a buffer's memory only when it next looks at the device.
    pub fn release_dropped_buffers(&self) {
        // A failure here is the device's, and the next call reports it.
        let _ = self.device.poll(wgpu::PollType::wait_indefinitely());
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn submit(&self, commands: impl IntoIterator<Item = wgpu::CommandBuffer>) -> Result<wgpu::SubmissionIndex> {
        self.queue.submit(commands).ok_or_else(|| self.failed("it refused more work"))
    }

    pub fn map(&self, buffer: &Buffer, mode: wgpu::MapMode) -> Mapping {
        let (sender, receiver) = mpsc::channel();
        buffer.map_async(mode, .., move |result| drop(sender.send(result)));
        Mapping(receiver)
    }

    /// Waits for a submission, and for the mappings asked for since it was made.
    pub fn wait(&self, submission: wgpu::SubmissionIndex, mappings: impl IntoIterator<Item = Mapping>) -> Result<()> {
        let until = wgpu::PollType::Wait { submission_index: Some(submission), timeout: None };
        self.device.poll(until).map_err(|error| self.failed(error))?;
        self.check()?;
        for Mapping(done) in mappings {
            done.recv().map_err(|error| self.failed(error))?.map_err(|error| self.failed(error))?;
        }
        Ok(())
    }

    /// Looks at a mapped buffer, then unmaps it.
    pub fn take<T>(&self, buffer: &Buffer, look: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let seen = look(&buffer.get_mapped_range(..).map_err(|error| self.failed(error))?);
        buffer.unmap();
        Ok(seen)
    }
}
