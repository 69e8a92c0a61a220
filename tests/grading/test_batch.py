"""Nothing is lost, and nothing is graded twice."""

import csv
import html
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import pytest

from chainrule.cli import main
from chainrule.grading.grader import Grader
from chainrule.grading.terms import Terms
from chainrule.submission.find import Submission
from nbgrader_support import cell, write_notebook
from support import COURSE, ROOT, chainrule, definitions, graded, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
RIGHT = "\n".join(definitions("00-warmup").values())
SLOW = "\nimport time\ndef bell_prime(x):\n    time.sleep(0.01)\n    return {} * x * np.exp(-x * x)"
EXPECTED = {f"s{number:03}": 3 - number % 2 for number in range(12)}


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "class").mkdir()
    for student, score in EXPECTED.items():
        (folder / f"{student}.py").write_text(RIGHT + SLOW.format(-2 if score == 3 else 2), "utf-8")
    return folder


def scores(results):
    return {student: result["score"] for student, result in results.items()}


def stored(work):
    results = json.loads(Path(f"{work}-out/results.json").read_bytes())
    return {each["student"]: each for each in results["submissions"]}


def stamps(work):
    return {path.stem: path.stat().st_mtime_ns for path in Path(f"{work}-out/records").glob("*.json")}


def start(work, **options):
    command = [sys.executable, "-m", "chainrule", "grade", "00-warmup", work, "--out", f"{work}-out"]
    (temporary := work.parent / "temporary").mkdir(exist_ok=True)
    environment = os.environ | {"CHAINRULE_SEED": "tests", "TMPDIR": str(temporary)}
    return subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, **options)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def processes_of(work):
    """Graders, fork servers and workers all have the submissions' path among their arguments."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (os.fsencode(work) in path.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes_and_leaves_nothing_behind(work, name):
    (stuck := work / "s005.py").write_text(RIGHT + "\ndef center(X):\n    while True: pass", "utf-8")
    # A shell has its background jobs ignore Ctrl-C, and these tests may be one.
    grader = start(work, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert eventually(lambda: len(stamps(work)) >= 4)
    assert len(processes_of(work)) > 1
    grader.send_signal(getattr(signal, name))
    assert b"Traceback" not in grader.communicate()[1]
    assert eventually(lambda: not processes_of(work))
    assert eventually(lambda: not list((work.parent / "temporary").iterdir()))
    before = stamps(work)
    stuck.write_text(RIGHT + SLOW.format(2), "utf-8")
    assert scores(graded("00-warmup", work)) == EXPECTED
    assert before.items() <= stamps(work).items()


def test_a_full_disk_stops_the_run_and_a_rerun_finishes_it(work):
    import resource

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    full = chainrule("grade", "00-warmup", work, "--out", f"{work}-out", "--unconfined", preexec_fn=small_files)
    assert full.returncode == 2
    assert "Traceback" not in full.stderr
    assert scores(graded("00-warmup", work)) == EXPECTED
    assert not list(Path(f"{work}-out").rglob("*.partial"))


def test_awkward_file_names_stop_nobody(work):
    for name in (b"x" * 252, b"caf\xe9", b"a\nb"):
        (work / os.fsdecode(name + b".py")).write_text(RIGHT, "utf-8")
    os.mkfifo(work / "pipe.py")
    others = [score for student, score in scores(graded("00-warmup", work)).items() if student not in EXPECTED]
    assert others == [3, 3, None, 3]


def test_two_runs_at_once(work):
    assert [each.wait() for each in (start(work), start(work))] == [0, 0]
    assert scores(stored(work)) == EXPECTED


def test_results_do_not_depend_on_the_number_of_processes(work):
    (work / "s000.py").write_text(RIGHT + "\ndef center(X):\n    return np.random.rand(*X.shape)", "utf-8")
    one = graded("00-warmup", work, "-j", 1)
    Path(f"{work}-out").rename(work.parent / "first")
    assert graded("00-warmup", work, "-j", 5) == one


def test_only_what_changed_is_graded_again(work, course):
    def regraded(**options):
        before = stamps(work)
        graded("00-warmup", work, cwd=course, **options)
        return {student for student, stamp in stamps(work).items() if before.get(student) != stamp}

    for student in list(EXPECTED)[2:]:
        (work / f"{student}.py").unlink()
    assert regraded() == {"s000", "s001"}
    assert regraded() == set()
    (work / "s001.py").write_text(RIGHT, "utf-8")
    assert regraded() == {"s001"}
    with (course / "solutions/warmup.py").open("a") as reference:
        reference.write("\nbell_prime = np.zeros_like\n")
    assert regraded() == {"s000", "s001"}
    assert regraded(env={"CHAINRULE_SEED": "another"}) == {"s000", "s001"}
    assert run("cp", "-r", ROOT / "autograder", course).returncode == 0
    copied = {"CHAINRULE_SEED": "another", "PYTHONPATH": str(course / "autograder")}
    with (course / "autograder/chainrule/trials.py").open("a") as engine:
        engine.write("# changed\n")
    assert regraded(env=copied) == {"s000", "s001"}


def test_a_suite_edited_since_the_build_is_not_graded_with(work, course):
    with (course / "source/00-warmup/test_warmup.py").open("a") as suite:
        suite.write("# changed\n")
    done = chainrule("grade", "00-warmup", work, cwd=course)
    assert done.returncode == 2
    assert "chainrule build" in done.stderr


def test_a_second_source_adds_to_the_class_and_only_drop_takes_away(work):
    def grade(*arguments):
        return chainrule("grade", "00-warmup", *arguments, "--out", f"{work}-out").stdout

    grade(work)
    (late := work.parent / "late").mkdir()
    (late / "s100.py").write_text(RIGHT, "utf-8"), (late / "s001.py").write_text(RIGHT, "utf-8")
    said = grade(late)
    assert "adds to the 11 graded before" in said and "now counts, in place of work" in said
    assert scores(stored(work)) == EXPECTED | {"s100": 3, "s001": 3}
    (work / "s000.py").unlink(), (work / "s001.py").unlink()
    assert "s000. To take a student out" in grade(work)
    assert "Dropped s000, s002" in grade("--drop", "s000", "s002")
    grade(work)
    assert stored(work).keys() == EXPECTED.keys() - {"s000", "s002"} | {"s100"}
    grade(work, "--student", "s002")
    assert "s002" in stored(work)


def exported(course, *arguments):
    rows = csv.DictReader(chainrule("export", *arguments, "--out", "-", cwd=course).stdout.splitlines())
    return {row["student"]: (row["status"], row["score"], row["max_score"]) for row in rows}


def test_a_folder_can_be_used_again_for_the_next_assignment(course):
    (folder := course / "class").mkdir()
    for assignment in ("00-warmup", "01-perceptron"):
        (folder / "s001.py").write_text("\n".join(definitions(assignment).values()), "utf-8")
        assert chainrule("grade", assignment, folder, cwd=course).returncode == 0
    assert exported(course, "00") == {"s001": ("graded", "3", "3")}
    shutil.rmtree(folder)
    assert exported(course, "00") == {"s001": ("graded", "3", "3")}


def test_an_exam_grade_rests_on_the_students_own_paper_alone(course):
    def issue(students, *options):
        (course / "roster.csv").write_text("\n".join(["id", *students]))
        assert chainrule("exam", "midterm", "--roster=roster.csv", "--out=papers", *options, cwd=course).returncode == 0

    issue(["s001", "s002"])
    returned = shutil.copytree(course / ".chainrule/exams/midterm/staff/solutions", course / "returned")
    assert chainrule("grade", "midterm", returned, cwd=course).returncode == 0
    issue(["s003"])
    shutil.copy(course / "papers/notebooks/s002.ipynb", returned)
    assert exported(course, "midterm") == {
        "s001": ("graded", "30", "30"),
        "s002": ("not graded", "", "30"),
        "s003": ("not submitted", "", "30"),
    }
    problems = json.loads((course / ".chainrule/exams/midterm/issued.json").read_bytes())["papers"][0]["problems"]
    page = (course / "graded/midterm/feedback/s001.html").read_text("utf-8")
    subtotals = re.findall(r"Problem \d+\. (.*) &ensp;<span class=.quiet.>([\d.]+)/", page)
    assert [html.unescape(title) for title, _ in subtotals] == [problem["title"] for problem in problems]
    assert sum(float(points) for _, points in subtotals) == 30
    sheet = course / ".chainrule/exams/midterm/staff/answers.html"
    links = re.findall(r'href="([^"]+)"', sheet.read_text("utf-8"))
    assert len(links) == 6 and all((sheet.parent / link).is_file() for link in links)


@pytest.mark.parametrize("source", ["source", "masters"])
def test_both_maxima_when_notebooks_share_an_id(tmp_path, source):
    (tmp_path / "nbgrader_config.py").write_text(f"get_config().CourseDirectory.source_directory = {source!r}")
    cells = [cell("assert True", "test", points=1), cell("Because.", "why", "markdown", solution=True, points=2)]
    for path in product((source, "submitted/s001"), ["hw"], ("a.ipynb", "b.ipynb")):
        write_notebook(tmp_path.joinpath(*path), cells)
    assert chainrule("grade", "hw", cwd=tmp_path / "submitted").returncode == 0
    assert exported(tmp_path, "hw", "--autograded-only") == {"s001": ("graded", "2", "2")}
    assert exported(tmp_path, "hw") == {"s001": ("needs marking", "", "6")}


def test_a_fault_of_ours_is_logged_and_is_no_zero(work, monkeypatch, capsys):
    monkeypatch.setattr("chainrule.grading.job.score_copies", lambda *arguments: 1 / 0)
    assert main(["grade", "00", str(work / "s000.py"), "--out", f"{work}-out", "--course", str(ROOT)]) == 1
    assert f"{work}-out/errors.log" in capsys.readouterr().out
    assert "in examine" in Path(f"{work}-out/errors.log").read_text()
    assert scores(stored(work)) == {"s000": None}


def test_a_grader_can_be_pickled(work):
    grader = Grader(Terms(COURSE, "00-warmup"), seed="tests")
    assert grader.job.spec.max_score == 3
    copy = pickle.loads(pickle.dumps(grader))
    with copy.launcher:
        assert copy.grade_one(Submission("s001", work / "s001.py")).result.score == 2


@pytest.mark.parametrize("file", ["course.toml", "graded/00-warmup/records/s000.json"])
def test_a_newer_format_is_refused(work, course, file):
    assert chainrule("grade", "00", work / "s000.py", cwd=course).returncode == 0
    (course / file).write_text("version = 99\nnew = 1" if file == "course.toml" else '{"version": 99}')
    for command in (["grade", "00", work], ["export", "00"]):
        done = chainrule(*command, cwd=course)
        assert done.returncode == 2 and "99" in done.stderr


def test_an_lms_download_is_pointed_to_collect(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/onesim_101_9001_warmup.py").write_text(RIGHT, "utf-8")
    assert "from Canvas" in chainrule("grade", "00", tmp_path / "class", "--out", tmp_path / "out").stdout


def test_grading_one_student_does_not_make_anothers_old_grade_final(course, tmp_path):
    def statuses():
        rows = csv.DictReader(chainrule("export", "00", "--out", "-", cwd=course).stdout.splitlines())
        return [row["status"] for row in rows]

    (download := tmp_path / "download").mkdir()
    for text, chosen in ((RIGHT + SLOW.format(2), []), (RIGHT, ["--student", "101"])):
        for id in (101, 102):
            (download / f"sim_{id}_9{id}_warmup.py").write_text(text, "utf-8")
        assert chainrule("collect", "00", download, cwd=course).returncode == 0
        assert chainrule("grade", "00", *chosen, cwd=course).returncode == 0
    assert statuses() == ["graded", "not graded"]
    assert chainrule("grade", "00", cwd=course).returncode == 0
    assert statuses() == ["graded", "graded"]


def test_export_overwrites_nothing_but_a_table(work, course):
    assert chainrule("grade", "00", work, cwd=course).returncode == 0
    (course / "notes.db").write_text("marks")
    assert chainrule("export", "00", "--out", "notes.db", cwd=course).returncode == 2
    assert (course / "notes.db").read_text() == "marks"


def test_waiting_for_a_core_does_not_count_as_time(tmp_path, course):
    """Six busy workers on one core each need several times the limit by the wall clock."""
    (course / "course.toml").write_text("[limits]\nseconds = 0.8\n")
    busy = "\nimport time\ndef center(X):\n    while time.process_time() < 0.3: pass\n    return X - X.mean(1)[:, None]"
    (folder := tmp_path / "class").mkdir()
    for number in range(6):
        (folder / f"s{number}.py").write_text(RIGHT + busy, "utf-8")
    core = {min(os.sched_getaffinity(0))}
    results = graded("00-warmup", folder, "-j", 6, cwd=course, preexec_fn=lambda: os.sched_setaffinity(0, core))
    assert set(scores(results).values()) == {3}
