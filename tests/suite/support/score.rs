//! Compares dryload's findings with what a case expects.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::case::Case;
use super::{PATIENCE, run_within};

/// By how many a case's alarms may outnumber its marked lines.
const SPARE_ALARMS: usize = 3;
/// The throwables whose messages do not change between builds of a JDK.
const STABLE: [&str; 3] = ["NoClassDefFoundError", "ClassNotFoundException", "NoSuchMethodError"];

impl Case {
    /// `Err` says why dryload fails this case.
    pub fn score(&self) -> Result<()> {
        let ran =
            run_within(self.check(&self.build()?).args(["--format", "json"]), PATIENCE / 10).context("no answer")?;
        ensure!(matches!(ran.status, Some(0 | 1)), "status {:?}: {}", ran.status, ran.stderr.trim());
        let findings = ran.findings();
        let has_error = findings.iter().any(|finding| finding["severity"] == "error");
        ensure!(ran.status == Some(has_error.into()), "status {:?}", ran.status);

        ensure!(self.one("expect").is_some(), "the case has no `expect:` line");
        let expectations = self.all("expect").into_iter().filter(|line| *line != "clean");
        let expectations =
            expectations.map(|line| line.split_once(' ').context("`expect` takes a severity and a rule"));
        let expectations = expectations.collect::<Result<Vec<_>>>()?;
        let alarms: Vec<&Value> = findings.iter().filter(|finding| finding["severity"] != "info").collect();
        for alarm in &alarms {
            let (severity, rule) = (text(&alarm["severity"]), text(&alarm["rule"]));
            let allows = |(severities, expected): &(&str, &str)| {
                *expected == rule && (severities.contains("error") || severities.contains(severity))
            };
            let allowed = expectations.iter().any(allows) || self.words("also").iter().any(|also| also == rule);
            ensure!(allowed, "false alarm: {severity} {rule}: {}", text(&alarm["summary"]));
        }
        ensure!(alarms.len() <= self.marked_lines().len() + SPARE_ALARMS, "{} alarms for one fault", alarms.len());

        for (nth, (severities, rule)) in expectations.iter().enumerate() {
            let candidates = findings.iter().filter(|finding| finding["rule"] == *rule);
            let verdicts: Vec<_> = candidates.map(|finding| self.judge(finding, severities, nth == 0)).collect();
            if !verdicts.iter().any(Result::is_ok) {
                return verdicts.into_iter().next().unwrap_or_else(|| bail!("missed {rule}"));
            }
        }
        Ok(())
    }

    fn judge(&self, finding: &Value, severities: &str, is_what_the_jvm_met: bool) -> Result<()> {
        ensure!(severities.contains(text(&finding["severity"])), "severity {}", finding["severity"]);
        let (file, line) = (file_name(text(&finding["location"]["file"])), &finding["location"]["line"]);
        let marks = self.marked_lines();
        let is_marked = marks.iter().any(|mark| mark.0 == file && *line == mark.1);
        ensure!(marks.is_empty() || is_marked, "at {file}:{line}, not on a marked line");
        if !is_what_the_jvm_met {
            return Ok(());
        }
        let absent = self.one("jvm").and_then(|line| line.strip_prefix("throws java.lang.NoClassDefFoundError: "));
        if let Some(name) = absent.filter(|name| finding["rule"] == "missing-class" && !name.contains([' ', '['])) {
            ensure!(finding["subject"] == name.replace('/', "."), "subject {}", finding["subject"]);
        }
        self.compare_throwable(&finding["throws"])
    }

    fn compare_throwable(&self, mut predicted: &Value) -> Result<()> {
        for line in self.all("jvm").into_iter().take(2) {
            let Some((kind @ ("throws" | "cause"), throwable)) = line.split_once(' ') else { break };
            let (class, message) = throwable.split_once(": ").unwrap_or((throwable, ""));
            ensure!(predicted["class"] == class, "{kind} {}, the JVM {class}", predicted["class"]);
            let is_stable = STABLE.iter().any(|name| class.ends_with(name));
            let said = text(&predicted["message"]);
            ensure!(!is_stable || said == message, "message {said:?}, the JVM {message:?}");
            if !class.ends_with("ExceptionInInitializerError") {
                break;
            }
            predicted = &predicted["cause"];
        }
        Ok(())
    }

    fn marked_lines(&self) -> Vec<(&str, usize)> {
        let own = self.files.iter().filter(|(path, _)| path.starts_with("app/"));
        let lines = own.flat_map(|(path, content)| content.lines().zip(1..).map(move |(line, at)| (path, line, at)));
        lines
            .filter(|(_, line, _)| line.trim_end().ends_with("// here"))
            .map(|(path, _, at)| (file_name(path), at))
            .collect()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap()
}
