//! An open archive, which reads ahead for a thread that goes through it in order.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use rawzip::{FileReader, ReaderAt};

/// Some twenty classes, for the price of two calls of the system.
const WINDOW_BYTES: usize = 48 << 10;
/// A read that starts this near to the end of another follows it.
const NEAR: u64 = 1 << 10;

/// Handles kept open between reads, for the whole process: three quarters of what it may open.
static MAX_OPEN_FILES: LazyLock<usize> = LazyLock::new(|| {
    #[cfg(unix)]
    let allowed = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let allowed = None::<u64>;
    allowed.unwrap_or(u64::MAX).min(1 << 13) as usize / 4 * 3
});
static OPEN_FILES: AtomicUsize = AtomicUsize::new(0);
static OPENINGS: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static WINDOW: RefCell<Window> = RefCell::default();
}

pub(super) struct Handle {
    file: FileReader,
    /// Tells it from every other handle, closed ones too.
    number: u64,
}

/// What a thread has read ahead.
#[derive(Default)]
struct Window {
    handle: u64,
    start: u64,
    bytes: Vec<u8>,
    /// The handle and the end of the last read that was made beside the window.
    aside: (u64, u64),
}

impl Handle {
    pub fn open(path: &Path) -> io::Result<Handle> {
        let file = File::open(path)?.into();
        OPEN_FILES.fetch_add(1, Ordering::Relaxed);
        Ok(Handle { file, number: OPENINGS.fetch_add(1, Ordering::Relaxed) })
    }

    pub fn may_stay_open(&self) -> bool {
        OPEN_FILES.load(Ordering::Relaxed) <= *MAX_OPEN_FILES
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        WINDOW.with_borrow_mut(|window| {
            let skipped = offset.checked_sub(window.start).filter(|_| window.handle == self.number);
            let skipped = skipped.filter(|&skipped| skipped < window.bytes.len() as u64 + NEAR);
            if let Some(held) = skipped.and_then(|skipped| window.bytes.get(skipped as usize..)?.get(..buffer.len())) {
                buffer.copy_from_slice(held);
                return Ok(buffer.len());
            }
            let follows = skipped.is_some() || window.aside.0 == self.number && window.aside.1.abs_diff(offset) < NEAR;
            if !follows || buffer.len() > WINDOW_BYTES / 2 {
                window.aside = (self.number, offset.saturating_add(buffer.len() as u64));
                return self.file.read_at(buffer, offset);
            }
            (window.handle, window.start) = (self.number, offset);
            window.bytes.resize(WINDOW_BYTES, 0);
            let read = self.file.read_at(&mut window.bytes, offset);
            window.bytes.truncate(*read.as_ref().unwrap_or(&0));
            read.and_then(|_| window.bytes.read_at(buffer, 0))
        })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        OPEN_FILES.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_in_any_order_give_the_bytes_of_their_own_file() {
        let (mut random, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
        let mut files = ["one", "other"].map(|name| {
            let (path, bytes) = (folder.path().join(name), Vec::from_iter((0..200_000).map(|_| random.u8(..))));
            std::fs::write(&path, &bytes).unwrap();
            (Handle::open(&path).unwrap(), bytes, 0)
        });
        for _ in 0..5000 {
            let (handle, bytes, next) = &mut files[usize::from(random.u8(..) < 40)];
            let offset = if random.u8(..) < 30 { random.usize(..bytes.len() + 100) } else { *next };
            let most = if random.u8(..) < 10 { 2 * WINDOW_BYTES } else { 4000 };
            let mut buffer = vec![0; random.usize(..most)];
            let read = handle.read_at(&mut buffer, offset as u64).unwrap();
            let rest = bytes.get(offset..).unwrap_or_default();
            assert_eq!(buffer[..read], rest[..rest.len().min(buffer.len())]);
            *next = offset + read;
        }
    }
}
