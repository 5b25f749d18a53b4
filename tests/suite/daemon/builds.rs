//! What the daemon shows while builds, jars and settings change under it.

use std::fs;

use serde_json::json;

use super::client::{Client, uri};
use super::shop::*;
use crate::support::{copy_tree, dryload, read_tree, run, scratch, write, zip};

fn follows_changes(options: serde_json::Value) {
    let shop = Shop::new();
    let mut client = Client::start_with(&shop.root, json!({ "initializationOptions": options }));
    client.wait_for(&[MISSING]);
    let library = shop.add_library();
    client.wait_for(NOTHING);
    shop.build(&throwing());
    client.wait_for(&[THROWS]);

    fs::remove_dir_all(shop.root.join("out")).unwrap();
    client.wait_for_state("notCompiled");
    assert_eq!(client.shown(), [THROWS], "the last findings stand during a clean build");
    shop.build(CART);
    client.wait_for(NOTHING);
    fs::remove_file(library).unwrap();
    client.wait_for(&[MISSING]);
    write(shop.root.join("dryload.toml"), SETTINGS.replace("[\"lib/*\"]", "[\"provided/*\"]"));
    client.wait_for(NOTHING);
    assert_eq!(client.wait_for_state("ready")["message"], "Checked 1 class against 1 jar");
}

#[test]
fn follows_classes_jars_and_settings() {
    follows_changes(json!({}));
}

#[test]
fn follows_them_by_polling() {
    follows_changes(json!({ "poll": true }));
}

#[test]
fn follows_an_output_folder_whose_parent_is_moved_away() {
    let shop = Shop::new();
    write(shop.root.join("dryload.toml"), SETTINGS.replace("\"out\"", "\"build/classes/main\""));
    let mut client = Client::start(&shop.root);
    client.wait_for_state("notCompiled");
    for (round, (source, expected)) in [
        (CART.to_owned(), &[MISSING][..]),
        (CART.replace("public static", "\npublic static"), &["Cart.java:9 missing-class"]),
    ]
    .into_iter()
    .cycle()
    .take(4)
    .enumerate()
    {
        shop.build(&source);
        copy_tree(&shop.root.join("out"), &shop.root.join("build/classes/main"));
        client.wait_for(expected);
        client.wait_for_state("ready");
        fs::rename(shop.root.join("build"), shop.root.join(format!("old {round}"))).unwrap();
        client.wait_for_state("notCompiled");
    }
}

#[test]
fn survives_a_jar_that_is_rewritten_in_place() {
    let shop = Shop::new();
    let jar = shop.add_library();
    let versions = [MONEY.replace("format", "print"), MONEY.to_owned()].map(|it| library("money/Money.java", &it));
    let mut client = Client::start(&shop.root);
    client.wait_for(NOTHING);
    for round in 0..200 {
        let bytes = &versions[round % 2];
        fs::write(&jar, &bytes[..bytes.len() * (round % 7) / 7]).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(round as u64 % 10 * 4));
        fs::write(&jar, bytes).unwrap();
        if round % 19 == 0 {
            client.wait_for(if round % 2 == 0 { &["Cart.java:8 missing-method"] } else { NOTHING });
        }
    }

    fs::write(&jar, &versions[0][..100]).unwrap();
    client.wait("the jar's name", |it| {
        it.statuses.values().any(|it| it["state"] == "failed" && it["message"].as_str().unwrap().contains("money.jar"))
    });
    fs::write(&jar, &versions[0]).unwrap();
    client.wait_for(&["Cart.java:8 missing-method"]);
}

#[test]
fn follows_a_jar_that_only_a_manifest_names() {
    let shop = Shop::new();
    write(shop.root.join("lib/launcher.jar"), zip([("META-INF/MANIFEST.MF", "Class-Path: ../more/money.jar\n")]));
    let mut client = Client::start(&shop.root);
    client.wait_for(&[MISSING]);
    write(shop.root.join("more/money.jar"), library("money/Money.java", MONEY));
    client.wait_for(NOTHING);
}

#[test]
fn waits_for_a_compiler_that_has_written_only_some_classes() {
    let shop = Shop::new();
    shop.add_library();
    let mut client = Client::start(&shop.root);
    client.wait_for(NOTHING);

    let next = Shop::new();
    for project in [&next, &shop] {
        write(project.root.join("src/shop/Tax.java"), "package shop; class Tax { static int rate() { return 4; } }");
        write(&project.cart, CART.replace("shards = 4", "shards = Tax.rate()"));
    }
    next.compile();
    let classes = read_tree(&next.root.join("out"));
    write(shop.root.join("out").join(&classes[0].0), &classes[0].1);
    client.wait_for_message("patience", |it| it["params"]["message"] == "Waiting for the build to finish");
    assert_eq!(client.shown(), NOTHING);
    client.wait_for(&["Cart.java:4 missing-class"]);
    write(shop.root.join("out").join(&classes[1].0), &classes[1].1);
    client.wait_for(NOTHING);
}

#[test]
fn a_mistyped_key_is_shown_on_its_line_and_is_no_pass() {
    let shop = Shop::new();
    write(shop.root.join("dryload.toml"), SETTINGS.replace("source-path", "source-pth"));
    let mut client = Client::start(&shop.root);
    client.wait_for(&["dryload.toml:2 could-not-check"]);
    assert_eq!(client.statuses[&shop.root]["state"], "failed");
    assert!(client.params_of("window/showMessage")[0]["message"].as_str().unwrap().contains("`source-path`"));
    write(shop.root.join("dryload.toml"), SETTINGS);
    client.wait_for(&[MISSING]);
}

#[test]
fn a_project_may_come_and_go() {
    let shop = Shop::new();
    fs::remove_file(shop.root.join("dryload.toml")).unwrap();
    let mut client = Client::start(&shop.root);
    client.wait_for_state("noProject");
    write(shop.root.join("dryload.toml"), SETTINGS);
    client.wait_for(&[MISSING]);
    fs::remove_file(shop.root.join("dryload.toml")).unwrap();
    client.wait_for(NOTHING);
    client.wait_for_state("noProject");
}

#[test]
fn folders_are_added_and_removed_and_searched_for_projects() {
    let (first, second) = (Shop::new(), Shop::new());
    second.add_library();
    second.build(&throwing());
    let mut client = Client::start(&first.root);
    client.wait_for(&[MISSING]);
    let folder = |path| json!([{ "uri": uri(path), "name": "" }]);
    let event = json!({ "added": folder(second.root.parent().unwrap()), "removed": [] });
    client.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
    client.wait_for(&[MISSING, THROWS]);
    client.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": [], "removed": folder(&first.root) } }),
    );
    client.wait_for(&[THROWS]);
    assert_eq!(client.statuses[&first.root]["state"], "closed");
}

#[test]
fn with_no_folder_an_opened_file_brings_its_project() {
    let shop = Shop::new();
    let mut client = Client::start_with(&shop.root, json!({ "workspaceFolders": null }));
    client.open(&shop.cart, CART);
    client.wait_for(&[MISSING]);
}

#[test]
fn settings_change_while_it_runs() {
    let (shop, no_jdk) = (Shop::new(), scratch());
    let mut client =
        Client::start_with(&shop.root, json!({ "capabilities": { "workspace": { "configuration": true } } }));
    client.wait_for(&[MISSING]);
    client.notify("workspace/didChangeConfiguration", json!({ "settings": { "dryload": { "jdk": no_jdk.path() } } }));
    assert!(client.wait_for_state("failed")["message"].as_str().unwrap().contains("JDK"));
    client.answers.insert("workspace/configuration", json!([{ "jdk": "" }]));
    client.notify("workspace/didChangeConfiguration", json!({ "settings": null }));
    client.wait_for(&[MISSING]);
    client.notify("workspace/didChangeConfiguration", json!({ "settings": { "tests": "yes" } }));
    let shown = client.wait_for_message("a complaint", |message| message["method"] == "window/showMessage");
    assert!(shown["params"]["message"].as_str().unwrap().contains("expected a boolean"));
}

#[test]
fn honours_the_baseline() {
    let shop = Shop::new();
    let write_baseline =
        || run(dryload().args(["--check", "--write-baseline", "known.json"]).current_dir(&shop.root)).expect_status(0);
    write_baseline();
    write(shop.root.join("dryload.toml"), format!("{SETTINGS}baseline = \"known.json\"\n"));
    shop.build(&throwing());
    let mut client = Client::start(&shop.root);
    client.wait_for(&[THROWS]);
    write_baseline();
    client.wait_for(NOTHING);
}

#[test]
fn reports_progress_to_a_client_that_can_show_it() {
    let shop = Shop::new();
    let mut client =
        Client::start_with(&shop.root, json!({ "capabilities": { "window": { "workDoneProgress": true } } }));
    client.wait_for_message("the end of progress", |message| message["params"]["value"]["kind"] == "end");
    let token = &client.params_of("window/workDoneProgress/create")[0]["token"];
    let first = client.params_of("$/progress")[0];
    assert_eq!((&first["token"], &first["value"]["kind"]), (token, &json!("begin")));
}
