#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| dryload_fuzz::verifier(bytes));
