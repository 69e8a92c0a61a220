"""What a bundle's wheel asks pip for: all that a student needs, and nothing that would change Colab."""

import io
import shutil
import sys
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from chainrule.cli import main
from support import ROOT, definitions, notebook, run

# From pip-freeze.txt in googlecolab/backend-info, at commit 003ff57.
COLAB = {
    "charset-normalizer": "3.4.9",
    "filelock": "4.2.4",
    "ipython": "7.34.0",
    "jinja2": "3.1.6",
    "jupyter-core": "5.9.1",
    "markdown-it-py": "4.2.0",
    "matplotlib": "3.10.0",
    "mdit-py-plugins": "0.6.1",
    "nh3": "0.3.7",
    "numpy": "2.1.3",
    "openpyxl": "3.1.5",
    "pillow": "11.3.0",
    "prompt-toolkit": "3.0.53",
    "pytest": "8.4.2",
    "sympy": "1.14.0",
    "tqdm": "4.67.3",
    "watchfiles": "1.3.0",
}
# None of these requires another package, so pip only adds them.
NOT_ON_COLAB = {"latex2mathml", "msgspec", "pyseccomp", "python-calamine"}
LESSON = "05-backprop"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    assert main(["bundle", "students", LESSON, "--out", str(folder / "out.zip"), "--course", str(ROOT)]) == 0
    shutil.unpack_archive(folder / "out.zip", folder)
    return next(folder.glob("*/kit/*.whl"))


def kit_in(wheel):
    files = zipfile.Path(io.BytesIO(wheel.read_bytes()))
    return metadata.PathDistribution(next(path for path in files.iterdir() if path.name.endswith(".dist-info")))


def needs(distribution, platform=sys.platform, extra=""):
    system = {"sys_platform": platform, "platform_machine": "AMD64", "extra": extra}
    listed = map(Requirement, distribution.requires or ())
    return {canonicalize_name(need.name): need for need in listed if not need.marker or need.marker.evaluate(system)}


def test_every_requirement_admits_what_colab_has(wheel):
    wanted = needs(kit_in(wheel), "linux", "grader")
    assert wanted.keys() - COLAB.keys() == NOT_ON_COLAB
    assert [name for name, version in COLAB.items() if version not in wanted[name].specifier] == []
    assert not any(needs(metadata.distribution(name)) for name in NOT_ON_COLAB)


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_the_graders_libraries_are_an_extra(wheel, platform):
    kit = kit_in(wheel)
    assert not needs(kit, platform).keys() & {"deno", "jinja2", "nh3", "openpyxl", "pip", "pyseccomp", "tqdm"}
    whole = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    assert needs(kit, platform, "grader").keys() == needs(SimpleNamespace(requires=whole), platform).keys()
    assert needs(kit, platform, "instructor")["chainrule"].extras == {"grader"}


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """With the wheel, and links to just those libraries of this environment that pip would bring."""
    if sys.platform == "win32":
        pytest.skip("needs symbolic links")
    venv.create(folder := tmp_path_factory.mktemp("venv"), symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    shutil.unpack_archive(wheel, packages, "zip")
    waiting = list(needs(kit_in(wheel)))
    for library in map(metadata.distribution, waiting):
        waiting += needs(library).keys() - set(waiting)
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            (packages / top).symlink_to(Path(library.locate_file(top)))
    return folder / "bin/python"


def test_a_student_needs_nothing_else(python, tmp_path):
    def said(*args, status=0, cwd=tmp_path):
        done = run(python, *args, cwd=cwd, env={"PYTHONPATH": ""}, input="")
        assert (done.returncode, done.stderr) == (status, ""), done.stdout
        return done.stdout

    said("-m", "chainrule", "start", ".")
    answers = definitions(LESSON) | {"grad_weights": "def grad_weights(dZ, A):\n    return dZ @ A.T / dZ.shape[1]"}
    (tmp_path / LESSON / "backprop.ipynb").write_text(notebook("%time 1", *answers.values()), encoding="utf-8")
    assert "divided by m" in said("-m", "chainrule", "check", status=1)
    assert "divided by m" in said("-m", "pytest", LESSON, status=1)
    assert "grad_weights" in said("-m", "chainrule", "hint")
    (tmp_path / LESSON / "own.csv").write_bytes("größe;art\n1;ä\n2;ö\n3;ä\n4;ö\n".encode("cp1252"))
    script = """
import importlib, pkgutil, chainrule.student, chainrule.teaching, python_calamine
for package in (chainrule.student, chainrule.teaching):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
import chainrule.bundles.classroom50, chainrule.commands.practice, chainrule.commands.status, chainrule.exams.form
chainrule.teaching.tabular.load_table("own.csv", label="art")
print(chainrule.practice())
"""
    assert said("-c", script, cwd=tmp_path / LESSON)


@pytest.mark.parametrize("command", ["grade", "build"])
def test_an_instructors_command_names_the_extra(python, command, course):
    (course / "source/00-warmup/private/built.json").unlink()
    done = run(python, "-m", "chainrule", command, "00-warmup", cwd=course, env={"PYTHONPATH": ""})
    assert (done.returncode, "Traceback" in done.stderr, "`instructor` extra" in done.stderr) == (2, False, True)
