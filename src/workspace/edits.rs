//! Carries ranges from the text that a check saw to the text as it is now.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use crate::project::{FileRange, Position, Text};
use crate::report::Source;

/// After this a comparison settles for a coarser answer, as someone is typing.
const DIFF_TIME: Duration = Duration::from_millis(50);

pub struct Edits {
    pub then: Arc<Source>,
    pub now: Arc<Source>,
    /// Over lines, counted from 0.
    steps: Vec<DiffOp>,
}

impl Edits {
    pub fn between(then: Arc<Source>, now: Arc<Source>) -> Edits {
        let [old, new] = [&then, &now].map(|source| source.text.content.split('\n').collect::<Vec<_>>());
        let steps = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + DIFF_TIME));
        Edits { then, now, steps }
    }

    /// The bytes that a range covers now, if no line of it has been touched.
    pub fn untouched(&self, range: &FileRange) -> Option<Range<usize>> {
        let step = self.step_at(range.start.line).filter(|step| step.tag() == DiffTag::Equal)?;
        step.old_range().contains(&(range.end.line as usize - 1)).then_some(())?;
        let offset = |mut position: Position| {
            position.line = position.line - step.old_range().start as u32 + step.new_range().start as u32;
            self.now.text.offset(position)
        };
        Some(offset(range.start)?..offset(range.end)?)
    }

    /// The bytes that a range covers now. On an edited line its text is sought, and where that is gone they are none.
    pub fn follow(&self, range: &FileRange) -> Range<usize> {
        self.untouched(range).or_else(|| self.search(range)).unwrap_or(0..0)
    }

    fn search(&self, range: &FileRange) -> Option<Range<usize>> {
        let (then, now, step) = (&self.then.text, &self.now.text, self.step_at(range.start.line)?);
        let start_of = |text: &Text, line: usize| text.line(line as u32 + 1).map_or(text.content.len(), |it| it.start);
        let (start, end) = (start_of(now, step.new_range().start), start_of(now, step.new_range().end));

        let bytes = then.offset(range.start)?..then.offset(range.end)?;
        let token = then.content.get(bytes.clone())?;
        let earlier = then.content[start_of(then, step.old_range().start)..bytes.start].matches(token).count();
        let found = now.content[start..end].match_indices(token).take(earlier + 1).last();
        Some(found.map_or(start..start, |(offset, _)| start + offset..start + offset + token.len()))
    }

    fn step_at(&self, line: u32) -> Option<&DiffOp> {
        let line = (line as usize).checked_sub(1)?;
        self.steps.iter().find(|step| step.old_range().contains(&line))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the text between brackets, and gives the new text with the brackets put in.
    fn follow(then: &str, now: &str) -> String {
        let source = |content: &str| Arc::new(Source::new(Text::new("A.java".as_ref(), content)));
        let edits = Edits::between(source(&then.replace(['[', ']'], "")), source(now));
        let bytes = edits.follow(&edits.then.text.range(then.find('[').unwrap()..then.find(']').unwrap() - 1));
        format!("{}[{}]{}", &now[..bytes.start], &now[bytes.clone()], &now[bytes.end..])
    }

    #[test]
    fn a_range_follows_its_token() {
        assert_eq!(follow("a\nb [c] d\n", "new\na\nb c d\n"), "new\na\nb [c] d\n");
        assert_eq!(follow("a\nc + [c]\nz", "a\n  é = c +\n c\nz"), "a\n  é = c +\n [c]\nz");
        assert_eq!(follow("a\n[c]\nz", "a\nz"), "a\n[]z");
        assert_eq!(follow("a\n[c]", ""), "[]");
    }
}
