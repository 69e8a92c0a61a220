"""Classroom 50 runs this in the student's checkout. It installs the kit beside it, and checks the public cases."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    (wheel,) = Path(__file__).resolve().parent.glob("kit/*.whl")
    with tempfile.TemporaryDirectory() as folder:
        # -P keeps the checkout off the import path, where a student's numpy.py or pip.py would be found first.
        python = [sys.executable, "-P", "-X", "utf8", "-m"]
        options = ["--quiet", "--disable-pip-version-check", "--no-compile", "--target", folder]
        if failure := subprocess.call([*python, "pip", "install", *options, str(wheel)]):
            print("::error::The kit could not be installed, so nothing was graded. It needs Python 3.11 or later.")
            return failure
        environment = dict(os.environ, PYTHONPATH=folder, OPENBLAS_NUM_THREADS="1")
        return subprocess.call([*python, "chainrule.bundles.classroom50"], env=environment)


if __name__ == "__main__":
    sys.exit(main())
