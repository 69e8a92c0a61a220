"""Confinement on the kinds of machine that instructors have."""

import json
import os
import shutil
import site
import stat
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from support import ROOT, copy_course, definitions, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
NOBODY = 65534
PYTHONS = [Path(sys.executable).resolve(), Path(f"/usr/bin/python3.{sys.version_info.minor}")]

# A real container hides Landlock in the same way.
NO_LANDLOCK = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)
rules.load()
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


@pytest.fixture
def top():
    """A folder that other users can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)  # noqa: PTH101
        yield Path(name)


def set_up(course):
    """A course with its own copy of the engine, as an editable install has, and two students in it."""
    copy_course(course)
    shutil.copytree(ROOT / "autograder", course / "autograder", ignore=shutil.ignore_patterns("__pycache__"))
    (course / "class").mkdir()
    right = "\n".join(definitions("00-warmup").values())
    (course / "class/s001.py").write_text(f"import fractions\n{right}\ncenter = (center, fractions)[0]", "utf-8")
    peek = f"def bell_prime(x):\n    open({str(course / 'solutions/warmup.py')!r})\n    return -2 * x * np.exp(-x * x)"
    (course / "class/s002.py").write_text(f"{right}\n{peek}", "utf-8")
    return course


def grade(course, *options, python=sys.executable, landlock=True, **how):
    wrapper = [] if landlock else ["-c", NO_LANDLOCK]
    command = [python, *wrapper, "-m", "chainrule", "grade", "00-warmup", "class", "--json", *options]
    return run(*command, cwd=course, env={"PYTHONPATH": str(course / "autograder")}, **how)


def scores(done):
    assert done.returncode == 0, done.stderr
    return [each["score"] for each in json.loads(done.stdout)["submissions"]]


def environment(folder):
    """A real virtual environment that borrows this one's packages."""
    assert run(sys.executable, "-m", "venv", "--without-pip", folder).returncode == 0
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return folder / "bin/python", packages


@pytest.fixture
def shared_python(top):
    """An environment that every user can run."""
    usable = [p for p in PYTHONS if p.exists() and all(each.stat().st_mode & stat.S_IXOTH for each in p.parents)]
    if not (IS_ROOT and usable):
        pytest.skip("needs root, and a Python that all users can run")
    assert run(usable[0], "-m", "venv", "--without-pip", top / "shared").returncode == 0
    packages = next(top.glob("shared/lib/python*/site-packages"))
    needed = "numpy numpy.libs msgspec jinja2 markupsafe pyseccomp.py filelock jupyter_core platformdirs traitlets"
    for name in needed.split():
        assert run("cp", "-r", Path(sysconfig.get_path("platlib"), name), packages).returncode == 0
    return top / "shared/bin/python"


def test_environment_inside_the_course(top):
    course = set_up(top / "course")
    assert scores(grade(course, python=environment(course / ".venv")[0])) == [3, 2]


@pytest.mark.parametrize("in_packages", [False, True])
def test_course_inside_the_environment(top, in_packages):
    python, packages = environment(top / "venv")
    assert scores(grade(set_up((packages if in_packages else top / "venv") / "course"), python=python)) == [3, 2]


def test_ordinary_user(top, shared_python):
    course = set_up(top / "course")
    for path in (course, *course.rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    assert scores(grade(course, python=shared_python, user=NOBODY, group=NOBODY)) == [3, 2]
    stopped = grade(course, "--out", "again", python=shared_python, user=NOBODY, group=NOBODY, landlock=False)
    assert stopped.returncode == 2
    assert "no Landlock" in stopped.stderr


def test_root_without_landlock_falls_back_on_another_user(top, shared_python):
    course = set_up(top / "course")
    course.chmod(0o700)
    assert scores(grade(course, python=shared_python, landlock=False)) == [3, 2]


def test_grading_stops_rather_than_run_unconfined(top):
    course = set_up(top / "course")
    stopped = grade(course, "--sandbox", "native", landlock=False)
    assert (stopped.returncode, stopped.stdout) == (2, "")
    assert "--unconfined" in stopped.stderr
    assert not list(course.glob("graded/*/records/*"))
    assert scores(grade(course, "--unconfined", landlock=False)) == [3, 3]
    assert scores(grade(course)) == [3, 2]
