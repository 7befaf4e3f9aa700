name: test
on:
  push:
    branches: [main]
  pull_request:
  # An advisory can appear without a commit.
  schedule:
    - cron: "17 5 * * 1"
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: tests/clients/go/go.mod, cache: false}
      - run: .ci/run
      - run: scripts/cargo-deny check advisories

  oldest-rust:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Build on Cargo.toml's rust-version
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --target wasm32-unknown-unknown
          cargo "+$version" build --locked --target wasm32-unknown-unknown
