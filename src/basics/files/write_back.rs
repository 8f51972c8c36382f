//! Sending a large file to the disk while it is written, so that little is left to wait for at its end.

use std::fs::File;
use std::io::{self, Write};

const BYTES_AT_ONCE: usize = 32 << 20;

pub struct WrittenBack<'a> {
    file: &'a File,
    unsent: usize,
}

impl<'a> WrittenBack<'a> {
    pub fn new(file: &'a File) -> Self {
        Self { file, unsent: 0 }
    }
}

impl Write for WrittenBack<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.unsent += written;
        if self.unsent >= BYTES_AT_ONCE {
            self.unsent = 0;
            // SAFETY: the descriptor is open, and no memory is passed. Any failure shows in the file's last sync.
            #[cfg(target_os = "linux")]
            unsafe {
                libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(self.file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
            }
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
