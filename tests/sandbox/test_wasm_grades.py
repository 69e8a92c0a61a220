"""WebAssembly gives the grades that native workers give. CI takes a sample, and WASM_FULL=1 takes everything."""

import json
import os
import runpy
import sys
from textwrap import dedent

import pytest

from accidents import ACCIDENTS, hand_in
from chainrule.authoring.mistakes import load_mistakes
from chainrule.course import Limits
from chainrule.judge.scoring import Scorer
from chainrule.sandbox.forkserver import ForkServer
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.program import Program
from chainrule.submission.work import Work
from support import COURSE, ROOT, chainrule, copy_course, criteria

pytest.importorskip("deno")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="native workers need Linux")]
FULL = bool(os.environ.get("WASM_FULL"))
SOURCES = {source.id: source for source in COURSE.sources()}
SAMPLED_LESSONS = ["04-chain-rule", "08-convolution"]
SAMPLED_ACCIDENTS = """
loop allocation hoarded-memory recursion exit segfault top-show plots-inside ipython-display timed magics helper-run
written-module whole-lesson scipy overflow
"""

# Not every known mistake can be typed into a notebook, so both kinds of worker load them as a suite.
KNOWN = """
import pathlib, tempfile
from chainrule.authoring.mistakes import load_mistakes
from chainrule.course import Course, Source
from chainrule.suite.reference import load_solution

root = pathlib.Path(tempfile.mkdtemp(dir="."))
for name, text in {files!a}.items():
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text, "utf-8")
source = Source({id!r}, root / "source" / {id!r})
load_solution(Course(root), source)
MISTAKES = load_mistakes(source)
"""


def known_mistakes(source, folder):
    paths = [*ROOT.glob("solutions/*.py"), *source.private.glob("*.py")]
    files = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}
    (folder / "known.py").write_text(KNOWN.format(files=files, id=source.id), "utf-8")
    return folder / "known.py"


def answers(source):
    """Each other style and each known mistake, as its exercise and its code."""
    styles = ROOT / "tests/answers" / f"{source.stem}.py"
    yield from runpy.run_path(str(styles))["RIGHT"] if styles.exists() else []
    for index, mistake in enumerate(load_mistakes(source)):
        if "." not in mistake.exercise:
            yield mistake.exercise, f"{mistake.exercise} = sys.modules['chainrule_known'].MISTAKES[{index}].answer"


def verdicts(source, launcher):
    lesson = criteria(source.id)
    reference = Work("", Program(read_cells(source.notebook)), source.private)
    found = {("reference", result.name): result for result in Scorer(lesson, reference, launcher).results()}
    assert {result.status for result in found.values()} == {"passed"}
    imports = "import sys, numpy as np, sympy as sp" if lesson.suite.modules else "import sys, numpy as np"
    for exercise, code in list(answers(source))[:: 1 if FULL else 5]:
        work = Work("", Program([Cell("code", imports, 1), Cell("code", dedent(code), 2)]))
        (found[code, exercise],) = Scorer(lesson, work, launcher).results([exercise])
    return found


@pytest.mark.parametrize("id", SOURCES if FULL else SAMPLED_LESSONS)
def test_references_styles_and_known_mistakes(id, tmp_path):
    from chainrule.sandbox.wasm.launcher import WasmLauncher

    source, suite = SOURCES[id], criteria(id).suite
    loaded = {"suites": [suite.path, known_mistakes(source, tmp_path)], "modules": suite.modules}
    with ForkServer(Limits(), confined=False, **loaded) as server, WasmLauncher(Limits(), **loaded) as launcher:
        native, wasm = verdicts(source, server), verdicts(source, launcher)
    named = [result for result in native.values() if result.mistake in {known.id for known in load_mistakes(source)}]
    print(f"{id}: {len(native)} verdicts, of which {len(named)} name a known mistake")
    assert named
    assert {key: (result.score, result.mistake) for key, result in wasm.items()} == {
        key: (result.score, result.mistake) for key, result in native.items()
    }


def test_accidents(tmp_path):
    course = copy_course(tmp_path / "course", seconds=1)
    (folder := tmp_path / "class").mkdir()
    for name in ACCIDENTS if FULL else SAMPLED_ACCIDENTS.split():
        hand_in(folder, name, ACCIDENTS[name])

    def outcomes(sandbox):
        done = chainrule("grade", "05", folder, "--json", "--sandbox", sandbox, "--out", sandbox, cwd=course)
        assert done.returncode == 0, done.stderr
        return {
            result["student"]: (result["status"], [(item["score"], item["mistake"]) for item in result["exercises"]])
            for result in json.loads(done.stdout)["submissions"]
        }

    assert outcomes("wasm") == outcomes("native")
