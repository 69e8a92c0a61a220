"""`--sheet` and `--read`, on plain nbgrader work, lessons, exams and groups."""

import shutil
from contextlib import chdir

import msgspec
import pytest

from chainrule.cli import main
from chainrule.lms.filing import RECEIPT, Receipt
from chainrule.lms.people import LmsIdentity
from marking_support import essay, finals, hand_in, rows_of, save_rows
from nbgrader_support import QUESTION, RIGHT, WARMUP, answered, append, grade, gradebook, write_notebook
from support import chainrule


def mark(root, *arguments, assignment="ps1"):
    with chdir(root):
        return main(["mark", assignment, *arguments])


def sheet(root, assignment="ps1"):
    assert mark(root, "--sheet", "marks.csv", assignment=assignment) == 0
    return rows_of(root / "marks.csv")


def read(root, rows, assignment="ps1", **options):
    save_rows(root / "marks.csv", rows, **options)
    return mark(root, "--read", "marks.csv", assignment=assignment)


def test_a_sheet_lists_what_waits_and_takes_it_back_as_excel_saves_it(root):
    rows = sheet(root)
    assert list(rows[0]) == ["student", "question", "answer", "max", "score", "comment"]
    waiting = [("00123", "why"), ("s002", "why"), ("s003", "why"), ("s005", "why"), ("s005", "test")]
    assert [(row["student"], row["question"]) for row in rows] == waiting
    assert rows[2]["answer"].startswith("'=HYPERLINK")
    rows = [row | {"student": row["student"].lstrip("0"), "score": "1,5", "comment": "Très bien"} for row in rows]
    assert read(root, rows, encoding="cp1252", delimiter=";") == 0
    grades = finals(root)
    assert {id: grade.score for id, grade in grades.items()} == {
        "00123": 4.5,
        "s002": 1.5,
        "s003": 4.5,
        "s004": 3,
        "s005": 3,
    }
    assert grades["s005"].cells["test"].comment == "Très bien"
    with gradebook(root) as book:
        assert book.find_grade("why", "essay", "ps1", "s003").manual_score == 1.5
        assert book.find_comment("why", "essay", "ps1", "s003").manual_comment == "Très bien"
    assert sheet(root) == []
    assert "Très bien".encode("cp1252") in (root / "marks.old1.csv").read_bytes()


@pytest.mark.parametrize(
    "fault",
    [{"score": "3"}, {"score": "-1"}, {"score": "nan"}, {"student": "s999"}, {"question": "how"}, {"answer": "Other"}]
    + [{"score": "", "comment": "Good"}, {"max": "5"}, {"student": "00123", "score": "2"}],
)
def test_a_bad_row_changes_nothing(root, fault, capsys):
    first, second, *_ = sheet(root)
    assert read(root, [first | {"score": "1"}, second | {"score": "1"} | fault]) == 2
    assert "marks.csv, line 3" in capsys.readouterr().err
    assert finals(root)["00123"].score is None


def test_a_row_is_refused_once_its_answer_has_changed_or_formgrader_has_marked_it(root, capsys):
    rows = [row | {"score": "2"} for row in sheet(root)]
    hand_in(root, "s002", essay("The slopes of the sigmoid are large, and they multiply."))
    hand_in(root, "s003", essay("σ"))
    assert read(root, rows[1:2]) == 2
    grade(root, "ps1")
    with gradebook(root) as book:
        found = book.find_grade("why", "essay", "ps1", "00123")
        found.manual_score, found.needs_manual_grade = 1, False
        book.db.commit()
    capsys.readouterr()
    assert read(root, rows) == 2
    problems = capsys.readouterr().err
    assert problems.count("The answer has changed") == 2 and "formgrader has given this 1" in problems


def test_a_group_has_one_row_and_every_member_gets_the_mark(root):
    shutil.copytree(root / "submitted" / "s003", root / "submitted" / "s006")
    for student in ("s003", "s006"):
        receipt = Receipt(student=student, sender=LmsIdentity("", "", (student,)), group="Team")
        (root / "submitted" / student / "ps1" / RECEIPT).write_bytes(msgspec.json.encode(receipt))
    grade(root, "ps1")
    (row,) = (row for row in sheet(root) if row["student"] in ("s003", "s006"))
    assert read(root, [row | {"score": "2"}]) == 0
    with gradebook(root) as book:
        assert [book.find_grade("why", "essay", "ps1", id).manual_score for id in ("s003", "s006")] == [2, 2]


def test_answers_that_grading_did_not_keep_are_read_from_the_work(root):
    kept = sheet(root)
    shutil.rmtree(root / "graded" / "ps1" / "answers")
    assert sheet(root) == kept


@pytest.mark.slow
def test_a_lesson_is_marked_after_its_source_is_deleted(course):
    append(course / "source" / WARMUP / "warmup.lesson.py", QUESTION)
    assert chainrule("build", WARMUP, cwd=course).returncode == 0
    write_notebook(course / "in" / "s001.ipynb", answered(course / "assignments" / WARMUP / "warmup.ipynb", RIGHT))
    write_notebook(course / "in" / "s002.ipynb", answered(course / "assignments" / WARMUP / "warmup.ipynb", RIGHT))
    automatic = grade(course, WARMUP, "in")["s001"]["score"]
    shutil.rmtree(course / "in")
    row = next(row for row in sheet(course, WARMUP) if row["question"] == "why")
    assert row["answer"] == RIGHT["why"]
    assert read(course, [row | {"score": "1"}], WARMUP) == 0
    assert finals(course, WARMUP)["s001"].earned == automatic + 1


@pytest.mark.slow
def test_an_exam_that_cannot_be_read_is_scored_part_by_part(course):
    (course / "roster.csv").write_text("id\ns001\ns002\n")
    assert chainrule("exam", "midterm", "--roster", "roster.csv", "--out", "papers", cwd=course).returncode == 0
    (course / "in").mkdir()
    shutil.copy(course / ".chainrule/exams/midterm/staff/solutions/s001.ipynb", course / "in")
    (course / "in" / "s002.pdf").write_bytes(b"%PDF")
    grade(course, "midterm", "in")
    assert read(course, [row | {"score": row["max"]} for row in sheet(course, "midterm")], "midterm") == 0
    grade(course, "midterm", "in", "--force")
    assert [final.score for final in finals(course, "midterm").values()] == [30, 30]
