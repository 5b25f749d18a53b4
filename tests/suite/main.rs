//! Every test that drives the built binary or the library from outside.
