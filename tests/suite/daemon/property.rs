//! Whatever has happened on the way, the daemon ends up showing what a fresh check prints.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use super::client::Client;
use super::shop::{MONEY, Shop, library};
use crate::support::{compile, dryload, read_tree, run, scratch, write};

const CLASSES: usize = 6;
const STEPS: usize = 12;

/// Members of class `C{this}` that use class `C{that}`.
const MEMBERS: [&str; 7] = [
    "static int value = 1;",
    "static int value = 0;",
    "static int value = 10 / C{that}.value;",
    "static int value = C{that}.value + 1;",
    "static int value = C{that}.work();",
    "static int value = money.Money.format(2).length();",
    "static int value = 3; Runnable task = new Runnable() { public void run() { money.Money.format(C{that}.work()); } };",
];

fn random_source(random: &mut fastrand::Rng, this: usize) -> String {
    let that = (this + random.usize(1..CLASSES)) % CLASSES;
    let member = MEMBERS[random.usize(..MEMBERS.len())].replace("{that}", &that.to_string());
    let (gap, ignore) =
        ("\n".repeat(random.usize(..3)), if random.u8(..8) == 0 { "// dryload: ignore missing-class" } else { "" });
    format!(
        "package shop;{gap}\npublic class C{this} {{\n{member} {ignore}\npublic static int work() {{ return value; }}\n}}\n"
    )
}

fn describe(file: &str, line: u64, column: u64, rule: &Value, summary: &str) -> String {
    format!("{}:{line}:{column} {rule} {summary}", file.rsplit('/').next().unwrap())
}

fn fresh(shop: &Shop) -> Vec<String> {
    let checked =
        run(dryload().args(["--check", "--no-build", "--format", "json", "--fail-on", "never"]).arg(&shop.root));
    let mut all: Vec<String> = (checked.expect_status(0).findings().iter())
        .map(|it| {
            let (at, summary) = (&it["location"], it["summary"].as_str().unwrap());
            let number = |name: &str| at[name].as_u64().filter(|_| !at["file"].is_null()).unwrap_or(1);
            describe(
                at["file"].as_str().unwrap_or("dryload.toml"),
                number("line"),
                number("column"),
                &it["rule"],
                summary,
            )
        })
        .collect();
    all.sort();
    all
}

fn shown(client: &Client) -> Vec<String> {
    let diagnostics = client.diagnostics.iter().flat_map(|(file, all)| all.iter().map(move |it| (file, it)));
    let mut all: Vec<String> = (diagnostics.filter(|(_, it)| it["data"]["kind"] != "cause"))
        .map(|(file, it)| {
            let number = |name: &str| it["range"]["start"][name].as_u64().unwrap() + 1;
            let summary = it["message"].as_str().unwrap().lines().next().unwrap();
            describe(file.to_str().unwrap(), number("line"), number("character"), &it["code"], summary)
        })
        .collect();
    all.sort();
    all
}

fn agrees_with_a_fresh_check(seed: u64) {
    let (shop, mut random) = (Shop::new(), fastrand::Rng::with_seed(seed));
    let (sources, out, jar) = (shop.root.join("src"), shop.root.join("out"), shop.root.join("lib/money.jar"));
    let versions = [MONEY.to_owned(), MONEY.replace("format", "print"), MONEY.replace("public static", "static")];
    let versions = versions.map(|source| library("money/Money.java", &source));
    let edit = |random: &mut fastrand::Rng, class| {
        write(sources.join(format!("shop/C{class}.java")), random_source(random, class))
    };
    // Writes the classes in any order, with pauses in which a pass may start.
    let build = |random: &mut fastrand::Rng| {
        let built = scratch();
        compile(17, &sources, built.path(), &[shop.root.join("provided/money.jar")], &[]).unwrap();
        let mut classes = read_tree(built.path());
        random.shuffle(&mut classes);
        for (name, bytes) in classes {
            write(out.join(name), bytes);
            std::thread::sleep(Duration::from_millis(if random.u8(..4) == 0 { 40 } else { 0 }));
        }
    };
    (0..CLASSES).for_each(|class| edit(&mut random, class));
    build(&mut random);

    let in_characters = json!({ "capabilities": { "general": { "positionEncodings": ["utf-32"] } } });
    let (mut client, mut distinct) = (Client::start_with(&shop.root, in_characters), std::collections::BTreeSet::new());
    for step in 0..STEPS {
        for _ in 0..random.usize(1..3) {
            let class = random.usize(..CLASSES);
            match random.u8(..8) {
                0..3 => {
                    edit(&mut random, class);
                    build(&mut random);
                }
                3 => {
                    fs::remove_dir_all(&out).unwrap();
                    build(&mut random);
                }
                4 => drop(fs::remove_file(out.join(format!("shop/C{class}.class")))),
                5 => drop(fs::remove_file(&jar)),
                6 => write(&jar, &versions[class % versions.len()]),
                _ => {
                    write(jar.with_extension("part"), &versions[class % versions.len()]);
                    fs::rename(jar.with_extension("part"), &jar).unwrap();
                }
            }
        }
        let expected = fresh(&shop);
        client.wait(&format!("seed {seed}, step {step}: {expected:#?}"), |it| it.is_idle() && shown(it) == expected);
        distinct.insert(expected);
    }
    assert!(distinct.len() > STEPS / 3, "the changes should change the findings");
}

#[test]
fn agrees_with_a_fresh_check_after_random_changes() {
    let seeds = std::env::var("DRYLOAD_SEEDS").map_or(3, |count| count.parse().unwrap());
    (0..seeds).for_each(agrees_with_a_fresh_check);
}
