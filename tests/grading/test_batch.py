"""Nothing is lost, and nothing is graded twice."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import ROOT, chainrule, definitions, graded, run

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
    """Lanes, fork servers and workers all have the submissions' path among their arguments."""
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
    grader = start(work, stderr=subprocess.PIPE)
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


def test_results_do_not_depend_on_the_number_of_lanes(work):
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


def test_one_late_file_joins_the_class_and_a_folder_replaces_it(work):
    graded("00-warmup", work)
    (late := work.parent / "s100.py").write_text(RIGHT, "utf-8")
    done = chainrule("grade", "00-warmup", late, "--out", f"{work}-out", "--json")
    assert [each["student"] for each in json.loads(done.stdout)["submissions"]] == ["s100"]
    assert scores(stored(work)) == EXPECTED | {"s100": 3}
    (work / "s000.py").unlink()
    graded("00-warmup", work, "--student", "s001", env={"CHAINRULE_SEED": "another"})
    assert [len(stored(work)[student]["flags"]) for student in ("s001", "s100")] == [0, 1]
    graded("00-warmup", work)
    assert stored(work).keys() == EXPECTED.keys() - {"s000"}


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
