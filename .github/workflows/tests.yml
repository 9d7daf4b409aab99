name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

jobs:
  test:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      matrix:
        # Each target builds an environment with torch, and a runner's disk holds only one.
        target: [lint test, test-long, test-textattack]
    steps:
      - uses: actions/checkout@8e8c483db84b4bee98b60c0593521ed34d9990e8 # v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6
        with:
          python-version: "3.12"
      - run: echo "$TARGET" | xargs make
        env:
          TARGET: ${{ matrix.target }}

  quick:
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11", resolution: lowest-direct}
          - {os: ubuntu-latest, python: "3.14", resolution: highest}
          - {os: macos-latest, python: "3.13", resolution: highest}
          - {os: windows-latest, python: "3.13", resolution: highest}
    steps:
      - uses: actions/checkout@8e8c483db84b4bee98b60c0593521ed34d9990e8 # v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6
        with:
          python-version: ${{ matrix.python }}
      - run: python scripts/test_versions.py "$RESOLUTION"
        shell: bash
        env:
          RESOLUTION: ${{ matrix.resolution }}
