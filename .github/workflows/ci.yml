name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # The script installs Debian's browsers, which Ubuntu has only as snaps.
    container: node:20-bookworm
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tilemul
            ~/.cargo/bin/wasm-*
            ~/.cargo/registry
          key: tools-${{ hashFiles('Cargo.lock', 'package-lock.json', '.ci/*') }}
          restore-keys: tools-
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: wasm32-unknown-unknown
          components: clippy, rustfmt
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The test of an install from git clones this checkout, which another user owns.
      - run: git config --global --add safe.directory '*'
      - run: .ci/run ${{ github.event_name == 'schedule' && '--long' || '' }}
