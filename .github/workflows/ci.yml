name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/dryload-tests
            ~/.cargo/registry
            ~/.m2/repository
            target
          key: tests-${{ hashFiles('Cargo.lock', 'tests/tools.sh') }}
      - run: tests/run

  # The whole suite runs on Linux alone. Elsewhere, the example must give its three findings.
  example:
    strategy:
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - shell: bash
        run: |
          cargo run --locked -- --check examples/shop --fail-on never > report.txt
          cat report.txt
          for rule in missing-class init-throws init-cycle; do grep -qF "[$rule]" report.txt; done
