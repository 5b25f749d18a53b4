//! Replays the fuzzers' seeds and all that they have found, each with a few seeded changes too.

#[path = "../fuzz/harness.rs"]
mod harness;

use crate::support::{jdk, read_tree, repository};

fn replay(target: &str, harness: fn(&[u8]), changes: usize) {
    harness::JDK.get_or_init(|| jdk(17));
    let inputs = read_tree(&repository("tests/fuzz/inputs").join(target));
    assert!(!inputs.is_empty());
    let mut random = fastrand::Rng::with_seed(1);
    for (_, input) in inputs {
        harness(&input);
        for _ in 0..changes {
            let mut changed = input.clone();
            changed[random.usize(..input.len())] = random.u8(..);
            harness(&changed);
        }
    }
}

#[test]
fn class_files_cause_no_panic() {
    replay("class", harness::class_file, 2000);
    replay("class", harness::verifier, 2000);
}

#[test]
fn images_cause_no_panic() {
    replay("image", harness::image, 2000);
}

#[test]
fn manifests_cause_no_panic() {
    replay("manifest", harness::manifest, 200);
}

#[test]
fn initializers_cause_no_panic() {
    replay("class", harness::interpreter, 20);
}
