"""Simulated classes in which no two notebooks, and no two answers, are the same text."""

import base64
import json
import random
import runpy
import shutil
import textwrap
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scratch import sample_calls, scratch_cells
from chainrule.authoring.simulate import Simulator
from chainrule.course import Course, Source
from chainrule.gradebook.cells.items import load_criteria
from chainrule.student.checking import check_work, public_criteria
from chainrule.submission.cells import Cell
from chainrule.submission.parse import parse_cell
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.submission.work import Work

ROOT = Path(__file__).resolve().parents[1]
KINDS = ("a fifth wrong", "all right", "all wrong", "loops", "stored plots")
Notebook = dict[str, Any]
_WORDS = """the a each its slope gradient layer weight bias unit input output loss sum product sample batch step is
    shrinks grows flows stays meets because so when and through with near zero one small large early late""".split()  # noqa: SIM905


def _made_unique(code: str, rng: random.Random) -> str:
    """With a remark inside each definition, so that nothing which is known of one student's serves for another's."""
    lines = code.split("\n")
    for statement in parse_cell(code, 0).statements:
        if not statement.is_import:
            lines[(statement.node.end_lineno or 0) - 1] += f"  # Attempt {rng.random()}"
    return "\n".join(lines)


class Class:
    def __init__(self, course: Course, source: Source) -> None:
        self.source = source
        self.criteria = load_criteria(course.released(source.id))
        self._calls = sample_calls(self.criteria)
        self._simulator = Simulator(course, source)
        self._styles, self._wrong = defaultdict(list), defaultdict(list)
        for name, text in runpy.run_path(str(ROOT / "tests/answers" / f"{source.stem}.py"))["RIGHT"]:
            name, text = global_of(name), textwrap.dedent(text).strip()
            # Helpers of the same name in two answers would replace each other.
            alone = {bound for statement in parse_cell(text, 0).statements for bound in statement.binds} == {name}
            if alone and text not in self._styles.get(name, ()) and self._runs_with({name: text}, course):
                self._styles[name].append(text)
        for name, text in self._simulator.wrong:
            self._wrong[name].append(text)

    def _runs_with(self, answers: dict[str, str], course: Course) -> bool:
        """An answer that returns lists can be right alone, and still crash the notebook's later functions."""
        cells = self._simulator.notebook(answers)["cells"]
        program = Program([Cell(cell["cell_type"], cell["source"], number) for number, cell in enumerate(cells, 1)])
        return check_work(
            public_criteria(course.released(self.source.id)), Work("", program, self.source.private)
        ).passed

    def _answers(self, kind: str, number: int, rng: random.Random) -> dict[str, str]:
        answers = {}
        for name, texts in self._styles.items():
            loops = [text for text in texts if "for " in text]
            if kind == "loops" and loops:
                answers[name] = rng.choice(loops)
            elif rng.random() < 0.3:
                answers[name] = rng.choice(texts)
        slips = len(self._wrong) if kind == "all wrong" else 2 * (kind == "a fifth wrong" and number % 5 == 0)
        slipped = rng.sample(sorted(self._wrong), min(slips, len(self._wrong)))
        return answers | {name: rng.choice(self._wrong[name]) for name in slipped}

    def notebooks(self, count: int, kind: str = KINDS[0]) -> Iterator[tuple[str, Notebook]]:
        rng = random.Random(kind)
        for number in range(1, count + 1):
            notebook = self._simulator.notebook(self._answers(kind, number, rng))
            for cell in notebook["cells"]:
                if cell["cell_type"] == "code" and cell["metadata"].get("nbgrader", {}).get("solution"):
                    cell["source"] = _made_unique(cell["source"], rng)
                elif kind == "stored plots" and cell["source"].startswith("with demo"):
                    picture = {"image/png": base64.b64encode(rng.randbytes(150_000)).decode()}
                    cell["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": picture}]
                elif cell["cell_type"] == "markdown" and cell["metadata"].get("nbgrader", {}).get("solution"):
                    cell["source"] = " ".join(rng.sample(_WORDS, 25)).capitalize() + "."
            notebook["cells"] = [cell for given in notebook["cells"] for cell in self._with_scratch(given, rng)]
            yield f"s{number:03}", notebook

    def _with_scratch(self, cell: Notebook, rng: random.Random) -> Iterator[Notebook]:
        def added(text: str) -> Notebook:
            blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
            return blank | {"id": f"scratch-{rng.getrandbits(48):x}", "source": text}

        step, _, name = cell["metadata"].get("nbgrader", {}).get("grade_id", "").partition("-")
        if step == "answer" and name in self._wrong and rng.random() < 0.03:
            yield added(f"# First try, {rng.random()}\n{rng.choice(self._wrong[name])}")
        yield cell
        if step == "check" and name in self._calls:
            yield from map(added, scratch_cells(self._calls[name], rng))

    def with_helper(self, helper: str) -> Notebook:
        """Every answer calls `helper`, which this text defines."""
        answers = {name: f"def {name}(*args):\n    return helper([1.0])" for name in self.criteria.names}
        first = self.criteria.names[0]
        return self._simulator.notebook(answers | {first: f"{helper}\n\n\n{answers[first]}"})

    def hand_in(self, notebook: Notebook, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        (path := folder / self.source.notebook.name).write_text(json.dumps(notebook, indent=1), encoding="utf-8")
        for weights in (
            self.source.private / test.file for test in self.criteria.suite.exercises.values() if test.file
        ):
            jitter = np.random.default_rng(zlib.crc32(folder.name.encode()))
            with np.load(weights) as arrays:
                own = {name: array * jitter.normal(1, 1e-4) if array.ndim else array for name, array in arrays.items()}
            np.savez(folder / weights.name, **own)
        return path

    def write(self, folder: Path, count: int, kind: str = KINDS[0]) -> Path:
        shutil.rmtree(folder, ignore_errors=True)
        for student, notebook in self.notebooks(count, kind):
            self.hand_in(notebook, folder / student)
        return folder
