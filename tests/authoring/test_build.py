"""`build` proves a lesson before it releases it, and never discards an edit."""

import json
import re

import pytest

from chainrule.authoring.build import build
from chainrule.course import Course
from chainrule.errors import UserError
from support import ROOT, chainrule, graded, run


class Warmup:
    def __init__(self, root):
        self.root, self.course = root, Course(root)
        self.source = self.course.sources()[0]
        self.released = self.course.released(self.source.id)

    def build(self, **options):
        return build(self.course, self.source, **options)

    def refused(self, match, **options):
        before = self.released.key.read_bytes(), self.released.notebook.read_bytes()
        with pytest.raises(UserError, match=match):
            self.build(**options)
        assert (self.released.key.read_bytes(), self.released.notebook.read_bytes()) == before


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def append(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n\n{text}")


@pytest.fixture
def warmup(course):
    return Warmup(course)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("warmup.lesson.py", "return -2 * x", "return 2 * x", "SymPy and the reference disagree"),
        ("private/formulas.py", "sp.exp(-(x**2))", "sp.exp(-(x**4))", "SymPy and the reference disagree"),
        ("warmup.lesson.py", "X - feature_means(X)", "X - feature_mean(X)", "the solution fails"),
        ("warmup.lesson.py", '(n, m).\n    """\n', '(n, m).\n    """\n    return X - X.mean(1)[:, None]\n', "stub"),
        ("test_warmup.py", '["Write down df/du and du/dx apart, then put them together."]', "[]", "hints"),
        ("private/mistakes.py", "X - X.mean()", "X - X.mean(1)[:, None]", "passes every case"),
        ("warmup.lesson.py", " or `sympy.diff`", "", "without sympy.diff. Say so in its docstring"),
        ("test_warmup.py", "without=BY_HAND", 'without=["numpy.dif"]', "each entry must be another exercise"),
        ("warmup.lesson.py", "return -2 * x", "return (x - x) / 1e-6 - 2 * x", "written without finite differences"),
    ],
)
def test_a_faulty_lesson_is_not_released(warmup, file, old, new, cause):
    edit(warmup.source.folder / file, old, new)
    warmup.refused(cause)


@pytest.mark.parametrize("side", ["lesson", "notebook"])
def test_an_edit_to_either_paired_file_reaches_the_other(warmup, side):
    edit(getattr(warmup.source, side), "Ten minutes", "Nine minutes")
    warmup.refused("out of date", check=True)
    warmup.build()
    for path in (warmup.source.lesson, warmup.source.notebook, warmup.released.notebook):
        assert "Nine minutes" in path.read_text(encoding="utf-8")
    warmup.build(check=True)
    assert warmup.build() == "up to date"


def test_an_edited_answer_is_proved_again_with_those_that_use_it(warmup):
    edit(warmup.source.lesson, "X.mean(axis=1, keepdims=True)", "X.sum(axis=1, keepdims=True) / X.shape[1]")
    assert "1 unchanged" in warmup.build()
    warmup.build(check=True)


def test_a_lesson_that_does_not_import_check_is_given_the_import(warmup):
    edit(warmup.source.lesson, "import check, demo", "import demo")
    warmup.build()
    assert "from chainrule import check" in warmup.released.notebook.read_text(encoding="utf-8")


def test_edits_to_both_paired_files_are_both_kept(warmup):
    edit(warmup.source.lesson, "Ten minutes", "Nine minutes")
    edit(warmup.source.notebook, "Ten minutes", "Eight minutes")
    warmup.refused("both edited")
    warmup.refused("both edited", force=True)
    assert "Eight minutes" in warmup.source.notebook.read_text(encoding="utf-8")


@pytest.mark.parametrize("file", ["assignments/00-warmup/warmup.ipynb", "solutions/warmup.py"])
def test_an_edit_to_a_generated_file_needs_force(warmup, file):
    edit(warmup.root / file, "The mean of each feature", "My own words")
    warmup.refused(re.escape(file), check=True)
    warmup.refused("was edited")
    warmup.build(force=True)
    assert "My own words" not in (warmup.root / file).read_text(encoding="utf-8")


def test_no_copy_of_the_lesson_is_released_and_withdrawn_data_goes(warmup):
    copies = ["warmup.lesson.py~", "#warmup.lesson.py#", "warmup.ipynb.orig", "warmup.html", "warmup.py", "old.txt"]
    for name in copies:
        (warmup.source.folder / name).write_bytes(warmup.source.lesson.read_bytes())
    (warmup.source.folder / "warmup.pdf").write_bytes(b"%PDF")
    (data := warmup.source.folder / "warmup.csv").write_text("1,2")
    before = {path.name for path in warmup.released.folder.iterdir()}
    warmup.build()
    assert {path.name for path in warmup.released.folder.iterdir()} == before | {data.name}
    data.unlink()
    warmup.build()
    assert not (warmup.released.folder / data.name).exists()


def test_the_authoring_guides_examples_build_in_a_new_assignment(course):
    guide = (ROOT / "docs/authoring.md").read_text(encoding="utf-8").partition("## Add an exercise without")[2]
    assert chainrule("new", "20-mine", cwd=course).returncode == 0
    append((folder := course / "source/20-mine") / "test_mine.py", "import numpy as np")
    append(folder / "mine.lesson.py", "# %%\nfrom collections.abc import Callable")
    for name, text in re.findall(r"`([\w./]+)`:\n\n```python\n(.*?)```", guide.partition("## Add a class")[0], re.S):
        append(folder / name.replace("backprop", "mine"), text)
    assert "4 exercises, 4 points" in build(Course(course), Course(course).sources()[-1])


@pytest.mark.slow
def test_the_authoring_guide_adds_an_exercise(course, tmp_path):
    guide = (ROOT / "docs/authoring.md").read_text(encoding="utf-8").partition("## Add an exercise")[2]
    pieces = re.findall(r"`([\w./]+)`:\n\n```python\n(.*?)```", guide.partition("\n## ")[0], re.S)
    assert sum(text.count("\n") for _, text in pieces) < 30
    for name, text in pieces:
        append(course / "source/05-backprop" / name, text)
    done = chainrule("build", "05-backprop", cwd=course)
    assert done.returncode == 0, done.stderr
    (work := tmp_path / "s001.py").write_text("def leaky_relu_prime(Z, a):\n    return (Z > 0) + a * (Z < 0)")
    exercises = graded("05-backprop", work, cwd=course)["s001"]["exercises"]
    assert [each["name"] for each in exercises if each["score"]] == ["leaky_relu_prime"]


PLAIN = """
import numpy as np
import pytest

@pytest.mark.points(2)
@pytest.mark.parametrize("x", [1.0, 3.0])
def test_slope_is_odd(student, x):
    assert student.bell_prime(np.array([x])) == pytest.approx(-student.bell_prime(np.array([-x])))
"""


def test_a_plain_pytest_function_counts_in_every_interface(warmup, tmp_path):
    append(warmup.source.suite, PLAIN)
    warmup.build()
    for formula, points in (("x", 2), ("x * x", 0)):
        (work := tmp_path / "s001.py").write_text(f"def bell_prime(x):\n    return {formula}")
        assert graded("00-warmup", work, cwd=warmup.root)["s001"]["score"] == points
        checked = chainrule("check", work, "--json", cwd=warmup.root)
        assert json.loads(checked.stdout)["submissions"][0]["score"] == points
        tested = run("pytest", warmup.released.folder, "-k", "odd", f"--work={work}", cwd=warmup.root)
        assert ("2 passed" if points else "2 failed") in tested.stdout


def test_a_cell_cannot_take_an_exercises_name(warmup):
    role = {"grade": True, "grade_id": "center", "locked": True, "points": 2, "schema_version": 3, "solution": False}
    append(warmup.source.lesson, f"# %% nbgrader={json.dumps(role)}\nassert bell_prime(1.0) < 0\n")
    warmup.refused("Give the cell another id")
