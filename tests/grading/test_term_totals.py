"""`chainrule term`."""

import csv
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainrule.cli import main
from chainrule.grading.weights import WeightGroup, weighted
from nbgrader_support import append, cell, write_notebook
from support import store_scores

WEIGHTS = """timezone = "UTC"
[weights.homework]
assignments = ["hw*"]
weight = 3
drop_lowest = 1
[weights.quizzes]
assignments = ["*-quiz"]
weight = 1
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "course.toml").write_text(WEIGHTS)
    for id in ("hw1", "hw2", "hw3", "hw1-quiz"):
        write_notebook(tmp_path / f"source/{id}/{id}.ipynb", [cell("assert True", "test", points=1)])
    store_scores(tmp_path, "hw1", {"s001": 10.0, "s002": 10.0, "s003": 10.0, "=1+1": 1.0})
    store_scores(tmp_path, "hw2", {"s001": 10.0, "s002": None}, out_of=20)
    store_scores(tmp_path, "hw3", {"s001": 8.0, "s002": 9.0})
    store_scores(tmp_path, "hw1-quiz", {"s001": 5.0, "s002": 10.0, "s003": 10.0})
    return tmp_path


def term(root, *fields, options=()):
    assert main(["term", *options, "--course", str(root)]) == 0
    with (root / "graded/term.csv").open(newline="") as file:
        return {row["student"]: tuple(map(row.get, fields)) for row in csv.DictReader(file)}


def test_weights_drops_and_what_is_unfinished(root, capsys):
    assert term(root, "status", "total", "so_far", "hw2", "missing") == {
        "s001": ("final", "80", "80", "50", ""),
        "s002": ("not final", "", "100", "not graded", ""),
        "s003": ("final", "62.5", "62.5", "0", "hw2 hw3"),
        "'=1+1": ("final", "3.75", "3.75", "0", "hw1-quiz hw2 hw3"),
    }
    said = capsys.readouterr().out
    assert "hw2, not graded (1)" in said and "Falling behind (2): =1+1, s003" in said


def test_an_open_extension_an_excuse_and_an_exam_to_come(root):
    append(root / "course.toml", '[deadlines.hw3]\ndue = "2020-01-01"\nextensions = { s003 = "2999-01-01" }\n')
    assert term(root, "total", "hw3")["s003"] == ("", "not due")
    assert main(["grade", "hw2", "--drop", "s002", "--course", str(root)]) == 0
    assert term(root, "total", "hw2")["s002"] == ("100", "excused")
    append(root / "course.toml", '[weights.exam]\nassignments = ["final"]\nweight = 4\n')
    assert term(root, "total", "so_far")["s001"] == ("", "80")


def test_a_student_who_handed_in_nothing_can_be_excused(root):
    assert main(["grade", "hw2", "--drop", "s003", "s03", "--course", str(root)]) == 2
    assert term(root, "hw2")["s003"] == ("0",)
    assert main(["grade", "hw2", "--drop", "s003", "--course", str(root)]) == 0
    assert term(root, "total", "hw2", "missing")["s003"] == ("100", "excused", "hw3")
    write_notebook(root / "submitted/s003/hw2/hw2.ipynb", [cell("assert True", "test", points=1)])
    assert term(root, "hw2")["s003"] == ("not graded",)


def test_a_student_on_the_roster_stays_when_excused_from_all_that_they_did(root):
    store_scores(root, "hw1", {"s004": 10.0, "s005": 10.0})
    assert main(["grade", "hw1", "--drop", "s004", "s005", "--course", str(root)]) == 0
    (root / "roster.csv").write_text("id\ns001\ns004\n")
    rows = term(root, "hw1", "missing", options=["--roster", str(root / "roster.csv")])
    assert rows["s004"] == ("excused", "hw1-quiz hw2 hw3")
    assert "s005" not in rows


def test_work_that_waits_is_never_read_as_a_low_total(root):
    store_scores(root, "hw1", {"s004": 10.0}, written=2)
    assert term(root, "so_far", "hw1", "concerns")["s004"] == (
        "",
        "needs marking",
        "Nothing handed in for hw1-quiz, hw2, hw3.",
    )


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('assignments = ["hw?"]\nweight = 1', "hw1 fits the weights of homework and more"),
        ('assignments = ["hw1"]\nweight = nan', "weight"),
        ('assignments = ["hw1"]\nweight = 1\ndrop = 1', "unknown field `drop`"),
    ],
)
def test_bad_weights_are_named(root, capsys, more, message):
    append(root / "course.toml", f"[weights.more]\n{more}\n")
    assert main(["term", "--course", str(root)]) == 2
    assert message in capsys.readouterr().err


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6), st.integers(0, 7))
def test_dropping_gives_the_best_mean_that_can_be_had(shares, drops):
    by_id = {str(index): share for index, share in enumerate(shares)}
    best = max(map(fmean, combinations(shares, max(1, len(shares) - drops))))
    groups = [WeightGroup("some", list(by_id), 2, drops), WeightGroup("later", ["exam"], 5)]
    assert weighted(groups, by_id) == pytest.approx(best)
