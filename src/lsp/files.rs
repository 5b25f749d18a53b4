//! Files as the editor has them: its names for them, its unsaved texts, and its way of counting columns.
//!
//! Invariant: a file is known by its real path. Editors spell one URI in several ways, and through links.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::{self as lsp, Location, PositionEncodingKind, Url};

use crate::project::files::real;
use crate::project::{FileRange, Text};
use crate::report::{Compiled, Source};
use crate::workspace::Edits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

#[derive(Clone, Default)]
pub struct Files {
    pub encoding: Encoding,
    /// Each workspace folder's real path, and the editor's path to it.
    pub folders: Vec<(PathBuf, PathBuf)>,
    pub open: FxHashMap<PathBuf, Document>,
}

#[derive(Clone)]
pub struct Document {
    pub uri: Url,
    pub version: i32,
    pub source: Arc<Source>,
}

/// Turns ranges in the texts that a check saw into ranges in the editor's.
pub struct View<'a> {
    pub files: &'a Files,
    texts: &'a Compiled,
    seen: RefCell<FxHashMap<PathBuf, Option<Rc<Seen>>>>,
}

pub struct Seen {
    pub uri: Url,
    pub edits: Edits,
}

pub fn path_of(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").map(|path| real(&path))
}

impl Encoding {
    /// The first that the client offers.
    pub fn choose(offered: &[PositionEncodingKind]) -> Encoding {
        let known = |kind| [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32].into_iter().find(|it| it.kind() == kind);
        offered.iter().cloned().find_map(known).unwrap_or_default()
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Encoding::Utf8 => PositionEncodingKind::UTF8,
            Encoding::Utf16 => PositionEncodingKind::UTF16,
            Encoding::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, character: char) -> u32 {
        match self {
            Encoding::Utf8 => character.len_utf8() as u32,
            Encoding::Utf16 => character.len_utf16() as u32,
            Encoding::Utf32 => 1,
        }
    }

    /// The byte offset of a position, or of the nearest one that exists.
    pub fn offset(self, text: &Text, position: lsp::Position) -> usize {
        let Some(line) = text.line(position.line.saturating_add(1)) else { return text.content.len() };
        let mut column = 0;
        let found = text.content[line.clone()].char_indices().find(|&(_, character)| {
            column += self.width(character);
            column > position.character
        });
        found.map_or(line.end, |(offset, _)| line.start + offset)
    }

    pub fn range(self, text: &Text, bytes: Range<usize>) -> lsp::Range {
        let position = |offset: usize| {
            let before = text.content[..offset].chars().rev().take_while(|&character| character != '\n');
            lsp::Position::new(text.line_at(offset) - 1, before.map(|character| self.width(character)).sum())
        };
        lsp::Range::new(position(bytes.start), position(bytes.end))
    }
}

impl Document {
    pub fn new(path: &Path, uri: Url, version: i32, text: &str) -> Document {
        Document { uri, version, source: Arc::new(Source::new(Text::new(path, text))) }
    }
}

impl Files {
    /// The name that the editor would use for this real path.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        let through_folder = self.folders.iter().find_map(|(real, given)| {
            path.strip_prefix(real).ok().map(|below| given.join(below).components().collect::<PathBuf>())
        });
        let opened = self.open.get(path).map(|document| document.uri.clone());
        opened.or_else(|| Url::from_file_path(through_folder.as_deref().unwrap_or(path)).ok())
    }

    /// The editor's text of this real path, or else the saved one.
    pub fn source(&self, path: &Path) -> Arc<Source> {
        self.open.get(path).map_or_else(|| on_disk(path), |document| document.source.clone())
    }

    /// A file that `texts` lacks is taken as it is on disk, and one that does not exist as empty.
    pub fn view<'a>(&'a self, texts: &'a Compiled) -> View<'a> {
        View { files: self, texts, seen: RefCell::default() }
    }
}

impl View<'_> {
    pub fn file(&self, file: &Path) -> Option<Rc<Seen>> {
        let look = || {
            let path = real(file);
            let then = self.texts.get(file).map_or_else(|| on_disk(file), |known| known.clone());
            let now = self.files.open.get(&path).map_or_else(|| then.clone(), |document| document.source.clone());
            Some(Rc::new(Seen { uri: self.files.uri(&path)?, edits: Edits::between(then, now) }))
        };
        self.seen.borrow_mut().entry(file.to_owned()).or_insert_with(look).clone()
    }

    pub fn location(&self, range: &FileRange) -> Option<Location> {
        let file = self.file(&range.file)?;
        Some(Location::new(file.uri.clone(), self.files.encoding.range(&file.edits.now.text, file.edits.follow(range))))
    }
}

pub fn on_disk(file: &Path) -> Arc<Source> {
    Arc::new(Source::new(Text::read(file).unwrap_or_else(|_| Text::new(file, ""))))
}
