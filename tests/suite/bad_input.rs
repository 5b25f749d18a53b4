//! Bad input to `--check` gets an answer that names the file: no panic, no hang and no false pass.

use std::fs;
use std::process::Command;

use crate::report::Sample;
use crate::support::{dryload, run, scratch, write, zip};

/// It works as long as `lib.jar` does.
fn program() -> Sample {
    Sample::new("run: app lib\n-- app/Main.java --\npublic class Main { public void call() { lib.Lists.of(); } }")
}

#[track_caller]
fn assert_refused(command: &mut Command, words: &[&str]) {
    let ran = run(command.args(["--fail-on", "never"])).expect_status(2);
    assert!(ran.stdout.is_empty() && ran.stderr.contains("error: ") && !ran.stderr.contains("panicked"), "{ran:?}");
    assert!(words.iter().all(|word| ran.stderr.contains(word)), "{words:?} are not all in {}", ran.stderr);
}

/// A class with no members.
fn empty_class(name: &str, superclass: &str) -> Vec<u8> {
    let text = |text: &str| [&[1][..], &(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let header = [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 52, 0, 5];
    [&header[..], &text(name), &[7, 0, 1], &text(superclass), &[7, 0, 3], &[0, 0x21, 0, 2, 0, 4], &[0; 8]].concat()
}

fn place_of(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

#[test]
fn a_jar_that_is_cut_empty_or_no_zip() {
    let sample = program();
    let jar = sample.path().join("lib.jar");
    let whole = fs::read(&jar).unwrap();
    run(&mut sample.check()).expect_status(0);
    for content in [&whole[..whole.len() / 2], &whole[..whole.len() - 1], &whole[whole.len() / 2..], b"", b"<html>404"]
    {
        write(&jar, content);
        assert_refused(&mut sample.check(), &["lib.jar"]);
    }
}

#[test]
fn an_entry_whose_data_is_damaged() {
    let sample = program();
    let mut bytes = fs::read(sample.path().join("lib.jar")).unwrap();
    let data = place_of(&bytes, b"lib/Lists.class") + 20;
    bytes[data..data + 40].fill(0xff);
    write(sample.path().join("lib.jar"), bytes);
    assert_refused(&mut sample.check(), &["lib/Lists.class", "lib.jar"]);
}

#[test]
fn no_damage_to_a_jar_or_a_class_makes_a_panic() {
    let sample = program();
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["lib.jar", "out/app/Main.class"] {
        let file = sample.path().join(name);
        let whole = fs::read(&file).unwrap();
        for _ in 0..60 {
            let mut bytes = whole.clone();
            (0..3).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
            write(&file, &bytes);
            let ran = run(&mut sample.check());
            assert!(matches!(ran.status, Some(0..=2)) && !ran.stderr.contains("panicked"), "{ran:?}");
        }
        write(&file, whole);
    }
}

#[test]
fn a_class_that_is_cut_or_empty_is_a_finding() {
    let sample = program();
    let file = sample.path().join("out/app/Main.class");
    let whole = fs::read(&file).unwrap();
    for content in [&whole[..whole.len() / 2], b"", b"public class Main {}"] {
        write(&file, content);
        let text = run(&mut sample.check()).expect_status(1).stdout;
        assert!(text.starts_with("error[class-format]") && text.contains("src/app/Main.java:1:14"), "{text}");
    }
}

#[test]
fn an_entry_that_inflates_past_the_limit() {
    let sample = program();
    let zeros = vec![0; 65 << 20];
    for name in ["lib/Lists.class", "META-INF/MANIFEST.MF"] {
        let mut bomb = zip([(name, &zeros)]);
        write(sample.path().join("lib.jar"), &bomb);
        assert_refused(&mut sample.check(), &[name, "lib.jar", "64 MiB"]);
        // The directory may lie about the size.
        let size = place_of(&bomb, b"PK\x01\x02") + 24;
        bomb[size..size + 4].copy_from_slice(&100u32.to_le_bytes());
        write(sample.path().join("lib.jar"), &bomb);
        assert_refused(&mut sample.check(), &[name, "lib.jar"]);
    }
}

#[test]
fn many_entries_that_together_inflate_to_gigabytes() {
    let sample = program();
    let mut bomb = zip((0..100).map(|nth| (format!("lib/C{nth}.class"), "")));
    let records: Vec<usize> = (0..bomb.len()).filter(|&at| bomb[at..].starts_with(b"PK\x01\x02")).collect();
    records.into_iter().for_each(|at| bomb[at + 24..at + 28].copy_from_slice(&(60u32 << 20).to_le_bytes()));
    write(sample.path().join("lib.jar"), bomb);
    assert_refused(&mut sample.check(), &["lib.jar", "inflates to 6000 MiB"]);
}

#[test]
fn archives_are_opened_one_level_deep_as_launchers_open_them() {
    let sample = program();
    let main = fs::read(sample.path().join("out/app/Main.class")).unwrap();
    let check = |depth| {
        let library = fs::read(sample.path().join("lib.jar")).unwrap();
        let nested = (0..depth).fold(library, |inner, _| zip([("WEB-INF/lib/lib.jar", inner)]));
        write(
            sample.path().join("app.war"),
            zip([("WEB-INF/classes/Main.class", &main), ("WEB-INF/lib/lib.jar", &nested)]),
        );
        run(dryload().args(["--check", "app.war", "--fail-on", "warning"]).current_dir(sample.path()))
    };
    check(0).expect_status(0);
    assert!(check(200).expect_status(1).stdout.contains("[missing-class]"));
}

#[test]
fn a_loop_of_class_path_attributes() {
    let sample = program();
    let folder = sample.path();
    fs::rename(folder.join("lib.jar"), folder.join("real.jar")).unwrap();
    let naming = |others| zip([("META-INF/MANIFEST.MF", format!("Class-Path: {others}\n"))]);
    write(folder.join("lib.jar"), naming("lib.jar other.jar"));
    write(folder.join("other.jar"), naming("./lib.jar out/../other.jar real.jar"));
    assert!(run(&mut sample.check()).expect_status(0).stdout.contains("3 jars"));
}

#[test]
fn a_hierarchy_20_000_deep() {
    let folder = scratch();
    let above = |depth: u32| depth.checked_sub(1).map_or("java/lang/Object".into(), |depth| format!("C{depth}"));
    let classes =
        (0..20_000).map(|depth| (format!("C{depth}.class"), empty_class(&format!("C{depth}"), &above(depth))));
    write(folder.path().join("deep.jar"), zip(classes));
    assert_refused(dryload().args(["--check", "--classes", "deep.jar"]).current_dir(&folder), &["deep.jar", "2048"]);
}

#[test]
fn an_initializer_that_never_ends() {
    let sample = Sample::with_body(
        "static long n; static { while (n >= 0) { n = (n + 1) % 7; } }
        static class Hog { static { java.util.List<long[]> all = new java.util.ArrayList<>(); while (all.add(new long[1 << 24])) {} } }",
    );
    let report = run(sample.check().args(["--format", "json"])).json();
    assert_eq!(report["coverage"]["initializersNotFollowed"], 2);
}

#[test]
fn no_jdk() {
    let (sample, nothing) = (program(), scratch());
    let check = || {
        let mut command = dryload();
        command.args(["--check", "--classes", "out/app"]).current_dir(sample.path());
        command
    };
    assert_refused(check().env_remove("JAVA_HOME").env("PATH", nothing.path()), &["no JDK", "--jdk"]);
    assert_refused(check().env("JAVA_HOME", "nowhere"), &["JAVA_HOME", "nowhere"]);
    assert_refused(check().args(["--jdk", "out"]), &["JDK", "out"]);
    write(sample.path().join("cut/lib/modules"), [0xda, 0xda, 0xfe, 0xca, 0, 0, 1, 0]);
    assert_refused(check().args(["--jdk", "cut"]), &["JDK", "modules"]);
}

#[test]
fn an_empty_folder_of_own_code_beside_a_full_one() {
    let sample = program();
    fs::create_dir(sample.path().join("empty")).unwrap();
    run(sample.check().args(["--classes", "empty"])).expect_status(0);
}

#[test]
fn nothing_to_check() {
    let sample = program();
    write(sample.path().join("empty.jar"), zip([("readme.txt", "")]));
    for (arguments, words) in [
        (&["--classes", "src"][..], &["no classes", "src"][..]),
        (&["--classes", "absent"], &["absent"]),
        (&["--classes", "out/app", "--classes", "absent", "-cp", "lib.jar"], &["absent"]),
        (&["--classes", "empty.jar"], &["empty.jar"]),
        (&["-cp", "lib.jar"], &["--classes"]),
        (&["--classes", "out/app", "--main", "Mian"], &["Mian"]),
        (&["src"], &["dryload.toml"]),
        (&["absent"], &["absent"]),
    ] {
        assert_refused(dryload().arg("--check").args(arguments).current_dir(sample.path()), words);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    use std::os::unix::process::CommandExt;

    use super::*;

    #[test]
    fn loops_of_links() {
        let sample = program();
        for folder in ["out/app", "src/app"] {
            for (name, target) in [("again", "."), ("twice", "."), ("itself", "itself"), ("dangling", "nowhere")] {
                symlink(target, sample.path().join(folder).join(name)).unwrap();
            }
        }
        assert!(run(&mut sample.check()).expect_status(0).stdout.contains("1 own class,"));
        fs::remove_file(sample.path().join("lib.jar")).unwrap();
        symlink("lib.jar", sample.path().join("lib.jar")).unwrap();
        assert_refused(&mut sample.check(), &["lib.jar"]);
    }

    #[test]
    fn a_pipe_in_place_of_a_file() {
        for name in ["lib.jar", "dryload.toml"] {
            let sample = program();
            let _ = fs::remove_file(sample.path().join(name));
            run(Command::new("mkfifo").arg(sample.path().join(name))).expect_status(0);
            assert_refused(&mut sample.check(), &[name]);
        }
    }

    #[test]
    fn files_that_cannot_be_read() {
        const NOBODY: u32 = 65534;
        let sample = program();
        let set_mode =
            |name: &str, mode| fs::set_permissions(sample.path().join(name), PermissionsExt::from_mode(mode)).unwrap();
        // Root can read anything, so it runs a copy of the binary as someone who cannot.
        run(Command::new("cp").arg(env!("CARGO_BIN_EXE_dryload")).arg(sample.path())).expect_status(0);
        set_mode("", 0o755);
        let check = || {
            let mut command = Command::new(sample.path().join("dryload"));
            command.args(sample.check().get_args()).current_dir(sample.path());
            if sample.path().metadata().unwrap().uid() == 0 {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        run(&mut check()).expect_status(0);
        for name in ["lib.jar", "out/app/Main.class", "out/app"] {
            set_mode(name, 0);
            assert_refused(&mut check(), &[name.rsplit('/').next().unwrap(), "Permission denied"]);
            set_mode(name, 0o755);
        }
    }
}
