//! Diagnostics and quick fixes against the text in the editor.

use std::fs;

use serde_json::{Value, json};

use super::client::{Client, bytes, edited, uri};
use super::shop::*;
use crate::support::{compile, jar, scratch, write};

fn started(shop: &Shop) -> (Client, Value) {
    let mut client = Client::start(&shop.root);
    client.wait_for(&[MISSING]);
    let diagnostic = client.diagnostics[&shop.cart][0].clone();
    (client, diagnostic)
}

pub fn titled(actions: &[Value], word: &str) -> Value {
    let found = actions.iter().find(|action| action["title"].as_str().unwrap().contains(word));
    found.unwrap_or_else(|| panic!("no {word} in {actions:#?}")).clone()
}

#[test]
fn underlines_the_token_in_the_negotiated_encoding() {
    let shop = Shop::new();
    shop.build(&CART.replace('\n', "\r\n"));
    let before = "        return \"😀é\" + money.";
    let columns =
        [("utf-8", before.len()), ("utf-16", before.encode_utf16().count()), ("utf-32", before.chars().count())];
    for (encoding, column) in columns {
        let mut client = Client::spawn();
        let general = json!({ "positionEncodings": ["ebcdic", encoding] });
        let result = client.initialize(&shop.root, json!({ "capabilities": { "general": general } }));
        assert_eq!(result["capabilities"]["positionEncoding"], encoding);
        client.wait_for(&[MISSING]);
        let range = &client.diagnostics[&shop.cart][0]["range"];
        assert_eq!([&range["start"]["character"], &range["end"]["character"]], [column, column + "Money".len()]);
    }
}

#[test]
fn ranges_follow_unsaved_and_uncompiled_edits() {
    let shop = Shop::new();
    let (mut client, _) = started(&shop);
    let moved = CART.replace("public class", "// New.\n\npublic class").replace("return ", "return /* é */ ");
    client.open(&shop.cart, CART);
    client.change(&shop.cart, &moved);
    client.wait_for(&["Cart.java:10 missing-class"]);
    assert_eq!(&moved[bytes(&moved, &client.diagnostics[&shop.cart][0]["range"])], "Money");
    client.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri(&shop.cart) } }));
    client.wait_for(&[MISSING]);

    write(&shop.cart, &moved);
    client.wait_for_state("stale");
    let stale = &client.diagnostics[&shop.cart][0];
    assert_eq!(&moved[bytes(&moved, &stale["range"])], "Money");
    assert!(stale["message"].as_str().unwrap().ends_with("has changed since it was compiled"), "{stale}");
    shop.compile();
    client.wait_for_state("ready");
    assert_eq!(client.shown(), ["Cart.java:10 missing-class"]);
    assert_eq!(client.diagnostics[&shop.cart][0]["data"]["stale"], false);
}

#[test]
fn related_information_holds_the_stack_trace() {
    let shop = Shop::new();
    shop.add_library();
    shop.build(&CART.replace("64 / shards;", "share(0);\n    static int share(int n) { return 64 / n; }"));
    let mut client = Client::start(&shop.root);
    client.wait_for(&["Cart.java:6 init-throws"]);
    let related = client.diagnostics[&shop.cart][0]["relatedInformation"].as_array().unwrap();
    let frames = related.iter().filter_map(|it| {
        Some((it["message"].as_str()?.strip_prefix("at ")?, it["location"]["range"]["start"]["line"].as_u64()?))
    });
    assert_eq!(
        frames.collect::<Vec<_>>(),
        [("shop.Cart.share(Cart.java:6)", 5), ("shop.Cart.<clinit>(Cart.java:5)", 4)]
    );
}

#[test]
fn one_call_that_meets_several_classes_of_one_absent_jar_is_one_diagnostic() {
    let shop = Shop::new();
    let gone = "package gone; public class Gone { public static class A {} public static class B {} }";
    let (folder, body) = (scratch(), "new gone.Gone.A(); new gone.Gone.B(); return \"$\"");
    write(folder.path().join("src/gone/Gone.java"), gone);
    write(folder.path().join("src/money/Money.java"), MONEY.replace("return \"$\"", body));
    compile(17, &folder.path().join("src"), &folder.path().join("out"), &[], &[]).unwrap();
    fs::remove_dir_all(folder.path().join("out/gone")).unwrap();
    jar(&folder.path().join("out"), &shop.root.join("lib/money.jar"));
    let (client, diagnostic) = started(&shop);
    assert!(diagnostic["message"].as_str().unwrap().contains("\nalso: gone.Gone$B"), "{diagnostic}");
    assert_eq!(client.statuses[&shop.root]["errors"], 1);
}

#[test]
fn ignoring_here_takes_effect_at_once_and_lasts() {
    for source in [CART.to_owned(), CART.replace("(perShard);", "(perShard); // Cents.").replace('\n', "\r\n")] {
        let shop = Shop::new();
        shop.build(&source);
        let (mut client, diagnostic) = started(&shop);
        client.open(&shop.cart, &source);
        let action = titled(&client.actions(&shop.cart, &diagnostic["range"]), "Ignore missing-class");
        let ignoring = edited(&source, &action["edit"]["changes"][uri(&shop.cart)]);
        assert_eq!(ignoring.contains("\r\n"), ignoring.matches('\n').count() == ignoring.matches('\r').count());
        client.change(&shop.cart, &ignoring);
        client.wait_for(NOTHING);
        write(&shop.cart, &ignoring);
        assert_eq!(client.wait_for_state("stale")["errors"], 0);
        shop.compile();
        client.wait_for_state("ready");
        assert_eq!(client.shown(), NOTHING);
    }
}

#[test]
fn a_finding_with_no_source_is_shown_in_the_build_file() {
    let shop = Shop::new();
    fs::remove_dir_all(shop.root.join("src")).unwrap();
    let mut client = Client::start(&shop.root);
    client.wait_for(&["dryload.toml:1 missing-class"]);
    let message = client.diagnostics[&shop.root.join("dryload.toml")][0]["message"].as_str().unwrap();
    assert!(message.contains("\nin shop.Cart.total(Cart.java:8)\n"), "{message}");
}

#[cfg(unix)]
#[test]
fn files_are_named_through_the_link_that_the_editor_opened() {
    let (shop, elsewhere) = (Shop::new(), scratch());
    let link = elsewhere.path().join("a+link");
    std::os::unix::fs::symlink(&shop.root, &link).unwrap();
    let mut client = Client::start(&link);
    client.wait_for(&[MISSING]);
    assert_eq!(client.diagnostics.keys().collect::<Vec<_>>(), [&link.join("src/shop/Cart.java")]);
    client.open(&shop.cart, &format!("\n{CART}"));
    client.wait_for(&["Cart.java:9 missing-class"]);
}
