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
    /// Empty where the file does not exist yet.
    pub fn read_or_new(file: &Path) -> Option<Text> {
        if file.exists() { Text::read(file).ok() } else { Some(Text { file: file.into(), content: String::new() }) }
    }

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

    pub fn offset(&self, position: Position) -> Option<usize> {
        let line = self.line(position.line)?;
        let mut columns = self.content[line.start..].char_indices().map(|(offset, _)| line.start + offset);
        columns.nth(position.column.checked_sub(1)? as usize).filter(|&offset| offset <= line.end)
    }

    /// A line by its number, without its ending.
    pub fn line(&self, number: u32) -> Option<Range<usize>> {
        let mut starts = [0].into_iter().chain(self.content.match_indices('\n').map(|(end, _)| end + 1));
        Some(self.line_around(starts.nth(number.checked_sub(1)? as usize)?))
    }

    /// The line that holds an offset, without its ending.
    pub fn line_around(&self, offset: usize) -> Range<usize> {
        let start = self.content[..offset].rfind('\n').map_or(0, |end| end + 1);
        start..self.content[offset..].find(['\r', '\n']).map_or(self.content.len(), |end| offset + end)
    }

    pub fn indent_at(&self, offset: usize) -> &str {
        let line = &self.content[self.line_around(offset)];
        &line[..line.len() - line.trim_start().len()]
    }

    /// `FILE:LINE:COLUMN`.
    pub fn place(&self, offset: usize) -> String {
        let Position { line, column } = self.position(offset);
        format!("{}:{line}:{column}", self.file.display())
    }
}
