//! Each finding stands on the right token of the right file.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::{Sample, underlined};
use crate::support::{run, write};

/// The findings must underline exactly the tokens that follow a `/*>*/`.
#[track_caller]
fn assert_marks(text: &str) {
    let sample = Sample::new(text);
    let mut expected = Vec::new();
    for (path, content) in &sample.case.files {
        for (line, number) in content.lines().zip(1..) {
            for (at, mark) in line.match_indices("/*>*/") {
                let rest = &line[at + mark.len()..];
                let token = &rest[..rest.find(|letter: char| !letter.is_alphanumeric()).unwrap().max(1)];
                expected.push(format!("{}:{number}:{} {token}", path.rsplit('/').next().unwrap(), at + mark.len() + 1));
            }
        }
    }
    expected.sort();
    assert_eq!(underlined(&sample.findings(), sample.path()), expected);
}

#[test]
fn an_instruction_gets_its_own_token() {
    assert_marks(
        r#"-- app/Main.java --
import lib.Lists;
public class Main {
    public void call() { Lists<String> all = /*>*/Lists.of("Lists"); }
    public void create() { Lists<String> all = new /*>*/Lists<>(); }
    public Object read() { /* Lists */ String s = "Lists \" Lists"; char c = '"'; return /*>*/Lists.EMPTY; }
    public Object literal() { return /*>*/Lists.class; }
    public Object array() { Lists[] all = new /*>*/Lists[1]; return all; }
    public Runnable lambda() { return () -> /*>*/Lists.of(); }
    public Runnable reference() { return /*>*/Lists::of; }
    public Runnable anonymous() { return new Runnable() { public void run() { /*>*/Lists.of(); } }; }
    public static class Inner { public void call() { /*>*/Lists.of(); } }
}
class Second { public void call() { /*>*/Lists.of(); } }"#,
    );
}

#[test]
fn a_token_is_followed_through_a_statement_of_many_lines() {
    assert_marks(
        "-- app/Main.java --
import lib.Lists;
public class Main {
    public Object later() {
        Object[] all = {
            1,
            /*>*/Lists.EMPTY,
        };
        return all;
    }
}",
    );
}

#[test]
fn of_two_alike_the_one_that_throws_is_meant() {
    assert_marks(
        r#"-- app/Main.java --
public class Main {
    static int sum = Integer.parseInt("1") + Integer./*>*/parseInt("x");
}
-- app/Shards.java --
public class Shards {
    static int none = 0, some = 2;
    static int size = 64 / some /*>*// none;
}"#,
    );
}

#[test]
fn a_declaration_is_found_by_name() {
    assert_marks(
        "-- app/Main.java --
import lib.Sink;
// class Main implements Sink
public class Main {
    public static class One { public static class Item {} }
    public static class Two { public static class Item implements Cloneable,
        /*>*/Sink {} }
}
-- app/Top.java --
import lib.Lists;
/** A class Top that is a Sink. */
public class Top<T extends Number> extends /*>*/Lists<T> {}",
    );
}

#[test]
fn with_no_debug_information_the_method_is_searched() {
    assert_marks(
        "javac app: -g:none
-- app/shop/Main.java --
package shop;
import lib.Lists;
public class Main {
    Lists<String> unused;
    public void other() { call(); }
    public void call() {
        /*>*/Lists.of();
    }
    public static class Inner { public void call() { /*>*/Lists.of(); } }
}",
    );
}

#[test]
fn a_folder_need_not_match_its_package() {
    assert_marks(
        "-- app/a/Main.java --
package first;
public class Main { public void fine() {} }
-- app/b/Main.java --
/* package first; */ package second.part;

public class Main { public void call() { lib./*>*/Lists.of(); } }",
    );
}

#[test]
fn a_source_gives_the_same_place_however_it_was_saved() {
    let sample = Sample::with_body("\tpublic Object call() {\n\t\treturn \"é ü\" + Lists.of();\n\t}");
    let file = sample.path().join("src/app/Main.java");
    let text = fs::read_to_string(&file).unwrap();
    let latin_1: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    let forms = [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r"), text.trim().into()];
    for form in forms.map(String::into_bytes).into_iter().chain([latin_1]) {
        write(&file, form);
        assert_eq!(underlined(&sample.findings(), sample.path()), ["Main.java:4:18 Lists"]);
        assert!(run(&mut sample.check()).stdout.contains("--> src/app/Main.java:4:18\n"));
    }
}

#[test]
fn a_source_that_changed_after_compiling_is_flagged() {
    let sample = Sample::with_body("\n\n\npublic void call() { Lists.of(); }");
    assert_eq!(sample.findings()[0]["stale"], false);
    let file = sample.path().join("src/app/Main.java");
    write(&file, "public class Main { public void call() { lib.Lists.of(); } }");
    File::options().write(true).open(&file).unwrap().set_modified(SystemTime::now() + Duration::from_secs(9)).unwrap();
    assert_eq!(sample.findings()[0]["stale"], true);
    assert_eq!(underlined(&sample.findings(), sample.path()), ["Main.java:1:46 Lists"]);
    assert!(run(&mut sample.check()).stdout.contains("= stale: the source is newer"));
}

#[test]
fn with_no_source_the_class_file_gives_the_line() {
    let sample = Sample::with_body("public void call() { Lists.of(); }");
    fs::remove_file(sample.path().join("src/app/Main.java")).unwrap();
    let at = &sample.findings()[0]["location"];
    assert!(at["file"].is_null() && at["column"].is_null() && at["line"] == 3, "{at}");
    assert!(run(&mut sample.check()).stdout.contains("--> Main.call(Main.java:3)"));
}
