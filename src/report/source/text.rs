//! A text file as lines and columns.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::classpath::MAX_FILE_BYTES;
use crate::project::{FileRange, Position};

pub struct Text {
    pub path: PathBuf,
    /// With no byte order mark, and with `\n` at the end of each line.
    pub content: String,
    line_starts: Vec<usize>,
}

impl Text {
    /// `None` if it is no readable file. A finding is worth reporting without its source.
    pub fn read(path: &Path) -> Option<Text> {
        Text::read_if(path, |_| true)
    }

    /// Saves indexing the lines of a file that turns out to be of no interest.
    pub fn read_if(path: &Path, wanted: fn(&str) -> bool) -> Option<Text> {
        path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)?;
        let bytes = std::fs::read(path).ok()?;
        let content = String::from_utf8_lossy(&bytes);
        wanted(&content).then(|| Text::new(path, &content))
    }

    pub fn new(path: &Path, content: &str) -> Text {
        // A lone CR ends a line too (JLS 25 §3.4).
        let content = content.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(content.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Text { path: path.to_owned(), content, line_starts }
    }

    /// The bytes of a line, without its end.
    pub fn line(&self, line: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        Some(start..self.line_starts.get(line as usize).map_or(self.content.len(), |next| next - 1))
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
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

    fn position(&self, offset: usize) -> Position {
        let line = self.line_at(offset);
        let before = &self.content[self.line_starts[line as usize - 1]..offset];
        Position { line, column: before.chars().count() as u32 + 1 }
    }
}
