import os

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
