//! Finds the token that a place in a class file stands for.
//!
//! A class file gives a line for an instruction and nothing for a declaration, so the names that
//! the place carries are looked for among the source's tokens.

use std::ops::Range;

use super::Source;
use crate::rules::Place;

/// How far from its recorded line a statement's token is looked for, in tokens.
const REACH: usize = 400;

/// A declaration, in tokens.
struct Scope {
    name: Option<usize>,
    header: Range<usize>,
    body: Range<usize>,
}

impl Source {
    /// The bytes to underline.
    pub(super) fn search(&self, place: &Place) -> Option<Range<usize>> {
        let Some(line) = place.line else {
            return Some(self.tokens.get(self.search_declaration(place))?.bytes.clone());
        };
        let on_line = self.on_line(line);
        let token = self.pick(place, on_line.clone()).or_else(|| self.pick(place, self.statement(on_line.clone())));
        match token {
            Some(token) => Some(self.clipped(token..token + 1)),
            None if on_line.is_empty() => self.text.line(line),
            None => Some(self.clipped(on_line)),
        }
    }

    /// From the first token to the last, or to the end of the line that the first is on.
    fn clipped(&self, tokens: Range<usize>) -> Range<usize> {
        let (start, end) = (self.tokens[tokens.start].bytes.start, self.tokens[tokens.end - 1].bytes.end);
        start..self.text.content[start..end].find('\n').map_or(end, |length| start + length)
    }

    /// The rest of the statement that starts on a line: compilers give most of it that line's number.
    fn statement(&self, line: Range<usize>) -> Range<usize> {
        let Some(last) = line.clone().next_back() else { return line };
        let depth = line.clone().map(|index| self.tokens[index].depth).min().unwrap_or(0);
        let goes_on = |&index: &usize| {
            let joined = self.tokens[index].depth > depth
                || self.line_of(index) == self.line_of(index - 1)
                || !(self.is_name(index) && (self.is_name(index - 1) || [")", "]", "}"].contains(&self.before(index))));
            let opens_block = self.before(index) == "{" && !["=", "]", ",", "{"].contains(&self.before(index - 1));
            joined && !opens_block && self.before(index) != ";" && self.tokens[index].depth >= depth
        };
        line.end..line.end + (last + 1..self.tokens.len()).take(REACH).take_while(goes_on).count()
    }

    /// The best occurrence of the first of the place's tokens that occurs at all.
    fn pick(&self, place: &Place, within: Range<usize>) -> Option<usize> {
        place.tokens.iter().find_map(|wanted| {
            let mut found: Vec<usize> = within.clone().filter(|&index| self.spells(index, wanted)).collect();
            let best = found.iter().map(|&index| self.fitness(index, place)).max()?;
            found.retain(|&index| self.fitness(index, place) == best);
            if found.len() != usize::from(place.repeat.of) {
                return found.first().copied();
            }
            // A call runs after its arguments.
            found.sort_by_key(|&index| self.closer(index + 1, "(").unwrap_or(index));
            found.get(usize::from(place.repeat.nth)).copied()
        })
    }

    fn spells(&self, index: usize, wanted: &str) -> bool {
        let word = self.word(index);
        word == wanted || word.strip_prefix('"').and_then(|word| word.strip_suffix('"')) == Some(wanted)
    }

    /// In `Lists<T> all = Lists.of()`, the instruction belongs to the second `Lists`.
    fn fitness(&self, index: usize, place: &Place) -> u8 {
        let named = |index| place.tokens.iter().any(|token| token == self.word(index));
        let joins = |word| [".", "::"].contains(&word);
        let (before, after) = (self.before(index), self.word(index + 1));
        if !self.is_name(index) {
            0
        } else if before == "new" || joins(after) && named(index + 2) || joins(before) && named(index.wrapping_sub(2)) {
            2
        } else {
            u8::from(before == "instanceof" || !(self.is_name(index + 1) || after == "<"))
        }
    }

    fn closer(&self, index: usize, opener: &str) -> Option<usize> {
        self.tokens.get(index).filter(|_| self.word(index) == opener)?.closer.map(|closer| closer as usize)
    }

    fn search_declaration(&self, place: &Place) -> usize {
        let class = self.class_scope(&place.class);
        let Some(method) = &place.method else {
            let named = place.tokens.iter().find_map(|token| {
                let in_header = class.header.clone().find(|&index| self.word(index) == token);
                in_header.or_else(|| self.members(&class, token).next())
            });
            return named.or(class.name).unwrap_or(0);
        };
        // A lambda's body is named after the method that it is written in.
        let written_in = method.strip_prefix("lambda$").and_then(|rest| rest.rsplit_once('$'));
        let name = match written_in.map_or(&**method, |(name, _)| name) {
            "<init>" | "new" => class.name.map_or("constructor", |name| self.word(name)),
            "<clinit>" | "static" => "",
            name => name,
        };
        let methods = self.members(&class, name).filter(|&index| self.word(index + 1) == "(");
        let methods: Vec<Scope> = methods.map(|index| self.scope(index)).collect();
        let inside = |method: &Scope| self.pick(place, method.header.start..method.body.end);
        // Initializers and implicit constructors have no declaration of their own.
        let in_class = || self.pick(place, class.body.clone()).filter(|_| name.is_empty() || method == "<init>");
        let declared = || methods.first().and_then(|method| method.name);
        methods.iter().find_map(inside).or_else(in_class).or_else(declared).or(class.name).unwrap_or(0)
    }

    /// Where `name` is declared directly in a class's body.
    fn members(&self, class: &Scope, name: &str) -> impl Iterator<Item = usize> {
        let depth = self.tokens.get(class.body.start).map_or(0, |token| token.depth);
        let declared = move |index| !["=", ".", "new", "@"].contains(&self.before(index));
        let level = class.body.clone().filter(move |&index| self.tokens[index].depth == depth);
        level.filter(move |&index| self.word(index) == name && declared(index))
    }

    /// The innermost part of `Outer$Inner$1` that is declared by name, or else the whole file.
    fn class_scope(&self, class: &str) -> Scope {
        let name = class.rsplit('.').next().unwrap_or(class);
        let parts = if self.types.contains_key(name) { vec![name] } else { name.split('$').collect() };
        let mut scope = Scope { name: None, header: 0..0, body: 0..self.tokens.len() };
        for (nth, part) in parts.iter().enumerate() {
            let declared = self.types.get(part.trim_start_matches(char::is_numeric)).into_iter().flatten().copied();
            // Scala's `object Pool` is the class `Pool$`, and may stand beside `class Pool`.
            let is_object = parts.get(nth + 1) == Some(&"");
            let rank = |&index: &usize| (self.tokens[index].depth, (self.before(index) == "object") != is_object);
            if let Some(index) = declared.filter(|index| scope.body.contains(index)).min_by_key(rank) {
                scope = self.scope(index);
            }
        }
        scope
    }

    /// The declaration whose name is this token.
    fn scope(&self, name: usize) -> Scope {
        let depth = self.tokens[name].depth;
        let ends_header = |&index: &usize| {
            let ends = ["{", ";", "class", "interface", "object", "trait", "fun", "def"].contains(&self.word(index));
            self.tokens[index].depth < depth || self.tokens[index].depth == depth && ends
        };
        let end = (name + 1..self.tokens.len()).find(ends_header).unwrap_or(self.tokens.len());
        let body = self.closer(end, "{").map_or(end..end, |closer| end + 1..closer);
        Scope { name: Some(name), header: name + 1..end, body }
    }
}
