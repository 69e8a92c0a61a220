import pytest

from support import run


@pytest.fixture
def has_own_mounts():
    return run("unshare", "--user", "--map-root-user", "--mount", "--net", "true").returncode == 0
