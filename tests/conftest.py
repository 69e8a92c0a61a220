import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from support import copy_course

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture
def course(tmp_path):
    """A copy of the course that a test may change."""
    return copy_course(tmp_path / "course")


@pytest.fixture
def own_jupyter(tmp_path, monkeypatch):
    """Keeps nbgrader away from the user's Jupyter folders, and lets it find alembic."""
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / f".{name}"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CHAINRULE_SEED", "tests")
