//! Quick fixes.

use std::path::Path;

use serde_json::json;
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, Command, CreateFile, Diagnostic, DocumentChangeOperation, DocumentChanges, OneOf,
    OptionalVersionedTextDocumentIdentifier, Range, ResourceOp, TextDocumentEdit, TextEdit, Url, WorkspaceEdit,
};

use super::diagnostics::Marks;
use super::files::{View, on_disk};
use super::messages::{Abilities, SAVE};
use crate::project::Fix;
use crate::project::files::{is_source, real};
use crate::report::{UNUSED_IGNORE, printable};
use crate::workspace::Edits;

/// For the diagnostics on the lines of `range`.
pub fn quick_fixes(marks: &Marks, file: &Path, range: Range, view: &View, client: Abilities) -> Vec<CodeAction> {
    let mut actions: Vec<CodeAction> = Vec::new();
    for (mark, diagnostic) in marks.in_file(file, view) {
        if diagnostic.range.end.line < range.start.line || range.end.line < diagnostic.range.start.line {
            continue;
        }
        let finding = &marks.finding(mark.findings[0]).finding;
        let fixes =
            finding.fixes.iter().enumerate().filter_map(|(rank, fix)| {
                Some(CodeAction { is_preferred: Some(rank == 0), ..apply(fix, view, client)? })
            });
        let can_ignore = is_source(file) && finding.rule != UNUSED_IGNORE;
        for action in fixes.chain(can_ignore.then(|| ignore(finding.rule, &diagnostic, file, view)).flatten()) {
            match actions.iter_mut().find(|known| known.edit == action.edit) {
                Some(known) => known.diagnostics.get_or_insert_default().push(diagnostic.clone()),
                None => actions.push(CodeAction { diagnostics: Some(vec![diagnostic.clone()]), ..action }),
            }
        }
    }
    actions
}

/// `None` if the lines that it replaces have been edited since the check.
fn apply(fix: &Fix, view: &View, client: Abilities) -> Option<CodeAction> {
    let (file, saved) = (view.file(&fix.range.file)?, on_disk(&fix.range.file));
    let now = view.files.open.get(&real(&fix.range.file)).map_or(&saved, |document| &document.source);
    let range = view
        .files
        .encoding
        .range(&now.text, Edits::between(file.edits.then.clone(), now.clone()).untouched(&fix.range)?);
    let mut action = action(&fix.title, &file.uri, TextEdit::new(range, fix.replacement.clone()));
    if !fix.range.file.exists() {
        action.edit = Some(create(&file.uri, &fix.replacement)).filter(|_| client.creates_files);
    }
    // A build tool reads only what is saved. The user's own unsaved edits are not ours to save.
    let save = Command::new("Save".to_owned(), SAVE.to_owned(), Some(vec![json!(file.uri)]));
    action.command = (client.saves && now.text.content == saved.text.content).then_some(save);
    action.edit.is_some().then_some(action)
}

/// The comment goes at the end of the line if it can, so that the compiled line numbers stay true.
fn ignore(rule: &str, diagnostic: &Diagnostic, file: &Path, view: &View) -> Option<CodeAction> {
    let source = view.files.source(file);
    let (line, comment) = (source.text.line(diagnostic.range.start.line + 1)?, format!("// dryload: ignore {rule}"));
    let (offset, text) = if !source.is_inside_token(line.end) {
        (line.end, format!(" {comment}"))
    } else {
        let (indent, line_end) = (source.text.indent_at(line.start), source.text.line_end);
        (Some(line.start).filter(|&start| !source.is_inside_token(start))?, format!("{indent}{comment}{line_end}"))
    };
    let edit = TextEdit::new(view.files.encoding.range(&source.text, offset..offset), text);
    Some(action(&format!("ignore {rule} here"), &view.files.uri(file)?, edit))
}

fn action(title: &str, uri: &Url, edit: TextEdit) -> CodeAction {
    let mut letters = title.chars();
    let title: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    CodeAction {
        title: printable(&title).into_owned(),
        kind: Some(CodeActionKind::QUICKFIX),
        edit: Some(WorkspaceEdit::new([(uri.clone(), vec![edit])].into())),
        ..CodeAction::default()
    }
}

fn create(uri: &Url, text: &str) -> WorkspaceEdit {
    let create = ResourceOp::Create(CreateFile { uri: uri.clone(), options: None, annotation_id: None });
    let fill = TextDocumentEdit {
        text_document: OptionalVersionedTextDocumentIdentifier { uri: uri.clone(), version: None },
        edits: vec![OneOf::Left(TextEdit::new(Range::default(), text.to_owned()))],
    };
    let operations = vec![DocumentChangeOperation::Op(create), DocumentChangeOperation::Edit(fill)];
    WorkspaceEdit { document_changes: Some(DocumentChanges::Operations(operations)), ..WorkspaceEdit::default() }
}
