//! What stands at one place in a source file, for an editor.

use std::ops::Range;

use super::Source;

/// Words after which a name is used, not declared.
const BEFORE_A_USE: [&str; 7] = ["return", "case", "else", "throw", "assert", "yield", "in"];

impl Source {
    /// The name at a byte offset with the names that qualify it, as in `java.util.Map.Entry`, and
    /// the bytes of the last. `None` in a comment or a string, for a method, and for a member of an expression.
    pub fn qualified_name_at(&self, offset: usize) -> Option<(Vec<&str>, Range<usize>)> {
        let last = self.tokens.partition_point(|token| token.bytes.end <= offset);
        let bytes = self.tokens.get(last).map(|token| token.bytes.clone()).filter(|bytes| bytes.contains(&offset))?;
        let is_method = self.word(last + 1) == "(" && self.word(last).starts_with(char::is_lowercase);
        let mut first = Some(last).filter(|_| !is_method)?;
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

    /// Each type that it declares, in order, with the bytes from its name to the end of its body.
    pub fn declared_types(&self) -> Vec<(&str, Range<usize>)> {
        let mut names: Vec<usize> = self.types.values().flatten().copied().collect();
        names.sort_unstable();
        let declaration = |(place, &name): (usize, &usize)| {
            let next = names.get(place + 1).copied().unwrap_or(self.tokens.len());
            let body =
                (name..next).find(|&at| self.word(at) == "{" && self.tokens[at].depth == self.tokens[name].depth);
            let last = body.and_then(|body| self.tokens[body].closer).map_or(name, |closer| closer as usize);
            (self.word(name), self.tokens[name].bytes.start..self.tokens[last].bytes.end)
        };
        names.iter().enumerate().map(declaration).collect()
    }

    /// Whether the name at this offset is declared, in scope, as something other than a static field.
    pub fn is_local(&self, offset: usize) -> bool {
        let at = self.tokens.partition_point(|token| token.bytes.end <= offset);
        let Some(mut depth) = self.tokens.get(at).map(|token| token.depth) else { return false };
        // Going back, the enclosing blocks are in scope, and so is each one's head with its parameters.
        let mut is_head = true;
        for (index, token) in self.tokens[..=at].iter().enumerate().rev() {
            is_head =
                token.depth < depth || is_head && !(token.depth == depth && matches!(self.word(index), "}" | ";"));
            depth = depth.min(token.depth);
            if (is_head || token.depth == depth) && self.word(index) == self.word(at) && self.is_declaration(index) {
                let mut modifiers =
                    (0..index).rev().take_while(|&word| !matches!(self.word(word), ";" | "{" | "}" | "("));
                return !modifiers.any(|word| self.word(word) == "static");
            }
        }
        false
    }

    fn is_declaration(&self, index: usize) -> bool {
        let follows_a_type = self.is_name(index.wrapping_sub(1)) || matches!(self.before(index), ">" | "]");
        follows_a_type && !BEFORE_A_USE.contains(&self.before(index)) || self.word(index + 1) == "->"
    }

    /// Whether text that is put in at this offset would become part of a comment or a string.
    pub fn is_inside_token(&self, offset: usize) -> bool {
        let is_line_comment = |comment: &Range<usize>| self.text.content[comment.clone()].starts_with("//");
        let mut all = self.tokens.iter().map(|token| &token.bytes).chain(&self.comments);
        all.any(|bytes| bytes.start < offset && (offset < bytes.end || offset == bytes.end && is_line_comment(bytes)))
    }
}
