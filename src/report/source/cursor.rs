//! What stands at one place in a source file, for an editor.

use std::ops::Range;

use super::Source;

impl Source {
    /// The name at a byte offset with the names that qualify it, as in `java.util.Map.Entry`, and
    /// the bytes of the last. `None` in a comment or a string, and for a member of an expression.
    pub fn qualified_name_at(&self, offset: usize) -> Option<(Vec<&str>, Range<usize>)> {
        let last = self.tokens.partition_point(|token| token.bytes.end <= offset);
        let bytes = self.tokens.get(last).map(|token| token.bytes.clone()).filter(|bytes| bytes.contains(&offset))?;
        let mut first = last;
        while self.before(first) == "." {
            first = first.checked_sub(2)?;
        }
        let names = (first..=last).step_by(2).map(|index| self.is_name(index).then(|| self.word(index)));
        Some((names.collect::<Option<_>>()?, bytes))
    }

    /// Each imported name in parts. Of `a.b.*`, that is `a` and `b`.
    pub fn imports(&self) -> impl Iterator<Item = Vec<&str>> {
        (0..self.tokens.len()).filter(|&index| self.word(index) == "import").map(|index| {
            let first = index + if self.word(index + 1) == "static" { 2 } else { 1 };
            let parts = std::iter::successors(Some(first), |part| (self.word(part + 1) == ".").then_some(part + 2));
            parts.filter(|&part| self.is_name(part)).map(|part| self.word(part)).collect()
        })
    }

    /// The names of the types that it declares, with the offset of each declaration.
    pub fn declared_types(&self) -> impl Iterator<Item = (&str, usize)> {
        let tokens = self.types.values().flatten();
        tokens.map(|&index| (self.word(index), self.tokens[index].bytes.start))
    }

    /// Whether text that is put in at this offset would become part of a comment or a string.
    pub fn is_inside_token(&self, offset: usize) -> bool {
        let is_line_comment = |comment: &Range<usize>| self.text.content[comment.clone()].starts_with("//");
        let mut all = self.tokens.iter().map(|token| &token.bytes).chain(&self.comments);
        all.any(|bytes| bytes.start < offset && (offset < bytes.end || offset == bytes.end && is_line_comment(bytes)))
    }
}
