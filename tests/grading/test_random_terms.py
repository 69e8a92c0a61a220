"""Random terms, played against a model: every exported number is right, and everything that should be final is."""

import csv
import io
import os
import random
import shutil
import tempfile
import zipfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from chainrule.cli import main
from nbgrader_support import QUESTION, RIGHT, WARMUP, WRONG, answered, append, mark_by_hand, write_notebook
from support import ROOT

pytestmark = [pytest.mark.usefixtures("own_jupyter"), pytest.mark.filterwarnings("ignore:Object of type")]
SETTINGS = 'timezone = "UTC"\n[late]\npercent_per_day = 10\n[deadlines.warmup]\ndue = "2026-11-06 17:00"\n'
COLLECTED, BY_FOLDER = ("s001", "s002", "s003"), ("s004", "s005")
BLANK = "YOUR ANSWER HERE"


@dataclass(frozen=True)
class Work:
    right: bool
    text: str


works = st.builds(Work, st.booleans(), st.sampled_from([BLANK, "Because.", "Since."]))


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """The warm-up with a written question, built with `bell_prime` worth 1 point and worth 3."""
    root = tmp_path_factory.mktemp("builds")
    for folder in ("source/00-warmup", "assignments/00-warmup", "source/01-perceptron", "solutions"):
        shutil.copytree(ROOT / folder, root / "1" / folder)
    (root / "1/course.toml").write_text(SETTINGS)
    append(root / "1/source" / WARMUP / "warmup.lesson.py", QUESTION)
    shutil.copytree(root / "1", root / "3")
    suite = root / "3/source" / WARMUP / "test_warmup.py"
    suite.write_text(suite.read_text("utf-8").replace("@exercise(points=1,", "@exercise(points=3,"), "utf-8")
    for points in "13":
        assert main(["build", WARMUP, "--course", str(root / points)]) == 0
    return root


class Term(RuleBasedStateMachine):
    def __init__(self, builds):
        super().__init__()
        self.builds, self.home, self.clock = builds, Path(tempfile.mkdtemp()), count(1)
        self.course, self.points = shutil.copytree(builds / "1", self.home / "0"), 1
        self.work, self.days_late = {}, {}
        self.graded = set()
        """Those whose present work has been graded under the present points."""
        self.shown, self.marks = {}, {}
        """The text that formgrader shows, and the mark with the text that it is still good for."""

    def teardown(self):
        shutil.rmtree(self.home)

    def run(self, *args, within="."):
        with chdir(self.course / within), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
            status = main(list(map(str, args)))
        assert status in (0, 130), said.getvalue()
        return status

    def write(self, path, student, work):
        cells = answered(self.course / "assignments" / WARMUP / "warmup.ipynb", RIGHT if work.right else WRONG)
        for cell in cells:
            cell["source"] = work.text if cell["source"] == RIGHT["why"] else cell["source"]
        cells[0]["source"] += f"\n{next(self.clock)}"
        write_notebook(path, cells)
        self.work[student] = work
        self.graded.discard(student)

    @initialize(first=st.tuples(works, works))
    def start(self, first):
        for student, work in zip(COLLECTED, first):
            self.collect(student, work, False)
        self.grade("*", None)

    @rule(student=st.sampled_from(COLLECTED), work=works, late=st.booleans())
    def collect(self, student, work, late):
        self.write(path := self.home / "upload.ipynb", student, work)
        self.days_late[student] = max(self.days_late.get(student, 0), late)
        minute, second = divmod(next(self.clock), 60)
        when = f"2026-11-{6 + self.days_late[student]:02}-09-{minute:02}-{second:02}"
        with zipfile.ZipFile(self.home / "download.zip", "w") as download:
            download.writestr(f"Lab_{student}_attempt_{when}.txt", f"Name: Sim {student} ({student})\n")
            download.write(path, f"Lab_{student}_attempt_{when}_warmup.ipynb")
        self.run("collect", WARMUP, self.home / "download.zip")

    @rule(student=st.sampled_from(COLLECTED + BY_FOLDER), work=works)
    def edit_by_hand(self, student, work):
        if student in self.work:
            folder = self.course / "submitted" / student / WARMUP
            self.write(folder / "warmup.ipynb" if student in COLLECTED else self.loose(student), student, work)

    def loose(self, student):
        return self.course / f"from-{student}" / f"{student}.ipynb"

    @rule(student=st.sampled_from(BY_FOLDER), work=works)
    def grade_another_folder(self, student, work):
        self.write(self.loose(student), student, work)
        (stamp := self.course / "submitted" / student / WARMUP / "timestamp.txt").parent.mkdir(
            parents=True, exist_ok=True
        )
        stamp.write_text("2026-11-06 16:00")
        self.days_late[student] = 0
        self.run("grade", WARMUP, ".", "-j1", within=self.loose(student).parent)
        self.graded.add(student)

    @rule(chosen=st.sampled_from(["*", "*", "s001", "s002"]), writes=st.none() | st.integers(0, 8))
    def grade(self, chosen, writes):
        """With `writes`, Ctrl-C comes after that many files."""
        replace, written = Path.replace, count()

        def until_interrupted(path, target):
            if next(written) == writes:
                raise KeyboardInterrupt
            return replace(path, target)

        with patch.object(Path, "replace", until_interrupted):
            if self.run("grade", WARMUP, "--student", chosen, "-j1"):
                return
        for student in (student for student in COLLECTED if student in self.work and chosen in ("*", student)):
            self.graded.add(student)
            if student in self.marks and self.shown[student] != self.work[student].text:
                self.marks[student] = (self.marks[student][0], None)
            self.shown[student] = self.work[student].text

    @rule(student=st.sampled_from(COLLECTED), score=st.sampled_from([0, 0.5, 2]))
    def mark(self, student, score):
        if student in self.shown:
            mark_by_hand(self.course, student, "why", score)
            self.marks[student] = (score, self.shown[student])

    @rule()
    def change_the_points_and_rebuild(self):
        self.points = 4 - self.points
        shutil.copytree(self.builds / str(self.points), self.course, dirs_exist_ok=True)
        self.graded.clear()

    @rule()
    def edit_another_assignment(self):
        for path in ("solutions/perceptron.py", "source/01-perceptron/test_perceptron.py"):
            append(self.course / path, "# Edited.\n")

    @rule(seed=st.integers(0, 99))
    def copy_and_scramble_dates(self, seed):
        old, self.course = self.course, shutil.copytree(self.course, self.home / str(next(self.clock)))
        shutil.rmtree(old)
        dates = random.Random(seed)
        for path in sorted(self.course.rglob("*")):
            os.utime(path, (dates.uniform(1e9, 2e9),) * 2)

    def truth(self, student):
        """None while a person has yet to mark the present answer."""
        work = self.work[student]
        mark, text = self.marks.get(student, (0, BLANK))
        penalty = self.days_late[student] * (4 + self.points) / 10
        return round(2 + self.points * work.right + mark - penalty, 2) if text == work.text else None

    @invariant()
    def export_is_right(self):
        self.run("export", WARMUP, within="solutions")
        with (self.course / "graded/grades.csv").open(encoding="utf-8") as file:
            rows = {row["student"]: row for row in csv.DictReader(file)}
        assert rows.keys() == self.work.keys()
        for student, row in rows.items():
            assert row["status"] != "not submitted"
            if row["score"] or student in self.graded:
                assert (float(row["score"]) if row["score"] else None) == self.truth(student), row
                assert float(row["max_score"]) == 4 + self.points


def test_random_terms(builds):
    terms = int(os.environ.get("CHAINRULE_TEST_TERMS", 6))
    options = settings(max_examples=terms, stateful_step_count=16, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Term(builds), settings=options)


def test_an_interrupted_regrade_does_not_lend_an_old_mark_to_a_new_answer(builds):
    term = Term(builds)
    term.start([Work(True, "Because."), Work(False, BLANK)])
    term.mark("s001", 2)
    term.edit_by_hand("s001", Work(True, "Since."))
    for writes in range(4):
        term.grade("*", writes)
        term.export_is_right()
    term.teardown()
