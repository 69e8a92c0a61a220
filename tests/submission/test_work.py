"""Which of a student's files counts."""

import json
import os
import random
import shutil

import pytest

from accidents import HELPER, LONE, OTHER_LESSON, STUB, WRONG, Accident, hand_in, instead, solved
from chainrule.result import Result
from chainrule.submission.work import MAX_TRIED, best_copy, open_work
from nbgrader_support import cell, grade, write_notebook
from support import ROOT, chainrule, graded

NAMES = ["f", "g", "h"]


def counted(folder):
    """Each answer that returns 1 earns a point."""

    def score(work):
        points = sum(text.endswith("1") for text in work.answers.values())
        return Result(student="", file=work.file, status="graded", score=points, max_score=3)

    with open_work(folder, NAMES) as work:
        return best_copy(work, score)[1]


@pytest.mark.parametrize("seed", range(40))
def test_the_best_of_the_most_complete_copies_counts_whatever_the_names_and_dates(tmp_path, seed):
    draw = random.Random(seed)
    files = draw.sample(["hw.py", "hw (1).py", "hw2.py", "hw10.py", "final.py"], draw.randint(2, 4))
    copies = {file: {name: draw.randrange(2) for name in draw.sample(NAMES, draw.randint(2, 3))} for file in files}
    for file, answers in copies.items():
        (tmp_path / file).write_text("".join(f"def {name}(): return {value}\n" for name, value in answers.items()))
        os.utime(tmp_path / file, (draw.randrange(10**9),) * 2)
    result = counted(tmp_path)
    chosen = copies[result.file]
    assert (len(chosen), result.score) == max((len(answers), sum(answers.values())) for answers in copies.values())
    differing = {file for file, answers in copies.items() if not answers.items() <= chosen.items()}
    named = {file for file in files for flag in result.flags if f" {file} " in f" {flag.text}"}
    assert named == (differing | {result.file} if differing else set())


def test_only_so_many_copies_are_graded_and_the_flag_says_so(tmp_path):
    for number in range(MAX_TRIED + 1):
        (tmp_path / f"hw{number}.py").write_text(f"def f(): return {number}")
    (flag,) = counted(tmp_path).flags
    assert f"hw{MAX_TRIED}.py (not graded)" in flag.text


def test_a_written_answer_makes_a_copy_more_complete(tmp_path):
    for file, text in {"hw.ipynb": "YOUR ANSWER HERE", "hw (1).ipynb": "Because."}.items():
        why = cell(text, "why", "markdown", solution=True, points=1)
        write_notebook(tmp_path / file, [cell("def f(): return 1"), why])
    result = counted(tmp_path)
    assert (result.file, result.flags) == ("hw (1).ipynb", [])


def test_grade_and_check_agree_on_the_better_copy_and_name_the_other(tmp_path):
    (folder := tmp_path / "class").mkdir()
    own = hand_in(folder, "s001", Accident({"try1.ipynb": solved(), "try2.ipynb": solved(WRONG)}))
    hand_in(folder, "s002", Accident({"draft2.ipynb": solved(**{LONE: STUB}), "draft1.ipynb": solved()}))
    first, second = graded("05-backprop", folder, "--unconfined").values()
    assert first["score"] == second["score"] == first["max_score"]
    assert not second["flags"]
    (flag,) = first["flags"]
    assert flag.startswith("try1.ipynb counts") and "try2.ipynb" in flag
    done = chainrule("check", own)
    assert done.returncode == 0 and flag in done.stdout


def test_an_nbgrader_assignments_copies_and_modules(tmp_path):
    def hand(folder, notebooks, module="def double(x):\n    return x + x\n"):
        for name, body in notebooks.items():
            answer = cell(f"def double(x):\n    {body}", "answer", solution=True)
            write_notebook(tmp_path / folder / "hw" / name, [answer, cell("assert double(3) == 6", "test", points=1)])
        (tmp_path / folder / "hw/given.py").write_bytes(module.encode())

    blank = "# YOUR CODE HERE\n    raise NotImplementedError()"
    hand("source", {"hw.ipynb": "### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"})
    hand("submitted/blank", {"hw.ipynb": blank}, "def double(x):\r\n    return x + x\r\n")
    hand("submitted/copies", {"hw.ipynb": "return x", "hw (1).ipynb": "return 2 * x"})
    hand("submitted/edited", {"hw.ipynb": "return 2 * x"}, "def double(x):\n    return 0\n")
    found = {
        student: (result["file"], result["score"], [flag["kind"] for flag in result["flag_details"]])
        for student, result in grade(tmp_path, "hw", "--unconfined").items()
    }
    assert found == {
        "blank": ("hw.ipynb", 0, []),
        "copies": ("hw (1).ipynb", 1, ["rival-copy"]),
        "edited": ("hw.ipynb", 1, ["replaced-module"]),
    }


def test_a_students_helper_and_another_lesson_are_no_rivals(tmp_path):
    files = {"hw.ipynb": instead(f"from mine import {LONE}"), "mine.py": HELPER, "other.ipynb": OTHER_LESSON}
    done = chainrule("check", "--json", cwd=hand_in(tmp_path, "own", Accident(files)))
    (result,) = json.loads(done.stdout)["submissions"]
    assert (done.returncode, result["file"], result["flags"]) == (0, "hw.ipynb", [])


def test_status_says_which_copy_it_read(tmp_path):
    folder = shutil.copytree(ROOT / "assignments/05-backprop", tmp_path / "05-backprop")
    (folder / "backprop.ipynb").write_text(solved(), encoding="utf-8")
    (folder / "backprop-Copy1.ipynb").write_text(solved(WRONG), encoding="utf-8")
    said = chainrule("status", cwd=tmp_path).stdout
    assert "backprop.ipynb counts, but there are other answers in backprop-Copy1.ipynb" in said


def test_the_suite_beside_its_key_is_not_read_as_work(tmp_path):
    (folder := tmp_path / "01-first").mkdir()
    for name in ("test_first.py", "test_mine.py"):
        (folder / name).write_text("def f(): return 1")
    (folder / "key.json").write_text("{}")
    with open_work(folder, NAMES) as work:
        assert (work.file, work.others) == ("test_mine.py", ())
