import os
import shutil

import pytest
from hypothesis import settings

from support import ROOT

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture
def course(tmp_path):
    """A copy of the course that a test may change."""
    root = tmp_path / "course"
    for folder in ("source", "assignments", "solutions"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (ROOT / "course.toml", *ROOT.glob("nbgrader_config.py")):
        shutil.copy(file, root)
    return root
