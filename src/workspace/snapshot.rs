//! A report together with the texts that its ranges refer to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Edits;
use super::found::Found;
use super::pass::pool;
use crate::project::{FileRange, Program, Text};
use crate::report::{Compiled, Ignores, Located, Report, Source};

#[derive(Default)]
pub struct Snapshot {
    pub report: Report,
    /// Each file that a range of the report lies in, as it was on disk.
    pub texts: Compiled,
}

/// Sources as they were compiled. A class's line numbers refer to that text, whatever is saved later.
#[derive(Default)]
pub(super) struct CompiledTexts(Compiled);

impl CompiledTexts {
    /// Forgets the sources with these file names.
    pub fn forget(&self, names: &FxHashSet<String>) {
        self.0.retain(|path, _| path.file_name().is_none_or(|name| !names.contains(&*name.to_string_lossy())));
    }

    /// After a `whole` pass, ignores that silence nothing are reported.
    pub fn snapshot(&self, found: Found, programs: &[Program], whole: bool) -> Result<Snapshot> {
        pool().install(|| {
            let remembered: FxHashSet<PathBuf> = self.0.iter().map(|known| known.key().clone()).collect();
            let mut report = found.locate(programs, &self.0);
            let texts = Compiled::default();
            let edits = self.edits_since(&remembered, &texts);
            for range in report.findings.iter_mut().flat_map(ranges) {
                if let Some(edits) = edits.get(&range.file) {
                    *range = edits.now.text.range(edits.follow(range));
                }
            }

            // A text that was already newer than its classes when we first read it is not the compiled one.
            let stale = report.findings.iter().filter(|it| it.stale).filter_map(|it| Some(&it.range.as_ref()?.file));
            stale.filter(|file| !remembered.contains(*file)).for_each(|file| drop(self.0.remove(file)));

            let mut report = Ignores::new(programs, &texts)?.apply(report, whole);
            for located in &mut report.findings {
                located.finding.fixes.iter().for_each(|fix| read_into(&texts, &fix.range.file));
                ranges(located).for_each(|range| read_into(&texts, &range.file));
            }
            Ok(Snapshot { report, texts })
        })
    }

    /// Fills `texts` with the sources as they are now, and tells how the remembered ones differ.
    fn edits_since(&self, remembered: &FxHashSet<PathBuf>, texts: &Compiled) -> FxHashMap<PathBuf, Edits> {
        let mut all = FxHashMap::default();
        self.0.retain(|path, then| {
            let mut now = then.clone();
            if remembered.contains(path) {
                let Ok(text) = Text::read(path) else { return false };
                if text.content != then.text.content {
                    now = Arc::new(Source::new(text));
                    all.insert(path.clone(), Edits::between(then.clone(), now.clone()));
                }
            }
            texts.insert(path.clone(), now);
            true
        });
        all
    }
}

fn ranges(located: &mut Located) -> impl Iterator<Item = &mut FileRange> {
    std::iter::once(&mut located.range).chain(&mut located.trace).chain(&mut located.related).flatten()
}

fn read_into(texts: &Compiled, file: &Path) {
    if !texts.contains_key(file)
        && let Ok(text) = Text::read(file)
    {
        texts.insert(file.to_owned(), Arc::new(Source::new(text)));
    }
}
