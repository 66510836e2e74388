name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  reproduce:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: .ci/run
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            results/report.html
            results/claims.csv
            results/data
            results/figures
            results/tables
            results/quick/figures

  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - run: python -m pip install --constraint requirements.lock . hypothesis pytest
      - run: pingfield reproduce --preset quick
      - run: pytest tests/active/test_page_theory.py tests/ocean/test_mode_references.py
