//! The Initialize part of `dryload explain`.

use super::{Edge, Ending, Initialization, Static};
use crate::report::words::{frame, throwable_lines, trace_lines};
use crate::report::{counted, printable};
use crate::rules::Place;
use crate::rules::names::{class_label, list_some};

const MOST_TRIGGERS: usize = 8;
const MOST_USES: usize = 8;
/// Deeper classes are not indented further.
const DEEPEST: usize = 16;

impl Initialization {
    /// Each heading with its printable lines.
    pub fn sections(&self) -> Vec<(&'static str, Vec<String>)> {
        let mut uses: Vec<String> = self.uses.iter().take(MOST_USES).map(frame).collect();
        let more = self.uses.len().saturating_sub(MOST_USES);
        uses.extend((more > 0).then(|| format!("and {}", counted(more, "more place"))));
        let triggers = match &self.triggers[..] {
            [] => "only its own nest, or reflection".to_owned(),
            triggers => format!("the first use of any of: {}", list_some(triggers, MOST_TRIGGERS)),
        };
        let sections = [
            ("trigger", vec![triggers]),
            ("used at", uses),
            ("order", self.order()),
            ("result", self.result()),
            ("given up", self.given_up.iter().take(MOST_USES).map(given_up).collect()),
            ("statics", self.statics.iter().map(history).collect()),
        ];
        let printed = |lines: Vec<String>| lines.iter().map(|line| printable(line).into_owned()).collect();
        sections.into_iter().filter(|it| !it.1.is_empty()).map(|(heading, lines)| (heading, printed(lines))).collect()
    }

    /// A tree: what an initializer needs stands below it, and is done before it.
    fn order(&self) -> Vec<String> {
        let nodes = &self.graph.nodes;
        let line = |edge: &Edge| {
            let (to, indent) = (&nodes[edge.to], "  ".repeat((nodes[edge.from].depth + 1).min(DEEPEST)));
            let at = edge.place.as_ref().map(|place| format!(" at {}", frame(place))).unwrap_or_default();
            let state = match to.throws {
                _ if edge.closes_cycle => " is still in progress (a cycle)",
                Some(_) => " throws",
                None => "",
            };
            format!("{indent}{}{state}: {}{at}", class_label(&to.class), edge.why)
        };
        if self.graph.edges.is_empty() {
            return vec!["it needs no other class, those of the JDK aside".to_owned()];
        }
        let cut = self.graph.is_cut.then(|| "(what the last library classes need is left out)".to_owned());
        [class_label(&self.class)].into_iter().chain(self.graph.edges.iter().map(line)).chain(cut).collect()
    }

    fn result(&self) -> Vec<String> {
        let later =
            format!("then each use throws java.lang.NoClassDefFoundError: Could not initialize class {}", self.class);
        let (lead, rest) = match &self.ending {
            Ending::Completes if self.has_initializer => ("its static initializer completes".to_owned(), Vec::new()),
            Ending::Completes => ("it has no static initializer".to_owned(), Vec::new()),
            Ending::Throws(thrown) => (
                "the first use throws".to_owned(),
                [throwable_lines(thrown), trace_lines(&self.trace), vec![later]].concat(),
            ),
            Ending::MayThrow(thrown) => {
                ("on some values that are not known here, it throws".to_owned(), throwable_lines(thrown))
            }
            Ending::Hangs(class) => {
                (format!("it waits for a thread that needs {}, and hangs", class_label(class)), Vec::new())
            }
            Ending::NotFollowed(why) => (format!("not followed to its end: {why}"), Vec::new()),
        };
        [vec![lead], rest].concat()
    }
}

fn given_up((call, end): &(Place, Place)) -> String {
    if call == end { frame(call) } else { format!("{}, in {}", frame(call), frame(end)) }
}

/// `int limit: 0 -> 8 (line 3)`.
fn history(field: &Static) -> String {
    let mut line = format!("{} {}: {}", field.type_name, field.name, field.prepared);
    for write in &field.writes {
        line += &format!(" -> {}", write.value);
        line.extend(write.place.as_ref().and_then(|place| place.line).map(|number| format!(" (line {number})")));
    }
    let last = field.writes.last().map_or(&field.prepared, |write| &write.value);
    match &field.value {
        _ if field.is_constant => line + " (a constant: reading it initializes nothing)",
        Some(value) if value != last => format!("{line} -> {value}"),
        None if field.writes.is_empty() => line + " (no assignment is reached)",
        None if last != "unknown" => line + ", on some runs",
        _ => line,
    }
}
