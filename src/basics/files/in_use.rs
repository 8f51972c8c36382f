//! Replacing and removing files that are in use, which Unix allows and Windows may not.
//!
//! Windows refuses both for a file that any process has mapped, as firth maps every model. It does allow such a file
//! another name. A file that a program has opened without sharing, as Excel does, cannot be changed at all.

use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

/// A virus scanner holds a new file for a moment.
const TRIES: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(10);

/// Gives `new` the name `old`. If that is in use, it is first moved to `aside`, and may stay there.
pub fn rename_over(new: &Path, old: &Path, aside: &Path) -> io::Result<()> {
    match when_free(|| fs::rename(new, old)) {
        Err(error) if is_in_use(&error) && old.is_file() => swap(new, old, aside),
        done => done,
    }
}

/// Frees the name `path`. If that is in use, it is moved to `aside`.
pub fn remove(path: &Path, aside: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if is_in_use(&error) => fs::rename(path, aside),
        done => done,
    }
}

/// Fails if another program holds `path` so that it can be neither replaced nor moved.
#[cfg(windows)]
pub fn check_movable(path: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;
    const DELETE: u32 = 0x1_0000;
    match when_free(|| fs::File::options().access_mode(DELETE).open(path)) {
        Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => {
            Err(io::Error::other("another program has it open; close it there"))
        }
        _ => Ok(()),
    }
}

#[cfg(not(windows))]
pub fn check_movable(_: &Path) -> io::Result<()> {
    Ok(())
}

fn swap(new: &Path, old: &Path, aside: &Path) -> io::Result<()> {
    fs::rename(old, aside)?;
    if let Err(error) = fs::rename(new, old) {
        fs::rename(aside, old)?;
        return Err(error);
    }
    let _ = fs::remove_file(aside);
    Ok(())
}

const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;
const USER_MAPPED_FILE: i32 = 1224;

fn is_in_use(error: &io::Error) -> bool {
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | USER_MAPPED_FILE))
}

/// Tries again for about a second while another program holds the file.
fn when_free<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for tried in 0..TRIES - 1 {
        match attempt() {
            Err(error) if is_in_use(&error) => thread::sleep(FIRST_PAUSE * 2u32.pow(tried)),
            done => return done,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_that_fails_puts_the_old_file_back() {
        let folder = tempfile::tempdir().unwrap();
        let [new, old, aside] = ["new", "old", "aside"].map(|name| folder.path().join(name));
        fs::write(&old, "before").unwrap();
        assert!(swap(&new, &old, &aside).is_err());
        assert_eq!(fs::read_to_string(&old).unwrap(), "before");

        fs::write(&new, "after").unwrap();
        swap(&new, &old, &aside).unwrap();
        assert_eq!(fs::read_to_string(&old).unwrap(), "after");
        assert!(!new.exists() && !aside.exists());
    }
}
