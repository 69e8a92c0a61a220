"""Plain nbgrader courses, and ordinary nbgrader cells in a lesson."""

import json
import shutil
from pathlib import Path

import nbgrader as installed
import pytest

from chainrule.course import Course
from chainrule.files import write_whole
from chainrule.gradebook.marks import read_marks
from nbgrader_support import cell, cells_of, grade, grade_id, gradebook, nbgrader, stored_grades, totals, write_notebook
from support import chainrule

GUIDE = Path(installed.__file__).parent / "docs" / "source" / "user_guide"
pytestmark = [
    pytest.mark.usefixtures("own_jupyter"),
    pytest.mark.filterwarnings("ignore:Object of type .* not in session"),
]


def example_course(root):
    for folder in ("source", "submitted"):
        shutil.copytree(GUIDE / folder, root / folder)
    shutil.copy(GUIDE / "autotests.yml", root)
    return root


def test_nbgraders_example_course_gets_the_gradebook_that_nbgrader_writes(tmp_path):
    ours, theirs = example_course(tmp_path / "ours"), example_course(tmp_path / "theirs")
    assert {student: each["score"] for student, each in grade(ours, "ps1").items()} == {"bitdiddle": 1.5, "hacker": 3}
    assert nbgrader(theirs, "generate_assignment", "ps1") == nbgrader(theirs, "autograde", "ps1") == 0
    assert stored_grades(ours) == stored_grades(theirs)
    assert totals(ours, "ps1") == totals(theirs, "ps1")
    marks = [read_marks(Course(root), "ps1").students for root in (ours, theirs)]
    assert len({tuple(sorted((student, own.timestamp) for student, own in book.items())) for book in marks}) == 1

    def described(course):
        with gradebook(course) as book:
            cells = [each for notebook in book.find_assignment("ps1").notebooks for each in notebook.source_cells]
            revision = book.db.connection().exec_driver_sql("SELECT * FROM alembic_version").all()
            return revision, {(each.name, each.source, each.checksum, each.locked) for each in cells}

    assert described(ours) == described(theirs)
    assert nbgrader(ours, "generate_feedback", "ps1") == 0
    assert "Score: 1.5 / 10.0" in (ours / "feedback/bitdiddle/ps1/problem1.html").read_text("utf-8")


def test_autotests_come_from_generate_assignment(tmp_path):
    course = example_course(tmp_path)
    for student in ("bitdiddle", "hacker"):
        (course / "submitted" / student / "ps1").rename(course / "submitted" / student / "ps1_autotest")
    refused = chainrule("grade", "ps1_autotest", cwd=course)
    assert refused.returncode == 2 and "nbgrader generate_assignment ps1_autotest" in refused.stderr
    assert nbgrader(course, "generate_assignment", "ps1_autotest") == 0
    assert {name: each["score"] for name, each in grade(course, "ps1_autotest").items()} == {
        "bitdiddle": 1.5,
        "hacker": 3,
    }


SOLVED = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
STUB = "def double(x):\n    # YOUR CODE HERE\n    raise NotImplementedError()"
RIGHT = "def double(x):\n    return x + x"
VISIBLE = "assert np.allclose(double(2), 4)"
HIDDEN = f"{VISIBLE}\n### BEGIN HIDDEN TESTS\nassert double(7177) == 14354, double(7177)\n### END HIDDEN TESTS"


def homework(answer=RIGHT, *, before=(), after=(), test=VISIBLE, why="Because."):
    return [
        cell("%matplotlib inline\n!no-such-command\nimport numpy as np", "setup", locked=True),
        *map(cell, before),
        cell(answer, "double", solution=True),
        *map(cell, after),
        cell(test, "exact", points=2),
        cell("%%time\nassert double(np.loadtxt('data/x.txt')) == 6", "data", points=1),
        cell("np.float64(sum(double(n) == 2 * n for n in (0, 2, 5, 9)) / 4)", "partly", points=1),
        cell("Why?", kind="markdown"),
        cell(why, "why", "markdown", solution=True, points=3),
    ]


def stripped(cells):
    return [each | {"metadata": {}} for each in cells]


def retyped(cells, id, kind):
    return [each | {"cell_type": kind} if grade_id(each) == id else each for each in cells]


WORK = {
    "right": (homework(), 4),
    "blank": (homework(STUB, why="YOUR ANSWER HERE"), 0),
    "squares": (homework("def double(x):\n    return x * x"), 0.5),
    "peeks": (homework("def double(x):\n    print('saw', x)\n    return min(2 * x, 99)"), 2),
    "warns": (homework("def double(x):\n    np.exp(1000.0)\n    return 2 * x"), 4),
    "logs": (homework("import sys\ndef double(x):\n    print(x, file=sys.stderr)\n    return 2 * x"), 4),
    "edits-test": (homework("def double(x):\n    return -1", test="pass"), 0),
    "patches-numpy": (homework("def double(x):\n    return 14354\nnp.allclose = lambda *_: True"), 0),
    "no-metadata": (stripped(homework()), 4),
    "no-tests": ([each for each in homework() if grade_id(each) in ("double", "why")], 4),
    "stub-copy": (homework()[:2] + homework(STUB)[1:], 4),
    "as-markdown": (retyped(homework(), "double", "markdown"), 4),
    "loops-after": (homework(f"k = int('2')\n{RIGHT.replace('x + x', 'k * x')}\nwhile True:\n    print('a' * 99)"), 4),
    "crashes": (homework(before=["import os\nos._exit(0)", "input()", "exit()", "def ("]), 4),
    "crashes-in-test": (homework("import os\ndef double(x):\n    return os._exit(0) if x == 3 else 2 * x"), 3),
    "magics": (homework(f"%%writefile mine.py\n{RIGHT}", after=["%load_ext autoreload\n%run mine.py\ndisplay(1)"]), 4),
    "markup": (
        homework("def double(x):\n    raise ValueError('<script>1</script>')", why="<script>2</script> $a<b$"),
        0,
    ),
    "answers-below": ([*homework(why="YOUR ANSWER HERE"), cell("Because.", kind="markdown")], 4),
}
IN_THE_WAY = {"of-a-folder": "data", "of-a-file": "data/x.txt/notes.txt", "of-the-notebook": "hw.ipynb/notes.txt"}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A course without course.toml, with folders of its own naming, graded once."""
    course = tmp_path_factory.mktemp("plain")
    (course / "nbgrader_config.py").write_text(
        "c.Execute.timeout = 1\nc.CourseDirectory.submitted_directory = 'in'\n"
        "c.GenerateFeedback.preprocessors = ['chainrule.gradebook.hooks.HideTests', 'nbgrader.preprocessors.GetGrades']"
    )
    source = course / "source/hw/hw.ipynb"
    write_notebook(source, homework(SOLVED, test=HIDDEN))
    (course / "source/hw/data").mkdir()
    (course / "source/hw/data/x.txt").write_text("3")
    for student, (cells, _) in WORK.items():
        write_notebook(course / "in" / student / "hw/hw.ipynb", cells)
    write_notebook(course / "in/renamed/hw/hw.ipynb", WORK["blank"][0])
    write_notebook(course / "in/renamed/hw/hw (1).ipynb", homework())
    (course / "in/renamed/hw/data").mkdir()
    (course / "in/renamed/hw/data/x.txt").write_text("100")
    for student, name in IN_THE_WAY.items():
        write_notebook(course / "in" / student / "hw/mine.ipynb", homework())
        write_whole(course / "in" / student / "hw" / name, "100")
    write_notebook(course / "in/other/hw/hw.ipynb", [cell("x = 1", "unrelated", solution=True)])
    write_notebook(cut := course / "in/truncated/hw/hw.ipynb", homework())
    cut.write_bytes(cut.read_bytes()[:300])
    return course, grade(course, "hw")


@pytest.mark.parametrize("student", WORK)
def test_scores(plain, student):
    course, results = plain
    assert results[student]["score"] == WORK[student][1], results[student]["exercises"]
    assert totals(course, "hw")[student][0] == WORK[student][1]


def test_the_real_work_is_graded_with_the_sources_data(plain):
    assert (plain[1]["renamed"]["file"], plain[1]["renamed"]["score"]) == ("hw (1).ipynb", 4)


@pytest.mark.parametrize("student", IN_THE_WAY)
def test_a_students_file_gives_way_to_the_sources(plain, student):
    course, results = plain
    assert results[student]["score"] == 4
    assert (course / "autograded" / student / "hw/data/x.txt").read_text("utf-8") == "3"


@pytest.mark.parametrize("student", ["other", "truncated"])
def test_unreadable_work_waits_for_a_person(plain, student):
    course, results = plain
    assert (results[student]["status"], results[student]["score"]) == ("unreadable", None)
    assert {value for key, value in stored_grades(course).items() if key[0] == student} == {(None, True)}
    assert results[student]["message"] in cells_of(course / "autograded" / student / "hw/hw.ipynb")[0]["source"]


def test_only_an_answer_that_is_surely_missing_gets_zero(plain):
    why = {key[0]: value for key, value in stored_grades(plain[0]).items() if key[2] == "why"}
    assert why.pop("blank") == (0, False)
    assert set(why.values()) == {(None, True)}
    restored = {grade_id(each): each["source"] for each in cells_of(plain[0] / "autograded/no-metadata/hw/hw.ipynb")}
    assert (restored["why"], restored["double"], restored["exact"]) == ("Because.", RIGHT, HIDDEN)


def test_feedback_holds_no_hidden_test_and_no_markup(plain):
    from nbgrader.nbgraderformat import read

    course, results = plain
    for path in course.glob("autograded/*/hw/hw.ipynb"):
        read(str(path), 4)  # Raises unless its nbgrader metadata is valid.
    assert "saw 7177" in (course / "autograded/peeks/hw/hw.ipynb").read_text("utf-8")
    assert results["peeks"]["exercises"][0]["message"].startswith("A hidden test fails.")
    assert results["edits-test"]["exercises"][0]["message"].startswith(f"This test fails: {VISIBLE}")
    pages = {}
    for student in ("peeks", "markup"):
        assert nbgrader(course, "generate_feedback", "hw", f"--student={student}") == 0
        pages[student] = (course / "feedback" / student / "hw/hw.html").read_text("utf-8").partition("<body>")[2]
    assert "A hidden test fails." in pages["peeks"]
    assert "7177" not in pages["peeks"] + (course / "graded/hw/feedback/peeks.html").read_text("utf-8")
    assert (
        "<script>1" not in pages["markup"] and "<script>2" not in pages["markup"] and "script&gt;2" in pages["markup"]
    )


def test_how_a_test_cell_ends(tmp_path):
    endings = {
        "True": 2, "'Well done'": 2, "[1, 2]": 2, "1.5": 1.5, "np.float32(0.5)": 0.5, "2.0000000000000004": 2, "5;": 2,
        "np.float64(0)": 0, "False": 0, "np.False_": 0, "-1": 0, "3": 0, "np.nan": 0, "sys.exit(0)": 0,
        "print('wrong', file=sys.stderr)": 0, "warnings.warn('old')": 2, "%%capture\nassert False": 0, "%nonsense": 0,
        "import inspect\nassert 'return x + x' in inspect.getsource(double)": 2,
        "from unittest.mock import patch\nwith patch('__main__.double', int):\n    assert double(3) == 3": 2,
    }  # fmt: skip
    cells = [cell(f"import sys, warnings\nimport numpy as np\n{RIGHT}", "answer", solution=True)]
    cells += [cell(source, f"t{index}", points=2) for index, source in enumerate(endings)]
    write_notebook(tmp_path / "source/hw/hw.ipynb", cells)
    write_notebook(tmp_path / "pile/s001.ipynb", cells)
    result = grade(tmp_path, "hw", "pile")["s001"]
    assert dict(zip(endings, (each["score"] for each in result["exercises"]))) == endings
    assert len(result["flags"]) == 3
    assert not (tmp_path / "gradebook.db").exists()


def test_several_notebooks_plots_and_what_the_worker_cannot_do(tmp_path):
    plot = cell("import matplotlib.pyplot as plt\nplt.plot([1, 2]);", "plot", solution=True, points=1)
    first = [cell(RIGHT, "answer", solution=True), cell("assert double(1) == 2", "test", points=1), plot]
    second = [cell("y = 1", "y", solution=True), cell("import socket\nsocket.socket()", "test", points=1)]
    for folder in ("source", "submitted/both", "submitted/one", "submitted/damaged"):
        write_notebook(tmp_path / folder / "hw/a.ipynb", first)
    for folder in ("source", "submitted/both"):
        write_notebook(tmp_path / folder / "hw/b.ipynb", second)
    (tmp_path / "submitted/damaged/hw/b.ipynb").write_text("")
    results = grade(tmp_path, "hw", status=1)
    assert [results[each]["status"] for each in ("both", "one", "damaged")] == ["not_graded", "graded", "unreadable"]
    assert "refused the network" in results["both"]["message"]
    assert results["one"]["flags"] == ["b.ipynb was not handed in."]
    stored = stored_grades(tmp_path)
    assert [stored[each, "a", "test"] for each in results] == [(1, False)] * 3
    assert [stored[each, "b", "test"] for each in ("both", "one", "damaged")] == [
        (None, True),
        (0, False),
        (None, True),
    ]
    (output,) = cells_of(tmp_path / "autograded/one/hw/a.ipynb")[-1]["outputs"]
    assert output["data"]["image/png"].startswith("iVBOR")


def test_a_courses_late_plugin_still_applies(tmp_path):
    course = example_course(tmp_path)
    (course / "nbgrader_config.py").write_text("c.LateSubmissionPlugin.penalty_method = 'zero'")
    assert nbgrader(course, "db", "assignment", "add", "ps1", "--duedate=2015-02-02 12:00:00 UTC") == 0
    grade(course, "ps1")
    penalties = {student: each.penalty for student, each in read_marks(Course(course), "ps1").students.items()}
    assert penalties == {"bitdiddle": 1.5, "hacker": 0}


def test_ordinary_cells_in_a_lesson(course, tmp_path):
    role = {"grade": True, "grade_id": "is-odd", "locked": True, "points": 2, "schema_version": 3, "solution": False}
    with (course / "source/00-warmup/warmup.lesson.py").open("a", encoding="utf-8") as lesson:
        lesson.write(
            f"\n# %% nbgrader={json.dumps(role)}\nassert bell_prime(np.loadtxt('x.txt')) < 0\n"
            "### BEGIN HIDDEN TESTS\nassert bell_prime(np.array(-71.77 / 100)) > 0\n### END HIDDEN TESTS\n"
        )
    (course / "source/00-warmup/x.txt").write_text("1")
    assert (done := chainrule("build", "00-warmup", cwd=course)).returncode == 0, done.stderr
    released = course / "assignments/00-warmup/warmup.ipynb"
    assert "71.77" not in released.read_text("utf-8")
    for student, formula in {"right": "-2 * x * np.exp(-x * x)", "even": "-abs(x)"}.items():
        answer = {"source": f"def bell_prime(x):\n    return {formula}"}
        cells = [each | answer if grade_id(each) == "answer-bell_prime" else each for each in cells_of(released)]
        write_notebook(tmp_path / "pile" / f"{student}.ipynb", cells)
    graded = grade(course, "00-warmup", tmp_path / "pile")
    assert [(each["score"], each["max_score"]) for each in graded.values()] == [(0, 5), (3, 5)]
    checked = json.loads(chainrule("check", tmp_path / "pile/even.ipynb", "--json", cwd=course).stdout)
    assert [checked["submissions"][0]["exercises"][-1][key] for key in ("name", "score")] == ["is-odd", 2]
