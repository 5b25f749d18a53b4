//! Holds `protocol.md` to the server: its exchanges are replayed, and its tables name what the code does.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::client::{Client, uri};
use super::shop::Shop;
use crate::support::{read_tree, repository, write};

fn page() -> String {
    fs::read_to_string(repository("protocol.md")).unwrap()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("\n```").filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// `"…"` stands for anything, and at the end of a string for the rest of it.
fn matches(shown: &Value, real: &Value) -> bool {
    match (shown, real) {
        (Value::String(any), _) if any == "…" => true,
        (Value::String(shown), Value::String(real)) => {
            shown.strip_suffix('…').map_or(shown == real, |start| real.starts_with(start))
        }
        (Value::Array(shown), Value::Array(real)) => {
            shown.len() == real.len() && shown.iter().zip(real).all(|(shown, real)| matches(shown, real))
        }
        (Value::Object(shown), Value::Object(real)) => {
            shown.keys().eq(real.keys().filter(|key| *key != "jsonrpc"))
                && shown.iter().all(|(key, shown)| matches(shown, &real[key]))
        }
        _ => shown == real,
    }
}

#[test]
fn the_server_says_what_the_examples_show() {
    let (page, shop, mut client) = (page(), Shop::new(), Client::spawn());
    write(shop.root.join("dryload.toml"), blocks(&page, "toml").next().unwrap());
    shop.build(blocks(&page, "java").next().unwrap());
    let script = blocks(&page, "jsonc").collect::<String>().replace("file:///shop", &uri(&shop.root));
    let script = script.replace("\"/shop/", &format!("\"{}/", shop.root.display()));
    for (at, arrow) in script.match_indices(['→', '←']) {
        let mut values = serde_json::Deserializer::from_str(&script[at + arrow.len()..]).into_iter::<Value>();
        let shown = values.next().unwrap().unwrap();
        if arrow == "→" {
            client.send(shown);
        } else {
            let is_it = |real: &Value| {
                real["id"] == shown["id"]
                    && real["method"] == shown["method"]
                    && real["params"]["state"] == shown["params"]["state"]
            };
            let real = client.wait_for_message(&shown.to_string(), is_it);
            assert!(matches(&shown, &real), "protocol.md shows\n{shown:#}\nand the server says\n{real:#}");
        }
    }
    assert_eq!(client.exit_status(), Some(0));
}

/// The first cell of each row of the table whose heading starts so.
fn column(page: &str, heading: &str) -> BTreeSet<String> {
    let rows = page.lines().skip_while(|line| !line.starts_with(&format!("| {heading} |"))).skip(2);
    rows.take_while(|line| line.starts_with('|')).map(|row| row.split('`').nth(1).unwrap().to_owned()).collect()
}

/// The fields or variants of a Rust type, as serde's camelCase spells them.
fn members(file: &str, declaration: &str) -> BTreeSet<String> {
    let code = fs::read_to_string(repository(file)).unwrap();
    let body = code.split_once(declaration).unwrap().1.split_once('}').unwrap().0;
    let names = body
        .lines()
        .map(|line| line.trim().trim_start_matches("pub "))
        .filter(|line| line.starts_with(char::is_alphabetic));
    let camel = |name: &str| {
        let name: String = name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        name[..1].to_lowercase() + &name[1..]
    };
    names.map(|line| camel(line.split([':', ',']).next().unwrap())).collect()
}

#[test]
fn the_tables_and_the_clients_name_what_the_server_has() {
    let (page, read) = (page(), |file| fs::read_to_string(repository(file)).unwrap());
    let (settings, states) = (
        members("src/lsp/messages.rs", "pub struct Settings {"),
        members("src/workspace/session.rs", "pub enum State {"),
    );
    assert_eq!(column(&page, "setting"), settings);
    assert_eq!(column(&page, "state"), states);
    for file in ["docs/editors.md", "editors/vscode/package.json", "editors/nvim/doc/dryload.txt"] {
        settings.iter().for_each(|setting| assert!(read(file).contains(setting), "{file} lacks {setting}"));
    }
    for file in ["editors/vscode/src/protocol.ts", "editors/nvim/lua/dryload/status.lua"] {
        states.iter().for_each(|state| assert!(read(file).contains(state), "{file} lacks {state}"));
    }
    for (file, code) in read_tree(&repository("src/lsp")) {
        let code = String::from_utf8(code).unwrap();
        let is_name =
            |text: &&str| text.len() > "dryload".len() && text.starts_with("dryload") && !text.contains([' ', '{']);
        code.split('"')
            .filter(is_name)
            .for_each(|name| assert!(page.contains(name), "protocol.md lacks {name} of {file}"));
    }
}
