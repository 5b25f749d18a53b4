//! A settings or build file as text, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{FileRange, Position};

const MAX_BYTES: u64 = 16 << 20;

pub(super) struct Text {
    pub file: PathBuf,
    /// Without its byte order mark, which editors do not count as a column.
    pub content: String,
}

impl Text {
    pub fn read(file: &Path) -> Result<Text> {
        let read = || {
            let metadata = file.metadata()?;
            ensure!(metadata.is_file(), "it is not a file");
            ensure!(metadata.len() <= MAX_BYTES, "it is larger than the limit of {} MiB", MAX_BYTES >> 20);
            Ok(std::fs::read(file)?)
        };
        let bytes = read().with_context(|| format!("cannot read {}", file.display()))?;
        let content = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
        Ok(Text { file: file.to_owned(), content })
    }

    pub fn position(&self, offset: usize) -> Position {
        let before = &self.content[..self.content.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|&character| character != '\n').count();
        Position { line: before.matches('\n').count() as u32 + 1, column: column as u32 + 1 }
    }

    pub fn range(&self, span: Range<usize>) -> FileRange {
        FileRange { file: self.file.clone(), start: self.position(span.start), end: self.position(span.end) }
    }

    /// `FILE:LINE:COLUMN`.
    pub fn place(&self, offset: usize) -> String {
        let Position { line, column } = self.position(offset);
        format!("{}:{line}:{column}", self.file.display())
    }
}
