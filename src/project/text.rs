//! A text file as lines and columns.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{FileRange, Position};

const MAX_BYTES: u64 = 16 << 20;

pub struct Text {
    pub path: PathBuf,
    /// With no byte order mark, which editors do not count as a column, and with `\n` at the end of each line.
    pub content: String,
    /// What ends a line in the file, and so in an edit to it.
    pub line_end: &'static str,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn read(path: &Path) -> Result<Text> {
        Ok(Text::new(path, &Text::unindexed(path)?))
    }

    /// Empty where the file does not exist yet.
    pub fn read_or_new(path: &Path) -> Option<Text> {
        if path.exists() { Text::read(path).ok() } else { Some(Text::new(path, "")) }
    }

    /// What [`Text::new`] takes, for a caller that may find the file to be of no interest.
    pub fn unindexed(path: &Path) -> Result<String> {
        let read = || {
            let metadata = path.metadata()?;
            ensure!(metadata.is_file(), "it is not a file");
            ensure!(metadata.len() <= MAX_BYTES, "it is larger than the limit of {} MiB", MAX_BYTES >> 20);
            Ok(std::fs::read(path)?)
        };
        let bytes = read().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    pub fn new(path: &Path, content: &str) -> Text {
        let line_end = if content.contains("\r\n") { "\r\n" } else { "\n" };
        // A lone CR ends a line too (JLS 25 §3.4).
        let content = content.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(content.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Text { path: path.to_owned(), content, line_end, line_starts }
    }

    /// The bytes of a line, without its end.
    pub fn line(&self, line: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        Some(start..self.line_starts.get(line as usize).map_or(self.content.len(), |next| next - 1))
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The bytes of the line that holds an offset.
    pub fn line_around(&self, offset: usize) -> Range<usize> {
        self.line(self.line_at(offset)).unwrap_or_default()
    }

    pub fn indent_at(&self, offset: usize) -> &str {
        let line = &self.content[self.line_around(offset)];
        &line[..line.len() - line.trim_start().len()]
    }

    /// A column past the end of its line stands for that end.
    pub fn offset(&self, position: Position) -> Option<usize> {
        let line = self.line(position.line)?;
        let column = self.content[line.clone()].char_indices().nth(position.column.saturating_sub(1) as usize);
        Some(column.map_or(line.end, |(at, _)| line.start + at))
    }

    pub fn range(&self, bytes: Range<usize>) -> FileRange {
        FileRange { file: self.path.clone(), start: self.position(bytes.start), end: self.position(bytes.end) }
    }

    /// `FILE:LINE:COLUMN`.
    pub fn place(&self, offset: usize) -> String {
        let Position { line, column } = self.position(offset);
        format!("{}:{line}:{column}", self.path.display())
    }

    fn position(&self, offset: usize) -> Position {
        let before = &self.content[self.line_around(offset).start..self.content.floor_char_boundary(offset)];
        Position { line: self.line_at(offset), column: before.chars().count() as u32 + 1 }
    }
}
