"""The same assignment as a plain nbgrader course: the answers and assert cells, with no demo, scratch or chainrule."""

import json
import re
import shutil
from pathlib import Path

from benchmarks.scratch import literal
from benchmarks.timing import timed
from benchmarks.work import Class, Notebook
from chainrule.judge.criteria import Criteria

_LONGEST_ASSERT = 4000
"""In characters. Nobody types out the large cases, and a kernel takes seconds to read them."""
_SAME = """
def same(got, expected):
    if isinstance(expected, (list, tuple)):
        return all(same(*pair) for pair in zip(got, expected, strict=True))
    return np.shape(got) == np.shape(expected) and np.allclose(got, expected, atol=1e-4)
"""


def asserts(criteria: Criteria, name: str) -> list[str]:
    """The public cases. What a plain assert cannot judge is only called, or left out, which favours the peer."""
    exercise, lines = criteria.suite.exercises[name], []
    for case in [] if exercise.probe else criteria.public[name].cases:
        try:
            call = f"{name}({', '.join(map(literal, case.args.values()))})"
        except TypeError:
            continue
        line = call if exercise.judge else f"assert same({call}, {literal(case.expected)})"
        if len(line) <= _LONGEST_ASSERT:
            lines.append(line)
    return [*lines, "assert True" if exercise.file else f"assert {name.partition('.')[0]} is not None"]


def plain(notebook: Notebook, criteria: Criteria) -> Notebook:
    cells = []
    names = {f"check-{name.replace('.', '-')}": name for name in criteria.suite.exercises}
    for cell in notebook["cells"]:
        text, role = "".join(cell["source"]), cell["metadata"].get("nbgrader", {}).get("grade_id", "")
        if role in names:
            text = "\n".join(asserts(criteria, names[role]))
        elif cell["id"].startswith("scratch") or (cell["cell_type"] == "code" and re.search(r"(?m)^with demo", text)):
            continue
        elif cell["cell_type"] == "code" and "import numpy" in text:
            text = re.sub(r"from chainrule[\w.]* import (\([^)]*\)|.*)|import matplotlib.*", "", text)
            text += f"\nnp.seterr(all='ignore')\n{_SAME}"
        cells.append(cell | {"source": text})
    return notebook | {"cells": cells}


def pytest_module(notebook: Notebook, criteria: Criteria) -> str:
    blocks = []
    for cell in plain(notebook, criteria)["cells"]:
        role = cell["metadata"].get("nbgrader", {}).get("grade_id", "")
        if role.startswith("check-"):
            blocks.append(f"def test_{role[6:].replace('-', '_')}():\n    " + cell["source"].replace("\n", "\n    "))
        elif cell["cell_type"] == "code":
            blocks.append(cell["source"])
    return "\n\n".join(blocks)


def plain_course(root: Path, work: Class, count: int) -> Path:
    """A course with the assignment released, and `count` students' work collected."""
    shutil.rmtree(root, ignore_errors=True)
    id, name = work.source.id, work.source.notebook.name
    (source := root / "source" / id).mkdir(parents=True)
    (source / name).write_text(json.dumps(plain(json.loads(work.source.notebook.read_bytes()), work.criteria)))
    (root / "nbgrader_config.py").write_text("c = get_config()\nc.CourseDirectory.course_id = 'peer'\n")
    timed("nbgrader", "generate_assignment", id, cwd=root)
    released = {
        cell["id"]: cell["metadata"] for cell in json.loads((root / "release" / id / name).read_bytes())["cells"]
    }
    for student, notebook in work.notebooks(count):
        notebook = plain(notebook, work.criteria)
        notebook["cells"] = [cell | {"metadata": released[cell["id"]]} for cell in notebook["cells"]]
        work.hand_in(notebook, root / "submitted" / student / id)
    return root
