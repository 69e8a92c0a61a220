"""The server's guards, rubrics, and the order of answers."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainrule.errors import UserError
from chainrule.gradebook.cells.source import Markers
from chainrule.grading.terms import Terms
from chainrule.marking.questions import Question, questions_in
from chainrule.marking.rubric import read_rubrics
from chainrule.marking.similar import similar_order
from marking_support import RUBRIC, essay, fetch, finals, hand_in, make_course, post, serving
from nbgrader_support import cell, grade, gradebook
from support import COURSE, ROOT


def change(link, student, name, **mark):
    (id,) = (listed["id"] for listed in post(link, "overview")["handIns"] if listed["name"] == student)
    (state,) = (shown["state"] for shown in post(link, "work", id=id)["cells"] if shown["name"] == name)
    return {"hand_in": id, "cell": name, "version": state["version"], **mark}


def test_only_the_secret_link_on_a_known_host_is_answered(root):
    with serving(root) as (_, link):
        base = link.rsplit("/", 2)[0]
        assert fetch(link)[0] == fetch(link.rstrip("/"))[0] == fetch(link, Host="localhost:9000")[0] == 200
        refused = [fetch(f"{base}/"), fetch(f"{base}/guess/"), fetch(f"{base}/guess/api/overview", b"{}")]
        refused += [fetch(link, Host="example.org")]
        refused += [fetch(f"{link}api/overview", b"{}", Origin=origin) for origin in ("http://127.0.0.1:1", "null")]
        assert [status for status, _, _ in refused] == [403] * 6
        id = change(link, "s005", "why")["hand_in"]
        assert fetch(f"{link}file?id={id}&name=scan.pdf")[2] == b"%PDF-1.4 scanned"
        assert fetch(f"{link}file?id={id}&name=../../../gradebook.db")[0] == 404
        assert fetch(f"{link}api/save", b"[")[0] == 400


def test_a_mark_is_stored_only_for_the_work_and_over_the_mark_that_were_shown(root):
    with serving(root) as (_, link):
        first, late = change(link, "00123", "why", score=2), change(link, "s003", "why", score=2)
        post(link, "save", changes=[first])
        post(link, "save", changes=[first])  # Sent again, because the reply was lost.
        assert "A gave this 2" in post(link, "save", 409, marker="B", changes=[first | {"score": 0}])["error"]
        with gradebook(root) as book:
            book.find_comment("why", "essay", "ps1", "s003").manual_comment = "From formgrader."
            book.db.commit()
        assert "formgrader" in post(link, "save", 409, changes=[late])["error"]

        override = change(link, "s002", "test", score=2)
        assert "reason" in post(link, "save", 400, changes=[override])["error"]
        post(link, "save", changes=[override | {"comment": "The idea is right."}])
        assert finals(root)["s002"].cells["test"].score == 2

        late = change(link, "s003", "why", score=2)
        hand_in(root, "s003", essay("Something else."))
        hand_in(root, "s002", essay("Why not.", "double = abs"))
        post(link, "save", 409, changes=[late])
        grade(root, "ps1")
        post(link, "save", 409, changes=[late])
        grades = finals(root)
        assert (grades["00123"].score, grades["s003"].score, grades["s002"].cells["test"].score) == (5, None, None)


def test_an_edit_of_the_rubrics_file_reaches_those_who_got_the_item(root):
    with serving(root) as (_, link):
        half = post(link, "question", question="why")["rubric"][1]
        post(link, "save", changes=[change(link, "00123", "why", item=half["id"], comment="Own words.")])
    added = 'version = 1\n[[questions.why]]\npoints = 2\ntext = "New."'
    (root / "rubrics" / "ps1.toml").write_text(
        RUBRIC.replace("points = 1", "points = 0.5").replace("version = 1", added)
    )
    with serving(root):
        scored = finals(root)["00123"].cells["why"]
    assert (scored.score, scored.comment) == (0.5, "Half of it.\n\nOwn words.")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "version = 1"),
        ("questions.why", "questions.how", "how is not one of the questions, which are: why"),
        ("points = 2", "points = 2.5", "item 1 of why: 2.5 points is not from 0 to 2"),
        ("points = 2", "points = nan", "not from 0 to 2"),
        ("points = 2", "pts = 2", "unknown field `pts`"),
        ('"Half of it."', "Half", "line 7"),
        ("Half of it.", "Misses it.", "same text"),
    ],
)
def test_a_faulty_rubric_is_refused_with_its_cause(tmp_path, old, new, message):
    (path := tmp_path / "ps1.toml").write_text(RUBRIC.replace(old, new), "utf-8-sig")
    with pytest.raises(UserError, match=message):
        read_rubrics(path, {"why": Question("why", "why", 2, None, None)})


@given(st.lists(st.text("ab ", max_size=6), max_size=30))
def test_the_order_has_each_answer_once(texts):
    assert sorted(similar_order(texts)) == list(range(len(texts)))


def test_answers_on_one_theme_come_together():
    chance = random.Random(0)
    themes = [number % 5 for number in range(250)]
    texts = [
        " ".join(f"{chance.choice([theme, theme, 'any'])}_{chance.randrange(15)}" for _ in range(20))
        for theme in themes
    ]
    ordered = [themes[index] for index in similar_order(texts)]
    assert sum(one != other for one, other in zip(ordered, ordered[1:])) < 15  # At random there are 200.


@pytest.mark.slow
def test_a_flag_that_is_dealt_with_comes_back_only_for_new_reasons(root):
    def is_flagged():
        (listed,) = (listed for listed in post(link, "overview")["handIns"] if listed["name"] == "s004")
        return listed["id"], listed["queues"].get("flags")

    (root / "submitted" / "s004" / "ps1" / "cut-off.ipynb").write_text('{"cells": [')
    grade(root, "ps1")
    with serving(root) as (_, link):
        id, flagged = is_flagged()
        assert flagged
        post(link, "flag", id=id, done=True, note="Asked them.")
        grade(root, "ps1", "--force")
        assert is_flagged() == (id, False)
        assert post(link, "work", id=id)["history"][-1]["comment"] == "Asked them."
        work = root / "submitted" / "s004" / "ps1" / "essay.ipynb"
        work.rename(work.with_stem("other"))
        grade(root, "ps1")
        assert is_flagged() == (id, True)


@pytest.mark.slow
def test_code_is_shown_with_its_plot_and_a_task_with_the_students_own_cells(tmp_path):
    def cells(plot, *own):
        task = cell("Explore.", "explore", "markdown", points=1, task=True, locked=True)
        return essay("Because.", "double = lambda x: 2 * x", cell(plot, "plot", points=2, solution=True), task, *own)

    root = make_course(tmp_path, cells("pass"))
    plot = "import matplotlib.pyplot as plt\nplt.plot([0, 1, 4])"
    hand_in(root, "s001", cells(plot, cell("My own idea.", kind="markdown")))
    grade(root, "ps1")
    with serving(root) as (_, link):
        id = change(link, "s001", "plot")["hand_in"]
        shown = {name: post(link, "deal", question=name, ids=[id])["html"][id] for name in ("plot", "explore")}
    assert "data:image/png" in shown["plot"] and "My own idea." not in shown["plot"]
    assert "My own idea." in shown["explore"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("rubrics/*.toml")), ids=lambda path: path.stem)
def test_a_shipped_rubric_covers_its_lessons_questions(path):
    questions = questions_in(Terms(COURSE, path.stem).notebooks, Markers())
    assert read_rubrics(path, questions).keys() == questions.keys()
