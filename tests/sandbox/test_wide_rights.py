"""What a worker with an nbgrader assignment's rights still cannot do."""

import os
import sys

import pytest

from chainrule.course import Limits
from chainrule.sandbox.forkserver import CannotConfine, ForkServer
from chainrule.sandbox.rights import WideRights
from chainrule.sandbox.scratch import bytes_held
from chainrule.sandbox.selftest import prove_confinement
from chainrule.sandbox.session import Code, Session
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")


def result_of(server, source):
    with Session(server, Code(Program([Cell("code", source, 0)]).statements), seconds=60) as session:
        session.begin()
        assert not session.faults
        return session.fetch("result")


def test_nothing_of_one_worker_reaches_the_next():
    leave = """
import contextlib, os, subprocess
with contextlib.suppress(PermissionError):
    open('/dev/shm/left-by-a-worker', 'w').close()
os.mkdir('closed', 0)
result = subprocess.Popen(['sleep', '60'], start_new_session=True).pid
"""
    with ForkServer(Limits(), rights=WideRights()) as server:
        prove_confinement(server, [])
        child = result_of(server, leave)
        assert result_of(server, "import os\nresult = os.path.exists('/dev/shm/left-by-a-worker')") is False
        with pytest.raises(ProcessLookupError):
            os.kill(child, 0)


def test_the_self_test_notices_wide_rights_that_reach_a_secret(tmp_path):
    server = ForkServer(Limits(), rights=WideRights(readable=(str(tmp_path),)))
    with server, pytest.raises(CannotConfine, match="can read"):
        prove_confinement(server, [tmp_path])


def test_a_lesson_can_await_at_top_level():
    source = "import asyncio\nresult = await asyncio.gather(asyncio.sleep(0, 1), asyncio.to_thread(abs, -2))"
    with ForkServer(Limits()) as server:
        assert result_of(server, source) == [1, 2]


def test_a_deleted_file_counts_while_it_is_open(tmp_path):
    (tmp_path / "a").write_bytes(os.urandom(1 << 20))
    (tmp_path / "empty").touch()
    kept = bytes_held(tmp_path, [])
    assert kept > 1 << 20
    with (tmp_path / "a").open():
        (tmp_path / "a").unlink()
        assert bytes_held(tmp_path, [os.getpid()]) >= kept
