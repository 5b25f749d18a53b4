//! The same input gives the same report, on any number of threads and in any order of roots.

use std::path::PathBuf;

use crate::support::{dryload, jdk, maven_jar, run};

/// Jars that share no class, so their order on the class path decides nothing. Each lacks some dependency.
const OWN: [&str; 4] = [
    "com.google.inject:guice:5.1.0",
    "commons-beanutils:commons-beanutils:1.9.4",
    "org.apache.commons:commons-compress:1.26.2",
    "org.antlr:antlr4-runtime:4.13.2",
];
/// Too old for what own code was compiled against.
const LIBRARIES: [&str; 2] = ["com.google.guava:guava:16.0.1", "commons-io:commons-io:2.4"];
const MAINS: [&str; 2] =
    ["org.apache.commons.compress.archivers.Lister", "org.apache.commons.compress.archivers.sevenz.CLI"];

#[test]
fn threads_and_the_order_of_roots_change_nothing() {
    let libraries = std::env::join_paths(LIBRARIES.map(maven_jar)).unwrap();
    let report = |own: &[PathBuf], mains: &[&str], threads: u8| {
        let mut command = dryload();
        command.args(["--check", "--all", "--format", "json", "--jdk"]).arg(jdk(17)).arg("-cp").arg(&libraries);
        command.args(own.iter().map(|jar| format!("--classes={}", jar.display())));
        command.args(mains.iter().map(|main| format!("--main={main}")));
        run(command.env("RAYON_NUM_THREADS", threads.to_string())).findings()
    };
    let (mut own, mut random) = (OWN.map(maven_jar), fastrand::Rng::with_seed(5));
    for mut mains in [Vec::new(), MAINS.to_vec()] {
        let first = report(&own, &mains, 1);
        assert!(first.len() > 100, "only {} findings", first.len());
        for _ in 0..3 {
            random.shuffle(&mut own);
            mains.reverse();
            let threads = random.u8(2..9);
            let other = report(&own, &mains, threads);
            assert_eq!(first.len(), other.len(), "{threads} threads, {own:?}");
            first.iter().zip(&other).for_each(|(first, other)| assert_eq!(first, other, "{threads} threads, {own:?}"));
        }
    }
}
