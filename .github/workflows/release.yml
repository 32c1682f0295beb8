name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu with WebKitGTK 4.1, so that the programs need no newer glibc.
          - system: ubuntu-24.04
            container: "ubuntu:22.04"
            host: x86_64-unknown-linux-gnu
            node: x64
            bundles: "deb,appimage"
          - { system: macos-15, host: aarch64-apple-darwin, node: arm64, bundles: dmg }
          # Under Rosetta, as GitHub retires its Intel Macs.
          - { system: macos-15, host: x86_64-apple-darwin, node: x64, bundles: dmg }
          - { system: windows-2025, host: x86_64-pc-windows-msvc, node: x64, bundles: nsis }
    runs-on: ${{ matrix.system }}
    container: ${{ matrix.container }}
    env:
      RUSTUP_TOOLCHAIN: 1.95-${{ matrix.host }}
      # A container cannot mount the AppImage tools.
      APPIMAGE_EXTRACT_AND_RUN: 1
    steps:
      - if: matrix.container
        run: |
          apt-get update && apt-get install -y --no-install-recommends ca-certificates curl file git xdg-utils
          curl --proto =https --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          architecture: ${{ matrix.node }}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --force-non-host
      - run: scripts/package ${{ matrix.bundles }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.host }}
          path: dist/

  publish:
    needs: package
    # The release is a draft, so one system that failed need not hold back the others.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      # Every system builds the plain VSIX, so one copy overwrites the others.
      - run: mkdir dist && find artifacts -type f -exec cp {} dist/ \;
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
