//! `examples/shop` really fails in three ways, and dryload says so.

use std::path::Path;
use std::process::Command;

use crate::support::{assert_snapshot, copy_tree, dryload, java, jdk, repository, run, scratch, write};

fn copy_shop(to: &Path) {
    copy_tree(&repository("examples/shop"), to);
    // Someone may have built it in place.
    let _ = std::fs::remove_dir_all(to.join("out"));
}

fn check(shop: &Path) -> Command {
    let mut command = dryload();
    command.arg("--check").current_dir(shop).env("PATH", jdk(17).join("bin"));
    command
}

#[test]
fn the_shop_fails_as_dryload_says() {
    let shop = scratch();
    copy_shop(shop.path());
    let text = run(&mut check(shop.path())).expect_status(1).stdout;
    // The JDK's own frames and version change from one update to the next.
    let stable =
        text.lines().map(|line| if line.contains(" at java.") { line.split(".java:").next().unwrap() } else { line });
    assert_snapshot("shop.txt", &stable.flat_map(|line| [line, "\n"]).collect::<String>());
    let guide = std::fs::read_to_string(repository("docs/getting-started.md")).unwrap();
    let sample = guide.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(text.contains(&sample.replace("examples/shop/", "")), "docs/getting-started.md shows another text");

    let on_jvm = |order| run(java(17).args(["-cp", "out/shop", "com.example.shop.Main", order]).current_dir(&shop));
    let findings = run(check(shop.path()).args(["--format", "json"])).findings();
    for (order, rule) in [("receipt", "missing-class"), ("pick", "init-throws")] {
        let cause = &findings.iter().find(|finding| finding["rule"] == rule).unwrap()["throws"]["cause"];
        let line = format!("Caused by: {}: {}\n", cause["class"].as_str().unwrap(), cause["message"].as_str().unwrap());
        assert!(on_jvm(order).expect_status(1).stderr.contains(&line), "{line}");
    }
    assert!(on_jvm("total").stdout.contains("Free shipping from 0 cents"));
}

#[test]
fn the_fixes_in_its_readme_leave_nothing_to_report() {
    let shop = scratch();
    copy_shop(shop.path());
    for (file, old, new) in [
        ("dryload.toml", "build-command", "class-path = ['out/money.jar']\nbuild-command"),
        ("src/com/example/shop/Warehouse.java", "\"Teapot\", 1,", ""),
        ("src/com/example/shop/Shipping.java", "euros(5)", "500"),
    ] {
        let file = shop.path().join(file);
        write(&file, std::fs::read_to_string(&file).unwrap().replace(old, new));
    }
    assert!(run(&mut check(shop.path())).expect_status(0).stdout.starts_with("No findings."));
}
