"""An instructor's term, with nbgrader's own commands."""

import csv
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from nbgrader_support import (
    QUESTION,
    RIGHT,
    WARMUP,
    WRONG,
    answered,
    append,
    cell,
    cells_of,
    grade,
    gradebook,
    mark_by_hand,
    nbgrader,
    stored_grades,
    totals,
    write_notebook,
)
from support import ROOT, chainrule

pytestmark = [
    pytest.mark.usefixtures("own_jupyter"),
    pytest.mark.filterwarnings("ignore:Object of type .* not in session"),
]
EXERCISE = '\n# %%\ndef twice(x):\n    """2x."""\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION\n'
CASES = """

@exercise(points=4, hints=["Add."])
def test_twice(draw):
    for n, m in draw.sizes(2):
        yield Case(x=draw.normal(n, m))
"""


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def table(path, key):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def test_a_term_from_release_to_export(course, tmp_path):
    from nbgrader.validator import Validator

    (exchange := tmp_path / "exchange").mkdir()
    append(course / "nbgrader_config.py", f"c.Exchange.root = {str(exchange)!r}\n")
    as_student = ["--course=chainrule", f"--Exchange.root={exchange}"]
    source = course / "source" / WARMUP

    def hand_in(student, answers):
        (home := tmp_path / student).mkdir(exist_ok=True)
        if not (path := home / WARMUP / "warmup.ipynb").exists():
            assert nbgrader(home, "fetch_assignment", WARMUP, *as_student) == 0
        write_notebook(path, answered(path, answers))
        assert nbgrader(home, "submit", WARMUP, *as_student, f"--student={student}") == 0

    def collect():
        """With times of our choosing: s003 and s004 are a day late."""
        assert nbgrader(course, "collect", WARMUP, "--update") == 0
        for student, day in {"s001": 6, "s002": 6, "s003": 7, "s004": 7}.items():
            stamp = course / "submitted" / student / WARMUP / "timestamp.txt"
            stamp.write_text(f"2025-11-0{day} 16:00:00.000000 UTC")

    append(source / "warmup.lesson.py", QUESTION)
    assert nbgrader(course, "generate_assignment", WARMUP) == nbgrader(course, "release_assignment", WARMUP) == 0
    released = contents(exchange / "chainrule/outbound" / WARMUP)
    assert released.keys() == {"warmup.ipynb", "test_warmup.py", "key.json"}
    assert not re.search(rb"SOLUTION|model answer|keepdims=True", released["warmup.ipynb"])

    hand_in("s001", RIGHT)
    hand_in("s002", WRONG)
    validated = Validator().validate(str(tmp_path / "s002" / WARMUP / "warmup.ipynb"))
    assert [each["source"] for each in validated["failed"]] == ["check(bell_prime)"]
    hand_in("s003", RIGHT | {"why": "YOUR ANSWER HERE"})
    hand_in("s004", RIGHT)
    collect()
    assert nbgrader(course, "db", "assignment", "add", WARMUP, "--duedate=2025-11-06 17:00:00 UTC") == 0
    assert nbgrader(course, "autograde", WARMUP) == 0
    assert totals(course, WARMUP) == {
        "s001": (3, ("why",)),
        "s002": (2, ("why",)),
        "s003": (3, ()),
        "s004": (3, ("why",)),
    }

    mark_by_hand(course, "s001", "why", 2)
    mark_by_hand(course, "s002", "why", 1.5, "Say which slopes.")
    mark_by_hand(course, "s004", "why", 1)
    with gradebook(course) as book:
        book.grant_extension(WARMUP, "s004", days=2)

    # After the release, one test is reweighted and an exercise is added.
    append(source / "warmup.lesson.py", EXERCISE)
    append(source / "test_warmup.py", CASES)
    suite = source / "test_warmup.py"
    suite.write_text(suite.read_text("utf-8").replace("@exercise(points=1,", "@exercise(points=2,"), "utf-8")
    assert nbgrader(course, "generate_assignment", WARMUP, "--force") == 0
    assert totals(course, WARMUP)["s001"][1] == ("check-twice",)
    hand_in("s001", RIGHT | {"answer-center": f"{RIGHT['answer-center']}\n\ndef twice(x):\n    return x + x"})
    collect()
    results = grade(course, WARMUP)
    assert totals(course, WARMUP) == {"s001": (10, ()), "s002": (3.5, ()), "s003": (4, ()), "s004": (5, ())}

    assert nbgrader(course, "generate_feedback", WARMUP) == nbgrader(course, "release_feedback", WARMUP) == 0
    assert len(contents(exchange / "chainrule/feedback")) == 4
    page = (course / "feedback/s002" / WARMUP / "warmup.html").read_text("utf-8")
    with gradebook(course) as book:
        diagnosis = book.find_comment("answer-bell_prime", "warmup", WARMUP, "s002").comment
    assert results["s002"]["exercises"][2]["mistake"]
    assert results["s002"]["exercises"][2]["message"].splitlines()[0] in diagnosis
    assert "Score: 3.5 / 10.0" in page and "Say which slopes." in page and "<code>bell_prime</code> (0/2)" in page
    for folder in (course / "feedback", course / "autograded", exchange):
        for name, content in contents(folder).items():
            assert "private" not in name and not re.search(rb"BEGIN SOLUTION|model answer", content), name

    assert nbgrader(course, "export") == 0
    exported = {student: float(row["score"]) for student, row in table(course / "grades.csv", "student_id").items()}
    assert exported == {"s001": 10, "s002": 3.5, "s003": 4, "s004": 5}
    append(course / "course.toml", "[late]\npercent_per_day = 10\n")
    assert (done := chainrule("export", WARMUP, cwd=course)).returncode == 0, done.stderr
    final = {student: float(row["score"]) for student, row in table(course / "graded/grades.csv", "student").items()}
    assert final == {"s001": 10, "s002": 3.5, "s003": 3, "s004": 5}


def test_generate_assignment_gives_what_build_gives_and_nothing_private(course):
    for private in course.glob("source/*/private/*.npz"):
        shutil.copy(private, private.parent.parent)
    (course / "assignments" / WARMUP / "notes.txt").write_text("left by hand")
    write_notebook(course / "source/midterm/paper.ipynb", [cell("the_answer = 1")])
    assert nbgrader(course, "generate_assignment", "midterm", "--force") == 1
    (course / "source/midterm/paper.ipynb").unlink()
    assert nbgrader(course, "generate_assignment", "*", "--force") == 0
    assert contents(course / "assignments") == contents(ROOT / "assignments")
    with gradebook(course) as book:
        assert [each.name for each in book.assignments] == sorted(p.parent.name for p in ROOT.glob("source/*/key.json"))


def test_a_plain_assignment_beside_the_lessons_can_gain_a_cell(course):
    source = course / "source/ps/ps.ipynb"
    answer = cell("### BEGIN SOLUTION\nx = 41\n### END SOLUTION", "x", solution=True)
    first = cell("### BEGIN HIDDEN TESTS\nassert x == 41\n### END HIDDEN TESTS", "first", points=1)
    write_notebook(source, [answer, first])
    assert nbgrader(course, "generate_assignment", "ps") == 0
    write_notebook(course / "submitted/s001/ps/ps.ipynb", answered(course / "assignments/ps/ps.ipynb", {"x": "x = 41"}))
    assert nbgrader(course, "autograde", "ps") == 0
    write_notebook(source, [answer, first, cell("assert x % 2", "second", points=2)])
    assert nbgrader(course, "generate_assignment", "ps", "--force") == nbgrader(course, "autograde", "ps") == 0
    assert "41" not in "".join(each["source"] for each in cells_of(course / "assignments/ps/ps.ipynb"))
    assert stored_grades(course) == {("s001", "ps", "first"): (1, False), ("s001", "ps", "second"): (2, False)}


def test_autograde_scores_damaged_work_as_grade_does(course, tmp_path):
    stubs = course / "assignments" / WARMUP / "warmup.ipynb"
    solved = answered(stubs, WRONG)
    work = {
        "stripped": (
            "warmup.ipynb",
            [{key: v for key, v in each.items() if key != "id"} | {"metadata": {}} for each in solved],
        ),
        "doubled": ("warmup.ipynb", solved + cells_of(stubs)),
        "reversed": ("warmup.ipynb", solved[::-1]),
        "renamed": ("Copy of hw (1).ipynb", solved),
        "truncated": ("warmup.ipynb", solved),
    }
    for student, (name, cells) in work.items():
        write_notebook(course / "submitted" / student / WARMUP / name, cells)
    (cut := course / "submitted/truncated" / WARMUP / "warmup.ipynb").write_bytes(cut.read_bytes()[:500])
    (script := course / "submitted/script" / WARMUP).mkdir(parents=True)
    (script / "mine.py").write_text("\n".join(["import numpy as np", *list(WRONG.values())[:3]]))
    scores = dict.fromkeys([*work, "script"], 2) | {"truncated": None}

    assert nbgrader(course, "autograde", WARMUP, "--student=renamed") == 0
    assert {key[0] for key in stored_grades(course)} == {"renamed"}
    assert (
        nbgrader(course, "autograde", WARMUP) == nbgrader(course, "autograde", WARMUP, "--student=doubled", "-f") == 0
    )
    assert table(course / "graded" / WARMUP / "grades.csv", "student").keys() == scores.keys()
    assert nbgrader(course, "generate_feedback", WARMUP) == nbgrader(course, "export") == 0
    exported = table(course / "grades.csv", "student_id")
    assert {student: float(row["score"]) if row["score"] else None for student, row in exported.items()} == scores
    directly = grade(course, WARMUP, "submitted", "--out", tmp_path / "out")
    assert {student: each["score"] for student, each in directly.items()} == scores


@pytest.fixture
def marked(tmp_path):
    """A small plain course, graded, with one manual mark."""
    cells = [cell("x = 1", "x", solution=True), cell("assert x == 1", "test", points=1)]
    cells += [cell("Because.", "why", "markdown", solution=True, points=2)]
    for folder in ("source", "submitted/s001", "submitted/s002"):
        write_notebook(tmp_path / folder / WARMUP / "warmup.ipynb", cells)
    grade(tmp_path, WARMUP)
    mark_by_hand(tmp_path, "s001", "why", 2, "Good.")
    return tmp_path, cells


def test_a_changed_answer_keeps_its_mark_and_goes_back_to_the_marker(marked):
    course, cells = marked
    write_notebook(course / "submitted/s001" / WARMUP / "warmup.ipynb", [*cells[:2], cells[2] | {"source": "No."}])
    grade(course, WARMUP)
    assert totals(course, WARMUP)["s001"] == (3, ("why",))
    shutil.copy(ROOT / "nbgrader_config.py", course)
    assert nbgrader(course, "export") == 0
    assert table(course / "grades.csv", "student_id")["s001"]["score"] == ""


def test_a_removed_cell_does_not_take_its_marks_along_unasked(marked):
    course, cells = marked
    before = stored_grades(course)
    write_notebook(course / "source" / WARMUP / "warmup.ipynb", [cells[0], cell("assert x", "new", points=5)])
    refused = chainrule("grade", WARMUP, cwd=course)
    assert refused.returncode == 2 and "--drop-marks" in refused.stderr
    assert stored_grades(course) == before
    grade(course, WARMUP, "--drop-marks")
    assert stored_grades(course) == {(student, "warmup", "new"): (5, False) for student in ("s001", "s002")}


def test_a_failure_halfway_leaves_the_gradebook_as_it_was(marked):
    course, cells = marked
    before = stored_grades(course)
    with closing(sqlite3.connect(course / "gradebook.db")) as database:
        database.execute("CREATE TRIGGER stop BEFORE UPDATE ON grade BEGIN SELECT RAISE(ABORT, 'disk full'); END")
    write_notebook(course / "source" / WARMUP / "warmup.ipynb", [*cells, cell("assert x", "new", points=5)])
    failed = chainrule("grade", WARMUP, cwd=course)
    assert failed.returncode == 2 and "disk full" in failed.stderr
    assert stored_grades(course) == before


def test_a_rerun_writes_only_what_is_missing(marked):
    course, _ = marked
    kept, deleted = (course / "autograded" / student / WARMUP / "warmup.ipynb" for student in ("s001", "s002"))
    before = stored_grades(course), kept.stat().st_mtime_ns, deleted.read_bytes()
    deleted.unlink()
    grade(course, WARMUP)
    assert (stored_grades(course), kept.stat().st_mtime_ns, deleted.read_bytes()) == before
    (course / "gradebook.db").unlink()
    grade(course, WARMUP)
    assert stored_grades(course) == before[0] | {("s001", "warmup", "why"): (None, True)}
