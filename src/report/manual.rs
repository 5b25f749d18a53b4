//! The rules' texts as Markdown, for `dryload rules` and `docs/rules.md`.

use std::fmt::Write;

use crate::rules::{RULES, Rule};

/// One line for each rule.
pub fn list() -> String {
    let width = RULES.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    RULES
        .iter()
        .flat_map(|rule| [format!("{:10}  {:width$}  ", rule.phase, rule.name), rule.summary.into(), "\n".into()])
        .collect()
}

/// All of `docs/rules.md`.
pub fn page() -> String {
    let mut page = String::from(
        "# Rules\n\n`dryload rules RULE` prints the same text. A test runs each example on the JVM and through \
         dryload.\nThis page is made from `src/rules`: `DRYLOAD_RECORD=1 tests/run` rewrites it.\n\n\
         | phase | rule | what it finds |\n| --- | --- | --- |\n",
    );
    for Rule { name, phase, summary, .. } in RULES {
        let _ = writeln!(page, "| {phase} | [`{name}`](#{name}) | {summary} |");
    }
    page.extend(RULES.iter().map(|rule| format!("\n{}", section(rule))));
    page
}

/// One rule, with its example and its fix.
pub fn section(rule: &Rule) -> String {
    let (first, rest) = rule.summary.split_at(1);
    let summary = first.to_uppercase() + rest;
    format!("## {}\n\n{summary}.\n\n{}\n\n{}\n**Fix.** {}\n", rule.name, rule.text, example(rule.example), rule.fix)
}

/// Retells a case: its story, its files, its class paths, and what the JVM does.
fn example(case: &str) -> String {
    let mut parts = case.split("\n-- ");
    let header = parts.next().unwrap_or_default();
    let values = |key: &'static str| header.lines().filter_map(move |line| line.strip_prefix(key)).map(str::trim);
    let mut text = format!("**Example.** {}\n\n```java\n", values("# ").collect::<Vec<_>>().join(" "));
    let files: Vec<String> = parts.map(|file| format!("// {}\n", file.replacen(" --\n", "\n", 1).trim_end())).collect();
    text += &files.join("\n");
    text += "```\n\n";
    let units = |key| values(key).next().filter(|it| !it.is_empty()).map(|it| format!("`{}`", it.replace(' ', "`, `")));
    let setup = [
        units("build app:").map(|units| format!("`app` is compiled against {units}.")),
        units("run:").map(|units| format!("The class path is {units}.")),
        units("child-first:").map(|units| format!("A child-first loader has {units}.")),
    ];
    text.extend(setup.into_iter().flatten().map(|sentence| sentence + " "));
    text += "On the JVM:\n\n```\n";
    text.extend(
        values("jvm:").map(|line| line.replacen("cause ", "caused by ", line.starts_with("cause ").into()) + "\n"),
    );
    text + "```\n"
}
