"""The kit as a student gets it: installed outside the checkout, with no solution in it."""

import json
import shutil
import site
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from support import COURSE, ROOT, definitions, run

GRADED = [source for source in COURSE.sources() if source.id != "00-warmup"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]


def done(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files as they are now."""
    root = tmp_path_factory.mktemp("clone")
    for name in ("autograder", "assignments", "solutions", "source"):
        shutil.copytree(ROOT / name, root / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", "course.toml", ".gitignore"):
        shutil.copy(ROOT / name, root)
    return root


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    done(sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", folder, clone)
    return next(folder.glob("*.whl"))


def squeezed(text):
    return "".join(text.replace("\\n", "").replace('"', "").split())


def test_the_wheel_holds_no_graded_solution(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert {f"chainrule/kit/assignments/{source.id}/key.json" for source in GRADED} <= files.keys()
    private = [
        name for name in files if any(part in name for part in ("/source/", "/solutions/", "private", ".lesson."))
    ]
    assert all("warmup" in name for name in private)
    secret = {path.read_bytes() for source in GRADED for path in source.private.glob("*.*")}
    assert not secret & set(files.values())

    public = {name: squeezed(data.decode()) for name, data in files.items() if name.endswith((".py", ".ipynb"))}
    leaks = []
    for source in GRADED:
        lesson = source.lesson.read_text(encoding="utf-8")
        for region in lesson.split("### BEGIN SOLUTION")[1:]:
            answer = squeezed(region.partition("### END SOLUTION")[0])
            # Anything shorter, such as `return a - b`, turns up by chance.
            leaks += [(answer, name) for name, text in public.items() if len(answer) > 24 and answer in text]
    assert not leaks


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(origin, clone, wheel, tmp_path):
    if origin == "git":
        if not shutil.which("git"):
            pytest.skip("needs git")
        for step in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t"]):
            done("git", *step, cwd=clone)
    done(sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv")
    paths = sysconfig.get_paths("venv", vars={"base": venv, "platbase": venv})
    # The libraries are borrowed from this environment, so that nothing is downloaded.
    Path(paths["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python, command = (Path(paths["scripts"], name) for name in ("python", "chainrule"))
    outside = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}
    target = wheel if origin == "wheel" else f"git+{clone.as_uri()}"
    done(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", target, **outside)
    assert str(venv) in done(python, "-c", "import chainrule; print(chainrule.__file__)", **outside)

    done(command, "start", **outside)
    assert run(command, "check", "chainrule-work/05-backprop", **outside).returncode == 1
    (tmp_path / "s001.py").write_text("\n".join(definitions("05-backprop").values()), encoding="utf-8")
    assert "20/20" in done(command, "check", "s001.py", **outside)
    assert "00-warmup: graded 39 of 40" in done(command, "demo", **outside)
    assert (tmp_path / "chainrule-demo/report.html").is_file()
    results = json.loads(done(command, "grade", "05", "s001.py", "--json", "--unconfined", **outside))
    assert (results["cases"], results["submissions"][0]["score"]) == ("public", 20)
