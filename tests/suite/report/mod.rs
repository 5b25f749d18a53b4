//! What `--check` prints, and what it leaves out.

mod baselines;
mod formats;
mod ignores;
mod languages;
mod sources;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::case::Case;
use crate::support::{run, scratch};

/// Each use of these classes fails, as they are on the compile class path only.
const LIBRARY: &str = "
build lib:
build app: lib
-- lib/lib/Lists.java --
package lib;
public class Lists<T> {
    public static Object EMPTY = new Object();
    public static <T> Lists<T> of(Object... items) { return null; }
}
-- lib/lib/Sink.java --
package lib;
public interface Sink {}
";

/// A program in a folder of its own.
pub struct Sample {
    case: Case,
    folder: TempDir,
}

impl Sample {
    /// `text` is a case's header lines and files, to which [`LIBRARY`] is added.
    pub fn new(text: &str) -> Sample {
        let (header, files) = text.split_at(text.find("-- app/").unwrap());
        let sample = Sample { case: Case::parse("sample", &format!("{header}{LIBRARY}{files}")), folder: scratch() };
        sample.case.build_in(sample.path()).unwrap();
        sample
    }

    /// One class `Main` with this body, which starts on line 3.
    pub fn with_body(body: &str) -> Sample {
        Sample::new(&format!("-- app/Main.java --\nimport lib.*;\npublic class Main {{\n{body}\n}}"))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn check(&self) -> Command {
        self.case.check(self.path())
    }

    pub fn findings(&self) -> Vec<Value> {
        run(self.check().args(["--format", "json"])).findings()
    }
}

/// The text that each finding underlines, as `FILE:LINE:COLUMN TEXT`, sorted.
fn underlined(findings: &[Value], folder: &Path) -> Vec<String> {
    let one = |finding: &Value| {
        let at = &finding["location"];
        let file = Path::new(at["file"].as_str().unwrap_or_else(|| panic!("no file in {finding:#}")));
        let [line, start, end] = ["line", "column", "endColumn"].map(|key| at[key].as_u64().unwrap() as usize);
        let bytes = std::fs::read(folder.join(file)).unwrap();
        let text = String::from_utf8_lossy(&bytes).replace('\u{feff}', "").replace("\r\n", "\n");
        let token: String =
            text.split(['\n', '\r']).nth(line - 1).unwrap().chars().take(end - 1).skip(start - 1).collect();
        format!("{}:{line}:{start} {token}", file.file_name().unwrap().display())
    };
    let mut all: Vec<String> = findings.iter().map(one).collect();
    all.sort();
    all
}
