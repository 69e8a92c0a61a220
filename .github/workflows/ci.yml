name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # The upgrade tests run the released commit.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run

  student:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install a bundle's wheel, and a kernel
        run: |
          python tasks.py demo
          PATH="$PWD/.venv/bin:$PWD/.venv/Scripts:$PATH" chainrule bundle students --out students.zip
          python -m zipfile --extract students.zip students
          python -m pip install students/*/kit/*.whl ipykernel nbclient
      - run: python -m pytest scripts/journey.py -k student

  # Here the tests include an instructor's day, with `grade` in the WebAssembly sandbox.
  instructor:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python tasks.py test
