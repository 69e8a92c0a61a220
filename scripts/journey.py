"""A student's and an instructor's day with the installed kit, on any system: `pytest scripts/journey.py`.

Unlike tests/, it leaves Python's encodings as the system has them, and uses no import from the checkout.
"""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

ROOT = Path(__file__).resolve().parents[1]
LESSON, QUESTION = "05-backprop", "cost-of-a-gradient"
RIGHT = (ROOT / "solutions/backprop.py").read_text(encoding="utf-8")
DIVIDED = "def grad_weights(dZ, A_prev):\n    return dZ @ A_prev.T / dZ.shape[1]  # ∂L/∂W\n"
ENDLESS = "def sgd_update(*args, **options):\n    while True:\n        pass\n"
CRASH = "def sgd_update(*args, **options):\n    import os\n    os._exit(1)\n"
WRITTEN = "One pass gives every ∂L/∂W."
AWKWARD = "Zoë's 课程 #1"
PATIENCE = 600


def python(*args, cwd, status=0):
    done = subprocess.run([sys.executable, *map(str, args)], cwd=cwd, input=b"", capture_output=True, timeout=PATIENCE)
    said = (done.stdout + done.stderr).decode(errors="replace")
    assert (done.returncode, "Traceback" in said) == (status, False), said
    return done.stdout.decode(errors="replace")


def chainrule(*args, **options):
    return python("-m", "chainrule", *args, **options)


@contextmanager
def running(*args, cwd):
    """The lines that a command prints, which goes on until it is stopped."""
    command = [sys.executable, "-m", "chainrule", *map(str, args)]
    with subprocess.Popen(command, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        (alarm := threading.Timer(PATIENCE, process.kill)).start()
        try:
            yield (line.decode(errors="replace") for line in process.stdout)
        finally:
            alarm.cancel()
            process.kill()


def answered(*code):
    """The lesson's notebook, with written answers and more cells."""
    notebook = json.loads((ROOT / "assignments" / LESSON / "backprop.ipynb").read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown" and cell["metadata"].get("nbgrader", {}).get("solution"):
            cell["source"] = WRITTEN
    for number, source in enumerate(code):
        blank = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
        notebook["cells"].append(blank | {"id": f"added-{number}", "source": source})
    return json.dumps(notebook, ensure_ascii=False, indent=1).replace("\n", "\r\n").encode()


def scores(printed):
    return {result["student"]: result["score"] for result in json.loads(printed)["submissions"]}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def notebook(tmp_path):
    chainrule("start", AWKWARD, cwd=tmp_path)
    (tmp_path / AWKWARD / "course.toml").write_text("[limits]\nseconds = 3\n", encoding="utf-8")
    (path := tmp_path / AWKWARD / LESSON / "backprop.ipynb").write_bytes(answered(RIGHT, DIVIDED))
    return path


def test_student_in_a_terminal(notebook):
    workspace = notebook.parents[1]
    assert "divided by m" in chainrule("check", LESSON, cwd=workspace, status=1)
    assert "grad_weights" in chainrule("hint", cwd=notebook.parent)
    assert LESSON in chainrule("status", cwd=workspace)
    assert "divided by m" in python("-m", "pytest", LESSON, cwd=workspace, status=1)
    for accident, cause in ((ENDLESS, "while True"), (CRASH, "crash")):
        notebook.write_bytes(answered(RIGHT, accident))
        result = json.loads(chainrule("check", "--json", cwd=workspace, status=1))["submissions"][0]
        verdicts = {exercise["name"]: exercise for exercise in result["exercises"]}
        assert (verdicts["sgd_update"]["status"], verdicts["grad_weights"]["status"]) == ("failed", "passed")
        assert cause in verdicts["sgd_update"]["message"]


def test_student_practises(notebook):
    assert "0 of 0 right" in chainrule("practice", cwd=notebook.parent)


def test_student_watches(notebook):
    with running("check", notebook, "--watch", "--json", cwd=notebook.parent) as lines:
        assert 0 < scores(next(lines))["backprop"] < 20
        (draft := notebook.with_name("draft")).write_bytes(answered(RIGHT))
        draft.replace(notebook)
        assert scores(next(lines))["backprop"] == 20


def test_student_in_a_kernel(notebook):
    import nbclient
    import nbformat

    cells = [RIGHT, "from chainrule import check", DIVIDED, "check(grad_weights)", ENDLESS, "check(sgd_update)"]
    cells += ["check(grad_input)", "print('still here')"]
    live = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(live, notebook)
    nbclient.execute(live, cwd=str(notebook.parent), startup_timeout=PATIENCE, timeout=PATIENCE)
    wrong, endless, right, after = (json.dumps(cell.outputs, ensure_ascii=False) for cell in live.cells if cell.outputs)
    assert "divided by m" in wrong and "while True" in endless and "✓ grad_input" in right and "still here" in after


@pytest.fixture
def course(tmp_path):
    """With a simulated class collected from a download in Canvas's layout."""
    root = tmp_path / AWKWARD
    for name in ("source", "assignments", "solutions", "rubrics"):
        shutil.copytree(ROOT / name, root / name, copy_function=shutil.copyfile)  # Wine 8 cannot run the default.
    shutil.copy(ROOT / "nbgrader_config.py", root)
    (root / "course.toml").write_text('timezone = "Europe/London"\n[limits]\nseconds = 3\n', encoding="utf-8")
    (root / "roster.csv").write_text("id,lms id\ns001,101\ns002,102\ns003,103\n", encoding="utf-8")
    with zipfile.ZipFile(root / "download.zip", "w") as download:
        download.writestr("s001_101_9001_backprop.ipynb", answered(RIGHT))
        download.writestr("s002_102_9002_réponse 课.ipynb", answered(RIGHT, DIVIDED))
        # A name that a Mac allows, and Windows does not.
        download.writestr('s003_103_9003_is it "right"?.ipynb', answered(RIGHT, ENDLESS))
    chainrule("collect", LESSON, "download.zip", "--roster", "roster.csv", cwd=root)
    return root


def graded(course, *options):
    # From the checkout, which on Windows is usually on another drive than the temporary folder.
    found = scores(chainrule("grade", LESSON, "--json", "--course", course, *options, cwd=ROOT))
    assert found["s001"] == 20 and 10 < found["s002"] < 20 and 10 < found["s003"] < 20
    return found


def test_instructor_grades_in_wasm(course):
    assert graded(course, "--sandbox", "wasm") == graded(course, "--unconfined", "--force")


def test_instructor_marks_and_returns(course):
    automatic = graded(course, "--unconfined")

    chainrule("mark", LESSON, "--sheet", "marks.csv", cwd=course)
    rows = [row | {"score": "1", "comment": "Très bien ✓"} for row in rows_of(course / "marks.csv")]
    assert [row["answer"].splitlines()[0] for row in rows] == [WRITTEN] * 6
    with (course / "marks.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    chainrule("mark", LESSON, "--read", "marks.csv", cwd=course)

    with running("mark", LESSON, "--no-browser", cwd=course) as lines:
        link = next(found[0] for line in lines if (found := re.search(r"http\S+", line)))

        def fetch(name, **fields):
            body = json.dumps({"page": "1", "marker": "A", **fields}).encode() if name.startswith("api/") else None
            with build_opener(ProxyHandler({})).open(link + name, body) as response:
                return response.read()

        assert b"main.js" in fetch("") and b"import" in fetch("main.js")
        (id,) = (work["id"] for work in json.loads(fetch("api/overview"))["handIns"] if "s001" in work["name"])
        (cell,) = (cell for cell in json.loads(fetch("api/work", id=id))["cells"] if cell["name"] == QUESTION)
        fetch("api/save", changes=[{"hand_in": id, "cell": QUESTION, "version": cell["state"]["version"], "score": 2}])

    chainrule("export", LESSON, "--out", "grades.csv", cwd=course)
    final = {row["student"]: float(row["score"]) for row in rows_of(course / "grades.csv")}
    assert final == {student: score + 2 for student, score in automatic.items()} | {"s001": 23}

    chainrule("feedback", LESSON, "--out", "feedback.zip", cwd=course)
    with zipfile.ZipFile(course / "feedback.zip") as packed:
        pages = [packed.read(name).decode() for name in packed.namelist()]
    assert len(pages) == 3 and all("Très bien ✓" in page for page in pages)

    with tempfile.TemporaryDirectory(dir=ROOT) as elsewhere:
        chainrule("term", "--out", elsewhere, cwd=course)
        assert len(rows_of(Path(elsewhere, "term.csv"))) == 3


def test_instructor_tries_the_demo(tmp_path):
    assert re.search(r"graded \d+ of 6", chainrule("demo", "--students", "6", cwd=tmp_path))
    assert (tmp_path / "chainrule-demo/report.html").is_file()
