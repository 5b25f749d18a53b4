//! Hover, explanations and the initialization graph.

use serde_json::{Value, json};

use super::client::{Client, bytes, uri};
use super::shop::*;
use crate::support::write;

const SOURCE: &str = r#"package shop;

import static shop.Stock.units;

import java.util.List;
import money.*;

public class Cart {
    static final int LIMIT = 8;
    static final String LABEL = "<b>[x](y)```".trim();
    static int half = units / 2;

    static class Line { static int half = Cart.half + 1; static int twice() { return half * 2; } }

    Object total(int units) {
        // Money is in a comment.
        return List.of(new Money(), units, half, LIMIT, LABEL, Plain.class, Broken.value, Ping.ball);
    }
}

class Stock { static int units = 40; }
class Plain {}
class Broken { static int value = Integer.parseInt("<i>*a*</i>[b](http://c)"); }
class Ping { static int ball = Pong.ball + 1; }
class Pong { static int ball = Ping.ball + 1; }
"#;

fn started(capabilities: Value) -> (Shop, Client) {
    let shop = Shop::new();
    shop.add_library();
    write(shop.root.join("lib/older.jar"), library("money/Money.java", &MONEY.replace("format", "print")));
    write(shop.root.join("dryload.toml"), SETTINGS.replace("[\"lib/*\"]", "[\"lib/money.jar\", \"lib/older.jar\"]"));
    shop.build(SOURCE);
    let mut client = Client::start_with(&shop.root, json!({ "capabilities": capabilities }));
    client.wait_for_state("ready");
    (shop, client)
}

/// The place of `|` in a piece of `text`.
fn at(shop: &Shop, text: &str, marked: &str) -> Value {
    let before = &text[..text.find(&marked.replace('|', "")).unwrap() + marked.find('|').unwrap()];
    let position =
        json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().len() });
    json!({ "textDocument": { "uri": uri(&shop.cart) }, "position": position })
}

#[test]
fn hover_tells_what_a_java_server_cannot() {
    let (shop, mut client) = started(json!({ "textDocument": { "hover": { "contentFormat": ["plaintext"] } } }));
    let text = format!("// Not saved yet.\n{SOURCE}");
    client.open(&shop.cart, &text);
    let mut hover = |marked| {
        client.request("textDocument/hover", at(&shop, &text, marked))["contents"]["value"].as_str().map(str::to_owned)
    };
    let expected = [
        ("new |Money", "money.Money\nloaded from money.jar, by the loader 'app'\nshadows a different copy in "),
        ("= |units", "int Stock.units = 40\n"),
        (", |half", "int Cart.half = 20\n"),
        ("return |half", "int Cart.Line.half = 21\n"),
        ("Cart.hal|f + 1", "int Cart.half = 20\n"),
        ("class |Cart", "\ninitializes Stock"),
        ("class |Stock", "\ninitialized at the first use of any of new Stock, Stock.units"),
        ("Broken.|value", "its initializer throws java.lang.NumberFormatException"),
        (", Ping.|ball", "in a cycle with Pong; it holds 0 until line 24 has run"),
    ];
    for (marked, part) in expected {
        assert!(hover(marked).is_some_and(|it| it.contains(part)), "{marked}: {:?}", hover(marked));
    }
    for marked in
        ["// |Money", "return |List", "(), |units", "int |units)", ", |LIMIT", "|Plain.class", "|total(", "|<b>"]
    {
        assert_eq!(hover(marked), None, "{marked}");
    }

    shop.build(&SOURCE.replace("units = 40", "units = 60"));
    client.wait_for_state("checking");
    client.wait_for_state("ready");
    let after = client.request("textDocument/hover", at(&shop, &text, ", |half"));
    assert!(after["contents"]["value"].as_str().unwrap().contains("= 30"), "{after}");
    assert_eq!(&text[bytes(&text, &after["range"])], "half");
}

#[test]
fn markup_in_a_value_stays_text() {
    let (shop, mut client) = started(json!({}));
    let mut hover = |marked| {
        client.request("textDocument/hover", at(&shop, SOURCE, marked))["contents"]["value"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(hover(", |LABEL").starts_with("``````java\nString Cart.LABEL = \"<b>[x](y)```\"\n``````\n"));
    assert!(hover("Broken.|value").ends_with(r#""\<i\>\*a\*\</i\>\[b\](http\://c)""#));
}

#[test]
fn explains_and_draws_the_class_at_a_place_or_of_a_name() {
    let (shop, mut client) = started(json!({}));
    let mut class = |params| client.request("dryload/explain", params)["class"].clone();
    assert_eq!(class(at(&shop, SOURCE, "new |Money")), "money.Money");
    assert_eq!(class(at(&shop, SOURCE, "half * |2")), "shop.Cart$Line");
    assert_eq!(class(at(&shop, SOURCE, "|package")), "shop.Cart");
    assert_eq!(class(json!({ "class": "Stock" })), "shop.Stock");
    assert_eq!(class(json!({ "class": "no.Such" })), Value::Null);

    let graph = client.request("dryload/initializationGraph", json!({ "class": "shop.Ping" }));
    let token = |it: &Value| &SOURCE[bytes(SOURCE, &it["location"]["range"])];
    let parts = |key: &str| {
        graph[key].as_array().unwrap().iter().map(|it| (token(it), it["inCycle"] == true)).collect::<Vec<_>>()
    };
    assert_eq!(parts("nodes"), [("Ping", true), ("Pong", true)]);
    assert_eq!(parts("edges"), [("ball", true), ("ball", true)]);
}
