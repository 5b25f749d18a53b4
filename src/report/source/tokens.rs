//! Just enough of Java's, Kotlin's, Scala's and Groovy's lexical rules to tell code from comments
//! and strings, and to pair brackets.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::project::Text;
use crate::project::files::has_suffix;

const TYPE_KEYWORDS: [&str; 6] = ["class", "interface", "enum", "record", "object", "trait"];

pub struct Source {
    pub text: Text,
    pub(super) tokens: Vec<Token>,
    pub comments: Vec<Range<usize>>,
    /// The tokens that name a type where it is declared.
    pub(super) types: FxHashMap<Box<str>, Vec<usize>>,
}

pub(super) struct Token {
    pub bytes: Range<usize>,
    /// How many brackets are open around it.
    pub depth: u32,
    /// For an opening bracket, the token that closes it.
    pub closer: Option<u32>,
}

impl Source {
    pub fn new(text: Text) -> Source {
        let (mut tokens, mut comments, mut open) = (Vec::<Token>::new(), Vec::new(), Vec::new());
        let nests_comments = has_suffix(&text.path, &["kt", "scala"]);
        let mut rest = text.content.trim_start();
        while !rest.is_empty() {
            let comment = comment_length(rest, nests_comments);
            let length = comment.unwrap_or_else(|| token_length(rest, nests_comments));
            let start = text.content.len() - rest.len();
            if comment.is_some() {
                comments.push(start..start + length);
            } else {
                let index = tokens.len();
                if let Some(opener) = rest.starts_with([')', ']', '}']).then(|| open.pop()).flatten() {
                    let opener: &mut Token = &mut tokens[opener];
                    opener.closer = Some(index as u32);
                }
                tokens.push(Token { bytes: start..start + length, depth: open.len() as u32, closer: None });
                open.extend(rest.starts_with(['(', '[', '{']).then_some(index));
            }
            rest = rest[length..].trim_start();
        }
        let mut source = Source { text, tokens, comments, types: FxHashMap::default() };
        for index in 1..source.tokens.len() {
            if TYPE_KEYWORDS.contains(&source.before(index)) && source.is_name(index) {
                source.types.entry(source.word(index).into()).or_default().push(index);
            }
        }
        source
    }

    /// A token's text, without the backticks of a quoted name. Empty past the end.
    pub(super) fn word(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| self.text.content[token.bytes.clone()].trim_matches('`'))
    }

    pub(super) fn before(&self, index: usize) -> &str {
        self.word(index.wrapping_sub(1))
    }

    pub(super) fn is_name(&self, index: usize) -> bool {
        self.word(index).starts_with(is_name_part)
    }

    /// The tokens that start on a line.
    pub(super) fn on_line(&self, line: u32) -> Range<usize> {
        self.text.line(line).map_or(0..0, |bytes| self.token_from(bytes.start)..self.token_from(bytes.end))
    }

    fn token_from(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.bytes.start < offset)
    }

    pub(super) fn line_of(&self, index: usize) -> u32 {
        self.text.line_at(self.tokens[index].bytes.start)
    }

    /// The line that a comment speaks of: its own, or the next with code if it stands alone.
    pub fn line_meant_by(&self, comment: &Range<usize>) -> Option<u32> {
        let (line, next) = (self.text.line_at(comment.start), self.token_from(comment.end));
        let previous = next.checked_sub(1).map(|index| self.text.line_at(self.tokens[index].bytes.end));
        if previous == Some(line) { Some(line) } else { (next < self.tokens.len()).then(|| self.line_of(next)) }
    }

    /// The declared package, with slashes. Scala may declare it in several clauses.
    pub fn package(&self) -> String {
        let header = (0..self.tokens.len()).take_while(|&index| !["import", "{"].contains(&self.word(index)));
        let clauses = header.filter(|&index| self.word(index) == "package" && self.word(index + 1) != "object");
        let parts = clauses.flat_map(|index| {
            std::iter::successors(Some(index + 1), |part| (self.word(part + 1) == ".").then_some(part + 2))
        });
        parts.map(|index| self.word(index)).collect::<Vec<_>>().join("/")
    }
}

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$') || !(letter.is_ascii() || letter.is_whitespace())
}

fn comment_length(rest: &str, nests: bool) -> Option<usize> {
    if rest.starts_with("//") {
        return Some(rest.find('\n').unwrap_or(rest.len()));
    }
    rest.strip_prefix("/*")?;
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < rest.len() {
        (depth, at) = match rest.as_bytes()[at..] {
            [b'*', b'/', ..] => (depth - 1, at + 2),
            [b'/', b'*', ..] if nests => (depth + 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// `raw_blocks` is for languages in whose triple-quoted strings a backslash escapes nothing.
fn token_length(rest: &str, raw_blocks: bool) -> usize {
    match rest.as_bytes() {
        [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] => quoted_length(rest, 3, !raw_blocks).unwrap_or(3),
        [b'"' | b'\'' | b'`', ..] => quoted_length(rest, 1, true).unwrap_or(1),
        [b'-', b'>', ..] | [b'=', b'>', ..] | [b':', b':', ..] => 2,
        _ => rest.find(|letter| !is_name_part(letter)).unwrap_or(rest.len()).max(1),
    }
}

/// `None` if the quote is not closed: on its line, for a single one.
fn quoted_length(rest: &str, quotes: usize, escapes: bool) -> Option<usize> {
    let (bytes, mut at) = (rest.as_bytes(), quotes);
    loop {
        match *bytes.get(at)? {
            b'\\' if escapes => at += 2,
            b'\n' if quotes == 1 => return None,
            _ if bytes[at..].starts_with(&bytes[..quotes]) => return Some(at + quotes),
            _ => at += 1,
        }
    }
}
