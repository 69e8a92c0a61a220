"""The promises of the WebAssembly sandbox. The first run fetches its runtime."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from textwrap import dedent, indent

import pytest

from chainrule.course import Limits
from chainrule.exams.paper import load_papers
from chainrule.sandbox.local import Local
from chainrule.sandbox.session import Code, Session, Stopped
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from nbgrader_support import cell, write_notebook
from support import chainrule, definitions

pytest.importorskip("deno")
import psutil  # noqa: E402

from chainrule.sandbox.wasm.errors import WasmUnavailable  # noqa: E402
from chainrule.sandbox.wasm.launcher import WasmLauncher  # noqa: E402
from chainrule.sandbox.wasm.selftest import prove_isolation  # noqa: E402

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def launcher():
    with WasmLauncher(Limits(memory_mb=200)) as launcher:
        yield launcher


def returned(launcher, body, folder=None, seconds=5):
    source = f"import os, sys, numpy as np\ndef f():\n{indent(dedent(body), '    ')}"
    with Session(launcher, Code(Program([Cell("code", source, 1)]).statements, folder=folder), seconds) as session:
        session.begin()
        return session.fetch("f")()


def test_self_test_passes_here_and_fails_without_a_sandbox(launcher, tmp_path):
    prove_isolation(launcher, [tmp_path])
    with pytest.raises(WasmUnavailable, match="open a socket"):
        prove_isolation(Local(), [tmp_path])


def test_a_worker_has_copies_of_its_own_files_and_nothing_else(launcher, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/é.txt").write_text("mine", "utf-8")
    body = """
        text = open("data/é.txt").read()
        open("data/é.txt", "w").write("changed")
        return text, os.listdir(), os.listdir("/tmp"), "PYTEST_VERSION" in os.environ
    """
    assert returned(launcher, body, tmp_path) == ("mine", ["data"], [], False)
    assert (tmp_path / "data/é.txt").read_text("utf-8") == "mine"


def test_nothing_of_one_run_reaches_the_next(launcher):
    state = """
        import random
        about = os.stat(np.__file__)
        files = [os.listdir(folder) for folder in ("/", "/tmp", "/dev", "/dev/shm", "/work", "/proc/self/fd")]
        found = np.pi, np.fft.__doc__, dict(os.environ), os.getcwd(), about.st_mode, about.st_mtime, os.umask(0)
        return files, found, random.random(), np.random.rand(), b"left" b"over" * 9 in np.empty(10**7, "B").tobytes()
    """
    meddling = """
        np.pi = np.fft.__doc__ = os.environ["LEFT"] = "3"
        np.random.rand(), os.umask(0o77), os.chmod(np.__file__, 0o777), os.utime(np.__file__, (5, 5))
        sys.kept = open("file", "w"), b"leftover" * 5_000_000
        os.mkdir("folder"), os.chdir("folder")
        refused = 0
        for path in ("/new", "/tmp/new", "/dev/shm/new", np.__file__):
            for change in (lambda: open(path, "w"), lambda: os.rename("/work/file", path), lambda: os.mkdir(path)):
                try:
                    change()
                except OSError:
                    refused += 1
        return refused
    """
    before = returned(launcher, state)
    assert returned(launcher, meddling) == 12
    assert returned(launcher, state) == before


@pytest.mark.parametrize(
    "body",
    [
        "return sys.modules['pyodide_js'].version",
        "import ctypes; ctypes.pythonapi.Py_IsInitialized()",
        "import numpy._core._umath_tests",
        "os.abort()",
    ],
)
def test_javascript_and_new_extension_modules_end_the_run(launcher, body):
    with pytest.raises(Stopped) as stop:
        returned(launcher, body)
    assert stop.value.reason == "crash"
    assert returned(launcher, "return 1") == 1


def test_time_and_memory_are_limited(launcher):
    with pytest.raises(Stopped) as stop:
        returned(launcher, "while True: pass", seconds=0.1)
    assert (stop.value.reason, stop.value.where.frames[-1].function) == ("time", "f")
    with pytest.raises(MemoryError):
        returned(launcher, "np.empty(300 << 20, 'B')")
    with pytest.raises(Stopped) as stop:
        returned(launcher, "import itertools; max(itertools.repeat(1))", seconds=0.1)
    assert stop.value.reason == "time"
    assert returned(launcher, "return 1") == 1


INTEGERS = """
np.prod(range(1, 20)); np.sum([2**30] * 4); np.arange(10**5).sum(); np.array([10]) ** 12; np.array([3e9]).astype(int)
np.zeros(1, int) + 2**40; np.ones(2, dtype=int).dtype.name; np.array([1], np.int32).dtype.name; i.dtype == int
i.dtype != int; i.dtype == float; np.issubdtype(i.dtype, int); np.issubdtype(x.dtype, int); isinstance(i[0], np.int_)
np.bincount(i); np.repeat(x, i); x.take(i); np.choose(i, np.eye(3)); np.add.reduceat(x, np.arange(0, 3, 2))
np.unravel_index(i, (2, 2)); np.take_along_axis(x, i, 0); np.random.randint(2**40); np.random.randint(0, 9, 3)
np.random.permutation(5); np.random.default_rng(1).choice(9, 3, replace=False); type(np.random.randint(3)).__name__
"""


def test_integers_behave_as_they_do_natively(launcher):
    expressions = [text.strip() for text in INTEGERS.strip().replace("\n", ";").split(";")]
    pairs = ", ".join(f"{text!r}: np.asarray({text}).tolist()" for text in expressions)
    body = f"i, x = np.array([2, 0, 1], np.int64), np.arange(3.0)\nreturn {{{pairs}}}"
    assert returned(launcher, body) == returned(Local(), body)


def test_scratch_plots_do_no_harm(launcher):
    body = """
        import matplotlib.pyplot as plt
        from matplotlib import cm
        from mpl_toolkits.mplot3d import Axes3D
        plt.rcParams["figure.dpi"] = 2 * plt.rcParams["figure.dpi"]
        figure, (left, right) = plt.subplots(1, 2, figsize=(4, 2))
        (line,) = left.plot([1], color=cm.viridis(0.5))
        counts, bins, bars = right.hist([1, 2])
        with plt.style.context("ggplot"):
            plt.subplots()[1].set_title("one")
        return len([axes.imshow([[1]]) for axes in plt.subplots(2, 3)[1].flat])
    """
    assert returned(launcher, body) == 6


def grade(*arguments, **options):
    return chainrule("grade", *arguments, "--json", "--sandbox", "wasm", "-j", "1", **options)


def scores(done):
    assert done.returncode == 0, done.stderr
    return [(result["score"], result["max_score"]) for result in json.loads(done.stdout)["submissions"]]


def test_an_exam(course):
    (course / "roster.csv").write_text("id\ns001\n", "utf-8")
    assert chainrule("exam", "midterm", "--roster", "roster.csv", "--out", "papers", cwd=course).returncode == 0
    (paper,) = load_papers(course / ".chainrule/exams/midterm/issued.json")
    solved = course / ".chainrule/exams/midterm/staff/solutions/s001.ipynb"
    assert scores(grade("midterm", solved, cwd=course)) == [(paper.points, paper.points)]


def plain_course(root, imports):
    def cells(answer):
        test = cell("assert double(2) == 4", "test", points=2)
        return [cell(imports), cell(f"def double(x):\n{indent(answer, '    ')}", "answer", solution=True), test]

    (root / "nbgrader_config.py").touch()
    write_notebook(root / "source/ps1/p.ipynb", cells("### BEGIN SOLUTION\nreturn 2 * x\n### END SOLUTION"))
    write_notebook(root / "class/s001.ipynb", cells("y = %time x + x\nreturn y"))
    write_notebook(root / "class/s002.ipynb", cells("return x"))
    return root


def test_a_plain_nbgrader_course(tmp_path):
    assert scores(grade("ps1", "class", cwd=plain_course(tmp_path, "import numpy"))) == [(2, 2), (0, 2)]


def test_a_course_that_needs_other_libraries_is_told_first(tmp_path):
    done = grade("ps1", "class", cwd=plain_course(tmp_path, "import matplotlib.pyplot\nfrom PIL import Image"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "ps1 needs PIL, matplotlib" in done.stderr
    assert not list(tmp_path.glob("graded/*/records/*"))


def test_a_failed_fetch_says_so(tmp_path):
    (tmp_path / "s001.py").write_text("\n".join(definitions("00-warmup").values()), "utf-8")
    settings = {"CHAINRULE_CACHE": str(tmp_path / "cache"), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    done = grade("00", "s001.py", cwd=tmp_path, env=settings)
    assert (done.returncode, done.stdout) == (2, "")
    assert "could not be fetched" in done.stderr
    assert not list(tmp_path.glob("cache/*/library"))


def test_the_host_ends_when_the_grader_is_killed(tmp_path):
    script = """
        import sys
        from chainrule.sandbox.wasm.host import Host
        from chainrule.sandbox.wasm.runtime import fetch_runtime
        host = Host(fetch_runtime(), 100)
        host.start("import itertools; os.write(os.open('/dev/channel', 1), b'.'); max(itertools.repeat(1))", {})
        host.settimeout(600)
        print(host.recv(1), flush=True)
        sys.stdin.read()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", dedent(script)], **pipes) as grader:
        assert grader.stdout.readline().strip() == b"b'.'"
        (host,) = psutil.Process(grader.pid).children()
        grader.kill()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 60
        while host.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
