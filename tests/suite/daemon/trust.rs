//! The daemon runs a project's code only where the user has allowed it.

use std::fs;

use serde_json::json;

use super::client::{Client, dryload_at, uri};
use super::shop::*;
use crate::support::{jdk, run, scratch, write};

/// Its build leaves the file `ran`.
fn shop_with_build() -> Shop {
    let shop = Shop::new();
    let javac = jdk(17).join("bin/javac");
    let script = format!(
        "touch ran\n'{}' -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -g -d out -cp provided/money.jar src/shop/*.java\n",
        javac.display()
    );
    write(shop.root.join("build.sh"), script);
    write(shop.root.join("dryload.toml"), format!("{SETTINGS}build-command = [\"sh\", \"build.sh\"]\n"));
    fs::remove_dir_all(shop.root.join("out")).unwrap();
    shop
}

fn execute(client: &mut Client, command: &str) -> serde_json::Value {
    client.exchange("workspace/executeCommand", json!({ "command": command }))
}

#[test]
fn builds_only_when_asked_and_trusted() {
    let shop = shop_with_build();
    let mut client = Client::start(&shop.root);
    client.notify("workspace/didChangeConfiguration", json!({ "settings": { "dryload": { "trusted": true } } }));
    client.wait_for_state("notCompiled");
    execute(&mut client, "dryload.build");
    client.wait_for_message("the question", |message| message["method"] == "window/showMessageRequest");
    client.wait_for_state("notTrusted");
    assert!(!shop.root.join("ran").exists());

    run(dryload_at(client.home.path()).arg("trust").arg(shop.root.parent().unwrap())).expect_status(0);
    client.wait_for_state("notCompiled");
    assert!(!shop.root.join("ran").exists(), "it never compiles unasked");
    execute(&mut client, "dryload.build");
    client.wait_for(&[MISSING]);
}

#[test]
fn a_yes_to_its_question_is_remembered() {
    let shop = shop_with_build();
    let mut client = Client::start(&shop.root);
    client.answers.insert("window/showMessageRequest", json!({ "title": "Trust this folder" }));
    client.wait_for_state("notCompiled");
    execute(&mut client, "dryload.build");
    client.wait_for_state("notTrusted");
    client.wait_for_state("notCompiled");
    let listed = run(dryload_at(client.home.path()).args(["trust", "--list"])).expect_status(0);
    assert_eq!(listed.stdout.trim(), shop.root.to_str().unwrap());
}

#[test]
fn an_editors_no_outweighs_the_stored_trust() {
    let shop = shop_with_build();
    let mut client = Client::spawn();
    run(dryload_at(client.home.path()).arg("trust").arg(&shop.root)).expect_status(0);
    client.initialize(&shop.root, json!({ "initializationOptions": { "trusted": false } }));
    assert_eq!(execute(&mut client, "dryload.trust")["error"]["code"], -32803);
    execute(&mut client, "dryload.build");
    client.wait_for_state("notTrusted");
    assert!(!shop.root.join("ran").exists());
}

#[test]
fn builds_on_save_and_shows_a_failed_build() {
    let shop = shop_with_build();
    let mut client =
        Client::start_with(&shop.root, json!({ "initializationOptions": { "trusted": true, "buildOnSave": true } }));
    client.wait_for_state("notCompiled");
    let save = |client: &mut Client, text: &str| {
        write(&shop.cart, text);
        client.notify("textDocument/didSave", json!({ "textDocument": { "uri": uri(&shop.cart) } }));
    };
    save(&mut client, "class {");
    assert!(client.wait_for_state("failed")["message"].as_str().unwrap().contains("Cart.java:1: error"));
    save(&mut client, CART);
    client.wait_for(&[MISSING]);
    client.wait_for_state("ready");
}

#[test]
fn the_trust_file_is_never_lost() {
    let (home, folders) = (scratch(), [(); 8].map(|()| scratch()));
    let trust = |arguments: &[&str]| run(dryload_at(home.path()).arg("trust").args(arguments));
    let names = folders.each_ref().map(|folder| folder.path().to_str().unwrap());
    std::thread::scope(|scope| names.iter().for_each(|name| drop(scope.spawn(|| trust(&[name]).expect_status(0)))));
    assert_eq!(trust(&["--list"]).stdout.lines().count(), 8);

    let inner = format!("{}/inner", names[0]);
    fs::create_dir(&inner).unwrap();
    assert!(trust(&["--revoke", &inner]).expect_status(2).stderr.contains("still trusted"));
    trust(&["--revoke", names[0]]).expect_status(0);
    assert_eq!(trust(&["--list"]).stdout.lines().count(), 7);

    let files = walkdir::WalkDir::new(home.path()).into_iter().flatten();
    let file = files.map(|item| item.into_path()).find(|path| path.ends_with("trust.json")).unwrap();
    for damaged in ["{\"version\": 1, \"fol", "{\"version\": 2, \"folders\": []}"] {
        write(&file, damaged);
        assert!(trust(&[names[0]]).expect_status(2).stderr.contains("trust.json"));
        assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
    }
}
