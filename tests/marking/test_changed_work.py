"""A mark, a notebook or a match speaks only of the work that it was made for."""

import json
import shutil
from contextlib import closing

import msgspec
import pytest
from sqlalchemy import func

from chainrule.course import Course
from chainrule.gradebook.models import tables, transaction
from chainrule.lms.filing import RECEIPT, Receipt, SubmissionFolder
from chainrule.lms.people import LmsIdentity
from chainrule.marking.classwork import Classwork
from marking_support import essay, finals, hand_in
from nbgrader_support import append, cell, grade, gradebook, nbgrader


def mark_in_formgrader(root, students, name="why", score=2):
    with gradebook(root) as book:
        for student in students:
            found = book.find_grade(name, "essay", "ps1", student)
            found.manual_score, found.needs_manual_grade = score, False
        book.db.commit()


def long_answer(last="they vanish.", picture="AAAA", code="double = lambda x: 2 * x"):
    more = (cell(text, kind="markdown") for text in ("The slopes multiply,", "", last))
    cells = essay("![sketch](attachment:image.png)", code, *more)
    cells[3]["attachments"] = {"image.png": {"image/png": picture}}
    return cells


def test_a_mark_is_for_the_whole_answer_that_its_marker_is_shown(root):
    changes = {"s002": {"last": "they explode."}, "s003": {"picture": "BBBB"}, "s004": {"code": "double = abs"}}
    for student in changes:
        hand_in(root, student, long_answer())
    grade(root, "ps1")
    mark_in_formgrader(root, changes)
    for student, change in changes.items():
        hand_in(root, student, long_answer(**change))
    grade(root, "ps1")
    grades = finals(root)
    assert [grades[student].cells["why"].score for student in changes] == [None, None, 2]
    with closing(Classwork(Course(root), "ps1")) as classwork:
        assert classwork.written(classwork.by_student["s002"])["why"][-1].source == "they explode."


def test_a_mark_with_the_short_digest_of_an_earlier_release_stands(root):
    mark_in_formgrader(root, ["s002"])
    with transaction(Course(root).db_url) as connection:
        shown = tables().chainrule_answer
        connection.execute(shown.update().values(digest=func.substr(shown.c.digest, 1, 12)))
    assert finals(root)["s002"].score == 2
    grade(root, "ps1")
    assert finals(root)["s002"].score == 2


def test_formgrader_is_not_left_showing_work_that_has_been_replaced(root):
    hand_in(root, "s002", essay("Another answer."))
    grade(root, "ps1", "submitted")
    assert not (root / "autograded" / "s002" / "ps1" / "essay.ipynb").exists()
    assert (root / "autograded" / "s003" / "ps1" / "essay.ipynb").exists()


def test_a_group_shares_a_mark_only_among_those_who_have_the_same_work(root):
    hand_in(root, "s003", essay("Mended by hand.", "def double(x):\n    return 0"))
    for student in ("s002", "s003"):
        receipt = Receipt(student=student, sender=LmsIdentity("", "", (student,)), group="Team")
        (root / "submitted" / student / "ps1" / RECEIPT).write_bytes(msgspec.json.encode(receipt))
    grade(root, "ps1")
    mark_in_formgrader(root, ["s002"], "test", 3)
    assert finals(root)["s003"].cells["test"].score == 0


def test_work_that_was_filed_again_under_another_id_counts_once(root):
    shutil.copytree(root / "submitted" / "s003", root / "submitted" / "s006")
    SubmissionFolder(root / "submitted", "s003", "ps1", None).vacate()
    grade(root, "ps1")
    expected = ["00123", "s002", "s004", "s005", "s006"]
    results = json.loads((root / "graded" / "ps1" / "results.json").read_bytes())["submissions"]
    assert [result["student"] for result in results] == list(finals(root)) == expected
    with closing(Classwork(Course(root), "ps1")) as classwork:
        assert sorted(classwork.by_student) == expected


@pytest.mark.slow
def test_a_run_that_graded_nobody_does_not_stop_nbgraders_export(root):
    shutil.rmtree(root / "graded" / "ps1")
    (root / "graded" / "ps1").mkdir()
    append(root / "nbgrader_config.py", 'c.ExportApp.plugin_class = "chainrule.gradebook.hooks.Export"\n')
    assert nbgrader(root, "export") == 0
    assert "s002" in (root / "grades.csv").read_text()
