name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      # The oldest Rust that Larder supports. The runner's conda installs Redis and the linters.
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: .ci/run

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # Cargo cannot fetch from a shallow clone.
          fetch-depth: 0
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: scripts/packages
      - run: cargo build --manifest-path fuzz/Cargo.toml
      - run: rustup target add x86_64-pc-windows-msvc aarch64-apple-darwin && scripts/platforms
