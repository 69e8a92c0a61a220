name: Check

on:
  push:
    branches: ["**"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: Public cases
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      OPENBLAS_NUM_THREADS: "1"
      PYTHONUTF8: "1"
      # Keeps the repository's own files, such as a numpy.py, from being imported in place of libraries.
      PYTHONSAFEPATH: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: kit/*.whl
      - name: Install the kit
        run: python -m pip install --quiet --disable-pip-version-check --no-compile kit/*.whl
      - name: Check the work
        run: python -m chainrule.bundles.github
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: junit.xml
