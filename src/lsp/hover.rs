//! Words a hover. It says only what a Java server's hover cannot.

use tower_lsp::lsp_types::{MarkupContent, MarkupKind};

use crate::report::initialization::{Ending, Initialization};
use crate::report::printable;
use crate::rules::names::{class_label, list_some};
use crate::workspace::Glance;

const MOST_NAMES: usize = 4;
/// The lines of the Load section that are news, each with its label here.
const LOAD_LABELS: [(&str, &str); 3] =
    [("pulled in by", "pulled in by"), ("shadows", "shadows"), ("fails", "cannot be loaded:")];

type Lines = Vec<(&'static str, String)>;

pub fn content(glance: &Glance, markdown: bool) -> Option<MarkupContent> {
    let (heading, lines) = match &glance.field {
        Some(field) => of_field(glance.initialization.as_deref()?, field, glance.home.as_deref())?,
        None => Some((glance.load.class.clone(), of_class(glance))).filter(|(_, lines)| !lines.is_empty())?,
    };
    let heading = printable(&heading);
    let lines = lines.iter().map(|(label, text)| (label, printable(text)));
    Some(if markdown {
        // A fence ends only at as many backticks as it began with.
        let fence = "`".repeat(heading.matches('`').count() + 3);
        let items: String = lines.map(|(label, text)| format!("\n- **{label}** {}", escape(&text))).collect();
        MarkupContent { kind: MarkupKind::Markdown, value: format!("{fence}java\n{heading}\n{fence}{items}") }
    } else {
        let items: String = lines.map(|(label, text)| format!("\n{label} {text}")).collect();
        MarkupContent { kind: MarkupKind::PlainText, value: format!("{heading}{items}") }
    })
}

fn of_class(glance: &Glance) -> Lines {
    let mut lines: Lines = glance.home.iter().map(|home| ("loaded from", home.clone())).collect();
    let load = glance.load.sections.iter().flat_map(|section| &section.lines);
    lines
        .extend(load.filter_map(|(label, text)| Some((LOAD_LABELS.iter().find(|it| it.0 == *label)?.1, text.clone()))));
    if let Some(it) = glance.initialization.as_deref().filter(|it| it.has_initializer) {
        let first_use = || format!("at the first use of any of {}", list_some(&it.triggers, MOST_NAMES));
        lines.extend(match &it.triggers[..] {
            [] => None,
            [only] => Some(("initialized", format!("at the first use of {only}"))),
            _ => Some(("initialized", first_use())),
        });
        let needs = it.graph.edges.iter().filter(|edge| edge.from == 0 && !edge.closes_cycle);
        let needs: Vec<String> = needs.map(|edge| class_label(&it.graph.nodes[edge.to].class)).collect();
        lines.extend((!needs.is_empty()).then(|| ("initializes", list_some(&needs, MOST_NAMES))));
        lines.extend(cycle(it).map(|others| ("in a cycle", format!("with {others}"))));
        lines.extend(trouble(it));
    }
    lines
}

fn of_field(class: &Initialization, name: &str, home: Option<&str>) -> Option<(String, Lines)> {
    let field = class.statics.iter().find(|field| field.name == name && !field.is_constant)?;
    let (label, mut lines) = (class_label(&class.class), Lines::new());
    let mut heading = format!("{} {label}.{name}", field.type_name);
    if let Some(value) = field.value.as_ref().filter(|_| class.has_initializer) {
        heading += &format!(" = {value}");
        let order = if cycle(class).is_some() { " first" } else { "" };
        lines.push(("simulated", format!("value, once {label} has been initialized{order}")));
    }
    if let (Some(others), Some(line)) = (cycle(class), field.writes.first().and_then(|it| it.place.as_ref()?.line)) {
        lines.push(("in a cycle", format!("with {others}; it holds {} until line {line} has run", field.prepared)));
    }
    lines.extend(trouble(class));
    lines.extend(home.map(|home| ("loaded from", home.to_owned())));
    (!lines.is_empty()).then_some((heading, lines))
}

/// The other classes of its cycle.
fn cycle(class: &Initialization) -> Option<String> {
    let (first, others) = class.graph.nodes.split_first()?;
    let others: Vec<String> = others.iter().filter(|node| node.in_cycle).map(|node| class_label(&node.class)).collect();
    (first.in_cycle && !others.is_empty()).then(|| list_some(&others, MOST_NAMES))
}

fn trouble(class: &Initialization) -> Option<(&'static str, String)> {
    match &class.ending {
        Ending::Throws(thrown) => {
            Some(("its initializer throws", thrown.cause.as_deref().unwrap_or(thrown).to_string()))
        }
        Ending::Hangs(needed) => {
            Some(("its initializer hangs", format!("on a thread that needs {}", class_label(needed))))
        }
        Ending::Completes | Ending::MayThrow(_) | Ending::NotFollowed(_) => None,
    }
}

/// Keeps a name from being read as emphasis, a link, HTML or an editor's icon. Some clients show
/// Markdown as it is, so what is harmless stays.
fn escape(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let mut escaped = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let is_inside_word =
            at > 0 && letters[at - 1].is_alphanumeric() && letters.get(at + 1).is_some_and(|it| it.is_alphanumeric());
        let is_markup = match letter {
            '_' => !is_inside_word,
            ':' => letters.get(at + 1) == Some(&'/'),
            _ => "\\`*[]<>&~$|".contains(letter),
        };
        escaped.extend(is_markup.then_some('\\').into_iter().chain([letter]));
    }
    escaped
}
